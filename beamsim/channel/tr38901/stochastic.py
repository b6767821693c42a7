"""The UMi, UMa and InH models of TR 38.901 clause 7.5, spatially consistent (clause 7.6.3)."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from beamsim.antenna.geometry import angles, direction, dot
from beamsim.arrays import Floats, Ints
from beamsim.channel.base import World
from beamsim.channel.radio import Rays
from beamsim.channel.random_fields import RandomFields
from beamsim.channel.ray_source import ModelDefaults, ModelSettings, RaySource
from beamsim.channel.tr38901 import tables
from beamsim.channel.tr38901.clusters import PropagationCondition
from beamsim.channel.tr38901.pathloss import Deployment, los_probability, path_loss_db
from beamsim.errors import InputError
from beamsim.mobility.motion import Motion
from beamsim.streams import Streams

LOS_RAMP = 0.2
"""The width of the change of state, in deviations of its field: a metre or two outdoors."""


class StochasticSettings(ModelSettings):
    """The keys of the three places."""

    place: ClassVar[Deployment]
    tallest_user_m: ClassVar[float]

    los: Literal["random", "always", "never"] = Field(
        "random", description="Line of sight: by the standard's probability, or forced."
    )
    shadowing: bool = Field(True, description="False leaves out shadow fading.")

    def los_probability(self, ground_m: Floats) -> Floats:
        return los_probability(self.place, ground_m)

    def open(self, world: World) -> RaySource:
        cell = super().open(world)
        mast_m = cell.mast_m[2]
        user_m = cell.user_height_m
        if not self.indoors and not (mast_m > 1 and 1.5 <= user_m <= self.tallest_user_m):
            raise InputError(
                f"the {self.kind} path loss needs users.height_m from 1.5 to "
                f"{self.tallest_user_m:g}, and base_station.height_m above 1"
            )
        return cell

    def scene(self, cell: RaySource, episodes: range) -> "StochasticScene":
        return StochasticScene(self, cell, episodes)


class UmiSettings(StochasticSettings):
    """TR 38.901 urban micro street canyon, whose clusters change as users move."""

    place = "UMi"
    tallest_user_m = 22.5

    kind: str = "umi"

    def defaults(self) -> ModelDefaults:
        return ModelDefaults(power_dbm=12.0, height_m=10.0, update_m=0.1)


class UmaSettings(StochasticSettings):
    """TR 38.901 urban macro, whose clusters change as users move."""

    place = "UMa"
    tallest_user_m = 13.0

    kind: str = "uma"

    def defaults(self) -> ModelDefaults:
        users = {"x_m": (60.0, 80.0), "y_m": (-100.0, 100.0)}
        return ModelDefaults(power_dbm=25.0, height_m=25.0, update_m=0.2, users=users)


class InhSettings(StochasticSettings):
    """TR 38.901 indoor office, whose clusters change as users move."""

    place = "InH"
    indoors = True

    kind: str = "inh"
    office: Literal["open", "mixed"] = Field("open", description="Sets the odds of line of sight.")

    def los_probability(self, ground_m: Floats) -> Floats:
        return los_probability(self.place, ground_m, open_office=self.office == "open")

    def defaults(self) -> ModelDefaults:
        users = {"mobility": "waypoint", "speed_mps": 1.0, "height_m": 1.0, "block_m": 5.0}
        area = {"x_m": (4.0, 20.0), "y_m": (-10.0, 10.0)}
        return ModelDefaults(power_dbm=-5.0, height_m=3.0, update_m=0.04, users=users | area)


class StochasticScene:
    """One site for each episode, which its users share. Ray 0 is the specular ray.

    Where the line of sight comes or goes, one state's clusters turn into the other's.
    """

    def __init__(self, model: StochasticSettings, cell: RaySource, episodes: range) -> None:
        self.model = model
        self.cell = cell
        site = Streams(cell.seed, "site", episodes)
        self.episode = np.repeat(np.arange(len(episodes)), cell.users.count)
        heights_m = np.array([cell.mast_m[2], cell.user_height_m])
        self.los, self.nlos = (
            PropagationCondition(model.place, los, site, cell.base_station.carrier_ghz, heights_m)
            for los in (True, False)
        )
        distance_m = tables.column(
            "correlation_distances", "distance_m", scenario=model.place, parameter="los_state"
        )
        self.sight = RandomFields(site.child("sight"), distance_m[:1])

        clusters = self.nlos.count
        self.cluster = tables.ray_clusters(clusters, specular=True)
        self.count = len(self.cluster)
        self.signs = np.sign(site.normal(4, clusters)).swapaxes(0, 1)
        self.offsets = tables.coupled_offsets(site.uniform(4, clusters, tables.RAYS), True)
        self.phases = tables.random_phases(site.uniform(2, 2, self.count), specular=True)
        self.xpr = site.normal(self.count).astype(np.float32)
        # A ray's sub-cluster goes by its offset in departure azimuth (Table 7.5-5).
        offset = tables.column("ray_offsets", "offset").astype(np.float32)
        lag = tables.column("ray_offsets", "subcluster_delay_over_c_ds")
        order = np.argsort(offset)
        self.lag = np.interp(self.offsets[:, 1], offset[order], lag[order])
        self.phase_rad = np.zeros((len(self.episode), 1, self.count))

    def los_share(self, episode: Ints, position_m: Floats) -> Floats:
        """`[link, update]`: 1 with line of sight, 0 without, and in between at the edge."""
        from scipy.special import ndtri

        ground_m = np.hypot(position_m[..., 0], position_m[..., 1])
        if self.model.los != "random":
            return np.full(ground_m.shape, float(self.model.los == "always"))
        threshold = ndtri(self.model.los_probability(ground_m))
        return np.clip(
            0.5 + (threshold - self.sight.at(episode, position_m)[..., 0]) / LOS_RAMP, 0, 1
        )

    def rays(self, links: slice, motion: Motion, every: int) -> Rays:
        episode = self.episode[links]
        position_m = motion.position_m[:, ::every]
        share = self.los_share(episode, position_m)
        signs = self.signs[:, episode, None]
        los, nlos = (state.clusters(episode, position_m, signs) for state in (self.los, self.nlos))

        def blend(seen: Floats | float, hidden: Floats | float) -> Floats:
            return share * seen + (1 - share) * hidden

        def blend_clusters(seen: Floats, hidden: Floats, spare: Floats) -> Floats:
            """Line of sight has fewer clusters, and takes the rest from `spare`."""
            seen = np.concatenate([seen, spare[..., self.los.count :]], axis=-1)
            return share[..., None] * seen + (1 - share[..., None]) * hidden

        def tabled(key: str) -> Floats:
            return blend(self.los.table[key], self.nlos.table[key])[..., None].astype(np.float32)

        losses_db = path_loss_db(
            self.model.place,
            np.hypot(position_m[..., 0], position_m[..., 1]),
            carrier_ghz=self.cell.base_station.carrier_ghz,
            mast_m=self.cell.mast_m[2],
            user_m=self.cell.user_height_m,
        )
        gain_db = blend(los.shadow_db, nlos.shadow_db) * self.model.shadowing - blend(*losses_db)
        gain = 10 ** (gain_db / 10)
        power = blend_clusters(los.power, nlos.power, 0 * nlos.power)
        amplitude = self._by_ray(np.sqrt(power * gain[..., None] / tables.RAYS))
        amplitude[..., 0] = np.sqrt(share * los.direct * gain)

        delay_s = self._by_ray(blend_clusters(los.delay_s, nlos.delay_s, nlos.delay_s))
        split = power >= np.sort(power, axis=-1)[..., -2:-1]  # the two strongest clusters
        delay_s += self._by_ray(split * tabled("c_DS_ns") * 1e-9) * self.lag[episode, None]

        zenith, azimuth = angles(position_m - self.cell.mast_m)
        direct_rad = np.stack([zenith, azimuth, np.pi - zenith, azimuth + np.pi])
        away_rad = np.radians(blend_clusters(los.angle_deg, nlos.angle_deg, nlos.angle_deg))
        within_rad = np.radians(blend(los.spread_deg, nlos.spread_deg)).astype(np.float32)
        angle_rad = self._by_ray(direct_rad[..., None] + away_rad)
        angle_rad += within_rad[..., None] * self.offsets[episode].swapaxes(0, 1)[:, :, None]
        angle_rad[..., 0] = direct_rad
        arrival = direction(*angle_rad[2:])

        xpr_db = tabled("mu_xpr_db") + tabled("sigma_xpr_db") * self.xpr[episode, None]
        return Rays(
            direction(*angle_rad[:2]),
            arrival,
            amplitude,
            delay_s,
            phase_rad=self._phase_rad(links, arrival, position_m, motion.time_s[0] == 0),
            polarisation=tables.polarisation(self.phases[:, :, episode, None], xpr_db),
            cluster=self.cluster,
        )

    def _by_ray(self, by_cluster: Floats) -> Floats:
        return np.repeat(by_cluster.astype(np.float32), np.bincount(self.cluster), axis=-1)

    def _phase_rad(self, links: slice, arrival: Floats, position_m: Floats, new: bool) -> Floats:
        """Each ray's Doppler shift, added up along the walk from a phase set by where it began."""
        travel_rad = position_m[:, :, None] * (2 * math.pi / self.cell.base_station.wavelength_m)
        if new:
            self.phase_rad[links] = dot(arrival[:, :1], travel_rad[:, :1])
        step_rad = (np.diff(travel_rad, axis=1) / 2).astype(np.float32)
        turn_rad = dot(arrival[:, 1:] + arrival[:, :-1], step_rad)
        phase_rad = np.concatenate([self.phase_rad[links], turn_rad], axis=1).cumsum(axis=1)
        self.phase_rad[links] = phase_rad[:, -1:]
        return phase_rad
