from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from beamsim.antenna.array import BaseStation
from beamsim.antenna.geometry import direction
from beamsim.codebooks.pattern_file import MeasuredCodebookSettings
from beamsim.codebooks.registry import CODEBOOKS
from beamsim.errors import InputError


def toward(azimuth_deg, elevation_deg=0):
    return direction(np.radians(90.0 - elevation_deg), np.radians(azimuth_deg)).astype(np.float32)


def measured(file, array=None, **keys):
    return MeasuredCodebookSettings.parse({"file": file, **keys}).build(array or BaseStation())


@pytest.mark.parametrize("form", ["table", "array", "folder"])
def test_the_measured_cut_of_a_row_gives_that_row_back_in_every_direction(form):
    array = BaseStation(rows=1, element="isotropic")
    ideal = CODEBOOKS.parse({}).build(array)
    azimuth_deg = np.linspace(180, -180, 1441)
    gain = ideal.response(toward(azimuth_deg)) ** 2
    keys = {"units": "linear", "peak_dbi": 10 * np.log10(8), "azimuth_deg": (180, -180)}
    if form == "table":
        pd.DataFrame(gain, pd.Index(azimuth_deg, name="Azimuth (deg)")).to_csv(form, sep=";")
        del keys["azimuth_deg"]
    elif form == "array":
        np.save(form := "gain.npy", gain.T)
    else:
        Path(form).mkdir()
        for beam in range(8):
            savemat(f"folder/beam_{beam + 5}.mat", {"pattern": gain[:, beam]})
    beams = measured(form, BaseStation(element="isotropic"), **keys)
    rays = toward(*np.random.default_rng(0).uniform([[-180], [-90]], [[180], [90]], (2, 200)))
    np.testing.assert_allclose(beams.response(rays) ** 2, ideal.response(rays) ** 2, atol=0.01)
    np.testing.assert_allclose(beams.layout.u[1:], ideal.layout.u[1:], atol=0.005)


def test_a_grid_of_patterns_is_interpolated_and_is_weak_where_it_was_not_measured():
    rows = [(az, el, 10 * np.log10(50 + az + el / 2), 0) for az in (-30, 0, 30) for el in (-20, 20)]
    pd.DataFrame(rows, columns=["azimuth_deg", "elevation_deg", "b0", "b1"]).to_csv("p.csv")
    gain = (
        measured("p.csv", units="dbi").response(toward(np.array([12, 170]), np.array([6, 0]))) ** 2
    )
    np.testing.assert_allclose(gain, [[65, 1], [0.09, 0.001]], rtol=1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"units": "dbi"}, "azimuth_deg"),
        ({"units": "db", "azimuth_deg": (-90, 90)}, "peak_dbi"),
        ({"units": "linear", "peak_dbi": 9, "azimuth_deg": (-90, 90)}, "negative"),
        ({"units": "dbi", "azimuth_deg": (-90, 90), "array": BaseStation(rows=2)}, "no effect"),
    ],
)
def test_patterns_are_never_guessed_at(keys, message):
    np.save("p.npy", -np.ones((4, 30)))
    with pytest.raises(InputError, match=message):
        measured("p.npy", **keys)


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("p.csv", {"variable": "gain"}),
        ("p.csv", {"axes": "beam,angle"}),
        ("beams", {"variable": "gain", "azimuth_deg": (-30, 30)}),
        ("beams", {"axes": "angle,beam", "azimuth_deg": (-30, 30)}),
    ],
)
def test_a_key_that_the_pattern_file_cannot_use_is_refused(file, keys):
    Path("p.csv").write_text("azimuth_deg,b0,b1\n-30,5,1\n0,3,2\n30,1,6\n")
    Path("beams").mkdir()
    for beam in range(2):
        np.savetxt(f"beams/{beam}.txt", [1.5, 2.5 + beam, 3.5])
    with pytest.raises(InputError, match="has no effect"):
        measured(file, units="dbi", **keys)


def test_a_damaged_pattern_file_gives_finite_gains_or_one_line(damaged):
    Path("p.csv").write_text("az_deg,b0,b1\n-30,9.5,-3\n0,4.5,5\n30,-2,8.5\n")

    def check():
        try:
            settings = MeasuredCodebookSettings.parse({"file": "p.csv", "units": "dbi"})
            assert np.isfinite(settings.build(BaseStation()).response(np.eye(3))).all()
        except InputError as error:
            assert "\n" not in str(error)

    damaged(check)
