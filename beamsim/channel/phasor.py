"""Unit phasors, which are much of the cost of every channel with rays."""

import numpy as np

from beamsim.arrays import Complexes, Floats, kernel


def phasor(phase_rad: Floats) -> Complexes:
    """`exp(j·phase)` in single precision, for phases of any size."""
    return _on_circle(phase_rad.ravel()).reshape(phase_rad.shape)


@kernel
def _on_circle(phase_rad: Floats) -> Complexes:
    """Taylor's series for a quarter of the angle, squared twice: one pass, good to 1e-7."""
    out = np.empty(len(phase_rad), np.complex64)
    for k in range(len(out)):
        turns = phase_rad[k] * (0.5 / np.pi)
        x = (turns - np.rint(turns)) * (np.pi / 2)
        cos = 1.0
        sin = 1.0  # sin(x) / x, until it is used below
        for n in range(8, 0, -2):
            cos = 1 - cos * x * x * (1 / (n * n - n))
            sin = 1 - sin * x * x * (1 / (n * n + n))
        z = complex(cos, sin * x)
        out[k] = (z * z) * (z * z)
    return out
