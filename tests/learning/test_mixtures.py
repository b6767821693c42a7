import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamsim import learning
from beamsim.learning import bounds
from beamsim.learning.mixtures import simplex_rule


def test_the_rule_gives_dirichlet_moments():
    nodes, mass = simplex_rule(4, 4)
    exact = math.factorial(3) * math.factorial(3) * 2 * 2 / math.factorial(3 + 7)
    for powers in ([3, 2, 0, 2], [0, 2, 2, 3]):
        assert mass @ (nodes**powers).prod(axis=1) == pytest.approx(exact)
    with pytest.raises(ValueError, match="fewer experts"):
        simplex_rule(30, 8)


def test_on_a_horse_race_the_universal_portfolio_is_laplaces_rule():
    wins = np.eye(3)[np.random.default_rng(0).integers(3, size=14)]
    laplace = (wins.cumsum(axis=0) - wins + 1) / (np.arange(14)[:, None] + 3)
    assert learning.universal_portfolio(wins + 1e-12) == pytest.approx(laplace)
    assert learning.best_rebalanced(wins + 1e-12) == pytest.approx(wins.mean(axis=0), abs=1e-6)


def test_cash_and_a_stock_that_doubles_and_halves_are_best_held_equally():
    ratios = np.tile([[1, 2.0], [1, 0.5]], (10, 1))
    assert learning.best_rebalanced(ratios) == pytest.approx([0.5, 0.5], abs=1e-6)


@given(seed=st.integers(0, 2**32), rounds=st.integers(1, 200), assets=st.integers(2, 3))
def test_universal_portfolio_bound(seed, rounds, assets):
    rng = np.random.default_rng(seed)
    winners = [np.zeros(rounds, int), np.arange(rounds) % assets, rng.integers(2, size=rounds)]
    ratios = np.stack([*np.eye(assets)[winners] + 1e-9, rng.lognormal(size=(rounds, assets))])
    best = learning.best_rebalanced(ratios)[:, None]
    assert (ratios / np.vecdot(best, ratios)[..., None]).mean(axis=1).max() < 1 + 1e-6  # optimal
    loss = learning.log_loss(learning.universal_portfolio(ratios), ratios)
    regret = learning.dynamic_regret(loss, learning.log_loss(best, ratios))[:, -1]
    assert regret.max() <= bounds.universal_portfolio(rounds, assets) + 1e-6


@pytest.mark.parametrize("target", [0.0, 0.2, None])
def test_continuous_weights_bound(target):
    rounds = 1500
    advice = np.array([0.0, 1.0, 0.9])
    learner = learning.ContinuousWeights(3, sigma=0.5, order=40)
    forecasts, outcomes = np.empty((2, rounds))
    for turn in range(rounds):
        forecasts[turn] = learner.weights @ advice
        outcomes[turn] = outcome = forecasts[turn] < 0.5 if target is None else target
        learner.update(lambda mixtures, outcome=outcome: (mixtures @ advice - outcome) ** 2)
    regret = ((forecasts - outcomes) ** 2).sum() - rounds * outcomes.var()
    assert regret <= bounds.continuous_weights(rounds, 3, sigma=0.5)
