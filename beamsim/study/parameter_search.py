"""Searches one controller's declared ranges, within a budget of trials."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from beamsim.controllers.interface import Ranges
from beamsim.study.parameter_ranges import (
    Edge,
    Interval,
    Keys,
    edge_at,
    even_steps,
    grid,
    is_logarithmic,
    is_whole,
    rounded,
    widened,
)

TRIALS_AT_ONCE = 4  # fixed, so that no result depends on the number of workers
_RANDOM_TRIALS = 8  # before Optuna's sampler starts to model the cost
_REFINING_STEPS = (3, 5, 9, 17, 33)


class Trial(NamedTuple):
    """Keys that were tried, and their cost, which is infinite if the controller refused them."""

    keys: Keys
    cost: float


class ParameterSearch:
    """Proposes a few trials at a time (`ask`), and is given their costs (`tell`).

    The first trial is the defaults. While the best trial lies at the edge of an interval, that
    interval is widened, and its new end is tried next.

    Args:
        ranges: The interval or the choices of each key.
        trials: The budget.
        method: "optuna" or "grid". A grid is also used if it can try every choice.
        seed: Of Optuna's sampler.
        limits: The least and most valid value of each key whose interval may be widened.
        in_effect: Drops those of a trial's keys that the others leave with no effect.
    """

    def __init__(
        self,
        ranges: Ranges,
        trials: int,
        method: str,
        seed: int,
        limits: dict[str, Interval] | None = None,
        in_effect: Callable[[Keys], Keys] = dict,
    ) -> None:
        self.ranges = dict(ranges)
        self.limits = limits or {}
        self.in_effect = in_effect
        self.is_log = {
            key: is_logarithmic(span) for key, span in ranges.items() if isinstance(span, tuple)
        }
        self.trials_left = trials if ranges else 0
        self.tried: list[Trial] = []
        self.queue: list[Keys] = [{}] if ranges else []
        self.optuna_study: Any = None
        self.optuna_trials: list[Any] = []  # those that await their costs
        sizes = [len(span) if isinstance(span, list) else math.inf for span in ranges.values()]
        if method == "grid" or math.prod(sizes) < self.trials_left:
            self._queue_grid()
        elif ranges:
            self.optuna_study = _optuna_study(seed)

    def _queue_grid(self) -> None:
        may_widen = any(key in self.limits for key in self.is_log)
        kept_for_widening = self.trials_left // 4 if may_widen else 0
        for keys in grid(self.ranges, self.trials_left - 1 - kept_for_widening):
            self._try_next(keys)

    def ask(self) -> list[Keys]:
        """The next trials, of which there are none once the budget is spent."""
        proposed = self.queue[: self.trials_left]
        self.queue = []
        if self.optuna_study:
            count = min(TRIALS_AT_ONCE, self.trials_left - len(proposed))
            self.optuna_trials = [self.optuna_study.ask() for _ in range(count)]
            proposed += map(self._suggest, self.optuna_trials)
        self.trials_left -= len(proposed)
        return proposed

    def tell(self, proposed: list[Keys], costs: list[float]) -> None:
        """Take the costs of the trials that `ask` last gave."""
        self.tried += [Trial(keys, cost) for keys, cost in zip(proposed, costs, strict=True)]
        if self.optuna_study:
            optuna_costs = costs[len(proposed) - len(self.optuna_trials) :]
            for trial, cost in zip(self.optuna_trials, optuna_costs, strict=True):
                self.optuna_study.tell(trial, cost)
        if self.trials_left:
            self._widen()
            if not self.optuna_study:
                self._refine()

    @property
    def best(self) -> Keys:
        """The keys of least cost. A tie goes to the earlier trial, and so to the defaults."""
        return min(self.tried, key=lambda trial: trial.cost).keys if self.tried else {}

    def on_edge(self) -> dict[str, Edge]:
        """The best trial's keys that lie at an edge past which there may be better values."""
        edges = {}
        for key, value in self.best.items():
            interval = self.ranges[key]
            if isinstance(interval, tuple):
                edge = edge_at(value, interval, self.is_log[key])
                limits = self.limits.get(key, (0, math.inf))
                if edge is not None and edge.of(interval) != edge.of(limits):
                    edges[key] = edge
        return edges

    def _widen(self) -> None:
        for key, edge in self.on_edge().items():
            interval = self.ranges[key]
            if key in self.limits and isinstance(interval, tuple):
                wider = widened(interval, edge, self.is_log[key], self.limits[key])
                self.ranges[key] = wider
                self._try_next(self.best | {key: edge.of(wider)})

    def _refine(self) -> None:
        """Spend what a grid leaves on finer steps, along one key at a time from the best trial."""
        for count, key in itertools.product(_REFINING_STEPS, self.ranges):
            for value in even_steps(self.ranges[key], count):
                if len(self.queue) < TRIALS_AT_ONCE:
                    self._try_next(self.best | {key: value})

    def _try_next(self, keys: Keys) -> None:
        if self.optuna_study:
            self.optuna_study.enqueue_trial(self._as_optuna_parameters(keys))
            return
        keys = self.in_effect(keys)
        if keys not in self.queue and all(keys != trial.keys for trial in self.tried):
            self.queue.append(keys)

    def _as_optuna_parameters(self, keys: Keys) -> Keys:
        """Optuna knows a choice by its place in the list, and a number only within its interval."""
        parameters: Keys = {}
        for key, value in keys.items():
            span = self.ranges[key]
            if isinstance(span, list):
                parameters[key] = span.index(value)
            else:
                low, high = span
                parameters[key] = min(max(value, low), high)
        return parameters

    def _suggest(self, trial: Any) -> Keys:
        keys = {}
        for key, span in self.ranges.items():
            if isinstance(span, list):
                keys[key] = span[trial.suggest_categorical(key, range(len(span)))]
                continue
            low, high = span
            if is_whole(span):
                keys[key] = trial.suggest_int(key, low, high, log=self.is_log[key])
            else:
                keys[key] = rounded(trial.suggest_float(key, low, high, log=self.is_log[key]))
        return self.in_effect(keys)


def _optuna_study(seed: int) -> Any:
    """A study in memory, made without the line that Optuna would log."""
    import optuna

    sampler = optuna.samplers.TPESampler(
        n_startup_trials=_RANDOM_TRIALS, seed=seed % 2**32, constant_liar=True
    )
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)
