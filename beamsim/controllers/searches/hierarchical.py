"""Tree search through wide beams."""

import numpy as np

from beamsim.arrays import Bools, Ints
from beamsim.controllers.common.readings import Readings, ServedBeam, note_answers, places_of
from beamsim.controllers.interface import Context, Controller, ControllerSettings, Report, Setup
from beamsim.errors import InputError
from beamsim.learning.select import best, top_k


class HierarchicalSettings(ControllerSettings):
    """Descends from wide beams to narrow ones, again and again.

    Probes the widest beams, then the children of the strongest, and so on down to a narrow beam,
    which it serves while the next descent runs. Needs a codebook with wide beams.
    """

    @property
    def uses_wide_beams(self) -> bool:
        return True

    def build(self, setup: Setup) -> Controller:
        if setup.layout.parent is None:
            raise InputError("this search needs a codebook with wide beams")
        return Hierarchical(setup, setup.layout.parent)


class Hierarchical:
    def __init__(self, setup: Setup, parent: Ints) -> None:
        self.setup = setup
        self.parent = parent
        self.readings = Readings(setup)
        self.served = ServedBeam(setup)
        self.node = np.full((setup.episodes, setup.users, 1), -1)  # whose children are under test
        self.since_s = np.full(self.node.shape, -1.0)  # older readings belong to an earlier step
        self.asked_s = np.full(setup.shape, -np.inf)
        self.answered_s = np.full(setup.shape, -np.inf)  # by a level, or only by a bound

    def probe(self, context: Context, budget: int) -> Ints:
        wanted = (self.parent == self.node) & (self.answered_s <= self.since_s)
        overdue = context.time_s - self.asked_s > self.setup.delay_s + 1e-9  # else still in flight
        score = np.where(wanted & overdue, -self.asked_s, np.nan)
        beams = top_k(score, budget, self.setup.streams)
        self.asked_s[places_of(beams)] = context.time_s
        return beams

    def observe(self, report: Report) -> None:
        self.readings.observe(report, self.served.beam)
        note_answers(self.answered_s, report)
        children = self.parent == self.node
        done = (~children | (self.answered_s > self.since_s)).all(axis=-1, keepdims=True)
        heard = children & done & (self.readings.heard_s > self.since_s)
        level_db = np.where(heard, self.readings.level_db, np.nan)
        strongest = best(level_db, self.setup.streams)[..., None]  # −1, the top, if none was heard
        leaf = (strongest >= 0) & self.setup.layout.servable[strongest]
        self.served.choose(np.where(leaf, level_db, np.nan))
        self.node = np.where(leaf, -1, np.where(done, strongest, self.node))
        self.since_s[done] = report.measured_at_s

    def serve(self, context: Context) -> Ints:
        return self.served.beam

    def reset(self, mask: Bools) -> None:
        self.readings.reset(mask)
        self.served.reset(mask)
        self.node[mask] = -1
        self.since_s[mask] = -1.0
        self.asked_s[mask] = -np.inf
        self.answered_s[mask] = -np.inf
