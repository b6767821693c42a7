"""The Exp3 family: probes drawn by exponential weights, with no model of the rewards."""

from typing import Literal, Self
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.common.dwell import Dwell
from beamsim.controllers.common.rewards import BoundedSettings
from beamsim.controllers.common.serving import ReadingServer, ReadingSettings
from beamsim.controllers.interface import Context, Controller, Ranges, Report, Setup
from beamsim.errors import InputError
from beamsim.learning.exp3 import Exp3, Exp3S
from beamsim.learning.rexp3 import Rexp3
from beamsim.learning.tuning import exp3s_gamma


class _FamilySettings(BoundedSettings, ReadingSettings):
    """The keys that the three rules share. Weights choose the probes; readings, the served beam."""


class Exp3Settings(_FamilySettings):
    """Exp3, which assumes nothing about the levels and never forgets.

    Draws M distinct beams, each with chance p = M ((1 − gamma) w / Σw + gamma / K), held to at
    most 1. A reward r multiplies its beam's w by exp(M · gamma · r / (K p)). Auer, Cesa-Bianchi,
    Freund and Schapire (2002); for M > 1, Uchiya, Nakamura and Kudo (2010).
    """

    gamma: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The share of exploration. Default: sqrt(K ln(K/M) / ((e − 1) M T)).",
    )

    def ranges(self, setup: Setup) -> Ranges:
        return super().ranges(setup) | {"gamma": (0.01, 1.0)}

    def build(self, setup: Setup) -> Controller:
        arms, plays = _size(setup)
        learner = Exp3(setup.streams, arms, setup.rounds, plays=plays, gamma=self.gamma)
        return Exp3Policy(setup, self, learner)


class Exp3SSettings(_FamilySettings):
    """Exp3 that shares a little weight each round, to follow a best beam that changes.

    The rule of `exp3`, and each round adds e Σw / (K T) to every weight, with
    gamma = sqrt(K (S ln(KT) + e) / ((e − 1) M T)). By default S = 1 and T is the time for which
    the best beam lasts. Exp3.S: Auer, Cesa-Bianchi, Freund and Schapire (2002).
    """

    segments: int | None = Field(
        None,
        ge=1,
        description="S: the stretches with one best beam, with T the whole run. Results flag it "
        "as foreknowledge.",
    )

    def foreknowledge(self) -> list[str]:
        return ["segments"] if self.segments else []

    def build(self, setup: Setup) -> Controller:
        arms, plays = _size(setup)
        learner = Exp3S(setup.streams, arms, setup.rounds, self.segments or 1, plays=plays)
        if self.segments:
            return Exp3Policy(setup, self, learner)
        return AdaptiveExp3S(setup, self, learner, Dwell(setup))


class Rexp3Settings(_FamilySettings):
    """Exp3 restarted at intervals.

    The rule of `exp3`, tuned for one interval. Given a variation budget V, an interval has
    (K ln(K) / M)^(1/3) (T / V)^(2/3) rounds. Besbes, Gur and Zeevi (2014).
    """

    restart_s: float | None = Field(
        None,
        gt=0,
        description="The time between restarts. Default: adapts to how long a beam stays best.",
    )
    variation: PositiveFloat | Literal["estimate"] | None = Field(
        None,
        description="V: the run's total change in mean reward, in units of `scale_db`, which "
        "results flag as foreknowledge; or 'estimate', to measure it at each restart.",
    )

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        if self.restart_s and self.variation:
            raise InputError("'restart_s' and 'variation' each set the restarts; give only one")
        return self

    def ranges(self, setup: Setup) -> Ranges:
        restart: Ranges = {"restart_s": (setup.sweep_s, 100 * setup.sweep_s)}
        return super().ranges(setup) | ({} if self.variation else restart)

    def foreknowledge(self) -> list[str]:
        return ["variation"] if isinstance(self.variation, float) else []

    def build(self, setup: Setup) -> Controller:
        arms, plays = _size(setup)
        dwell = None if self.restart_s or self.variation else Dwell(setup)

        def batch() -> float | Floats:
            restart_s = dwell.memory_s if dwell else self.restart_s or 0.0
            return np.maximum(restart_s / setup.period_s, 1)

        given = self.variation if isinstance(self.variation, float) else None
        schedule = None if self.variation else batch
        learner = Rexp3(setup.streams, arms, setup.rounds, given, plays=plays, schedule=schedule)
        return Exp3Policy(setup, self, learner, dwell)


def _size(setup: Setup) -> tuple[int, int]:
    """K and M: the servable beams, and how many of them a round can probe."""
    arms = int(setup.layout.servable.sum())
    return arms, max(1, min(setup.budget, arms))


class Exp3Policy(ReadingServer):
    """The arms are the servable beams. Each draw's chances are kept until its report comes."""

    def __init__(
        self, setup: Setup, settings: _FamilySettings, learner: Exp3, dwell: Dwell | None = None
    ) -> None:
        super().__init__(setup, settings)
        self.learner = learner
        self.dwell = dwell
        self.rewards = settings.rewards(setup)
        self.beam_of = np.flatnonzero(setup.layout.servable)
        self.arm_of = np.full(setup.layout.count + 1, -1)  # the last is that of an absent entry
        self.arm_of[self.beam_of] = np.arange(learner.arms)
        links = setup.shape[:2]
        self.row = learner.arms * np.arange(np.prod(links)).reshape(*links, 1)
        self.drawn: WeakKeyDictionary[Context, tuple[Ints, Floats]] = WeakKeyDictionary()
        self.clock_s = np.full(links, np.nan)

    def probe(self, context: Context, budget: int) -> Ints:
        arms, _ = self.drawn[context] = self.learner.draw(budget)
        return self.beam_of[arms]

    def observe(self, report: Report) -> None:
        super().observe(report)
        if self.dwell:
            self.dwell.observe(report)
        chance = np.full(self.learner.log_weights.size, np.nan)
        if drawn := self.drawn.get(report.context):
            chance[self.row + drawn[0]] = drawn[1]
        arms = self.arm_of[report.beams]
        elapsed = np.maximum(report.measured_at_s - self.clock_s, 0) / self.setup.period_s
        elapsed[np.isnan(elapsed)] = 1
        np.fmax(self.clock_s, report.measured_at_s, out=self.clock_s)
        self.learner.update(arms, self.rewards(report), chance[self.row + arms], elapsed)

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        self.clock_s[mask] = np.nan
        for part in (self.dwell, self.rewards, self.learner):
            if part:
                part.reset(mask)


class AdaptiveExp3S(Exp3Policy):
    """Exp3.S tuned, link by link, for one segment as long as the best beam lasts."""

    learner: Exp3S
    dwell: Dwell

    def probe(self, context: Context, budget: int) -> Ints:
        learner = self.learner
        rounds = np.maximum(self.dwell.dwell_s / self.setup.period_s, 1)
        learner.alpha[...] = 1 / rounds
        learner.gamma[...] = exp3s_gamma(rounds, learner.arms, 1, learner.plays)
        return super().probe(context, budget)
