"""What every kind of blockage provides."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from beamsim.arrays import Floats
from beamsim.channel.radio import Rays
from beamsim.mobility.motion import Motion
from beamsim.settings import Settings
from beamsim.streams import Streams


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


def blocked(rays: Rays, blocker: Blocker, links: slice, motion: Motion, every: int) -> Rays:
    """The rays with a blocker's loss added."""
    gain_db = blocker.gain_db(links, rays, motion, every)
    return replace(rays, gain_db=gain_db if rays.gain_db is None else rays.gain_db + gain_db)


def cluster_sums(values: Floats, rays: Rays, motion: Motion, every: int) -> Floats:
    """Sums over each cluster's rays, as `[link, update, cluster, ...]` in full."""
    sums = np.add.reduceat(values, np.flatnonzero(np.diff(rays.clusters, prepend=-1)), axis=2)
    return np.broadcast_to(sums, (*motion.bearing_rad[:, ::every].shape, *sums.shape[2:]))
