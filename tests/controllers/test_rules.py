import numpy as np
import pytest
from scipy import stats

import beamsim
from beamsim.controllers.common.dwell import Dwell
from beamsim.controllers.common.rewards import Rewards
from beamsim.controllers.interface import Context, Report
from beamsim.simulation.job import Job


def probed(result, number=0):
    return result.load(f"probes/{number}").beam.values


def textbook_ucb(rewards, first, weight, memory):
    """One line a formula, with no batching: the arms played, after those in `first`."""
    arms = list(first)
    for t in range(len(arms), len(rewards)):
        weights = memory(t - 1 - np.arange(t))
        played = np.eye(rewards.shape[1])[arms]
        n, total = weights @ played, weights @ (played * rewards[:t])
        if n.min() == 0:
            arms.append(int(n.argmin()))
        else:
            arms.append(int(np.argmax(total / n + weight * np.sqrt(np.log(1 + n.sum()) / n))))
    return arms


@pytest.mark.parametrize(
    ("controller", "weight", "memory"),
    [
        ("ucb1", np.sqrt(2), lambda age: np.ones(len(age))),
        ("sw-ucb,window_s=0.15", np.sqrt(0.6), lambda age: 1.0 * (age < 30)),
        ("d-ucb,half_life_s=0.1", 2 * np.sqrt(0.6), lambda age: 0.5 ** (age / 20)),
    ],
)
def test_the_ucb_family_plays_as_its_formulas_say(play, controller, weight, memory):
    rewards = (np.random.default_rng(1).random((300, 4)) * [1, 0.8, 0.6, 0.4]).astype(np.float32)
    arms = probed(play(rewards, controller + ",scale_db=1", serve="probed")).ravel().tolist()
    assert arms == textbook_ucb(rewards, arms[:4], weight, memory)


def test_ucb1_stays_under_its_regret_bound():
    means, rounds = np.array([0.9, 0.6, 0.5, 0.2]), 4000
    channel = {"kind": "arms", "means": means.tolist(), "noise": "bernoulli"}
    scenario = {"channel": channel, "probing": {"serve": "probed"}}
    ucb1, blind = beamsim.score(scenario, controllers=["ucb1", "random"])
    gaps = means[0] - means[1:]
    bound = np.sum(8 * np.log(rounds) / gaps + (1 + np.pi**2 / 3) * gaps)
    assert ucb1["dynamic_regret_db"] < bound < blind["dynamic_regret_db"]


@pytest.mark.parametrize("controller", ["ucb1", "greedy", "kl-ucb", "random", "thompson"])
def test_equal_arms_are_played_equally(play, controller):
    arms = probed(play(np.zeros((400, 1, 7, 5)), controller, serve="probed"))
    for turn in (0, 6):
        assert stats.chisquare(np.bincount(arms[:, 0, turn, 0], minlength=5)).pvalue > 0.001


def test_exhaustive_search_is_exact_after_one_sweep_and_any_part_of_it_spans_the_codebook(play):
    levels = np.random.default_rng(2).normal(size=(3, 2, 1, 64)).repeat(20, axis=2)
    result = play(levels, "exhaustive")
    sweep = probed(result)[0, 0, :16].ravel()
    assert sorted(sweep) == list(range(64))
    assert np.diff(np.sort(np.r_[-1, sweep[:8], 64])).max() <= 12
    assert (result.load().loss_db[..., 15:] == 0).all()


def test_neighbour_search_climbs_to_a_local_maximum(play):
    levels = np.tile(-np.abs(np.arange(32.0) - 25), (60, 1))
    result = play(levels, "neighbour,sweep_share=0,first_probes=1", beams=3)
    path = result.load().served_beam.values.ravel()
    assert np.abs(np.diff(path[1:])).max() == 1
    assert (path[30:] == 25).all()


def test_osub_probes_only_around_its_leader_once_every_beam_is_heard(play):
    levels = np.tile(-np.abs(np.arange(9.0) - 6), (200, 1))
    arms = probed(play(levels, "osub,floor_db=-10", serve="probed")).ravel()
    assert set(arms[9:]) == {5, 6, 7}


