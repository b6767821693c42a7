"""The step sizes, batches and windows for which the guarantees in `bounds` are proved.

The arguments are those of `bounds`, and a result has their shape, broadcast together. A batch or
window is in rounds.

Example:
    >>> hedge_eta(np.array([100, 400]), experts=10).round(2)
    array([0.43, 0.21])
"""

import math

import numpy as np

from beamsim.arrays import Floats

Real = float | Floats


def hedge_eta(rounds: Real, experts: int) -> Real:
    """sqrt(8 ln(N) / T), which minimises `bounds.hedge`.

    >>> print(round(hedge_eta(rounds=1000, experts=10), 3))
    0.136
    """
    return np.sqrt(8 * math.log(experts) / rounds)


def cautious_eta(rounds: Real, experts: int) -> Real:
    """sqrt(2 ln(N) / T): half of `hedge_eta`.

    >>> print(round(cautious_eta(rounds=1000, experts=10), 4))
    0.0679
    """
    return np.sqrt(2 * math.log(experts) / rounds)


def hedge_batch(rounds: int, experts: int, variation: float) -> int:
    """ceil((ln(N) / 32)^(1/3) (T / V)^(2/3)), kept within 1 to T: a restart period or window.

    >>> hedge_batch(rounds=1000, experts=10, variation=2.0)
    27
    """
    ratio = rounds / variation if variation else math.inf
    return max(1, math.ceil(min(rounds, (math.log(experts) / 32 * ratio**2) ** (1 / 3))))


def gradient_eta(rounds: int, radius: float, gradient: float, path: Real = 0.0) -> Real:
    """sqrt((Q² + 4QP) / T) / G, for a comparator that travels P within Q of the start.

    >>> print(round(gradient_eta(rounds=1000, radius=1.0, gradient=2.0), 4))
    0.0158
    """
    return np.sqrt((radius**2 + 4 * radius * path) / rounds) / gradient


def lms_eta(input_power: Real) -> Real:
    """0.05 / trace(C), where `input_power` is trace(C), the mean squared norm of an input.

    >>> print(round(lms_eta(input_power=4.0), 4))
    0.0125
    """
    return 0.05 / input_power


def exp3_gamma(rounds: Real, arms: int, plays: int = 1) -> Real:
    """min(1, sqrt(K ln(K / M) / ((e − 1) M T))), for M `plays` a round.

    >>> print(round(exp3_gamma(rounds=1000, arms=8), 4))
    0.0984
    """
    spread = math.log(max(arms / plays, 1))
    return np.minimum(1, np.sqrt(arms * spread / ((math.e - 1) * plays * rounds)))


def exp3s_gamma(rounds: Real, arms: int, segments: Real, plays: int = 1) -> Real:
    """min(1, sqrt(K (S ln(KT) + e) / ((e − 1) M T))), against sequences of S `segments`.

    >>> print(round(exp3s_gamma(rounds=1000, arms=8, segments=3), 3))
    0.372
    """
    cost = segments * np.log(arms * rounds) + math.e
    return np.minimum(1, np.sqrt(arms * cost / ((math.e - 1) * plays * rounds)))


def rexp3_batch(rounds: int, arms: int, variation: Real, plays: int = 1) -> Real:
    """ceil((K ln(K) / M)^(1/3) (T / V)^(2/3)), kept within 1 to T.

    >>> print(round(rexp3_batch(rounds=1000, arms=8, variation=2.0), 1))
    161.0
    """
    ratio = rounds / np.maximum(variation, 1e-12)
    return np.clip(np.ceil(np.cbrt(arms * math.log(arms) / plays * ratio**2)), 1, rounds)


def ucb_window(rounds: int, breakpoints: int) -> float:
    """2 sqrt(T ln(T) / Y): the window of sliding-window UCB, in rounds.

    >>> print(round(ucb_window(rounds=1000, breakpoints=2), 1))
    117.5
    """
    return 2 * math.sqrt(rounds * math.log(rounds) / breakpoints)


def ucb_discount(rounds: int, breakpoints: int) -> float:
    """1 − sqrt(Y / T) / 4: the factor by which discounted UCB forgets each round.

    >>> print(round(ucb_discount(rounds=1000, breakpoints=2), 3))
    0.989
    """
    return 1 - math.sqrt(breakpoints / rounds) / 4
