import math

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import beamsim
from beamsim.antenna.array import BaseStation, PlanarArray
from beamsim.antenna.geometry import angles, direction, orientation, polarised, to_local
from beamsim.antenna.layout import BeamLayout
from beamsim.antenna.weights import WeightedBeams
from beamsim.codebooks.registry import CODEBOOKS
from beamsim.errors import InputError
from beamsim.mobility.device import Device
from tests.antenna.helpers import ANYWHERE, BORESIGHT, beams, gain, towards


def test_gain_at_boresight_is_the_element_times_the_elements():
    levels = gain(beams(), BORESIGHT)[0]
    assert levels.argmax() == 4 * 8 + 4
    assert 10 * np.log10(levels.max()) == pytest.approx(8 + 10 * math.log10(64), abs=1e-4)


def test_dft_beams_point_where_the_contract_says_with_v_fastest():
    layout = beams({"columns": 4, "rows": 2}).layout
    assert layout.u.tolist() == [-1, -1, -0.5, -0.5, 0, 0, 0.5, 0.5]
    assert layout.v.tolist() == [-1, 0] * 4
    inferred = BeamLayout.from_directions(layout.u, layout.v)
    assert np.array_equal(inferred.grid, layout.grid)
    assert np.array_equal(inferred.wrap, layout.wrap)


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([0.4, 0.5, 0.8]))
def test_dft_beams_are_orthonormal_and_share_out_all_the_power(rows, columns, spacing):
    dft = beams({"rows": rows, "columns": columns, "spacing": spacing, "element": "isotropic"})
    weights = dft.weights().reshape(rows * columns, -1)
    assert np.allclose(weights @ weights.conj().T, np.eye(rows * columns))
    assert np.allclose(gain(dft, ANYWHERE).sum(axis=1), rows * columns, rtol=1e-5)


@pytest.mark.parametrize(
    "keys",
    [
        {"oversampling": 2, "wide_columns": 4, "wide_rows": 2},
        {"wide_columns": 6},
        {"kind": "sector", "columns": 6, "rows": 2, "wide_columns": 3},
    ],
)
def test_steered_beams_equal_the_sum_over_their_elements(keys):
    codebook = beams({"rows": 3, "columns": 6, "element": "isotropic"}, **keys)
    column, row = np.indices((6, 3))
    u, v = ANYWHERE[:, 1, None, None], ANYWHERE[:, 2, None, None]
    summed = np.einsum(
        "rmn,bmn->rb", np.exp(1j * np.pi * (column * u + row * v)), codebook.weights()
    )
    assert np.allclose(gain(codebook, ANYWHERE), np.abs(summed) ** 2, atol=1e-4)


def test_zenith_is_not_elevation():
    column = PlanarArray(rows=8, columns=1, element="isotropic")
    aimed = CODEBOOKS.parse({"kind": "sector", "columns": 1, "rows": 1, "zenith_deg": [30, 30]})
    level = gain(aimed.build(column), towards(30, 0))
    assert 10 * np.log10(level) == pytest.approx(9.03, abs=0.005)
    point = np.array([1.0, 2, 3])
    assert np.allclose(direction(*angles(point)) * np.linalg.norm(point), point)


def test_elements_are_numbered_column_by_column():
    panel = PlanarArray(columns=4, rows=2, element="isotropic")
    each = WeightedBeams(panel, BeamLayout.from_shape(8), np.eye(8).reshape(8, 4, 2))
    field = each.response(towards(90, 30))[0].reshape(4, 2)
    assert np.allclose(np.angle(field[1:] / field[:-1], deg=True), 90, atol=1e-3)
    assert np.allclose(np.angle(field[:, 1] / field[:, 0], deg=True), 0, atol=1e-3)


def test_spacing_follows_the_carrier():
    station = BaseStation(carrier_ghz=3.5).model_copy(update={"carrier_ghz": 28})
    assert station.spacing * station.wavelength_m == pytest.approx(5.353e-3, abs=1e-6)


def test_positive_tilt_looks_down_and_bearing_turns_towards_y():
    frame = orientation(math.radians(40), math.radians(15))
    assert np.allclose(to_local(towards(105, 40), frame), BORESIGHT, atol=1e-6)


