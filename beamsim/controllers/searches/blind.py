"""Searches that need no model: they probe by a plan and serve the best recent reading."""

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Ints
from beamsim.controllers.common.round_robin import probing_order, spread_order
from beamsim.controllers.common.serving import ReadingServer, ReadingSettings
from beamsim.controllers.interface import (
    Context,
    Controller,
    ControllerSettings,
    Ranges,
    Report,
    Setup,
)
from beamsim.errors import InputError
from beamsim.learning.select import top_k


class ExhaustiveSettings(ReadingSettings):
    """Sweeps every beam in turn.

    The order is interleaved, so that any part of a sweep spans the codebook. Beams that a shared
    sweep reads as often are left to it. With `ageing_db_per_s=0`, one sweep finds the best beam
    of a still, noiseless channel.
    """

    def build(self, setup: Setup) -> Controller:
        return Exhaustive(setup, self)


class Exhaustive(ReadingServer):
    def __init__(self, setup: Setup, settings: ExhaustiveSettings) -> None:
        super().__init__(setup, settings)
        self.order = probing_order(setup)
        self.turn = np.zeros((setup.episodes, setup.users, 1), dtype=np.int64)

    def probe(self, context: Context, budget: int) -> Ints:
        turns = self.turn + np.arange(min(budget, len(self.order)))
        self.turn += turns.shape[-1]
        return self.order[turns % len(self.order)]

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        self.turn[mask] = 0


class RandomSettings(ReadingSettings):
    """Probes beams at random.

    Draws distinct beams evenly each round.
    """

    def build(self, setup: Setup) -> Controller:
        return Random(setup, self)


class Random(ReadingServer):
    def probe(self, context: Context, budget: int) -> Ints:
        return top_k(np.zeros(self.setup.shape), budget, self.setup.streams)


class FixedSettings(ControllerSettings):
    """Holds one beam, and never probes.

    With the best single beam, its loss is what any tracking has to gain. Under the NR procedure,
    access puts it on a better beam until its next order, so sooner reports raise its loss.
    """

    beam: int | None = Field(
        None, ge=0, description="The beam, counted from 0. Default: the middle of the codebook."
    )

    def ranges(self, setup: Setup) -> Ranges:
        return {"beam": list(range(setup.layout.count))}

    def build(self, setup: Setup) -> Controller:
        beam = int(spread_order(setup.layout)[0]) if self.beam is None else self.beam
        if beam >= setup.layout.count:
            raise InputError(f"no beam {beam}: the beams are 0 to {setup.layout.count - 1}")
        return Fixed(setup, beam)


class Fixed:
    def __init__(self, setup: Setup, beam: int) -> None:
        self.beam = np.full(setup.shape[:2], beam)

    def probe(self, context: Context, budget: int) -> Ints:
        return np.full((*self.beam.shape, budget), -1)

    def observe(self, report: Report) -> None:
        """Nothing that it hears can move it."""

    def serve(self, context: Context) -> Ints:
        return self.beam

    def reset(self, mask: Bools) -> None:
        """It holds nothing about a link."""
