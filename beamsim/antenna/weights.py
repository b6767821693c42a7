"""Codebooks of arbitrary weights: a user's own, or those of coarse phase shifters."""

from typing import Annotated

import numpy as np
from pydantic import Field

from beamsim.antenna.array import PlanarArray
from beamsim.antenna.grid_fit import PEAK_STEPS
from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Complexes, Floats

PhaseBits = Annotated[
    int | None, Field(ge=1, le=16, description="The phase shifters' resolution; ideal if unset.")
]


def quantised(weights: Complexes, bits: int) -> Complexes:
    """The weights with each phase moved to the nearest of `2**bits`, ties going up."""
    step = 2 * np.pi / 2**bits
    return np.abs(weights) * np.exp(1j * step * np.floor(np.angle(weights) / step + 0.5 + 1e-9))


def _steering(elements: int, spacing: float, cosine: Floats) -> Complexes:
    """`[..., element]`: the phases along one axis, about its centre."""
    slopes = 2 * np.pi * spacing * (np.arange(elements) - (elements - 1) / 2)
    phase = cosine[..., None] * slopes.astype(cosine.dtype)
    return np.cos(phase) + 1j * np.sin(phase)


class WeightedBeams:
    """Beams with weights `[beam, column, row]` and the output `Σ w·h`."""

    def __init__(self, array: PlanarArray, layout: BeamLayout, weights: Complexes) -> None:
        self.array, self.layout = array, layout
        self.matrix = weights.reshape(len(weights), -1).T.astype(np.complex64, order="C")

    def response(self, directions: Floats) -> Complexes:
        array = self.array
        across = _steering(array.columns, array.spacing, directions[..., 1])
        across *= array.element_field(directions)[..., None]
        upright = _steering(array.rows, array.spacing, directions[..., 2])
        elements = across[..., :, None] * upright[..., None, :]
        return elements.reshape(*directions.shape[:-1], -1) @ self.matrix


def peaks(weights: Complexes, array: PlanarArray) -> tuple[Floats, Floats]:
    """The (u, v) at which each beam's array factor is largest, to 1/16 of a beam width."""
    u, v = (
        (np.arange(PEAK_STEPS * n) - PEAK_STEPS * n // 2) / (PEAK_STEPS * n * array.spacing)
        if n > 1
        else np.zeros(1)
        for n in (array.columns, array.rows)
    )
    across = _steering(array.columns, array.spacing, u)
    upright = _steering(array.rows, array.spacing, v).T
    best = [np.abs(across @ beam @ upright).argmax() for beam in weights]
    column, row = np.divmod(best, len(v))
    return u[column], v[row]


def layout_of(weights: Complexes, array: PlanarArray) -> BeamLayout:
    """The layout of beams `[beam, column, row]`, each of which points at its peak."""
    u, v = peaks(weights, array)
    return BeamLayout.from_directions(u, v, 1 / array.spacing, (array.columns, array.rows))
