"""The beams that the lobe filter would probe."""

import math

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, Records
from beamsim.controllers.tracker.lobe_filter.hypotheses import (
    BINS_PER_STEP,
    FACTORS,
    FLOOR_FACTOR,
    HEIGHT_FACTOR,
    HYPOTHESES,
    LEVEL,
    NOISE,
    PREFERENCE,
    ROW,
    VARIANCE,
    WORK_SIZE,
    condition,
    fill_levels,
    pick,
    to_factors,
)
from beamsim.controllers.tracker.lobe_filter.model import (
    DRAW_HYPOTHESES,
    DRAW_SPREAD,
    GOLDEN,
    USUAL_HEIGHT,
    LobeModel,
    LobeState,
)
from beamsim.controllers.tracker.lobe_filter.particles import FLOOR_VAR, HEIGHT_VAR
from beamsim.learning.select import largest

SEARCH_PROBES = 12  # the first probes of a user whom the map cannot place are spread evenly
MOST_GREEDY_BUDGET = 4  # the greed grows with the budget up to here
UNRESOLVED_SHARE = 0.2  # of the height's and floor's variance, if a later probe may reveal them

MOST_SCOUT_SHARE = 0.35  # of the probes
# One uniform draw places a scout: below the first of these anywhere, then at the lower sidelobe,
# and above the second at the upper one. Its later digits say where exactly.
SCOUT_ANYWHERE = 0.4
SCOUT_LOWER = 0.7
SIDELOBE_FROM_WIDTHS = 2.2
SIDELOBE_SPAN_WIDTHS = 1.5


@kernel
def choose_probes(
    state: LobeState, links: Ints, budget: int, least_gain: float, draws: Floats, constants: Records
) -> Ints:
    """Probe strong beams on which the hypotheses differ most, given the probes chosen before.

    A new user's first probes search the line instead, and a share of later ones are scouts.
    """
    model: LobeModel = constants[0]
    particles, records, _, sites, patterns, _, grid, end = state
    users = len(records) // len(sites)
    beams = len(grid)
    chosen = np.full((len(links), budget), -1)
    work = np.empty(WORK_SIZE, F32)
    score = np.empty((1, beams), F32)
    indices = np.empty(beams, np.uint32)
    histogram = np.empty(BINS_PER_STEP * int(end + 2), F32)
    heaviest = np.empty(len(histogram), np.uint32)
    picked = np.empty(HYPOTHESES, np.uint32)
    loadings = np.empty(FACTORS, F32)
    for row, link in enumerate(links):
        episode = link // users
        cloud = particles[link]
        own = records[link]
        site = sites[episode]
        pick(cloud, draws[link, DRAW_HYPOTHESES], histogram, heaviest, picked)
        fill_levels(work, cloud, picked, patterns[episode], grid, site["noise_variance"], indices)
        for beam in range(beams):
            score[0, beam] = work[LEVEL + beam]
        best = largest(score, 0, beams)
        expected_loss = 0.0  # of serving `best`: the most that probing could gain
        if least_gain:
            for start in range(0, HYPOTHESES * ROW, ROW):
                top = work[start]
                for beam in range(beams):
                    top = max(top, work[start + beam])
                expected_loss += (top - work[start + best]) / HYPOTHESES

        middle = picked[HYPOTHESES // 2]
        relative_variance = model.fading_variance / USUAL_HEIGHT**2
        relative_variance += abs(cloud[HEIGHT_VAR + middle]) / site["height"] ** 2
        floor_sd = F32(abs(cloud[FLOOR_VAR + middle]) ** 0.5)
        greed = model.greed * (min(budget, MOST_GREEDY_BUDGET) + 1) * USUAL_HEIGHT / site["height"]
        to_factors(
            work, beams, F32(relative_variance**0.5), floor_sd, F32(greed), work[LEVEL + best]
        )
        early = model.early_scouts / (1 + site["locks"] / model.early_scouts_locks)
        scout_share = min(model.scout_share * budget * (1 + early), MOST_SCOUT_SHARE)

        for turn in range(min(budget, beams)):
            if expected_loss < turn * least_gain:
                break
            own["scout_credit"] += scout_share
            spent = (own["steps"] - 1) * budget + turn
            aim = np.nan
            if spent < SEARCH_PROBES and math.isnan(own["map_direction"]):
                aim = (own["first_probe"] + GOLDEN * spent) % 1 * end
            elif own["scout_credit"] >= 1:
                own["scout_credit"] %= 1
                draw = (draws[link, DRAW_SPREAD] + GOLDEN * turn) % 1
                aim = _scout_direction(draw, grid[best], site["width"], end)

            if math.isnan(aim):  # a reading's variance, over the part that is not about direction
                unresolved = F32(1 if turn == budget - 1 else UNRESOLVED_SHARE)
                for beam in range(beams):
                    height = work[HEIGHT_FACTOR + beam]
                    floor = work[FLOOR_FACTOR + beam]
                    nuisance = work[NOISE + beam] + unresolved * (height * height + floor * floor)
                    score[0, beam] = work[PREFERENCE + beam] * work[VARIANCE + beam] / nuisance
            else:
                for beam in range(beams):
                    score[0, beam] = -abs(grid[beam] - F32(aim))
            for earlier in range(turn):
                score[0, chosen[row, earlier]] = -np.inf
            chosen[row, turn] = largest(score, 0, beams)
            if turn < budget - 1:
                condition(work, beams, chosen[row, turn], loadings)
    return chosen


@kernel
def _scout_direction(draw: float, lobe_direction: float, width: float, end: F32) -> float:
    """Most scouts go to a first sidelobe, in case the lobe that is followed is itself one."""
    widths = SIDELOBE_FROM_WIDTHS + (100 * draw) % SIDELOBE_SPAN_WIDTHS
    sidelobe = lobe_direction + math.copysign(widths, draw - SCOUT_LOWER) * width
    if draw > SCOUT_ANYWHERE and 0 <= sidelobe <= end:
        return sidelobe
    return float((10 * draw) % 1 * end)