def test_polarisation_turns_by_the_angle_of_equation_7_1_15():
    (theta, phi), bearing, tilt, slant = angles(ANYWHERE), 0.7, 0.4, math.pi / 4
    psi = np.angle(
        math.cos(tilt) * np.sin(theta)
        - math.sin(tilt) * np.cos(theta) * np.cos(phi - bearing)
        + 1j * math.sin(tilt) * np.sin(phi - bearing)
    )
    parts = polarised(ANYWHERE, orientation(bearing, tilt), slant)
    assert np.allclose(parts, [np.cos(psi + slant), np.sin(psi + slant)], atol=1e-5)


def test_oversampling_keeps_the_plain_beams():
    fine = gain(beams(oversampling=4), ANYWHERE).reshape(-1, 32, 32)[:, ::4, ::4]
    assert np.allclose(fine.reshape(-1, 64), gain(beams(), ANYWHERE), atol=1e-3)


@pytest.mark.parametrize("kind", ["dft", "sector"])
def test_the_best_wide_beam_is_the_parent_of_the_beam_aimed_there(kind):
    codebook = beams({"element": "isotropic"}, kind=kind, wide_columns=2, wide_rows=2)
    layout = codebook.layout
    narrow = layout.count * 4 // 5
    assert layout.servable.tolist() == [True] * narrow + [False] * (narrow // 4)
    aims = np.stack([0 * layout.u, layout.u, layout.v], axis=1)[:narrow]
    levels = gain(codebook, aims)
    assert np.array_equal(narrow + levels[:, narrow:].argmax(axis=1), layout.parent[:narrow])
    assert np.allclose(levels.diagonal(), 64, rtol=1e-5)
    assert levels[:, narrow:].max() < 32


@pytest.mark.parametrize("bits", [2, 3, 4])
def test_coarse_phase_shifters_lose_what_theory_says(bits):
    array = {"rows": 1, "columns": 64, "element": "isotropic"}
    coarse = beams(array, kind="sector", columns=200, rows=1, phase_bits=bits)
    aims = np.stack([0 * coarse.layout.u, coarse.layout.u, coarse.layout.v], axis=1)
    kept = gain(coarse, aims).diagonal().mean() / 64
    assert 10 * np.log10(kept) == pytest.approx(20 * np.log10(np.sinc(2.0**-bits)), abs=0.05)


@pytest.mark.parametrize(
    ("array", "keys", "message"),
    [
        ({"rows": 64, "columns": 64}, {"oversampling": 16}, "limit is 4096"),
        ({"rows": 64, "columns": 64}, {"wide_rows": 2}, "limit is 4096"),
        ({}, {"wide_columns": 3}, "do not tile"),
    ],
)
def test_impossible_codebooks_are_refused(array, keys, message):
    with pytest.raises(InputError, match=message):
        beams(array, **keys)


@pytest.mark.parametrize("kind", ["dft", "sector"])
@pytest.mark.parametrize(("lone", "cosine"), [("rows", "v"), ("columns", "u")])
def test_an_axis_with_one_element_points_at_boresight(kind, lone, cosine):
    world = {"episodes": 1, "duration_s": 0.01, "base_station": {lone: 1}}
    with h5py.File(beamsim.export(world | {"codebook": {"kind": kind}})) as file:
        assert not file[f"beam_{cosine}"][:].any()
    panel = Device.parse({"rows": 2, "columns": 2, lone: 1, "codebook": {"kind": kind}})
    assert not getattr(panel.codebook.build(panel).layout, cosine).any()


def test_the_phase_origin_is_the_centre_of_the_array():
    panel = PlanarArray(columns=4, rows=3, element="isotropic")
    each = WeightedBeams(panel, BeamLayout.from_shape(12), np.eye(12).reshape(12, 4, 3))
    column, row = np.indices((4, 3)).reshape(2, -1)
    turns = 0.5 * ((column - 1.5) * ANYWHERE[:, 1:2] + (row - 1) * ANYWHERE[:, 2:])
    assert np.allclose(each.response(ANYWHERE), np.exp(2j * np.pi * turns), atol=1e-5)


def test_the_carrier_stops_at_100_ghz():
    assert BaseStation.parse({"carrier_ghz": 100}).carrier_ghz == 100
    with pytest.raises(InputError, match="carrier_ghz: should be less than or equal to 100"):
        BaseStation.parse({"carrier_ghz": 140})
