"""Beams steered with ideal phase shifters, whose patterns have a quick closed form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from beamsim.antenna.array import PlanarArray
from beamsim.antenna.geometry import components
from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Complexes, Floats, Ints, kernel

_RAYS_AT_ONCE = 96  # few enough to stay in the nearest cache


class SteeredLine:
    """One axis of an array, on which each beam steers a central run of elements.

    About the centre of the run, its array factor is the real sum `Σ cos(x·(cosine − aim)) / √n`
    over the elements' phase slopes x. Expanding the cosine makes that a short Fourier series, which
    the beams with one aim and one run share.
    """

    def __init__(self, elements: int, spacing: float, aim: Floats, active: Ints) -> None:
        self.elements, self.spacing, self.aim, self.active = elements, spacing, aim, active
        (aims, runs), series = np.unique([aim, active], axis=1, return_inverse=True)
        steps = np.arange(elements)[:, None]  # of half an element
        count = np.where(steps == 0, 1, 2) * ((steps < runs) & ((runs - steps) % 2 == 1))
        terms = np.exp(1j * np.pi * spacing * steps * aims) * count / np.sqrt(runs)
        self.terms, self.series = terms.astype(np.complex64), series.astype(np.uint32)

    def towards(self, cosine: Floats) -> tuple[Floats, Floats, Complexes, Ints]:
        """What `_patterns` needs of this line, for some direction cosines."""
        phase = (np.pi * self.spacing * cosine).astype(np.float32, copy=False).ravel()
        return np.cos(phase), np.sin(phase), self.terms, self.series

    def weights(self) -> Complexes:
        """`[beam, element]`, each with phase 0 on its first active element."""
        active = self.active[:, None]
        place = np.arange(self.elements) - (self.elements - active) // 2
        turns = self.spacing * place * self.aim[:, None]
        return np.exp(-2j * np.pi * turns) * ((place >= 0) & (place < active)) / np.sqrt(active)


@dataclass(frozen=True, eq=False)
class SteeredBeams:
    """Beams with ideal phase shifters, whose pattern is the product of two lines' patterns."""

    array: PlanarArray
    layout: BeamLayout
    across: SteeredLine
    upright: SteeredLine

    def response(self, directions: Floats) -> Floats:
        element = self.array.element_field(directions)
        if self.array.rows * self.array.columns * self.layout.count == 1:
            return element[..., None]
        field = np.empty((element.size, self.layout.count), np.float32)
        _, u, v = components(directions)
        _patterns(field, element.ravel(), self.across.towards(u), self.upright.towards(v))
        return field.reshape(*element.shape, self.layout.count)

    def weights(self) -> Complexes:
        """`[beam, column, row]`, of unit norm. The output is `Σ w·h`, with no conjugate."""
        return self.across.weights()[:, :, None] * self.upright.weights()[:, None, :]


@kernel
def _patterns(out: Floats, element: Floats, across: tuple[Any, ...], up: tuple[Any, ...]) -> None:
    """Fill `[ray, beam]` with the product of the element's field and two lines' factors."""
    columns, rows = across[3], up[3]
    for first in range(0, len(out), _RAYS_AT_ONCE):
        some = slice(first, first + _RAYS_AT_ONCE)
        scale, part = element[some].astype(np.float32), out[some]
        wide = _factors(scale, across[0][some], across[1][some], across[2])
        tall = _factors(np.ones_like(scale), up[0][some], up[1][some], up[2])
        for ray in range(len(part)):
            for beam in range(out.shape[1]):
                part[ray, beam] = wide[columns[beam], ray] * tall[rows[beam], ray]


@kernel
def _factors(real: Floats, cos: Floats, sin: Floats, terms: Complexes) -> Floats:
    """`[series, ray]`: the sums of `terms[step, series]`, times `real`, which it overwrites."""
    out, imag = np.zeros((terms.shape[1], len(real)), np.float32), np.zeros_like(real)
    for step in range(len(terms)):
        for series in range(len(out)):
            term = terms[step, series]
            if term != 0:
                for ray in range(len(real)):
                    out[series, ray] += term.real * real[ray] + term.imag * imag[ray]
        for ray in range(len(real)):
            re, im = real[ray], imag[ray]
            real[ray], imag[ray] = re * cos[ray] - im * sin[ray], re * sin[ray] + im * cos[ray]
    return out
