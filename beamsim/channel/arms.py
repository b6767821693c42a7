"""The textbook bandit as a channel: known means, plain noise and no geometry."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from beamsim.antenna.layout import MAX_BEAMS, BeamLayout
from beamsim.channel.base import PROBE_EVERY_SAMPLE, ChannelSettings, World
from beamsim.errors import InputError
from beamsim.source import Block, SourceInfo
from beamsim.streams import Streams

Level = Annotated[float, Field(ge=-1e6, le=1e6)]


class ArmsSettings(ChannelSettings):
    """Fixed or piecewise-constant means with Gaussian or Bernoulli noise, for textbook cases.

    Levels are plain rewards, with no calibrated SNR, and each episode is one link. Probing
    defaults to one exact, instant probe a sample, and `scale_db` to 1.
    """

    probing_defaults: ClassVar[dict[str, Any]] = {**PROBE_EVERY_SAMPLE, "beams": 1}

    means: list[Level] | list[list[Level]] = Field(
        [0.9, 0.5, 0.1], min_length=1, description="Each arm's mean, or one such list a segment."
    )
    changes_s: list[float] = Field([], description="When each segment after the first starts.")
    mean_deviation: Level = Field(
        0.0, ge=0, description="The deviation of a normal offset on each mean, drawn an episode."
    )
    noise: Literal["gaussian", "bernoulli"] = Field("gaussian", description="A reward's law.")
    deviation: Level | None = Field(None, ge=0, description="Of Gaussian noise. Default: 0.5.")

    @property
    def segments(self) -> list[list[float]]:
        """The means as `[segment][arm]`."""
        means: Any = self.means
        return means if isinstance(means[0], list) else [means]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        segments = self.segments
        if len({len(row) for row in segments}) > 1 or not 0 < len(segments[0]) <= MAX_BEAMS:
            raise InputError(f"every segment needs the same number of means, 1 to {MAX_BEAMS}")
        if len(self.changes_s) != len(segments) - 1:
            raise InputError(f"{len(segments)} segments need {len(segments) - 1} changes_s")
        if any(late <= early for early, late in pairwise([0, *self.changes_s])):
            raise InputError("changes_s must be positive and rising")
        if self.noise == "bernoulli":
            if self.deviation is not None or self.mean_deviation:
                raise InputError("Bernoulli arms take no deviation or mean_deviation")
            if np.min(segments) < 0 or np.max(segments) > 1:
                raise InputError("Bernoulli means must lie between 0 and 1")
        return self

    def open(self, world: World) -> "ArmsSource":
        layout = BeamLayout.from_shape(len(self.segments[0]))
        within_unit_range = np.min(self.segments) >= 0 and np.max(self.segments) <= 1
        info = SourceInfo(
            episodes=world.episodes,
            users=1,
            samples=world.samples,
            sample_s=world.sample_ms / 1e3,
            layout=layout,
            calibrated=False,
            scale_db=1.0,
            floor_db=0.0 if within_unit_range else None,
        )
        return ArmsSource(self, world.seed, info)


@dataclass(frozen=True)
class ArmsSource:
    """Each episode's rewards, drawn by sample number so that Blocks may be of any length."""

    settings: ArmsSettings
    seed: int
    info: SourceInfo

    def blocks(self, episodes: range, block_samples: int) -> Iterator[Block]:
        settings = self.settings
        arms = self.info.layout.count
        sample_s = self.info.sample_s
        streams = Streams(self.seed, "arms", episodes, 1)
        offset = settings.mean_deviation * streams.child("means").normal(1, arms)
        means = (np.array(settings.segments) + offset).astype(np.float32)
        changes = np.array(settings.changes_s) / sample_s - 1e-6
        deviation = 0.5 if settings.deviation is None else settings.deviation
        for start in range(0, self.info.samples, block_samples):
            steps = np.arange(start, min(start + block_samples, self.info.samples))
            mean = means.take(np.searchsorted(changes, steps), axis=2)
            if settings.noise == "bernoulli":
                reward: Any = streams.uniform_at(steps, arms) < mean
            else:
                reward = mean + deviation * streams.normal_at(steps, arms)
            end_s = float((steps[-1] + 1) * sample_s)
            yield Block(steps * sample_s, end_s, reward.astype(np.float32), mean)
