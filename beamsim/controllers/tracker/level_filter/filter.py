"""`tracker`'s field: a Kalman filter over the levels of all beams, for any codebook and channel.

reading = level of the beam + level of the link + fading common to the report + noise

The beams' levels revert to a Gaussian field. An array's pattern is a product over its axes, and
so a sum in dB: most of the field is shared along rows and columns, and one probe speaks for many.
"""

import math

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Setup
from beamsim.controllers.tracker.direction_filter import Course, CourseModel
from beamsim.controllers.tracker.level_filter.model import SERVES_PROBE, UNRELATED, FieldModel
from beamsim.controllers.tracker.level_filter.predict import advance, recall
from beamsim.controllers.tracker.level_filter.probes import probes
from beamsim.learning.select import largest
from beamsim.source import RADIO_SCALE_DB

F32 = np.float32
NOISE, FADING, READINGS, HEARD = range(4)  # of `learnt`; a reset clears the last


class LevelField:
    """`mean[link, state]` and `covariance[link, state, state]`.

    The states are the beams, the link's level, the fading, and the gain of the course's peak. The
    covariance of a beam with one of the last three is kept only in the row of the latter.
    """

    def __init__(self, setup: Setup, model: FieldModel, course: CourseModel) -> None:
        layout, links = setup.layout, setup.episodes * setup.users
        self.beams = beams = int(layout.servable.sum())
        grid = layout.grid[:beams]
        axes = np.flatnonzero(np.ptp(grid, axis=0)) if np.ptp(grid, axis=0).any() else np.array([0])
        if len(axes) < 2:
            model = model._replace(axes=0.0)
        if setup.scale_db < RADIO_SCALE_DB:
            model = model._replace(**UNRELATED)
        if setup.serves_probe:
            model = model._replace(**SERVES_PROBE)
        along = np.exp(
            -((np.abs(layout.offset(grid[:, None], grid)[..., axes]) / model.reach) ** model.power)
        )
        likeness = along.prod(axis=-1) + model.axes * along.sum(axis=-1) / len(axes)
        likeness += model.own * np.eye(beams) + 1e-4  # products of tinier floats are slow
        self.likeness = (likeness / likeness[0, 0]).astype(F32)
        self.adjacent = layout.adjacent[:beams, :beams].astype(F32)
        self.members = np.eye(layout.count, beams, dtype=bool)  # [any beam, the beams in it]
        if layout.parent is not None:
            self.members |= layout.parent[:beams] == np.arange(layout.count)[:, None]
        self.base = np.zeros(beams, dtype=F32)
        if layout.u is not None and layout.v is not None:
            self.base -= model.boresight * (layout.u**2 + layout.v**2)[:beams]

        self.setup, self.model = setup, model
        self.course = Course(setup.episodes, setup.users, grid[:, axes], layout.wrap[axes], course)
        self.usual = np.zeros((setup.episodes, beams))  # how often each beam has led
        self.prior = np.zeros((links, beams), dtype=F32)
        self.mean = np.zeros((links, beams + 3), dtype=F32)
        self.covariance = np.zeros((links, beams + 3, beams + 3), dtype=F32)
        self.learnt = np.tile([model.noise, model.fading, 0, 0], (links, 1))
        self.ties = 0.01 * setup.streams.uniform(beams).reshape(-1, beams)
        self.reset(np.ones(links, dtype=bool))

    def reset(self, mask: Bools) -> None:
        """Start these links afresh. A trace of noise in their means breaks ties at random."""
        beams = self.beams
        self.mean[mask], self.covariance[mask] = 0, 0
        self.mean[mask, :beams], self.prior[mask] = self.base + self.ties[mask], self.base
        self.covariance[mask, :beams, :beams] = self.model.spread**2 * self.likeness
        self.covariance[mask, beams, beams] = 1e3
        self.mean[mask, -1], self.covariance[mask, -1, -1] = (
            self.model.gain,
            self.model.gain_spread**2,
        )
        self.learnt[mask, HEARD] = 0
        self.course.reset(mask)

    def advance(self, awake: Ints, elapsed_s: float, whereabouts: Floats | None) -> None:
        """Let time pass for the links that are `awake`."""
        if whereabouts is not None:
            looked = self.course.look(awake, elapsed_s, whereabouts)
            site = (self.usual, self.base, self.likeness, self.model.usual)
            recall(self.mean, self.prior, looked, *site)
        shift, layout = self.course.advance(awake, elapsed_s), (self.likeness, self.adjacent)
        state = (self.mean, self.covariance, self.learnt[:, FADING].copy(), awake)
        advance(*state, shift, self.prior, *layout, elapsed_s, self.model)

    def observe(self, awake: Ints, beams: Ints, levels: Floats, weaker: Bools) -> Floats:
        """Take in `[link, entry]` readings, and give each link's log-likelihood of them."""
        state = (self.mean, self.covariance, self.learnt, awake)
        evidence = _observe(*state, beams, levels, weaker, self.members, self.model)
        self.course.observe(awake, self.mean, evidence != 0)
        return evidence

    def probe(self, wanted: Ints, budget: int, pending: Ints, worth: float) -> Ints:
        """`[wanted link, budget]`: the probes that should most cut the loss, given `pending`."""
        if self.setup.serves_probe:
            beams = self.beams
            variance = self.covariance.diagonal(axis1=1, axis2=2)
            variance = (
                variance[:, :beams] + variance[:, [beams]] + 2 * self.covariance[:, beams, :beams]
            )
            index = self.mean[:, :beams] + self.model.optimism * np.sqrt(variance.clip(0))
            return index.argmax(axis=1)[wanted, None]
        state = (self.mean, self.covariance, self.learnt[:, NOISE].copy(), wanted)
        return probes(*state, budget, pending.copy(), worth, self.model.deep_noise)

    def leaders(self, wanted: Ints, ahead_s: float) -> Ints:
        """`[wanted link]`: the beam with the highest expected level, some time from now."""
        return self.course.leaders(wanted, self.mean, ahead_s)


