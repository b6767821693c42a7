"""The one path from rays to beam gains, which every channel with angles shares.

Geometry is given at *updates*, one every few samples. An update is a frozen channel

    power[beam] = Σ_taps |Σ_rays amplitude · field[beam] · exp(j·phase)|²,

and a sample between two updates blends their powers linearly, with each ray's phase running
smoothly from one to the next. So nothing jumps at an update, and the mean, `Σ_rays |…|²`, is
exactly the expectation over the phases.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from threadpoolctl import ThreadpoolController

from beamsim.antenna.array import BaseStation
from beamsim.antenna.codebook import CodebookSettings
from beamsim.antenna.geometry import orientation, polarised, to_local
from beamsim.arrays import Complexes, Floats, Ints
from beamsim.channel.base import ChannelSettings, World
from beamsim.channel.phasor import phasor
from beamsim.channel.ray_sums import add_mean, add_taps
from beamsim.errors import InputError
from beamsim.mobility.device import Device, pair_layout
from beamsim.source import SourceInfo

MAX_RAYS = 4096
FLOOR_DB = -120.0
"""The lowest level given, so that a null or a link with no path is finite, and an outage."""


@dataclass(frozen=True, eq=False)
class Rays:
    """Rays of a batch of links over n intervals, which have n + 1 updates at their edges.

    The link or update axis of any array may have length 1, if it does not vary. Pad a short list
    of rays with zero amplitudes. Directions are float32 unit vectors in the site's frame.
    """

    departure: Floats  # [link, update, ray, 3], from the base station
    arrival: Floats  # [link, update, ray, 3], from the user towards where the ray comes from
    amplitude: Floats | Complexes  # [link, update, ray]; squared, the gain of isotropic antennas
    delay_s: Floats  # [link, update, ray]
    phase_rad: Floats | None = None  # [link, update, ray], float64 and not wrapped: the Doppler
    polarisation: Complexes | None = None  # [link, update, ray, 2, 2]; by default diag(1, −1)
    # Effects that are too quick for updates act on clusters of rays, sample by sample.
    cluster: Ints | None = None  # [ray], ascending from 0; by default each ray is its own
    gain_db: Floats | None = None  # [link, sample, cluster]: part of the mean
    fading: Complexes | None = None  # [link, sample, cluster]: mean power 1, not part of the mean

    @property
    def clusters(self) -> Ints:
        """`[ray]`: the cluster of each ray."""
        return np.arange(self.amplitude.shape[-1]) if self.cluster is None else self.cluster


class RadioSettings(ChannelSettings):
    """The keys of every channel that is made of rays."""

    band: Literal["wide", "narrow"] = Field(
        "wide", description="Sum power over resolvable delays, or take one subcarrier."
    )
    fading: bool = Field(
        True, description="False adds the rays' powers, so that snr_db equals mean_snr_db."
    )

    def radio(self, world: World) -> "Radio":
        """The world's antennas."""
        return Radio(
            world.base_station,
            world.codebook,
            world.users.antenna,
            device_tilt_deg=world.users.tilt_deg,
            wideband=self.band == "wide",
            fading=self.fading,
        )


