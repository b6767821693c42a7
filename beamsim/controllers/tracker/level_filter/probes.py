"""The probes that should most improve the level filter's next choice of beam."""

import numpy as np

from beamsim.arrays import Ints, kernel
from beamsim.controllers.tracker.inputs import F32
from beamsim.controllers.tracker.level_filter.model import EXTRA_STATES, LevelState
from beamsim.learning.select import largest

RIVALS = 6  # the beams whose covariance with every probe is weighed
LEAST_GAP_VARIANCE = 1e-4
HALF_PEAK_DENSITY = 0.2  # half of the standard normal density at 0
TAIL_VARIANCES = 9  # a gap's density falls as (1 + gap² / (this × variance))⁻⁴, since levels jump
DEEP_NOISE_DISCOUNT = 5  # the choice allows for a fifth of `deep_noise`


def upper_bound(state: LevelState, optimism: float) -> Ints:
    """`[link]`: the beam whose mean plus `optimism` standard deviations is highest."""
    beams = state.mean.shape[1] - EXTRA_STATES
    level = beams  # the number of the link's level among the states
    diagonal = state.covariance.diagonal(axis1=1, axis2=2)
    variance = diagonal[:, :beams] + diagonal[:, [level]] + 2 * state.covariance[:, level, :beams]
    index = state.mean[:, :beams] + optimism * np.sqrt(variance.clip(0))
    return index.argmax(axis=1)


@kernel
def knowledge_gradient(
    state: LevelState, links: Ints, budget: int, pending: Ints, least_gain: float, deep_noise: float
) -> Ints:
    """The knowledge gradient (Frazier, Powell and Dayanik, 2009), to second order.

    A beam's gap is its level less the best beam's. A reading that moves a gap with variance V
    gains about V/2 times the density of that gap at zero. A probe is credited for its own gap and
    for those of the closest rivals, given the `pending` probes and the ones chosen before it.
    """
    mean, covariance, _, learnt = state
    beams = mean.shape[1] - EXTRA_STATES
    level, fading = beams, beams + 1  # the numbers of these states, whose sum is the "offset"
    waiting = pending.shape[1]
    rivals = min(RIVALS, beams - 1)
    noise_rise = F32(deep_noise / DEEP_NOISE_DISCOUNT)
    chosen = np.full((len(links), budget), -1)
    density = np.empty((1, beams), F32)  # half that of each gap at zero
    rival_density = np.empty(rivals, F32)
    gain = np.empty((1, beams), F32)
    variance = np.empty(beams, F32)  # of each beam's reading
    with_offset = np.empty(beams, F32)  # the covariance of each beam's level with the offset
    with_own_gap = np.empty(beams, F32)  # of each beam's reading with its own gap
    with_rival_gap = np.empty((rivals, beams), F32)  # and with each rival's
    factors = np.empty((waiting + budget, beams), F32)  # Cholesky's, of the readings so far
    for row, link in enumerate(links):
        p = covariance[link]
        best = largest(mean, link, beams)
        noise = F32(learnt[link]["noise_variance"])
        offset_variance = p[level, level] + p[fading, fading] + F32(2) * p[level, fading]
        for j in range(beams):
            with_offset[j] = p[level, j] + p[fading, j]
            with_own_gap[j] = p[j, j]  # only its first term so far
        best_mean = mean[link, best]
        best_variance = p[best, best]
        best_with_offset = with_offset[best]
        for j in range(beams):
            own_variance = with_own_gap[j]
            gap_variance = own_variance + best_variance - F32(2) * p[best, j]
            gap_variance = max(gap_variance, F32(LEAST_GAP_VARIANCE))
            squared_gap = (best_mean - mean[link, j]) ** 2
            tail = F32(1) + squared_gap / (F32(TAIL_VARIANCES) * gap_variance)
            falloff = tail * tail * tail * tail
            density[0, j] = F32(HALF_PEAK_DENSITY) / (falloff * np.sqrt(gap_variance))
            beam_noise = noise * (F32(1) + noise_rise * squared_gap)
            variance[j] = own_variance + F32(2) * with_offset[j] + offset_variance + beam_noise
            with_own_gap[j] += with_offset[j] - best_with_offset - p[best, j]
        density[0, best] = 0
        for k in range(rivals):
            rival = largest(density, 0, beams)
            rival_density[k] = density[0, rival]
            density[0, rival] = 0
            gap_with_offset = with_offset[rival] - best_with_offset
            for j in range(beams):
                with_rival_gap[k, j] = p[rival, j] - p[best, j] + gap_with_offset

        for turn in range(waiting + min(budget, beams)):
            if turn < waiting:
                beam = pending[link, turn]
            else:
                for j in range(beams):
                    gain[0, j] = density[0, j] * with_own_gap[j] * with_own_gap[j]
                for k in range(rivals):
                    for j in range(beams):
                        gain[0, j] += rival_density[k] * with_rival_gap[k, j] * with_rival_gap[k, j]
                for j in range(beams):
                    gain[0, j] /= max(variance[j], noise)
                for k in range(turn - waiting):
                    gain[0, chosen[row, k]] = -1
                beam = largest(gain, 0, beams)
                if gain[0, beam] < least_gain:
                    break
                chosen[row, turn - waiting] = beam

            # Condition every covariance on a reading of this beam.
            scale = F32(1) / np.sqrt(max(variance[beam], noise)) if beam >= 0 else F32(0)
            reading_with_offset = with_offset[beam] + offset_variance
            for j in range(beams):
                factors[turn, j] = (p[beam, j] + with_offset[j] + reading_with_offset) * scale
            for k in range(turn):
                shared = factors[k, beam] * scale
                for j in range(beams):
                    factors[turn, j] -= shared * factors[k, j]
            best_factor = factors[turn, best]
            for j in range(beams):
                variance[j] -= factors[turn, j] * factors[turn, j]
                with_own_gap[j] -= (factors[turn, j] - best_factor) * factors[turn, j]
            for k in range(rivals):
                shared = with_rival_gap[k, beam] * scale
                for j in range(beams):
                    with_rival_gap[k, j] -= shared * factors[turn, j]
    return chosen
