"""`tracker`'s lobe: a particle filter over one path that moves along a line of beams.

reading = floor + (height + jump) * shape((beam - place) / width) + noise

A particle holds a place, a rate and a width, and a Kalman filter over the floor, the height and
the jump, which lasts for one report. The site learns the usual values, the sidelobes and the noise.
"""

import math

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Setup
from beamsim.controllers.tracker.lobe_filter import predict, probes
from beamsim.controllers.tracker.lobe_filter.particles import (
    CLOUD,
    F32,
    FF,
    FH,
    FIRST_SITE,
    FLOOR,
    HEIGHT,
    HH,
    LINK,
    PARTICLES,
    PLACE,
    RATE,
    ROUGHNESS,
    SHAPE,
    SITE,
    USUAL_HEIGHT,
    WEIGHT,
    WIDTH,
    LobeModel,
    cell,
    normalise,
    weighted,
)
from beamsim.controllers.tracker.position_map import Records, SiteMap
from beamsim.streams import Streams

LOOK_S = 0.09  # between two looks at the site's notes
# The rows of a report's flat scratch: each particle's shape and noise at the beam read, the
# gradient of the log-likelihood in the log of the noise, and the jump with its covariances.
SHARE, NOISE, SLOPE, JUMP, FJ, HJ, JJ, SCRATCH = range(0, 8 * PARTICLES, PARTICLES)


class Lobe:
    """`particles[link]`, a flat cloud, with each episode's `SITE` and each link's `LINK`."""

    def __init__(self, setup: Setup, model: LobeModel, places: Floats) -> None:
        episodes, links = setup.episodes, setup.episodes * setup.users
        self.model, self.places = model, places.astype(F32)
        self.streams = setup.streams.child("lobe")
        self.particles = np.zeros((links, CLOUD), dtype=F32)
        self.sites = np.array([tuple(FIRST_SITE.values())] * episodes, SITE)
        self.links = np.zeros(links, LINK)
        self.shapes, self.gains = np.tile(SHAPE, (episodes, 1)), np.zeros((episodes, len(places)))
        self.residuals, self.beliefs = np.zeros((links, len(places))), np.zeros((links, 3))
        self.map, self.located = SiteMap(episodes, setup.users, 2, 1), setup.has_position
        # Each step reads a random stretch of these: far cheaper than drawing for every particle.
        draws = Streams(0, "particles", 1).normal(5, 8192)[0]
        student = draws[1] / np.sqrt(np.mean(draws[2:] ** 2, axis=0))
        noise = np.stack([draws[0], student.clip(-12, 12) / 1.5])
        self.noise = (noise - noise.mean(axis=1, keepdims=True)).astype(F32)

    def reset(self, mask: Bools) -> None:
        """Start these links afresh."""
        self.links[mask], self.residuals[mask], self.beliefs[mask] = 0, 0, 0
        self.map.reset(mask)

    def advance(self, awake: Ints, elapsed_s: float, true_s: float, whereabouts: Floats) -> None:
        """Let time pass for the links that are `awake`: `elapsed_s` by the lobe's own clock."""
        self.luck, self.whereabouts = self.streams.uniform(7).reshape(-1, 7), whereabouts
        self.residuals *= math.exp(-elapsed_s / self.model.ripple_s)
        if self.model.map_share:
            self.map.look(awake, whereabouts, true_s, LOOK_S, self.sites["width"].copy(), 1.0)
        seen = (self.map.rows, self.map.found, self.map.known, self.map.planes)
        predict.advance(
            *(self.particles, self.sites, self.links, awake, seen, whereabouts, self.located),
            *(self.places.max(), elapsed_s, self.luck, self.noise, self.model),
        )

    def observe(
        self, awake: Ints, beams: Ints, levels: Floats, weaker: Bools, age_s: float
    ) -> Floats:
        """Take in `[link, entry]` readings, and give each link's log-likelihood of them."""
        site = (self.particles, self.sites, self.links, self.shapes, self.gains, self.places)
        link = (self.residuals, self.beliefs, awake)
        evidence = _observe(*site, *link, beams, levels, weaker, age_s, self.model)
        self.map.add(self.whereabouts, self.beliefs)
        return evidence

    def probe(self, wanted: Ints, budget: int, worth: float) -> Ints:
        """`[wanted link, budget]`: the probes that should tell most about the place."""
        state = (self.particles, self.sites, self.links, self.shapes, self.places)
        return probes.probes(*state, wanted, budget, worth, self.luck, self.model)

    def leaders(self, wanted: Ints, ahead_s: float) -> Ints:
        """`[wanted link]`: the beam with the highest expected level, some time from now."""
        state = (self.particles, self.links, self.shapes, self.gains, self.places)
        return probes.leaders(*state, self.residuals, wanted, ahead_s)


