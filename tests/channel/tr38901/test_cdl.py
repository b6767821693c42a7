"""The CDL models against their tables."""

import numpy as np
import pytest

from beamsim.antenna.geometry import angles
from beamsim.channel.tr38901.cdl import mean_and_spread_deg
from tests.channel.tr38901 import validation_checks as checks


def cdl_rays(count=1, **keys):
    source = checks.open_source({"kind": "cdl"} | keys, users={"count": count})
    motion = source.crowd.start(range(1))(np.zeros(2))
    return source.model.scene(source, range(1)).rays(slice(None), motion, 1)


@pytest.mark.parametrize("model", "ABCDE")
def test_cdl_delays_scale_to_the_spread_asked_for(model):
    rays = cdl_rays(model=model, delay_spread_ns=37)
    power, delay_ns = rays.amplitude.ravel() ** 2, rays.delay_s.ravel() * 1e9
    assert power.sum() == pytest.approx(1)
    assert np.sqrt(np.cov(delay_ns, aweights=power, ddof=0)) == pytest.approx(37, rel=0.007)


def test_cdl_angles_scale_and_move():
    wanted = {"zod_deg": 110, "zsd_deg": 2, "aod_deg": 30, "asd_deg": 10}
    rays = cdl_rays(model="B", **wanted)
    (zod, zsd), (aod, asd) = (
        mean_and_spread_deg(np.degrees(angle.ravel()), rays.amplitude.ravel() ** 2)
        for angle in angles(rays.departure)
    )
    assert [zod, zsd, aod, asd] == pytest.approx(list(wanted.values()), abs=0.5)


def test_cross_polarised_ports_hear_the_tables_ratio():
    def power(sent, heard):
        source = checks.open_source(
            {"kind": "cdl", "model": "A", "fading": False},
            base_station={"rows": 1, "columns": 1, "element": "isotropic", "polarisation": sent},
            users={"count": 100, "antenna": {"polarisation": heard}},
        )
        return np.mean(10 ** (next(source.blocks(range(1), 1)).mean_snr_db / 10))

    assert power("single", "single") == pytest.approx(1, rel=1e-4)
    assert power("single", "dual") == pytest.approx(1.1, rel=1e-4)  # CDL-A's ratio is 10 dB
    assert power("dual", "single") == pytest.approx(0.55, rel=1e-4)


def test_a_wider_band_resolves_more_delays_and_fades_less():
    def depth_db(band="wide", bandwidth_mhz=100):
        source = checks.open_source(
            {"kind": "cdl", "band": band},
            base_station={"bandwidth_mhz": bandwidth_mhz},
            users={"count": 2},
        )
        block = next(source.blocks(range(1), 2000))
        return (block.snr_db - block.mean_snr_db)[..., 35].std()

    assert depth_db("narrow") == pytest.approx(5.57, abs=0.2)  # Rayleigh
    assert depth_db(bandwidth_mhz=0.1) == depth_db("narrow")
    assert depth_db(bandwidth_mhz=800) < depth_db() < 4
