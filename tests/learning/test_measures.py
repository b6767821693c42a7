import doctest

import numpy as np
import pytest

from beamsim import learning
from beamsim.learning import bounds, tuning


def test_holding_one_of_two_swapping_arms_has_dynamic_but_no_static_regret():
    losses = np.repeat([[0.0, 1.0], [1.0, 0.0]], 50, axis=0)
    assert learning.static_regret(losses[:, 0], losses)[-1] == 0
    assert learning.dynamic_regret(losses[:, 0], losses.min(axis=1))[-1] == 50
    assert learning.static_regret(losses.min(axis=1), losses)[-1] == -50
    assert learning.expert_regret(losses[:, 0], losses)[49].tolist() == [0, -50]
    assert learning.variation(losses) == 1
    assert learning.path_length(losses) == pytest.approx(np.sqrt(2))


def test_bandit_regret_counts_the_gaps_of_the_arms_played():
    played = np.array([[1] * 10, [0] * 10])
    assert learning.bandit_regret(np.array([0.9, 0.1]), played)[:, -1] == pytest.approx([8, 0])
    with pytest.raises(ValueError, match="played arm"):
        learning.bandit_regret(np.array([0.9, 0.1]), -played)


def test_single_precision_losses_are_summed_in_double():
    loss = np.full(3_000_000, 0.1, dtype=np.float32)
    assert learning.dynamic_regret(loss, 0 * loss)[-1] == pytest.approx(300_000, abs=0.01)


def test_bounds_and_tunings_match_published_values():
    assert bounds.hedge(500, 10) == pytest.approx(23.99, abs=0.005)
    assert bounds.hedge(500, 10, tuning.hedge_eta(500, 10)) == pytest.approx(23.99, abs=0.005)
    assert bounds.cautious_hedge(500, 10) == pytest.approx(47.99, abs=0.005)
    assert bounds.hedge(500, 10, tuning.cautious_eta(500, 10)) == pytest.approx(29.99, abs=0.005)
    assert tuning.exp3s_gamma(5000, 3, 4) == pytest.approx(0.1199, abs=5e-5)
    assert tuning.ucb_window(5000, 4) == pytest.approx(206, abs=0.5)
    assert tuning.ucb_discount(5000, 4) == pytest.approx(0.99293, abs=5e-6)
    assert bounds.lai_robbins([0.3, 0, 0], noise_sd=0.5) == pytest.approx(10 / 3)
    assert bounds.lai_robbins([0.9, 0.8]) == pytest.approx(0.1 / 0.044403, rel=1e-4)
    assert bounds.unimodal_lai_robbins([0, 0.5, 1, 0.5, 0], noise_sd=1) == pytest.approx(8)
    assert bounds.ucb1(np.e, [1, 0.5]) == pytest.approx(16 + 0.5 + np.pi**2 / 6)
    assert bounds.binned_ucb1([9, 0, 9], [[1, 0]] * 3) == pytest.approx(2 * bounds.ucb1(9, [1, 0]))
    assert bounds.hierarchical_probes(64) == 12


def test_the_tuned_batch_minimises_the_restart_bound():
    rounds = 10**7
    batches = np.arange(1000, 40_000)
    smooth = rounds / batches * bounds.hedge(batches, 8) + 2 * batches * 2.0
    assert tuning.hedge_batch(rounds, 8, 2.0) == pytest.approx(batches[smooth.argmin()], abs=1)
    assert tuning.hedge_batch(100, 8, 0.0) == tuning.rexp3_batch(100, 8, 0.0) == 100


@pytest.mark.parametrize(("rounds", "arms", "variation"), [(10**7, 4, 2.0), (10**9, 64, 30.0)])
def test_the_tuned_rexp3_bound_is_a_fixed_multiple_of_its_order(rounds, arms, variation):
    bound = bounds.rexp3(rounds, arms, tuning.rexp3_batch(rounds, arms, variation), variation)
    multiple = 2 * np.sqrt(np.e - 1) + 2
    assert bound / bounds.rexp3_order(rounds, arms, variation) == pytest.approx(multiple, rel=0.01)


@pytest.mark.parametrize("name", learning.__all__)
def test_every_listed_name_has_an_example_with_its_output(name):
    examples = doctest.DocTestParser().get_examples(getattr(learning, name).__doc__)
    assert any(example.want for example in examples)