@kernel
def _observe(
    mean: Floats,
    covariance: Floats,
    learnt: Floats,
    awake: Ints,
    beams: Ints,
    levels: Floats,
    weaker: Bools,
    members: Bools,
    model: FieldModel,
) -> Floats:
    count, states = members.shape[1], mean.shape[1]
    evidence, weights = np.zeros(len(mean)), np.empty(count)
    roots = np.empty((beams.shape[1] + 3, states), F32)  # the covariance loses roots' @ roots
    for link in awake:
        p, taken = covariance[link], 0
        for turn in range(2 * beams.shape[1]):  # the readings, and then the bounds
            entry, bound = turn % beams.shape[1], turn >= beams.shape[1]
            beam = beams[link, entry]
            if beam < 0 or weaker[link, entry] != bound:
                continue
            root = roots[taken]
            for j in range(states):
                root[j] = p[count, j] + p[count + 1, j]
            if beam < count:
                first, last, expected, weights[beam] = beam, beam + 1, float(mean[link, beam]), 1
            else:
                first, last, expected = 0, count, _mean_power(mean[link], members[beam], weights)
            for i in range(first, last):
                weight = F32(weights[i])
                if weight:
                    for j in range(count):
                        root[j] += weight * p[i, j]
                    for j in range(count, states):
                        root[j] += weight * p[j, i]
            for earlier in range(taken):
                shared = F32(_read(roots, earlier, weights, first, last))
                for j in range(states):
                    root[j] -= shared * roots[earlier, j]

            if not learnt[link, HEARD]:
                mean[link, count], learnt[link, HEARD] = levels[link, entry] - expected, 1
            top = mean[link, largest(mean, link, count)]
            level = levels[link, entry] - mean[link, count] - mean[link, count + 1]
            error = max(level, min(top - model.depth, expected)) - expected
            coarse = 1 + model.deep_noise * max(top - max(level, expected), 0) ** 2
            noise = learnt[link, NOISE] * coarse + model.wide_noise * (beam >= count)
            variance = max(_read(roots, taken, weights, first, last), 0) + noise
            surprise, worth = error / math.sqrt(variance), 1.0
            if bound:  # match the moments of the truncated normal
                if surprise > 2:
                    continue
                edge = max(surprise, -6.0)
                hazard = (
                    math.exp(-edge * edge / 2) / math.erfc(-edge / 2**0.5) * (2 / math.pi) ** 0.5
                )
                surprise, worth = -hazard, hazard * (hazard + edge)
            elif beam < count:
                tail = 1 + (level - expected) ** 2 / (5 * variance)
                evidence[link] -= 0.5 * math.log(variance * tail**6)
                fading = root[count + 1] ** 2 / learnt[link, FADING]
                slope = (min(surprise**2, 6) - 1) / coarse
                _learn(learnt[link], slope * model.learn_noise, noise / variance, fading / variance)
            step, scale = F32(surprise / math.sqrt(variance)), F32(math.sqrt(worth / variance))
            for j in range(states):
                mean[link, j] += step * root[j]
                root[j] *= scale
            taken += 1
        _downdate(p, roots, taken, count)
    return evidence


@kernel
def _read(rows: Floats, row: int, weights: Floats, first: int, last: int) -> float:
    """What a reading that weighs the beams from `first` to `last` sees of a vector of states."""
    total = float(rows[row, len(weights)] + rows[row, len(weights) + 1])
    for beam in range(first, last):
        total += weights[beam] * rows[row, beam]
    return total


@kernel
def _mean_power(mean: Floats, members: Bools, weights: Floats) -> float:
    """A wide beam's level: the mean power of its members. `weights` gets the gradient."""
    for beam in range(len(weights)):
        weights[beam] = 10 ** (min(max(mean[beam], -300), 300) / 10) if members[beam] else 0
    total = weights.sum()
    weights /= total
    return 10 * math.log10(total / members.sum())


@kernel
def _learn(learnt: Floats, step: float, noise: float, fading: float) -> None:
    """Raise or lower the noise and the fading, by their shares in a reading's variance."""
    learnt[READINGS] += 1
    step *= 1 + 400 / (20 + learnt[READINGS])
    learnt[NOISE] = max(learnt[NOISE] * math.exp(step * noise), 0.02)
    learnt[FADING] = max(learnt[FADING] * math.exp(step * fading), 1e-3)


@kernel
def _downdate(p: Floats, roots: Floats, count: int, beams: int) -> None:
    """p −= roots' @ roots, four rows to a pass over the matrix."""
    roots[count : count + 3] = 0
    for k in range(0, count, 4):
        for i in range(len(p)):
            a, b, c, d = roots[k, i], roots[k + 1, i], roots[k + 2, i], roots[k + 3, i]
            for j in range(beams):
                p[i, j] -= (
                    a * roots[k, j]
                    + b * roots[k + 1, j]
                    + c * roots[k + 2, j]
                    + d * roots[k + 3, j]
                )
    for k in range(count):
        for i in range(beams, len(p)):
            for j in range(beams, len(p)):
                p[i, j] -= roots[k, i] * roots[k, j]
