"""Position-aided beam choice by nearest neighbours."""

import numpy as np
from pydantic import Field

from beamsim.arrays import Ints
from beamsim.controllers.common.readings import Weighting
from beamsim.controllers.common.round_robin import RoundRobin
from beamsim.controllers.common.serving import ReadingServer, ReadingSettings
from beamsim.controllers.interface import (
    Context,
    Controller,
    Ranges,
    Report,
    Setup,
    ground_position_m,
)
from beamsim.learning.knn import nearest, vote
from beamsim.learning.select import top_k


class KnnSettings(ReadingSettings):
    """Probes the beams that were best at the nearest stored positions.

    The k nearest positions vote, each for the beam last served there. The top-ranked beams are
    probed, with a share of probes on the whole codebook in turn, and the best recent reading is
    served. The store is shared by an episode's users and kept across resets.
    Morais, Behboodi, Pezeshki and Alkhateeb, arXiv:2205.09054.
    """

    k: int = Field(5, ge=1, le=1000, description="The positions that vote.")
    sweep_share: float = Field(
        0.25, ge=0, le=1, description="The share of probes spent on the whole codebook."
    )
    spacing_m: float = Field(1.0, ge=0, description="Nearer than this, a visit relabels a point.")
    points: int = Field(512, ge=1, le=10**6, description="The store's size; the oldest go first.")

    def probed_weighting(self, setup: Setup) -> Weighting:
        return Weighting(2 * setup.period_s, setup.scale_db / setup.sweep_s)

    def ranges(self, setup: Setup) -> Ranges:
        return super().ranges(setup) | {
            "k": (1, 50),
            "sweep_share": (0.0, 0.6),
            "spacing_m": (0.05, 5.0),
        }

    def build(self, setup: Setup) -> Controller:
        return Knn(setup, self)


class Knn(ReadingServer):
    def __init__(self, setup: Setup, settings: KnnSettings) -> None:
        super().__init__(setup, settings)
        self.settings = settings
        self.round_robin = RoundRobin(setup)
        self.place_m = np.full((setup.episodes, settings.points, 2), np.inf)
        self.label = np.zeros((setup.episodes, settings.points), dtype=np.int64)
        self.stored = np.zeros(setup.episodes, dtype=np.int64)

    def probe(self, context: Context, budget: int) -> Ints:
        here_m = ground_position_m(context)
        beams = self.setup.shape[2]
        votes = vote(self.place_m, self.label, here_m, self.settings.k, beams)
        # Probes that the votes leave over go to the beams near the one in use.
        score = votes - (self.setup.layout.distance[self.served.beam] > 1.25) / 2
        if self.setup.data_feedback:  # which reads the beam in use for free
            np.put_along_axis(score, self.served.beam[..., None], -1, axis=-1)
        self.round_robin.promote(score, self.settings.sweep_share * budget)
        return top_k(score, budget, self.setup.streams)

    def observe(self, report: Report) -> None:
        super().observe(report)
        here_m = ground_position_m(report.context)
        point, gap_m = nearest(self.place_m, here_m, 1)
        heard = (report.beams >= 0).any(axis=-1)
        new = heard & (gap_m[..., 0] > self.settings.spacing_m)
        turn = self.stored[:, None] + new.cumsum(axis=1) - 1
        point = np.where(new, turn % self.settings.points, point[..., 0])
        self.place_m[np.nonzero(new)[0], point[new]] = here_m[new]
        self.label[np.nonzero(heard)[0], point[heard]] = self.serve(report.context)[heard]
        self.stored += new.sum(axis=1)
