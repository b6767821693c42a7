import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamsim.traces.time_axis import make_time_axis

STEPS = np.arange(3000)


def time_axis_of(times, unit="s", passes=None):
    return make_time_axis(len(times), np.asarray(times), unit, None, passes)


@pytest.mark.parametrize(
    ("times", "unit", "step_s"),
    [
        ((STEPS * 0.005).astype(np.float32), "s", 0.005),
        ((STEPS * 0.005).astype(np.float32).astype(float), "s", 0.005),
        (1.7e9 + STEPS * 0.01, "s", 0.01),
        (1_700_000_000 * 10**9 + STEPS * 125_000, "ns", 125e-6),
        ((STEPS / 30).round(3), "s", 1 / 30),
        ((STEPS * 1000 / 30).round().astype(int), "ms", 1 / 30),
        (np.cumsum(np.full(3000, 0.1)) - 0.1, "s", 0.1),
    ],
)
def test_times_that_are_even_but_for_rounding_lie_on_the_exact_grid(times, unit, step_s):
    time_axis = time_axis_of(times, unit)
    assert time_axis.step_s == step_s
    np.testing.assert_allclose(time_axis.time_s, STEPS * step_s, rtol=0, atol=2e-9)


@pytest.mark.parametrize(
    "times",
    [
        [0, 0.1, 0.2, 0.4, 0.5],
        [0, 0.1, 0.201, 0.3, 0.4],
        [10, 10.1, 10.199, 10.301, 10.4],
        [0, 1, 2, 4],
    ],
)
def test_uneven_times_are_kept(times):
    assert time_axis_of(times).time_s.tolist() == times


def test_a_gap_between_passes_is_not_played_and_a_restarted_clock_follows_on():
    passes = np.repeat([1, 2, 3], 3)
    time_axis = time_axis_of([0, 1, 2, 50, 51, 52, 0, 1, 2], passes=passes)
    assert time_axis.time_s.tolist() == [0, 1, 2, 50, 51, 52, 53, 54, 55]
    assert [time_axis.end_s(stop) for stop in (2, 3, 6, 9)] == [2, 3, 53, 56]


@given(st.lists(st.lists(st.integers(1, 40), min_size=2, max_size=6), min_size=1, max_size=4))
def test_time_always_advances_and_steps_within_a_pass_are_kept(steps_ms):
    passes = np.repeat(np.arange(len(steps_ms)), [len(each) for each in steps_ms])
    times = np.concatenate([np.cumsum(each) for each in steps_ms])
    time_axis = time_axis_of(times, "ms", passes)
    within = np.diff(passes) == 0
    assert (np.diff(time_axis.time_s) > 0).all()
    np.testing.assert_allclose(
        np.diff(time_axis.time_s)[within] * 1e3, np.diff(times)[within], atol=1.001
    )
