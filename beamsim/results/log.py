"""Writes the HDF5 result as a run plays. The manual describes the format."""

import json
from dataclasses import dataclass
from enum import IntEnum
from importlib.metadata import version
from typing import Any

import h5py
import numpy as np

from beamsim.arrays import Floats
from beamsim.engine.activity import LinkState, Outcome, Rounds
from beamsim.engine.plan import Plan
from beamsim.results.axes import add_axis, add_text_axis, label_axes
from beamsim.results.records import Record
from beamsim.results.scorer import Totals
from beamsim.results.summary import write_summary

FORMAT_VERSION = 2
EXAMPLE_SAMPLES = 4000
_LINK = ("episode", "user")
_FLAGS: dict[str, type[IntEnum]] = {"outcome": Outcome, "link_state": LinkState}


@dataclass(frozen=True)
class LogChunk:
    """One Block's worth of the log, for a batch of episodes. Lists run over the controllers."""

    episodes: range
    start: int
    time_s: Floats
    pass_id: int
    world: dict[str, Any]  # best_beam and best_snr_db, each [episode, user, time]
    series: list[dict[str, Any]]
    rounds: list[dict[str, Rounds]]
    example_db: Floats | None  # [time, beam]: the first link's mean SNR, early in the run


def least_bytes(plan: Plan) -> int:
    """The room that one controller's series and probes take, uncompressed."""
    links = plan.info.episodes * plan.info.users
    return links * (18 * plan.info.samples + 7 * plan.rounds * plan.budget)


def stamp(file: h5py.File, content: str, **values: Any) -> None:
    """Store values as JSON attributes, and last of all the version that marks the file as whole."""
    for name, value in values.items():
        file.attrs[name] = json.dumps(value, default=repr)
    file.attrs["beamsim_version"] = version("beamsim")
    file.attrs["content"] = content
    file.attrs["format_version"] = FORMAT_VERSION


