from dataclasses import replace

import numpy as np
import pytest

import beamsim
from beamsim.antenna.layout import BeamLayout
from beamsim.controllers.interface import Context, Report, Setup
from beamsim.controllers.tracker.direction_filter.filter import DirectionFilter
from beamsim.controllers.tracker.direction_filter.model import DirectionModel
from beamsim.controllers.tracker.inputs import ScaledReport
from beamsim.controllers.tracker.level_filter.filter import LevelFilter
from beamsim.controllers.tracker.level_filter.model import LevelModel
from beamsim.controllers.tracker.level_filter.predict import predict
from beamsim.controllers.tracker.policy import TrackerSettings
from beamsim.controllers.tracker.position_map import FitSettings, PositionMap, plane_at
from beamsim.learning.select import largest
from beamsim.streams import Streams

ONE = np.array([0])  # the links that are awake
STREET = {"seed": 200, "episodes": 4, "duration_s": 8, "sample_ms": 10, "users": {"count": 4}}


def setup_for(layout, budget=2, episodes=1):
    streams = Streams(1, "test", episodes, 1)
    return Setup(episodes, 1, layout, budget, 0.1, 0.0, 1000, 10.0, False, streams)


def losses(scenario, *controllers, **overrides):
    return [
        r["loss_db"] for r in beamsim.score(scenario, controllers=controllers, overrides=overrides)
    ]


def drive(levels_db, budget):
    """Play `[time, episode, beam]` on a line. Gives the tracker, its loss and its probes."""
    _, episodes, beams = levels_db.shape
    setup = setup_for(BeamLayout.from_shape(beams), budget, episodes)
    tracker = TrackerSettings(name="tracker").build(setup)
    loss_db = []
    probes = []
    for step, row in enumerate(levels_db[:, :, None]):
        context = Context(step * 0.1)
        probes.append(asked := tracker.probe(context, budget))
        tracker.observe(Report(context, context.time_s, asked, np.take_along_axis(row, asked, -1)))
        served = np.take_along_axis(row, tracker.serve(context)[..., None], -1)
        loss_db.append(row.max(axis=-1) - served[..., 0])
    return tracker, np.array(loss_db)[..., 0], np.array(probes)


def swinging_lobe(half_width, steps=600):
    place = 32 + 25 * np.sin(np.arange(steps) / 40)
    power = np.sinc(0.443 * (np.arange(64) - place[:, None]) / half_width) ** 2
    return 10 * np.log10(1 + 8 * power)[:, None]


def filter_on(layout, **constants):
    level_filter = LevelFilter(setup_for(layout), LevelModel(**constants), DirectionModel())
    level_filter.predict(ONE, 0.1, None)
    return level_filter


def belief(level_filter):
    """The mean and the whole covariance, of which the filter keeps the lower triangle."""
    lower = np.tril(level_filter.state.covariance[0]).astype(float)
    return level_filter.state.mean[0].astype(float), lower + np.tril(lower, -1).T


def test_the_level_filter_is_the_gaussian_posterior():
    level_filter = filter_on(
        BeamLayout.from_shape(4, 5), deep_noise=0.0, depth=1e3, learning_rate=0.0
    )
    beams = np.array([3, 11, 12, 19, 0])
    levels = np.float32([2, -4, 7, 1, -9])
    mean, covariance = belief(level_filter)
    mean[20] = levels[0] - mean[3]  # the link's level starts from its first reading
    level_filter.update(ONE, ScaledReport(beams[None], levels[None], np.zeros((1, 5), bool)))

    reads = np.eye(23)[beams] + np.isin(np.arange(23), (20, 21))
    noise = level_filter.model.first_noise_variance * np.eye(5)
    gain = covariance @ reads.T @ np.linalg.inv(reads @ covariance @ reads.T + noise)
    np.testing.assert_allclose(
        belief(level_filter)[0], mean + gain @ (levels - reads @ mean), atol=5e-3
    )
    np.testing.assert_allclose(
        belief(level_filter)[1], covariance - gain @ reads @ covariance, atol=0.05
    )


