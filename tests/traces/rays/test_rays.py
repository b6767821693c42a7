"""Ray traces and measured patterns, against closed forms."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import beamsim
from beamsim.errors import InputError
from beamsim.traces.rays.ray_trace import FIELDS

# 0 dBm sent over −84 dBm of noise, on a row of 8 isotropic elements.
ROW = {"base_station": {"rows": 1, "columns": 8, "element": "isotropic", "power_dbm": 0}}
LIMITS = np.array([(-100, -80), (0, 360), (1e-8, 3e-8), (-60, 60), (60, 120), (0, 360), (60, 120)])
RAYS = np.random.default_rng(3).uniform(*LIMITS.T, (5, 3, 7))  # [time, ray, field]
RAYS[1, 2] = RAYS[3] = np.nan
PLACES = np.c_[np.arange(5.0), np.zeros((5, 2))]
SMALL = {
    "band": "narrow",
    "users": {"antenna": {"columns": 2}},
    "base_station": {"rows": 2, "columns": 4},
}


def table(rays, name="rays.csv"):
    rays = np.asarray(rays, dtype=float)
    frame = pd.DataFrame(rays.reshape(-1, 7), columns=FIELDS)
    frame.insert(0, "time_s", np.arange(len(rays)).repeat(rays.shape[1]) / 10)
    frame.to_csv(name, index=False)
    return name


def test_one_ray_gets_the_array_gain_in_the_beam_that_points_along_it(play):
    trace = play(table([[[-80, 0, 0, 30, 90, 210, 90]]] * 2), "rays", **ROW)
    assert trace.snr_db[0, 0, 0].argmax() == 6  # u = sin 30° = −1 + 2·6/8
    assert trace.snr_db.max() == pytest.approx(4 + 10 * np.log10(8), abs=1e-3)


@pytest.mark.parametrize(("band", "gains"), [("narrow", [4, 2, 4]), ("wide", [4, 2, 2])])
def test_rays_add_in_phase_unless_their_delays_are_resolved(play, band, gains):
    def ray(phase_deg, delay_s):
        return [-80, phase_deg, delay_s, 0, 90, 180, 90]

    rays = [[ray(0, 0), ray(*second)] for second in ((0, 0), (90, 0), (0, 1e-7))]
    trace = play(table(rays), "rays", band=band, **ROW)
    np.testing.assert_allclose(
        trace.snr_db[0, 0, :, 4], 4 + 10 * np.log10(8 * np.array(gains)), atol=1e-3
    )
    np.testing.assert_allclose(trace.mean_snr_db[0, 0, :, 4], 4 + 10 * np.log10(16), atol=1e-3)


def test_a_sample_without_rays_is_an_outage_and_block_size_changes_nothing(play):
    trace = play(table(RAYS), "rays")
    assert trace.snr_db[0, 0, 3].max() < -100
    np.testing.assert_array_equal(play("rays.csv", "rays", block_samples=2).snr_db, trace.snr_db)


def test_sionnas_rays_through_our_array_match_sionnas_own_array(play):
    here, array = Path(__file__).parent, ROW["base_station"] | {"rows": 4, "columns": 4}
    trace = play(here / "sionna-rays.csv", "rays", band="narrow", base_station=array)
    gain_db = np.loadtxt(here / "sionna-gains.csv", delimiter=",").reshape(2, 4, 16)
    np.testing.assert_allclose(trace.snr_db[0] - 84, gain_db, atol=0.002)


def present(rays):
    return rays[~np.isnan(rays[:, 0])]


def nist(as_json, phase_rad=None):
    keys = ("Gain", "Phase", "Delay", "AODAZ", "AODEL", "AOAAZ", "AOAEL")
    rays = RAYS.copy()
    rays[..., 1] = -np.radians(rays[..., 1]) if phase_rad is None else phase_rad
    link = {key: [present(step)[:, n].tolist() for step in rays] for n, key in enumerate(keys)}
    for folder in ("Input", "Output/Ns3/QdFiles"):
        Path("room", folder).mkdir(parents=True)
    Path("room/Input/paraCfgCurrent.txt").write_text(
        "carrierFrequency\t60e9\ntotalTimeDuration\t0.5\n"
    )
    np.savetxt("room/Input/NodePosition1.dat", PLACES, delimiter=",")
    if as_json:
        Path("room/Output/Ns3/QdFiles/qdOutput.json").write_text(
            json.dumps({"TX": 0, "RX": 1, **link})
        )
        return "room"
    lines = []
    for step, gains in enumerate(link["Gain"]):
        order = ("Delay", "Gain", "Phase", "AODEL", "AODAZ", "AOAEL", "AOAAZ") if gains else ()
        lines += [str(len(gains)), *(",".join(map(str, link[key][step])) for key in order)]
    Path("room/Output/Ns3/QdFiles/Tx0Rx1.txt").write_text("\n".join(lines))
    return "room"


def deepmimo_4(suffix, places=PLACES):
    keys = ("power", "phase", "delay", "aod_az", "aod_el", "aoa_az", "aoa_el")
    Path("city").mkdir()
    for key, values in {
        **dict(zip(keys, np.moveaxis(RAYS, 2, 0), strict=True)),
        "rx_pos": places,
    }.items():
        name = f"city/{key}_t001_tx000_r000.{suffix}"
        savemat(name, {key: values}) if suffix == "mat" else np.savez(name, **{key: values})
    return "city"


def deepmimo_3(power_dbm):
    cells = np.empty((1, 5), dtype=object)
    for n, step in enumerate(RAYS):
        gain, phase, delay, aod, zod, aoa, zoa = present(step).T
        cells[0, n] = {"p": np.array([phase, delay, gain + power_dbm, aoa, zoa, aod, zod, 0 * aod])}
    savemat("BS1_UE_0-5.mat", {"channels": cells, "rx_locs": np.c_[PLACES, np.ones((5, 2))]})
    savemat("params.mat", {"transmit_power": power_dbm, "carrier_freq": 28e9})
    return "BS1_UE_0-5.mat"


@pytest.mark.parametrize(
    ("write", "form"),
    [(nist, True), (nist, False), (deepmimo_4, "npz"), (deepmimo_4, "mat"), (deepmimo_3, 45)],
)
def test_every_format_gives_the_same_beams(play, write, form):
    trace = play(write(form), "rays", sample_ms=100, **SMALL)
    np.testing.assert_allclose(trace.snr_db, play(table(RAYS), "rays", **SMALL).snr_db, atol=0.01)
    np.testing.assert_allclose(trace.velocity_mps[0, 0, 1:, 0], 10)


@pytest.mark.parametrize("with_delay", [False, True])
def test_nist_phases_hold_the_delay_once_whichever_version_wrote_them(play, with_delay):
    reflections_rad, delay_rad = np.pi * np.arange(3), 2 * np.pi * 60e9 * RAYS[..., 2]
    written = nist(True, reflections_rad + with_delay * delay_rad % (2 * np.pi))
    rays = RAYS.copy()
    rays[..., 1] = np.degrees(reflections_rad - delay_rad)
    expected_db = play(table(rays), "rays", **SMALL).snr_db
    np.testing.assert_allclose(play(written, "rays", **SMALL).snr_db, expected_db, atol=0.01)


@pytest.mark.parametrize(
    ("write", "form"), [(nist, True), (nist, False), (deepmimo_4, "npz"), (deepmimo_3, 45)]
)
def test_a_damaged_ray_file_gives_finite_levels_or_one_line(
    finite_or_refused, damaged, write, form
):
    path = write(form)
    damaged(lambda: finite_or_refused(path, "rays", sample_ms=100))


def test_a_walk_through_a_grid_starts_a_pass_at_each_jump(play):
    deepmimo_4("npz", np.array([[0, 0, 0], [1, 0, 0], [2, 0, 0], [0, 9, 0], [1, 9, 0.0]]))
    assert [len(block.time_s) for block in play("city", "rays", sample_ms=1).blocks] == [3, 2]
    assert play("city", "rays", sample_ms=1, receivers="2:0:-1").position_m[
        0, 0, :, 0
    ].tolist() == [2, 1]


@pytest.mark.parametrize(
    "keys",
    [
        {"users": {"speed_mps": 3}},
        {"users": {"count": 8}},
        {"base_station": {"height_m": 3}},
        {"base_station": {"carrier_ghz": 28}},
        {"episodes": 2},
    ],
)
def test_keys_that_the_file_fixes_are_refused(play, keys):
    with pytest.raises(InputError, match="fixed by the ray trace"):
        play(nist(True), "rays", **keys)


def test_a_result_on_rays_runs_again():
    scenario = {"channel": {"kind": "rays", "path": "rays-sample"}, "duration_s": 1}
    first = beamsim.run(scenario, controllers=["neighbour"], plot=False)
    assert beamsim.run(first.path, plot=False).records == first.records


@given(st.integers(0, RAYS.size - 1), st.sampled_from([np.nan, np.inf, -np.inf, 1e300, -1e300, 0]))
def test_any_value_in_a_ray_table_gives_finite_levels_or_one_line(finite_or_refused, place, value):
    rays = RAYS.copy()
    rays.flat[place] = value
    finite_or_refused(table(rays), "rays")