def test_hierarchical_search_needs_only_the_wide_beams_and_one_set_of_children():
    scenario = {"episodes": 4, "duration_s": 0.2, "codebook": {"wide_columns": 2, "wide_rows": 2}}
    scenario |= {"channel": {"reflections": 0, "fading": False}, "users": {"speed_mps": 0}}
    scenario |= {"probing": {"noise_db": 0, "report_delay_ms": 0}}
    result = beamsim.run(scenario, controllers=["hierarchical"], plot=False)
    beams = probed(result)
    assert (np.sort(beams[:, :, :4].reshape(-1, 16)) == np.arange(64, 80)).all()
    assert (beams[:, :, 4] < 64).all()
    assert result.load().loss_db[..., 16:].median() == 0


@pytest.mark.parametrize(
    "controller", ["linucb", "position-ucb", "knn", "fml,explore=0.01,extent_m=12"]
)
def test_contextual_controllers_learn_a_site_that_no_line_describes(play, controller):
    """Each 10 m of road has its own beam, in no order. Only the site can tell it after a reset."""
    x_m = np.tile(np.arange(0.5, 60), 30)
    best = np.array([9, 2, 14, 5, 11, 0])[(x_m // 10).astype(int)]
    levels = -15.0 * (np.arange(16) != best[:, None])
    position_m = np.stack([x_m, 0 * x_m, 0 * x_m], axis=-1)[None, None]
    trace = {
        "position_m": position_m,
        "pass_id": np.arange(30).repeat(60),
        "time_s": np.arange(1800) / 10,
    }
    keys = {"trace": trace, "scenario": {"warmup_s": 120}, "beams": 2}
    learner, blind = play(levels, controller, "sw-ucb", **keys).records
    assert learner["loss_db"] < blind["loss_db"] / 3


@pytest.mark.parametrize("name", ["knn", "fml", "hierarchical", "fixed,beam=2"])
def test_a_controller_that_cannot_work_here_says_why(play, name):
    with pytest.raises(beamsim.InputError, match=r"positions|wide beams|beams are 0 to 1"):
        play(np.zeros((4, 2)), name)


@pytest.mark.parametrize("dwell_s", [0.5, 2.0, 8.0])
def test_the_default_memory_stays_below_the_time_for_which_a_beam_is_best(dwell_s):
    scenario = {"channel": {"kind": "arms", "means": [0] * 8}, "probing": {"beams": 4}}
    setup = Job.of(beamsim.load_scenario(scenario)).plans[0].setup(range(20))
    dwell, rng = Dwell(setup), np.random.default_rng(3)
    for turn in range(round(12 * dwell_s / 0.005)):
        time_s, beams = turn * 0.005, np.tile(np.arange(4) + 4 * (turn % 2), (20, 1, 1))
        level_db = 10.0 * (beams == int(time_s / dwell_s) % 8) + rng.normal(size=beams.shape)
        dwell.observe(Report(Context(time_s), time_s, beams, level_db))
    assert np.median(dwell.dwell_s) == pytest.approx(dwell_s, rel=0.25)
    assert (setup.sweep_s < dwell.memory_s).all()
    assert (dwell.memory_s < dwell_s / 2).all()


def test_bounded_rewards_are_measured_from_the_strongest_recent_report():
    setup = Job.of(beamsim.load_scenario({"users": {"count": 1}})).plans[0].setup(range(1))
    rewards = Rewards(setup, scale_db=10)

    def earn(time_s, *levels_db):
        beams = np.arange(len(levels_db))[None, None]
        return rewards(
            Report(Context(time_s), time_s, beams, np.array([[levels_db]], float))
        ).ravel()

    assert earn(0, -70, -72.5, -90) == pytest.approx([1, 0.75, 0])
    assert earn(setup.sweep_s, -75) == pytest.approx([0.5])
    assert earn(2 * setup.sweep_s, -77) == pytest.approx([0.8])


def test_the_nr_baseline_refines_under_the_best_ssb_and_holds_its_beam_within_the_hysteresis(play):
    scenario = {"episodes": 2, "duration_s": 2, "codebook": {"wide_columns": 2, "wide_rows": 2}}
    scenario |= {"probing": {"procedure": "nr"}, "warmup_s": 0.1}
    baseline, sweep = beamsim.score(scenario, controllers=["nr-baseline", "exhaustive"])
    assert baseline["loss_db"] < min(0.5, sweep["loss_db"] / 2)
    levels = [[5, 0]] * 5 + [[5, 6.9]] * 5 + [[5, 7.1]] * 5
    result = play(levels, "nr-baseline,hysteresis_db=2,smooth_s=0")
    assert result.load().served_beam.values.ravel().tolist() == [0] * 10 + [1] * 5