def test_a_moving_peak_is_a_linear_step_of_the_level_filter():
    level_filter = filter_on(
        BeamLayout.from_shape(4, 5),
        peak_gain_time_s=np.inf,
        decay_per_s=0.0,
        neighbour_drift_per_s=0.0,
    )
    draws = np.random.default_rng(0)
    roots = draws.normal(size=(23, 23))
    roots[21] = 0  # fading starts afresh in each step
    level_filter.state.mean[0] = roots[:, 0]
    level_filter.state.covariance[0] = roots @ roots.T
    level_filter.state.covariance[0, 21, 21] = level_filter.model.first_fading_variance
    (mean, covariance) = belief(level_filter)
    step = np.eye(23)
    step[:20, 22] = shift = np.float32(draws.normal(size=20))

    predict(level_filter.state, ONE, 0.1, shift[None], level_filter.prior, level_filter.constants)
    np.testing.assert_allclose(belief(level_filter)[0], step @ mean, atol=1e-4)
    np.testing.assert_allclose(belief(level_filter)[1], step @ covariance @ step.T, atol=1e-3)


@pytest.mark.parametrize("side", [2, 3, 4, 5, 8, 16])
def test_the_prior_is_a_covariance_where_the_axes_wrap(side):
    layout = replace(BeamLayout.from_shape(side, side), wrap=np.full(2, float(side)))
    assert np.linalg.eigvalsh(filter_on(layout).prior.correlation).min() > 0.01


def test_a_bound_lowers_a_beam_only_if_it_says_something():
    def after(bound):
        level_filter = filter_on(BeamLayout.from_shape(4, 4))
        report = ScaledReport(
            np.array([[0, 10]]), np.float32([[0, bound]]), np.array([[False, True]])
        )
        level_filter.update(ONE, report)
        return level_filter.state.mean[0, 10] - level_filter.state.mean[0, 0]

    assert after(-10) < -10 < after(100) == after(200)


def test_the_direction_filter_finds_the_rate_of_a_peak_that_wraps():
    grid = BeamLayout.from_shape(8, 8).grid
    rates = np.array([2.0, -0.7])
    direction = DirectionFilter(1, 1, grid, np.full(2, 8.0), DirectionModel())
    found = []
    for step in range(300):
        steps = (grid - rates * 0.02 * step + 4) % 8 - 4
        direction.predict(ONE, 0.02)
        direction.update(ONE, np.float32(-12 * (steps**2).sum(axis=1))[None])
        found.append(direction.state.tracks["rate"][0].copy())
    assert np.mean(found[100:], axis=0) == pytest.approx(rates, rel=0.15)


def test_the_map_recovers_a_plane_despite_a_stray_entry():
    site_map = PositionMap(1, 1, FitSettings(0.1, 1.0), values=1, fitted=1)
    draws = np.random.default_rng(0)
    for entry, (x, y) in enumerate(draws.uniform(-2, 2, (30, 2))):
        place = 55 if entry == 7 else 20 + 1.5 * x - 0.5 * y
        site_map.add(np.array([[100 + x, y, 1, 0, 0]]), np.array([[1, place]]))
    for visit, sees in ((1, False), (2, True)):
        site_map.refit(ONE, np.array([[100.0, 0, visit, 0, 0]]), 1.0, np.array([4.0]))
        assert bool(site_map.fits.found[0]) == sees
    assert plane_at(site_map.fits.planes[0, 0], 100.0, 0.0) == pytest.approx(20, abs=0.15)
    assert site_map.fits.planes[0, 0, 1:3] == pytest.approx((1.5, -0.5), abs=0.15)


def test_largest_is_argmax():
    draws = np.random.default_rng(0)
    for count in range(1, 80):
        values = np.float32(draws.integers(-9, 3, (2, 80)) * 10.0 ** draws.integers(-20, 20) + 0.0)
        assert largest(values, 1, count) == values[1, :count].argmax()


@pytest.mark.parametrize("half_width", [1.5, 4.0])
def test_it_learns_the_width_of_a_lobe_and_follows_it(half_width):
    tracker, loss_db, _ = drive(swinging_lobe(half_width), budget=2)
    assert loss_db[100:].mean() < 0.1
    assert tracker.selection.lead[0] > 0
    # Over its floor, in dB, this lobe is half as high at 1.3 half-power widths.
    assert tracker.lobe_filter.state.sites["width"][0] == pytest.approx(1.3 * half_width, rel=0.3)


def test_it_finds_a_lobe_that_has_jumped():
    levels_db = swinging_lobe(3.0)
    levels_db[300:] = np.roll(levels_db[300:], 32, axis=-1)
    _, loss_db, _ = drive(levels_db[:350], budget=4)
    assert loss_db[320:].mean() < 0.3


def test_each_episode_picks_its_own_model_whatever_the_batch():
    arms = np.broadcast_to(np.random.default_rng(2).normal(0, 6, 64), (300, 1, 64))
    tracker, _, both = drive(np.concatenate([arms, swinging_lobe(3.0, 300)], axis=1), budget=2)
    assert tracker.selection.lead[0] < 0 < tracker.selection.lead[1]
    assert (drive(arms, budget=2)[2] == both[:, :1]).all()


