"""The particles of `tracker`'s lobe: what they hold, the model's constants, and sums over them."""

from typing import NamedTuple

import numpy as np

from beamsim.arrays import Floats, Ints, kernel

F32 = np.float32
MOST_BEAMS = 1024  # in the field, a link holds a covariance of beams × beams
PARTICLES = 128
GOLDEN = 0.618034  # steps of this, modulo 1, spread evenly
# Where each row starts in a link's flat cloud. With offsets that it knows, the compiler can
# vectorise a loop over many rows. FF, FH and HH are the covariance of the floor and the height.
PLACE, RATE, WIDTH, FLOOR, HEIGHT, FF, FH, HH, WEIGHT, CLOUD = range(0, 10 * PARTICLES, PARTICLES)
USUAL_HEIGHT = 7.0  # the model's levels are for a lobe this high, and scale with the site's

# What an episode learns, with the first guesses. `locks` counts the reports that fixed the place.
FIRST_SITE = {
    "width": 2.6,
    "height": 6.0,
    "floor": -1.0,
    "floor_variance": 25.0,
    "noise": 4.2,
    "map_variance": 9.0,
    "locks": 0.0,
}
SITE = np.dtype([(name, float) for name in FIRST_SITE])
LINK = np.dtype(
    [
        ("steps", float),  # since its reset
        ("x", float),
        ("y", float),
        ("mapped", float),  # the place that the site's notes predict
        ("floor", float),
        ("peak", float),  # the height in the last report, jump included
        ("sighted", float),  # the place of a reading that beat the lobe
        ("sighting", float),  # and its height, or 0
        ("opening", float),  # where its first probe goes, from 0 to 1
        ("probes", float),  # since the last scout
    ]
)

STEPS, SPAN = 32, 8  # the shape is tabled in 32nds of a width, out to 8 widths on either side
_OFFSET = np.abs(np.linspace(-SPAN, SPAN, 2 * SPAN * STEPS + 1))
_MAIN, _SIDE = 0.5 ** (_OFFSET**2), np.exp(-((_OFFSET - 3.3) ** 2) / 0.8)  # as of a uniform array
SHAPE = (_MAIN + 0.25 * _SIDE).astype(F32)
ROUGHNESS = (1 + 4 * _MAIN * (1 - _MAIN) + 2 * _SIDE**0.4).astype(F32)  # flanks and sidelobes


class LobeModel(NamedTuple):
    """The lobe's constants. Angles are in widths, and levels in tenths of `scale_db`."""

    speed: float = 1.1  # the deviation of a new user's rate, a second
    acceleration: float = 2.2  # of the change in the rate over a second
    wander: float = 0.15  # and of the place
    width_wander: float = 0.008  # of a particle's width, each step
    jump: float = 1.9  # the variance of the height from one report to the next
    fade: float = 16.0  # how much larger that is in one report out of eight
    height_spread: float = 2.6  # the deviation of the height about the site's
    height_s: float = 5.0  # and how long that lasts
    floor_drift: float = 0.3  # the variance that the floor gains in a second
    restart: float = 0.012  # the chance, each step, that the path is somewhere else
    sighting: float = 0.45  # and that it is where a reading has just beaten the lobe
    turn: float = 0.15  # the chance, each second, that it turns back
    map_share: float = 0.7  # the newcomers that are drawn from the site's notes
    map_rate: float = 0.5  # how far the rate moves, each step, to what an exact map implies
    map_pull: float = 0.29  # the power of the map's likelihood, whose errors last for many steps
    learn_noise: float = 0.03
    learn_shape: float = 0.01
    learn_gain: float = 0.05  # of each beam's own gain
    least_noise: float = 0.15
    ripple: float = 0.4  # the variance of the misfit that is true of a beam, and not noise
    ripple_s: float = 0.15  # and how long it lasts
    greed: float = 0.083  # nats that a probe gives up for a dB of level, times 1 + budget (to 4)
    scout: float = 0.026  # the share of probes that look beyond the lobe, over the budget
    # A new site gets more of these, and half as much after this many reports that fix the place.
    first_height: float = 8.0  # times the variance of the height
    height_locks: float = 4.5
    first_scout: float = 4.9  # times the scouts
    scout_locks: float = 9.7
    first_width: float = 0.25  # the deviation of the logarithm of the width; 30 reports
    first_learning: float = 5.6  # times `learn_noise`; 50 reports


@kernel
def cell(offset: float) -> np.uint32:
    """Where an offset, in widths, falls in the tables."""
    place = F32(offset) * F32(STEPS) + F32(SPAN * STEPS + 0.5)
    return np.uint32(min(max(place, F32(0)), F32(2 * SPAN * STEPS)))


@kernel
def weighted(cloud: Floats, values: Floats, row: int) -> float:
    """The weighted mean of a row of `values`, in four strands that do not wait for each other."""
    a = b = c = d = F32(0)
    for i in range(0, PARTICLES, 4):
        at = np.uint32(row + i)
        a += cloud[WEIGHT + i] * values[at]
        b += cloud[WEIGHT + i + 1] * values[at + 1]
        c += cloud[WEIGHT + i + 2] * values[at + 2]
        d += cloud[WEIGHT + i + 3] * values[at + 3]
    return float(a + b + c + d)


@kernel
def mass(cloud: Floats, count: int) -> np.float32:
    """The sum of the first `count` weights, a multiple of four."""
    a = b = c = d = F32(0)
    for i in range(count // 4):
        a, b = a + cloud[WEIGHT + 4 * i], b + cloud[WEIGHT + 4 * i + 1]
        c, d = c + cloud[WEIGHT + 4 * i + 2], d + cloud[WEIGHT + 4 * i + 3]
    return a + b + c + d


@kernel
def normalise(cloud: Floats, count: int) -> float:
    """Scale the first `count` weights to a sum of 1, and give what it was."""
    total = mass(cloud, count)
    scale = F32(1) / total
    for i in range(count):
        cloud[WEIGHT + i] = cloud[WEIGHT + i] * scale + F32(1e-12)
    return float(total)


@kernel
def resample(cloud: Floats, count: int, luck: float, spare: Floats, parents: Ints) -> None:
    """Draw by the root of the weight and keep the other root, so that long shots stay alive."""
    for i in range(WEIGHT):
        spare[i] = cloud[i]
    for i in range(PARTICLES):
        spare[WEIGHT + i], parents[i] = np.sqrt(cloud[WEIGHT + i]), 0
    density, reached = F32(count) / mass(spare, PARTICLES), F32(luck)
    for i in range(PARTICLES - 1):
        reached += density * spare[WEIGHT + i]
        parents[min(np.uint32(reached), np.uint32(PARTICLES - 1))] = i + 1
    parent = np.uint32(0)
    for i in range(count):
        parent = max(parent, parents[i])
        for row in range(CLOUD // PARTICLES):
            cloud[row * PARTICLES + i] = spare[row * PARTICLES + parent]
