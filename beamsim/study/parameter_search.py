"""Searches one controller's declared ranges, within a budget of trials."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from beamsim.controllers.interface import Ranges
from beamsim.errors import InputError

Keys = dict[str, Any]
WAVE = 4  # trials chosen together. It is fixed, so that no result depends on the workers.
_RANDOM_TRIALS = 8
EDGE = 0.1  # the share of an interval, at each end, that counts as its edge
Interval = tuple[float, float]


def _is_log(low: float, high: float) -> bool:
    return 0 < low <= high / 10


def _is_whole(span: tuple[float, float]) -> bool:
    return all(isinstance(end, int) for end in span)


def _rounded(value: Any) -> Any:
    """Three figures, so that a tuned value can be quoted exactly."""
    return float(f"{value:.3g}")


def _steps(span: tuple[float, float] | list[Any], count: int) -> list[Any]:
    """Up to `count` values from end to end of a range; one value is its middle."""
    shares = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
    if isinstance(span, list):
        return [span[n] for n in np.unique(np.round(shares * (len(span) - 1)).astype(int))]
    low, high = span
    values = low * (high / low) ** shares if _is_log(low, high) else low + (high - low) * shares
    return list(dict.fromkeys(map(round if _is_whole(span) else _rounded, values.tolist())))


def grid(ranges: Ranges, trials: int) -> list[Keys]:
    """The finest even grid of at most `trials` points."""
    counts = dict.fromkeys(ranges, 1)
    for count, key in itertools.product(range(2, trials + 1), ranges):
        finer = counts | {key: count}
        if math.prod(len(_steps(ranges[k], n)) for k, n in finer.items()) <= trials:
            counts = finer
    axes = [_steps(ranges[key], count) for key, count in counts.items()]
    return [dict(zip(ranges, values, strict=True)) for values in itertools.product(*axes)][:trials]


def check_ranges(ranges: Ranges, label: str) -> None:
    """Refuse a range that is neither choices nor an interval."""
    for key, span in ranges.items():
        is_span = isinstance(span, tuple) and len(span) == 2
        is_span = is_span and all(isinstance(end, int | float) for end in span)
        if not (span[0] <= span[1] if is_span else isinstance(span, list) and span):
            raise InputError(f"{label}: the range of '{key}' must be (low, high), or a list")


def _edge(value: float, interval: Interval, is_log: bool) -> int:
    """−1 if a value lies at the low edge of an interval, 1 at the high edge, and otherwise 0."""
    low, high = interval
    if low == high:
        return 0
    share = math.log(value / low, high / low) if is_log else (value - low) / (high - low)
    return (share >= 1 - EDGE) - (share <= EDGE)


def _widened(interval: Interval, edge: int, is_log: bool, limits: Interval) -> Interval:
    """The interval with one end moved out, as far as the key's limits allow."""
    low, high = interval
    if _is_whole(interval):
        low, high = (low, 2 * high) if edge > 0 else (low // 2, high)
        return int(max(low, limits[0])), int(min(high, limits[1]))
    if edge > 0:
        high = _rounded(high * 4 if is_log else 2 * high - low)
    else:
        low = _rounded(low / 4 if is_log else 2 * low - high)
    return float(max(low, limits[0])), float(min(high, limits[1]))


class Search:
    """Proposes keys in waves, and hears their costs. The first trial is the defaults.

    `limits` holds the least and most valid value of each key whose interval may be widened. While
    the best trial lies on such an interval's edge, it is widened, and its new end is tried next.
    `in_effect` drops those of a trial's keys that the others leave with no effect.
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
        intervals = {key: span for key, span in ranges.items() if isinstance(span, tuple)}
        self.is_log = {key: _is_log(*span) for key, span in intervals.items()}
        self.left = trials if ranges else 0
        self.tried: list[tuple[Keys, float]] = []
        self.queue: list[Keys] = [{}] if ranges else []
        self.asked: list[Any] = []
        self.study = None
        choices = (len(span) if isinstance(span, list) else math.inf for span in ranges.values())
        if method == "grid" or math.prod(choices) < self.left:
            for_widening = self.left // 4 if self.limits.keys() & intervals.keys() else 0
            for keys in grid(ranges, self.left - 1 - for_widening):
                self._try_next(keys)
        elif ranges:
            self.study = _optuna_study(seed)

    def ask(self) -> list[Keys]:
        """The next wave, which is empty once the budget is spent."""
        wave = self.queue[: self.left]
        self.queue = []
        if self.study:
            self.asked = [self.study.ask() for _ in range(min(WAVE, self.left - len(wave)))]
            wave += map(self._suggest, self.asked)
        self.left -= len(wave)
        return wave

    def tell(self, wave: list[Keys], costs: list[float]) -> None:
        """Hear a wave's costs. Keys that the controller refused cost infinity."""
        self.tried += zip(wave, costs, strict=True)
        if self.study:
            for trial, cost in zip(self.asked, costs[len(wave) - len(self.asked) :], strict=True):
                self.study.tell(trial, cost)
        if self.left:
            self._widen()
            if not self.study:
                self._refine()

    @property
    def best(self) -> Keys:
        """The keys of least cost. A tie goes to the earlier trial, and so to the defaults."""
        return min(self.tried, key=lambda trial: trial[1])[0] if self.tried else {}

    def on_edge(self) -> dict[str, int]:
        """The best trial's keys that lie on an edge, −1 or 1, past which there may be better."""
        edges = {}
        for key, value in self.best.items():
            interval = self.ranges[key]
            if isinstance(interval, tuple):
                edge = _edge(value, interval, self.is_log[key])
                least, most = self.limits.get(key, (0, math.inf))
                if (edge < 0 and interval[0] != least) or (edge > 0 and interval[1] != most):
                    edges[key] = edge
        return edges

    def _widen(self) -> None:
        for key, edge in self.on_edge().items():
            interval = self.ranges[key]
            if key in self.limits and isinstance(interval, tuple):
                self.ranges[key] = _widened(interval, edge, self.is_log[key], self.limits[key])
                self._try_next(self.best | {key: self.ranges[key][edge > 0]})

    def _refine(self) -> None:
        """Spend what a grid leaves on finer steps, along one key at a time from the best trial."""
        for count, key in itertools.product((3, 5, 9, 17, 33), self.ranges):
            for value in _steps(self.ranges[key], count):
                if len(self.queue) < WAVE:
                    self._try_next(self.best | {key: value})

    def _try_next(self, keys: Keys) -> None:
        if not self.study:
            keys = self.in_effect(keys)
            if keys not in self.queue and all(keys != tried for tried, _ in self.tried):
                self.queue.append(keys)
            return
        places = {
            key: span.index(keys[key])
            for key, span in self.ranges.items()
            if isinstance(span, list) and key in keys
        }
        intervals = {key: self.ranges[key] for key in keys if key not in places}
        within = {key: min(max(keys[key], low), high) for key, (low, high) in intervals.items()}
        self.study.enqueue_trial(places | within)

    def _suggest(self, trial: Any) -> Keys:
        keys = {}
        for key, span in self.ranges.items():
            if isinstance(span, list):
                keys[key] = span[trial.suggest_categorical(key, range(len(span)))]
            elif _is_whole(span):
                keys[key] = trial.suggest_int(key, *span, log=self.is_log[key])
            else:
                keys[key] = _rounded(trial.suggest_float(key, *span, log=self.is_log[key]))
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
