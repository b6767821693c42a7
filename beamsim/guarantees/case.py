"""What every case declares, and how its runs are gathered."""

import inspect
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from beamsim.arrays import Floats
from beamsim.errors import InputError
from beamsim.guarantees.curve import Curve
from beamsim.settings import Settings
from beamsim.streams import Streams

BATCH_VALUES = 2**21
MAX_RUN_VALUES = 5 * 10**7
MAX_VALUES = 10**10

Scale = Literal["linear", "log-x", "log-y", "log-log"]
Runs = Annotated[int, Field(ge=2, le=10**5, description="Independent repeats.")]
Rounds = Annotated[int, Field(ge=10, le=10**6, description="T: the rounds in a run.")]
Experts = Annotated[int, Field(ge=2, le=4096, description="N: the number of experts.")]


class Case(Settings):
    """An experiment with adjustable parameters. The docstring's first line titles its plot."""

    quantity: ClassVar[str] = "regret"
    scale: ClassVar[Scale] = "linear"

    seed: int = Field(1, ge=0, description="Fixes every random number.")
    runs: Runs = 100
    rounds: Rounds = 1000

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        values = self.rounds * self.values_per_round
        if values > MAX_RUN_VALUES or self.runs * values > MAX_VALUES:
            raise InputError(
                f"{self.runs} runs of {values:.3g} values is past the limits of "
                f"{MAX_RUN_VALUES:.0e} a run and {MAX_VALUES:.0e} in all; make the case smaller"
            )
        return self

    @classmethod
    def title(cls) -> str:
        """The case in a line."""
        return (inspect.getdoc(cls) or "").partition("\n")[0].removesuffix(".")

    @property
    def values_per_round(self) -> int:
        """The values that one run handles in a round."""
        return 2

    @property
    def turns(self) -> Floats:
        """`[round]`, counted from 1."""
        return np.arange(1.0, self.rounds + 1)

    def play(self, streams: Streams) -> list[Curve]:
        """The curves of one batch of runs, whose random numbers are the `streams`."""
        raise NotImplementedError

    def curves(self) -> list[Curve]:
        """The curves of all runs, played in batches that bound the memory."""
        size = max(1, BATCH_VALUES // (self.rounds * self.values_per_round))
        batches = []
        for first in range(0, self.runs, size):
            streams = Streams(self.seed, "theory", range(first, min(first + size, self.runs)))
            batches.append([curve.thinned() for curve in self.play(streams)])
        return [
            replace(
                parts[0],
                measured=np.concatenate([part.measured for part in parts]),
                bound=np.concatenate([part.bound for part in parts]),
            )
            for parts in zip(*batches, strict=True)
        ]


class ExpertCase(Case):
    """A case in which each round holds a value for every expert."""

    experts: Experts = 10

    @property
    def values_per_round(self) -> int:
        return self.experts
