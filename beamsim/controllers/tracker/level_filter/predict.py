"""How `tracker`'s field changes between two reports."""

import math

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.level_filter.model import FieldModel
from beamsim.learning.select import largest

F32 = np.float32


@kernel
def recall(
    mean: Floats,
    prior: Floats,
    links: Ints,
    usual: Floats,
    base: Floats,
    likeness: Floats,
    lift: float,
) -> None:
    """Count each link's leader, and raise the prior of beams like those that lead on its site."""
    beams = len(base)
    fresh = np.empty(beams, F32)
    for link in links:
        episode = link * len(usual) // len(mean)
        usual[episode, largest(mean, link, beams)] += 1
        scale = lift / (usual[episode].sum() + 10)
        for beam in range(beams):
            fresh[beam] = base[beam]
        for beam in range(beams):
            share = F32(scale * usual[episode, beam])
            for other in range(beams if share > 0.02 else 0):
                fresh[other] += share * likeness[beam, other]
        for beam in range(beams):
            mean[link, beam] += fresh[beam] - prior[link, beam]
            prior[link, beam] = fresh[beam]


@kernel
def advance(
    mean: Floats,
    covariance: Floats,
    fadings: Floats,
    awake: Ints,
    shift: Floats,
    prior: Floats,
    likeness: Floats,
    adjacent: Floats,
    elapsed_s: float,
    model: FieldModel,
) -> None:
    """The levels revert to their prior, and follow the course's `shift` times the gain."""
    beams = len(likeness)
    level, fading, gain = beams, beams + 1, beams + 2
    lever, lasts = np.empty(beams, F32), F32(math.exp(-elapsed_s / model.gain_s))
    turns = elapsed_s * model.drift
    kept = F32(math.exp(-turns))
    fresh = F32(-math.expm1(-2 * turns) * model.spread**2)
    moved = F32(min(elapsed_s * model.motion, 1) * model.spread**2)
    for link in awake:
        leader, p, moves = largest(mean, link, beams), covariance[link], shift[link]
        gained, gain_variance = mean[link, gain], p[gain, gain]
        for i in range(beams):
            lever[i] = kept * p[gain, i] + F32(0.5) * moves[i] * gain_variance
        for i in range(beams):
            rest = prior[link, i] + F32(model.lift) * likeness[leader, i]
            mean[link, i] = rest + kept * (mean[link, i] - rest) + moves[i] * gained

        for i in range(beams):
            move, levered = moves[i], lever[i]
            for j in range(beams):
                p[i, j] = (
                    kept * kept * p[i, j]
                    + fresh * likeness[i, j]
                    + move * lever[j]
                    + levered * moves[j]
                )
        shared = p[level, gain]
        for i in range(beams):
            p[i, i] += moved * adjacent[leader, i]
            p[level, i] = kept * p[level, i] + moves[i] * shared
            p[gain, i] = lasts * (kept * p[gain, i] + moves[i] * gain_variance)
        p[level, level] += model.level_drift * turns
        p[fading, :], p[level:, fading], mean[link, fading] = 0, 0, 0
        p[fading, fading] = fadings[link]
        p[level, gain] = p[gain, level] = lasts * shared
        p[gain, gain] = lasts**2 * gain_variance + (1 - lasts**2) * model.gain_spread**2
        mean[link, gain] = model.gain + lasts * (gained - model.gain)
