import numpy as np
import pytest

from tests.channel.sources import PURE, play, source


def test_a_blocker_on_the_only_path_takes_its_depth_for_its_duration():
    blockage = {"depth_db": 20, "duration_ms": 100, "gap_s": 0.3}
    keys = {"users": {"count": 40}, "duration_s": 10, "base_station": {"rows": 1, "columns": 1}}
    clear, hidden = (
        play(source(PURE | extra, **keys))[1] for extra in ({}, {"blockage": blockage})
    )
    loss_db = (clear - hidden)[0, :, :, 0].round(3)
    assert set(np.unique(loss_db)) == {0, 20}
    assert (loss_db > 0).mean() == pytest.approx(0.25, abs=0.015)
    edges = np.flatnonzero(np.diff(loss_db[0] > 0, prepend=False, append=False))
    assert np.median(edges[1::2] - edges[::2]) == 20


def test_blocking_the_strongest_path_leaves_the_others():
    users = {"mobility": "static", "x_m": 30, "y_m": 0}
    clear, one, every = (
        play(source({"blockage": {"gap_s": 0, "depth_db": depth, "paths": paths}}, users))[1]
        for depth, paths in [(0, "all"), (40, "strongest"), (40, "all")]
    )
    assert np.allclose(clear - every, 40, atol=0.01)
    assert (one <= clear + 1e-4).all()
    assert 5 < np.median(clear.max(-1) - one.max(-1)) < 20


@pytest.mark.parametrize(
    ("grip", "azimuth_deg", "loss_db"),
    [("portrait", 260, 30), ("portrait", 195, 0), ("landscape", 350, 30), ("landscape", 260, 0)],
)
def test_the_body_hides_its_region_of_the_devices_frame(grip, azimuth_deg, loss_db):
    blockage = {"kind": "model-a", "self_blocking": grip, "blockers": 0}
    users = {"mobility": "static", "x_m": 50, "y_m": 0, "facing_deg": 180 - azimuth_deg}
    clear, hidden = (play(source(PURE | b, users))[1] for b in ({}, {"blockage": blockage}))
    assert clear.max() - hidden.max() == pytest.approx(loss_db, abs=1e-3)


def test_moving_blockers_hide_the_share_of_the_circle_that_they_fill():
    blockage = {"kind": "model-a", "self_blocking": "none", "blockers": 1, "speed_mps": 10}
    users = {"count": 1, "mobility": "static", "x_m": 50, "y_m": 0, "height_m": 10}
    keys = {"episodes": 300, "sample_ms": 50, "duration_s": 10, "base_station": {"rows": 1}}
    clear, hidden = (play(source(PURE | b, users, **keys))[1] for b in ({}, {"blockage": blockage}))
    loss_db = clear.max(axis=-1) - hidden.max(axis=-1)
    # At an edge half the field passes, less what leaks over and under a screen 5° high.
    edge = np.arctan(np.pi / 2 * np.sqrt(np.pi * 10 / 0.010707 * (1 / np.cos(np.radians(2.5)) - 1)))
    assert (loss_db > -20 * np.log10(1 - edge / np.pi)).mean() == pytest.approx(10 / 360, rel=0.15)
    assert 10 < loss_db.max() < -20 * np.log10(1 - 2 * edge / np.pi)
    assert loss_db.min() > -1e-4
