"""The level filter's prediction: how the levels change between two reports."""

import math

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, Records
from beamsim.controllers.tracker.level_filter.model import LevelModel, LevelPrior, LevelState
from beamsim.learning.select import largest

PRIOR_COUNT = 10  # added to a site's count, so that its first few best beams weigh little
LEAST_LIFT = 0.02  # a smaller one is not worth a pass over the beams


@kernel
def favour_popular(
    state: LevelState, links: Ints, times_best: Floats, prior: LevelPrior, popular_lift: float
) -> None:
    """Count each link's best beam in `times_best[episode, beam]`, and renew its prior mean.

    The prior rises for beams that are correlated with those that are often best on the site.
    """
    mean, _, prior_mean, _ = state
    codebook_mean, correlation, _ = prior
    beams = len(codebook_mean)
    users = len(mean) // len(times_best)
    renewed = np.empty(beams, F32)
    for link in links:
        episode = link // users
        times_best[episode, largest(mean, link, beams)] += 1
        lift_per_count = popular_lift / (times_best[episode].sum() + PRIOR_COUNT)
        for beam in range(beams):
            renewed[beam] = codebook_mean[beam]
        for beam in range(beams):
            lift = F32(lift_per_count * times_best[episode, beam])
            if lift > LEAST_LIFT:
                for other in range(beams):
                    renewed[other] += lift * correlation[beam, other]
        for beam in range(beams):
            mean[link, beam] += renewed[beam] - prior_mean[link, beam]
            prior_mean[link, beam] = renewed[beam]


@kernel
def predict(
    state: LevelState,
    awake: Ints,
    elapsed_s: float,
    peak_change: Floats,
    prior: LevelPrior,
    constants: Records,
) -> None:
    """levels ← target + decay × (levels − target) + gain × `peak_change[link, beam]` + noise.

    The target is the prior mean, lifted around the best beam. The gain is a state too, so the
    step is linear. The link's level is a random walk, and the fading is drawn afresh.
    """
    model: LevelModel = constants[0]
    mean, covariance, prior_mean, links = state
    _, correlation, adjacent = prior
    beams = len(correlation)
    level, fading, gain = beams, beams + 1, beams + 2  # the numbers of the extra states
    decay_times = elapsed_s * model.decay_per_s
    decay = F32(math.exp(-decay_times))
    gain_decay = F32(math.exp(-elapsed_s / model.peak_gain_time_s))
    new_variance = F32(-math.expm1(-2 * decay_times) * model.level_sd**2)
    neighbour_variance = F32(min(elapsed_s * model.neighbour_drift_per_s, 1) * model.level_sd**2)
    best_lift = F32(model.best_lift)
    cross = np.empty(beams, F32)  # the gain adds change × cross' + cross × change' to p
    for link in awake:
        best = largest(mean, link, beams)
        p = covariance[link]
        change = peak_change[link]
        gain_mean = mean[link, gain]
        gain_variance = p[gain, gain]
        level_with_gain = p[level, gain]

        for i in range(beams):
            target = prior_mean[link, i] + best_lift * correlation[best, i]
            mean[link, i] = target + decay * (mean[link, i] - target) + change[i] * gain_mean
        mean[link, fading] = 0
        mean[link, gain] = model.peak_gain + gain_decay * (gain_mean - model.peak_gain)

        for i in range(beams):
            cross[i] = decay * p[gain, i] + F32(0.5) * change[i] * gain_variance
        for i in range(beams):
            change_i = change[i]
            cross_i = cross[i]
            for j in range(beams):
                p[i, j] = (
                    decay * decay * p[i, j]
                    + new_variance * correlation[i, j]
                    + change_i * cross[j]
                    + cross_i * change[j]
                )
        for i in range(beams):
            p[i, i] += neighbour_variance * adjacent[best, i]
            p[level, i] = decay * p[level, i] + change[i] * level_with_gain
            p[gain, i] = gain_decay * (decay * p[gain, i] + change[i] * gain_variance)
        p[level, level] += model.link_drift * decay_times
        p[fading, :] = 0
        p[level:, fading] = 0
        p[fading, fading] = links[link]["fading_variance"]
        p[level, gain] = p[gain, level] = gain_decay * level_with_gain
        p[gain, gain] = gain_decay**2 * gain_variance + (1 - gain_decay**2) * model.peak_gain_sd**2
