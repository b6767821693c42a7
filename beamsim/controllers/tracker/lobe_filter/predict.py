"""The lobe filter's prediction: how the particles move, and where new ones come from."""

import math
from typing import NamedTuple

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, Records, X, Y
from beamsim.controllers.tracker.lobe_filter.model import (
    DRAW_ACCELERATION,
    DRAW_RATE,
    DRAW_RESAMPLE,
    DRAW_SPREAD,
    DRAW_WANDER,
    DRAW_WIDTH,
    GOLDEN,
    LEAST_HEIGHT,
    LEAST_WIDTH,
    USUAL_HEIGHT,
    LobeModel,
    LobeState,
)
from beamsim.controllers.tracker.lobe_filter.particles import (
    CLOUD_SIZE,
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
    resample,
)
from beamsim.controllers.tracker.position_map import (
    CENTROID_M,
    SLOPE_X,
    SLOPE_Y,
    VALUES,
    LocalFits,
    plane_at,
)
from beamsim.streams import Streams

NOISE_DRAWS = 8192
NORMAL, HEAVY = range(2)  # the rows of the noise table
HEAVY_DEGREES = 3  # of Student's t, which is then clipped and scaled to a deviation of about 1
HEAVY_LIMIT = 12
HEAVY_SCALE = 1.5

# The particles that survive a step.
LEAST_WIDTHS_ON_LINE = 6  # this caps the width
WIDTH_WANDER_LOCKS = 20  # the width's deviation gains 1 / (this + locks)
MAP_SD_WIDTHS = 0.3  # the map's error beyond the learnt one, and as much for each metre to it
MOST_MAP_GAIN_PER_S = 5  # caps `map_rate_gain` in short steps
MAP_REPORTS_PER_S = 10  # in shorter steps, the map's likelihood counts in part
MAP_TAIL = 0.25  # the scale of the squared error, in variances, in that likelihood

# The particles that are drawn afresh. Their scatter is in widths.
NEW_PARTICLES = 16
STRAY_SCATTER = 0.7
MAP_SCATTER = 0.5
SIDELOBE_SCATTER = 2.5
TURN_SCATTER = 0.5  # relative to the distance gone since the turn
KNOWN_RATE_SHRINK = 3  # a rate that is copied gets a third of a new user's scatter
OFF_MAP_WEIGHT = 0.3  # of a direction that ignores the map
LEAST_WIDTH_SD = 0.03
EARLY_WIDTH_LOCKS = 30  # `early_width_sd` halves after these
LEAST_FLOOR_VARIANCE = 0.2
EARLY_FLOOR_LOCKS = 100  # a new site adds 1 to that, and half as much after these


class StepInputs(NamedTuple):
    """What one step takes from outside the filter."""

    elapsed_s: float
    locations: Floats  # [link, column]
    has_position: bool  # or else `locations` holds the time since each user arrived
    draws: Floats  # [link, DRAWS]
    noise: Floats  # from `noise_table`


def noise_table() -> Floats:
    """`[NORMAL or HEAVY, draw]`. Reading a random stretch is far cheaper than drawing anew."""
    draws = Streams(0, "particles", 1).normal(2 + HEAVY_DEGREES, NOISE_DRAWS)[0]
    student = draws[1] / np.sqrt(np.mean(draws[2:] ** 2, axis=0))
    noise = np.stack([draws[0], student.clip(-HEAVY_LIMIT, HEAVY_LIMIT) / HEAVY_SCALE])
    return (noise - noise.mean(axis=1, keepdims=True)).astype(F32)


