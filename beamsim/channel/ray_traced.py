"""Ray-traced paths seen through the scenario's own arrays and codebooks."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from beamsim.antenna.array import BaseStation
from beamsim.antenna.geometry import direction
from beamsim.arrays import Floats
from beamsim.channel.base import CLOCK_KEYS, RADIO_KEYS, World
from beamsim.channel.radio import RadioSettings, Rays
from beamsim.errors import InputError
from beamsim.settings import Settings
from beamsim.source import Block
from beamsim.traces.positions import held, motion
from beamsim.traces.rays.ray_trace import RayOptions, RayTrace
from beamsim.traces.rays.readers import read_rays
from beamsim.traces.time_axis import make_time_axis

POWER_DBM = 20.0
_USER_KEYS = {"antenna", "noise_figure_db", "facing_deg", "tilt_deg", "rotation_deg_s", "count"}
_TILE = 2**21  # about how many numbers are worked on at once


class RaysSettings(RayOptions, RadioSettings):
    """Ray-traced paths from NIST Q-D, DeepMIMO or a table, through any array and codebook."""

    reads: ClassVar[frozenset[str]] = RADIO_KEYS
    accepts: ClassVar[frozenset[str]] = CLOCK_KEYS

    probing_defaults: ClassVar[dict[str, Any]] = {"period_ms": None, "report_delay_ms": 0.0}

    kind: str = "rays"

    def open(self, world: World) -> "RayTracedSource":
        return RayTracedSource(read_rays(self), self, world)


class RayTracedSource:
    """One base station and the users of a ray trace. Each step of the trace is one sample."""

    def __init__(self, trace: RayTrace, model: RaysSettings, world: World) -> None:
        _refuse_what_the_file_fixes(trace, world)
        station = world.base_station
        users = world.users
        given = {key: getattr(world, key) for key in CLOCK_KEYS & world.model_fields_set}
        count, samples = trace.rays.shape[:2]
        step_s = given["sample_ms"] / 1e3 if "sample_ms" in given else None
        self.trace = trace
        self.carrier_hz = trace.carrier_hz or station.carrier_ghz * 1e9
        self.time_axis = make_time_axis(samples, trace.times, trace.time_unit, step_s, trace.passes)
        self.position_m = (
            None if trace.position_m is None else held(trace.position_m, (1, count, samples))
        )
        self.radio = model.radio(world)
        power_dbm = POWER_DBM if station.power_dbm is None else station.power_dbm
        self.budget_db = power_dbm - station.noise_dbm(users.noise_figure_db)
        self.facing_deg = 0.0 if isinstance(users.facing_deg, str) else users.facing_deg
        self.rotation_deg_s = users.rotation_deg_s
        played = self.time_axis.samples_within(given.get("duration_s"))
        info = self.radio.source_info(
            1, count, played, self.time_axis.step_s, has_position=self.position_m is not None
        )
        has_carrier = trace.carrier_hz is not None or trace.phase_lacks_delay
        self.info = replace(info, carrier_ghz=self.carrier_hz / 1e9 if has_carrier else None)

    def blocks(self, episodes: range, block_samples: int) -> Iterator[Block]:
        spans = self.time_axis.spans(slice(0, self.info.samples), block_samples)
        moves = motion(self.time_axis, self.position_m, None, episodes, spans)
        for span, moved in zip(spans, moves, strict=False):
            yield self.time_axis.block(span, *self._levels(span), **moved)

    def _levels(self, span: slice) -> tuple[Floats, Floats]:
        """`snr_db` and `mean_snr_db`, worked out a tile at a time."""
        users = self.info.users
        beams = self.info.layout.count
        station = self.radio.base_station
        mean_db = np.empty((1, users, span.stop - span.start, beams), np.float32)
        snr_db = np.empty_like(mean_db) if self.radio.fading else mean_db
        sample_size = self.trace.rays.shape[2] * max(beams, station.rows * station.columns)
        stride = min(max(1, _TILE // sample_size), mean_db.shape[2])
        batch = max(1, _TILE // (sample_size * stride))
        time_s = self.time_axis.time_s[span] - self.time_axis.time_s[0]
        bearing_rad = np.radians(self.facing_deg + self.rotation_deg_s * time_s)
        for first in range(0, len(time_s), stride):
            for user in range(0, users, batch):
                tile = np.s_[user : user + batch, first : first + stride]
                fields = self.trace.rays[:, span][tile]
                snr_db[0][tile], mean_db[0][tile] = self.radio.levels(
                    self._rays(fields),
                    np.broadcast_to(bearing_rad[tile[1]], fields.shape[:2]),
                    intervals=fields.shape[1],
                    budget_db=self.budget_db,
                )
        return snr_db, mean_db

    def _rays(self, fields: Floats) -> Rays:
        gain_db, phase_deg, delay_s, *angles_deg = np.moveaxis(np.nan_to_num(fields), 3, 0)
        aod, zod, aoa, zoa = np.radians(angles_deg).astype(np.float32)
        amplitude = np.where(np.isnan(fields[..., 0]), 0, 10 ** (gain_db / 20))
        phase_rad = np.radians(phase_deg)
        if self.trace.phase_lacks_delay:
            phase_rad -= 2 * np.pi * self.carrier_hz * delay_s
        return Rays(
            direction(zod, aod),
            direction(zoa, aoa),
            amplitude.astype(np.float32),
            delay_s,
            phase_rad,
        )


def _is_stored(settings: Settings) -> bool:
    """Whether a section lists every key, as that of a stored result does."""
    return settings.model_fields_set == set(type(settings).model_fields)


def _chosen(settings: Settings) -> set[str]:
    """The keys that a user set. A stored scenario lists every key, so there only changes count."""
    fields = type(settings).model_fields
    if not _is_stored(settings):
        return settings.model_fields_set
    return {
        key
        for key, value in settings
        if value != fields[key].get_default(call_default_factory=True)
    }


def _refuse_what_the_file_fixes(trace: RayTrace, world: World) -> None:
    station = world.base_station
    users = world.users
    fixed = [f"users.{key}" for key in sorted(_chosen(users) - _USER_KEYS)]
    if station.height_m is not None:
        fixed.append("base_station.height_m")
    if "count" in _chosen(users) and users.count != len(trace.rays):
        fixed.append("users.count")
    if "facing_deg" in _chosen(users) and isinstance(users.facing_deg, str):
        fixed.append("users.facing_deg, other than as a number,")
    if trace.turned and users.rotation_deg_s:
        fixed.append("users.rotation_deg_s")
    if "episodes" in world.model_fields_set and world.episodes > 1:
        fixed.append("episodes")
    stated_ghz = (trace.carrier_hz or station.carrier_ghz * 1e9) / 1e9
    if "carrier_ghz" in _chosen(station) and not math.isclose(
        stated_ghz, station.carrier_ghz, rel_tol=1e-3
    ):
        fixed.append(f"base_station.carrier_ghz ({stated_ghz:g})")
    if fixed:
        raise InputError(f"{fixed[0]} is fixed by the ray trace; remove it")
    carrier_is_idle = trace.carrier_hz is None and not trace.phase_lacks_delay
    carrier_is_changed = station.carrier_ghz != BaseStation().carrier_ghz
    if carrier_is_idle and carrier_is_changed and not _is_stored(station):
        raise InputError(
            "base_station.carrier_ghz has no effect on these rays, whose gains and phases already "
            "hold the carrier; remove it"
        )