def test_on_a_line_a_level_offset_changes_nothing():
    levels_db = np.round(swinging_lobe(3.0, 200) * 4096) / 4096
    assert (drive(levels_db, budget=2)[2] == drive(levels_db - 100, budget=2)[2]).all()


def test_a_sleeping_model_takes_over_when_the_world_changes():
    arms = np.broadcast_to(np.random.default_rng(2).normal(0, 6, 64), (200, 1, 64))
    tracker, loss_db, _ = drive(np.concatenate([arms, swinging_lobe(3.0, 1300)]), budget=2)
    assert tracker.selection.lead[0] > 0
    assert loss_db[-200:].mean() < 0.1


def test_slow_rounds_do_not_throw_it():
    walk = STREET | {"duration_s": 120, "sample_ms": 200, "users": {"count": 2, "speed_mps": 0.5}}
    mine, theirs = losses(walk | {"probing": {"period_ms": 1000, "beams": 2}}, "tracker", "ogd")
    assert mine < theirs


def test_the_map_places_a_new_user():
    drive = {"channel": {"kind": "trace", "path": "drive-sample"}, "probing": {"beams": 2}}
    loss_db = losses(drive, "tracker,without=lobe")
    assert loss_db[0] < 0.5 * min(losses(drive, "neighbour", "lms"))


def test_under_nr_it_stays_within_1_db_on_a_tenth_of_a_percent():
    probing = {"procedure": "nr", "ssb_period_ms": 160, "ssb_reports": False, "period_ms": 160}
    cell = {"duration_s": 20, "codebook": {"wide_columns": 8, "wide_rows": 4}}
    scenario = STREET | cell | {"probing": probing | {"beams": 3}}
    thrifty = ["tracker,worth_db=0.1", "tracker,worth_db=0.1,without=course"]
    whole, blind = beamsim.score(scenario, controllers=thrifty)
    assert whole["overhead"] < 0.001
    assert whole["loss_db"] < 1 < blind["loss_db"]


@pytest.mark.parametrize(
    "probing", [{}, {"noise_db": 3}, {"report_delay_ms": 60}, {"position_noise_m": 5}]
)
def test_it_beats_neighbour_search_on_the_street(probing):
    mine, theirs = losses(STREET | {"probing": probing}, "tracker", "neighbour")
    assert mine < 0.85 * theirs


def test_on_unrelated_arms_it_keeps_up_with_a_discounted_bandit():
    means = np.random.default_rng(3).normal(size=(3, 16)).tolist()
    channel = {"kind": "arms", "means": means, "changes_s": [4, 8]}
    scenario = {"episodes": 10, "duration_s": 12, "sample_ms": 20, "channel": channel}
    mine, theirs = losses(scenario | {"probing": {"beams": 2}}, "tracker", "d-ucb")
    assert mine < 1.1 * theirs


def test_under_a_shared_sweep_it_saves_probes_at_little_cost():
    nr = {"probing": {"procedure": "nr"}, "codebook": {"wide_columns": 2, "wide_rows": 2}}
    thrifty, lavish = beamsim.score(STREET | nr, controllers=["tracker", "tracker,worth_db=0"])
    assert thrifty["probes_per_s"] < 0.75 * lavish["probes_per_s"]
    assert thrifty["loss_db"] < lavish["loss_db"] + 0.05


def test_it_refuses_what_it_cannot_do():
    with pytest.raises(beamsim.InputError, match="at most 1024 beams"):
        TrackerSettings(name="tracker").build(setup_for(BeamLayout.from_shape(1025)))
    with pytest.raises(beamsim.InputError, match="past its limit"):
        crowd = replace(setup_for(BeamLayout.from_shape(32, 32)), users=1000)
        TrackerSettings(name="tracker").build(crowd)
    with pytest.raises(beamsim.InputError, match="carries the data"):
        losses("gaussian-arms", "tracker,worth_db=0.1")


@pytest.mark.parametrize(("probes", "goal_db"), [(2, 0.45), (4, 0.15)])
def test_a_measured_site(real_traces, probes, goal_db):
    parts = {"path": "unit1_pwr_60ghz", "passes": "seq_index", "latlon": "unit2_loc"}
    files = {k: real_traces / f"deepsense/scenario1_{part}_1-2422.npy" for k, part in parts.items()}
    scenario = {"sample_ms": 100, "channel": {"kind": "trace", "units": "linear", **files}}
    assert losses(scenario | {"probing": {"beams": probes}}, "tracker")[0] < goal_db
