"""The controller to beat: two Bayesian filters, led by the one that predicts better."""

from typing import Literal

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.interface import Context, Controller, ControllerSettings, Report, Setup
from beamsim.controllers.tracker.direction_filter.model import DirectionModel
from beamsim.controllers.tracker.inputs import (
    LOCATION_COLUMNS,
    MOST_BEAMS,
    VISIT,
    VX,
    VY,
    X,
    Y,
    scaled,
)
from beamsim.controllers.tracker.level_filter.filter import LevelFilter
from beamsim.controllers.tracker.level_filter.model import LevelModel
from beamsim.controllers.tracker.lobe_filter.filter import LobeFilter
from beamsim.controllers.tracker.lobe_filter.model import LobeModel
from beamsim.controllers.tracker.outranked import Outranked
from beamsim.controllers.tracker.selection import FilterSelection
from beamsim.errors import InputError

MOST_ENTRIES = 5 * 10**8  # in one episode's covariances: 2 GB
LEAST_LOBE_BEAMS = 8
MOST_PENDING = 12  # unanswered probes that the choice of the next ones allows for
SWEPT_WORTH_DB = 0.02
LONGEST_ROUND_S = 0.2  # where rounds are slower than this, the world is taken to be slower too
LOBE_ROUND_S = 0.1  # the lobe filter takes every round to last this long: a trace's is a guess
MOST_AHEAD_S = 1e6  # keeps a forecast finite before the first round
NOMINAL_SPEED_MPS = 5  # with no positions, this turns the time since arrival into one
ROUNDING = 1e-9  # of a round, so that a report which comes just in time is not pending

