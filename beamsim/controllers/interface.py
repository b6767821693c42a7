"""What a controller is told, and what it must answer. It never sees the true channel."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from pydantic import Field

from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Bools, Floats, Ints
from beamsim.errors import InputError
from beamsim.settings import Settings
from beamsim.streams import Streams

Ranges = dict[str, tuple[float, float] | list[Any]]
"""For each key, a list of choices or (low, high): whole numbers if both ends are, and on a
logarithmic scale if low is positive and high at least ten times that."""

BELOW_BOUND, FAR_BELOW_BOUND = 0.3, 4.0
"""The least and the most by which `Report.levels` places a beam under its bound, in scales."""


@dataclass(frozen=True, eq=False)
class Setup:
    """What a controller may know before a run."""

    episodes: int
    users: int
    layout: BeamLayout
    budget: int  # probes a link may spend in a round
    period_s: float  # between rounds
    delay_s: float  # from a probe until a decision based on it takes effect
    rounds: int  # in the whole run: the horizon T of a textbook tuning
    scale_db: float  # the span of levels that stands for the textbook's [0, 1]
    has_position: bool
    streams: Streams  # this controller's own random numbers, [episode, user]
    serves_probe: bool = False  # the textbook bandit: whatever it probes carries the data
    swept: Ints | None = None  # the beams of the shared sweep, if there is one that it hears
    floor_db: float | None = None  # the level that stands for 0, where levels are textbook rewards
    swept_s: float = math.inf  # between the shared sweep's readings of one beam
    burst_s: float = math.inf  # between the reports on that sweep
    has_probes: bool = True  # False where it is never asked to probe, and only listens
    data_feedback: bool = False  # every round also tells the level of the beam in use
    exact_readings: bool = False  # no measurement error and no fading, so none needs averaging

    @property
    def shape(self) -> tuple[int, int, int]:
        """`[episode, user, beam]`."""
        return self.episodes, self.users, self.layout.count

    @property
    def report_s(self) -> float:
        """The time between reports of whichever kind comes more often, rounds or SSB bursts."""
        hears_rounds = self.has_probes or self.data_feedback
        return min(self.period_s if hears_rounds else math.inf, self.burst_s)

    @property
    def readings_per_s(self) -> float:
        """How many servable beams a link hears of in a second: by probes, SSBs and data."""
        each_round = self.budget * self.has_probes + self.data_feedback
        return each_round / self.period_s + self._swept_count / self.swept_s

    @property
    def sweep_s(self) -> float:
        """The least time in which a link can hear of every servable beam within its reach."""
        if not self.has_probes:
            return self.swept_s if self.swept is not None else self.period_s
        beams = int(self.layout.servable.sum())
        if self.swept is None and not self.data_feedback:
            return self.period_s * max(1.0, beams / self.budget)
        unswept = max(beams - self._swept_count - self.data_feedback, 0)
        probing_s = self.period_s * unswept / self.budget
        return max(probing_s, beams / self.readings_per_s, self.report_s)

    @property
    def _swept_count(self) -> int:
        return 0 if self.swept is None else int(self.layout.servable[self.swept].sum())


class Context:
    """The present moment. Positions carry the scenario's error, and are None where unknown."""

    def __init__(
        self, time_s: float, locate: Callable[[], tuple[Floats, Floats]] | None = None
    ) -> None:
        self.time_s = time_s
        self._locate = locate

    @cached_property
    def _motion(self) -> tuple[Floats, Floats] | tuple[None, None]:
        return self._locate() if self._locate else (None, None)

    @property
    def position_m(self) -> Floats | None:
        """`[episode, user, 3]`."""
        return self._motion[0]

    @property
    def velocity_mps(self) -> Floats | None:
        """`[episode, user, 3]`."""
        return self._motion[1]


def ground_position_m(context: Context) -> Floats:
    """`[episode, user, 2]`, for a controller that cannot work without it."""
    if context.position_m is None:
        raise InputError("this controller needs positions; for a trace, pass --latlon")
    return np.ascontiguousarray(context.position_m[..., :2])


@dataclass(slots=True, eq=False)
class Report:
    """Measurements from one round. It may come late or never, and hold beams not asked for.

    Each entry is absent (its beam is −1), heard, or known only to be `weaker` than its level.
    No beam appears twice for one link.
    """

    context: Context  # the very object that `probe` was given, if this answers a probe
    measured_at_s: float
    beams: Ints  # [episode, user, entry]
    level_db: Floats  # [episode, user, entry], float64; NaN where absent
    weaker: Bools | None = None  # [episode, user, entry]; None when no entry is a bound
    under_bound_db: Floats | None = None  # [episode, user, entry]: where `levels` places a bound

    def levels(self, scale_db: float) -> Floats:
        """`level_db`, with each `weaker` beam placed too low to be served on its bound.

        It lies 3 dB under the lower of its bound and its last heard level, and 3 dB more for each
        report since that was heard, down to 40 dB under the bound, where a beam never heard lies.
        These figures are for a scale of 10 dB.
        """
        if self.weaker is None:
            return self.level_db
        if self.under_bound_db is None:  # not from the engine, so nothing was heard before
            return self.level_db - FAR_BELOW_BOUND * scale_db * self.weaker
        return self.level_db - self.under_bound_db


class Controller(Protocol):
    """A beam policy for a batch of links. Episodes must not learn from each other."""

    def probe(self, context: Context, budget: int) -> Ints:
        """Up to `budget` distinct beams, `[episode, user, budget]`; −1 leaves a probe unspent."""
        ...

    def observe(self, report: Report) -> None:
        """Learn from a report. Forgetting goes by `measured_at_s`, not by calls."""
        ...

    def serve(self, context: Context) -> Ints:
        """The servable beam to carry data, `[episode, user]`. It may be asked before any report."""
        ...

    def reset(self, mask: Bools) -> None:
        """New users have taken the links in `mask`: forget the links, and keep the site."""
        ...


class ControllerSettings(Settings):
    """The keys of one `[[controllers]]` entry. The docstring's first line is shown by `list`."""

    name: str
    label: str | None = Field(
        None, min_length=1, description="Names its results and keys its random stream."
    )
    probing: dict[str, Any] = Field(
        default_factory=dict, description="Probing keys that differ for this controller."
    )

    @property
    def uses_wide_beams(self) -> bool:
        """Whether it is shown the wide beams, which can be measured but not served."""
        return False

    @property
    def origin(self) -> str:
        """The name under which a stored scenario keeps it."""
        return self.name

    def build(self, setup: Setup) -> Controller:
        """A fresh controller for a batch of links."""
        raise NotImplementedError

    def ranges(self, setup: Setup) -> Ranges:
        """The keys that `tune` searches."""
        return {}

    def in_effect(self, keys: dict[str, Any]) -> dict[str, Any]:
        """A trial's keys, less any that the others leave with no effect."""
        return keys

    def foreknowledge(self) -> list[str]:
        """The keys set that tell it how the channel will change, which the results flag."""
        return []

    def given(self) -> dict[str, Any]:
        """The keys of its own that were given."""
        return self.model_dump(exclude_unset=True, exclude=set(ControllerSettings.model_fields))

    def entry(self) -> dict[str, Any]:
        """The `[[controllers]]` entry that gives these settings."""
        return {"name": self.name, "label": self.label, "probing": self.probing, **self.given()}

    def as_typed(self) -> str:
        """The name and the keys that were given, as `-c` takes them."""
        pairs = (self.given() | self.probing).items()
        return ",".join([self.name, *(f"{k}={v}" for k, v in pairs if v is not None)])
