"""Between a direction and the beams' levels: the peak that a path raises, and its centroid."""

import math

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.direction_filter.model import DirectionModel, GridAxes
from beamsim.controllers.tracker.inputs import F32, Records
from beamsim.learning.select import largest

PEAK_DEPTH = 15.0  # beams this far below the best are no part of its peak
PEAK_SQUARED_STEPS = 2.5  # nor are those further from it than a diagonal neighbour
MOST_GAIN = 2.0  # of the peak, when it is extrapolated


@kernel
def shortest(steps: float, wrap: float) -> float:
    """The shorter way round an axis of period `wrap`, or `steps` if that is 0.

    Half a period always goes backwards. `BeamLayout.offset` and `ogd` keep its sign, so sharing
    their form would move the centroid on an axis of two beams.
    """
    return steps - wrap * math.floor(steps / wrap + 0.5) if wrap else steps


@kernel
def add_peak(
    levels: Floats,
    tracks: Records,
    ahead_s: float,
    gain: float,
    axes: GridAxes,
    model: DirectionModel,
    spot: Floats,
) -> None:
    """Add `gain` times the peak to one link's `levels[beam]`, where it will be in `ahead_s`.

    The peak is a bell-shaped spot, and a ridge along each axis. `spot[beam]` is scratch space.
    """
    coordinates, wrap = axes
    spot_height = gain * model.peak_height / (1 + model.ridge_weight)
    ridge_height = F32(spot_height * model.ridge_weight / len(wrap))
    sharpness = F32(0.5 / model.peak_width**2)
    spot[:] = spot_height
    for axis in range(len(wrap)):
        direction = F32(tracks[axis]["direction"] + ahead_s * tracks[axis]["rate"])
        period = wrap[axis]
        per_period = F32(1) / period if period else F32(0)
        for beam in range(len(spot)):
            steps = coordinates[axis, beam] - direction
            steps -= period * np.floor(steps * per_period + F32(0.5))  # `shortest`, vectorised
            q = steps * steps * sharpness
            bell = F32(1) / (F32(1) + q * (F32(1) + q * F32(0.5)))  # about exp(−q)
            spot[beam] *= bell
            levels[beam] += ridge_height * bell
    for beam in range(len(spot)):
        levels[beam] += spot[beam]


@kernel
def find_centroid(
    levels: Floats, link: int, axes: GridAxes, softness: float, centroid: Floats
) -> None:
    """Fill `centroid[axis]` with the weighted direction of the beams around a link's best."""
    coordinates, wrap = axes
    beams = coordinates.shape[1]
    best = largest(levels, link, beams)
    least_level = levels[link, best] - F32(PEAK_DEPTH)
    least_weight = math.exp(-PEAK_DEPTH / softness)
    total = 0.0
    centroid[:] = 0
    for beam in range(beams):
        if levels[link, beam] <= least_level:
            continue
        squared_steps = 0.0
        for axis in range(len(wrap)):
            steps = shortest(coordinates[axis, beam] - coordinates[axis, best], wrap[axis])
            squared_steps += steps**2
        if squared_steps < PEAK_SQUARED_STEPS:
            weight = math.exp((levels[link, beam] - levels[link, best]) / softness) - least_weight
            total += weight
            for axis in range(len(wrap)):
                steps = shortest(coordinates[axis, beam] - coordinates[axis, best], wrap[axis])
                centroid[axis] += weight * steps
    for axis in range(len(wrap)):
        centroid[axis] = coordinates[axis, best] + centroid[axis] / total


@kernel
def best_ahead(
    tracks: Records,
    links: Ints,
    mean: Floats,
    ahead_s: float,
    axes: GridAxes,
    constants: Records,
) -> Ints:
    """The best beam of each of `links`, once its peak has moved on for `ahead_s`.

    `mean[link]` is the level filter's: the beams' levels come first, and the peak's gain last.
    """
    model: DirectionModel = constants[0]
    beams = axes.coordinates.shape[1]
    best = np.empty(len(links), np.int64)
    levels = np.empty((1, beams), F32)
    spot = np.empty(beams, F32)
    travel_s = model.rate_time_s * (1 - math.exp(-ahead_s / model.rate_time_s))
    for row, link in enumerate(links):
        for beam in range(beams):
            levels[0, beam] = mean[link, beam]
        gain = min(mean[link, -1], MOST_GAIN)
        if travel_s > 0 and gain > 0:
            add_peak(levels[0], tracks[link], 0.0, -gain, axes, model, spot)
            add_peak(levels[0], tracks[link], travel_s, gain, axes, model, spot)
        best[row] = largest(levels, 0, beams)
    return best
