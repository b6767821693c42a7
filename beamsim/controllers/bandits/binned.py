"""Bandits that keep separate statistics for each square of the site."""

import math

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.bandits.index_policy import Index
from beamsim.controllers.common.rewards import ScaledSettings
from beamsim.controllers.common.serving import Serving, ServingSettings
from beamsim.controllers.interface import (
    Context,
    Controller,
    Ranges,
    Report,
    Setup,
    ground_position_m,
)
from beamsim.learning.indices import explore_first, ucb
from beamsim.learning.memory import Tally
from beamsim.learning.select import top_k


class PositionUcbSettings(ScaledSettings, ServingSettings):
    """One UCB1 for each position bin.

    The bins are squares, shared by an episode's users and kept across resets.
    After Va, Shimizu, Bansal and Heath, arXiv:1809.03014.
    """

    bin_m: float = Field(5.0, ge=0.01, description="The side of a bin.")
    xi: float = Field(2.0, ge=0, description="The weight of exploration, as in `ucb1`.")

    def ranges(self, setup: Setup) -> Ranges:
        return super().ranges(setup) | {"bin_m": (1.0, 30.0)}

    def build(self, setup: Setup) -> Controller:
        weight_db = self.scale(setup) * math.sqrt(self.xi)

        def index(mean: Floats, count: Floats, t: Floats) -> Floats:
            return ucb(mean, count, t, weight_db)

        return Binned(setup, self, self.bin_m, index)


class FmlSettings(ServingSettings, ScaledSettings):
    """Explores each position bin by a schedule, then exploits it.

    Probes at random among the beams with n ≤ explore · t^(2/5) · ln t in the user's bin, where t
    counts rounds, and otherwise the best means. FML: Asadi, Müller, Sim, Klein and Hollick (2018),
    with position as a context of d = 2 dimensions.
    """

    extent_m: float = Field(
        100.0, ge=1, description="The side of the site, which is cut into ceil(T^(1/5)) bins."
    )
    explore: float = Field(1.0, ge=0, description="Scales how often each beam must be tried.")

    def ranges(self, setup: Setup) -> Ranges:
        inherited = {key: span for key, span in super().ranges(setup).items() if key != "scale_db"}
        return inherited | {"extent_m": (4.0, 200.0), "explore": (1e-4, 1.0)}

    def build(self, setup: Setup) -> Controller:
        def index(mean: Floats, count: Floats, _: Floats) -> Floats:
            t = 1 + binned.time_s / setup.period_s
            return explore_first(mean, count, self.explore * t**0.4 * math.log(t))

        binned = Binned(setup, self, self.extent_m / math.ceil(setup.rounds**0.2), index)
        return binned


class Binned:
    """An index rule on the statistics of the bin that each user is in."""

    def __init__(self, setup: Setup, settings: ServingSettings, bin_m: float, index: Index) -> None:
        self.setup = setup
        self.bin_m = bin_m
        self.index = index
        self.time_s = 0.0
        self.serving = Serving(setup, settings)
        self.tally = Tally((64, setup.layout.count))
        self.rows: dict[tuple[int, int, int], int] = {}  # (episode, x, y) to a row of the tally
        self.episode = np.repeat(np.arange(setup.episodes), setup.users).tolist()

    def _rows(self, context: Context) -> Ints:
        x, y = (ground_position_m(context).reshape(-1, 2) // self.bin_m).T.tolist()
        bins = zip(self.episode, x, y, strict=True)
        rows = np.array([self.rows.setdefault(key, len(self.rows)) for key in bins])
        if len(self.rows) > len(self.tally.plays):
            self.tally = self.tally.grown(2 * len(self.rows))
        return rows.reshape(self.setup.shape[:2])

    def probe(self, context: Context, budget: int) -> Ints:
        self.time_s = context.time_s
        rows = self._rows(context)
        tally = self.tally
        score = self.index(tally.mean[rows], tally.count[rows], tally.plays[rows] + 1)
        return top_k(score, budget, self.setup.streams)

    def observe(self, report: Report) -> None:
        self.serving.observe(report)
        rows = self._rows(report.context).ravel()
        self.tally.add_to(rows, report.beams, report.levels(self.setup.scale_db))

    def serve(self, context: Context) -> Ints:
        return self.serving.choose(lambda: self._means(context))

    def _means(self, context: Context) -> Floats:
        rows = self._rows(context)  # first, since a new bin may replace the tally
        return self.tally.mean[rows]

    def reset(self, mask: Bools) -> None:
        self.serving.reset(mask)
