"""The source behind every model with rays: it moves the users, and asks a scene for their rays."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from pydantic import Field

from beamsim.antenna.array import BaseStation
from beamsim.arrays import Floats
from beamsim.channel.base import CLOCK_KEYS, RADIO_KEYS, World
from beamsim.channel.blockage.base import Blocker, blocked
from beamsim.channel.blockage.registry import AnyBlockage
from beamsim.channel.radio import RadioSettings, Rays
from beamsim.errors import InputError
from beamsim.mobility.crowd import Crowd
from beamsim.mobility.motion import Motion
from beamsim.mobility.trajectory_file import read_trajectories
from beamsim.source import Block
from beamsim.streams import Streams

MAX_CELL_BEAMS = 2**22  # users × beams in one episode
LONGEST_INTERVAL = 64  # samples between updates
TURN_M_PER_DEG = 0.1  # the travel that a degree of rotation counts as, in spacing updates
_TILE = 2**22  # about how many numbers are worked on at once, so that they stay in cache


class Scene(Protocol):
    """The surroundings of a batch of links, numbered episode by episode."""

    count: int  # rays for each link

    def rays(self, links: slice, motion: Motion, every: int) -> Rays:
        """The rays of some links, with an update at every `every`-th instant of `motion`.

        The last instant closes the last interval, and opens these links' next call.
        """
        ...


@dataclass(frozen=True)
class ModelDefaults:
    """A model's values for the keys that a scenario leaves unset."""

    power_dbm: float
    height_m: float
    update_m: float  # for up to 8 elements a side; larger arrays have narrower beams
    users: dict[str, Any] = field(default_factory=dict)


_USERS = {
    "mobility": "street",
    "speed_mps": 10.0,
    "x_m": (20.0, 30.0),
    "y_m": (-40.0, 40.0),
    "height_m": 1.5,
    "heading_deg": 90.0,
    "block_m": 40.0,
}


class ModelSettings(RadioSettings):
    """The keys that all models with rays share."""

    reads = CLOCK_KEYS | RADIO_KEYS

    update_m: float | None = Field(
        None, gt=0, le=10, description="The most that a user travels between geometry updates."
    )
    blockage: AnyBlockage = Field(None, description="A table whose kind is on-off or model-a.")

    frozen: ClassVar[bool] = False  # the rays' directions never change
    indoors: ClassVar[bool] = False

    def defaults(self) -> ModelDefaults:
        raise NotImplementedError

    def scene(self, cell: "RaySource", episodes: range) -> Scene:
        """Draw the surroundings of these episodes."""
        raise NotImplementedError

    def budget_db(self, cell: "RaySource") -> float:
        """The SNR of a ray of amplitude 1 between isotropic antennas."""
        return cell.power_dbm - cell.base_station.noise_dbm(cell.users.noise_figure_db)

    def steady(self) -> Self:
        """This model with nothing that changes at a fixed place."""
        return self.model_copy(update={"fading": False, "blockage": None})

    def open(self, world: World) -> "RaySource":
        return RaySource(self, world)


