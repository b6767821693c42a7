"""Guarantees as functions. `rounds` may be an array, so that a bound can be drawn as a curve.

Each returns a bound on regret unless stated, in the units of the losses or rewards, which lie in
[0, 1] unless stated. It has the shape of its array arguments, broadcast together. A name that ends
in `_order` is a growth rate: its constant is unknown, so it can be compared with a slope but not
with a level.

Args:
    rounds: T or t.
    experts, assets: N.
    arms, plays: K, and the M of them that are played in a round.
    means: Each arm's mean reward, `[arm]`.
    eta: η, the learning rate or step size.
    sigma: σ, for which exp(−σ loss) is concave.
    delta: δ, the chance that the bound may fail.
    batch: B, the rounds between restarts.
    variation: V, from `learning.variation`.
    segments, breakpoints: S, the stretches with one best arm, and Y, the changes in the means.
    radius, gradient, path: Q, the set's radius; G, the largest norm of a gradient; and P, from
        `learning.path_length`.
    noise_sd, slope, gain: s, the noise's standard deviation; h, the slope at the root; and c.
    input_power: trace(C), the mean squared norm of an input.
    dimensions: d, those of the context.

Example:
    >>> hedge(np.array([100, 400]), experts=10).round(1)
    array([10.7, 21.5])
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from beamsim.arrays import Floats
from beamsim.learning.tuning import Real

_EXP3 = 2 * math.sqrt(math.e - 1)  # usually rounded up to 2.63


def hedge(rounds: Real, experts: int, eta: Real | None = None) -> Real:
    """ln(N) / η + ηT / 8 on every sequence; at the default η, sqrt(T ln(N) / 2).

    >>> print(round(hedge(rounds=1000, experts=10), 1))
    33.9
    """
    if eta is None:
        return np.sqrt(rounds * math.log(experts) / 2)
    return math.log(experts) / eta + eta * rounds / 8


def cautious_hedge(rounds: Real, experts: int) -> Real:
    """sqrt(2 T ln N), as usually quoted for `cautious_eta`. `hedge` gives 5/8 of it.

    >>> print(round(cautious_hedge(rounds=1000, experts=10), 1))
    67.9
    """
    return np.sqrt(2 * rounds * math.log(experts))


def anytime_hedge(rounds: Real, experts: int) -> Real:
    """sqrt(t ln N), at every round t.

    >>> print(round(anytime_hedge(rounds=1000, experts=10), 1))
    48.0
    """
    return np.sqrt(rounds * math.log(experts))


def exp_concave(experts: int, sigma: float) -> float:
    """ln(N) / σ, for Hedge with η = σ on a loss l for which exp(−σ l) is concave.

    >>> print(round(exp_concave(experts=10, sigma=0.5), 3))
    4.605
    """
    return math.log(experts) / sigma


def forecasting(experts: int) -> float:
    """2 ln N, for the squared error of forecasts in [0, 1].

    >>> print(round(forecasting(experts=10), 3))
    4.605
    """
    return exp_concave(experts, 0.5)


def investment(assets: int) -> float:
    """ln N in log wealth, against the best single asset.

    >>> print(round(investment(assets=3), 3))
    1.099
    """
    return exp_concave(assets, 1.0)


def minimax_lower(rounds: Real, experts: int) -> Real:
    """sqrt(T ln(N) / 2): what coin flips cost any learner, but only as T and then N grow.

    >>> print(round(minimax_lower(rounds=1000, experts=10), 1))
    33.9
    """
    return hedge(rounds, experts)


def randomized_play(rounds: Real, experts: int, delta: float) -> Real:
    """sqrt(T ln(N) / 2) + sqrt(T ln(1 / δ) / 2), with probability 1 − δ.

    >>> print(round(randomized_play(rounds=1000, experts=10, delta=0.01), 1))
    81.9
    """
    return hedge(rounds, experts) + np.sqrt(rounds * math.log(1 / delta) / 2)


def deterministic_lower(rounds: Real) -> Real:
    """T / 2: what an adversary can force on any deterministic choice between two actions.

    >>> print(round(deterministic_lower(rounds=1000), 1))
    500.0
    """
    return rounds / 2


def continuous_weights(rounds: Real, experts: int, sigma: float) -> Real:
    """N (1 + ln(T + 1)) / σ against every fixed mixture, for σ-exp-concave losses.

    >>> print(round(continuous_weights(rounds=1000, experts=10, sigma=0.5), 1))
    158.2
    """
    return experts * (1 + np.log1p(rounds)) / sigma


def universal_portfolio(rounds: Real, assets: int) -> Real:
    """(N − 1) ln(T + 1) in log wealth, against every constantly rebalanced portfolio.

    >>> print(round(universal_portfolio(rounds=1000, assets=3), 1))
    13.8
    """
    return (assets - 1) * np.log1p(rounds)


def gradient_descent(rounds: Real, radius: float, gradient: float, path: Real = 0.0) -> Real:
    """G sqrt(T (Q² + 4QP)); with a fixed comparator, QG sqrt(T). The online SVM obeys it too.

    >>> print(round(gradient_descent(rounds=1000, radius=1.0, gradient=2.0), 1))
    63.2
    """
    return gradient * np.sqrt(rounds * (radius**2 + 4 * radius * path))


def restarted_hedge(rounds: Real, experts: int, batch: int, variation: Real) -> Real:
    """Dynamic regret: ceil(T / B) sqrt(B ln(N) / 2) + 2BV.

    >>> print(round(restarted_hedge(rounds=1000, experts=10, batch=100, variation=2.0), 1))
    507.3
    """
    return np.ceil(rounds / batch) * hedge(batch, experts) + 2 * batch * variation


def robbins_monro_mse(rounds: Real, noise_sd: float, slope: float, gain: float) -> Real:
    """c² s² / ((2ch − 1) t) as t grows. Infinite if 2ch ≤ 1, where the error falls more slowly.

    >>> print(round(robbins_monro_mse(rounds=1000, noise_sd=0.5, slope=2.0, gain=0.5), 7))
    6.25e-05
    """
    margin = 2 * gain * slope - 1
    return ((gain * noise_sd) ** 2 / margin if margin > 0 else math.inf) / rounds


def polyak_mse(rounds: Real, noise_sd: float, slope: float) -> Real:
    """s² / (h² t) as t grows: the best that Robbins–Monro can do, without knowing h.

    >>> print(round(polyak_mse(rounds=1000, noise_sd=0.5, slope=2.0), 7))
    6.25e-05
    """
    return (noise_sd / slope) ** 2 / rounds


def lms_stable_eta(input_power: float) -> float:
    """2 / (3 trace(C)): smaller steps are stable for independent Gaussian inputs.

    >>> print(round(lms_stable_eta(input_power=4.0), 3))
    0.167
    """
    return 2 / (3 * input_power)


def lms_excess_mse(eta: float, input_power: float, noise_sd: float) -> float:
    """About η trace(C) s² / 2 in the steady state, for small steps.

    >>> print(round(lms_excess_mse(eta=0.05, input_power=4.0, noise_sd=0.5), 4))
    0.025
    """
    return eta * input_power * noise_sd**2 / 2


def _gaps(means: ArrayLike) -> Floats:
    """The gap of each arm that is not a best one."""
    gaps = np.max(means) - np.asarray(means, dtype=float)
    return gaps[gaps > 0]


def ucb1(rounds: Real, means: ArrayLike) -> Real:
    """Σ 8 ln(T) / Δ + (1 + π² / 3) Δ over the gaps Δ > 0. Also for Gaussian arms of sd ≤ 0.5.

    >>> print(round(ucb1(rounds=1000, means=[0.8, 0.5, 0.3]), 1))
    298.2
    """
    gaps = _gaps(means)
    return 8 * np.log(rounds) * (1 / gaps).sum() + (1 + math.pi**2 / 3) * gaps.sum()


def binned_ucb1(rounds: ArrayLike, means: ArrayLike) -> float:
    """The sum of `ucb1` over stationary bins, given `rounds[bin]` and `means[bin, arm]`.

    >>> print(round(binned_ucb1(rounds=[600, 400], means=[[0.8, 0.5], [0.2, 0.6]]), 1))
    293.4
    """
    bins = zip(np.asarray(rounds), np.asarray(means), strict=True)
    return float(sum(ucb1(visits, arms) for visits, arms in bins if visits))


def lai_robbins(means: ArrayLike, noise_sd: float | None = None) -> float:
    """Σ Δ / KL(arm, best): the least slope of regret against ln T for a consistent policy.

    The arms are Bernoulli, or Gaussian if `noise_sd` is given. kl-UCB and Thompson sampling
    attain this slope as T grows; regret at a finite T may lie below the line.

    >>> print(round(lai_robbins(means=[0.8, 0.5, 0.3]), 3))
    2.203
    """
    gaps = _gaps(means)
    best = np.max(means)
    if noise_sd is not None:
        return float((2 * noise_sd**2 / gaps).sum())
    return float((gaps / (rel_entr(best - gaps, best) + rel_entr(1 - best + gaps, 1 - best))).sum())


def unimodal_lai_robbins(means: ArrayLike, noise_sd: float | None = None) -> float:
    """`lai_robbins` over the best arm's neighbours on a line: the slope that OSUB attains.

    >>> print(round(unimodal_lai_robbins(means=[0.8, 0.5, 0.3]), 3))
    1.344
    """
    best = int(np.argmax(means))
    return lai_robbins(np.asarray(means)[max(best - 1, 0) : best + 2], noise_sd)


def exp3(rounds: Real, arms: int, plays: int = 1) -> Real:
    """2.63 sqrt(M T K ln(K / M)) in expectation, against the best fixed set of M arms.

    >>> print(round(exp3(rounds=1000, arms=8), 1))
    338.1
    """
    return _EXP3 * np.sqrt(plays * rounds * arms * math.log(arms / plays))


def exp3s(rounds: Real, arms: int, segments: int) -> Real:
    """2.63 sqrt(K T (S ln(KT) + e)) in expectation, against any sequence of S segments.

    >>> print(round(exp3s(rounds=1000, arms=8, segments=3), 1))
    1277.5
    """
    return _EXP3 * np.sqrt(arms * rounds * (segments * np.log(arms * rounds) + math.e))


def rexp3(rounds: Real, arms: int, batch: Real, variation: Real) -> Real:
    """Expected dynamic regret: 2.63 ceil(T / B) sqrt(B K ln K) + 2BV.

    >>> print(round(rexp3(rounds=1000, arms=8, batch=100, variation=2.0), 1))
    1469.3
    """
    return np.ceil(rounds / batch) * exp3(batch, arms) + 2 * batch * variation


def ucb1_order(rounds: Real, arms: int) -> Real:
    """sqrt(K T ln T), on the worst stationary arms.

    >>> print(round(ucb1_order(rounds=1000, arms=8), 1))
    235.1
    """
    return np.sqrt(arms * rounds * np.log(rounds))


def sw_ucb_order(rounds: Real, breakpoints: int) -> Real:
    """sqrt(Y T ln T), with `tuning.ucb_window` and gaps bounded below.

    >>> print(round(sw_ucb_order(rounds=1000, breakpoints=2), 1))
    117.5
    """
    return np.sqrt(breakpoints * rounds * np.log(rounds))


def d_ucb_order(rounds: Real, breakpoints: int) -> Real:
    """sqrt(Y T) ln T, with `tuning.ucb_discount` and gaps bounded below.

    >>> print(round(d_ucb_order(rounds=1000, breakpoints=2), 1))
    308.9
    """
    return np.sqrt(breakpoints * rounds) * np.log(rounds)


def m_ucb_order(rounds: Real, arms: int, breakpoints: int) -> Real:
    """sqrt(Y K T ln T), if segments are long and changes can be detected.

    >>> print(round(m_ucb_order(rounds=1000, arms=8, breakpoints=2), 1))
    332.5
    """
    return ucb1_order(rounds, arms * breakpoints)


def rexp3_order(rounds: Real, arms: int, variation: float) -> Real:
    """(K ln(K) V)^(1/3) T^(2/3). No policy has a lower power of T, for 1/K ≤ V ≤ T/K.

    >>> print(round(rexp3_order(rounds=1000, arms=8, variation=2.0), 1))
    321.6
    """
    return np.cbrt(arms * math.log(arms) * variation * np.square(rounds, dtype=float))


def linucb_order(rounds: Real) -> Real:
    """sqrt(T), up to logarithms, if the means are linear and the bonus grows as theory asks.

    >>> print(round(linucb_order(rounds=1000), 1))
    31.6
    """
    return np.sqrt(rounds)


def fml_order(rounds: Real, dimensions: int) -> Real:
    """T^((2 + d) / (3 + d)) ln T, for means that are Lipschitz in a context of d dimensions.

    >>> print(round(fml_order(rounds=1000, dimensions=2), 1))
    1735.1
    """
    return rounds ** ((2 + dimensions) / (3 + dimensions)) * np.log(rounds)


def hierarchical_probes(arms: int) -> int:
    """2 log2(K) probes find the best of K beams, given one path and ideal sectors.

    >>> hierarchical_probes(arms=8)
    6
    """
    return 2 * math.ceil(math.log2(arms))