@kernel
def predict(
    state: LobeState,
    awake: Ints,
    step: StepInputs,
    map_table: Floats,
    fits: LocalFits,
    constants: Records,
) -> None:
    """Resample and move most of each link's particles, and draw the rest afresh."""
    model: LobeModel = constants[0]
    particles, links, _, sites, _, _, _, end = state
    elapsed_s, locations, has_position, draws, noise = step
    found, nearby, planes = fits
    users = len(links) // len(sites)
    normals = noise[NORMAL]
    heavies = noise[HEAVY]
    starts = noise.shape[1] - PARTICLES
    scratch = np.empty(CLOUD_SIZE, F32)
    parents = np.empty(PARTICLES, np.uint32)
    for link in awake:
        episode = link // users
        cloud = particles[link]
        own = links[link]
        site = sites[episode]
        here = locations[link]
        width = site["width"]
        width_noise = normals[int(draws[link, DRAW_WIDTH] * starts) :]
        rate_noise = normals[int(draws[link, DRAW_RATE] * starts) :]
        kick = heavies[int(draws[link, DRAW_ACCELERATION] * starts) :]
        wander = heavies[int(draws[link, DRAW_WANDER] * starts) :]
        height_variance = (model.height_sd * site["height"] / USUAL_HEIGHT) ** 2
        height_variance *= 1 + model.early_height / (1 + site["locks"] / model.early_height_locks)

        # What the map says.
        own["map_direction"] = np.nan
        map_variance = np.inf
        slope_x = slope_y = 0.0
        if found[link]:
            plane = planes[link, 0]
            own["map_direction"] = plane_at(plane, here[X], here[Y])
            slope_x = plane[SLOPE_X]
            slope_y = plane[SLOPE_Y]
            fit_variance = (MAP_SD_WIDTHS * width) ** 2 * (1 + plane[CENTROID_M] ** 2)
            map_variance = site["map_variance"] + fit_variance

        # The survivors move. Their rates are drawn to the map's, as far as that is trusted.
        kept = PARTICLES - NEW_PARTICLES if own["steps"] else 0
        if kept:
            resample(cloud, kept, draws[link, DRAW_RESAMPLE], scratch, parents)
            map_steps = slope_x * (here[X] - own["x"]) + slope_y * (here[Y] - own["y"])
            map_rate = F32(map_steps / elapsed_s)
            trust = 1 / (1 + map_variance / width**2) ** 2 if has_position else 0.0
            map_gain = F32(trust * min(model.map_rate_gain, MOST_MAP_GAIN_PER_S * elapsed_s))
            diffusion = width * math.sqrt(elapsed_s)
            kick_sd = F32(model.acceleration_sd * diffusion)
            wander_sd = F32(model.wander_sd * diffusion)
            for i in range(kept):
                cloud[RATE + i] += map_gain * (map_rate - cloud[RATE + i]) + kick_sd * kick[i]
                moved = cloud[DIRECTION + i] + cloud[RATE + i] * F32(elapsed_s)
                moved += wander_sd * wander[i]
                cloud[DIRECTION + i] = min(max(moved, F32(-0.5)), F32(end + 0.5))
            width_sd = F32(model.width_wander_sd + 1 / (WIDTH_WANDER_LOCKS + site["locks"]))
            most_width = F32(end / LEAST_WIDTHS_ON_LINE)
            for i in range(kept):
                changed = cloud[WIDTH + i] * (F32(1) + width_sd * width_noise[i])
                cloud[WIDTH + i] = min(max(changed, F32(LEAST_WIDTH)), most_width)
            _drift(cloud, kept, site["height"], height_variance, elapsed_s, model)
            if found[link]:
                power = model.map_power * min(MAP_REPORTS_PER_S * elapsed_s, 1)
                _weigh_by_map(cloud, kept, own["map_direction"], map_variance, power)
            normalise(cloud, kept)
            early = EARLY_FLOOR_LOCKS / (EARLY_FLOOR_LOCKS + site["locks"])
            floor_variance = LEAST_FLOOR_VARIANCE + early
        else:
            own["floor"] = site["floor"]
            own["peak"] = site["height"]
            own["first_probe"] = draws[link, DRAW_RESAMPLE]
            floor_variance = site["floor_variance"]

        # The new particles lie anywhere on the line, unless there is a better guess.
        new = PARTICLES - kept
        early = model.early_width_sd / (1 + site["locks"] / EARLY_WIDTH_LOCKS)
        log_width_sd = F32(LEAST_WIDTH_SD + early)
        for i in range(kept, PARTICLES):
            draw = draws[link, DRAW_SPREAD] + i * GOLDEN
            draw -= int(draw)
            parent = int(draw * kept)
            direction = draw * (end + 1) - 0.5
            rate = model.first_rate_sd * width * rate_noise[i]
            height = site["height"]
            weight = model.restart_chance if kept else 1.0
            if kept and own["stray_height"] and i % 2:  # half go to a reading off the lobe
                direction = own["stray_direction"] + STRAY_SCATTER * width * kick[i]
                rate = cloud[RATE + parent] + rate / KNOWN_RATE_SHRINK
                height = max(own["stray_height"], height)
                weight = 2 * model.stray_chance
            elif found[link] and i - kept < model.map_share * new:  # an entry of the map
                entry = nearby[link, int(draw * found[link])]
                direction = map_table[episode, VALUES, entry] + MAP_SCATTER * width * kick[i]
                direction += slope_x * (here[X] - map_table[episode, X, entry])
                direction += slope_y * (here[Y] - map_table[episode, Y, entry])
                rate = map_table[episode, VALUES + 1, entry] + rate / KNOWN_RATE_SHRINK
            elif found[link]:
                weight *= OFF_MAP_WEIGHT
            elif kept and i % 4 == 1:  # a quarter: the lobe that is followed may be a sidelobe
                scatter = SIDELOBE_SCATTER * width * width_noise[i - kept]
                direction = cloud[DIRECTION + parent] + scatter
                rate += cloud[RATE + parent]
            elif kept and i % 4:  # half: the user has turned back
                rate = rate / KNOWN_RATE_SHRINK - cloud[RATE + parent]
                gone = rate * elapsed_s * (1 + TURN_SCATTER * width_noise[i - kept])
                direction = cloud[DIRECTION + parent] + gone
                weight = 2 * model.turn_chance * elapsed_s * kept * cloud[WEIGHT + parent]
            cloud[DIRECTION + i] = min(max(direction, -0.5), end + 0.5)
            cloud[RATE + i] = rate
            cloud[WIDTH + i] = width * np.exp(width_noise[i] * log_width_sd)
            cloud[FLOOR + i] = own["floor"]
            cloud[HEIGHT + i] = height
            cloud[FLOOR_VAR + i] = floor_variance
            cloud[FLOOR_HEIGHT_COV + i] = 0
            cloud[HEIGHT_VAR + i] = height_variance
            cloud[WEIGHT + i] = weight / new
        normalise(cloud, PARTICLES)

        own["x"] = here[X]
        own["y"] = here[Y]
        own["stray_height"] = 0
        own["steps"] += 1


