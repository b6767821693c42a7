"""Blockage, for any channel with angles. It weakens clusters of rays, sample by sample."""

import math
from dataclasses import replace
from typing import Annotated, Literal, Protocol

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny

from beamsim.antenna.geometry import angles, orientation, to_local
from beamsim.arrays import Floats, Ints, kernel
from beamsim.channel.radio import Rays
from beamsim.channel.random_fields import Fields
from beamsim.mobility.motion import Motion
from beamsim.settings import Registry, Settings
from beamsim.streams import Keys, Streams, next_bits, to_uniform

BODY_DB = 30.0
# Table 7.6.4.1-1: the azimuth centre and width, then the zenith centre and height, in degrees.
BODY_DEG = {"portrait": (260, 120, 100, 80), "landscape": (40, 160, 110, 75)}


class Blocker(Protocol):
    """The blockage of a batch of links. Each link's calls follow on from one another in time."""

    def gain_db(self, links: slice, rays: Rays, motion: Motion, every: int) -> Floats:
        """`[link, sample, cluster]`, for every instant of `motion` but the last."""
        ...


class BlockageSettings(Settings):
    """The `[channel.blockage]` section."""

    kind: str

    def start(
        self, streams: Streams, *, wavelength_m: float, device_tilt_deg: float, indoors: bool
    ) -> Blocker:
        """The blockers of the links `[episode, user]` that `streams` has."""
        raise NotImplementedError


BLOCKAGES: Registry[BlockageSettings] = Registry(
    "blockage",
    {"on-off": f"{__name__}:OnOffSettings", "model-a": f"{__name__}:ModelASettings"},
    default="on-off",
)
AnyBlockage = Annotated[SerializeAsAny[BlockageSettings] | None, BeforeValidator(BLOCKAGES.parse)]


def blocked(rays: Rays, blocker: Blocker, links: slice, motion: Motion, every: int) -> Rays:
    """The rays with a blocker's loss added."""
    gain_db = blocker.gain_db(links, rays, motion, every)
    return replace(rays, gain_db=gain_db if rays.gain_db is None else rays.gain_db + gain_db)


def _by_cluster(values: Floats, rays: Rays, motion: Motion, every: int) -> Floats:
    """Sums over each cluster's rays, as `[link, update, cluster, ...]` in full."""
    sums = np.add.reduceat(values, np.flatnonzero(np.diff(rays.clusters, prepend=-1)), axis=2)
    return np.broadcast_to(sums, (*motion.bearing_rad[:, ::every].shape, *sums.shape[2:]))


class OnOffSettings(BlockageSettings):
    """A blocker of a set depth and duration, which comes at random times."""

    kind: str = "on-off"
    depth_db: float = Field(20.0, ge=0, le=200, description="The loss while blocked.")
    duration_ms: float = Field(300.0, ge=0.1, le=1e11, description="How long each blockage lasts.")
    gap_s: float = Field(2.0, ge=0, le=1e8, description="The mean of the clear time between two.")
    paths: Literal["strongest", "all"] = Field(
        "strongest", description="Block the cluster that is strongest as it begins, or every one."
    )

    def start(
        self, streams: Streams, *, wavelength_m: float, device_tilt_deg: float, indoors: bool
    ) -> Blocker:
        return OnOff(self, streams)


class OnOff:
    """Each link alternates exponential clear times with blockages, from a steady state."""

    def __init__(self, settings: OnOffSettings, streams: Streams) -> None:
        self.settings, self.streams, self.duration_s = settings, streams, settings.duration_ms / 1e3
        phase, wait = streams.uniform(2).reshape(-1, 2).T
        since_s = phase * (self.duration_s + settings.gap_s)
        self.onset_s = np.where(since_s < self.duration_s, -since_s, -settings.gap_s * np.log(wait))
        self.target = np.full(len(phase), -1)

    def gain_db(self, links: slice, rays: Rays, motion: Motion, every: int) -> Floats:
        power = _by_cluster(np.abs(rays.amplitude) ** 2, rays, motion, every)
        target = _targets(
            np.repeat(power[:, :-1].argmax(axis=-1), every, axis=1),
            motion.time_s,
            self.onset_s[links],
            self.target[links],
            self.streams.state[links],
            self.duration_s,
            self.settings.gap_s,
        )[..., None]
        clusters = np.arange(power.shape[2])
        hit = (target == clusters) | ((target >= 0) & (self.settings.paths == "all"))
        return hit * np.float32(-self.settings.depth_db)


@kernel
def _targets(
    strongest: Ints,
    time_s: Floats,
    onset_s: Floats,
    target: Ints,
    state: Keys,
    duration_s: float,
    gap_s: float,
) -> Ints:
    """Advance each link's blocker, and give the cluster that it hides, or −1: `[link, sample]`."""
    out = np.empty_like(strongest)
    for link in range(len(out)):
        for sample in range(out.shape[1]):
            while time_s[sample] >= onset_s[link] + duration_s:
                onset_s[link] += duration_s - gap_s * math.log(to_uniform(next_bits(state, link)))
                target[link] = -1
            if time_s[sample] >= onset_s[link] and target[link] < 0:
                target[link] = strongest[link, sample]
            out[link, sample] = target[link]
    return out


