"""Path loss and the probability of line of sight: TR 38.901, Tables 7.4.1-1 and 7.4.2-1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from beamsim.antenna.geometry import LIGHT_MPS
from beamsim.arrays import Floats

DeploymentName = Literal["UMi", "UMa", "InH"]


@dataclass(frozen=True)
class Deployment:
    """One of the standard's scenarios, with the values that its formulas depend on."""

    name: DeploymentName
    carrier_ghz: float
    bs_height_m: float
    user_height_m: float


def path_loss_db(deployment: Deployment, distance_2d_m: Floats) -> tuple[Floats, Floats]:
    """The loss with line of sight, and without.

    Users are outdoors, and in UMa at most 13 m up. Inside a metre, the loss is that at a metre.
    """
    carrier_ghz = deployment.carrier_ghz
    bs_m = deployment.bs_height_m
    user_m = deployment.user_height_m
    lg_d = np.log10(np.maximum(np.hypot(distance_2d_m, bs_m - user_m), 1))
    lg_f = np.log10(carrier_ghz)
    if deployment.name == "InH":
        los_db = 32.4 + 17.3 * lg_d + 20 * lg_f
        nlos_db = 17.3 + 38.3 * lg_d + 24.9 * lg_f
        return los_db, np.maximum(los_db, nlos_db)
    breakpoint_m = 4 * (bs_m - 1) * (user_m - 1) * carrier_ghz * 1e9 / LIGHT_MPS
    lg_breakpoint = np.log10(breakpoint_m**2 + (bs_m - user_m) ** 2)
    is_near = distance_2d_m <= breakpoint_m
    if deployment.name == "UMi":
        los_db = 32.4 + 20 * lg_f + np.where(is_near, 21 * lg_d, 40 * lg_d - 9.5 * lg_breakpoint)
        nlos_db = 22.4 + 35.3 * lg_d + 21.3 * lg_f - 0.3 * (user_m - 1.5)
    else:
        los_db = 28 + 20 * lg_f + np.where(is_near, 22 * lg_d, 40 * lg_d - 9 * lg_breakpoint)
        nlos_db = 13.54 + 39.08 * lg_d + 20 * lg_f - 0.6 * (user_m - 1.5)
    return los_db, np.maximum(los_db, nlos_db)


def los_probability(
    name: DeploymentName, distance_2d_m: Floats, *, open_office: bool = True
) -> Floats:
    """The share of places at this distance along the ground that see the base station."""
    if name != "InH":
        near = 18 / np.maximum(distance_2d_m, 18)
        return near + (1 - near) * np.exp(-distance_2d_m / (36 if name == "UMi" else 63))
    if open_office:
        near = np.minimum(np.exp(-(distance_2d_m - 5) / 70.8), 1)
        far = 0.54 * np.exp(-(distance_2d_m - 49) / 211.7)
        return np.where(distance_2d_m <= 49, near, far)
    near = np.minimum(np.exp(-(distance_2d_m - 1.2) / 4.7), 1)
    far = 0.32 * np.exp(-(distance_2d_m - 6.5) / 32.6)
    return np.where(distance_2d_m < 6.5, near, far)
