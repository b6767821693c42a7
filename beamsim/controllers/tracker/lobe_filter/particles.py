"""A link's cloud of particles: its layout, sums over it, and resampling."""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32

PARTICLES = 128
LEAST_WEIGHT = 1e-12

# A cloud is one flat array, and particle i's rate is `cloud[RATE + i]`. With offsets that it
# knows, the compiler can vectorise a loop that touches many of these rows.
DIRECTION = 0 * PARTICLES
RATE = 1 * PARTICLES
WIDTH = 2 * PARTICLES
FLOOR = 3 * PARTICLES
HEIGHT = 4 * PARTICLES
FLOOR_VAR = 5 * PARTICLES
FLOOR_HEIGHT_COV = 6 * PARTICLES
HEIGHT_VAR = 7 * PARTICLES
WEIGHT = 8 * PARTICLES
CLOUD_SIZE = 9 * PARTICLES


@kernel
def weighted_mean(cloud: Floats, values: Floats) -> float:
    """The mean of the first `PARTICLES` values, in four sums that do not wait for each other."""
    a = b = c = d = F32(0)
    for quartet in range(PARTICLES // 4):
        i = 4 * quartet
        a += cloud[WEIGHT + i] * values[i]
        b += cloud[WEIGHT + i + 1] * values[i + 1]
        c += cloud[WEIGHT + i + 2] * values[i + 2]
        d += cloud[WEIGHT + i + 3] * values[i + 3]
    return float(a + b + c + d)


@kernel
def _total_weight(cloud: Floats, count: int) -> np.float32:
    """The sum of the first `count` weights, a multiple of four."""
    a = b = c = d = F32(0)
    for quartet in range(count // 4):
        i = 4 * quartet
        a += cloud[WEIGHT + i]
        b += cloud[WEIGHT + i + 1]
        c += cloud[WEIGHT + i + 2]
        d += cloud[WEIGHT + i + 3]
    return a + b + c + d


@kernel
def normalise(cloud: Floats, count: int) -> float:
    """Scale the first `count` weights to a sum of 1, and give what it was."""
    total = _total_weight(cloud, count)
    scale = F32(1) / total
    for i in range(count):
        cloud[WEIGHT + i] = cloud[WEIGHT + i] * scale + F32(LEAST_WEIGHT)
    return float(total)


@kernel
def resample(cloud: Floats, count: int, draw: float, old: Floats, parents: Ints) -> None:
    """Systematic resampling into the first `count` particles, from one uniform `draw`.

    It draws by the square root of the weight and keeps that root as the new weight, so that
    unlikely particles stay alive. `old`, a cloud, and `parents[particle]` are scratch space.
    """
    for i in range(WEIGHT):
        old[i] = cloud[i]
    for i in range(PARTICLES):
        old[WEIGHT + i] = np.sqrt(cloud[WEIGHT + i])
        parents[i] = 0
    children_per_weight = F32(count) / _total_weight(old, PARTICLES)
    first_child = F32(draw)
    for i in range(PARTICLES - 1):  # mark each parent's first child
        first_child += children_per_weight * old[WEIGHT + i]
        parents[min(np.uint32(first_child), np.uint32(PARTICLES - 1))] = i + 1
    parent = np.uint32(0)
    for i in range(count):
        parent = max(parent, parents[i])
        for row in range(CLOUD_SIZE // PARTICLES):
            cloud[row * PARTICLES + i] = old[row * PARTICLES + parent]
