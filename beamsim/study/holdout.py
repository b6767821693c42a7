"""Keeps the data that tunes controllers apart from the data that is reported."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from beamsim.errors import InputError
from beamsim.scenario.settings import Scenario
from beamsim.source import Block, Source, SourceInfo

SEED_OFFSET = 2**40


@dataclass(frozen=True)
class Excerpt:
    """Some of a source's episodes, over samples that span whole passes."""

    source: Source
    episodes: range
    samples: range

    @property
    def info(self) -> SourceInfo:
        return replace(self.source.info, episodes=len(self.episodes), samples=len(self.samples))

    def blocks(self, episodes: range, block_samples: int) -> Iterator[Block]:
        start = 0
        own = self.episodes[episodes.start : episodes.stop]
        for block in self.source.blocks(own, block_samples):
            if start >= self.samples.stop:
                return
            if start in self.samples:
                yield block
            start += len(block.time_s)


def split(scenario: Scenario, source: Source, count: int | None) -> tuple[Source, Source, int, str]:
    """The source to report on, the source and seed to tune on, and the latter in words.

    A model is drawn afresh from another seed. A recording gives up `count` of its episodes or,
    if it has one, its first `count` passes, so that the past tunes and the future tests.
    """
    info, seed = source.info, scenario.seed + SEED_OFFSET
    clock = getattr(source, "clock", None)
    if clock is None:
        fresh = scenario.model_copy(update={"seed": seed} | ({"episodes": count} if count else {}))
        tuning = fresh.open()
        return source, tuning, seed, f"{tuning.info.episodes} episodes from another seed"
    starts = clock.starts[clock.starts < info.samples]
    units, what = (info.episodes, "episodes") if info.episodes > 1 else (len(starts), "passes")
    if units < 2:
        raise InputError(
            "the trace is one pass, so nothing can be kept apart for tuning; mark its passes with "
            "channel.passes, or tune on the reported data with --no-holdout"
        )
    count = count or units // 2
    if count >= units:
        raise InputError(
            f"the trace has {units} {what}, so tuning on {count} leaves none to report"
        )
    episodes, samples = range(info.episodes), range(info.samples)
    if what == "episodes":
        parts = (episodes[:-count], samples), (episodes[-count:], samples)
    else:
        parts = (episodes, samples[starts[count] :]), (episodes, samples[: starts[count]])
    about = f"the {'last' if what == 'episodes' else 'first'} {count} of the {units} {what}"
    return Excerpt(source, *parts[0]), Excerpt(source, *parts[1]), seed, about
