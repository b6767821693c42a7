"""Codebooks and directions for the tests of antennas."""

import numpy as np

from beamsim.antenna.array import PlanarArray
from beamsim.antenna.geometry import direction
from beamsim.codebooks.registry import CODEBOOKS

BORESIGHT = np.array([[1.0, 0, 0]])
ANYWHERE = direction(*np.random.default_rng(0).uniform((0, -np.pi), np.pi, (200, 2)).T)


def beams(array=None, **keys):
    return CODEBOOKS.parse(keys).build(PlanarArray(**(array or {})))


def gain(codebook, directions):
    return np.abs(codebook.response(directions)) ** 2


def towards(zenith_deg, azimuth_deg):
    return direction(np.radians([zenith_deg]), np.radians([azimuth_deg]))