class RaySource:
    """One base station and its users, on a modelled channel."""

    def __init__(self, model: ModelSettings, world: World) -> None:
        defaults = model.defaults()
        station = world.base_station
        self.model = model
        self.seed = world.seed
        self.sample_s = world.sample_ms / 1e3
        self.base_station: BaseStation = station
        self.power_dbm = defaults.power_dbm if station.power_dbm is None else station.power_dbm
        self.mast_m = np.array([0, 0, station.height_m or defaults.height_m])
        self.users = users = world.users.with_defaults(_USERS | defaults.users)
        self._turning = bool(users.rotation_deg_s) or users.facing_deg == "travel"
        self.user_height_m = float(users.height_m or 0)
        recorded = None if users.file is None else read_trajectories(users.file)
        self.crowd = Crowd(users, world.seed, (world.samples - 1) * self.sample_s, recorded)
        self.radio = model.radio(world)
        beams = users.count * self.radio.layout.count
        if beams > MAX_CELL_BEAMS:
            raise InputError(
                f"{users.count} users × {self.radio.layout.count} beams is past the limit of "
                f"{MAX_CELL_BEAMS} in one episode; use fewer of either"
            )
        side = max(station.rows, station.columns, users.antenna.rows, users.antenna.columns, 8)
        update_m = model.update_m or defaults.update_m * 8 / side
        exact = model.frozen and users.mobility == "line"  # travel only turns phases, steadily
        travel_mps = 0.0 if exact else self.crowd.speed_mps
        pace_mps = max(travel_mps, abs(users.rotation_deg_s) * TURN_M_PER_DEG, 1e-9)
        longest = min(LONGEST_INTERVAL, 4 * MAX_CELL_BEAMS // beams)
        self.every = int(np.clip(update_m / (pace_mps * self.sample_s) + 1e-6, 1, longest))
        self.info = self.radio.source_info(
            world.episodes, users.count, world.samples, self.sample_s, has_position=True
        )

    def blocks(self, episodes: range, block_samples: int) -> Iterator[Block]:
        move = self.crowd.start(episodes)
        scene = self.model.scene(self, episodes)
        blocker = self.model.blockage and self.model.blockage.start(
            Streams(self.seed, "blockage", episodes, self.users.count),
            wavelength_m=self.base_station.wavelength_m,
            device_tilt_deg=self.users.tilt_deg,
            indoors=self.model.indoors,
        )
        total = self.info.samples
        every = self.every
        stride = max(1, block_samples // every) * every
        for first in range(0, total, stride):
            samples = min(stride, total - first)
            instants = first + np.arange(math.ceil(samples / every) * every + 1)
            motion = move(instants * self.sample_s)
            levels = self.levels(scene, motion, every, blocker or None)
            snr_db, mean_snr_db, position_m, velocity_mps = (
                array[:, :samples].reshape(len(episodes), self.info.users, samples, -1)
                for array in (*levels, motion.position_m, motion.velocity_mps)
            )
            time_s = motion.time_s[:samples]
            end_s = float(motion.time_s[samples])
            block = Block(time_s, end_s, snr_db, mean_snr_db, position_m, velocity_mps)
            for start in range(0, samples, block_samples):
                yield block.cut(start, start + block_samples)

    def survey(self, episode: int, places_m: Floats) -> Floats:
        """`mean_snr_db` as `[..., beam]` at places `[..., x and y]`, for a device facing +x."""
        position_m = np.full((1, places_m[..., 0].size + 1, 3), self.user_height_m)
        position_m[0, :-1, :2] = places_m.reshape(-1, 2)
        zero = np.zeros_like(position_m)
        motion = Motion(zero[0, :, 0], position_m, zero, zero[..., 0])
        scene = self.model.scene(self, range(episode, episode + 1))
        return self.levels(scene, motion, every=1)[1].reshape(*places_m.shape[:-1], -1)

    def levels(
        self, scene: Scene, motion: Motion, every: int, blocker: Blocker | None = None
    ) -> tuple[Floats, Floats]:
        """`snr_db` and `mean_snr_db` as `[link, time, beam]`, at all instants but the last."""
        links = len(motion.position_m)
        samples = len(motion.time_s) - 1
        beams = self.info.layout.count
        mean_db = np.empty((links, samples, beams), np.float32)
        snr_db = np.empty_like(mean_db) if self.model.fading else mean_db
        stride, batch = self._tile(scene.count, samples, every)
        for first in range(0, samples, stride):
            for link in range(0, links, batch):
                some = slice(link, min(link + batch, links))
                part = motion.select(some, slice(first, first + stride + 1))
                tile = some, slice(first, first + stride)
                rays = scene.rays(some, part, every)
                snr_db[tile], mean_db[tile] = self.radio.levels(
                    blocked(rays, blocker, some, part, every) if blocker else rays,
                    self._bearings(part, every),
                    intervals=(len(part.time_s) - 1) // every,
                    every=every,
                    budget_db=self.model.budget_db(self),
                )
        return snr_db, mean_db

    def _tile(self, rays: int, samples: int, every: int) -> tuple[int, int]:
        """The samples and links to work on at once, from rough counts of the numbers they need."""
        beams = self.info.layout.count
        transmit = self.radio.transmit.layout.count
        elements = self.base_station.rows * self.base_station.columns
        update = rays * (16 * beams // transmit + max(transmit, elements))
        sample = beams + (1024 if self.model.blockage else 32)
        unchanging = self.model.frozen and not self._turning
        interval = every * sample + (16 * rays if unchanging else update)
        intervals = min(max(1, _TILE // interval), samples // every)
        return intervals * every, max(1, _TILE // (intervals * interval + update))

    def _bearings(self, motion: Motion, every: int) -> Floats:
        return motion.bearing_rad[:, ::every] if self._turning else motion.bearing_rad[:, :1]
