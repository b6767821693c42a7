"""What one step of the lobe filter's prediction works from."""

from typing import NamedTuple

import numpy as np

from beamsim.arrays import Floats
from beamsim.controllers.tracker.inputs import F32
from beamsim.streams import Streams

NOISE_DRAWS = 8192
NORMAL, HEAVY = range(2)  # the rows of the noise table
HEAVY_DEGREES = 3  # of Student's t, which is then clipped and scaled to a deviation of about 1
HEAVY_LIMIT = 12
HEAVY_SCALE = 1.5


class StepInputs(NamedTuple):
    """What one step takes from outside the filter."""

    elapsed_s: float
    locations: Floats  # [link, column]
    has_position: bool  # or else `locations` holds the time since each user arrived
    draws: Floats  # [link, DRAWS]
    noise: Floats  # from `noise_table`


class LinkStep(NamedTuple):
    """One link's share of a step."""

    elapsed_s: float
    end: np.float32  # the direction of the last beam
    x: float  # the user's position
    y: float
    slope_x: float  # of the map's direction, or 0
    slope_y: float
    map_variance: float  # of the map's direction; infinite if there is none
    height_variance: float  # about the site's height
    draw: float  # uniform: it spreads the new particles


class NoiseStretches(NamedTuple):
    """One link's stretches of the noise table, each with a value for every particle."""

    width: Floats  # these two are normal
    rate: Floats
    kick: Floats  # and these have heavy tails
    wander: Floats


def noise_table() -> Floats:
    """`[NORMAL or HEAVY, draw]`. Reading a random stretch is far cheaper than drawing anew."""
    draws = Streams(0, "particles", 1).normal(2 + HEAVY_DEGREES, NOISE_DRAWS)[0]
    student = draws[1] / np.sqrt(np.mean(draws[2:] ** 2, axis=0))
    noise = np.stack([draws[0], student.clip(-HEAVY_LIMIT, HEAVY_LIMIT) / HEAVY_SCALE])
    return (noise - noise.mean(axis=1, keepdims=True)).astype(F32)
