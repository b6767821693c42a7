"""Bandit cases. Each is a shipped scenario, played through the engine at one round a second."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from beamsim import learning
from beamsim.arrays import Floats
from beamsim.guarantees.case import Case, Rounds, Runs
from beamsim.guarantees.curve import Claim, Curve
from beamsim.learning import bounds, tuning
from beamsim.scenario.loading import built_in_scenarios, load_scenario
from beamsim.scenario.settings import Scenario
from beamsim.simulation.job import Job, batches
from beamsim.simulation.player import Evaluation
from beamsim.source import Source

Arms = Annotated[int, Field(ge=2, le=4096, description="K: the number of arms.")]
Deviation = Annotated[float, Field(ge=0, le=1e3, description="The noise's standard deviation.")]
UCB1_BOUND = "Σ 8 ln T / Δ + (1 + π²/3) Δ"


class BanditCase(Case):
    """The regret, by true means, of each controller in the scenario `scenario_name`."""

    scenario_name: ClassVar[str]

    def keys(self) -> dict[str, Any]:
        """The scenario's keys that this case's own parameters set."""
        raise NotImplementedError

    def with_guarantee(self, curve: Curve, source: Source) -> list[Curve]:
        """A controller's curve, with any guarantee that it has."""
        raise NotImplementedError

    def scenario(self) -> Scenario:
        """The shipped scenario under these parameters."""
        size = {"seed": self.seed, "episodes": self.runs, "duration_s": self.rounds}
        return load_scenario(built_in_scenarios()[self.scenario_name], size | self.keys())

    def curves(self) -> list[Curve]:
        scenario = self.scenario()
        curves = []
        source = scenario.channel.open(scenario)
        job = Job(source, scenario.plans(source.info), Evaluation.of(scenario))
        for plan, totals in zip(job.plans, job.run(), strict=True):
            curve = Curve(plan.label, totals.checkpoint_s + 1, totals.curves["dynamic_regret_db"])
            curves += self.with_guarantee(curve, source)
        return curves


def _first_means(source: Source) -> Floats:
    """`[run, arm]` in the first round."""
    blocks = (next(source.blocks(runs, 1)) for runs in batches(source.info))
    return np.concatenate([block.mean_snr_db[:, 0, 0] for block in blocks])


class GaussianArms(BanditCase):
    """Arms with gains drawn from Normal(0, 1)."""

    scenario_name = "gaussian-arms"
    scale = "log-y"

    runs: Runs = 1000
    rounds: Rounds = 200
    arms: Arms = 16
    deviation: Deviation = 0.5

    @property
    def values_per_round(self) -> int:
        return self.arms

    def keys(self) -> dict[str, Any]:
        return {"channel.means": [0.0] * self.arms, "channel.deviation": self.deviation}

    def with_guarantee(self, curve: Curve, source: Source) -> list[Curve]:
        if curve.learner != "ucb1" or self.deviation > 0.5:
            return [curve]
        bound = np.array([bounds.ucb1(curve.rounds, means) for means in _first_means(source)])
        return [replace(curve, formula=UCB1_BOUND, bound=bound, claim="mean")]


class OneGoodArm(GaussianArms):
    """One good arm among equals."""

    scenario_name = "one-good-arm"

    runs: Runs = 500
    rounds: Rounds = 1000
    arms: Arms = 10
    gap: float = Field(0.3, gt=0, le=1e3, description="The good arm's mean; the others' is 0.")
    epsilon: float = Field(0.1, ge=0, le=1, description="The share that epsilon-greedy explores.")

    def keys(self) -> dict[str, Any]:
        return super().keys() | {
            "channel.means": [self.gap] + [0.0] * (self.arms - 1),
            "controllers.epsilon-greedy.epsilon": self.epsilon,
        }


class LaiRobbins(BanditCase):
    """The least slope of regret against ln T.

    The arms are Bernoulli. The slope is taken over the last nine tenths of the rounds so far.
    """

    scenario_name = "lai-robbins"
    quantity = "slope of regret against ln t"
    scale = "log-x"

    runs: Runs = 200
    rounds: Rounds = 10_000
    means: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        [0.8, 0.5, 0.3], min_length=2, max_length=4096, description="Each arm's mean."
    )

    @property
    def values_per_round(self) -> int:
        return len(self.means)

    def keys(self) -> dict[str, Any]:
        return {"channel.means": self.means}

    def with_guarantee(self, curve: Curve, source: Source) -> list[Curve]:
        late = np.flatnonzero(curve.rounds >= min(10 * curve.rounds[1], self.rounds))
        early = np.searchsorted(curve.rounds, curve.rounds[late] / 10)
        rise = curve.measured[:, late] - curve.measured[:, early]
        slope = rise / np.log(curve.rounds[late] / curve.rounds[early])
        least = bounds.lai_robbins(self.means)
        name = f"{curve.learner}, slope"
        claim: Claim = "floor" if curve.learner == "ucb1" else "limit"
        return [Curve(name, curve.rounds[late], slope, "Σ Δ / KL", least, claim)]


class Switching1(BanditCase):
    """One arm changes at a time (Besson, 2019)."""

    scenario_name = "switching-1"
    scale = "log-y"

    runs: Runs = 100
    rounds: Rounds = 5000

    @property
    def means(self) -> Floats:
        """`[segment, arm]`."""
        channel = load_scenario(built_in_scenarios()[self.scenario_name]).channel
        return np.array(channel.model_dump()["means"])

    @property
    def variation(self) -> float:
        """V, which Rexp3 is told."""
        return round(float(learning.variation(self.means)), 9)

    def keys(self) -> dict[str, Any]:
        changes = len(self.means) - 1
        return {
            "channel.changes_s": [self.rounds * (n + 1) / (changes + 1) for n in range(changes)],
            "controllers.sw-kl-ucb.window_s": round(tuning.ucb_window(self.rounds, changes)),
            "controllers.exp3s.segments": changes,
            "controllers.rexp3.variation": self.variation,
        }

    def with_guarantee(self, curve: Curve, source: Source) -> list[Curve]:
        segments, arms = self.means.shape
        if curve.learner == "exp3s":  # the best arm changes less often than the means do
            formula = "2.63 sqrt(KT (S ln KT + e))"
            bound = bounds.exp3s(self.rounds, arms, segments - 1)
        elif curve.learner == "rexp3":
            formula = "2.63 ceil(T/B) sqrt(BK ln K) + 2BV"
            batch = tuning.rexp3_batch(self.rounds, arms, self.variation)
            bound = bounds.rexp3(self.rounds, arms, batch, self.variation)
        else:
            return [curve]
        return [replace(curve, formula=formula, bound=bound, claim="mean")]


class Switching2(Switching1):
    """All arms change at once (Besson, 2019)."""

    scenario_name = "switching-2"
