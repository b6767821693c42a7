"""A few particles as rival hypotheses, and what they imply for a reading of each beam.

The work space is one flat array of rows `[beam]`, as a cloud is of rows `[particle]`. Its first
`FACTORS` rows are a square root of the readings' covariance: one for each hypothesis, then the
height and the floor, which a probe must see through but which are not worth knowing.
"""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, MOST_BEAMS
from beamsim.controllers.tracker.lobe_filter.model import NOISE_PATTERN, pattern_index
from beamsim.controllers.tracker.lobe_filter.particles import (
    DIRECTION,
    HEIGHT,
    LEAST_WEIGHT,
    PARTICLES,
    WEIGHT,
    WIDTH,
)

HYPOTHESES = 9
FACTORS = HYPOTHESES + 2
BINS_PER_STEP = 2  # of the histogram from which they are drawn
SHORT_OF_ONE = 0.9999  # keeps the last draw within the histogram, whatever the rounding
NOISE_STRIDE = 3  # one hypothesis in so many is enough to find the noise
SQUARINGS = 4  # exp(−x) is taken as (1 + x / 16)⁻¹⁶

ROW = MOST_BEAMS + 16  # rows a power of two apart would compete for the same lines of the cache
HEIGHT_FACTOR = (HYPOTHESES + 0) * ROW
FLOOR_FACTOR = (HYPOTHESES + 1) * ROW
LEVEL = (HYPOTHESES + 2) * ROW  # the mean over the hypotheses
NOISE = (HYPOTHESES + 3) * ROW  # the variance of a reading's noise
VARIANCE = (HYPOTHESES + 4) * ROW  # and of the whole reading
PREFERENCE = (HYPOTHESES + 5) * ROW  # for strong beams, from 0 to 1
WORK_SIZE = (HYPOTHESES + 6) * ROW


@kernel
def pick(cloud: Floats, draw: float, histogram: Floats, heaviest: Ints, picked: Ints) -> None:
    """Fill `picked[hypothesis]` with particles, by systematic sampling from one uniform `draw`.

    A bin of directions is drawn by its weight to the power 7/8, which favours unlikely ones, and
    gives its heaviest particle. `histogram[bin]` and `heaviest[bin]` are scratch space.
    """
    for index in range(len(histogram)):
        histogram[index] = 0
        heaviest[index] = 0
    for i in range(PARTICLES):
        own_bin = np.uint32(F32(BINS_PER_STEP) * cloud[DIRECTION + i] + F32(BINS_PER_STEP / 2))
        weight = cloud[WEIGHT + i]
        if not histogram[own_bin] or weight > cloud[WEIGHT + heaviest[own_bin]]:
            heaviest[own_bin] = i
        histogram[own_bin] += weight
    for index in range(len(histogram)):
        histogram[index] /= np.sqrt(np.sqrt(np.sqrt(histogram[index] + F32(LEAST_WEIGHT))))
    total = F32(0)
    for index in range(len(histogram)):
        total += histogram[index]
        histogram[index] = total
    stride = total * SHORT_OF_ONE / HYPOTHESES
    index = 0
    for hypothesis in range(HYPOTHESES):
        while histogram[index] <= (hypothesis + draw) * stride:
            index += 1
        picked[hypothesis] = heaviest[index]


@kernel
def fill_levels(
    work: Floats,
    cloud: Floats,
    picked: Ints,
    pattern: Floats,
    grid: Floats,
    noise_variance: float,
    indices: Ints,
) -> None:
    """Put each hypothesis's levels in its row, and fill LEVEL and NOISE. `indices` is scratch."""
    beams = len(grid)
    noise_share = F32(noise_variance * NOISE_STRIDE / HYPOTHESES)
    for beam in range(beams):
        work[NOISE + beam] = 0
    for hypothesis in range(HYPOTHESES):
        i = picked[hypothesis]
        direction = cloud[DIRECTION + i]
        per_width = F32(1) / cloud[WIDTH + i]
        height = cloud[HEIGHT + i]
        for beam in range(beams):
            indices[beam] = pattern_index((grid[beam] - direction) * per_width)
        for beam in range(beams):
            work[np.uint32(hypothesis * ROW + beam)] = height * pattern[indices[beam]]
        if hypothesis % NOISE_STRIDE == 1:
            for beam in range(beams):
                work[NOISE + beam] += NOISE_PATTERN[indices[beam]] * noise_share
    for beam in range(beams):
        total = F32(0)
        for hypothesis in range(HYPOTHESES):
            total += work[hypothesis * ROW + beam]
        work[LEVEL + beam] = total * F32(1 / HYPOTHESES)


@kernel
def to_factors(
    work: Floats, beams: int, relative_height_sd: F32, floor_sd: F32, greed: F32, top_level: F32
) -> None:
    """Turn the hypotheses' levels into factors, and fill the remaining rows."""
    for beam in range(beams):
        level = work[LEVEL + beam]
        variance = work[NOISE + beam] + level * level * relative_height_sd * relative_height_sd
        variance += floor_sd * floor_sd
        for hypothesis in range(HYPOTHESES):
            factor = (work[hypothesis * ROW + beam] - level) * F32(HYPOTHESES**-0.5)
            work[hypothesis * ROW + beam] = factor
            variance += factor * factor
        work[HEIGHT_FACTOR + beam] = level * relative_height_sd
        work[FLOOR_FACTOR + beam] = floor_sd
        work[VARIANCE + beam] = variance
        preference = F32(1) / (F32(1) + (top_level - level) * greed / F32(2**SQUARINGS))
        for _ in range(SQUARINGS):
            preference *= preference
        work[PREFERENCE + beam] = preference


@kernel
def condition(work: Floats, beams: int, probed: int, loadings: Floats) -> None:
    """Potter's square-root update for a reading of one beam. `loadings[factor]` is scratch."""
    variance = work[VARIANCE + probed]
    step = F32(1) / (variance + np.sqrt(variance * work[NOISE + probed]))
    precision = F32(1) / variance
    for factor in range(FACTORS):
        loadings[factor] = work[factor * ROW + probed]
    for beam in range(beams):
        covariance = F32(0)
        for factor in range(FACTORS):
            covariance += loadings[factor] * work[factor * ROW + beam]
        for factor in range(FACTORS):
            work[factor * ROW + beam] -= step * covariance * loadings[factor]
        left = work[VARIANCE + beam] - covariance * covariance * precision
        work[VARIANCE + beam] = max(left, work[NOISE + beam])
