"""The clustered delay line models of TR 38.901, clause 7.7.1."""

import math
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from beamsim.antenna.geometry import direction, dot
from beamsim.arrays import Floats
from beamsim.channel.base import World
from beamsim.channel.radio import Rays
from beamsim.channel.ray_source import ModelDefaults, ModelSettings, RaySource
from beamsim.channel.tr38901 import tables
from beamsim.errors import InputError
from beamsim.mobility.motion import Motion
from beamsim.streams import Streams

_SPREAD_OF = {"zod": "zsd", "aod": "asd", "zoa": "zsa", "aoa": "asa"}
_Spread = Annotated[
    float | None, Field(ge=0, le=180, description="An rms angle spread to scale the table's to.")
]
_Azimuth = Annotated[
    float | None, Field(ge=-360, le=360, description="A mean azimuth to move the table's to.")
]
_Zenith = Annotated[
    float | None, Field(ge=0, le=180, description="A mean zenith to move the table's to.")
]


class CdlSettings(ModelSettings):
    """TR 38.901 clustered delay lines A to E: fixed angles, with Doppler fading."""

    frozen = True

    kind: str = "cdl"
    model: Literal["A", "B", "C", "D", "E"] = Field("C", description="D and E have a direct path.")
    snr_db: float = Field(
        0.0, ge=-100, le=100, description="The mean SNR between isotropic antennas."
    )
    delay_spread_ns: float = Field(100.0, ge=0, le=1e5, description="The rms delay spread.")
    asd_deg: _Spread = None
    asa_deg: _Spread = None
    zsd_deg: _Spread = None
    zsa_deg: _Spread = None
    aod_deg: _Azimuth = None
    aoa_deg: _Azimuth = None
    zod_deg: _Zenith = None
    zoa_deg: _Zenith = None

    def defaults(self) -> ModelDefaults:
        users = {"mobility": "line", "heading_deg": 0.0}
        return ModelDefaults(power_dbm=0.0, height_m=10.0, update_m=0.25, users=users)

    def budget_db(self, cell: RaySource) -> float:
        return self.snr_db

    def open(self, world: World) -> RaySource:
        for section, key in [
            ("base_station", "power_dbm"),
            ("base_station", "height_m"),
            ("users", "noise_figure_db"),
        ]:
            given = getattr(world, section)
            if getattr(given, key) != type(given).model_fields[key].default:
                raise InputError(
                    f"{section}.{key} has no effect on the cdl channel, which has no path loss; "
                    "remove it, and set channel.snr_db"
                )
        return super().open(world)

    def scene(self, cell: RaySource, episodes: range) -> "CdlScene":
        return CdlScene(self, cell, episodes)


def mean_and_spread_deg(angle_deg: Floats, power: Floats) -> tuple[Floats, Floats]:
    """The circular mean and rms spread along the last axis (TR 38.901, Annex A)."""
    moment = (power * np.exp(1j * np.radians(angle_deg))).sum(-1) / power.sum(-1)
    spread = np.sqrt(-2 * np.log(np.minimum(np.abs(moment), 1)))
    return np.degrees(np.angle(moment)), np.degrees(spread)


def _couplings(streams: Streams, clusters: list[dict[str, Any]]) -> Floats:
    """Uniform draws `[angle, link, cluster, ray]` that shuffle the rays' offsets.

    Some clusters repeat the angles of the one before. Two of their rays with one direction of
    arrival would keep their relative phase for good, and the SNR would never average to its mean.
    Such a cluster takes the earlier pairing, shifted by one: still uniform, and never the same.
    """
    draws = streams.uniform(4, len(clusters), tables.RAYS).reshape(
        -1, 4, len(clusters), tables.RAYS
    )
    for n, (earlier, row) in enumerate(pairwise(clusters)):
        if all(earlier[key] == row[key] for key in ("zoa_deg", "aoa_deg")):
            draws[:, 2, n + 1] = np.roll(draws[:, 2, n], 1, axis=-1)
            draws[:, 3, n + 1] = draws[:, 3, n]
    return draws.swapaxes(0, 1)


class CdlScene:
    """Every link has the table's clusters, with a ray coupling and phases of its own."""

    def __init__(self, model: CdlSettings, cell: RaySource, episodes: range) -> None:
        name = f"CDL-{model.model}"
        streams = Streams(cell.seed, "cdl", episodes, cell.users.count)
        specular = np.array([row["kind"] == "specular" for row in tables.rows(name)])
        rays_in_row = np.where(specular, 1, tables.RAYS)
        direct = bool(specular[0])
        clusters = len(specular) - direct

        def by_ray(key: str) -> Floats:
            return np.repeat(tables.column(name, key), rays_in_row)

        power = 10 ** (by_ray("power_db") / 10) / np.repeat(rays_in_row, rays_in_row)
        self.count = len(power)
        self.cluster = tables.ray_clusters(clusters, direct)
        self.amplitude = np.sqrt(power / power.sum()).astype(np.float32)[None, None]
        self.delay_s = by_ray("delay_normalised")[None, None] * model.delay_spread_ns * 1e-9
        self.wavenumber = 2 * math.pi / cell.base_station.wavelength_m

        angles_rad = []
        draws = _couplings(streams, tables.rows(name, kind="laplacian"))
        in_order = np.tile(np.arange(tables.RAYS, dtype=float), (clusters, 1))
        for (angle, spread), shuffle in zip(_SPREAD_OF.items(), draws, strict=True):
            within_deg = tables.column("cdl_spreads", f"c_{spread}_deg", model=name)
            tabled_deg, angle_deg = (
                by_ray(f"{angle}_deg") + within_deg * tables.coupled_offsets(order, direct)
                for order in (in_order, shuffle[:, None])
            )
            # Clause 7.7.5.1 stretches the rays' angles about their mean, and then moves it.
            mean_deg, spread_deg = mean_and_spread_deg(tabled_deg, power)
            new_mean, new_spread = (getattr(model, f"{key}_deg") for key in (angle, spread))
            away_deg = (angle_deg - mean_deg + 180) % 360 - 180
            away_deg *= 1 if new_spread is None else new_spread / spread_deg
            angle_deg = away_deg + (mean_deg if new_mean is None else new_mean)
            angle_deg = np.clip(angle_deg, 0, 180) if angle[0] == "z" else angle_deg
            angles_rad.append(np.radians(angle_deg).astype(np.float32))
        self.departure = direction(*angles_rad[:2])
        self.arrival = direction(*angles_rad[2:])
        del draws, shuffle, angles_rad, angle_deg, away_deg  # 30 kB a link

        phases = tables.random_phases(streams.uniform(2, 2, self.count), direct)
        xpr_db = tables.column("cdl_spreads", "xpr_db", model=name)
        self.polarisation = tables.polarisation(phases, xpr_db).reshape(-1, 1, self.count, 2, 2)

    def rays(self, links: slice, motion: Motion, every: int) -> Rays:
        travel_rad = self.wavenumber * motion.position_m[:, ::every, None]
        return Rays(
            self.departure[links],
            self.arrival[links],
            self.amplitude,
            self.delay_s,
            phase_rad=dot(self.arrival[links], travel_rad),
            polarisation=self.polarisation[links],
            cluster=self.cluster,
        )
