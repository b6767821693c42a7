"""Steps 4 to 7 of TR 38.901 clause 7.5, with each random number replaced by a field over the site.

At any one place the clusters have the standard's distribution. Along a walk they change smoothly.
"""

import math
from dataclasses import dataclass

import numpy as np

from beamsim.arrays import Floats, Ints
from beamsim.channel.random_fields import RandomFields
from beamsim.channel.tr38901 import tables
from beamsim.channel.tr38901.pathloss import Deployment
from beamsim.streams import Streams

LARGE_SCALE = ("SF", "K", "DS", "ASD", "ASA", "ZSD", "ZSA")
WEAKEST_DB = -25.0  # weaker clusters are dropped, over a ramp of 1 dB either side
_LEAST_K_DB = -8.0  # the fits in K change sign at −10 dB, 3.8 deviations below the mean
_LN_PER_DB = math.log(10) / 10


@dataclass(frozen=True, eq=False)
class Clusters:
    """The clusters of one state. The four angles are ZOD, AOD, ZOA and AOA."""

    shadow_db: Floats  # [link, update]
    direct: Floats  # [link, update]: the specular ray's share of the power
    power: Floats  # [link, update, cluster]
    delay_s: Floats  # [link, update, cluster], after the first cluster
    angle_deg: Floats  # [angle, link, update, cluster], from the direct path's
    spread_deg: Floats  # [angle, link, update], of the rays within a cluster


