import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from beamsim.learning import indices
from beamsim.streams import Streams


def test_ucb1_is_its_formula_and_unplayed_arms_go_first():
    index = indices.ucb(np.array([[0.5, 0.2, np.nan]]), np.array([[4.0, 1, 0]]), np.array([6.0]))
    assert index[0] == pytest.approx(
        [0.5 + np.sqrt(np.log(6) / 2), 0.2 + np.sqrt(2 * np.log(6)), np.inf]
    )


def test_the_first_decision_takes_no_logarithm_of_zero():
    fresh = (np.full((1, 3), np.nan), np.zeros((1, 3)), np.ones(1))
    assert np.isposinf([indices.ucb(*fresh), indices.kl_ucb(*fresh)]).all()


@pytest.mark.parametrize("count", [1e-3, 0.3, 1, 7, 300, 1e6])
@given(mean=st.floats(0, 1), rounds=st.floats(1.5, 1e7))
def test_kl_ucb_agrees_with_a_root_finder(mean, count, rounds):
    def excess(q):
        return count * (special.rel_entr(mean, q) + special.rel_entr(1 - mean, 1 - q)) - np.log(
            rounds
        )

    top = 1 - 1e-12
    root = 1 if mean >= top or excess(top) < 0 else optimize.brentq(excess, max(mean, 1e-300), top)
    index = indices.kl_ucb(np.array([[mean]]), np.array([[float(count)]]), np.array([rounds]))
    assert index[0, 0] == pytest.approx(root, abs=1e-5)


def test_thompson_draws_from_the_posterior():
    streams = Streams(1, "test", 4000)
    mean = np.full((4000, 1), 0.75)
    count = np.full((4000, 1), 4.0)
    beta = indices.beta_draw(mean, count, streams)
    normal = indices.gaussian_draw(mean, count, 3.0, streams)
    assert stats.kstest(beta.ravel(), stats.beta(4, 2).cdf).pvalue > 0.01
    assert stats.kstest(normal.ravel(), stats.norm(0.75, 1.5).cdf).pvalue > 0.01
