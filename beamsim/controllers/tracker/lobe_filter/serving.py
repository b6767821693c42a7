"""The beam that the lobe filter would serve."""

import numpy as np

from beamsim.arrays import Ints, kernel
from beamsim.controllers.tracker.inputs import F32
from beamsim.controllers.tracker.lobe_filter.model import LEAST_WIDTH, LobeState, pattern_index
from beamsim.controllers.tracker.lobe_filter.particles import (
    DIRECTION,
    PARTICLES,
    RATE,
    WEIGHT,
    WIDTH,
    weighted_mean,
)
from beamsim.learning.select import largest

BINS_PER_STEP = 4  # of the histogram of directions, which starts half a step before the line
BIN_SHIFT = 0.5 + 0.5 / BINS_PER_STEP  # so that truncating finds the nearest bin
LEAST_BIN_WEIGHT = 0.003
REACH_WIDTHS = 2  # the lobe adds nothing to beams that are further off


@kernel
def best_ahead(state: LobeState, links: Ints, ahead_s: float) -> Ints:
    """The beam of each of `links` with the highest expected level, `ahead_s` after the step."""
    particles, records, residuals, _, patterns, gains, grid, end = state
    users = len(records) // len(patterns)
    best = np.empty(len(links), np.int64)
    histogram = np.zeros(BINS_PER_STEP * int(end + 2), F32)
    bins = np.empty(PARTICLES, np.uint32)
    directions = np.empty(PARTICLES, F32)  # of the bins that count
    weights = np.empty(PARTICLES, F32)
    levels = np.empty((1, len(grid)), F32)
    for row, link in enumerate(links):
        episode = link // users
        cloud = particles[link]
        for i in range(PARTICLES):
            shifted = cloud[DIRECTION + i] + cloud[RATE + i] * F32(ahead_s) + F32(BIN_SHIFT)
            bins[i] = F32(BINS_PER_STEP) * min(max(shifted, F32(0)), end + F32(1))
        for i in range(PARTICLES):
            histogram[bins[i]] += cloud[WEIGHT + i]

        count = 0
        lowest = end
        highest = F32(0)
        for used in bins:
            if histogram[used] > LEAST_BIN_WEIGHT:
                directions[count] = used / BINS_PER_STEP - 0.5
                weights[count] = histogram[used]
                lowest = min(lowest, directions[count])
                highest = max(highest, directions[count])
                count += 1
            histogram[used] = 0  # so that it is listed once, and is clear for the next link

        width = F32(max(weighted_mean(cloud, cloud[WIDTH:]), LEAST_WIDTH))
        reach = F32(REACH_WIDTHS) * width
        for beam in range(len(grid)):
            levels[0, beam] = residuals[link, beam]
        for beam in range(len(grid)):
            if lowest - reach < grid[beam] < highest + reach:
                pattern = F32(0)
                for k in range(count):
                    offset = (grid[beam] - directions[k]) / width
                    if abs(offset) < REACH_WIDTHS:
                        pattern += weights[k] * patterns[episode, pattern_index(offset)]
                levels[0, beam] += pattern * (records[link]["peak"] + gains[episode, beam])
        best[row] = largest(levels, 0, len(grid))
    return best