@kernel
def _observe(
    particles: Floats,
    sites: Records,
    links: Records,
    shapes: Floats,
    gains: Floats,
    places: Floats,
    residuals: Floats,
    beliefs: Floats,
    awake: Ints,
    beams: Ints,
    levels: Floats,
    weaker: Bools,
    age_s: float,
    model: LobeModel,
) -> Floats:
    evidence, cells = np.zeros(len(links)), np.empty(PARTICLES, np.uint32)
    scratch = np.empty(SCRATCH, F32)
    for at in awake:
        episode = at * len(sites) // len(links)
        cloud, site, link, heard = particles[at], sites[episode], links[at], False
        jump, fading = (
            F32(model.jump * (site["height"] / USUAL_HEIGHT) ** 2),
            int(link["steps"]) % 8,
        )
        for i in range(PARTICLES):
            scratch[SLOPE + i] = scratch[JUMP + i] = scratch[FJ + i] = scratch[HJ + i] = 0
            scratch[JJ + i] = jump * F32(model.fade) if i & 7 == fading else jump
        for entry in range(beams.shape[1]):
            beam, level, bound = beams[at, entry], F32(levels[at, entry]), weaker[at, entry]
            if not 0 <= beam < len(places):
                continue
            aim, gain, noise = places[beam], F32(gains[episode, beam]), F32(site["noise"])
            for i in range(PARTICLES):
                then = cloud[PLACE + i] - cloud[RATE + i] * F32(age_s)
                cells[i] = cell((aim - then) / cloud[WIDTH + i])
            for i in range(PARTICLES):
                scratch[SHARE + i] = shapes[episode, cells[i]]
                scratch[NOISE + i] = noise * ROUGHNESS[cells[i]]
            _update(cloud, scratch, level, gain, bound)
            likelihood = normalise(cloud, PARTICLES)
            if not bound:
                evidence[at], heard = evidence[at] + math.log(likelihood), True
        beliefs[at, 0] = 0
        if not heard:
            continue

        step = model.learn_noise * (1 + model.first_learning / (1 + site["locks"] / 50))
        step = min(max(step * weighted(cloud, scratch, SLOPE), -1.0), 1.0)
        site["noise"] = max(site["noise"] * math.exp(step), model.least_noise)
        place, rate, width = (
            weighted(cloud, cloud, PLACE),
            weighted(cloud, cloud, RATE),
            weighted(cloud, cloud, WIDTH),
        )
        floor, height = weighted(cloud, cloud, FLOOR), max(weighted(cloud, cloud, HEIGHT), 1)
        for i in range(PARTICLES):
            scratch[SHARE + i] = (cloud[PLACE + i] - F32(place)) ** 2
        peak, doubt = height + weighted(cloud, scratch, JUMP), weighted(cloud, scratch, SHARE)
        lock = 1 / (1 + 4 * doubt / width**2) ** 2  # 1 when the place is certain
        link["floor"], link["peak"] = floor, max(peak, 1)
        beliefs[at, 1], beliefs[at, 2] = place, rate
        beliefs[at, 0] = (lock > 0.2) * lock * height**2
        real = min(model.ripple * (site["height"] / USUAL_HEIGHT) ** 2 / site["noise"], 1)
        for entry in range(beams.shape[1]):
            beam, above = beams[at, entry], levels[at, entry] - floor
            if not 0 <= beam < len(places) or weaker[at, entry]:
                continue
            offset = (places[beam] - place + rate * age_s) / width
            if abs(offset) > 1.5 and above > max(0.9 * height, link["sighting"]):
                link["sighted"], link["sighting"] = places[beam], above
            share = shapes[episode, cell(offset)]
            error = above - share * (peak + gains[episode, beam])
            residuals[at, beam] += real * (error - residuals[at, beam])
            error = lock * min(max(error / site["height"], -0.3), 0.3)
            gains[episode, beam] += model.learn_gain * error * site["height"] * share
            if abs(offset) > 1.3:  # the main lobe keeps its shape, which defines the width
                _reshape(shapes[episode], int(cell(offset)), float(error), model.learn_shape)

        site["locks"] += lock
        step = lock / min(site["locks"] + 3, 300)
        site["width"] += min(3 * step, 1) * (width - site["width"])
        site["height"] += step * (height - site["height"])
        miss = (floor - site["floor"]) ** 2 + 0.1
        site["floor_variance"] += step * (miss - site["floor_variance"])
        site["floor"] += step * (floor - site["floor"])
        if not math.isnan(link["mapped"]):
            miss = min((place - link["mapped"]) ** 2, 9 * site["map_variance"] + 1)
            site["map_variance"] += 0.01 * lock * (miss - site["map_variance"])
    return evidence


