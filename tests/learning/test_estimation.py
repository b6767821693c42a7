import numpy as np
import pytest

from beamsim.learning import Lms, PolyakAveraging, RobbinsMonro, bounds, tuning

RUNS = 3000  # a mean squared error is then known to 2.6%


def root_error(learner, rounds, slope):
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        learner.update(slope * (learner.point - 0.3) + 0.5 * rng.standard_normal(RUNS))
    return np.mean((learner.estimate - 0.3) ** 2)


@pytest.mark.parametrize("gain", [0.5, 1.5])
def test_robbins_monro_rate(gain):
    error = root_error(RobbinsMonro(RUNS, gain), 1000, slope=2.0)
    assert error == pytest.approx(bounds.robbins_monro_mse(1000, 0.5, 2.0, gain), rel=0.1)


def test_polyak_rate():
    error = root_error(PolyakAveraging(RUNS), 4000, slope=2.0)
    assert error == pytest.approx(bounds.polyak_mse(4000, 0.5, 2.0), rel=0.1)


def excess_error(eta, rounds):
    rng = np.random.default_rng(0)
    truth = np.array([1.0, -2.0])
    spread = np.array([1.0, 2.0])
    lms = Lms((RUNS, 2), eta)
    for _ in range(rounds):
        features = spread * rng.standard_normal((RUNS, 2))
        lms.update(features, features @ truth + 0.5 * rng.standard_normal(RUNS))
    return np.mean(((lms.weights - truth) ** 2) @ spread**2)


def test_lms_excess_error():
    eta = tuning.lms_eta(5.0)
    assert excess_error(eta, 800) == pytest.approx(bounds.lms_excess_mse(eta, 5.0, 0.5), rel=0.15)


def test_lms_stability():
    assert excess_error(0.9 * bounds.lms_stable_eta(5.0), 200) < 1
    assert excess_error(6 * bounds.lms_stable_eta(5.0), 50) > 1e6


def test_a_reset_forgets_only_the_masked_rows():
    learner = PolyakAveraging(2)
    learner.update(np.array([-4.0, -4.0]))
    learner.reset(np.array([True, False]))
    learner.update(learner.point - [1.0, 4.0])
    assert learner.estimate.tolist() == [1, 4]
