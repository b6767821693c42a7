"""The level filter's update: what a report says of the levels, and of the noise."""

import math

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, OneRecord, Records, ScaledReport
from beamsim.controllers.tracker.level_filter.model import LevelModel, LevelState
from beamsim.learning.select import largest

STUDENT_DEGREES = 5  # of the likelihood by which the two filters are compared
STUDENT_POWER = STUDENT_DEGREES + 1
IDLE_BOUND_SD = 2  # a bound this far above the expected level says nothing
DEEPEST_BOUND_SD = -6.0  # one further below is taken to be here
LEVEL_LIMIT_DB = 300  # so that a power neither overflows nor vanishes

MOST_SQUARED_ERROR = 6  # in variances: a larger one teaches no more about the noise
EARLY_BOOST = 400  # the learning rate is times 1 + EARLY_BOOST / (EARLY_READINGS + readings)
EARLY_READINGS = 20
LEAST_NOISE_VARIANCE = 0.02
LEAST_FADING_VARIANCE = 1e-3


@kernel
def update(
    state: LevelState, awake: Ints, report: ScaledReport, members: Bools, constants: Records
) -> Floats:
    """Take in the readings one by one, then the bounds. Gives each link's log-likelihood.

    `members[beam, servable beam]` says what each wide beam covers. The covariance loses
    factors' @ factors, with a row for each entry; that is subtracted once, at the end.
    """
    model: LevelModel = constants[0]
    mean, covariance, _, links = state
    beams = members.shape[1]
    states = mean.shape[1]
    entries = report.beams.shape[1]
    level, fading = beams, beams + 1  # the numbers of these states
    log_likelihood = np.zeros(len(mean))
    weights = np.empty(beams)  # of the beams from `first` to `last`, in one reading
    factors = np.empty((entries + 3, states), F32)  # `_downdate` pads them to a multiple of 4
    for link in awake:
        p = covariance[link]
        learnt = links[link]
        taken = 0
        for turn in range(2 * entries):
            entry = turn % entries
            is_bound = turn >= entries
            beam = report.beams[link, entry]
            if beam < 0 or report.is_bound[link, entry] != is_bound:
                continue
            is_wide = beam >= beams
            if is_wide:
                first, last = 0, beams
                expected = _mean_power(mean[link], members[beam], weights)
            else:
                first, last = beam, beam + 1
                expected = float(mean[link, beam])
                weights[beam] = 1

            # The covariance of the reading with each state, given the earlier entries.
            factor = factors[taken]
            for j in range(states):
                factor[j] = p[level, j] + p[fading, j]
            for i in range(first, last):
                weight = F32(weights[i])
                if weight:
                    for j in range(beams):
                        factor[j] += weight * p[i, j]
                    for j in range(beams, states):
                        factor[j] += weight * p[j, i]
            for earlier in range(taken):
                shared = F32(_project(factors, earlier, weights, first, last))
                for j in range(states):
                    factor[j] -= shared * factors[earlier, j]

            # The innovation and its variance. Weak beams are noisier.
            if not learnt["heard"]:
                mean[link, level] = report.levels[link, entry] - expected
                learnt["heard"] = 1
            top = mean[link, largest(mean, link, beams)]
            measured = report.levels[link, entry] - mean[link, level] - mean[link, fading]
            error = max(measured, min(top - model.depth, expected)) - expected
            noise_rise = 1 + model.deep_noise * max(top - max(measured, expected), 0) ** 2
            noise = learnt["noise_variance"] * noise_rise
            if is_wide:
                noise += model.wide_variance
            variance = max(_project(factors, taken, weights, first, last), 0) + noise
            error_sd = error / math.sqrt(variance)
            information = 1.0  # as a share of a reading's

            if is_bound:  # match the moments of the truncated normal
                if error_sd > IDLE_BOUND_SD:
                    continue
                edge = max(error_sd, DEEPEST_BOUND_SD)
                density_over_tail = math.exp(-edge * edge / 2) / math.erfc(-edge / 2**0.5)
                inverse_mills = density_over_tail * (2 / math.pi) ** 0.5
                error_sd = -inverse_mills
                information = inverse_mills * (inverse_mills + edge)
            elif not is_wide:
                tail = 1 + (measured - expected) ** 2 / (STUDENT_DEGREES * variance)
                log_likelihood[link] -= 0.5 * math.log(variance * tail**STUDENT_POWER)
                from_fading = factor[fading] ** 2 / learnt["fading_variance"]
                gradient = (min(error_sd**2, MOST_SQUARED_ERROR) - 1) / noise_rise
                step = gradient * model.learning_rate
                _learn_variances(learnt, step, noise / variance, from_fading / variance)

            correction = F32(error_sd / math.sqrt(variance))
            scale = F32(math.sqrt(information / variance))
            for j in range(states):
                mean[link, j] += correction * factor[j]
                factor[j] *= scale
            taken += 1
        _downdate(p, factors, taken, beams)
    return log_likelihood


@kernel
def _project(rows: Floats, row: int, weights: Floats, first: int, last: int) -> float:
    """What a reading sees of a row of states: the link's level, the fading and its beams."""
    beams = len(weights)
    total = float(rows[row, beams] + rows[row, beams + 1])
    for beam in range(first, last):
        total += weights[beam] * rows[row, beam]
    return total


@kernel
def _mean_power(mean: Floats, members: Bools, weights: Floats) -> float:
    """A wide beam's level: the mean power of its members. `weights` gets the gradient."""
    for beam in range(len(weights)):
        level_db = min(max(mean[beam], -LEVEL_LIMIT_DB), LEVEL_LIMIT_DB)
        weights[beam] = 10 ** (level_db / 10) if members[beam] else 0
    total = weights.sum()
    weights /= total
    return 10 * math.log10(total / members.sum())


@kernel
def _learn_variances(
    learnt: OneRecord, step: float, noise_share: float, fading_share: float
) -> None:
    """Raise or lower the noise and the fading, by their shares in a reading's variance."""
    learnt["readings"] += 1
    step *= 1 + EARLY_BOOST / (EARLY_READINGS + learnt["readings"])
    noise = learnt["noise_variance"] * math.exp(step * noise_share)
    fading = learnt["fading_variance"] * math.exp(step * fading_share)
    learnt["noise_variance"] = max(noise, LEAST_NOISE_VARIANCE)
    learnt["fading_variance"] = max(fading, LEAST_FADING_VARIANCE)


@kernel
def _downdate(p: Floats, factors: Floats, rows: int, beams: int) -> None:
    """p −= factors' @ factors over the first `rows`, four of them to a pass over the matrix."""
    factors[rows : rows + 3] = 0
    for k in range(0, rows, 4):
        for i in range(len(p)):
            a, b, c, d = factors[k, i], factors[k + 1, i], factors[k + 2, i], factors[k + 3, i]
            for j in range(beams):
                p[i, j] -= (
                    a * factors[k, j]
                    + b * factors[k + 1, j]
                    + c * factors[k + 2, j]
                    + d * factors[k + 3, j]
                )
    for k in range(rows):
        for i in range(beams, len(p)):
            for j in range(beams, len(p)):
                p[i, j] -= factors[k, i] * factors[k, j]
