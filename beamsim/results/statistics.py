"""Means and intervals over replicates: independent episodes, or the passes of a trace."""

import numpy as np
from scipy.special import stdtr, stdtrit

from beamsim.arrays import Floats

Interval = tuple[float, float]
Ratio = tuple[Floats, Floats]  # each replicate's total, and its size


def _influence(totals: Floats, sizes: Floats) -> Floats:
    """How far each replicate moves Σ totals / Σ sizes (Cochran, Sampling Techniques, 6.3)."""
    return (totals - sizes * totals.sum() / sizes.sum()) / sizes.sum()


def _mean_and_influence(totals: Floats, sizes: Floats) -> tuple[float, Floats]:
    return float(totals.sum() / sizes.sum()), _influence(totals, sizes)


def _error(influence: Floats) -> float:
    return float(np.sqrt(len(influence) * influence.var(ddof=1)))


def standard_error(totals: Floats, sizes: Floats) -> float:
    """The standard error of Σ totals / Σ sizes, from two or more replicates.

    With equal sizes it is the usual standard error of the replicates' means.
    """
    return _error(_influence(totals, sizes))


def _around(mean: float, error: float, replicates: int, confidence: float = 0.95) -> Interval:
    half = float(stdtrit(replicates - 1, (1 + confidence) / 2)) * error
    return mean - half, mean + half


def interval(totals: Floats, sizes: Floats, confidence: float = 0.95) -> Interval | None:
    """Student's interval for Σ totals / Σ sizes, or None with fewer than two replicates."""
    totals = totals[sizes > 0]
    sizes = sizes[sizes > 0]
    if len(sizes) < 2:
        return None
    mean = float(totals.sum() / sizes.sum())
    return _around(mean, standard_error(totals, sizes), len(sizes), confidence)


def half_widths(curves: Floats) -> Floats:
    """Half the 95% interval of the mean of `curves[episode, time]`, or NaN for one episode."""
    if len(curves) < 2:
        return np.full(curves.shape[1], np.nan)
    return stdtrit(len(curves) - 1, 0.975) * curves.std(axis=0, ddof=1) / np.sqrt(len(curves))


def paired(first: Ratio, second: Ratio) -> tuple[float, Interval | None, float | None]:
    """The first mean less the second, its 95% interval and its p-value, by Student's paired test.

    Both come from the same replicates. With fewer than two there is no interval and no p-value.
    """
    first_totals, first_sizes = first
    second_totals, second_sizes = second
    used = (first_sizes > 0) | (second_sizes > 0)
    replicates = int(used.sum())
    first_mean, first_influence = _mean_and_influence(first_totals[used], first_sizes[used])
    second_mean, second_influence = _mean_and_influence(second_totals[used], second_sizes[used])
    difference = first_mean - second_mean
    if replicates < 2:
        return difference, None, None
    error = _error(first_influence - second_influence)
    p = 2 * stdtr(replicates - 1, -abs(difference) / error) if error else difference == 0
    return difference, _around(difference, error, replicates), float(p)


def holm(p_values: Floats) -> Floats:
    """P-values adjusted so that the chance of any false finding is bounded (Holm, 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
