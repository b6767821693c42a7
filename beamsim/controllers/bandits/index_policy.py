"""Index bandits. An index, a way of forgetting and an action set compose into one controller."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.common.dwell import Dwell
from beamsim.controllers.common.rewards import Rewards, ScaledSettings
from beamsim.controllers.common.round_robin import FIRST, RoundRobin
from beamsim.controllers.common.serving import Serving, ServingSettings
from beamsim.controllers.interface import Context, Controller, Ranges, Report, Setup
from beamsim.errors import InputError
from beamsim.learning.memory import ChangeTally, DiscountTally, RestartTally, Tally, WindowTally
from beamsim.learning.select import top_k

Index = Callable[[Floats, Floats, Floats], Floats]  # (mean, count, t) to a new array of scores
Forget = Literal["none", "window", "discount", "restart", "change"]

_TIMED = {"window": WindowTally, "discount": DiscountTally, "restart": RestartTally}
_FORGET_KEYS = {
    "window_s": "window",
    "half_life_s": "discount",
    "restart_s": "restart",
    "detector_probes": "change",
    "detector_db": "change",
    "changes": "change",
}


class IndexSettings(ScaledSettings, ServingSettings):
    """The keys that every index bandit takes. A subclass supplies `index`."""

    usual_forget: ClassVar[Forget] = "none"
    memory_stretch: ClassVar[float] = 1.0  # multiplies the sweep time behind a default memory

    forget: Forget | None = Field(
        None,
        description="How old reports are dropped. Giving a key such as `window_s` implies its way.",
    )
    window_s: float | None = Field(
        None, gt=0, description="The sliding window. Default: adapts to how long a beam stays best."
    )
    half_life_s: float | None = Field(
        None, gt=0, description="The time in which counts halve. Default: adapts likewise."
    )
    restart_s: float | None = Field(
        None, gt=0, description="The time between restarts. Default: adapts likewise."
    )
    detector_probes: int | None = Field(
        None,
        ge=2,
        le=1000,
        multiple_of=2,
        description="w: how many of a beam's latest probes the change detector splits in half. "
        "Default: 150.",
    )
    detector_db: float | None = Field(
        None,
        gt=0,
        description="The gap between the halves' means that counts as a change. Default: "
        "`scale_db` · sqrt(2 ln(2KT²) / w).",
    )
    changes: int | None = Field(
        None,
        ge=1,
        description="Y: the changes expected, for the detector's `sweep_share`. Default: 1. "
        "Results flag it as foreknowledge.",
    )
    sweep_share: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The share of probes that take all beams in turn. Default: 0, or with change "
        "detection sqrt(YK(2b + 3 sqrt(w)) / 2T), at most 0.5.",
    )
    actions: Literal["all", "neighbours"] = Field(
        "all", description="Probe among all beams, or only the leading beam and its neighbours."
    )

    @model_validator(mode="after")
    def _one_way_to_forget(self) -> Self:
        for key, way in _FORGET_KEYS.items():
            if getattr(self, key) is not None and way != self.way:
                raise InputError(f"'{key}' has no effect when forget is '{self.way}'")
        return self

    @property
    def way(self) -> str:
        """The way of forgetting: as stated, else this rule's own, else as the keys imply."""
        implied = (way for key, way in _FORGET_KEYS.items() if getattr(self, key) is not None)
        usual = self.usual_forget
        return self.forget or (next(implied, usual) if usual == "none" else usual)

    def index(self, setup: Setup) -> Index:
        """The score of each arm."""
        raise NotImplementedError

    def bounded(self, setup: Setup) -> Rewards | None:
        """The conversion to rewards in [0, 1], for an index that needs them."""
        return None

    def ranges(self, setup: Setup) -> Ranges:
        run_s = max(setup.rounds * setup.period_s, 20 * setup.sweep_s)
        longest_s = run_s if setup.serves_probe else 20 * setup.sweep_s
        ways: dict[str, Ranges] = {
            "none": {},
            "window": {"window_s": (setup.sweep_s / 2, longest_s)},
            "discount": {"half_life_s": (setup.sweep_s / 20, longest_s / 2)},
            "restart": {"restart_s": (setup.sweep_s / 2, longest_s)},
            "change": {
                "detector_probes": [2, 4, 8, 16, 32, 64, 150, 400, 1000],
                "detector_db": (setup.scale_db / 10, setup.scale_db * 2),
                "sweep_share": (0.0, 0.75),
            },
        }
        return super().ranges(setup) | ways[self.way]

    def foreknowledge(self) -> list[str]:
        return ["changes"] if self.changes else []

    def build(self, setup: Setup) -> Controller:
        return IndexPolicy(setup, self)


