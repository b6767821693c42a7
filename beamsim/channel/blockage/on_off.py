"""Blockages of a fixed depth and duration, which come at random times."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from beamsim.arrays import Floats, Ints, kernel
from beamsim.channel.blockage.base import BlockageSettings, Blocker, cluster_sums
from beamsim.channel.radio import Rays
from beamsim.mobility.motion import Motion
from beamsim.streams import Keys, Streams, next_bits, to_uniform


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
        return OnOffBlocker(self, streams)


class OnOffBlocker:
    """Each link alternates exponential clear times with blockages, from a steady state."""

    def __init__(self, settings: OnOffSettings, streams: Streams) -> None:
        self.settings = settings
        self.streams = streams
        self.duration_s = settings.duration_ms / 1e3
        phase, wait = streams.uniform(2).reshape(-1, 2).T
        since_s = phase * (self.duration_s + settings.gap_s)
        self.onset_s = np.where(since_s < self.duration_s, -since_s, -settings.gap_s * np.log(wait))
        self.target = np.full(len(phase), -1)

    def gain_db(self, links: slice, rays: Rays, motion: Motion, every: int) -> Floats:
        power = cluster_sums(np.abs(rays.amplitude) ** 2, rays, motion, every)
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
