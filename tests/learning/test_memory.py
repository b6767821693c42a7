import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamsim.learning.memory import ChangeTally, DiscountTally, RestartTally, Tally, WindowTally


def feed(tally, plays):
    for time, (arm, reward) in enumerate(plays):
        tally.add(np.array([[arm]]), np.array([[float(reward)]]), float(time))
    return tally


def test_discounting_touches_every_arm_and_keeps_real_counts():
    tally = feed(DiscountTally((1, 2), span=1.0), [(0, 1), (1, 0), (1, 3)])
    assert tally.count.tolist() == [[0.25, 1.5]]
    assert tally.mean.tolist() == [[1, 2]]


def test_discounting_goes_by_time_and_not_by_calls():
    tally = feed(DiscountTally((1, 2), span=2.0), [(0, 1)])
    tally.add(np.array([[1]]), np.array([[1.0]]), 6.0)
    assert tally.count[0, 0] == pytest.approx(1 / 8)


@given(st.integers(0, 1000), st.integers(1, 150))
def test_a_window_equals_a_recount_of_its_last_rounds(seed, window):
    rng = np.random.default_rng(seed)
    arms = np.argsort(rng.random((200, 2, 5)))[..., :3] - 1
    rewards = rng.normal(size=arms.shape)
    tally = WindowTally((2, 4), span=window * 0.1)
    since = np.zeros(2, int)
    for time in range(200):
        if time == 70:
            tally.reset(np.array([True, False]))
            since[0] = time
        tally.add(arms[time], rewards[time], time * 0.1)
    for link, arm in np.ndindex(2, 4):
        first = max(since[link], 200 - window)
        kept = rewards[first:, link][arms[first:, link] == arm]
        assert tally.count[link, arm] == len(kept)
        assert not len(kept) or tally.mean[link, arm] == pytest.approx(kept.mean())


def test_a_restart_drops_counts_on_time():
    assert feed(RestartTally((1, 1), span=4.0), [(0, 1)] * 10).count[0, 0] == 2


def test_a_change_is_detected_once_the_half_sums_differ_enough():
    steady = [(0, 1)] * 20
    assert feed(ChangeTally((1, 1), 8, 2.5), steady + [(0, 0)] * 2).count[0, 0] == 22
    assert feed(ChangeTally((1, 1), 8, 2.5), steady + [(0, 0)] * 3).count[0, 0] == 0


def test_an_arm_out_of_range_is_refused():
    with pytest.raises(IndexError):
        feed(Tally((1, 2)), [(2, 1)])