class PropagationCondition:
    """One place with or without line of sight, on the sites of some episodes."""

    def __init__(
        self, place: Deployment, los: bool, site: Streams, carrier_ghz: float, heights_m: Floats
    ) -> None:
        self.place = place
        self.los = los
        (self.mast_m, self.user_m) = heights_m
        key = {"scenario": place, "state": "LOS" if los else "NLOS"}
        small = tables.rows("small_scale", **key)[0]
        self.table = {name: float(value) for name, value in small.items() if name not in key}
        self.count = int(self.table["clusters"])
        self.carrier_ghz = max(carrier_ghz, self.table["fc_floor_ghz"])
        for row in tables.rows("large_scale", **key):
            a, b, c = (float(row[name]) for name in "abc")
            self.table[row["parameter"]] = a * math.log10(b + self.carrier_ghz) + c
        self.table["c_DS_ns"] = max(self.table["c_DS_ns"], 0.25)

        self.names = [name for name in LARGE_SCALE if los or name != "K"]
        correlation = np.eye(len(self.names))
        for row in tables.rows("cross_correlations", **key):
            i = self.names.index(row["first"])
            j = self.names.index(row["second"])
            correlation[i, j] = correlation[j, i] = float(row["correlation"])
        distance_m = [
            tables.column("correlation_distances", "distance_m", parameter=name, **key)[0]
            for name in self.names + ["cluster_and_ray"] * 6 * self.count
        ]
        self.fields = RandomFields(site.child(key["state"]), np.array(distance_m), correlation)

    def large_scale(self, normal: Floats, ground_m: Floats) -> dict[str, Floats]:
        """SF and K in dB, DS in seconds and the spreads in degrees, from the fields' values."""
        table = self.table
        drawn = {}
        for name, z in zip(self.names, np.moveaxis(normal, -1, 0).astype(float), strict=False):
            if name in ("SF", "K"):
                drawn[name] = table.get(f"mu_{name}_db", 0) + table[f"sigma_{name}_db"] * z
            else:
                mean = self._mean_lg_zsd(ground_m) if name == "ZSD" else table[f"mu_lg{name}"]
                spread = 10 ** (mean + table[f"sigma_lg{name}"] * z)
                drawn[name] = np.minimum(spread, 52 if name[0] == "Z" else 104)
        return drawn

    def clusters(self, episode: Ints, place_m: Floats, signs: Floats) -> Clusters:
        """The clusters at `[link, update, 3]`, on the sides `[angle, link, 1, cluster]` given."""
        from scipy.special import log_ndtr

        table = self.table
        ground_m = np.hypot(place_m[..., 0], place_m[..., 1])
        normal = self.fields.at(episode, place_m)
        large = self.large_scale(normal, ground_m)
        own = normal[..., len(self.names) :].reshape(*ground_m.shape, 6, -1).astype(float)
        own = np.ascontiguousarray(np.moveaxis(own, 2, 0))

        # Exponential delays less their least are one zero and the rest exponential again. So
        # cluster 0 can always come first, and no sorting makes clusters swap along a walk.
        wait = -log_ndtr(own[0])
        wait[..., 0] = 0
        delay_s = table["r_tau"] * large["DS"][..., None] * wait
        level = (1 - table["r_tau"]) * wait - own[1] * table["cluster_shadowing_db"] * _LN_PER_DB
        power = np.exp(level)
        power /= power.sum(axis=-1, keepdims=True)
        kept = np.clip(
            ((level - level.max(-1, keepdims=True)) / _LN_PER_DB - WEAKEST_DB + 1) / 2, 0, 1
        )

        direct = np.zeros(ground_m.shape)
        c_phi = np.array(table["c_phi_nlos"])
        c_theta = np.array(table["c_theta_nlos"])
        if self.los:
            direct = 1 / (1 + np.exp(-_LN_PER_DB * large["K"]))
            power *= 1 - direct[..., None]
            k = np.maximum(large["K"], _LEAST_K_DB)[..., None]
            delay_s /= 0.7705 + k * (-0.0433 + k * (0.0002 + k * 0.000017))
            c_phi = c_phi * (1.1035 + k * (-0.028 + k * (-0.002 + k * 0.0001)))
            c_theta = c_theta * (1.3086 + k * (0.0339 + k * (-0.0077 + k * 0.0002)))
        whole = power.copy()
        whole[..., 0] += direct
        depth = np.log(whole.max(axis=-1, keepdims=True) / whole)
        zenith = depth / c_theta
        azimuth = 2 * np.sqrt(depth) / (1.4 * c_phi)
        spread_deg = np.stack([large[name] for name in ("ZSD", "ASD", "ZSA", "ASA")])[..., None]
        away = np.stack([zenith, azimuth, zenith, azimuth])
        angle_deg = spread_deg * (signs[..., : self.count] * away + own[2:] / 7)
        if self.los:
            angle_deg -= angle_deg[..., :1].copy()
        else:
            angle_deg[0] += self._zod_offset_deg(ground_m)[..., None]
        within_deg = np.broadcast_arrays(
            3 / 8 * 10 ** self._mean_lg_zsd(ground_m),
            *(table[f"c_{name}_deg"] for name in ("asd", "zsa", "asa")),
        )
        return Clusters(large["SF"], direct, power * kept, delay_s, angle_deg, np.stack(within_deg))

    def _mean_lg_zsd(self, ground_m: Floats) -> Floats:
        """Tables 7.5-7, 7.5-8 and 7.5-10."""
        km = ground_m / 1000
        above_m = self.user_m - self.mast_m
        if self.place == "InH":
            return np.full(km.shape, self.table["mu_lgZSD"])
        if self.place == "UMa":
            near = (0.75 if self.los else 0.9) - 0.01 * (self.user_m - 1.5)
            return np.maximum(-0.5, near - 2.1 * km)
        if self.los:
            return np.maximum(-0.21, 0.83 + 0.01 * abs(above_m) - 14.8 * km)
        return np.maximum(-0.5, 0.2 + 0.01 * max(above_m, 0) - 3.1 * km)

    def _zod_offset_deg(self, ground_m: Floats) -> Floats:
        """Tables 7.5-7 and 7.5-8, without line of sight."""
        if self.place == "InH":
            return np.zeros(ground_m.shape)
        if self.place == "UMi":
            return -(10 ** (3.3 - 1.5 * np.log10(np.maximum(ground_m, 10))))
        f = math.log10(self.carrier_ghz)
        exponent = (0.208 * f - 0.782) * np.log10(np.maximum(ground_m, 25))
        return 7.66 * f - 5.96 - 10 ** (exponent - 0.13 * f + 2.03 - 0.07 * (self.user_m - 1.5))
