"""The probes that should most improve the next choice of `tracker`'s field."""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.learning.select import largest

F32 = np.float32
RIVALS = 6  # the beams whose covariance with every probe is weighed


@kernel
def probes(
    mean: Floats,
    covariance: Floats,
    noises: Floats,
    wanted: Ints,
    budget: int,
    pending: Ints,
    worth: float,
    deep_noise: float,
) -> Ints:
    """The knowledge gradient (Frazier, Powell and Dayanik, 2009), to second order.

    A reading that moves the gap between a rival and the leader with variance V gains about V/2
    times the density of that gap at zero. Each probe is chosen given those before it.
    """
    count, waiting = mean.shape[1] - 3, pending.shape[1]
    rivals = min(RIVALS, count - 1)
    out = np.full((len(wanted), budget), -1)
    density, gain = np.empty((1, count), F32), np.empty((1, count), F32)
    common, variance, own = np.empty(count, F32), np.empty(count, F32), np.empty(count, F32)
    gaps, weight = np.empty((rivals, count), F32), np.empty(rivals, F32)
    roots = np.empty((waiting + budget, count), F32)
    for answer, link in enumerate(wanted):
        p, leader = covariance[link], largest(mean, link, count)
        level = p[count, count] + p[count + 1, count + 1] + F32(2) * p[count, count + 1]
        noise, deep = F32(noises[link]), F32(deep_noise / 5)
        for j in range(count):
            common[j], own[j] = p[count, j] + p[count + 1, j], p[j, j]
        top, top_variance, top_common = mean[link, leader], own[leader], common[leader]
        for j in range(count):
            spread = max(own[j] + top_variance - F32(2) * p[leader, j], F32(1e-4))
            behind = (top - mean[link, j]) ** 2
            tail = F32(1) + behind / (F32(9) * spread)  # Student's tails: levels also jump
            density[0, j] = F32(0.2) / (tail * tail * tail * tail * np.sqrt(spread))
            variance[j] = own[j] + F32(2) * common[j] + level + noise * (F32(1) + deep * behind)
            own[j] += common[j] - top_common - p[leader, j]
        density[0, leader] = 0
        for k in range(rivals):
            rival = largest(density, 0, count)
            weight[k], density[0, rival], shift = density[0, rival], 0, common[rival] - top_common
            for j in range(count):
                gaps[k, j] = p[rival, j] - p[leader, j] + shift

        for turn in range(waiting + min(budget, count)):
            if turn < waiting:
                beam = pending[link, turn]
            else:
                for j in range(count):
                    gain[0, j] = density[0, j] * own[j] * own[j]
                for k in range(rivals):
                    for j in range(count):
                        gain[0, j] += weight[k] * gaps[k, j] * gaps[k, j]
                for j in range(count):
                    gain[0, j] /= max(variance[j], noise)
                for k in range(turn - waiting):
                    gain[0, out[answer, k]] = -1
                beam = largest(gain, 0, count)
                if gain[0, beam] < worth:
                    break
                out[answer, turn - waiting] = beam
            scale = F32(1) / np.sqrt(max(variance[beam], noise)) if beam >= 0 else F32(0)
            shift = common[beam] + level
            for j in range(count):
                roots[turn, j] = (p[beam, j] + common[j] + shift) * scale
            for k in range(turn):
                shared = roots[k, beam] * scale
                for j in range(count):
                    roots[turn, j] -= shared * roots[k, j]
            shared = roots[turn, leader]
            for j in range(count):
                variance[j] -= roots[turn, j] * roots[turn, j]
                own[j] -= (roots[turn, j] - shared) * roots[turn, j]
            for k in range(rivals):
                shared = gaps[k, beam] * scale
                for j in range(count):
                    gaps[k, j] -= shared * roots[turn, j]
    return out