@kernel
def _drift(
    cloud: Floats, count: int, height: float, variance: float, elapsed_s: float, model: LobeModel
) -> None:
    """The heights revert to the site's `height`, with this `variance`, and the floors wander."""
    decay = F32(math.exp(-elapsed_s / model.height_time_s))
    usual = F32(height)
    usual_variance = F32(variance)
    floor_drift = F32(model.floor_drift * elapsed_s * (height / USUAL_HEIGHT) ** 2)
    for i in range(count):
        cloud[HEIGHT + i] = max(usual + decay * (cloud[HEIGHT + i] - usual), F32(LEAST_HEIGHT))
        excess = cloud[HEIGHT_VAR + i] - usual_variance
        cloud[HEIGHT_VAR + i] = decay * decay * excess + usual_variance
        cloud[FLOOR_HEIGHT_COV + i] *= decay
        cloud[FLOOR_VAR + i] += floor_drift


@kernel
def _weigh_by_map(
    cloud: Floats, count: int, direction: float, variance: float, power: float
) -> None:
    """Weigh by about (1 + misfit) ** −power, whose heavy tails let readings overrule the map."""
    for i in range(count):
        misfit = (cloud[DIRECTION + i] - F32(direction)) ** 2 * F32(MAP_TAIL / variance)
        cloud[WEIGHT + i] /= F32(1) + F32(2 * power) * (np.sqrt(F32(1) + misfit) - F32(1))
