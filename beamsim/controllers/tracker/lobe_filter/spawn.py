"""The particles that the lobe filter draws afresh at each step."""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, OneRecord, X, Y
from beamsim.controllers.tracker.lobe_filter.model import (
    GOLDEN,
    LobeModel,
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
)
from beamsim.controllers.tracker.lobe_filter.step import (
    LinkStep,
    NoiseStretches,
)
from beamsim.controllers.tracker.position_map import (
    VALUES,
)

NEW_PARTICLES = 16
# Scatters are in widths of the lobe.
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


@kernel
def survivors(own: OneRecord) -> int:
    """How many of a link's particles carry on from the last step. They come first in the cloud."""
    return PARTICLES - NEW_PARTICLES if own["steps"] else 0


@kernel
def spawn(
    cloud: Floats,
    own: OneRecord,
    site: OneRecord,
    step: LinkStep,
    noise: NoiseStretches,
    mapped: tuple[Floats, Ints],
    model: LobeModel,
) -> None:
    """Fill the cloud past its survivors: anywhere on the line, unless there is a better guess.

    `mapped` is the episode's table of the map, and the numbers of its entries near this user.
    """
    map_table, nearby = mapped
    width_noise, rate_noise, kick, _ = noise
    width = site["width"]
    kept = survivors(own)
    floor_variance = site["floor_variance"]
    if kept:
        early = EARLY_FLOOR_LOCKS / (EARLY_FLOOR_LOCKS + site["locks"])
        floor_variance = LEAST_FLOOR_VARIANCE + early
    new = PARTICLES - kept
    early = model.early_width_sd / (1 + site["locks"] / EARLY_WIDTH_LOCKS)
    log_width_sd = F32(LEAST_WIDTH_SD + early)
    for i in range(kept, PARTICLES):
        draw = step.draw + i * GOLDEN
        draw -= int(draw)
        parent = int(draw * kept)
        direction = draw * (step.end + 1) - 0.5
        rate = model.first_rate_sd * width * rate_noise[i]
        height = site["height"]
        weight = model.restart_chance if kept else 1.0
        if kept and own["stray_height"] and i % 2:  # half go to a reading off the lobe
            direction = own["stray_direction"] + STRAY_SCATTER * width * kick[i]
            rate = cloud[RATE + parent] + rate / KNOWN_RATE_SHRINK
            height = max(own["stray_height"], height)
            weight = 2 * model.stray_chance
        elif len(nearby) and i - kept < model.map_share * new:  # an entry of the map
            entry = nearby[int(draw * len(nearby))]
            direction = map_table[VALUES, entry] + MAP_SCATTER * width * kick[i]
            direction += step.slope_x * (step.x - map_table[X, entry])
            direction += step.slope_y * (step.y - map_table[Y, entry])
            rate = map_table[VALUES + 1, entry] + rate / KNOWN_RATE_SHRINK
        elif len(nearby):
            weight *= OFF_MAP_WEIGHT
        elif kept and i % 4 == 1:  # a quarter: the lobe that is followed may be a sidelobe
            scatter = SIDELOBE_SCATTER * width * width_noise[i - kept]
            direction = cloud[DIRECTION + parent] + scatter
            rate += cloud[RATE + parent]
        elif kept and i % 4:  # half: the user has turned back
            rate = rate / KNOWN_RATE_SHRINK - cloud[RATE + parent]
            gone = rate * step.elapsed_s * (1 + TURN_SCATTER * width_noise[i - kept])
            direction = cloud[DIRECTION + parent] + gone
            weight = 2 * model.turn_chance * step.elapsed_s * kept * cloud[WEIGHT + parent]
        cloud[DIRECTION + i] = min(max(float(direction), -0.5), float(step.end + 0.5))
        cloud[RATE + i] = rate
        cloud[WIDTH + i] = width * np.exp(width_noise[i] * log_width_sd)
        cloud[FLOOR + i] = own["floor"]
        cloud[HEIGHT + i] = height
        cloud[FLOOR_VAR + i] = floor_variance
        cloud[FLOOR_HEIGHT_COV + i] = 0
        cloud[HEIGHT_VAR + i] = step.height_variance
        cloud[WEIGHT + i] = weight / new
