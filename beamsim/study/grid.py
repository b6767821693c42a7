"""What a study asks: the `[sweep]` section, and the points and worlds that it spans."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from beamsim.controllers.plugins import as_plain
from beamsim.engine.plan import Plan
from beamsim.errors import InputError
from beamsim.overrides import dotted
from beamsim.results.frontier import describe
from beamsim.scenario.loading import Draft
from beamsim.scenario.settings import Scenario
from beamsim.scenario.stored import portable
from beamsim.settings import Settings, choose, normalised
from beamsim.simulation.job import Job
from beamsim.study.holdout import split

MAX_POINTS = 100_000
_OF_TUNING = ("search", "metric", "tune_episodes", "holdout")


class SweepSettings(Settings):
    """The `[sweep]` section. Any other key in it is a scenario key, with the values to try."""

    tune: int = Field(
        0, ge=0, le=10_000, description="Trials for each controller at each point; 0 for none."
    )
    search: Literal["optuna", "grid"] = Field("optuna", description="How trials are chosen.")
    metric: Literal[
        "loss_db", "loss_next_db", "rate_bps_hz", "throughput_bps_hz", "outage", "top1"
    ] = Field("loss_db", description="The figure that tuning improves.")
    tune_episodes: int | None = Field(
        None,
        ge=1,
        le=10**6,
        description="The episodes, or a trace's passes, to tune on. Default: as many as are "
        "reported, or half of a trace.",
    )
    holdout: bool = Field(
        True, description="False tunes on the very data that is reported, and the results say so."
    )
    within_db: float = Field(
        1.0, ge=0, description="The loss for which each controller's least overhead is given."
    )
    against: str | None = Field(
        None, description="Compare each controller with this one alone, not every pair."
    )
    logs: bool = Field(False, description="Keep every point's full log.")

    @model_validator(mode="after")
    def _every_key_has_an_effect(self) -> Self:
        for key in _OF_TUNING:
            if key in self.model_fields_set and not self.tune:
                raise InputError(f"'{key}' has no effect without tuning; give --tune TRIALS")
        if self.tune == 1:
            raise InputError("tuning needs at least 2 trials, since the first is the defaults")
        if self.tune_episodes and not self.holdout:
            raise InputError("without a holdout all the data tunes; leave out 'tune_episodes'")
        return self


@dataclass(frozen=True)
class Point:
    """One combination of the swept values."""

    number: int
    at: dict[str, Any]
    scenario: Scenario
    plans: list[Plan]


@dataclass(frozen=True)
class World:
    """Points that differ only in probing and controllers. Its jobs have no plans yet."""

    points: list[Point]
    reported: Job
    tuning: Job
    tuning_seed: int
    tuned_on: str


class Design:
    """A study's points, all checked before any is run."""

    def __init__(self, draft: Draft, over: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        """`over` and `options` replace what the scenario's `[sweep]` says of the same keys."""
        if not isinstance(draft.sweep, Mapping | None):
            raise InputError("sweep: should be a table of keys")
        section = dotted(draft.sweep or {})
        own = {k: section.pop(k) for k in list(section) if _is_option(k)}
        own = {normalised(key): value for key, value in own.items()}
        if options.get("tune") == 0:
            own = {key: value for key, value in own.items() if key not in _OF_TUNING}
        self.draft, self.settings = draft, SweepSettings.parse({**own, **options})
        replaced = set(map(normalised, over))
        kept = {key: values for key, values in section.items() if normalised(key) not in replaced}
        self.over = {key: _values(key, values) for key, values in {**kept, **over}.items()}
        if len(set(map(normalised, self.over))) < len(self.over):
            raise InputError("a key is swept twice; list all its values once")
        if (count := math.prod(map(len, self.over.values()))) > MAX_POINTS:
            raise InputError(f"{count:,} points is past the limit of {MAX_POINTS:,}")
        self.points: list[Point] = []
        worlds: dict[str, World] = {}
        for number, values in enumerate(itertools.product(*self.over.values())):
            at = dict(zip(self.over, values, strict=True))
            with _naming(at):
                scenario = draft.at(at)
                key = scenario.model_dump_json(exclude={"probing", "controllers"})
                world = worlds[key] = worlds.get(key) or self._world(scenario)
                point = Point(number, at, scenario, scenario.plans(world.reported.source.info))
                if self.settings.tune:
                    scenario.plans(world.tuning.source.info)
            world.points.append(point)
            self.points.append(point)
        self.worlds, self.labels = list(worlds.values()), self.points[0].scenario.labels()
        if any(point.scenario.labels() != self.labels for point in self.points):
            raise InputError("the controllers' names change from point to point; give each a label")
        if (against := self.settings.against) and against not in self.labels:
            choose(against, self.labels, "controller")
        self.files = sorted({file for point in self.points for file in point.scenario.files()})

    def _world(self, scenario: Scenario) -> World:
        source = scenario.open()
        tuning, seed, about = source, scenario.seed, "the very data that is reported"
        if self.settings.tune and self.settings.holdout:
            source, tuning, seed, about = split(scenario, source, self.settings.tune_episodes)
        jobs = (Job(each, [], scenario.warmup_s, scenario.outage_db) for each in (source, tuning))
        return World([], next(jobs), next(jobs), seed, about)

    def stored(self) -> dict[str, Any]:
        """The study as plain data that runs it again from any folder."""
        sweep = self.settings.model_dump(exclude_defaults=True) | self.over
        return portable(self.draft.data | {"sweep": sweep}, self.draft.folder, self.files)


def _is_option(key: str) -> bool:
    """Whether a key of `[sweep]` is the section's own. One that is no scenario's either fails."""
    head = choose(key.split(".")[0], [*SweepSettings.model_fields, *Scenario.model_fields], "key")
    return head in SweepSettings.model_fields


def _values(key: str, given: Any) -> list[Any]:
    if not isinstance(given, list | tuple | range | np.ndarray) or not len(given):
        raise InputError(f"'{key}' needs a list of values to sweep, not {given!r:.60}")
    if len(given) > MAX_POINTS:
        raise InputError(f"{len(given):,} points is past the limit of {MAX_POINTS:,}")
    values = json.loads(json.dumps(list(given), default=_as_json))
    if len({v if isinstance(v, int | float) else json.dumps(v) for v in values}) < len(values):
        raise InputError(f"'{key}' lists a value twice; give each once")
    return values


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


@contextmanager
def _naming(at: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"at {describe(at)}: {error}" if at else str(error)) from None


def identity(plan: Plan) -> str:
    """Equal for plans that give equal results in one world, so that only one of them is run."""
    parts = (plan.controller.model_dump(), plan.controller.given(), plan.probing.model_dump())
    return json.dumps([plan.label, *parts], sort_keys=True, default=as_plain)
