"""Directions and frames, as in TR 38.901 clause 7.1.

Zenith is measured from +z and azimuth from +x towards +y. A direction is a unit vector
`[..., 3]`. An array lies in the y–z plane of its own frame and faces +x, so that the direction
cosines are u = y and v = z.
"""

import numpy as np
from numpy.typing import ArrayLike

from beamsim.arrays import Floats

LIGHT_MPS = 299_792_458.0


def vector(x: Floats, y: Floats, z: Floats) -> Floats:
    """`[..., 3]`, stored one component after another so that arithmetic on each is fast."""
    out = np.empty((3, *np.broadcast(x, y, z).shape), np.result_type(x, y, z))
    out[0] = x
    out[1] = y
    out[2] = z
    return out.transpose(*range(1, out.ndim), 0)


def components(vectors: Floats) -> tuple[Floats, Floats, Floats]:
    """The x, y and z of `[..., 3]`."""
    return vectors[..., 0], vectors[..., 1], vectors[..., 2]


def dot(a: Floats, b: Floats) -> Floats:
    """The scalar product along the last axis, with the same rounding for any shape."""
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2]


def direction(zenith_rad: Floats, azimuth_rad: Floats) -> Floats:
    """The unit vector at these angles. A zenith past a pole folds back, as in 7.5 step 7."""
    sin_zenith = np.abs(np.sin(zenith_rad))
    return vector(
        sin_zenith * np.cos(azimuth_rad), sin_zenith * np.sin(azimuth_rad), np.cos(zenith_rad)
    )


def angles(vectors: Floats) -> tuple[Floats, Floats]:
    """The zenith and azimuth of vectors of any length, in radians."""
    x, y, z = components(vectors)
    return np.arctan2(np.sqrt(x * x + y * y), z), np.arctan2(y, x)


def orientation(bearing_rad: ArrayLike, tilt_rad: float = 0.0, turn_rad: float = 0.0) -> Floats:
    """`Rz(bearing)·Ry(tilt)·Rz(turn)` as `[..., 3, 3]`: its columns are a local frame's axes.

    Positive tilt looks down. `turn_rad` places a panel around the upright axis of a device.
    """
    cos_bearing = np.cos(bearing_rad)
    sin_bearing = np.sin(bearing_rad)
    cos_tilt = np.cos(tilt_rad)
    sin_tilt = np.sin(tilt_rad)
    ahead = vector(cos_bearing * cos_tilt, sin_bearing * cos_tilt, -sin_tilt)
    left = vector(-sin_bearing, cos_bearing, np.zeros(()))
    up = vector(cos_bearing * sin_tilt, sin_bearing * sin_tilt, cos_tilt)
    cos_turn = np.cos(turn_rad)
    sin_turn = np.sin(turn_rad)
    axes = [cos_turn * ahead + sin_turn * left, cos_turn * left - sin_turn * ahead, up]
    return np.stack(axes, axis=-1).astype(np.float32)


def to_local(directions: Floats, frame: Floats) -> Floats:
    """Global directions, in the local frame that `orientation` gave."""
    x = dot(directions, frame[..., 0])
    y = dot(directions, frame[..., 1])
    z = dot(directions, frame[..., 2])
    return vector(x, y, z)


def polarised(directions: Floats, frame: Floats, slant_rad: float) -> tuple[Floats, Floats]:
    """The global θ and φ parts of a slanted element's unit field (7.3-4, 7.3-5 and 7.1-11).

    They are the cosine and sine of slant + ψ, where ψ is the angle between the local and the
    global θ directions (7.1-15).
    """
    x, y, z = components(directions)
    up = frame[..., 2]
    # cos ψ and sin ψ, both times `length`. The offset avoids 0 / 0 at the poles.
    cos_psi = up[..., 2] - z * dot(directions, up) + 1e-12
    sin_psi = up[..., 0] * y - up[..., 1] * x
    length = np.sqrt(cos_psi * cos_psi + sin_psi * sin_psi)
    cos_slant = float(np.cos(slant_rad))
    sin_slant = float(np.sin(slant_rad))
    theta = (cos_psi * cos_slant - sin_psi * sin_slant) / length
    phi = (sin_psi * cos_slant + cos_psi * sin_slant) / length
    return theta, phi