Part = Literal["lobe", "field", "map", "axes", "learning", "residuals", "scouts", "course"]
_LEVEL_MODEL_WITHOUT: dict[Part | None, LevelModel] = {
    "axes": LevelModel(axis_weight=0.0),
    "course": LevelModel(peak_gain=0.0, peak_gain_sd=0.0),
    "learning": LevelModel(learning_rate=0.0),
}
_LOBE_MODEL_WITHOUT: dict[Part | None, LobeModel] = {
    "map": LobeModel(map_share=0.0),
    "learning": LobeModel(
        noise_learning_rate=0.0, pattern_learning_rate=0.0, gain_learning_rate=0.0
    ),
    "residuals": LobeModel(residual_variance=0.0),
    "scouts": LobeModel(scout_share=0.0, stray_chance=0.0),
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
        level_model = _LEVEL_MODEL_WITHOUT.get(self.without, LevelModel())
        lobe_model = _LOBE_MODEL_WITHOUT.get(self.without, LobeModel())
        return Tracker(setup, self, level_model, DirectionModel(), lobe_model)


class Tracker:
    """Keeps the clocks and the units, and lets each episode's better filter answer."""

    def __init__(
        self,
        setup: Setup,
        settings: TrackerSettings,
        level_model: LevelModel,
        direction_model: DirectionModel,
        lobe_model: LobeModel,
    ) -> None:
        self.setup = setup
        self.links = setup.episodes * setup.users
        self.uses_map = settings.without != "map"
        self.per_db = 10 / setup.scale_db
        self.reference_db = np.full(setup.episodes, np.nan)  # each episode's first reading
        worth_db = settings.worth_db
        if worth_db is None:
            worth_db = 0.0 if setup.swept is None else SWEPT_WORTH_DB
        self.least_gain = self.per_db * worth_db

        self.time_s = -np.inf
        self.level_pace = min(1, LONGEST_ROUND_S / setup.period_s)  # its seconds in a real one
        self.lobe_pace = LOBE_ROUND_S / setup.period_s
        self.arrived_s = np.full(self.links, np.nan)
        self.visit = np.arange(self.links) % setup.users
        unanswered = int(setup.delay_s / setup.period_s - ROUNDING) * setup.budget
        self.pending = np.full((self.links, min(unanswered, MOST_PENDING)), -1)

        self.level_filter = LevelFilter(setup, level_model, direction_model)
        self.lobe_filter = None
        grid = setup.layout.grid[setup.layout.servable]
        is_line = np.count_nonzero(np.ptp(grid, axis=0)) == 1 and len(grid) >= LEAST_LOBE_BEAMS
        if is_line and not setup.serves_probe and settings.without != "lobe":
            along_line = (grid - grid.min(axis=0)).sum(axis=1)
            self.lobe_filter = LobeFilter(setup, lobe_model, along_line)
        self.selection = FilterSelection(setup, lobe_always_leads=settings.without == "field")
        self.outranked = Outranked(setup)
        self._list_awake()

    def probe(self, context: Context, budget: int) -> Ints:
        self._advance(context)
        beams: Ints = np.empty((self.links, budget), dtype=np.int64)
        by_level, by_lobe = self._links_by_filter()
        if len(by_level):
            beams[by_level] = self.level_filter.probes(
                by_level, budget, self.pending, self.least_gain
            )
        if self.lobe_filter and len(by_lobe):
            beams[by_lobe] = self.lobe_filter.probes(by_lobe, budget, self.least_gain)
        if self.pending.size:
            self.pending = np.hstack([self.pending, beams])[:, budget:]
        return beams.reshape(self.setup.episodes, self.setup.users, budget)

    def observe(self, report: Report) -> None:
        self._advance(report.context)
        self.outranked.observe(report)
        readings = scaled(report, self.reference_db, self.per_db)
        level_log_likelihood: Floats | float = 0.0
        if len(self.level_awake):
            level_log_likelihood = self.level_filter.update(self.level_awake, readings)
        if self.lobe_filter:
            age_s = (self.time_s - report.measured_at_s) * self.lobe_pace
            lobe_log_likelihood = self.lobe_filter.update(self.lobe_awake, readings, age_s)
            log_ratio = lobe_log_likelihood - level_log_likelihood
            self.selection.score(log_ratio, self.lobe_filter.state.sites)

    def serve(self, context: Context) -> Ints:
        # Where reports are late, aim for the middle of the round for which the beam is held.
        held_s = self.setup.period_s / 2 if self.setup.delay_s else 0.0
        ahead_s = min(context.time_s - self.time_s + held_s, MOST_AHEAD_S)
        beams: Ints = np.empty(self.links, dtype=np.int64)
        by_level, by_lobe = self._links_by_filter()
        if len(by_level):
            beams[by_level] = self.level_filter.best_beams(by_level, ahead_s * self.level_pace)
        if self.lobe_filter and len(by_lobe):
            beams[by_lobe] = self.lobe_filter.best_beams(by_lobe, ahead_s * self.lobe_pace)
        beams = beams.reshape(self.setup.episodes, self.setup.users)
        return self.outranked.replace(beams, context.time_s)

    def reset(self, mask: Bools) -> None:
        self.outranked.reset(mask)
        mask = mask.ravel()
        self.level_filter.reset(mask)
        if self.lobe_filter:
            self.lobe_filter.reset(mask)
        self.arrived_s[mask] = np.nan
        self.pending[mask] = -1
        self.visit[mask] += self.setup.users

    def _links_by_filter(self) -> tuple[Ints, Ints]:
        """The links that the level filter answers for, and those that the lobe filter does."""
        if not self.lobe_filter:
            return self.level_awake, self.lobe_awake
        by_lobe = self.selection.lobe_leads() & (self.lobe_filter.state.links["steps"] > 0)
        return np.flatnonzero(~by_lobe), np.flatnonzero(by_lobe)

    def _list_awake(self) -> None:
        """List the links for which each filter runs."""
        has_lobe = self.lobe_filter is not None
        self.level_awake = np.flatnonzero(~self.selection.level_sleeps())
        self.lobe_awake = np.flatnonzero(has_lobe & ~self.selection.lobe_sleeps())

    def _sleep_or_wake(self, lobe_filter: LobeFilter) -> None:
        """A filter that falls asleep forgets its links, and keeps what it knows of the site."""
        changed = self.selection.step()
        if changed.any():
            links = changed.repeat(self.setup.users)
            self.level_filter.reset(links & self.selection.level_sleeps())
            lobe_filter.reset(links & self.selection.lobe_sleeps())
            self._list_awake()

    def _advance(self, context: Context) -> None:
        """Bring both filters to this time, unless they are already there."""
        if context.time_s <= self.time_s:
            return
        elapsed_s = self.setup.period_s if self.time_s == -np.inf else context.time_s - self.time_s
        self.time_s = context.time_s
        locations = self._locations(context)
        if self.lobe_filter:
            self._sleep_or_wake(self.lobe_filter)
            lobe_s = elapsed_s * self.lobe_pace
            self.lobe_filter.predict(self.lobe_awake, lobe_s, elapsed_s, locations)
        if len(self.level_awake):
            is_mapped = context.position_m is not None and self.uses_map
            level_s = elapsed_s * self.level_pace
            self.level_filter.predict(self.level_awake, level_s, locations if is_mapped else None)

    def _locations(self, context: Context) -> Floats:
        """`[link, column]`, with the columns of `inputs.py`."""
        locations = np.zeros((self.links, LOCATION_COLUMNS))
        locations[:, VISIT] = self.visit
        if context.position_m is not None and context.velocity_mps is not None:
            locations[:, X : Y + 1] = context.position_m.reshape(-1, 3)[:, :2]
            locations[:, VX : VY + 1] = context.velocity_mps.reshape(-1, 3)[:, :2] / self.level_pace
        else:  # users who have been here equally long may well be in the same place
            self.arrived_s = np.fmin(self.arrived_s, self.time_s)
            locations[:, X] = NOMINAL_SPEED_MPS * (self.time_s - self.arrived_s) * self.lobe_pace
        return locations
