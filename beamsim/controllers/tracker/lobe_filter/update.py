"""The lobe filter's update: weigh the particles by a report, and learn from what is left over."""

import math

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, Records, ScaledReport
from beamsim.controllers.tracker.lobe_filter.learn import (
    LobeEstimate,
    learn_noise,
    learn_pattern,
    learn_site,
)
from beamsim.controllers.tracker.lobe_filter.model import (
    LEAST_HEIGHT,
    MAP_DIRECTION,
    MAP_RATE,
    MAP_WEIGHT,
    NOISE_PATTERN,
    USUAL_HEIGHT,
    LobeModel,
    LobeState,
    pattern_index,
)
from beamsim.controllers.tracker.lobe_filter.particles import (
    DIRECTION,
    FLOOR,
    FLOOR_HEIGHT_COV,
    FLOOR_VAR,
    HEIGHT,
    HEIGHT_VAR,
    PARTICLES,
    RATE,
    WEIGHT,
    WIDTH,
    normalise,
    weighted_mean,
)

STUDENT_DEGREES = 5  # of a reading's error
MOST_SQUARED_ERROR = 1e4  # in variances
DEEP_FADE_EVERY = 8  # one particle in so many expects a deep fade, and they take turns
LOCK_SHARPNESS = 4  # lock = (1 + this × the direction's variance / width²)⁻²
LEAST_MAPPED_LOCK = 0.2  # a weaker lock adds no entry to the map
STRAY_OFFSET = 1.5  # a reading further off, in widths, is a stray if it reaches
STRAY_HEIGHT = 0.9  # this share of the height
MAIN_LOBE_OFFSET = 1.3  # within this the pattern is not learnt, since it defines the width
MOST_RELATIVE_ERROR = 0.3  # a larger one, as a share of the height, teaches no more

# A report's scratch space is laid out as a cloud is.
PATTERN = 0 * PARTICLES  # each particle's pattern at the beam that is being read
NOISE = 1 * PARTICLES  # and its noise's variance there
GRADIENT = 2 * PARTICLES  # of the log-likelihood, in the logarithm of that variance
FADING = 3 * PARTICLES
FLOOR_FADING_COV = 4 * PARTICLES
HEIGHT_FADING_COV = 5 * PARTICLES
FADING_VAR = 6 * PARTICLES
SCRATCH_SIZE = 7 * PARTICLES


@kernel
def update(
    state: LobeState,
    awake: Ints,
    report: ScaledReport,
    age_s: float,
    estimates: Floats,
    constants: Records,
) -> Floats:
    """Gives each link's log-likelihood of the report, and fills the map's `estimates[link]`."""
    model: LobeModel = constants[0]
    particles, links, residuals, sites, patterns, gains, grid, _ = state
    beams, levels, is_bound = report
    users = len(links) // len(sites)
    log_likelihood = np.zeros(len(links))
    indices = np.empty(PARTICLES, np.uint32)
    squares = np.empty(PARTICLES, F32)
    scratch = np.empty(SCRATCH_SIZE, F32)
    for link in awake:
        episode = link // users
        cloud = particles[link]
        own = links[link]
        site = sites[episode]
        variance_scale = (site["height"] / USUAL_HEIGHT) ** 2

        # Weigh the particles.
        fading_variance = F32(model.fading_variance * variance_scale)
        deep_variance = fading_variance * F32(model.deep_fade)
        turn = int(own["steps"]) % DEEP_FADE_EVERY
        for i in range(PARTICLES):
            scratch[GRADIENT + i] = 0
            scratch[FADING + i] = 0
            scratch[FLOOR_FADING_COV + i] = 0
            scratch[HEIGHT_FADING_COV + i] = 0
            is_deep = i % DEEP_FADE_EVERY == turn
            scratch[FADING_VAR + i] = deep_variance if is_deep else fading_variance
        heard = False
        for entry in range(beams.shape[1]):
            beam = beams[link, entry]
            if not 0 <= beam < len(grid):  # an empty entry, or a wide beam
                continue
            aim = grid[beam]
            noise = F32(site["noise_variance"])
            for i in range(PARTICLES):
                when_measured = cloud[DIRECTION + i] - cloud[RATE + i] * F32(age_s)
                indices[i] = pattern_index((aim - when_measured) / cloud[WIDTH + i])
            for i in range(PARTICLES):
                scratch[PATTERN + i] = patterns[episode, indices[i]]
                scratch[NOISE + i] = noise * NOISE_PATTERN[indices[i]]
            gain = F32(gains[episode, beam])
            _take_reading(cloud, scratch, F32(levels[link, entry]), gain, is_bound[link, entry])
            likelihood = normalise(cloud, PARTICLES)
            if not is_bound[link, entry]:
                log_likelihood[link] += math.log(likelihood)
                heard = True
        estimates[link, MAP_WEIGHT] = 0
        if not heard:
            continue

        # Sum them up.
        direction = weighted_mean(cloud, cloud[DIRECTION:])
        rate = weighted_mean(cloud, cloud[RATE:])
        width = weighted_mean(cloud, cloud[WIDTH:])
        floor = weighted_mean(cloud, cloud[FLOOR:])
        height = max(weighted_mean(cloud, cloud[HEIGHT:]), LEAST_HEIGHT)
        peak = height + weighted_mean(cloud, scratch[FADING:])
        for i in range(PARTICLES):
            squares[i] = (cloud[DIRECTION + i] - F32(direction)) ** 2
        direction_variance = weighted_mean(cloud, squares)
        lock = 1 / (1 + LOCK_SHARPNESS * direction_variance / width**2) ** 2
        own["floor"] = floor
        own["peak"] = max(peak, LEAST_HEIGHT)
        estimates[link, MAP_DIRECTION] = direction
        estimates[link, MAP_RATE] = rate
        if lock > LEAST_MAPPED_LOCK:
            estimates[link, MAP_WEIGHT] = lock * height**2

        # Learn from each reading's error against that lobe.
        learn_noise(site, weighted_mean(cloud, scratch[GRADIENT:]), model)
        real_share = min(model.residual_variance * variance_scale / site["noise_variance"], 1)
        for entry in range(beams.shape[1]):
            beam = beams[link, entry]
            if not 0 <= beam < len(grid) or is_bound[link, entry]:
                continue
            above_floor = levels[link, entry] - floor
            offset = (grid[beam] - direction + rate * age_s) / width
            to_beat = max(STRAY_HEIGHT * height, own["stray_height"])
            if abs(offset) > STRAY_OFFSET and above_floor > to_beat:
                own["stray_direction"] = grid[beam]
                own["stray_height"] = above_floor
            index = pattern_index(offset)
            pattern = patterns[episode, index]
            error = above_floor - pattern * (peak + gains[episode, beam])
            residuals[link, beam] += real_share * (error - residuals[link, beam])
            relative = min(max(error / site["height"], -MOST_RELATIVE_ERROR), MOST_RELATIVE_ERROR)
            relative *= lock
            gains[episode, beam] += model.gain_learning_rate * relative * site["height"] * pattern
            if abs(offset) > MAIN_LOBE_OFFSET:
                learn_pattern(patterns[episode], int(index), relative, model.pattern_learning_rate)
        learn_site(site, LobeEstimate(direction, width, floor, height, lock), own["map_direction"])
    return log_likelihood


