"""Following the beam's direction by online gradient steps."""

import math

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.common.readings import Weighting
from beamsim.controllers.common.round_robin import spread_order
from beamsim.controllers.common.serving import ReadingSettings
from beamsim.controllers.interface import (
    Context,
    Controller,
    Ranges,
    Report,
    Setup,
)
from beamsim.controllers.searches.neighbour import Neighbour, NeighbourSettings
from beamsim.learning.gradient import Box, GradientDescent

Geometry = tuple[Floats, Floats, Ints]  # the grid, its wrap, and each beam's near beams or −1
Heard = tuple[Floats, Floats, float]  # each beam's level_db and heard_s, and the time now


class OgdSettings(ReadingSettings):
    """Follows the beam's direction by projected gradient steps.

    Keeps a point x on the codebook's grid, serves the nearest beam, and probes it and its
    `neighbours`. A report's loss is half the mean squared distance from x to those beams, each
    weighted by exp(its aged reading / softness_db), so x steps by `eta` towards their centroid. A
    gradient cannot see another lobe, so a share of probes take the whole codebook in turn, and x
    jumps to a beam that is `jump_db` stronger than the one served. The step is that of Zinkevich
    (2003); the loss and the jump are our own.
    """

    eta: float = Field(0.4, gt=0, le=1, description="The step, as a share of the gradient.")
    neighbours: int = Field(
        4, ge=1, description="How many beams around the one served it probes, with any as near."
    )
    softness_db: float = Field(
        1.0, gt=0, description="The lead that makes one beam pull e times harder than another."
    )
    jump_db: float = Field(0.4, ge=0, description="The lead that makes it jump to another beam.")
    sweep_share: float = Field(
        0.25, ge=0, le=1, description="The share of probes spent on the whole codebook."
    )
    first_probes: int = Field(12, ge=0, description="The size of the coarse spread after a reset.")

    def probed_weighting(self, setup: Setup) -> Weighting:
        return Weighting(smooth_s=0, ageing_db_per_s=5)

    def ranges(self, setup: Setup) -> Ranges:
        return super().ranges(setup) | {
            "eta": (0.1, 1.0),
            "neighbours": (2, 8),
            "jump_db": (0.01 * setup.scale_db, 0.5 * setup.scale_db),
            "sweep_share": (0.0, 0.4),
        }

    def build(self, setup: Setup) -> Controller:
        return GradientTracker(setup, self)


class GradientTracker(Neighbour):
    """Probes as `neighbour` does, around a beam that gradient steps choose."""

    def __init__(self, setup: Setup, settings: OgdSettings) -> None:
        shared = settings.model_dump(include={"name", "sweep_share", "first_probes"})
        super().__init__(setup, NeighbourSettings.parse(shared))
        self.readings = settings.readings(setup)
        self.softness_db = settings.softness_db
        self.jump_db = settings.jump_db
        layout = setup.layout
        distance = np.where(layout.servable, layout.distance, np.nan)
        reach = np.sort(distance)[:, min(settings.neighbours, int(layout.servable.sum()) - 1), None]
        near = (distance <= reach + 1e-3) | layout.adjacent
        nearest = np.argsort(np.where(near, distance, np.inf), kind="stable")
        listed = np.where(np.take_along_axis(near, nearest, axis=1), nearest, -1)
        self.geometry = (layout.grid, layout.wrap, listed[:, : near.sum(axis=1).max()].copy())
        # Added to a beam's wait: nearer first among equals, and the rest only with probes to spare.
        self.preference_s = np.where(near, -1e-4 * setup.period_s, -1e10) * distance
        grid = layout.grid[layout.servable]
        wraps = layout.wrap > 0
        box = Box(np.where(wraps, -np.inf, grid.min(0)), np.where(wraps, np.inf, grid.max(0)))
        self.descent = GradientDescent((*setup.shape[:2], grid.shape[1]), box, settings.eta)
        self.reset(np.ones(setup.shape[:2], dtype=bool))

    def observe(self, report: Report) -> None:
        super().observe(report)
        heard = (self.readings.level_db, self.readings.heard_s, report.measured_at_s)
        served = self.served.beam
        descent = self.descent
        score_db = self.readings.score_db
        descent.update(_gradient(descent.point, served, self.geometry, score_db, self.softness_db))
        servable = self.setup.layout.servable
        _settle(descent.point, served, self.geometry, heard, servable, self.jump_db)

    def serve(self, context: Context) -> Ints:
        return self.served.beam.copy()

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        middle = spread_order(self.setup.layout)[0]
        self.served.beam[mask] = middle
        self.descent.point[mask] = self.setup.layout.grid[middle]


@kernel
def _shortest(steps: float, wrap: float) -> float:
    return steps - wrap * round(steps / wrap) if wrap else steps


@kernel
def _gradient(
    point: Floats,
    served: Ints,
    geometry: Geometry,
    score_db: Floats,
    softness_db: float,
) -> Floats:
    """Each point less the centroid of the beams read near it; 0 while there are none."""
    grid, wrap, near = geometry
    gradient = np.zeros(point.shape)
    aged_db = np.empty(near.shape[1])
    for link in np.ndindex(served.shape):
        beams = near[served[link]]
        most_db = -np.inf
        total = 0.0
        for place, beam in enumerate(beams):
            aged_db[place] = score_db[link][beam]
            if beam >= 0 and aged_db[place] > most_db:
                most_db = aged_db[place]
        for place, beam in enumerate(beams):
            if beam >= 0 and not np.isnan(aged_db[place]):
                weight = math.exp((aged_db[place] - most_db) / softness_db)
                total += weight
                for axis in range(len(wrap)):
                    steps = _shortest(point[link][axis] - grid[beam, axis], wrap[axis])
                    gradient[link][axis] += weight * steps
        for axis in range(len(wrap)):
            gradient[link][axis] /= max(total, 1.0)
    return gradient


@kernel
def _settle(
    point: Floats, served: Ints, geometry: Geometry, heard: Heard, servable: Bools, jump_db: float
) -> None:
    """Serve the beam nearest to each point, unless a beam just read is worth a jump."""
    grid, wrap, near = geometry
    level_db, heard_s, time_s = heard
    for link in np.ndindex(served.shape):
        levels = level_db[link]
        when_s = heard_s[link]
        place = point[link]
        least = np.inf
        target = -1
        for beam in near[served[link]]:
            squares = 0.0
            for axis in range(len(wrap)):
                squares += _shortest(grid[beam, axis] - place[axis], wrap[axis]) ** 2
            if beam >= 0 and squares < least - 1e-9:
                least = squares
                served[link] = beam
        bar_db = levels[served[link]] + jump_db
        for beam in range(len(grid)):
            if when_s[beam] == time_s and servable[beam] and not levels[beam] <= bar_db:
                bar_db = levels[beam]
                target = beam
        if target >= 0:
            served[link] = target
            place[:] = grid[target]
