"""Which beams lie next to which: all that a controller knows about a codebook."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from beamsim.antenna.grid_fit import fit_grid
from beamsim.arrays import Bools, Floats, Ints

MAX_BEAMS = 4096
_ADJACENT_STEPS = 1.25  # allows for an uneven grid, and leaves out diagonals


@dataclass(frozen=True, eq=False)
class BeamLayout:
    """Each beam's place on a grid on which adjacent beams are one step apart.

    A planar codebook has two axes, a beam pair those of both ends, and beams known only by their
    order have one. Wide beams, where a controller is shown them, come last.

    Attributes:
        grid: `[beam, axis]`: each beam's place, in steps.
        wrap: `[axis]`: the steps after which an axis repeats, or 0 if it does not.
        u: `[beam]`: the horizontal direction cosine in the array's frame, or None if unknown.
        v: `[beam]`: the vertical one, likewise.
        parent: `[beam]`: the wide beam that covers each, or −1. It is None without wide beams.
        transmit_beam: `[beam]`: the base station's beam, where beams are pairs, or None.

    Example:
        >>> from beamsim import BeamLayout
        >>> layout = BeamLayout.from_shape(4, 2)
        >>> layout.count, layout.adjacent[2].nonzero()[0].tolist()
        (8, [0, 3, 4])
    """

    grid: Floats
    wrap: Floats
    u: Floats | None = None
    v: Floats | None = None
    parent: Ints | None = None
    transmit_beam: Ints | None = None

    @classmethod
    def from_shape(cls, *shape: int) -> Self:
        """Beams numbered along a grid, the last axis fastest. One number gives a line."""
        grid = np.indices(shape, dtype=float).reshape(len(shape), -1).T
        return cls(np.ascontiguousarray(grid), np.zeros(len(shape)))

    @classmethod
    def from_directions(
        cls, u: Floats, v: Floats, period: float = 2.0, elements: tuple[int, int] | None = None
    ) -> Self:
        """Beams that point at (u, v), on the grid that most of them follow.

        The array's pattern repeats every `period` in u and v, which is 1 / spacing. An axis wraps
        if it holds a DFT grid over that period. Give the array's columns and rows as `elements`
        if the directions are the peaks found for its weights.
        """
        cosines = np.stack([u, v], axis=1).astype(float)
        axes = fit_grid(cosines, period, elements)
        grid = np.stack([axis.places(cosines[:, n]) for n, axis in enumerate(axes)], axis=1)
        wrap = np.array([axis.wrap for axis in axes], dtype=float)
        return cls(grid, wrap, cosines[:, 0], cosines[:, 1])

    @property
    def count(self) -> int:
        """The number of beams, wide ones included."""
        return len(self.grid)

    @cached_property
    def servable(self) -> Bools:
        """`[beam]`: False for a wide beam, which can be measured but carries no data."""
        if self.parent is None:
            return np.ones(self.count, dtype=bool)
        return ~np.isin(np.arange(self.count), self.parent)

    def offset(self, start: Floats, end: Floats) -> Floats:
        """The shortest steps `[..., axis]` from one place on the grid to another."""
        steps = end - start
        return steps - self.wrap * np.round(steps / np.where(self.wrap > 0, self.wrap, np.inf))

    @cached_property
    def distance(self) -> Floats:
        """`[beam, beam]` in steps."""
        rows = [np.linalg.norm(self.offset(place, self.grid), axis=-1) for place in self.grid]
        return np.array(rows, dtype=np.float32)

    @cached_property
    def adjacent(self) -> Bools:
        """`[beam, beam]`: the servable beams one step from each beam, and always its nearest."""
        others = np.where(self.servable & ~np.eye(self.count, dtype=bool), self.distance, np.inf)
        nearest = others.min(axis=1, keepdims=True)
        near = others <= np.maximum(nearest, 1) * _ADJACENT_STEPS
        near &= np.isfinite(others)
        return (near | near.T) & self.servable
