"""The ranges that controllers declare for tuning: grids over them, their edges, and widening."""

import itertools
import math
from enum import Enum
from typing import Any

import numpy as np

from beamsim.controllers.interface import Ranges
from beamsim.errors import InputError

Keys = dict[str, Any]  # the values of a controller's keys in one trial
Interval = tuple[float, float]
Range = Interval | list[Any]  # an interval, or a list of choices

EDGE_SHARE = 0.1  # of an interval, at each end, that counts as its edge


class Edge(Enum):
    """An end of an interval."""

    LOW = 0
    HIGH = 1

    def of(self, interval: Interval) -> float:
        """That end's value."""
        return interval[self.value]


def is_logarithmic(interval: Interval) -> bool:
    """Whether an interval is positive and spans a decade, and so is searched on a log scale."""
    low, high = interval
    return 0 < low <= high / 10


def is_whole(interval: Interval) -> bool:
    """Whether an interval stands for whole numbers only."""
    return all(isinstance(end, int) for end in interval)


def rounded(value: float) -> float:
    """Three significant digits, so that a tuned value can be quoted exactly."""
    return float(f"{value:.3g}")


def even_steps(span: Range, count: int) -> list[Any]:
    """Up to `count` distinct values from end to end of a range; one value is its middle."""
    shares = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
    if isinstance(span, list):
        places = np.unique(np.round(shares * (len(span) - 1)).astype(int))
        return [span[place] for place in places]
    low, high = span
    values = low * (high / low) ** shares if is_logarithmic(span) else low + (high - low) * shares
    steps = [round(value) if is_whole(span) else rounded(value) for value in values.tolist()]
    return list(dict.fromkeys(steps))


def grid(ranges: Ranges, trials: int) -> list[Keys]:
    """The finest even grid of at most `trials` points."""

    def axes(counts: dict[str, int]) -> list[list[Any]]:
        return [even_steps(ranges[key], count) for key, count in counts.items()]

    counts = dict.fromkeys(ranges, 1)
    for count in range(2, trials + 1):
        for key in ranges:
            finer = counts | {key: count}
            if math.prod(map(len, axes(finer))) <= trials:
                counts = finer
    points = itertools.product(*axes(counts))
    return [dict(zip(ranges, values, strict=True)) for values in points][:trials]


def check_ranges(ranges: Ranges, label: str) -> None:
    """Refuse a range that is neither choices nor an interval."""
    for key, span in ranges.items():
        if not _is_range(span):
            raise InputError(f"{label}: the range of '{key}' must be (low, high), or a list")


def _is_range(span: object) -> bool:
    match span:
        case list():
            return bool(span)
        case tuple([int() | float() as low, int() | float() as high]):
            return low <= high
    return False


def edge_at(value: float, interval: Interval, is_log: bool) -> Edge | None:
    """The edge of an interval at which a value lies, if it lies at one."""
    low, high = interval
    if low == high:
        return None
    share = math.log(value / low, high / low) if is_log else (value - low) / (high - low)
    if share <= EDGE_SHARE:
        return Edge.LOW
    if share >= 1 - EDGE_SHARE:
        return Edge.HIGH
    return None


def widened(interval: Interval, edge: Edge, is_log: bool, limits: Interval) -> Interval:
    """The interval with one end moved out, as far as the key's limits allow."""
    low, high = interval
    least, most = limits
    if is_whole(interval):
        if edge is Edge.HIGH:
            high *= 2
        else:
            low //= 2
        return int(max(low, least)), int(min(high, most))
    if edge is Edge.HIGH:
        high = rounded(high * 4 if is_log else 2 * high - low)
    else:
        low = rounded(low / 4 if is_log else 2 * low - high)
    return float(max(low, least)), float(min(high, most))