@kernel
def _reshape(shape: Floats, centre: int, error: float, step: float) -> None:
    """Move a stretch of the site's shape towards a reading, and a little to the first guess."""
    for near in range(max(centre - 12, 0), min(centre + 13, len(shape))):
        pull = error + 0.2 * (SHAPE[near] - shape[near])
        shape[near] += step * pull * (1 - abs(near - centre) / 13)


@kernel
def _update(
    cloud: Floats, scratch: Floats, level: np.float32, gain: np.float32, bound: bool
) -> None:
    """One reading in every particle's Kalman filter, with Student's t of 5 degrees for its error.

    A bound counts only against the particles that expect more.
    """
    for i in range(PARTICLES):
        s, noise = scratch[SHARE + i], scratch[NOISE + i]
        f = cloud[FF + i] + s * (cloud[FH + i] + scratch[FJ + i])
        h = cloud[FH + i] + s * (cloud[HH + i] + scratch[HJ + i])
        j = scratch[FJ + i] + s * (scratch[HJ + i] + scratch[JJ + i])
        precision = F32(1) / (max(f + s * (h + j), F32(0)) + noise)
        error = level - cloud[FLOOR + i] - s * (cloud[HEIGHT + i] + scratch[JUMP + i] + gain)
        idle = bound & (error > 0)
        error = F32(0) if idle else error
        fit = F32(1) / (F32(1) + min(error * error * precision, F32(1e4)) * F32(0.2))
        k = F32(0) if idle else precision * min(F32(1), F32(2) * fit)
        cloud[WEIGHT + i] *= fit * fit * fit * (F32(1) if bound else np.sqrt(precision))
        scratch[SLOPE + i] += F32(0) if bound else (F32(5) - F32(6) * fit) * noise * precision
        cloud[FLOOR + i] += k * f * error
        cloud[HEIGHT + i] += k * h * error
        scratch[JUMP + i] += k * j * error
        cloud[FF + i] -= k * f * f
        cloud[FH + i] -= k * f * h
        cloud[HH + i] -= k * h * h
        scratch[FJ + i] -= k * j * f
        scratch[HJ + i] -= k * j * h
        scratch[JJ + i] -= k * j * j
