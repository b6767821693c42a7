"""An order of beams whose first few already span the codebook."""

import numpy as np

from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Ints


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
    gap -= 1e-6 * np.abs(grid - grid.mean(axis=0)).sum(axis=1)  # ties go to the middle
    order = np.empty(len(beams), dtype=np.int64)
    for place in range(len(beams)):
        chosen = gap.argmax()
        order[place] = chosen
        gap = np.minimum(gap, distance[chosen])
        gap[chosen] = -np.inf
    return beams[order]