@kernel
def _take_reading(
    cloud: Floats, scratch: Floats, level: np.float32, gain: np.float32, is_bound: bool
) -> None:
    """One reading in every particle's Kalman filter, with Student's t for its error.

    A bound counts only against the particles that expect more.
    """
    for i in range(PARTICLES):
        pattern = scratch[PATTERN + i]
        noise = scratch[NOISE + i]
        floor_height = cloud[FLOOR_HEIGHT_COV + i]
        floor_fading = scratch[FLOOR_FADING_COV + i]
        height_fading = scratch[HEIGHT_FADING_COV + i]

        # The reading's covariance with each state, and the innovation.
        with_floor = cloud[FLOOR_VAR + i] + pattern * (floor_height + floor_fading)
        with_height = floor_height + pattern * (cloud[HEIGHT_VAR + i] + height_fading)
        with_fading = floor_fading + pattern * (height_fading + scratch[FADING_VAR + i])
        variance = max(with_floor + pattern * (with_height + with_fading), F32(0)) + noise
        precision = F32(1) / variance
        peak = cloud[HEIGHT + i] + scratch[FADING + i] + gain
        error = level - cloud[FLOOR + i] - pattern * peak
        is_idle = is_bound & (error > 0)
        error = F32(0) if is_idle else error

        # With 5 degrees the density is fit³ / sqrt(variance). An outlier moves the states less.
        squared_error = min(error * error * precision, F32(MOST_SQUARED_ERROR))
        fit = F32(1) / (F32(1) + squared_error * F32(1 / STUDENT_DEGREES))
        cloud[WEIGHT + i] *= fit * fit * fit * (F32(1) if is_bound else np.sqrt(precision))
        surprise = F32(STUDENT_DEGREES) - F32(STUDENT_DEGREES + 1) * fit
        scratch[GRADIENT + i] += F32(0) if is_bound else surprise * noise * precision
        step = F32(0) if is_idle else precision * min(F32(1), F32(2) * fit)

        cloud[FLOOR + i] += step * with_floor * error
        cloud[HEIGHT + i] += step * with_height * error
        scratch[FADING + i] += step * with_fading * error
        cloud[FLOOR_VAR + i] -= step * with_floor * with_floor
        cloud[FLOOR_HEIGHT_COV + i] -= step * with_floor * with_height
        cloud[HEIGHT_VAR + i] -= step * with_height * with_height
        scratch[FLOOR_FADING_COV + i] -= step * with_fading * with_floor
        scratch[HEIGHT_FADING_COV + i] -= step * with_fading * with_height
        scratch[FADING_VAR + i] -= step * with_fading * with_fading
