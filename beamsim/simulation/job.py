"""Plays controllers through a source, in batches of episodes and Blocks of time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Self

from threadpoolctl import threadpool_limits

from beamsim.engine.plan import Plan
from beamsim.errors import InputError
from beamsim.results.log import EXAMPLE_SAMPLES, LogChunk
from beamsim.results.oracle import Oracle
from beamsim.results.scorer import Scorer, Totals
from beamsim.scenario.settings import Scenario
from beamsim.source import Source, SourceInfo

# A batch's state fits the processor's cache, and a Block (4 bytes a level) its next level.
BATCH_ARMS = 2**15  # links × beams
BLOCK_LEVELS = 2**21
MAX_BLOCK_SAMPLES = 2**12


def batches(info: SourceInfo, workers: int = 1) -> list[range]:
    """The episodes in batches of near-equal size, as many as keeps every worker busy."""
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    most = max(1, BATCH_ARMS // (info.users * max(info.layout.count, 8)))
    size = math.ceil(info.episodes / (workers * math.ceil(info.episodes / (most * workers))))
    return [range(info.episodes)[start : start + size] for start in range(0, info.episodes, size)]


def usual_block(info: SourceInfo, episodes: int) -> int:
    """The samples in a Block for a batch of this many episodes."""
    levels = episodes * info.users * max(info.layout.count, 8)
    return min(max(BLOCK_LEVELS // levels, 1), MAX_BLOCK_SAMPLES)


@dataclass(frozen=True)
class Job:
    """Controllers that share one world, which is computed once for all of them."""

    source: Source
    plans: list[Plan]
    warmup_s: float
    outage_db: float
    block_samples: int | None = None

    @classmethod
    def of(cls, scenario: Scenario, block_samples: int | None = None) -> Self:
        """The job that a scenario describes."""
        source = scenario.open()
        plans = scenario.plans(source.info)
        return cls(source, plans, scenario.warmup_s, scenario.outage_db, block_samples)

    def play(self, episodes: range, sink: Callable[[LogChunk], None] | None = None) -> list[Totals]:
        """Each controller's totals over a batch. `sink` is handed the log as it is made."""
        with threadpool_limits(1):  # small products run slower on threads, and round differently
            return self._play(episodes, sink)

    def _play(self, episodes: range, sink: Callable[[LogChunk], None] | None) -> list[Totals]:
        info, start = self.source.info, 0
        blocks = self.source.blocks(
            episodes, self.block_samples or usual_block(info, len(episodes))
        )
        block = next(blocks)
        cells = [plan.probing.cell(plan, episodes, block) for plan in self.plans]
        scorers = [Scorer(p, len(episodes), self.warmup_s, self.outage_db) for p in self.plans]
        oracle = Oracle(info, len(episodes))
        for block in chain([block], blocks):  # noqa: B020
            best, series, rounds = oracle.see(block), [], []
            for cell, scorer in zip(cells, scorers, strict=True):
                played = cell.play(block)
                scores = scorer.score(block, best, played)
                if sink:
                    series.append(scores)
                    rounds.append(played.rounds)
            if sink:
                shown = not episodes.start and start < EXAMPLE_SAMPLES
                example_db = block.mean_snr_db[0, 0, : EXAMPLE_SAMPLES - start] if shown else None
                world = {"best_beam": best.beam, "best_snr_db": best.snr_db}
                when = (start, block.time_s, block.pass_id)
                sink(LogChunk(episodes, *when, world, series, rounds, example_db))
            start += len(block.time_s)
        return [scorer.finish() for scorer in scorers]

    def run(self, sink: Callable[[LogChunk], None] | None = None) -> list[Totals]:
        """Each controller's totals over all episodes, played in this process."""
        return join_batches([self.play(episodes, sink) for episodes in batches(self.source.info)])


def join_batches(by_batch: list[list[Totals]]) -> list[Totals]:
    """Each controller's totals over consecutive batches of episodes."""
    return [Totals.join(list(parts)) for parts in zip(*by_batch, strict=True)]
