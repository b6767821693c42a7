"""A codebook's grid survives extra beams and missing ones."""

import numpy as np
import pytest

from beamsim.antenna.layout import BeamLayout
from beamsim.antenna.weights import layout_of, quantised
from tests.antenna.helpers import beams

DFTS = [
    ({"columns": 8, "rows": 8}, 1),
    ({"columns": 4, "rows": 4}, 1),
    ({"columns": 5, "rows": 3}, 1),
    ({"columns": 8, "rows": 4}, 2),
    ({"columns": 16, "rows": 1}, 1),
    ({"columns": 1, "rows": 8}, 2),
    ({"columns": 8, "rows": 4, "spacing": 0.7}, 1),
]


def random_weights(rng, count, array):
    return np.exp(2j * np.pi * rng.random((count, array["columns"], array["rows"])))


@pytest.mark.parametrize(("array", "oversampling"), DFTS)
@pytest.mark.parametrize(("extra", "missing"), [(12, 0), (30, 0), (0, 0.3), (5, 0.2)])
def test_a_file_of_dft_weights_keeps_its_grid(array, oversampling, extra, missing):
    dft = beams(array, oversampling=oversampling)
    rng = np.random.default_rng(0)
    kept = rng.permutation(dft.layout.count)[int(missing * dft.layout.count) :]
    np.save("w.npy", np.concatenate([dft.weights()[kept], random_weights(rng, extra, array)]))
    layout = beams(array, kind="weights", file="w.npy").layout
    assert layout.wrap.tolist() == dft.layout.wrap.tolist()
    distance = layout.distance[: len(kept), : len(kept)]
    np.testing.assert_allclose(distance, dft.layout.distance[np.ix_(kept, kept)], atol=1e-3)


@pytest.mark.parametrize("extra", [1, 12, 48, 100])
@pytest.mark.parametrize("rows", [8, 3])
def test_stated_directions_keep_their_grid(extra, rows):
    dft = beams({}).layout
    kept = dft.grid[:, 1] < rows
    u, v = np.random.default_rng(extra).uniform(-1, 1, (2, extra))
    layout = BeamLayout.from_directions(np.r_[dft.u[kept], u], np.r_[dft.v[kept], v])
    assert layout.wrap.tolist() == [8, 8 if rows == 8 else 0]
    assert np.array_equal(layout.grid[: kept.sum()], dft.grid[kept])


def test_a_sector_is_not_taken_for_a_dft_grid():
    sector = beams({}, kind="sector")
    layout = layout_of(sector.weights(), sector.array)
    assert not layout.wrap.any()
    assert (layout.adjacent >= sector.layout.adjacent).mean() > 0.99


def test_coarse_phases_do_not_double_the_step():
    dft = beams({"columns": 16, "rows": 1})  # with two bits, only every other peak stays in place
    layout = layout_of(quantised(dft.weights(), 2), dft.array)
    assert np.median(np.diff(layout.grid[:, 0])) == pytest.approx(1, abs=0.1)
