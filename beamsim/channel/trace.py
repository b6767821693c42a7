"""A measured or exported trace as a scenario's channel."""

from typing import Any, ClassVar

from beamsim.channel.base import PROBE_EVERY_SAMPLE, TIME_KEYS, ChannelSettings, World
from beamsim.source import Source
from beamsim.traces.options import TraceOptions
from beamsim.traces.reading import open_trace


class TraceSettings(TraceOptions, ChannelSettings):
    """Per-beam levels replayed from a file: measured, ray-traced or exported."""

    reads: ClassVar[frozenset[str]] = frozenset()
    accepts: ClassVar[frozenset[str]] = TIME_KEYS
    probing_defaults: ClassVar[dict[str, Any]] = PROBE_EVERY_SAMPLE

    kind: str = "trace"

    def open(self, world: World) -> Source:
        given = world.model_fields_set
        return open_trace(
            self,
            sample_ms=world.sample_ms if "sample_ms" in given else None,
            duration_s=world.duration_s if "duration_s" in given else None,
            episodes=world.episodes if "episodes" in given else None,
        )
