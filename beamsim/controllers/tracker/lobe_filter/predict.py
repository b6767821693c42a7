"""How `tracker`'s particles move between two reports, and where new ones come from."""

import math

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.lobe_filter.particles import (
    CLOUD,
    F32,
    FF,
    FH,
    FLOOR,
    GOLDEN,
    HEIGHT,
    HH,
    PARTICLES,
    PLACE,
    RATE,
    USUAL_HEIGHT,
    WEIGHT,
    WIDTH,
    LobeModel,
    normalise,
    resample,
)
from beamsim.controllers.tracker.position_map import (
    AWAY_M,
    SLOPE_X,
    SLOPE_Y,
    VALUES,
    Records,
    X,
    Y,
    mapped,
)

NEWCOMERS = 16  # the particles that are drawn afresh at each step


@kernel
def advance(
    particles: Floats,
    sites: Records,
    links: Records,
    awake: Ints,
    site_map: tuple[Floats, Ints, Ints, Floats],
    whereabouts: Floats,
    located: bool,
    end: float,
    elapsed_s: float,
    luck: Floats,
    noise: Floats,
    model: LobeModel,
) -> None:
    """One step of every link. `noise` is a row of normal draws and a row with heavy tails."""
    spare, parents = np.empty(CLOUD, F32), np.empty(PARTICLES, np.uint32)
    notes, found, counts, planes = site_map
    for at in awake:
        episode = at * len(sites) // len(links)
        cloud, site, link, here = particles[at], sites[episode], links[at], whereabouts[at]
        width, known = site["width"], counts[at]
        link["mapped"], slope_x, slope_y, doubt = np.nan, 0.0, 0.0, np.inf
        if known:
            link["mapped"] = mapped(planes, at, 0, here[X], here[Y])
            slope_x, slope_y = planes[at, 0, SLOPE_X], planes[at, 0, SLOPE_Y]
            doubt = site["map_variance"] + (0.3 * width) ** 2 * (1 + planes[at, 0, AWAY_M] ** 2)
        normal, other = _stretch(noise, 0, luck[at, 0]), _stretch(noise, 0, luck[at, 1])
        push, shove = _stretch(noise, 1, luck[at, 2]), _stretch(noise, 1, luck[at, 3])
        # While the site is new, its height and width are little more than guesses.
        spread = (model.height_spread * site["height"] / USUAL_HEIGHT) ** 2
        spread *= 1 + model.first_height / (1 + site["locks"] / model.height_locks)

        old = PARTICLES - NEWCOMERS if link["steps"] else 0
        if old:
            resample(cloud, old, luck[at, 4], spare, parents)
            moved = slope_x * (here[X] - link["x"]) + slope_y * (here[Y] - link["y"])
            trust = located / (1 + doubt / width**2) ** 2
            follow = F32(trust * min(model.map_rate, 5 * elapsed_s))
            implied, step = F32(moved / elapsed_s), width * math.sqrt(elapsed_s)
            pushed, shoved = F32(model.acceleration * step), F32(model.wander * step)
            for i in range(old):
                cloud[RATE + i] += follow * (implied - cloud[RATE + i]) + pushed * push[i]
                place = cloud[PLACE + i] + cloud[RATE + i] * F32(elapsed_s) + shoved * shove[i]
                cloud[PLACE + i] = min(max(place, F32(-0.5)), F32(end + 0.5))
            stretch = F32(model.width_wander + 1 / (20 + site["locks"]))
            for i in range(old):
                wider = cloud[WIDTH + i] * (F32(1) + stretch * normal[i])
                cloud[WIDTH + i] = min(max(wider, F32(0.4)), F32(end / 6))
            _drift(cloud, old, site["height"], spread, elapsed_s, model)
            if known:
                _pull(cloud, old, link["mapped"], doubt, model.map_pull * min(10 * elapsed_s, 1))
            normalise(cloud, old)
        else:
            link["floor"], link["peak"] = site["floor"], site["height"]
            link["opening"] = luck[at, 4]

        new, unsure = PARTICLES - old, F32(0.03 + model.first_width / (1 + site["locks"] / 30))
        for i in range(old, PARTICLES):
            where = luck[at, 5] + i * GOLDEN
            where -= int(where)
            parent = int(where * old)
            place, rate = where * (end + 1) - 0.5, model.speed * width * other[i]
            height, weight = site["height"], model.restart if old else 1.0
            if old and link["sighting"] and i % 2:
                place = link["sighted"] + 0.7 * width * push[i]
                rate = cloud[RATE + parent] + rate / 3
                height, weight = max(link["sighting"], height), 2 * model.sighting
            elif known and i - old < model.map_share * new:
                note = found[at, int(where * known)]
                place = notes[episode, VALUES, note] + 0.5 * width * push[i]
                place += slope_x * (here[X] - notes[episode, X, note])
                place += slope_y * (here[Y] - notes[episode, Y, note])
                rate = notes[episode, VALUES + 1, note] + rate / 3
            elif known:
                weight *= 0.3
            elif old and i % 4 == 1:  # the lobe beside a sidelobe that is held
                place = cloud[PLACE + parent] + 2.5 * width * normal[i - old]
                rate += cloud[RATE + parent]
            elif old and i % 4:  # the user has turned back
                rate = rate / 3 - cloud[RATE + parent]
                place = cloud[PLACE + parent] + rate * elapsed_s * (1 + 0.5 * normal[i - old])
                weight = 2 * model.turn * elapsed_s * old * cloud[WEIGHT + parent]
            cloud[PLACE + i], cloud[RATE + i] = min(max(place, -0.5), end + 0.5), rate
            cloud[WIDTH + i] = width * np.exp(normal[i] * unsure)
            cloud[HEIGHT + i], cloud[HH + i], cloud[FH + i] = height, spread, 0
            cloud[FLOOR + i], cloud[WEIGHT + i] = link["floor"], weight / new
            cloud[FF + i] = 0.2 + 100 / (100 + site["locks"]) if old else site["floor_variance"]
        normalise(cloud, PARTICLES)
        link["x"], link["y"], link["sighting"] = here[X], here[Y], 0
        link["steps"] += 1


@kernel
def _stretch(noise: Floats, row: int, luck: float) -> Floats:
    return noise[row, int(luck * (noise.shape[1] - PARTICLES)) :]


@kernel
def _drift(
    cloud: Floats, count: int, height: float, spread: float, elapsed_s: float, model: LobeModel
) -> None:
    """The height reverts to the site's, with variance `spread`, and the floor wanders."""
    kept, usual = F32(math.exp(-elapsed_s / model.height_s)), F32(height)
    wander = F32(model.floor_drift * elapsed_s * (height / USUAL_HEIGHT) ** 2)
    for i in range(count):
        cloud[HEIGHT + i] = max(usual + kept * (cloud[HEIGHT + i] - usual), F32(1))
        cloud[HH + i] = kept * kept * (cloud[HH + i] - F32(spread)) + F32(spread)
        cloud[FH + i] *= kept
        cloud[FF + i] += wander


@kernel
def _pull(cloud: Floats, count: int, place: float, variance: float, power: float) -> None:
    """Weigh by the map: about (1 + miss) ** −power, whose tails let readings overrule it."""
    for i in range(count):
        miss = (cloud[PLACE + i] - F32(place)) ** 2 * F32(0.25 / variance)
        cloud[WEIGHT + i] /= F32(1) + F32(2 * power) * (np.sqrt(F32(1) + miss) - F32(1))
