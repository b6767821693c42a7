"""What a learner did in each run, and whether its guarantee held."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from beamsim.arrays import Floats

Claim = Literal["always", "likely", "mean", "lower", "limit", "floor", "truth"]
_POINTS = 200  # that are kept evenly; a quarter as many more cover the early rounds
_ROUNDING = 1e-6
_STANDARD_ERRORS = 4  # a mean or a share fails only beyond what chance explains


@dataclass(frozen=True, eq=False)
class Curve:
    """What one learner did in each run, and what theory says of it at the last round."""

    learner: str
    rounds: Floats  # [point]
    measured: Floats  # [run, point]
    formula: str | None = None
    bound: Any = math.nan  # broadcasts against `measured`
    claim: Claim = "always"
    risk: float = 0.0  # the share of runs that may pass a "likely" bound

    def thinned(self) -> Self:
        """The same at few enough points to keep, the last among them."""
        last = len(self.rounds) - 1
        even = np.linspace(0, last, _POINTS)
        early = np.geomspace(1, last, _POINTS // 4)
        kept = np.unique(np.r_[even, early].round().astype(int))
        bound = np.broadcast_to(self.bound, self.measured.shape)[:, kept]
        return replace(self, rounds=self.rounds[kept], measured=self.measured[:, kept], bound=bound)

    def record(self) -> dict[str, Any]:
        """The numbers at the last round. `holds` is None where no finite run can tell."""
        final = self.measured[:, -1].astype(float)
        bound = np.broadcast_to(self.bound, self.measured.shape)[:, -1]
        standard_error = float(final.std(ddof=1) / math.sqrt(len(final)))
        return {
            "learner": self.learner,
            "measured": float(final.mean()),
            "standard_error": standard_error,
            "largest": float(final.max()),
            "claim": self.claim if self.formula else None,
            "formula": self.formula,
            "bound": float(bound.mean()) if self.formula else None,
            "holds": self._holds(final - bound, standard_error) if self.formula else None,
        }

    def _holds(self, excess: Floats, standard_error: float) -> bool | None:
        """Whether the claim is true of runs that end `excess[run]` above their bound."""
        if self.claim == "always":
            return bool(excess.max() <= _ROUNDING)
        if self.claim == "lower":
            return bool(excess.min() >= -_ROUNDING)
        if self.claim == "mean":
            return bool(excess.mean() <= _STANDARD_ERRORS * standard_error)
        if self.claim == "likely":
            share_error = math.sqrt(self.risk / len(excess))
            return bool(np.mean(excess > 0) <= self.risk + _STANDARD_ERRORS * share_error)
        return None
