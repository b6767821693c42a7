"""What `tracker`'s particles would serve, and what they would probe."""

import math

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.lobe_filter.particles import (
    F32,
    FF,
    GOLDEN,
    HEIGHT,
    HH,
    MOST_BEAMS,
    PARTICLES,
    PLACE,
    RATE,
    ROUGHNESS,
    USUAL_HEIGHT,
    WEIGHT,
    WIDTH,
    LobeModel,
    cell,
    weighted,
)
from beamsim.controllers.tracker.position_map import Records
from beamsim.learning.select import largest

SCENES = 9  # the particles that a choice of probes weighs
OPENING = 12  # the first probes of a user whom the map cannot place are spread evenly
MOST_SCOUTS = 0.35  # of the probes
# Where the rows of a flat scratch start, after a row for each scene. See `cloud.py` for why.
ROW = MOST_BEAMS + 16
SWING, BASE, LEVEL, NOISE, SPREAD, APPEAL, WORK = range(SCENES * ROW, (SCENES + 7) * ROW, ROW)


@kernel
def leaders(
    particles: Floats,
    links: Records,
    shapes: Floats,
    gains: Floats,
    places: Floats,
    residuals: Floats,
    wanted: Ints,
    ahead_s: float,
) -> Ints:
    """`[wanted link]`: the beam with the highest expected level, some time after the last step."""
    out, end = np.empty(len(wanted), np.int64), F32(places.max())
    mass, quarters = np.zeros(4 * int(end + 2), F32), np.empty(PARTICLES, np.uint32)
    levels = np.empty((1, len(places)), F32)
    likely = np.empty((2, PARTICLES), F32)  # the place and the mass of some quarter steps
    for answer, at in enumerate(wanted):
        episode, cloud = at * len(shapes) // len(links), particles[at]
        for i in range(PARTICLES):
            place = cloud[PLACE + i] + cloud[RATE + i] * F32(ahead_s) + F32(0.625)
            quarters[i] = F32(4) * min(max(place, F32(0)), end + F32(1))
        for i in range(PARTICLES):
            mass[quarters[i]] += cloud[WEIGHT + i]
        count, low, high = 0, end, F32(0)
        for quarter in quarters:
            if mass[quarter] > 0.003:
                likely[0, count], likely[1, count] = quarter / 4 - 0.5, mass[quarter]
                low, high = min(low, likely[0, count]), max(high, likely[0, count])
                count += 1
            mass[quarter] = 0
        width = F32(max(weighted(cloud, cloud, WIDTH), 0.4))
        for beam in range(len(places)):
            levels[0, beam] = residuals[at, beam]
        for beam in range(len(places)):
            if low - F32(2) * width < places[beam] < high + F32(2) * width:
                share = F32(0)
                for k in range(count):
                    offset = (places[beam] - likely[0, k]) / width
                    if abs(offset) < 2:
                        share += likely[1, k] * shapes[episode, cell(offset)]
                levels[0, beam] += share * (links[at]["peak"] + gains[episode, beam])
        out[answer] = largest(levels, 0, len(places))
    return out


@kernel
def _scenes(cloud: Floats, luck: float, mass: Floats, heaviest: Ints, scenes: Ints) -> None:
    """Pick particles by the mass of each half step, to the power 7/8, which favours doubts."""
    mass[:], heaviest[:] = 0, 0
    for i in range(PARTICLES):
        half, weight = np.uint32(F32(2) * cloud[PLACE + i] + F32(1)), cloud[WEIGHT + i]
        if not mass[half] or weight > cloud[WEIGHT + heaviest[half]]:
            heaviest[half] = i
        mass[half] += weight
    for place in range(len(mass)):
        mass[place] /= np.sqrt(np.sqrt(np.sqrt(mass[place] + F32(1e-12))))
    total = F32(0)
    for place in range(len(mass)):
        total = mass[place] = total + mass[place]
    place, stride = 0, total * 0.9999 / SCENES
    for scene in range(SCENES):
        while mass[place] <= (scene + luck) * stride:
            place += 1
        scenes[scene] = heaviest[place]


