"""Tracking each beam's level by least mean squares."""

import math

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.common.readings import Weighting, note_answers
from beamsim.controllers.common.round_robin import RoundRobin
from beamsim.controllers.common.serving import AgeingSettings, ReadingServer
from beamsim.controllers.interface import (
    Context,
    Controller,
    Ranges,
    Report,
    Setup,
)
from beamsim.learning.select import top_k


class LmsSettings(AgeingSettings):
    """Tracks each beam's level by least mean squares.

    A reading moves its beam's estimate by eta = 1 − 2^(−age / half_life_s) of the error, where age
    is the time since that beam's last reading. Serves the best estimate, marked down for its age.
    Probes the beams with the highest age / (margin_db + gap)², since a random walk takes a time of
    order gap² to close a gap. A beam's gap is its shortfall from the served beam, but at most
    `slope_db` for each step between them. LMS: Widrow and Hoff (1960); the probing is our own.
    """

    half_life_s: float | None = Field(
        None,
        gt=0,
        description="The time in which an estimate loses half its weight. Default: ln 2 times the "
        "default `smooth_s` of the other controllers.",
    )
    margin_db: float = Field(1.0, gt=0, description="Added to each gap; more probes more evenly.")
    slope_db: float = Field(
        3.0, gt=0, description="The most that a beam is assumed to lose, a step from that served."
    )
    first_probes: int = Field(12, ge=0, description="The size of the coarse spread after a reset.")

    def given_smooth_s(self) -> float | None:
        return self.half_life_s and self.half_life_s / math.log(2)

    def probed_weighting(self, setup: Setup) -> Weighting:
        return Weighting(smooth_s=0.03 / math.log(2), ageing_db_per_s=5)

    def ranges(self, setup: Setup) -> Ranges:
        return super().ranges(setup) | {
            "half_life_s": (setup.report_s / 4, 10 * setup.report_s),
            "margin_db": (0.02 * setup.scale_db, setup.scale_db),
            "slope_db": (0.05 * setup.scale_db, 2 * setup.scale_db),
        }

    def build(self, setup: Setup) -> Controller:
        return LevelTracker(setup, self)


class LevelTracker(ReadingServer):
    """One single-weight LMS filter a beam, whose input is 1 when the beam is read."""

    def __init__(self, setup: Setup, settings: LmsSettings) -> None:
        super().__init__(setup, settings)
        self.settings = settings
        self.round_robin = RoundRobin(setup)
        self.asked_s = np.empty(setup.shape)
        self.most_gap_db = np.where(
            setup.layout.servable, settings.slope_db * setup.layout.distance.astype(float), np.nan
        )
        self.reset(np.ones(setup.shape[:2], dtype=bool))

    def probe(self, context: Context, budget: int) -> Ints:
        score = _urgency(
            self.readings.level_db,
            self.asked_s,
            self.served.beam,
            self.most_gap_db,
            context.time_s,
            self.setup.sweep_s,
            self.settings.margin_db,
        )
        coarse = (self.settings.first_probes - self.round_robin.spent).clip(0, budget)
        self.round_robin.promote(score, coarse)
        beams = top_k(score, budget, self.setup.streams)
        np.put_along_axis(self.asked_s, beams, context.time_s, axis=-1)
        return beams

    def observe(self, report: Report) -> None:
        super().observe(report)
        note_answers(self.asked_s, report)

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        self.round_robin.reset(mask)
        self.asked_s[mask] = np.nan


@kernel
def _urgency(
    level_db: Floats,
    asked_s: Floats,
    served: Ints,
    most_gap_db: Floats,
    now_s: float,
    sweep_s: float,
    margin_db: float,
) -> Floats:
    """age / (margin + gap)², with NaN for wide beams. A new link's beams start one sweep old."""
    score = np.empty(level_db.shape)
    for link in np.ndindex(served.shape):
        levels = level_db[link]
        asked = asked_s[link]
        most = most_gap_db[served[link]]
        for beam in range(len(levels)):
            if np.isnan(asked[beam]):
                asked[beam] = now_s - sweep_s
            shortfall_db = levels[served[link]] - levels[beam]
            gap_db = max(shortfall_db, 0.0) if shortfall_db < most[beam] else most[beam]
            score[link][beam] = (now_s - asked[beam]) / (margin_db + gap_db) ** 2
    return score
