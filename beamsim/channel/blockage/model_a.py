"""Blockage model A of TR 38.901, clause 7.6.4.1."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from beamsim.antenna.geometry import angles, orientation, to_local
from beamsim.arrays import Floats
from beamsim.channel.blockage.base import BlockageSettings, Blocker, cluster_sums
from beamsim.channel.radio import Rays
from beamsim.channel.random_fields import RandomFields
from beamsim.mobility.motion import Motion
from beamsim.streams import Streams

BODY_DB = 30.0
# Table 7.6.4.1-1: the azimuth centre and width, then the zenith centre and height, in degrees.
BODY_DEG = {"portrait": (260, 120, 100, 80), "landscape": (40, 160, 110, 75)}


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
        return ModelABlocker(self, streams, wavelength_m, math.radians(device_tilt_deg), indoors)


def knife_edge_db(
    off_rad: Floats, size_rad: Floats, distance_m: float, wavelength_m: float
) -> Floats:
    """The loss behind a screen (7.6-22), from `[azimuth or zenith, ...]` off its centre."""
    inside = np.stack([size_rad / 2 - off_rad, size_rad / 2 + off_rad])
    detour = np.sqrt(math.pi * distance_m / wavelength_m * (1 / np.cos(inside) - 1))
    shade = np.arctan(np.sign(inside) * math.pi / 2 * detour).sum(axis=0) / math.pi
    return -20 * np.log10(1 - shade[0] * shade[1])


class ModelABlocker:
    """Clause 7.6.4.1. The blockers' bearings are fields over the site and over time."""

    def __init__(
        self,
        settings: ModelASettings,
        streams: Streams,
        wavelength_m: float,
        tilt_rad: float,
        indoors: bool,
    ) -> None:
        self.settings = settings
        self.wavelength_m = wavelength_m
        self.tilt_rad = tilt_rad
        site = Streams(streams.seed, f"{streams.purpose}/site", streams.episodes)
        self.episode = np.repeat(np.arange(len(streams.episodes)), streams.users or 1)
        # Tables 7.6.4.1-2 and 7.6.4.1-4.
        least, most = np.array([(15, 5), (45, 15)] if indoors else [(5, 5), (15, 5)])
        size_deg = least + (most - least) * site.uniform(settings.blockers, 2)
        self.size_rad = np.radians(size_deg)
        self.distance_m = 2.0 if indoors else 10.0
        self.fields = RandomFields(
            site, np.full(max(settings.blockers, 1), 5.0 if indoors else 10.0)
        )

    def bearings_rad(self, links: slice, motion: Motion) -> Floats:
        """`[link, time, blocker]`: the azimuth of each blocker's centre, uniform on the circle."""
        from scipy.special import ndtr

        moved_m = self.settings.speed_mps * motion.time_s
        normal = self.fields.at(self.episode[links], motion.position_m, moved_m)
        return 2 * np.pi * ndtr(normal[..., : self.settings.blockers])

    def gain_db(self, links: slice, rays: Rays, motion: Motion, every: int) -> Floats:
        centre = cluster_sums(rays.arrival, rays, motion, every)[:, :, None]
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
