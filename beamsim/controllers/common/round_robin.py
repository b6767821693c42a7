"""Taking the beams in turn."""

from functools import lru_cache

import numpy as np

from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Setup

FIRST = 1e300  # a score above every finite index, and below an unplayed arm's


@lru_cache(maxsize=8)
def spread_order(layout: BeamLayout) -> Ints:
    """The servable beams in an order of which any part spans the codebook."""
    return farthest_first(layout, np.flatnonzero(layout.servable))


def probing_order(setup: Setup) -> Ints:
    """`spread_order`, with the beams that a shared sweep reads often enough left out.

    They stay if the probes would then have too few beams to go to, and where the probe is served.
    """
    order = spread_order(setup.layout)
    if setup.swept is None or setup.serves_probe or setup.swept_s > setup.sweep_s:
        return order
    unswept = order[~np.isin(order, setup.swept)]
    return unswept if len(unswept) >= setup.budget else order


def farthest_first(layout: BeamLayout, beams: Ints) -> Ints:
    """Some beams, each as far as can be from those before it, starting in the middle."""
    grid = layout.grid[beams]
    distance = layout.distance[np.ix_(beams, beams)]
    # An open edge counts as a mirror, or the first beams would all lie on the edges.
    edge = np.minimum(grid - grid.min(axis=0), grid.max(axis=0) - grid) + 0.5
    # On a short axis every beam is near an edge, so each axis is stretched to the longest.
    sides = np.ptp(grid, axis=0) + 1
    edge *= sides.max() / sides
    open_axes = (layout.wrap == 0) & (sides > 1)
    gap = 2 * edge[:, open_axes].min(axis=1, initial=len(beams))
    gap -= 1e-6 * np.abs(grid - grid.mean(axis=0)).sum(axis=1)
    order = np.empty(len(beams), dtype=np.int64)
    for place in range(len(beams)):
        order[place] = chosen = gap.argmax()
        gap = np.minimum(gap, distance[chosen])
        gap[chosen] = -np.inf
    return beams[order]


class RoundRobin:
    """Spends a share of each link's probes on the whole codebook, in `probing_order`."""

    def __init__(self, setup: Setup) -> None:
        self.order = probing_order(setup)
        self.spent = np.zeros(setup.shape[:2])  # the fraction carries over between rounds

    def promote(self, score: Floats, probes: float | Floats) -> None:
        """Raise each link's next `probes` beams to the top of `score[episode, user, beam]`."""
        _promote(score, self.order, self.spent, self.spent + probes)

    def reset(self, mask: Bools) -> None:
        """Start the links in `mask` from the first beam."""
        self.spent[mask] = 0


@kernel
def _promote(score: Floats, order: Ints, spent: Floats, until: Floats) -> None:
    for episode, user in np.ndindex(spent.shape):
        for turn in range(int(spent[episode, user] + 1e-9), int(until[episode, user] + 1e-9)):
            if score[episode, user, order[turn % len(order)]] != np.inf:
                score[episode, user, order[turn % len(order)]] = FIRST
        spent[episode, user] = until[episode, user]
