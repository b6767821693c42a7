"""The lobe filter's prediction: how the particles move between two reports."""

import math

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, OneRecord, Records, X, Y
from beamsim.controllers.tracker.lobe_filter.model import (
    DRAW_ACCELERATION,
    DRAW_RATE,
    DRAW_RESAMPLE,
    DRAW_SPREAD,
    DRAW_WANDER,
    DRAW_WIDTH,
    LEAST_HEIGHT,
    LEAST_WIDTH,
    USUAL_HEIGHT,
    LobeModel,
    LobeState,
)
from beamsim.controllers.tracker.lobe_filter.particles import (
    CLOUD_SIZE,
    DIRECTION,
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
from beamsim.controllers.tracker.lobe_filter.spawn import spawn, survivors
from beamsim.controllers.tracker.lobe_filter.step import (
    HEAVY,
    NORMAL,
    LinkStep,
    NoiseStretches,
    StepInputs,
)
from beamsim.controllers.tracker.position_map import (
    CENTROID_M,
    SLOPE_X,
    SLOPE_Y,
    LocalFits,
    plane_at,
)

LEAST_WIDTHS_ON_LINE = 6  # this caps the width
WIDTH_WANDER_LOCKS = 20  # the width's deviation gains 1 / (this + locks)
MAP_SD_WIDTHS = 0.3  # the map's error beyond the learnt one, and as much for each metre to it
MOST_MAP_GAIN_PER_S = 5  # caps `map_rate_gain` in short steps
MAP_REPORTS_PER_S = 10  # in shorter steps, the map's likelihood counts in part
MAP_TAIL = 0.25  # the scale of the squared error, in variances, in that likelihood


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
        stretches = NoiseStretches(
            width=normals[int(draws[link, DRAW_WIDTH] * starts) :],
            rate=normals[int(draws[link, DRAW_RATE] * starts) :],
            kick=heavies[int(draws[link, DRAW_ACCELERATION] * starts) :],
            wander=heavies[int(draws[link, DRAW_WANDER] * starts) :],
        )
        height_variance = (model.height_sd * site["height"] / USUAL_HEIGHT) ** 2
        height_variance *= 1 + model.early_height / (1 + site["locks"] / model.early_height_locks)

        own["map_direction"] = np.nan
        map_variance = np.inf
        slope_x = slope_y = 0.0
        if found[link]:
            plane = planes[link, 0]
            own["map_direction"] = plane_at(plane, here[X], here[Y])
            slope_x = plane[SLOPE_X]
            slope_y = plane[SLOPE_Y]
            fit_variance = (MAP_SD_WIDTHS * site["width"]) ** 2 * (1 + plane[CENTROID_M] ** 2)
            map_variance = site["map_variance"] + fit_variance

        link_step = LinkStep(
            elapsed_s=elapsed_s,
            end=end,
            x=here[X],
            y=here[Y],
            slope_x=slope_x,
            slope_y=slope_y,
            map_variance=map_variance,
            height_variance=height_variance,
            draw=draws[link, DRAW_SPREAD],
        )

        if own["steps"]:
            resample(cloud, survivors(own), draws[link, DRAW_RESAMPLE], scratch, parents)
            _move(cloud, own, site, link_step, stretches, has_position, model)
        else:
            own["floor"] = site["floor"]
            own["peak"] = site["height"]
            own["first_probe"] = draws[link, DRAW_RESAMPLE]
        mapped = (map_table[episode], nearby[link, : found[link]])
        spawn(cloud, own, site, link_step, stretches, mapped, model)
        normalise(cloud, PARTICLES)

        own["x"] = here[X]
        own["y"] = here[Y]
        own["stray_height"] = 0
        own["steps"] += 1


@kernel
def _move(
    cloud: Floats,
    own: OneRecord,
    site: OneRecord,
    step: LinkStep,
    noise: NoiseStretches,
    has_position: bool,
    model: LobeModel,
) -> None:
    """Move the survivors. Their rates are drawn to the map's, as far as that is trusted."""
    width_noise, _, kick, wander = noise
    elapsed_s = step.elapsed_s
    width = site["width"]
    kept = survivors(own)
    map_steps = step.slope_x * (step.x - own["x"]) + step.slope_y * (step.y - own["y"])
    map_rate = F32(map_steps / elapsed_s)
    trust = 1 / (1 + step.map_variance / width**2) ** 2 if has_position else 0.0
    map_gain = F32(trust * min(model.map_rate_gain, MOST_MAP_GAIN_PER_S * elapsed_s))
    diffusion = width * math.sqrt(elapsed_s)
    kick_sd = F32(model.acceleration_sd * diffusion)
    wander_sd = F32(model.wander_sd * diffusion)
    for i in range(kept):
        cloud[RATE + i] += map_gain * (map_rate - cloud[RATE + i]) + kick_sd * kick[i]
        moved = cloud[DIRECTION + i] + cloud[RATE + i] * F32(elapsed_s)
        moved += wander_sd * wander[i]
        cloud[DIRECTION + i] = min(max(moved, F32(-0.5)), F32(step.end + 0.5))
    width_sd = F32(model.width_wander_sd + 1 / (WIDTH_WANDER_LOCKS + site["locks"]))
    most_width = F32(step.end / LEAST_WIDTHS_ON_LINE)
    for i in range(kept):
        changed = cloud[WIDTH + i] * (F32(1) + width_sd * width_noise[i])
        cloud[WIDTH + i] = min(max(changed, F32(LEAST_WIDTH)), most_width)
    _drift(cloud, kept, site["height"], step.height_variance, elapsed_s, model)
    if not math.isnan(own["map_direction"]):
        power = model.map_power * min(MAP_REPORTS_PER_S * elapsed_s, 1)
        _weigh_by_map(cloud, kept, own["map_direction"], step.map_variance, power)
    normalise(cloud, kept)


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