class Radio:
    """The antennas at both ends of a link. `layout` describes the beams, or pairs, of `levels`."""

    def __init__(
        self,
        base_station: BaseStation,
        codebook: CodebookSettings,
        device: Device,
        *,
        device_tilt_deg: float = 0.0,
        wideband: bool = True,
        fading: bool = True,
    ) -> None:
        self.base_station = base_station
        self.device = device
        self.fading = fading
        self.frame = base_station.frame
        self.device_tilt_rad = math.radians(device_tilt_deg)
        self.taps_per_s = base_station.bandwidth_mhz * 1e6 if wideband else 0.0
        self.transmit = codebook.build(base_station)
        self.receive = device.codebook.build(device)
        if self.receive.layout.parent is not None:
            raise InputError("users.antenna.codebook cannot have wide beams; remove those keys")
        self.layout = pair_layout(self.transmit.layout, self.receive.layout, device.panels)

    def source_info(
        self, episodes: int, users: int, samples: int, sample_s: float, *, has_position: bool
    ) -> SourceInfo:
        """What is known of a source whose levels come from these antennas."""
        return SourceInfo(
            episodes,
            users,
            samples,
            sample_s,
            self.layout,
            calibrated=True,
            has_position=has_position,
            fades=self.fading,
            carrier_ghz=self.base_station.carrier_ghz,
            position_noise_m=1.0,
            velocity_noise_mps=0.5,
        )

    def levels(
        self,
        rays: Rays,
        bearing_rad: Floats,
        *,
        intervals: int,
        every: int = 1,
        budget_db: float = 0.0,
    ) -> tuple[Floats, Floats]:
        """`snr_db` and `mean_snr_db`, float32 `[link, intervals * every, beam]`.

        Update k falls on sample `k * every`. With `every = 1` nothing is blended, and the last
        update may be left out. `bearing_rad` is the way each device faces, `[link, update]`.
        `budget_db` is the transmit power less the noise. Work takes about
        `4 * links * updates * rays * beams` bytes, so call it on a few links at a time; a link's
        values do not depend, even in rounding, on how links and intervals are split.
        """
        links = len(bearing_rad)
        count = rays.amplitude.shape[-1]
        if count > MAX_RAYS:
            raise InputError(f"a link has {count} rays, and the limit is {MAX_RAYS}; keep fewer")
        with _blas().limit(limits=1):  # threads would change the rounding, and gain nothing
            field = self.transmit.response(to_local(rays.departure, self.frame))
            weight = self._weights(rays, bearing_rad) * 10 ** (budget_db / 20)
            start, step = _phasors(rays.phase_rad if self.fading else None, count, every)
            delay_s = np.where(rays.amplitude != 0, rays.delay_s, np.inf)
            excess_s = np.fmax(rays.delay_s - delay_s.min(axis=-1, keepdims=True), 0)
            tap = np.minimum(excess_s * self.taps_per_s + 0.5, 2**31 - 128).astype(np.int32)
            cluster, gain, fading = _per_sample(rays, intervals * every)
            if np.iscomplexobj(field):  # (a + jb)·w is two rays with real fields: a·w and b·jw
                field = np.concatenate([field.real, field.imag], axis=2)
                weight = np.concatenate([weight, 1j * weight], axis=-1)
                start, step, tap, cluster = (np.tile(a, 2) for a in (start, step, tap, cluster))
            field = np.ascontiguousarray(field, np.float32)
            weight = np.ascontiguousarray(weight, np.complex64)
            shape = (links, intervals * every, weight.shape[2], field.shape[-1])
            mean = np.zeros(shape, np.float32)
            add_mean(mean, every, field, weight, cluster, gain)
            mean_db = _decibels(mean)
            if not self.fading:
                return mean_db, mean_db
            power = np.zeros(shape, np.float32)
            order = np.argsort(tap, axis=-1, kind="stable")
            add_taps(power, every, field, weight, start, step, tap, order, cluster, fading)
        return _decibels(power), mean_db

    def _weights(self, rays: Rays, bearing_rad: Floats) -> Complexes:
        """All that scales a ray but the transmit beam: `[link, update, receive beam, port, ray]`.

        Transmit ports share the power, and the powers of all pairs of ports add.
        """
        slants = self.base_station.slants_rad
        sent: list[tuple[NDArray[Any], ...]] = []
        for slant in slants:
            theta, phi = polarised(rays.departure, self.frame, slant)
            if (m := rays.polarisation) is None:
                sent.append((theta, -phi))
            else:
                sent.append(tuple(m[..., k, 0] * theta + m[..., k, 1] * phi for k in range(2)))
        amplitude = rays.amplitude / math.sqrt(len(slants))
        panels = []
        for turn_rad in self.device.turns_rad:
            frame = orientation(bearing_rad[..., None], self.device_tilt_rad, turn_rad)
            heard = [polarised(rays.arrival, frame, slant) for slant in self.device.slants_rad]
            ports = [amplitude * (a[0] * b[0] + a[1] * b[1]) for a in heard for b in sent]
            field = self.receive.response(to_local(rays.arrival, frame)).swapaxes(-1, -2)
            panels.append(field[:, :, :, None] * np.stack(ports, axis=2)[:, :, None])
        return np.concatenate(panels, axis=2)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg.cython_blas  # noqa: F401  (the kernel's BLAS, which must be loaded first)

    return ThreadpoolController().select(user_api="blas")


def _phasors(phase_rad: Floats | None, rays: int, every: int) -> tuple[Complexes, Complexes]:
    """Each ray's phasor at the start of each interval, and its turn in one sample."""
    still = np.ones((1, 1, rays), np.complex64)
    if phase_rad is None:
        return still, still
    if every == 1 or phase_rad.shape[1] == 1:
        return phasor(phase_rad), still
    return phasor(phase_rad), phasor(np.diff(phase_rad, axis=1) / every)


def _per_sample(rays: Rays, samples: int) -> tuple[Ints, Floats, Complexes]:
    """The clusters, their power gains, and their amplitudes with fading (empty if all are 1)."""
    if rays.gain_db is None and rays.fading is None:
        together = np.zeros(rays.amplitude.shape[-1], np.int64)
        return together, np.ones((1, samples, 1), np.float32), np.ones((1, 0, 1), np.complex64)
    cluster = rays.clusters.astype(np.int64)
    gain_db = np.zeros((1, samples, cluster[-1] + 1)) if rays.gain_db is None else rays.gain_db
    amplitude = np.exp(gain_db.astype(np.float32, order="C") * (math.log(10) / 20))
    faded = amplitude if rays.fading is None else amplitude * rays.fading
    return cluster, amplitude**2, np.ascontiguousarray(faded, np.complex64)


def _decibels(power: Floats) -> Floats:
    """From `[link, sample, receive, transmit]`, which it overwrites, to `[link, sample, beam]`."""
    np.log(np.maximum(power, 10 ** (FLOOR_DB / 10), out=power), out=power)
    power *= 10 / math.log(10)
    return power.swapaxes(2, 3).reshape(*power.shape[:2], -1)
