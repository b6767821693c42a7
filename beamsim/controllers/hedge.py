"""Several controllers as experts, weighed by how well the beams that they would serve turn out."""

from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.built_in import BUILT_IN
from beamsim.controllers.common.dwell import Dwell
from beamsim.controllers.common.rewards import BoundedSettings
from beamsim.controllers.entries import controller_settings
from beamsim.controllers.interface import (
    Context,
    Controller,
    ControllerSettings,
    Ranges,
    Report,
    Setup,
)
from beamsim.controllers.plugins.settings import build_controller
from beamsim.errors import InputError
from beamsim.learning.select import best
from beamsim.learning.tuning import hedge_eta
from beamsim.learning.weights import Hedge
from beamsim.settings import Registry


def _expert(entry: Any) -> Any:
    known = Registry("controller", BUILT_IN | {"hedge": HedgeSettings}, tag="name")
    return controller_settings(entry, known)


Expert = Annotated[SerializeAsAny[ControllerSettings], BeforeValidator(_expert)]


class HedgeSettings(BoundedSettings):
    """Weighs several controllers as experts, on one probe budget.

    Each round one expert, drawn by weight, chooses the probes, and all of them hear the report. An
    expert's loss is 1 less the reward of the beam that it would have served: exact on a whole
    sweep, and otherwise held from the last time that its choice was measured. Weights are in
    proportion to exp(−eta · total loss), and the beam with the most weight behind it is served.
    Freund and Schapire (1997).
    """

    experts: list[Expert] = Field(
        ["neighbour", "lms", "ogd"],
        min_length=2,
        max_length=4096,
        validate_default=True,
        description="Controller names, or whole entries such as { name = 'sw-ucb', window_s = 2 }.",
    )
    eta: float | None = Field(
        None, gt=0, description="The learning rate. Default: sqrt(8 ln(N) / rounds remembered)."
    )
    half_life_s: float | None = Field(
        None,
        gt=0,
        description="The time in which past losses halve. Default: adapts to how long a beam "
        "stays best.",
    )
    restart_s: float | None = Field(
        None, gt=0, description="Restart the weights this often, instead of halving the losses."
    )
    audit_share: float = Field(
        0.25,
        ge=0,
        le=1,
        description="The chance that a round's last probe goes to a beam that an expert would "
        "serve, if one is not being probed.",
    )

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.half_life_s and self.restart_s:
            raise InputError("'half_life_s' and 'restart_s' are two ways to forget; give only one")
        if any(expert.probing for expert in self.experts):
            raise InputError("experts share one budget; give 'probing' to hedge itself")
        return self

    @property
    def uses_wide_beams(self) -> bool:
        return any(expert.uses_wide_beams for expert in self.experts)

    def given(self) -> dict[str, Any]:
        keys = super().given()
        if "experts" in keys:
            keys["experts"] = [expert.entry() for expert in self.experts]
        return keys

    def ranges(self, setup: Setup) -> Ranges:
        return {"eta": (0.05, 10.0), "audit_share": (0.0, 1.0)}

    def foreknowledge(self) -> list[str]:
        return [f"{expert.name}.{key}" for expert in self.experts for key in expert.foreknowledge()]

    def build(self, setup: Setup) -> Controller:
        return HedgePolicy(setup, self)