class IndexPolicy:
    """Probes the beams with the highest indices, and serves as its settings say."""

    def __init__(self, setup: Setup, settings: IndexSettings) -> None:
        self.streams = setup.streams
        self.scale_db = settings.scale(setup)
        self.index = settings.index(setup)
        self.rewards = settings.bounded(setup)
        self.serving = Serving(setup, settings)
        self.round_robin = RoundRobin(setup)
        self.local = Neighbourhood(setup) if settings.actions == "neighbours" else None
        self.dwell: Dwell | None = None
        self.tally = Tally(setup.shape)
        sweep_share = 0.0
        if settings.way == "change":
            self.tally, sweep_share = self._detector(setup, settings)
        elif settings.way in _TIMED:
            self.tally = self._timed(setup, settings)
        self.sweep_share = sweep_share if settings.sweep_share is None else settings.sweep_share

    def _timed(self, setup: Setup, settings: IndexSettings) -> Tally:
        span_s = settings.window_s or settings.half_life_s or settings.restart_s
        tally: Any = _TIMED[settings.way](setup.shape, span_s or 0.0)
        if span_s is None:
            sweep_s = self.local.sweep_s if self.local else setup.sweep_s
            if self.serving.readings:  # means that are served cannot be left to grow so stale
                sweep_s *= settings.memory_stretch
            self.dwell = Dwell(setup, sweep_s)
            # The tally shares the array that the estimator keeps up to date.
            tally.span = (
                self.dwell.half_life_s if settings.way == "discount" else self.dwell.memory_s
            )
        return tally

    def _detector(self, setup: Setup, settings: IndexSettings) -> tuple[Tally, float]:
        """The tuning of Cao et al. (2019), with T counted in readings."""
        arms = setup.layout.count
        horizon = round(setup.rounds * setup.period_s * setup.readings_per_s)
        w = settings.detector_probes or 150
        b = math.sqrt(w * math.log(2 * arms * horizon**2) / 2)
        if settings.detector_db:
            b = settings.detector_db / self.scale_db * w / 2
        share = math.sqrt((settings.changes or 1) * arms * (2 * b + 3 * w**0.5) / (2 * horizon))
        threshold = b if self.rewards else b * self.scale_db
        return ChangeTally(setup.shape, w, threshold), min(share, 0.5)

    def probe(self, context: Context, budget: int) -> Ints:
        tally = self.tally
        if self.local:
            score = self.local.score(self.index, tally, self._best_beam())
        else:
            score = self.index(tally.mean, tally.count, tally.plays + 1)
        if self.sweep_share:
            self.round_robin.promote(score, self.sweep_share * budget)
        return top_k(score, budget, self.streams)

    def observe(self, report: Report) -> None:
        self.serving.observe(report)
        if self.dwell:
            self.dwell.observe(report)
        rewards = self.rewards(report) if self.rewards else self._levels_db(report)
        self.tally.add(report.beams, rewards, report.measured_at_s)

    def _levels_db(self, report: Report) -> Floats:
        """Means that only choose probes hold a bounded beam within one scale of its bound.

        Taking it for hopeless would stop the exploring that fuller reports would lead to.
        """
        level_db = report.levels(self.scale_db)
        if report.weaker is None or not self.serving.readings:
            return level_db
        return np.maximum(level_db, report.level_db - self.scale_db)

    def serve(self, context: Context) -> Ints:
        return self._best_beam()

    def _best_beam(self) -> Ints:
        return self.serving.choose(lambda: self.tally.mean)

    def reset(self, mask: Bools) -> None:
        for part in (
            self.tally,
            self.serving,
            self.round_robin,
            self.local,
            self.dwell,
            self.rewards,
        ):
            if part:
                part.reset(mask)


class Neighbourhood:
    """The action set of OSUB (Combes and Proutiere, 2014): the leader and its neighbours.

    The index runs on the leader's own clock j, the rounds for which it has led, and the leader is
    probed whenever j − 1 is a multiple of the set's size. Beams never heard still go first.
    """

    def __init__(self, setup: Setup) -> None:
        self.members = setup.layout.adjacent | np.eye(setup.layout.count, dtype=bool)
        self.size = self.members.sum(axis=1)
        self.budget = setup.budget
        self.sweep_s = setup.period_s * max(1.0, float(self.size.mean()) / setup.budget)
        self.led = np.zeros(setup.shape, dtype=np.int64)
        self.links = np.indices(setup.shape[:2])

    def score(self, index: Index, tally: Tally, leader: Ints) -> Floats:
        """The index inside each link's set, and NaN outside it."""
        at = (*self.links, leader)
        self.led[at] += 1
        led = self.led[at]
        score = index(tally.mean, tally.count, np.minimum(led * self.budget, tally.plays + 1))
        score[~(self.members[leader] | np.isnan(tally.mean))] = np.nan
        due = (led - 1) % self.size[leader] == 0
        score[at] = np.where(due, np.maximum(score[at], FIRST), score[at])
        return score

    def reset(self, mask: Bools) -> None:
        """Forget the links in `mask`."""
        self.led[mask] = 0
