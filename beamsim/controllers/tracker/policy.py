"""The controller to beat: two Bayesian models of the beams, led by the one that predicts better."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Context, Controller, ControllerSettings, Report, Setup
from beamsim.controllers.tracker.direction_filter import CourseModel
from beamsim.controllers.tracker.level_filter.filter import LevelField
from beamsim.controllers.tracker.level_filter.model import FieldModel
from beamsim.controllers.tracker.lobe_filter.filter import Lobe
from beamsim.controllers.tracker.lobe_filter.particles import MOST_BEAMS, LobeModel
from beamsim.controllers.tracker.outranked import Outranked
from beamsim.controllers.tracker.position_map import VISIT, VX, VY, Records, X, Y
from beamsim.errors import InputError

MOST_ENTRIES = 5 * 10**8  # in one episode's covariances: 2 GB
LEAST_LOBE_BEAMS = 8
MOST_PENDING = 12  # unanswered probes that the choice of the next ones allows for
SWEPT_WORTH_DB = 0.02
LONGEST_ROUND_S = 0.2  # where rounds are slower than this, the world is taken to be slower too
LOBE_ROUND_S = 0.1  # the lobe takes every round to last this long, as a trace's period is a guess
EVIDENCE_KEPT = 0.998  # from one report to the next
# The lobe's first lead, and its handicap for each dB of its height and each of up to four probes.
# It is the better at a first search of a measured line. Beams with known directions tend to be
# modelled ones, whose deep patterns it predicts better than it serves.
MEASURED, MODELLED = (1.0, 0.0), (-10.0, 0.05)
# More handicap, after some probes, for a lobe that takes much of what it reads for noise.
MISFIT, GRACE_PROBES = 6.0, 60
CLEAR_LEAD = 10.0  # a model that is further behind sleeps, to save time
FIRST_STEPS, ASLEEP_STEPS, AWAKE_STEPS = 80, 450, 30

Part = Literal["lobe", "field", "map", "axes", "learning", "residuals", "scouts", "course"]
_FIELD_WITHOUT: dict[Part | None, dict[str, Any]] = {
    "axes": {"axes": 0.0},
    "course": {"gain": 0.0, "gain_spread": 0.0},
    "learning": {"learn_noise": 0.0},
}
_LOBE_WITHOUT: dict[Part | None, dict[str, Any]] = {
    "map": {"map_share": 0.0},
    "learning": {"learn_noise": 0.0, "learn_shape": 0.0, "learn_gain": 0.0},
    "residuals": {"ripple": 0.0},
    "scouts": {"scout": 0.0, "sighting": 0.0},
}


class TrackerSettings(ControllerSettings):
    """Bayesian tracking that learns the site, and probes where it will most improve its choice.

    A Kalman filter follows the levels of all beams. On a line of beams a particle filter also
    follows one moving lobe, and whichever has predicted the site's reports better decides.
    """

    worth_db: float | None = Field(
        None,
        ge=0,
        description="The least expected gain for which a probe is spent. Default: 0, which spends "
        f"the whole budget, or {SWEPT_WORTH_DB} where a shared sweep keeps watch.",
    )
    without: Part | None = Field(None, description="A part to leave out, to see what it earns.")

    @property
    def uses_wide_beams(self) -> bool:
        return True

    def build(self, setup: Setup) -> Controller:
        if (beams := int(setup.layout.servable.sum())) > MOST_BEAMS:
            raise InputError(f"it takes at most {MOST_BEAMS} beams, not {beams}; try neighbour")
        if setup.users * beams**2 > MOST_ENTRIES:
            raise InputError(
                f"{setup.users} users × {beams}² beams is past its limit of {MOST_ENTRIES:.0e}; "
                "use fewer, or try neighbour"
            )
        if setup.serves_probe and self.worth_db:
            raise InputError("worth_db cannot save a probe that carries the data; leave it out")
        field = FieldModel(**_FIELD_WITHOUT.get(self.without, {}))
        lobe = LobeModel(**_LOBE_WITHOUT.get(self.without, {}))
        return Tracker(setup, self, field, CourseModel(), lobe)


class Tracker:
    """Keeps the clock and the units, and lets each episode's better model answer."""

    def __init__(
        self,
        setup: Setup,
        settings: TrackerSettings,
        field: FieldModel,
        course: CourseModel,
        lobe: LobeModel,
    ) -> None:
        self.setup, self.links = setup, setup.episodes * setup.users
        self.per_db = 10 / setup.scale_db
        self.pace = min(1, LONGEST_ROUND_S / setup.period_s)
        self.lobe_pace = LOBE_ROUND_S / setup.period_s
        default_db = 0.0 if setup.swept is None else SWEPT_WORTH_DB
        self.worth = self.per_db * (default_db if settings.worth_db is None else settings.worth_db)
        self.field, self.lobe = LevelField(setup, field, course), None
        grid = setup.layout.grid[setup.layout.servable]
        line = np.count_nonzero(np.ptp(grid, axis=0)) == 1 and len(grid) >= LEAST_LOBE_BEAMS
        if line and not setup.serves_probe and settings.without != "lobe":
            self.lobe = Lobe(setup, lobe, (grid - grid.min(axis=0)).sum(axis=1))
        first_lead, self.height_handicap = MEASURED if setup.layout.u is None else MODELLED
        # The lobe's lead in log-likelihood, for each episode.
        self.lead = np.full(setup.episodes, np.inf if settings.without == "field" else first_lead)
        self.asleep = np.zeros(setup.episodes, dtype=bool)  # whether the model behind sleeps
        self.steps, self.until = 0, np.full(setup.episodes, FIRST_STEPS)  # when that may change
        self.uses_map = settings.without != "map"
        self._assign()
        self.reference_db = np.full(setup.episodes, np.nan)  # each episode's first reading
        self.outranked = Outranked(setup)
        self.time_s = -np.inf
        self.began_s, self.visit = np.full(self.links, np.nan), np.arange(self.links) % setup.users
        unanswered = int(setup.delay_s / setup.period_s - 1e-9) * setup.budget
        self.pending = np.full((self.links, min(unanswered, MOST_PENDING)), -1)

    def probe(self, context: Context, budget: int) -> Ints:
        self._advance(context)
        beams: Ints = np.empty((self.links, budget), dtype=np.int64)
        by_field, by_lobe = self._led()
        if len(by_field):
            beams[by_field] = self.field.probe(by_field, budget, self.pending, self.worth)
        if self.lobe and len(by_lobe):
            beams[by_lobe] = self.lobe.probe(by_lobe, budget, self.worth)
        if self.pending.size:
            self.pending = np.hstack([self.pending, beams])[:, budget:]
        return beams.reshape(self.setup.episodes, self.setup.users, budget)

    def observe(self, report: Report) -> None:
        self._advance(report.context)
        self.outranked.observe(report)
        beams = report.beams.reshape(self.links, -1)
        levels = _relative(
            beams, report.level_db.reshape(beams.shape), self.reference_db, self.per_db
        )
        weaker = np.zeros(beams.shape, dtype=bool) if report.weaker is None else report.weaker
        readings = (beams, levels, weaker.reshape(beams.shape))
        evidence = self.field.observe(self.field_links, *readings) if len(self.field_links) else 0
        if self.lobe:
            age_s = (self.time_s - report.measured_at_s) * self.lobe_pace
            lead = (self.lobe.observe(self.lobe_links, *readings, age_s) - evidence).clip(-3, 3)
            lead = lead.reshape(len(self.lead), -1).mean(axis=1) - self._handicap(self.lobe.sites)
            self.lead = EVIDENCE_KEPT * self.lead + np.where(self.asleep, 0, lead)

    def serve(self, context: Context) -> Ints:
        held_s = self.setup.period_s / 2 if self.setup.delay_s else 0.0
        ahead_s = min(context.time_s - self.time_s + held_s, 1e6)
        beams, (by_field, by_lobe) = np.empty(self.links, dtype=np.int64), self._led()
        if len(by_field):
            beams[by_field] = self.field.leaders(by_field, ahead_s * self.pace)
        if self.lobe and len(by_lobe):
            beams[by_lobe] = self.lobe.leaders(by_lobe, ahead_s * self.lobe_pace)
        return self.outranked.replace(beams.reshape(self.setup.shape[:2]), context.time_s)

    def reset(self, mask: Bools) -> None:
        self.outranked.reset(mask)
        mask = mask.ravel()
        self.field.reset(mask)
        if self.lobe:
            self.lobe.reset(mask)
        self.began_s[mask], self.pending[mask] = np.nan, -1
        self.visit[mask] += self.setup.users

    def _handicap(self, sites: Records) -> Floats:
        """What the lobe must gain on the field in each report, just to keep its lead."""
        budget, height = self.setup.budget, sites["height"]
        misfit = np.minimum(MISFIT * sites["noise"] / height**2, 2)
        deep = self.height_handicap * min(budget, 4) * height
        return deep + misfit * (self.steps * budget > GRACE_PROBES)

    def _led(self) -> tuple[Ints, Ints]:
        """The links that the field answers for, and those that the lobe does."""
        if not self.lobe:
            return self.field_links, self.lobe_links
        by_lobe = (self.lead > 0).repeat(self.setup.users) & (self.lobe.links["steps"] > 0)
        return np.flatnonzero(~by_lobe), np.flatnonzero(by_lobe)

    def _assign(self) -> None:
        """List the links for which each model is awake."""
        users, runs_lobe = self.setup.users, self.lobe is not None
        self.field_links = np.flatnonzero(~(self.asleep & (self.lead > 0)).repeat(users))
        self.lobe_links = np.flatnonzero(~(self.asleep & (self.lead < 0)).repeat(users) & runs_lobe)

    def _sleep_or_wake(self, lobe: Lobe) -> None:
        """A model that falls asleep forgets its links, and keeps the site."""
        self.steps += 1
        changes = (self.steps > self.until) & (self.asleep | (np.abs(self.lead) > CLEAR_LEAD))
        if changes.any():
            self.asleep ^= changes
            self.until[changes] = self.steps + np.where(
                self.asleep[changes], ASLEEP_STEPS, AWAKE_STEPS
            )
            self.field.reset((changes & self.asleep & (self.lead > 0)).repeat(self.setup.users))
            lobe.reset((changes & self.asleep & (self.lead < 0)).repeat(self.setup.users))
            self._assign()

    def _advance(self, context: Context) -> None:
        """Bring both models to this time, unless they are already there."""
        if context.time_s <= self.time_s:
            return
        elapsed_s = self.setup.period_s if self.time_s == -np.inf else context.time_s - self.time_s
        self.time_s, position_m, velocity_mps = (
            context.time_s,
            context.position_m,
            context.velocity_mps,
        )
        whereabouts = np.zeros((self.links, 5))
        whereabouts[:, VISIT] = self.visit
        if position_m is not None and velocity_mps is not None:
            whereabouts[:, X : Y + 1] = position_m.reshape(-1, 3)[:, :2]
            whereabouts[:, VX : VY + 1] = velocity_mps.reshape(-1, 3)[:, :2] / self.pace
        else:  # users who have been here equally long may well be in the same place
            self.began_s = np.fmin(self.began_s, self.time_s)
            whereabouts[:, X] = 5 * (self.time_s - self.began_s) * self.lobe_pace
        if self.lobe:
            self._sleep_or_wake(self.lobe)
            self.lobe.advance(self.lobe_links, elapsed_s * self.lobe_pace, elapsed_s, whereabouts)
        if len(self.field_links):
            mapped = whereabouts if position_m is not None and self.uses_map else None
            self.field.advance(self.field_links, elapsed_s * self.pace, mapped)


@kernel
def _relative(beams: Ints, level_db: Floats, reference_db: Floats, per_db: float) -> Floats:
    """Levels from the episode's first reading, so that adding a constant changes nothing."""
    levels = np.zeros(beams.shape, np.float32)
    for link, entry in np.ndindex(beams.shape):
        episode = link * len(reference_db) // len(beams)
        if beams[link, entry] >= 0:
            if np.isnan(reference_db[episode]):
                reference_db[episode] = level_db[link, entry]
            level = (level_db[link, entry] - reference_db[episode]) * per_db
            levels[link, entry] = min(max(level, -1e3), 1e3)  # or squares would swamp float32
    return levels
