"""Tunes every controller at every point with the same budget, a wave of trials at a time."""

import itertools
import math
from dataclasses import replace

from pydantic import ValidationError

from beamsim.controllers.interface import ControllerSettings
from beamsim.controllers.plugins import PluginSettings, build_controller
from beamsim.controllers.serving import ServingSettings
from beamsim.engine.plan import Plan
from beamsim.errors import InputError
from beamsim.results.metrics import LOWER_IS_BETTER, Record, ratios
from beamsim.results.scorer import Totals
from beamsim.scenario import Scenario, parse_entry
from beamsim.settings import normalised
from beamsim.source import SourceInfo
from beamsim.study.design import Design, SweepSettings, World, identity
from beamsim.study.search import Interval, Keys, Search, check_ranges
from beamsim.study.tasks import Player


def _fixed(controller: ControllerSettings) -> set[str]:
    """The keys that the user gave. A stored run lists every key, so there only changes count."""
    given, fields = controller.given(), type(controller).model_fields
    serving_keys = ServingSettings.model_fields.keys() - ControllerSettings.model_fields.keys()
    always_stored = set(fields) - serving_keys  # version 0.1 stored none of them
    if controller.model_fields_set >= always_stored and not isinstance(controller, PluginSettings):
        given = {key: value for key, value in given.items() if value != fields[key].default}
    return {normalised(k) for k, value in (given | controller.probing).items() if value is not None}


def _limits(controller: ControllerSettings) -> dict[str, Interval]:
    """The least and most valid value of each key. A user's class does not say what they are."""
    if isinstance(controller, PluginSettings):
        return {}
    limits = {}
    for key, field in type(controller).model_fields.items():
        stated = {
            kind: getattr(rule, kind)
            for rule in field.metadata
            for kind in ("ge", "gt", "le")
            if hasattr(rule, kind)
        }
        limits[key] = (stated.get("ge", stated.get("gt", -math.inf)), stated.get("le", math.inf))
    return limits


class Tuner:
    """The search for one controller's keys under one point's probing."""

    def __init__(
        self, plan: Plan, scenario: Scenario, world: World, settings: SweepSettings
    ) -> None:
        self.untuned, self.scenario, self.world, self.settings = plan, scenario, world, settings
        self.has_users = True  # in the tuning data
        self.sign = 1 if settings.metric in LOWER_IS_BETTER else -1
        ranges, fixed = plan.controller.ranges(plan.setup(range(1))), _fixed(plan.controller)
        free = {key: span for key, span in ranges.items() if normalised(key) not in fixed}
        free = plan.controller.in_effect(free)
        check_ranges(free, plan.label)
        self.search = Search(
            free,
            settings.tune,
            settings.search,
            world.tuning_seed,
            _limits(plan.controller),
            plan.controller.in_effect,
        )

    def _plan(self, keys: Keys, info: SourceInfo, seed: int) -> Plan:
        controller = self.untuned.controller
        controller = parse_entry(controller.entry() | keys) if keys else controller
        return Plan(
            self.untuned.label, controller, self.scenario.probing_for(controller), info, seed
        )

    def trial(self, keys: Keys) -> Plan | None:
        """The plan that tries these keys on the tuning data, or None if they are refused."""
        try:
            plan = self._plan(keys, self.world.tuning.source.info, self.world.tuning_seed)
            if not isinstance(plan.controller, PluginSettings):  # whose faults the engine reports
                build_controller(plan.controller, plan.setup(range(1)))
        except (InputError, ValidationError):
            return None
        return plan

    def cost(self, totals: Totals, plan: Plan) -> float:
        """The figure to be lowered."""
        self.has_users = bool(totals.sums["samples"].any())
        if not self.has_users:
            return math.inf
        total, size = ratios(totals, plan).get(self.settings.metric, (None, None))
        if total is None or size is None or not size.any():
            raise InputError(f"this scenario gives no {self.settings.metric}; tune for loss_db")
        return self.sign * float(total.sum() / size.sum())

    @property
    def tuned(self) -> Plan:
        """The plan to report."""
        return self._plan(self.search.best, self.untuned.info, self.untuned.seed)

    def record(self) -> Record:
        """What a reader needs to know of the tuning."""
        return {
            "tuned": self.search.best,
            "tuned_on_edge": list(self.search.on_edge()),
            "trials": len(self.search.tried),
            "tuned_on": self.world.tuned_on + ("" if self.has_users else " that had no user"),
            "held_out": self.settings.holdout,
        }

    def history(self) -> list[Record]:
        """Each trial's keys, and its figure on the tuning data."""
        return [
            {"keys": keys, self.settings.metric: self.sign * cost if cost < math.inf else None}
            for keys, cost in self.search.tried
        ]


def tune_all(design: Design, player: Player) -> dict[Plan, Tuner]:
    """The finished tuner of every plan. Plans that are alike share one."""
    shared: list[dict[str, Tuner]] = [{} for _ in design.worlds]
    tuners = {}
    for world, known in zip(design.worlds, shared, strict=True):
        for point in world.points:
            for plan in point.plans:
                if (key := identity(plan)) not in known:
                    known[key] = Tuner(plan, point.scenario, world, design.settings)
                tuners[plan] = known[key]
    for number in itertools.count(1):
        if not _wave(f"tuning-wave-{number}", [list(known.values()) for known in shared], player):
            break
    for tuner in tuners.values():
        tried = tuner.search.tried[1:]
        if tuner.has_users and tried and all(cost == math.inf for _, cost in tried):
            raise InputError(
                f"{tuner.untuned.label} refused every trial, as {tried[0][0]}; check its ranges"
            )
    return tuners


def _wave(stage: str, by_world: list[list[Tuner]], player: Player) -> bool:
    """Run every tuner's next trials, and say whether there were any."""
    waves = {tuner: tuner.search.ask() for tuners in by_world for tuner in tuners}
    trials = {tuner: list(map(tuner.trial, wave)) for tuner, wave in waves.items()}
    jobs = [
        replace(tuners[0].world.tuning, plans=plans)
        for tuners in by_world
        if (plans := [plan for tuner in tuners for plan in trials[tuner] if plan])
    ]
    totals = player.play(stage, jobs)
    for tuner, plans_tried in trials.items():
        costs = [tuner.cost(next(totals), plan) if plan else math.inf for plan in plans_tried]
        tuner.search.tell(waves[tuner], costs)
    return any(waves.values())
