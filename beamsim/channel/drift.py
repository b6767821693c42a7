"""A light model for studying drift: a direct path and reflections from a few walls."""

import math
from typing import Self

import numpy as np
from pydantic import Field

from beamsim.antenna.geometry import LIGHT_MPS, dot
from beamsim.arrays import Complexes, Floats, kernel
from beamsim.channel.base import World
from beamsim.channel.phasor import phasor
from beamsim.channel.radio import Rays
from beamsim.channel.ray_source import ModelDefaults, ModelSettings, RaySource
from beamsim.mobility.motion import Motion
from beamsim.streams import Keys, Streams, next_bits, to_normal

WALL_GAP_M = (2.0, 20.0)  # how far a wall stands outside the users' area
WALL_AZIMUTH_DEG = 100.0  # walls face the users from within this angle of the boresight
WALL_LOSS_SPREAD_DB = 3.0
RICE_DB = (10.0, 3.0)  # the steady share of the direct path, and of a reflected one
SCATTERERS = 8  # plane waves in the scattered share of each path
NEAREST_M = 1.0  # free-space loss is held inside this distance


class DriftSettings(ModelSettings):
    """A direct path and wall reflections that follow the geometry, wander and fade."""

    kind: str = "drift"
    coherence_ms: float = Field(
        200.0, gt=0, description="The time after which a path's wander has correlation 0.5."
    )
    wander_db: float = Field(
        3.0, ge=0, le=20, description="The standard deviation of each path's power."
    )
    reflections: int = Field(
        3, ge=0, le=63, description="WallScene, each of which reflects one path."
    )
    reflection_loss_db: float = Field(
        7.0, ge=WALL_LOSS_SPREAD_DB, le=100, description="A wall's loss, give or take 3 dB."
    )

    def defaults(self) -> ModelDefaults:
        return ModelDefaults(power_dbm=5.0, height_m=10.0, update_m=0.25)

    def steady(self) -> Self:
        return super().steady().model_copy(update={"wander_db": 0.0})

    def open(self, world: World) -> RaySource:
        cell = super().open(world)
        still = cell.crowd.speed_mps == 0  # fading comes from motion
        return RaySource(self.model_copy(update={"fading": False}), world) if still else cell

    def scene(self, cell: RaySource, episodes: range) -> "WallScene":
        return WallScene(self, cell, episodes)


class WallScene:
    """Image sources in vertical walls, which the users of an episode share. Path 0 is direct."""

    def __init__(self, model: DriftSettings, cell: RaySource, episodes: range) -> None:
        self.model = model
        self.cell = cell
        self.count = model.reflections + 1
        self.wavenumber = 2 * math.pi / cell.base_station.wavelength_m
        site = Streams(cell.seed, "walls", episodes)
        self.episode = np.repeat(np.arange(len(episodes)), cell.users.count)

        # One wall in each of equal sectors, with the mast and every user on its near side.
        around, gap, loss = np.moveaxis(site.uniform(self.count, 3), -1, 0)
        sector = (np.arange(self.count) - 1 + around) / max(model.reflections, 1)
        azimuth = np.radians(cell.base_station.bearing_deg + WALL_AZIMUTH_DEG * (2 * sector - 1))
        self.normal = np.stack([np.cos(azimuth), np.sin(azimuth), 0 * azimuth], axis=-1)
        self.normal[:, 0] = 0
        furthest_m = (self.normal[..., None, :2] * cell.crowd.reach_m).max(axis=-2).sum(axis=-1)
        wall_m = np.maximum(furthest_m, 0) + np.interp(gap, (0, 1), WALL_GAP_M)
        self.image_m = cell.mast_m + 2 * wall_m[..., None] * self.normal
        loss_db = model.reflection_loss_db + WALL_LOSS_SPREAD_DB * (2 * loss - 1)
        loss_db[:, 0] = 0
        self.amplitude_at_1m = 10 ** (-loss_db / 20) / (2 * self.wavenumber)

        around, phase = np.moveaxis(site.child("scatter").uniform(self.count, SCATTERERS, 2), -1, 0)
        azimuth = 2 * np.pi * (np.arange(SCATTERERS) + around) / SCATTERERS
        self.waves = np.stack([np.cos(azimuth), np.sin(azimuth)]) * self.wavenumber
        self.phase_rad = 2 * np.pi * phase
        rice = 10 ** (np.where(np.arange(self.count) == 0, *RICE_DB)[:, None] / 10)
        self.steady = np.sqrt(rice / (rice + 1)).astype(np.float32)
        self.scattered = np.sqrt(1 / (rice + 1) / SCATTERERS).astype(np.float32)

        self.streams = Streams(cell.seed, "wander", episodes, cell.users.count)
        self.wander = self.streams.normal(self.count).reshape(-1, self.count)
        self.memory = 0.5 ** (cell.sample_s * 1e3 / model.coherence_ms)

    def rays(self, links: slice, motion: Motion, every: int) -> Rays:
        episode = self.episode[links]
        normal = self.normal[episode, None]
        back_m = self.image_m[episode, None] - motion.position_m[:, ::every, None]
        back_m[..., 0] -= 1e-9  # a user at the mast itself still has a direction
        length_m = np.sqrt(dot(back_m, back_m))
        arrival = back_m / length_m[..., None]
        departure = 2 * dot(arrival, normal)[..., None] * normal - arrival
        amplitude = self.amplitude_at_1m[episode, None] / np.maximum(length_m, NEAREST_M)
        samples = len(motion.time_s) - 1
        wander = _wander(self.wander[links], self.streams.state[links], samples, self.memory)
        return Rays(
            departure.astype(np.float32),
            arrival.astype(np.float32),
            amplitude.astype(np.float32),
            length_m / LIGHT_MPS,
            gain_db=self.model.wander_db * wander,
            fading=self._fading(links, motion.position_m[:, :-1]) if self.model.fading else None,
        )

    def _fading(self, links: slice, position_m: Floats) -> Complexes:
        """Rician fading `[link, sample, path]`: a standing pattern that users move through."""
        episode = self.episode[links]
        back_m = self.image_m[episode, :, None] - position_m[:, None]
        fading = self.steady * phasor(-self.wavenumber * np.sqrt(dot(back_m, back_m)))
        x_m, y_m = (position_m[:, None, :, axis].copy() for axis in range(2))
        for wave in range(SCATTERERS):
            along_x, along_y = (axis[episode, :, wave, None] for axis in self.waves)
            phase_rad = along_x * x_m + along_y * y_m + self.phase_rad[episode, :, wave, None]
            fading += self.scattered * phasor(phase_rad)
        return fading.swapaxes(1, 2)


@kernel
def _wander(level: Floats, state: Keys, samples: int, memory: float) -> Floats:
    """Advance unit Gauss–Markov processes `[link, path]`, and give `[link, sample, path]`."""
    out = np.empty((len(level), samples, level.shape[1]), np.float32)
    fresh = math.sqrt(1 - memory * memory)
    for link in range(len(level)):
        for sample in range(samples):
            for path in range(level.shape[1]):
                out[link, sample, path] = level[link, path]
                noise = to_normal(next_bits(state, link))
                level[link, path] = memory * level[link, path] + fresh * noise
    return out
