"""Finding the grid that a codebook's beams follow, when some lie off it and some are missing."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from beamsim.arrays import Floats

PEAK_STEPS = 16
"""The steps to a beam width in which the peak of a beam's weights is searched for."""

_STATED_ERROR = 1e-3  # in a direction cosine that a file gives, perhaps rounded
_SAME = 1e-6  # direction cosines that differ by less are equal
_LEAST_FILLED = 0.55  # the share of a DFT grid's lines that must hold a beam
_LEAST_SHARE = 0.15  # the share of the beams that a grid must account for


@dataclass(frozen=True)
class GridAxis:
    """Evenly spaced lines along one direction cosine."""

    origin: float  # the cosine of one line
    step: float
    wrap: int = 0  # the steps after which the axis repeats, or 0

    def places(self, cosine: Floats) -> Floats:
        """Where these cosines lie, in steps. None is negative."""
        steps = np.round((cosine - self.origin) / self.step, 4)
        if self.wrap:
            return steps % self.wrap
        return steps - math.floor(steps.min())


def fit_grid(cosines: Floats, period: float, elements: tuple[int, int] | None) -> list[GridAxis]:
    """The u and v axes for beams that point at `[beam, u or v]`, as in `from_directions`."""
    _, distinct = np.unique(np.round(cosines / _SAME), axis=0, return_index=True)
    regular = _without_strays(cosines[distinct])
    axes = []
    for axis in range(2):
        along = regular[:, axis]
        gaps = _neighbour_gaps(along, across=regular[:, 1 - axis])
        if not len(gaps):
            axes.append(GridAxis(along.min(), step=1.0))
        else:
            dft = _dft_axis(along, gaps, period, elements[axis] if elements else None)
            axes.append(dft or _median_axis(along, gaps, period))
    return axes


def _without_strays(cosines: Floats) -> Floats:
    """The beams in a well-filled row or column, or all of them if few are."""
    # [beam, axis]: the number of beams that share its u, or its v.
    line_size = (np.abs(cosines[:, None] - cosines[None]) < _SAME).sum(axis=1)
    fullest = line_size.max()
    in_line = (line_size >= fullest / 2).any(axis=1)
    if fullest < 4 or in_line.mean() < _LEAST_SHARE:
        return cosines
    return cosines[in_line]


def _neighbour_gaps(along: Floats, across: Floats) -> Floats:
    """From each beam to the nearest that lies mainly along this axis, where there is one."""
    gap = np.abs(along[:, None] - along)
    mainly_along = (gap > _SAME) & (gap >= np.abs(across[:, None] - across))
    nearest = np.where(mainly_along, gap, np.inf).min(axis=1)
    return nearest[np.isfinite(nearest)]


def _median_axis(cosine: Floats, gaps: Floats, period: float) -> GridAxis:
    """Lines as far apart as neighbours usually are."""
    step = float(np.median(gaps))
    closes = math.isclose(np.ptp(cosine) + step, period, abs_tol=1e-4)
    whole = math.isclose(period / step, round(period / step), abs_tol=0.01)
    return GridAxis(cosine.min(), step, round(period / step) if closes and whole else 0)


def _dft_axis(cosine: Floats, gaps: Floats, period: float, elements: int | None) -> GridAxis | None:
    """The DFT grid that the beams fit best, if they fit one.

    Such a grid cuts the period into equal steps, a whole number of them for each element, and has
    boresight on a line or midway between two.
    """
    error = period / elements / PEAK_STEPS / 2 if elements else _STATED_ERROR
    short_gap, usual_gap, long_gap = np.quantile(gaps, [0.25, 0.5, 0.75])
    evenly_spread = short_gap > 0.6 * long_gap
    most_lines = int(min(len(cosine) / _LEAST_FILLED, period / error / 4))
    best = None
    best_score = 0.0
    fewest_lines = elements or 5  # fewer may be filled by chance
    for lines, shift in product(range(fewest_lines, most_lines + 1, elements or 1), (0.0, 0.5)):
        step = period / lines
        line = np.rint(cosine / step - shift)
        on_line = np.abs(cosine - (line + shift) * step) <= error
        filled = len(np.unique(line[on_line] % lines)) / lines
        if filled < 1 and evenly_spread and not math.isclose(step, usual_gap, rel_tol=0.1):
            continue  # some beams of another even grid happen to lie on this one
        chance = 2 * error / step  # that a beam aimed at random lies on a line
        above_chance = on_line.mean() - chance
        score = above_chance * math.sqrt(filled)  # a finer grid holds the same beams, with gaps
        if filled >= _LEAST_FILLED and above_chance >= _LEAST_SHARE and score > best_score:
            best_score = score
            best = GridAxis((line[on_line].min() + shift) * step, step, lines)
    return best
