"""A Kalman filter over the levels of all beams, for any codebook and channel.

reading = level of the beam + level of the link + fading common to the report + noise

The beams' levels revert to a Gaussian prior. An array's pattern is a product over its axes, and
so a sum in dB: most of the variance is shared along rows and columns, and one probe speaks for
many beams. `without=field` leaves the filter out where the lobe filter can take its place.
"""

import numpy as np

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.interface import Setup
from beamsim.controllers.tracker.direction_filter.filter import DirectionFilter
from beamsim.controllers.tracker.direction_filter.model import DirectionModel
from beamsim.controllers.tracker.inputs import F32, ScaledReport, for_kernels
from beamsim.controllers.tracker.level_filter.model import (
    EXTRA_STATES,
    LINK_FIELDS,
    LevelModel,
    LevelState,
    for_served_probes,
    for_unrelated_arms,
    prior_of,
)
from beamsim.controllers.tracker.level_filter.predict import favour_popular, predict
from beamsim.controllers.tracker.level_filter.probes import knowledge_gradient, upper_bound
from beamsim.controllers.tracker.level_filter.update import update
from beamsim.source import RADIO_SCALE_DB

TIE_BREAK = 0.01  # a trace of noise in the first means breaks ties at random
UNKNOWN_VARIANCE = 1e3  # of a new link's level


class LevelFilter:
    """The filters of all links. Methods that take a list of links leave the others alone."""

    def __init__(self, setup: Setup, model: LevelModel, direction_model: DirectionModel) -> None:
        layout = setup.layout
        links = setup.episodes * setup.users
        beams = int(layout.servable.sum())
        grid = layout.grid[:beams]
        axes = np.flatnonzero(np.ptp(grid, axis=0))
        if len(axes) == 0:  # a single beam
            axes = np.array([0])
        if len(axes) == 1:
            model = model._replace(axis_weight=0.0)
        if setup.scale_db < RADIO_SCALE_DB:
            model = for_unrelated_arms(model)
        if setup.serves_probe:
            model = for_served_probes(model)

        self.model = model
        self.constants = for_kernels(model)
        self.beams = beams
        self.serves_probe = setup.serves_probe
        self.prior = prior_of(layout, axes, model)
        self.members = np.eye(layout.count, beams, dtype=bool)  # [any beam, servable beam in it]
        if layout.parent is not None:
            self.members |= layout.parent[:beams] == np.arange(layout.count)[:, None]
        self.direction_filter = DirectionFilter(
            setup.episodes, setup.users, grid[:, axes], layout.wrap[axes], direction_model
        )
        self.times_best = np.zeros((setup.episodes, beams))
        self.tie_breaks = TIE_BREAK * setup.streams.uniform(beams).reshape(-1, beams)
        states = beams + EXTRA_STATES
        self.state = LevelState(
            mean=np.zeros((links, states), dtype=F32),
            covariance=np.zeros((links, states, states), dtype=F32),
            prior_mean=np.zeros((links, beams), dtype=F32),
            links=np.zeros(links, LINK_FIELDS),
        )
        self.state.links["noise_variance"] = model.first_noise_variance
        self.state.links["fading_variance"] = model.first_fading_variance
        self.reset(np.ones(links, dtype=bool))

    def reset(self, mask: Bools) -> None:
        """Start these links afresh. They keep the variances that they have learnt."""
        mean, covariance, prior_mean, links = self.state
        beams = self.beams
        mean[mask] = 0
        mean[mask, :beams] = self.prior.mean + self.tie_breaks[mask]
        mean[mask, -1] = self.model.peak_gain
        covariance[mask] = 0
        covariance[mask, :beams, :beams] = self.model.level_sd**2 * self.prior.correlation
        covariance[mask, beams, beams] = UNKNOWN_VARIANCE
        covariance[mask, -1, -1] = self.model.peak_gain_sd**2
        prior_mean[mask] = self.prior.mean
        links["heard"][mask] = 0
        self.direction_filter.reset(mask)

    def predict(self, awake: Ints, elapsed_s: float, locations: Floats | None) -> None:
        """Let time pass. With no `locations`, it learns nothing about the site."""
        if locations is not None:
            due = self.direction_filter.locate(awake, elapsed_s, locations)
            favour_popular(self.state, due, self.times_best, self.prior, self.model.popular_lift)
        peak_change = self.direction_filter.predict(awake, elapsed_s)
        predict(self.state, awake, elapsed_s, peak_change, self.prior, self.constants)

    def update(self, awake: Ints, report: ScaledReport) -> Floats:
        """Take in a report, and give its log-likelihood `[link]`."""
        log_likelihood = update(self.state, awake, report, self.members, self.constants)
        heard = awake[log_likelihood[awake] != 0]
        self.direction_filter.update(heard, self.state.mean)
        return log_likelihood

    def probes(self, links: Ints, budget: int, pending: Ints, least_gain: float) -> Ints:
        """`[one of links, budget]`: the probes that should most cut the loss, or −1.

        `pending[link]` lists the probes whose reports have yet to come.
        """
        if self.serves_probe:
            return upper_bound(self.state, self.model.optimism)[links, None]
        deep_noise = self.model.deep_noise
        return knowledge_gradient(self.state, links, budget, pending.copy(), least_gain, deep_noise)

    def best_beams(self, links: Ints, ahead_s: float) -> Ints:
        """The beam of each of `links` with the highest expected level in `ahead_s`."""
        return self.direction_filter.best_beams(links, self.state.mean, ahead_s)
