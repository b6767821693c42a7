"""Print tests/channel/tr38901/reference/ray_spreads.csv. Run it in Sionna's environment."""

import numpy as np
import torch
from sionna.phy import config
from sionna.phy.channel import tr38901

DROPS = 4000
PLACES = {"UMi": (10, 1.5, 50), "UMa": (25, 1.5, 100), "InH": (3, 1, 15)}  # mast, user, distance

config.seed = 1
antenna = tr38901.Antenna("single", "V", "omni", 28e9)
shared = {"ut_array": antenna, "bs_array": antenna, "direction": "downlink", "spec_version": "16.1"}
print("scenario,state,h_bs_m,h_ut_m,d2d_m,spread,lg_q25,lg_q50,lg_q75")
for place, (mast_m, user_m, distance_m) in PLACES.items():
    for los in (True, False):
        outdoors = {} if place == "InH" else {"o2i_model": "low"}
        model = getattr(tr38901, place)(carrier_frequency=28e9, **outdoors, **shared)
        zero = torch.zeros(DROPS, 1, 3)
        model.set_topology(
            zero + torch.tensor([distance_m, 0, user_m]),
            zero + torch.tensor([0, 0, mast_m]),
            zero,
            zero,
            zero,
            torch.full((DROPS, 1), place == "InH"),
            los=los,
        )
        large = model._lsp_sampler()
        rays = model._ray_sampler(large)
        k = large.k_factor.numpy().reshape(DROPS, 1) * los
        power = np.repeat(rays.powers.numpy().reshape(DROPS, -1), 20, axis=1) / 20
        power = np.hstack([k, power]) / (k + 1)
        delay_s = np.repeat(rays.delays.numpy().reshape(DROPS, -1), 20, axis=1)
        delay_s = np.hstack([0 * k, delay_s]).astype(float)
        delay_s -= (power * delay_s).sum(1, keepdims=True) / power.sum(1, keepdims=True)
        spreads = {"DS": np.sqrt((power * delay_s**2).sum(1) / power.sum(1))}
        zenith = np.arctan2(distance_m, user_m - mast_m)
        for name, angle, direct in [
            ("ASD", rays.aod, 0),
            ("ASA", rays.aoa, np.pi),
            ("ZSD", rays.zod, zenith),
            ("ZSA", rays.zoa, np.pi - zenith),
        ]:
            angle = np.hstack([0 * k + direct, angle.numpy().reshape(DROPS, -1)]).astype(float)
            moment = np.abs((power * np.exp(1j * angle)).sum(1)) / power.astype(float).sum(1)
            spreads[name] = np.degrees(np.sqrt(-2 * np.log(moment)))
        for name, spread in spreads.items():
            quartiles = np.log10(np.quantile(spread, [0.25, 0.5, 0.75])).round(3)
            state = "LOS" if los else "NLOS"
            print(place, state, mast_m, user_m, distance_m, name, *quartiles, sep=",")
