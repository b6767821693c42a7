"""What the lobe filter learns of a site from each report."""

import math
from typing import NamedTuple

from beamsim.arrays import Floats, kernel
from beamsim.controllers.tracker.inputs import OneRecord
from beamsim.controllers.tracker.lobe_filter.model import FIRST_PATTERN, LobeModel

EARLY_LEARNING_LOCKS = 50  # `early_learning` halves after these
MOST_LOG_NOISE_STEP = 1.0
FIRST_GUESS_LOCKS = 3  # what the site's first guesses are worth
MEMORY_LOCKS = 300  # and how many its running means remember
WIDTH_SPEEDUP = 3  # the width is learnt this much faster
LEAST_FLOOR_VARIANCE = 0.1
MAP_LEARNING_RATE = 0.01
MOST_MAP_ERROR = 9  # in variances: a larger squared error teaches no more
PATTERN_REACH = 13  # entries of the table: a reading's effect falls to nothing over these
FIRST_PATTERN_PULL = 0.2


class LobeEstimate(NamedTuple):
    """The weighted means of a link's particles."""

    direction: float
    width: float
    floor: float
    height: float
    lock: float  # 1 when the direction is certain, and towards 0 as it is lost


@kernel
def learn_noise(site: OneRecord, gradient: float, model: LobeModel) -> None:
    """Step the logarithm of the noise's variance along the `gradient` of the log-likelihood."""
    early = model.early_learning / (1 + site["locks"] / EARLY_LEARNING_LOCKS)
    rate = model.noise_learning_rate * (1 + early)
    step = min(max(rate * gradient, -MOST_LOG_NOISE_STEP), MOST_LOG_NOISE_STEP)
    site["noise_variance"] = max(
        site["noise_variance"] * math.exp(step), model.least_noise_variance
    )


@kernel
def learn_site(site: OneRecord, lobe: LobeEstimate, map_direction: float) -> None:
    """Move the site's running means towards one link's lobe, as far as that is locked."""
    site["locks"] += lobe.lock
    step = lobe.lock / min(site["locks"] + FIRST_GUESS_LOCKS, MEMORY_LOCKS)
    site["width"] += min(WIDTH_SPEEDUP * step, 1) * (lobe.width - site["width"])
    site["height"] += step * (lobe.height - site["height"])
    squared_error = (lobe.floor - site["floor"]) ** 2 + LEAST_FLOOR_VARIANCE
    site["floor_variance"] += step * (squared_error - site["floor_variance"])
    site["floor"] += step * (lobe.floor - site["floor"])
    if not math.isnan(map_direction):
        variance = site["map_variance"]
        squared_error = min((lobe.direction - map_direction) ** 2, MOST_MAP_ERROR * variance + 1)
        site["map_variance"] += MAP_LEARNING_RATE * lobe.lock * (squared_error - variance)


@kernel
def learn_pattern(pattern: Floats, centre: int, error: float, rate: float) -> None:
    """Move the pattern about `centre` towards a reading, and a little towards the first guess."""
    first = max(centre - PATTERN_REACH + 1, 0)
    for index in range(first, min(centre + PATTERN_REACH, len(pattern))):
        pull = error + FIRST_PATTERN_PULL * (FIRST_PATTERN[index] - pattern[index])
        pattern[index] += rate * pull * (1 - abs(index - centre) / PATTERN_REACH)