class ModelASettings(BlockageSettings):
    """TR 38.901 blockage model A: the user's own body, and blockers that move around the user."""

    kind: str = "model-a"
    self_blocking: Literal["portrait", "landscape", "none"] = Field(
        "portrait", description="How the device is held."
    )
    blockers: int = Field(4, ge=0, le=64, description="Blockers other than the user.")
    speed_mps: float = Field(1.0, ge=0, le=100, description="How fast they move.")

    def start(
        self, streams: Streams, *, wavelength_m: float, device_tilt_deg: float, indoors: bool
    ) -> Blocker:
        return ModelA(self, streams, wavelength_m, math.radians(device_tilt_deg), indoors)


def knife_edge_db(
    off_rad: Floats, size_rad: Floats, distance_m: float, wavelength_m: float
) -> Floats:
    """The loss behind a screen (7.6-22), from `[azimuth or zenith, ...]` off its centre."""
    inside = np.stack([size_rad / 2 - off_rad, size_rad / 2 + off_rad])
    detour = np.sqrt(math.pi * distance_m / wavelength_m * (1 / np.cos(inside) - 1))
    shade = np.arctan(np.sign(inside) * math.pi / 2 * detour).sum(axis=0) / math.pi
    return -20 * np.log10(1 - shade[0] * shade[1])


class ModelA:
    """Clause 7.6.4.1. The blockers' bearings are fields over the site and over time."""

    def __init__(
        self,
        settings: ModelASettings,
        streams: Streams,
        wavelength_m: float,
        tilt_rad: float,
        indoors: bool,
    ) -> None:
        self.settings, self.wavelength_m, self.tilt_rad = settings, wavelength_m, tilt_rad
        site = Streams(streams.seed, f"{streams.purpose}/site", streams.episodes)
        self.episode = np.repeat(np.arange(len(streams.episodes)), streams.users or 1)
        # Tables 7.6.4.1-2 and 7.6.4.1-4.
        least, most = np.array([(15, 5), (45, 15)] if indoors else [(5, 5), (15, 5)])
        size_deg = least + (most - least) * site.uniform(settings.blockers, 2)
        self.size_rad, self.distance_m = np.radians(size_deg), 2.0 if indoors else 10.0
        self.fields = Fields(site, np.full(max(settings.blockers, 1), 5.0 if indoors else 10.0))

    def bearings_rad(self, links: slice, motion: Motion) -> Floats:
        """`[link, time, blocker]`: the azimuth of each blocker's centre, uniform on the circle."""
        from scipy.special import ndtr

        moved_m = self.settings.speed_mps * motion.time_s
        normal = self.fields.at(self.episode[links], motion.position_m, moved_m)
        return 2 * np.pi * ndtr(normal[..., : self.settings.blockers])

    def gain_db(self, links: slice, rays: Rays, motion: Motion, every: int) -> Floats:
        centre = _by_cluster(rays.arrival, rays, motion, every)[:, :, None]
        share = (np.arange(every, dtype=np.float32) / every)[:, None, None]
        arrival = centre[:, :-1] + share * np.diff(centre, axis=1)
        arrival = arrival.reshape(len(centre), -1, *centre.shape[3:])
        motion = motion.select(times=slice(-1))

        zenith, azimuth = angles(arrival)
        across = _wrapped(azimuth[..., None] - self.bearings_rad(links, motion)[:, :, None])
        up = np.broadcast_to(zenith[..., None] - math.pi / 2, across.shape)
        size_rad = self.size_rad[self.episode[links]]
        width, height = (size_rad[:, None, None, :, axis] for axis in range(2))
        near = (np.abs(across) < width) & (np.abs(up) < height)
        link, sample, cluster, blocker = np.nonzero(near)
        off_rad = np.stack([across[near], up[near]]).astype(float)
        loss_db = knife_edge_db(
            off_rad, size_rad[link, blocker].T, self.distance_m, self.wavelength_m
        )
        gain_db = np.zeros(zenith.shape)
        np.subtract.at(gain_db, (link, sample, cluster), loss_db)

        if self.settings.self_blocking != "none":
            frame = orientation(motion.bearing_rad[..., None], self.tilt_rad)
            zenith, azimuth = angles(to_local(arrival, frame))
            around, width, down, height = np.radians(BODY_DEG[self.settings.self_blocking])
            beside = np.abs(_wrapped(azimuth - around)) < width / 2
            gain_db -= BODY_DB * (beside & (np.abs(zenith - down) < height / 2))
        return gain_db


def _wrapped(angle_rad: Floats) -> Floats:
    return angle_rad - 2 * math.pi * np.rint(angle_rad / (2 * math.pi))