@kernel
def probes(
    particles: Floats,
    sites: Records,
    links: Records,
    shapes: Floats,
    places: Floats,
    wanted: Ints,
    budget: int,
    worth: float,
    luck: Floats,
    model: LobeModel,
) -> Ints:
    """Take a few particles as scenes, and probe where they differ most, given the probes before.

    The first rows of `work` are a square root of the covariance of the readings: one for each
    scene, then the height and the floor, which a probe must see through but are not worth knowing.
    """
    count, end = len(places), places.max()
    out, work = np.full((len(wanted), budget), -1), np.empty(WORK, F32)
    score, cells = np.empty((1, count), F32), np.empty(count, np.uint32)
    mass, heaviest = np.empty(2 * int(end + 2), F32), np.empty(2 * int(end + 2), np.uint32)
    scenes, seen = np.empty(SCENES, np.uint32), np.empty(SCENES + 2, F32)
    for answer, at in enumerate(wanted):
        episode, cloud = at * len(sites) // len(particles), particles[at]
        site, link = sites[episode], links[at]
        _scenes(cloud, luck[at, 6], mass, heaviest, scenes)
        _draw(work, cloud, scenes, shapes[episode], places, site["noise"], cells)
        for beam in range(count):
            score[0, beam] = work[LEVEL + beam]
        leader, regret = largest(score, 0, count), 0.0
        for row in range(0, SWING if worth else 0, ROW):
            regret += (work[row : row + count].max() - work[row + leader]) / SCENES
        middle = scenes[SCENES // 2]
        swing = model.jump / USUAL_HEIGHT**2 + abs(cloud[HH + middle]) / site["height"] ** 2
        greed = model.greed * (min(budget, 4) + 1) * USUAL_HEIGHT / site["height"]
        floor = abs(cloud[FF + middle])
        _spread(work, count, F32(swing**0.5), F32(floor**0.5), F32(greed), work[LEVEL + leader])

        scouting = (
            model.scout * budget * (1 + model.first_scout / (1 + site["locks"] / model.scout_locks))
        )
        for turn in range(min(budget, count)):
            if regret < turn * worth:
                break
            link["probes"] += min(scouting, MOST_SCOUTS)
            spent, aim = (link["steps"] - 1) * budget + turn, np.nan
            if spent < OPENING and math.isnan(link["mapped"]):
                aim = (link["opening"] + GOLDEN * spent) % 1 * end
            elif link["probes"] >= 1:
                # Most scouts go to a first sidelobe, in case the lobe held is itself one.
                link["probes"], where = link["probes"] % 1, (luck[at, 5] + GOLDEN * turn) % 1
                away = math.copysign(2.2 + 100 * where % 1.5, where - 0.7)
                aim = places[leader] + away * site["width"]
                aim = aim if where > 0.4 and 0 <= aim <= end else 10 * where % 1 * end
            if math.isnan(aim):
                blur = F32(1 if turn == budget - 1 else 0.2)  # a later probe may reveal the height
                for beam in range(count):
                    swung, base = work[SWING + beam], work[BASE + beam]
                    unclear = work[NOISE + beam] + blur * (swung * swung + base * base)
                    score[0, beam] = work[APPEAL + beam] * work[SPREAD + beam] / unclear
            else:
                for beam in range(count):
                    score[0, beam] = -abs(places[beam] - F32(aim))
            for earlier in range(turn):
                score[0, out[answer, earlier]] = -np.inf
            out[answer, turn] = chosen = largest(score, 0, count)
            if turn < budget - 1:
                _condition(work, count, chosen, seen)
    return out


@kernel
def _draw(
    work: Floats,
    cloud: Floats,
    scenes: Ints,
    shape: Floats,
    places: Floats,
    noise: float,
    cells: Ints,
) -> None:
    """Each scene's level at every beam, their mean, and the noise, for which a third suffice."""
    count, share = len(places), F32(noise * 3 / SCENES)
    for beam in range(count):
        work[NOISE + beam] = 0
    for scene in range(SCENES):
        i = scenes[scene]
        place, narrow, height = cloud[PLACE + i], F32(1) / cloud[WIDTH + i], cloud[HEIGHT + i]
        for beam in range(count):
            cells[beam] = cell((places[beam] - place) * narrow)
        for beam in range(count):
            work[np.uint32(scene * ROW + beam)] = height * shape[cells[beam]]
        for beam in range(count if scene % 3 == 1 else 0):
            work[NOISE + beam] += ROUGHNESS[cells[beam]] * share
    for beam in range(count):
        total = F32(0)
        for scene in range(SCENES):
            total += work[scene * ROW + beam]
        work[LEVEL + beam] = total * F32(1 / SCENES)


@kernel
def _spread(work: Floats, count: int, swing: F32, floor: F32, greed: F32, top: F32) -> None:
    """Turn the scenes into roots, and find each reading's variance and each beam's appeal."""
    for beam in range(count):
        level = work[LEVEL + beam]
        total = work[NOISE + beam] + level * level * swing * swing + floor * floor
        for scene in range(SCENES):
            root = (work[scene * ROW + beam] - level) * F32(SCENES**-0.5)
            work[scene * ROW + beam], total = root, total + root * root
        work[SWING + beam], work[BASE + beam], work[SPREAD + beam] = level * swing, floor, total
        appeal = F32(1) / (F32(1) + (top - level) * greed / F32(16))
        for _ in range(4):  # about exp(−greed × shortfall)
            appeal *= appeal
        work[APPEAL + beam] = appeal


@kernel
def _condition(work: Floats, count: int, chosen: int, seen: Floats) -> None:
    """Potter's update of the roots, and of the readings' variances, for a reading of one beam."""
    variance = work[SPREAD + chosen]
    step, precision = (
        F32(1) / (variance + np.sqrt(variance * work[NOISE + chosen])),
        F32(1) / variance,
    )
    for root in range(SCENES + 2):
        seen[root] = work[root * ROW + chosen]
    for beam in range(count):
        shared = F32(0)
        for root in range(SCENES + 2):
            shared += seen[root] * work[root * ROW + beam]
        for root in range(SCENES + 2):
            work[root * ROW + beam] -= step * shared * seen[root]
        work[SPREAD + beam] = max(
            work[SPREAD + beam] - shared * shared * precision, work[NOISE + beam]
        )