class HedgePolicy:
    def __init__(self, setup: Setup, settings: HedgeSettings) -> None:
        self.setup = setup
        self.settings = settings
        self.rewards = settings.rewards(setup)
        self.experts = [
            build_controller(
                expert,
                replace(
                    setup, streams=setup.streams.child(f"{seat}/{expert.label or expert.name}")
                ),
            )
            for seat, expert in enumerate(settings.experts)
        ]
        links = setup.shape[:2]
        span_s = settings.half_life_s or settings.restart_s
        self.dwell = None if span_s else Dwell(setup)
        self.span_s = self.dwell.memory_s if self.dwell else np.full(links, span_s)
        self.hedge = Hedge((*links, len(self.experts)), settings.eta or 0.0)
        self.advice = np.full(self.hedge.behind.shape, -1)  # the beam that each would serve
        self.loss = np.ones(self.advice.shape)
        self.since_s = np.full(links, np.nan)  # when the losses were last halved or dropped

    def probe(self, context: Context, budget: int) -> Ints:
        plans = np.full((*self.advice.shape, budget), -1)
        for seat, expert in enumerate(self.experts):
            beams = expert.probe(context, budget)
            plans[:, :, seat, : beams.shape[-1]] = beams
        streams = self.setup.streams
        chosen = self.hedge.draw(streams)
        draws = streams.uniform(2)
        return _audited(plans, chosen, self.advice, draws, self.settings.audit_share)

    def observe(self, report: Report) -> None:
        for part in (*self.experts, self.dwell):
            if part is not None:
                part.observe(report)
        elapsed_s = np.fmax(report.measured_at_s - self.since_s, 0)
        if self.settings.restart_s:
            due = np.isnan(self.since_s) | (elapsed_s >= self.span_s * (1 - 1e-9))
            self.hedge.reset(due)
            self.since_s[due] = report.measured_at_s
        else:
            self.hedge.discount(np.exp2(-elapsed_s / self.span_s))
            np.fmax(self.since_s, report.measured_at_s, out=self.since_s)
        if not self.settings.eta:
            rounds = np.maximum(self.span_s / self.setup.report_s, 1)
            self.hedge.eta = hedge_eta(rounds, len(self.experts))
        self.hedge.update(_charge(self.loss, self.advice, report.beams, self.rewards(report)))

    def serve(self, context: Context) -> Ints:
        for seat, expert in enumerate(self.experts):
            self.advice[..., seat] = expert.serve(context)
        winner = best(_support(self.advice, self.hedge.weights), self.setup.streams)
        return np.take_along_axis(self.advice, winner[..., None], axis=-1)[..., 0]

    def reset(self, mask: Bools) -> None:
        for part in (*self.experts, self.dwell, self.rewards, self.hedge):
            if part is not None:
                part.reset(mask)
        self.advice[mask] = -1
        self.loss[mask] = 1
        self.since_s[mask] = np.nan


@kernel
def _audited(plans: Ints, chosen: Ints, advice: Ints, draws: Floats, share: float) -> Ints:
    """The chosen expert's probes. Advice that they miss fills unspent probes, or takes the last."""
    experts, budget = plans.shape[2:]
    probes = np.empty((*chosen.shape, budget), dtype=np.int64)
    for link in np.ndindex(chosen.shape):
        plan = probes[link]
        first = int(draws[link][0] * experts)
        plan[:] = plans[link][chosen[link]]
        may_replace = draws[link][1] < share and budget > 0
        for turn in range(experts):
            beam = advice[link][(first + turn) % experts]
            free = -1
            probed = False
            for place in range(budget):
                probed |= plan[place] == beam
                free = place if plan[place] < 0 and free < 0 else free
            if beam >= 0 and not probed and (free >= 0 or may_replace):
                plan[free if free >= 0 else budget - 1] = beam
                may_replace = False
    return probes


@kernel
def _charge(held: Floats, advice: Ints, beams: Ints, rewards: Floats) -> Floats:
    """Renew the held losses, and return them for each link whose report has any entry."""
    loss = np.zeros(held.shape)
    for episode, user, expert in np.ndindex(advice.shape):
        for entry in range(beams.shape[2]):
            if beams[episode, user, entry] >= 0:
                if beams[episode, user, entry] == advice[episode, user, expert]:
                    held[episode, user, expert] = 1 - rewards[episode, user, entry]
                loss[episode, user, expert] = held[episode, user, expert]
    return loss


@kernel
def _support(advice: Ints, weights: Floats) -> Floats:
    """For each expert, the weight of all those that advise the same beam."""
    support = np.zeros(weights.shape)
    for episode, user, expert in np.ndindex(advice.shape):
        for other in range(advice.shape[2]):
            if advice[episode, user, other] == advice[episode, user, expert]:
                support[episode, user, expert] += weights[episode, user, other]
    return support
