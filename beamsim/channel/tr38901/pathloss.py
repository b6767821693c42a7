"""Path loss and the chance of line of sight: TR 38.901, Tables 7.4.1-1 and 7.4.2-1."""

from typing import Literal

import numpy as np

from beamsim.antenna.geometry import LIGHT_MPS
from beamsim.arrays import Floats

Deployment = Literal["UMi", "UMa", "InH"]


def path_loss_db(
    place: Deployment, ground_m: Floats, *, carrier_ghz: float, mast_m: float, user_m: float
) -> tuple[Floats, Floats]:
    """The loss with and without line of sight, at a distance along the ground.

    Users are outdoors, and in UMa at most 13 m up. The loss is held inside a metre.
    """
    d = np.log10(np.maximum(np.hypot(ground_m, mast_m - user_m), 1))
    f = np.log10(carrier_ghz)
    if place == "InH":
        los = 32.4 + 17.3 * d + 20 * f
        return los, np.maximum(los, 17.3 + 38.3 * d + 24.9 * f)
    break_m = 4 * (mast_m - 1) * (user_m - 1) * carrier_ghz * 1e9 / LIGHT_MPS
    b = np.log10(break_m**2 + (mast_m - user_m) ** 2)
    if place == "UMi":
        los = 32.4 + 20 * f + np.where(ground_m <= break_m, 21 * d, 40 * d - 9.5 * b)
        return los, np.maximum(los, 22.4 + 35.3 * d + 21.3 * f - 0.3 * (user_m - 1.5))
    los = 28 + 20 * f + np.where(ground_m <= break_m, 22 * d, 40 * d - 9 * b)
    return los, np.maximum(los, 13.54 + 39.08 * d + 20 * f - 0.6 * (user_m - 1.5))


def los_probability(place: Deployment, ground_m: Floats, *, open_office: bool = True) -> Floats:
    """The share of places at this distance along the ground that see the base station."""
    if place != "InH":
        near = 18 / np.maximum(ground_m, 18)
        return near + (1 - near) * np.exp(-ground_m / (36 if place == "UMi" else 63))
    if open_office:
        far = 0.54 * np.exp(-(ground_m - 49) / 211.7)
        return np.where(ground_m <= 49, np.minimum(np.exp(-(ground_m - 5) / 70.8), 1), far)
    far = 0.32 * np.exp(-(ground_m - 6.5) / 32.6)
    return np.where(ground_m < 6.5, np.minimum(np.exp(-(ground_m - 1.2) / 4.7), 1), far)
