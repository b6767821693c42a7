"""Public traces, against figures worked out independently from the same files."""

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.spatial.transform import Rotation

import beamsim
from beamsim.antenna.array import BaseStation
from beamsim.codebooks.pattern_file import MeasuredCodebookSettings
from beamsim.errors import InputError
from beamsim.traces.rays.ray_trace import RayOptions
from beamsim.traces.rays.readers import read_rays
from tests.traces import deepsense_knn

REFERENCE = {  # units, rows, beams, passes, best, fixed beam, gap
    "deepsense/scenario1_unit1_pwr*": ("linear", 2422, 64, 29, -9.421, 42, 5.387),
    "deepsense/scenario2_unit1_pwr*": ("linear", 2974, 64, 33, -4.375, 47, 4.578),
    "deepsense/scenario5_unit1_pwr*": ("linear", 2300, 64, 29, -5.107, 58, 4.758),
    "deepsense/scenario8_unit1_pwr*": ("linear", 4043, 64, 83, -16.303, 9, 3.477),
    "deepsense/scenario9_unit1_pwr*": ("linear", 5964, 64, 136, -9.939, 5, 6.285),
    "deepsense-native/*.zip": ("linear", 2300, 64, 1, -5.107, 5, 4.758),
    "deepsense-codebook": ("linear", 211, 64, 1, -5.332, 53, 3.576),
    "wireless-insite/BS1*": ("dbm", 824, 256, 1, -102.717, 169, 20.009),
    "wireless-insite/BS2*": ("dbm", 824, 256, 1, -94.050, 232, 9.693),
    "ucla/*.csv": ("db", 1872, 64, 1, -58.684, 28, 23.198),
    "mmobile/*.mat": ("db", 32, 31, 1, 47.632, 10, 7.512),
}


@pytest.mark.parametrize("pattern", REFERENCE)
def test_each_trace_imports_to_its_reference_figures(real_traces, pattern):
    units, *expected = REFERENCE[pattern]
    passes = (
        next(real_traces.glob(pattern.replace("unit1_pwr", "seq"))) if "pwr" in pattern else None
    )
    path = next(real_traces.glob(pattern))
    summary = beamsim.import_trace(
        path,
        units=units,
        sample_ms=100,
        passes=passes,
        axes="beam,time" if path.is_dir() else None,
        plot=False,
    ).summary
    keys = ("rows", "beams", "passes", "best_db", "fixed_beam", "gap_db")
    assert [summary[key] for key in keys] == pytest.approx(expected, abs=0.001)


def test_the_two_forms_of_scenario_5_agree(real_traces, play):
    power, latlon = (
        next(real_traces.glob(f"deepsense/scenario5_{name}*"))
        for name in ("unit1_pwr", "unit2_loc")
    )
    arrays = play(power, latlon=latlon, units="linear", sample_ms=100)
    native = play(
        next(real_traces.glob("deepsense-native/*.zip")),
        reverse_beams=True,
        units="linear",
        sample_ms=100,
    )
    np.testing.assert_array_equal(native.snr_db, arrays.snr_db)
    np.testing.assert_array_equal(native.position_m, arrays.position_m)


@pytest.mark.parametrize("scenario", [1, 2, 5, 8, 9])
def test_knn_reproduces_the_published_top_1(real_traces, scenario):
    k, published = deepsense_knn.PUBLISHED[scenario]
    place, best, _ = deepsense_knn.load(real_traces / "deepsense", scenario)
    assert np.mean(deepsense_knn.random_rows(place, best, k)) == pytest.approx(published, abs=3)


@pytest.mark.parametrize(
    ("scene", "strongest_db", "sum_db"),
    [("L-Room", -94.870, -94.310), ("L-Room-rotation", -92.370, -91.082)],
)
def test_nist_rays_carry_the_reference_power(real_traces, play, scene, strongest_db, sum_db):
    folder = real_traces / "nist-qd" / scene
    gain_db = read_rays(RayOptions(path=folder)).rays[..., 0]
    assert np.nanmax(gain_db, axis=2).mean() == pytest.approx(strongest_db, abs=0.001)
    lone = {"rows": 1, "columns": 1, "element": "isotropic", "power_dbm": 0}
    assert play(folder, "rays", base_station=lone).mean_snr_db.mean() - 84 == pytest.approx(
        sum_db, abs=0.001
    )


def line_of_sight(folder):
    """The steps with a direct ray, and there the unit vector from node 0 to node 1."""
    mast, user = (np.loadtxt(folder / f"Input/NodePosition{n}.dat", delimiter=",") for n in (0, 1))
    length_m = np.linalg.norm(user - mast, axis=1)
    first_m = np.nanmin(read_rays(RayOptions(path=folder)).rays[0, :, :, 2], axis=1) * 3e8
    steps = np.flatnonzero(np.abs(first_m - length_m) < 0.02)
    assert len(steps) == 130
    return steps, ((user - mast) / length_m[:, None])[steps]


def test_in_line_of_sight_the_best_beam_points_along_the_direct_ray(real_traces, play):
    folder = real_traces / "nist-qd/L-Room"
    steps, ray = line_of_sight(folder)
    trace = play(folder, "rays", base_station={"rows": 16, "columns": 16})
    best, layout = trace.mean_snr_db[0, 0, steps].argmax(axis=1), trace.info.layout
    assert np.abs(np.c_[layout.u[best], layout.v[best]] - ray[:, 1:]).max() <= 1 / 16 + 1e-3


def test_the_best_receive_beam_turns_with_the_device_once(real_traces, play):
    folder = real_traces / "nist-qd/L-Room-rotation"
    steps, ray = line_of_sight(folder)
    panel = {"rows": 16, "columns": 16, "element": "isotropic"}
    trace = play(folder, "rays", base_station={"rows": 1, "columns": 1}, users={"antenna": panel})
    best = np.c_[np.divmod(trace.mean_snr_db[0, 0, steps].argmax(axis=1), 16)] / 8 - 1
    back = Rotation.from_euler(
        "ZXY", np.loadtxt(folder / "Input/NodeRotation1.dat", delimiter=",")[steps]
    ).inv()
    never, once, twice = [
        8 * np.abs((best - seen[:, 1:] + 1) % 2 - 1).max(axis=1)  # in steps between beams
        for seen in (-ray, back.apply(-ray), back.apply(back.apply(-ray)))
    ]
    # Where the direct ray lies midway between two beams, a reflection may tip the balance.
    assert (once < 1).all() and np.mean(once <= 0.51) > 0.95
    assert max(np.mean(never < 1), np.mean(twice < 1)) < 0.1
    with pytest.raises(InputError, match="rotation_deg_s"):
        play(folder, "rays", users={"rotation_deg_s": 10})


def test_deepsense_patterns_point_where_their_authors_say(real_traces):
    folder = real_traces / "deepsense-codebook"
    keys = {"file": folder, "units": "linear", "peak_dbi": 15, "azimuth_deg": (86, -94)}
    layout = MeasuredCodebookSettings.parse(keys).build(BaseStation()).layout
    stated_deg = np.degrees(loadmat(folder / "beam_angles.mat")["beam_anlges"][0, ::-1]) - 90
    np.testing.assert_allclose(np.degrees(np.arcsin(layout.u)), stated_deg, atol=0.5)
