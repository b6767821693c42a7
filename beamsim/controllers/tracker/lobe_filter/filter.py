"""A particle filter over one path that moves along a line of beams.

reading = floor + (height + fading) × pattern((beam − direction) / width) + noise

A particle holds a direction, a rate and a width, and a Kalman filter over the floor, the height and
the fading, which lasts for one report. Each episode learns its site's usual values, sidelobes and
noise. `without=lobe` leaves the filter out.
"""

import math

import numpy as np

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.interface import Setup
from beamsim.controllers.tracker.inputs import F32, ScaledReport, for_kernels
from beamsim.controllers.tracker.lobe_filter.model import (
    DRAWS,
    FIRST_PATTERN,
    FIRST_SITE,
    LINK_FIELDS,
    SITE_FIELDS,
    LobeModel,
    LobeState,
)
from beamsim.controllers.tracker.lobe_filter.particles import CLOUD_SIZE
from beamsim.controllers.tracker.lobe_filter.predict import predict
from beamsim.controllers.tracker.lobe_filter.probes import choose_probes
from beamsim.controllers.tracker.lobe_filter.serving import best_ahead
from beamsim.controllers.tracker.lobe_filter.step import StepInputs, noise_table
from beamsim.controllers.tracker.lobe_filter.update import update
from beamsim.controllers.tracker.position_map import FitSettings, PositionMap

MAP_FITTING = FitSettings(period_s=0.09, half_weight_m=1.0)


class LobeFilter:
    """The filters of all links, for beams at `grid[beam]` steps along the line.

    Times are by the lobe's own clock, unless they are called real.
    """

    def __init__(self, setup: Setup, model: LobeModel, grid: Floats) -> None:
        episodes = setup.episodes
        links = episodes * setup.users
        self.model = model
        self.constants = for_kernels(model)
        self.has_position = setup.has_position
        self.streams = setup.streams.child("lobe")
        self.noise = noise_table()
        self.state = LobeState(
            particles=np.zeros((links, CLOUD_SIZE), dtype=F32),
            links=np.zeros(links, LINK_FIELDS),
            residuals=np.zeros((links, len(grid))),
            sites=np.array([tuple(FIRST_SITE.values())] * episodes, SITE_FIELDS),
            patterns=np.tile(FIRST_PATTERN, (episodes, 1)),
            gains=np.zeros((episodes, len(grid))),
            grid=grid.astype(F32),
            end=F32(grid.max()),
        )
        # The map stores a direction and a rate, and fits a plane to the direction.
        self.map = PositionMap(episodes, setup.users, MAP_FITTING, values=2, fitted=1)
        self.estimates = np.zeros((links, 3))  # columns MAP_WEIGHT to MAP_RATE

    def reset(self, mask: Bools) -> None:
        """Start these links afresh. The site is kept."""
        self.state.links[mask] = 0
        self.state.residuals[mask] = 0
        self.estimates[mask] = 0
        self.map.reset(mask)

    def predict(self, awake: Ints, elapsed_s: float, real_s: float, locations: Floats) -> None:
        """Let `elapsed_s` pass, which is `real_s` in the world. It begins every step."""
        draws = self.streams.uniform(DRAWS).reshape(-1, DRAWS)
        self.step = StepInputs(elapsed_s, locations, self.has_position, draws, self.noise)
        self.state.residuals[:] *= math.exp(-elapsed_s / self.model.residual_time_s)
        if self.model.map_share:
            self.map.refit(awake, locations, real_s, self.state.sites["width"].copy())
        predict(self.state, awake, self.step, self.map.entries.table, self.map.fits, self.constants)

    def update(self, awake: Ints, report: ScaledReport, age_s: float) -> Floats:
        """Take in a report that was measured `age_s` ago, and give its log-likelihood `[link]`."""
        log_likelihood = update(self.state, awake, report, age_s, self.estimates, self.constants)
        self.map.add(self.step.locations, self.estimates)
        return log_likelihood

    def probes(self, links: Ints, budget: int, least_gain: float) -> Ints:
        """`[one of links, budget]`: the probes that should tell most about the direction, or −1."""
        return choose_probes(self.state, links, budget, least_gain, self.step.draws, self.constants)

    def best_beams(self, links: Ints, ahead_s: float) -> Ints:
        """The beam of each of `links` with the highest expected level in `ahead_s`."""
        return best_ahead(self.state, links, ahead_s)
