"""Each bound is tried on a batch of sequences, some of which react to the learner."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamsim import learning
from beamsim.learning import AnytimeHedge, Hedge, RestartedHedge, WindowHedge, bounds, tuning
from beamsim.streams import Streams

sizes = given(seed=st.integers(0, 2**32), rounds=st.integers(1, 300), experts=st.integers(2, 12))
KINDS = 6


def contest(learner, rounds, seed):
    """The mixture's loss and the experts' losses against each of six kinds of opponent."""
    rng = np.random.default_rng(seed)
    experts = learner.weights.shape[-1]
    others = np.arange(experts) > 0
    held, losses = np.empty((2, KINDS, rounds, experts))
    for turn in range(rounds):
        held[:, turn] = weights = learner.weights
        losses[:, turn] = [
            rng.random(experts) < 0.5,
            rng.random(experts) * (0.5 + 0.5 * others),
            others,
            others if turn > rounds / 3 else ~others,
            weights[4] == weights[4].max(),
            weights[5] + 1e-9 * others > 1 / experts,
        ]
        learner.update(losses[:, turn])
    return np.vecdot(held, losses), losses


@pytest.mark.parametrize("tune", [tuning.hedge_eta, tuning.cautious_eta])
@sizes
def test_hedge_bound(tune, seed, rounds, experts):
    eta = tune(rounds, experts)
    regret = learning.static_regret(*contest(Hedge((KINDS, experts), eta), rounds, seed))
    assert (regret <= bounds.hedge(np.arange(1, rounds + 1), experts, eta)).all()
    assert regret.max() <= bounds.cautious_hedge(rounds, experts)


@sizes
def test_anytime_bound(seed, rounds, experts):
    regret = learning.static_regret(*contest(AnytimeHedge((KINDS, experts)), rounds, seed))
    assert (regret <= bounds.anytime_hedge(np.arange(1, rounds + 1), experts)).all()


@sizes
def test_forecasting_bound(seed, rounds, experts):
    rng = np.random.default_rng(seed)
    advice = rng.random((3, rounds, experts))
    advice[1:] = np.arange(experts) > 0
    flipping = np.arange(rounds) // 7 % 2
    outcomes = np.stack([advice[0, :, 0].round(), np.zeros(rounds), flipping])
    loss = (learning.forecast(advice, outcomes) - outcomes) ** 2
    regret = learning.static_regret(loss, (advice - outcomes[..., None]) ** 2)
    assert regret.max() <= bounds.forecasting(experts)


@sizes
def test_investment_bound(seed, rounds, experts):
    ratios = np.exp(np.random.default_rng(seed).normal(size=(4, rounds, experts)))
    ratios **= np.array([0.01, 0.1, 1, 10])[:, None, None]
    loss = learning.log_loss(learning.invest(ratios), ratios)
    assert learning.static_regret(loss, -np.log(ratios)).max() <= bounds.investment(experts) + 1e-9


def test_randomized_play_bound():
    runs = 400
    rounds = 400
    delta = 0.05
    hedge = Hedge((runs, 3), tuning.hedge_eta(rounds, 3))
    streams = Streams(1, "draw", runs)
    own = np.zeros(runs)
    total = np.zeros((runs, 3))
    for _ in range(rounds):
        loss = np.eye(3)[hedge.weights.argmax(axis=1)]
        loss[:, 2] = 1
        own += loss[np.arange(runs), hedge.draw(streams)]
        total += loss
        hedge.update(loss)
    assert np.mean(own - total.min(axis=1) > bounds.randomized_play(rounds, 3, delta)) <= delta


@pytest.mark.parametrize("changes", [1, 3, 9])
def test_restarted_bound(changes):
    rounds = 12_000
    best = np.arange(rounds) * (changes + 1) // rounds % 2
    losses = np.stack([best, 1 - best], axis=1).astype(float)
    variation = learning.variation(losses)
    batch = tuning.hedge_batch(rounds, 2, variation)
    loss = np.vecdot(RestartedHedge(2, batch).play(losses), losses)
    regret = learning.dynamic_regret(loss, losses.min(axis=1))[-1]
    assert regret <= bounds.restarted_hedge(rounds, 2, batch, variation)


@pytest.mark.parametrize("window", [1, 7, 60])
def test_a_window_weighs_only_its_own_rounds(window):
    losses = np.random.default_rng(0).random((2, 60, 4))
    held = WindowHedge((2, 4), window).play(losses)
    for turn in range(60):
        recent = losses[:, max(turn - window, 0) : turn].sum(axis=1)
        weights = np.exp(-np.sqrt(8 * np.log(4) / window) * recent)
        assert held[:, turn] == pytest.approx(weights / weights.sum(axis=1, keepdims=True))


def test_an_expert_comes_back_from_millions_behind():
    hedge = Hedge(2, eta=1.0)
    for loss in [[1e4, 0.0]] * 500 + [[0.0, 1e4]] * 500:
        hedge.update(np.array(loss) + 1e9)
    assert hedge.weights.tolist() == [0.5, 0.5]
    assert hedge.average(np.array([0.0, 3.0])) == 1.5


@pytest.mark.parametrize(
    "make",
    [
        lambda shape: Hedge(shape, 0.3),
        AnytimeHedge,
        lambda shape: RestartedHedge(shape, 7),
        lambda shape: WindowHedge(shape, 7),
    ],
)
def test_a_reset_clears_only_the_masked_rows(make):
    losses = np.random.default_rng(0).random((2, 30, 3))
    learner = make((2, 3))
    learner.play(losses[:, :10])
    learner.reset(np.array([True, False]))
    held = learner.play(losses[:, 10:])
    assert held[0] == pytest.approx(make(3).play(losses[0, 10:]))
    assert held[1] == pytest.approx(make(3).play(losses[1])[10:])


def test_impossible_parameters_are_refused():
    with pytest.raises(ValueError, match="eta"):
        Hedge(2, eta=-1)
    with pytest.raises(ValueError, match="at least one round"):
        WindowHedge(2, 0)
