import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamsim.learning import Exp3, Exp3S, Rexp3, bounds, tuning, variation
from beamsim.streams import Streams


def earnings(learner, rounds, rewards_at):
    """What the learner earns, and each arm's reward, as `[round, run]` and `[round, run, arm]`."""
    earned = []
    offered = []
    runs = np.arange(learner.streams.shape[0])[:, None]
    for turn in range(rounds):
        offered.append(rewards_at(turn) + np.zeros(learner.log_weights.shape))
        arms, chances = learner.draw()
        earned.append(offered[-1][runs, arms])
        learner.update(arms, earned[-1], chances)
    return np.sum(earned, axis=-1), np.array(offered)


@given(seed=st.integers(0, 2**32), arms=st.integers(1, 9), data=st.data())
def test_each_arm_is_included_with_its_stated_chance(seed, arms, data):
    plays = data.draw(st.integers(1, arms))
    runs = 4000
    learner = Exp3(Streams(seed, "draw", runs), arms, 100, plays=plays)
    spread = data.draw(st.sampled_from([0, 1, 5, 1e6]))
    logs = spread * np.random.default_rng(seed).normal(size=arms)
    learner.log_weights[:] = logs - logs.max()
    chances = learner.chances()[0]
    (drawn, stated) = learner.draw()
    assert chances.sum() == pytest.approx(plays)
    assert 0 < chances.min() <= chances.max() <= 1
    assert (np.diff(np.sort(drawn)) > 0).all()
    assert (stated == chances[drawn]).all()
    seen = np.bincount(drawn.ravel(), minlength=arms) / runs
    assert (abs(seen - chances) <= 4.5 * np.sqrt(chances * (1 - chances) / runs)).all()


@pytest.mark.parametrize("shares", [False, True])
def test_the_update_is_the_papers(shares):
    streams = Streams(1, "rule", 1)
    gamma = 0.3
    weights = np.ones(3)
    learner = Exp3S(streams, 3, 50, 2, gamma=gamma) if shares else Exp3(streams, 3, 50, gamma=gamma)
    for reward in np.random.default_rng(0).random(50):
        chances = (1 - gamma) * weights / weights.sum() + gamma / 3
        assert learner.chances()[0] == pytest.approx(chances)
        arms, stated = learner.draw()
        learner.update(arms, np.array([[reward]]), stated)
        gift = shares * np.e * weights.sum() / (3 * 50)
        weights[arms[0]] *= np.exp(gamma * reward / (3 * chances[arms[0]]))
        weights += gift


@pytest.mark.parametrize("plays", [1, 2])
@pytest.mark.parametrize("opponent", ["steady", "decoy", "reactive"])
def test_exp3_bound(opponent, plays):
    rounds = 6000
    good = np.arange(4) < plays
    learner = Exp3(Streams(1, opponent, 8), 4, rounds, plays=plays)
    rewards_at = {
        "steady": lambda turn: good,
        # The decoy keeps paying a little, so that only unbiased estimates ever leave it.
        "decoy": lambda turn: 0.5 * np.roll(good, 2) + good * (turn > rounds / 8),
        "reactive": lambda turn: learner.chances() < plays / 4 + 1e-9 * np.sign(good - 0.5),
    }
    earned, offered = earnings(learner, rounds, rewards_at[opponent])
    best = np.sort(offered.sum(axis=0))[:, -plays:].sum(axis=1)
    assert np.mean(best - earned.sum(axis=0)) <= bounds.exp3(rounds, 4, plays)


def test_exp3s_bound():
    rounds = 16_000
    learner = Exp3S(Streams(1, "switch", 4), 2, rounds, segments=2)
    earned, _ = earnings(learner, rounds, lambda turn: np.eye(2)[2 * turn // rounds])
    assert rounds - earned.sum(axis=0).mean() <= bounds.exp3s(rounds, 2, 2)


def test_rexp3_bound():
    rounds = 30_000
    learner = Rexp3(Streams(1, "switch", 2), 2, rounds, variation=1.0)
    earned, offered = earnings(learner, rounds, lambda turn: np.eye(2)[2 * turn // rounds])
    limit = bounds.rexp3(rounds, 2, tuning.rexp3_batch(rounds, 2, 1.0), variation(offered[:, 0]))
    assert rounds - earned.sum(axis=0).mean() <= limit


def test_the_estimated_variation_tells_a_still_world_from_a_moving_one():
    rounds = 6000
    rng = np.random.default_rng(0)
    learner = Rexp3(Streams(1, "estimate", 16), 2, rounds)
    moving = np.arange(16)[:, None] >= 8
    means = [
        np.where(moving & (turn // 1000 % 2 > 0), [0.1, 0.9], [0.9, 0.1]) for turn in range(rounds)
    ]
    earnings(learner, rounds, lambda turn: rng.random((16, 2)) < means[turn])
    assert np.median(learner.variation[:8]) == 1 / 2
    assert np.median(learner.variation[8:]) == pytest.approx(5 * 0.8, rel=0.25)


def test_arms_that_were_only_shown_trade_weight_among_themselves():
    learner = Exp3(Streams(1, "shown", 1), 4, 10, gamma=0.4)
    learner.update(np.array([[0, 1, -1]]), np.array([[1.0, 0.5, np.nan]]), np.full((1, 3), np.nan))
    weights = learner.weights[0] / learner.weights.sum()
    assert weights[2:] == pytest.approx(0.25)
    assert weights[0] / weights[1] == pytest.approx(np.exp(0.1 * 0.5))


def test_an_arm_comes_back_from_far_behind():
    learner = Exp3(Streams(1, "far", 1), 2, 10, gamma=0.5)
    one = np.ones((1, 1))
    for arm in (0, 1):
        learner.update(np.array([[arm]]), one, 1e-7 * one)
        assert np.isfinite(learner.chances()).all()
    assert learner.chances().tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(("arm", "reward"), [(2, 0.5), (0, 1.5), (0, np.nan)])
def test_impossible_entries_are_refused(arm, reward):
    with pytest.raises(ValueError, match="reward from 0 to 1"):
        Exp3(Streams(1, "bad", 1), 2, 9).update(
            np.array([[arm]]), np.array([[reward]]), np.ones((1, 1))
        )