class ResultWriter:
    """Takes LogChunk batch after batch, each batch in time order."""

    def __init__(
        self, file: h5py.File, plans: list[Plan], chunk: tuple[int, int], *, compress: bool
    ) -> None:
        """`chunk` is the episodes and samples of a typical LogChunk."""
        self.file, self.plans, info = file, plans, plans[0].info
        self.options = {"compression": "gzip", "shuffle": True} if compress else {}
        self.shape = (info.episodes, info.users, info.samples)
        self.chunks = (chunk[0], info.users, min(chunk[1], info.samples))
        self.datasets: dict[str, h5py.Dataset] = {}
        add_text_axis(file, "controller", [plan.label for plan in plans])
        add_axis(file, "episode", np.arange(info.episodes))
        add_axis(file, "user", np.arange(info.users))
        self.time_s = add_axis(file, "time_s", None, shape=(info.samples,), dtype=float)
        self.pass_id = label_axes(file.create_dataset("pass_id", (info.samples,), "i8"), "time_s")
        example = file.create_group("example")
        samples = min(info.samples, EXAMPLE_SAMPLES)
        add_axis(example, "sample", np.arange(samples))
        add_axis(example, "beam", np.arange(info.layout.count))
        add_axis(example, "axis", np.arange(info.layout.grid.shape[1]))
        label_axes(example.create_dataset("beam_grid", data=info.layout.grid), "beam", "axis")
        levels = example.create_dataset("mean_snr_db", (samples, info.layout.count), np.float32)
        self.example_db = label_axes(levels, "sample", "beam")

    def write(self, stretch: LogChunk) -> None:
        """Add a LogChunk."""
        episodes = slice(stretch.episodes.start, stretch.episodes.stop)
        time = slice(stretch.start, stretch.start + len(stretch.time_s))
        if not self.datasets and 2 * len(stretch.time_s) > self.chunks[2]:
            self.chunks = (*self.chunks[:2], len(stretch.time_s))  # whole chunks write fastest
        if not stretch.start:
            self.origin_s = stretch.time_s[0]
            self.rounds_written: dict[str, int] = {}
        if not episodes.start:
            self.time_s[time], self.pass_id[time] = stretch.time_s, stretch.pass_id
        if stretch.example_db is not None:
            self.example_db[time] = stretch.example_db
        for name, values in stretch.world.items():
            dataset = self._dataset(name, values, self.shape, self.chunks, (*_LINK, "time_s"))
            dataset[episodes, :, time] = values
        layout = (
            (len(self.plans), *self.shape),
            (1, *self.chunks),
            ("controller", *_LINK, "time_s"),
        )
        for number, series in enumerate(stretch.series):
            for name, values in series.items():
                self._dataset(name, values, *layout)[number, episodes, :, time] = values
            for kind, rounds in stretch.rounds[number].items():
                self._write_rounds(f"{kind}/{number}", self.plans[number], episodes, rounds)

    def finish(self, totals: list[Totals], records: list[Record]) -> None:
        """Add the summaries, and mark the file as whole."""
        write_summary(self.file.create_group("summary"), self.plans, totals)
        self.file.attrs["calibrated"] = int(self.plans[0].info.calibrated)
        stamp(self.file, "result", summary=records)

    def _dataset(
        self, path: str, like: Any, shape: tuple[Any, ...], chunks: Any, axes: tuple[str, ...]
    ) -> h5py.Dataset:
        """The dataset at `path`, made on first use. None in `shape` is an axis that grows."""
        if path not in self.datasets:
            dataset = self.file.create_dataset(
                path,
                tuple(size or 0 for size in shape),
                like.dtype,
                maxshape=shape,
                chunks=chunks,
                fillvalue=np.nan if like.dtype.kind == "f" else 0,
                **self.options,
            )
            if flags := _FLAGS.get(path.rpartition("/")[2]):
                dataset.attrs["flag_values"] = np.array(list(flags), like.dtype)
                dataset.attrs["flag_meanings"] = " ".join(flag.name.lower() for flag in flags)
            self.datasets[path] = label_axes(dataset, *axes)
        return self.datasets[path]

    def _write_rounds(self, path: str, plan: Plan, episodes: slice, rounds: Rounds) -> None:
        entries = rounds.beam.shape[3]
        if f"{path}/sent_s" not in self.datasets:
            group = self.file.create_group(path)
            group.attrs["controller"] = plan.label
            add_axis(group, "entry", np.arange(entries))
            growing = {"shape": (0,), "dtype": float, "maxshape": (None,), "chunks": (1024,)}
            self.datasets[f"{path}/sent_s"] = add_axis(group, "sent_s", None, **growing)
        first = self.rounds_written.get(path, 0)
        last = self.rounds_written[path] = first + len(rounds.time_s)
        for name, times_s in (("sent_s", rounds.time_s), ("due_s", rounds.due_s)):
            dataset = self._dataset(f"{path}/{name}", times_s, (None,), (1024,), ("sent_s",))
            if last > len(dataset):
                dataset.resize(last, 0)
                dataset[first:last] = self.origin_s + times_s
        # Part of a chunk is written link by link. So a chunk holds a LogChunk's rounds if each has
        # the same number, and otherwise, with many links, just one round.
        size = self.chunks[0] * self.chunks[1] * entries
        usual = 1 if size >= 256 else min(4096 // size, plan.rounds)
        each = round(self.chunks[2] * plan.info.sample_s / plan.period_s, 6)
        usual = int(each) if each.is_integer() and 0 < each * size <= 2**20 else usual
        shape, chunks = (*self.shape[:2], None, entries), (*self.chunks[:2], usual, entries)
        for name in ("beam", "level_db", "outcome"):
            values = getattr(rounds, name)
            dataset = self._dataset(
                f"{path}/{name}", values, shape, chunks, (*_LINK, "sent_s", "entry")
            )
            if last > dataset.shape[2]:
                dataset.resize(last, 2)
            dataset[episodes, :, first:last] = values
