"""What every modelled channel owes its users, and the drift channel's own closed forms."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from beamsim.errors import InputError
from beamsim.scenario.loading import load_scenario
from tests.channel.sources import HANDHELD, MOVING, PURE, linear, play, source


@pytest.mark.parametrize(
    ("channel", "keys"),
    [
        *(({"kind": kind}, {}) for kind in [*MOVING, "cdl"]),
        ({"kind": "umi", "band": "narrow", "update_m": 0.01}, {"codebook": {"phase_bits": 2}}),
        ({"kind": "inh", "blockage": {"kind": "model-a"}}, {"users": HANDHELD}),
        ({"kind": "cdl", "model": "D", "blockage": {"kind": "model-a"}}, {"users": HANDHELD}),
        ({"blockage": {"gap_s": 0.1, "duration_ms": 50}}, {"codebook": {"wide_rows": 2}}),
    ],
)
def test_values_do_not_depend_on_the_block_the_batch_or_the_process(channel, keys):
    world = source(channel, episodes=3, duration_s=0.5, **keys)
    whole = play(world)
    assert whole[0].shape == (3, 2, 100, world.info.layout.count)
    assert whole[0].dtype == whole[1].dtype == np.float32
    assert all(np.isfinite(array).all() for array in whole)
    assert not np.allclose(whole[0][0, 0], whole[0][0, 1])
    assert not np.allclose(whole[0][0], whole[0][1])
    for size in (3, 50):
        part = play(pickle.loads(pickle.dumps(world)), size, range(1, 2))
        assert all(np.array_equal(a[1:2], b) for a, b in zip(whole, part, strict=True))


def test_memory_does_not_grow_with_duration():
    def peak(duration_s):
        blocks = source(users={"mobility": "waypoint"}, duration_s=duration_s).blocks(range(1), 500)
        next(blocks)
        tracemalloc.start()
        for _ in blocks:
            pass
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(100) < 1.2 * peak(10)


def test_the_default_world_is_a_fair_street():
    _, mean_db, position_m = play(source(users={"count": 8}, episodes=3, duration_s=10))
    assert 10 < np.median(mean_db.max(axis=-1)) < 20
    assert (np.diff(mean_db.argmax(axis=-1)) != 0).mean() / 0.005 > 1
    assert np.linalg.norm(np.diff(position_m, axis=2), axis=-1).max() < 0.05 + 1e-9


def standing(x_m, y_m=0.0, channel=PURE, **station):
    users = {"mobility": "static", "x_m": x_m, "y_m": y_m, "height_m": 10}
    return play(source(channel, users, base_station=station, duration_s=0.01))[1][0, 0, 0]


def test_the_link_budget_is_friis():
    loss_db = 20 * np.log10(4 * np.pi * 100 * 28e9 / 299_792_458)
    expected_db = 40 + 26.06 - loss_db - (-174 + 80 + 10)
    assert standing(100, power_dbm=40)[36] == pytest.approx(expected_db, abs=0.01)


def test_twice_the_distance_is_the_same_beam_and_6_db_less():
    near, far = standing(10, 4), standing(20, 8)
    assert near.argmax() == far.argmax()
    assert near.max() - far.max() == pytest.approx(6.02, abs=0.005)


def test_turning_the_mast_is_turning_the_site():
    assert np.allclose(linear(standing(0, 30, bearing_deg=90)), linear(standing(30)), atol=1e-3)


def test_rotating_one_isotropic_element_changes_nothing():
    lone = {"rows": 1, "columns": 1, "element": "isotropic"}
    still, turned = (
        play(source({"kind": "cdl"}, users, base_station=lone | station))[0]
        for users, station in [({}, {}), ({"rotation_deg_s": 5}, {"bearing_deg": 130})]
    )
    assert np.allclose(still, turned, atol=0.01)


@pytest.mark.parametrize("kind", MOVING)
def test_in_line_of_sight_the_best_beam_follows_the_bearing(kind):
    channel = {"kind": kind} | (PURE if kind == "drift" else {"los": "always", "fading": False})
    users = {"count": 1, "mobility": "line", "x_m": 30, "y_m": -30, "speed_mps": 10}
    world = source(channel, users, episodes=6, duration_s=6, sample_ms=50)
    _, mean_db, position_m = play(world)
    away_m = position_m - world.bs_position_m
    nearest = np.rint(4 + 4 * away_m[..., 1] / np.linalg.norm(away_m, axis=-1))
    column = mean_db.argmax(axis=-1) // 8
    assert (column == nearest).mean() >= (1 if kind == "drift" else 0.95)
    assert np.unique(nearest).size >= 5


@pytest.mark.parametrize("kind", [*MOVING, "cdl"])
def test_a_still_user_has_a_constant_channel(kind):
    channel = {"kind": kind} | ({"wander_db": 0} if kind == "drift" else {})
    for level_db in play(source(channel, {"speed_mps": 0}), 70)[:2]:
        assert np.abs(level_db - level_db[:, :, :1]).max() < 1e-3


@pytest.mark.parametrize("kind", MOVING)
@pytest.mark.parametrize("band", ["wide", "narrow"])
def test_nothing_jumps_at_an_update(kind, band):
    channel = {"kind": kind, "band": band, "update_m": 0.001}
    channel |= {"wander_db": 0} if kind == "drift" else {}
    world = source(channel, {"speed_mps": 1, "count": 4}, sample_ms=0.1, duration_s=0.1)
    assert world.update_samples == 10
    for level_db in play(world, 30)[:2]:
        step = np.abs(np.diff(linear(level_db), axis=2))[:, :, :990]
        by_phase = step.reshape(4, 99, 10, 64).mean(axis=(0, 1, 3))
        assert by_phase.max() < 1.1 * by_phase.min()


@pytest.mark.parametrize("kind", MOVING)
def test_halving_the_update_step_barely_moves_the_loss(kind):
    def stale_loss_db(update_m):
        channel = {"kind": kind, "fading": False, "update_m": update_m}
        mean_db = play(source(channel, {"count": 4}, episodes=2, duration_s=2))[1]
        stale = mean_db[:, :, :-40].argmax(axis=-1)[..., None]
        now_db = mean_db[:, :, 40:]
        return (now_db.max(axis=-1) - np.take_along_axis(now_db, stale, -1)[..., 0]).mean()

    step_m = source({"kind": kind}).model.defaults().update_m
    assert 0 < abs(stale_loss_db(None) - stale_loss_db(step_m / 2)) < 0.05


@pytest.mark.parametrize("kind", MOVING)
def test_two_users_at_one_place_see_one_channel(kind, tmp_path):
    # Users 0 and 1 walk together, and user 2 comes the other way.
    rows = ["0,0,30,0", "0,2,30,8", "1,0,30,0", "1,2,30,8", "2,0,30,8", "2,2,30,0"]
    (tmp_path / "walks.csv").write_text("\n".join(["user,time_s,x_m,y_m", *rows]))
    channel = {"kind": kind} | ({"wander_db": 0} if kind == "drift" else {})
    users = {"count": 3, "file": "walks.csv"}
    snr_db, mean_db, _ = play(source(channel, users, duration_s=2.1, sample_ms=100))
    assert np.allclose(snr_db[0, 0], snr_db[0, 1], atol=0.05)
    assert np.allclose(mean_db[0, 0], mean_db[0, 2, ::-1], atol=0.05)


def test_fading_off_or_standing_still_gives_the_mean():
    assert np.array_equal(*play(source(users={"speed_mps": 0}))[:2])
    snr_db, mean_db, _ = play(source({"fading": False}))
    assert np.array_equal(snr_db, mean_db)
    assert np.array_equal(mean_db, play(source())[1])


@pytest.mark.parametrize("band", ["wide", "narrow"])
def test_drift_fades_about_its_mean(band):
    snr_db, mean_db, _ = play(source({"band": band}, {"count": 8}, duration_s=20))
    assert np.abs(10 * np.log10(linear(snr_db - mean_db).mean(axis=(0, 1, 2)))).max() < 0.15
    assert (snr_db - mean_db).std() > 1.5


@pytest.mark.parametrize("band", ["wide", "narrow"])
def test_frozen_umi_rays_fade_about_their_mean(band):
    world = source({"kind": "umi", "band": band})
    motion = world.crowd.start(range(1))(np.zeros(1))
    rays = world.model.scene(world, range(1)).rays(slice(2), motion, 1)
    travel_rad = np.arange(513)[:, None] * 64 * 29.3  # 10 m/s along +x, sampled every 5 ms
    rays = replace(rays, phase_rad=travel_rad * rays.arrival[..., 0])
    snr_db, mean_db = world.radio.levels(
        rays, motion.bearing_rad, intervals=512, update_samples=64, budget_db=100
    )
    assert np.abs(10 * np.log10(linear(snr_db - mean_db).mean(axis=1))).max() < 0.2


@pytest.mark.parametrize("coherence_ms", [20, 200])
def test_path_powers_have_correlation_one_half_after_the_coherence_time(coherence_ms):
    channel = {"reflections": 0, "fading": False, "wander_db": 4, "coherence_ms": coherence_ms}
    users = {"count": 200, "mobility": "static", "x_m": 30, "y_m": 0}
    lone = {"rows": 1, "columns": 1}
    level_db = play(source(channel, users, duration_s=20, base_station=lone))[1][0, :, :, 0]
    lag = coherence_ms // 5
    assert level_db.std() == pytest.approx(4, rel=0.02)
    correlation = np.corrcoef(level_db[:, lag:].ravel(), level_db[:, :-lag].ravel())[0, 1]
    assert correlation == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("channel", [{"reflections": 0}, {"kind": "umi", "los": "always"}])
def test_driving_away_at_10_mps_shifts_the_direct_path_by_934_hz(channel):
    users = {"mobility": "line", "heading_deg": 0, "x_m": 50, "y_m": 0, "height_m": 10}
    world = source(channel, users)
    motion = world.crowd.start(range(1))(np.arange(4097) * 1e-4)
    rays = world.model.scene(world, range(1)).rays(slice(2), motion, 1)
    path = rays.fading[0, :, 0] if rays.phase_rad is None else np.exp(1j * rays.phase_rad[0, :, 0])
    peak_hz = np.fft.fftfreq(2**16, 1e-4)[np.abs(np.fft.fft(path, 2**16)).argmax()]
    assert peak_hz == pytest.approx(-934, abs=1)


@pytest.mark.parametrize("kind", ["drift", "cdl", "umi"])
def test_an_hour_at_120_kmh_keeps_place_and_phase(kind):
    """120 km out, single precision would hold a place to 8 mm, which is most of a wavelength."""
    speed_mps, sample_s, wavenumber = 120 / 3.6, 1e-5, 2 * np.pi * 28e9 / 299_792_458
    users = {"count": 1, "mobility": "line", "heading_deg": 0, "x_m": 50, "y_m": 0}
    lone = {"rows": 1, "columns": 1, "element": "isotropic"}
    keys = {"drift": {"reflections": 0}, "cdl": {}, "umi": {"los": "always"}}[kind]
    world = source(
        {"kind": kind, "band": "narrow"} | keys,
        users | {"speed_mps": speed_mps, "height_m": 10},
        base_station=lone if kind == "cdl" else lone | {"power_dbm": 60},
    )

    def an_hour_on():
        move, scene = world.crowd.start(range(1)), world.model.scene(world, range(1))
        scene.rays(slice(1), move(np.linspace(0, 3600, 101)), 1)
        return scene, move(3600 + sample_s * np.arange(2049))

    scene, motion = an_hour_on()
    x_m = 50 + speed_mps * motion.time_s
    assert np.abs(motion.position_m[0, :, 0] - x_m).max() < 1e-9
    rays = scene.rays(slice(1), motion, 1)
    if kind == "drift":
        steady = (rays.fading[0, :, 0] * np.exp(1j * wavenumber * x_m[:-1])).mean()
        assert steady == pytest.approx(np.sqrt(10 / 11), abs=0.12)  # one scattered wave may add
        return
    turn_rad = wavenumber * speed_mps * sample_s * rays.arrival[0, :, :, 0]
    assert np.abs(np.diff(rays.phase_rad[0], axis=0) - turn_rad[-2048:]).max() < 1e-3
    waves = rays.amplitude * rays.polarisation[..., 0, 0] * np.exp(1j * rays.phase_rad)
    expected = np.abs(waves.sum(axis=-1)[0, :-1]) ** 2 * 10 ** (world.model.budget_db(world) / 10)
    snr_db, _ = world.levels(*an_hour_on(), update_samples=64 if kind == "cdl" else 1)
    assert np.abs(linear(snr_db[0, :, 0]) - expected).max() < 1e-3 * expected.mean()


def test_a_reflection_obeys_the_mirror_law():
    world = source()
    motion = world.crowd.start(range(1))(np.arange(2.0))
    scene = world.model.scene(world, range(1))
    rays = scene.rays(slice(2), motion, 1)
    for path in range(1, 4):
        out, back, user_m = (
            rays.departure[0, 0, path],
            rays.arrival[0, 0, path],
            motion.position_m[0, 0],
        )
        legs_m, miss, *_ = np.linalg.lstsq(np.stack([out, -back], 1), user_m - world.bs_position_m)
        assert miss < 1e-6 and (legs_m > 0).all()
        assert legs_m.sum() == pytest.approx(rays.delay_s[0, 0, path] * 299_792_458, rel=1e-5)


def test_a_turning_device_hands_over_between_its_panels():
    users = {"count": 1, "mobility": "static", "x_m": 50, "y_m": 0, "facing_deg": 0}
    world = source(PURE, users | {"rotation_deg_s": 180, "antenna": {"columns": 4, "panels": 2}})
    best = play(world)[1][0, 0].argmax(axis=-1)
    assert (world.info.layout.transmit_beam[best] == 35).all()
    # Turning left moves the mast to the right of the back panel, then in from the front one's left.
    receive = best[np.flatnonzero(np.diff(best, prepend=-1))] % 8
    assert receive.tolist() == [6, 5, 4, 0, 3, 2]


@pytest.mark.parametrize(
    ("channel", "keys", "message"),
    [
        ({"kind": "cdl"}, {"base_station": {"power_dbm": 30}}, "set channel.snr_db"),
        ({"kind": "uma"}, {"users": {"height_m": 20}}, "from 1.5 to 13"),
        ({"kind": "umi", "coherence_ms": 5}, {}, "unknown key 'coherence_ms'"),
        ({"blockage": {"kind": "model-a", "depth_db": 5}}, {}, "unknown key 'depth_db'"),
        ({}, {"users": {"count": 10_000}, "codebook": {"oversampling": 4}}, "past the limit"),
        ({}, {"users": {"antenna": {"rows": 8, "columns": 16}}}, "beam pairs"),
        ({}, {"users": {"antenna": {"columns": 4, "codebook": {"wide_columns": 2}}}}, "wide"),
    ],
)
def test_what_cannot_be_modelled_is_refused(channel, keys, message):
    with pytest.raises(InputError, match=message):
        source(channel, **keys)


@pytest.mark.parametrize(
    "name", ["urban-street", "highway", "indoor-blockage", "handheld", "dense-urban"]
)
def test_shipped_scenarios_are_below_the_rate_cap_and_survive_a_round_trip(name):
    scenario = load_scenario(name, {"sample_ms": 400})
    world = scenario.channel.open(scenario)
    mean_db = play(world)[1]
    assert 10 < np.median(mean_db[..., world.info.layout.servable].max(axis=-1)) < 20
    again = load_scenario(scenario.resolved())
    assert np.array_equal(play(again.channel.open(again), episodes=range(1))[1], mean_db[:1])
