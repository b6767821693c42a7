"""UMi, UMa and InH against the tables of TR 38.901, clause 7.5."""

import numpy as np
import pytest

from beamsim.antenna.geometry import angles
from beamsim.mobility.motion import Motion
from tests.channel.tr38901 import validation_checks as checks


@pytest.mark.parametrize(("los", "shadow_db"), [("always", 4), ("never", 7.82)])
def test_umi_levels_carry_the_path_loss_and_the_shadowing(los, shadow_db):
    source = checks.open_source(
        {"kind": "umi", "los": los, "fading": False},
        base_station={"rows": 1, "columns": 1, "element": "isotropic", "power_dbm": 40},
        users={"count": 1},
    )
    around = np.tile(np.arange(8) * np.pi / 4, (150, 1))
    ring_m = 100 * np.stack([np.cos(around), np.sin(around)], axis=-1)
    scene = source.model.scene(source, range(150))
    level_db = source.levels(scene, Motion.visiting(ring_m, 1.5), 1)[1]
    loss_db = 103.4 if los == "always" else 123.9
    assert level_db.mean() == pytest.approx(40 + 84 - loss_db, abs=0.1 * shadow_db)
    assert level_db.std() == pytest.approx(shadow_db, rel=0.07)


def drops(kind, los, distance_m, *, sites, carrier_ghz=28, height_m=1.5):
    """The source, and one link's rays on each of many sites, for a user on the +x axis."""
    source = checks.open_source(
        {"kind": kind, "los": los},
        base_station={"carrier_ghz": carrier_ghz},
        users={"count": 1, "height_m": height_m},
    )
    motion = Motion.visiting(np.tile([distance_m, 0.0], (sites, 1, 1)), height_m)
    return source, source.model.scene(source, range(sites)).rays(slice(None), motion, 1)


def by_cluster(values):
    """`[site, cluster, ray]` at the first update, without the specular ray."""
    return values[:, 0, 1:].reshape(len(values), -1, 20)


# Table 7.5-3's offsets, by the sub-cluster that Table 7.5-5 gives them, with its delay over c_DS.
SUBCLUSTERS = {
    0.0: [0.0447, 0.1413, 0.2492, 0.3715, 2.1551],
    1.28: [0.5129, 0.6797, 1.5195],
    2.56: [0.8844, 1.1481],
}


@pytest.mark.parametrize(
    ("kind", "los", "c_ds_ns", "c_asd_deg"),
    [
        ("umi", "always", 5, 3),
        ("umi", "never", 11, 10),
        ("uma", "never", 6.5622 - 3.4084 * np.log10(28), 2),
        ("inh", "never", 3.91, 5),
    ],
)
def test_the_two_strongest_clusters_split_into_the_tables_subclusters(
    kind, los, c_ds_ns, c_asd_deg
):
    _, rays = drops(kind, los, 20, sites=10)
    delay_ns = by_cluster(rays.delay_s) * 1e9
    delay_ns -= delay_ns.min(axis=-1, keepdims=True)
    azimuth = np.exp(1j * by_cluster(angles(rays.departure)[1]))
    offset = np.angle(azimuth / azimuth.mean(axis=-1, keepdims=True), deg=True) / c_asd_deg
    expected_ns = np.full(delay_ns.shape, np.nan)
    for delay, offsets in SUBCLUSTERS.items():
        in_subcluster = np.isclose(np.abs(offset)[..., None], offsets, atol=0.01).any(axis=-1)
        expected_ns[in_subcluster] = delay * c_ds_ns
    weaker = np.argsort(by_cluster(rays.amplitude)[..., 0], axis=1)[:, :-2]
    np.put_along_axis(expected_ns, weaker[..., None], 0, axis=1)
    np.testing.assert_allclose(delay_ns, expected_ns, atol=0.01)


@pytest.mark.parametrize(
    ("kind", "distance_m", "keys", "offset_deg"),
    [  # worked from the formulas of Tables 7.5-7 and 7.5-8
        ("uma", 35, {}, -7.44),
        ("uma", 100, {}, -2.46),
        ("uma", 400, {}, 1.23),
        ("uma", 100, {"height_m": 10}, 3.20),
        ("uma", 100, {"carrier_ghz": 3.5}, -4.88),  # as at 6 GHz, the lowest in the formulas
        ("umi", 50, {}, -5.64),
        ("inh", 15, {}, 0),
    ],
)
def test_without_line_of_sight_the_zenith_of_departure_is_offset(
    kind, distance_m, keys, offset_deg
):
    source, rays = drops(kind, "never", distance_m, sites=300, **keys)
    direct_deg = np.degrees(np.arctan2(distance_m, source.user_height_m - source.bs_height_m))
    cluster_deg = np.degrees(by_cluster(angles(rays.departure)[0])).mean(axis=-1)
    # The strongest cluster lies about the offset itself, with only a seventh of the spread.
    strongest = by_cluster(rays.amplitude)[..., 0].argmax(axis=1)
    strongest_deg = cluster_deg[np.arange(len(strongest)), strongest]
    assert np.median(strongest_deg) - direct_deg == pytest.approx(offset_deg, abs=0.3)
