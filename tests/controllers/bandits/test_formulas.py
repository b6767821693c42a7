"""The constants in the controllers' reference, each against a calculation by hand."""

import numpy as np
import pytest
from scipy import special, stats

import beamsim
from beamsim import Context
from beamsim.antenna.layout import BeamLayout
from beamsim.controllers.common.dwell import Dwell
from beamsim.controllers.common.rewards import Rewards
from beamsim.learning.indices import kl_ucb
from beamsim.simulation.job import Job


def setup_of(**probing):
    scenario = {"users": {"count": 1}, "probing": probing}
    return Job.of(beamsim.load_scenario(scenario)).plans[0].setup(range(1))


def test_rewards_above_a_floor_are_clipped_at_both_ends(report):
    rewards = Rewards(setup_of(), scale_db=10, floor_db=-80)
    earned = rewards(report(Context(0), [0, 1, 2], [-95, -77.5, -60]))
    assert earned.ravel().tolist() == [0, 0.25, 1]


def test_thompson_assumes_noise_of_half_the_scale(play):
    """With one reading each, the worse of two beams is drawn with chance Φ(−gap / (5 √2))."""
    result = play(np.tile([0, -5], (4000, 1, 3, 1)), "thompson", serve="probed")
    third = result.load("probes/0").beam.values[:, 0, 2]
    assert third.mean() == pytest.approx(stats.norm.cdf(-1 / np.sqrt(2)), abs=0.02)


def test_position_ucb_in_one_bin_is_ucb1(play):
    levels = np.random.default_rng(1).normal([0, -3, -6], 2, (300, 3))
    keys = {"trace": {"position_m": np.ones((1, 1, 300, 3))}, "serve": "probed"}
    levels[:3] = levels[0]  # each rule tries the beams in an order of its own
    binned, plain = play(levels, "position-ucb", "ucb1", **keys).load().served_beam.values
    assert np.array_equal(binned[..., 3:], plain[..., 3:])


@pytest.mark.parametrize(("share", "restarts"), [(0.98, False), (1.02, True)])
def test_m_ucb_restarts_at_the_gap_that_the_paper_gives(build, report, share, restarts):
    controller = build(BeamLayout.from_shape(3), 1, name="m-ucb")
    gap_db = 10 * np.sqrt(2 * np.log(2 * 3 * 1000**2) / 150)
    for level_db in np.repeat([0, share * gap_db], 75):
        controller.observe(report(Context(0), [0], [level_db]))
    assert controller.tally.count.sum() == (0 if restarts else 150)


def test_kl_ucb_adds_c_ln_ln_t():
    index = kl_ucb(np.array([[0.3]]), np.array([[40.0]]), np.array([1000.0]), c=3).item()
    divergence = special.rel_entr([0.3, 0.7], [index, 1 - index]).sum()
    assert 40 * divergence == pytest.approx(np.log(1000) + 3 * np.log(np.log(1000)))


@pytest.mark.parametrize("serve", ["best", "probed"])
def test_the_default_memory_is_the_stated_function_of_the_dwell(report, serve):
    dwell = Dwell(setup := setup_of(serve=serve))
    for time_s in (0, 300):
        dwell.observe(report(Context(time_s), [0], [5]))
    rounds = dwell.dwell_s / setup.period_s
    expected_s = {
        "best": 0.6 * np.sqrt(setup.sweep_s * dwell.dwell_s),
        "probed": 2 * np.sqrt(rounds * np.log(rounds)) * setup.period_s,
    }
    assert dwell.dwell_s == pytest.approx(300, rel=0.02)
    assert dwell.memory_s == pytest.approx(expected_s[serve], rel=1e-4)
    assert dwell.half_life_s == pytest.approx(0.35 * dwell.memory_s, rel=0.02)
