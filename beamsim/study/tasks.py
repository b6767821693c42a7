"""Cuts a study's jobs into tasks that can be run anywhere, in any order, and kept."""

import math
import pickle
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from beamsim.parallel.pool import Pool, Results, Tasks
from beamsim.progress import progress_bar
from beamsim.results.scorer import Totals
from beamsim.simulation.job import Job, batches
from beamsim.source import Block, Source, SourceInfo
from beamsim.study.checkpoint import ChangedError, Journal
from beamsim.study.files_read import with_files_read
from beamsim.study.fingerprint import policies

TASK_PLANS = 12
SPOOL_BYTES = 2**31

_spooled = threading.local()


@dataclass(frozen=True)
class Spooled:
    """A source that a worker computes once, and reads back from a scratch file for later tasks."""

    source: Source
    token: str

    @property
    def info(self) -> SourceInfo:
        return self.source.info

    def blocks(self, episodes: range, block_samples: int) -> Iterator[Block]:
        key = (self.token, episodes, block_samples)
        if getattr(_spooled, "key", None) != key:
            _drop_spool()
            _spooled.file = tempfile.TemporaryFile()  # noqa: SIM115 (it outlives this task)
            for block in self.source.blocks(episodes, block_samples):
                pickle.dump(block, _spooled.file, protocol=5)
                yield block
            _spooled.key = key
        else:
            _spooled.file.seek(0)
            while _spooled.file.peek(1):
                yield pickle.load(_spooled.file)  # this thread's own nameless file


def _drop_spool() -> None:
    if hasattr(_spooled, "file"):
        _spooled.file.close()
    vars(_spooled).clear()


def cut(job: Job, workers: int) -> tuple[list[Job], list[range]]:
    """A job's plans in groups, and its episodes in batches: each pairing is a task.

    Many plans are grouped, since a group keeps whole batches, which run fastest, and ends soon
    enough to be a checkpoint. Few plans stay together, and the workers share the episodes.
    """
    info, count = job.source.info, len(job.plans)
    episode_bytes = 8 * info.users * info.samples * (info.layout.count + 6)
    many = count > TASK_PLANS * (2 * workers if workers > 1 else 1) and episode_bytes <= SPOOL_BYTES
    groups = math.ceil(count / TASK_PLANS) if many else 1
    spools = math.ceil(info.episodes / (SPOOL_BYTES // episode_bytes)) if many else 1
    episodes = batches(info, max(math.ceil(workers / groups), spools))
    size = math.ceil(count / max(groups, math.ceil(workers / len(episodes))))
    source = Spooled(job.source, uuid.uuid4().hex) if many else job.source
    plans = (job.plans[start : start + size] for start in range(0, count, size))
    return [replace(job, source=source, plans=group) for group in plans], episodes


def _work(job: Job) -> int:
    """A rough cost. The longest tasks go first, so that the workers finish together."""
    return sum(plan.rounds * (8 + plan.budget) for plan in job.plans)


def _users_plans(job: Job) -> list[int]:
    """The places of the plans that run a user's code."""
    return [place for place, plan in enumerate(job.plans) if policies([plan.controller])]


def _changed(job: Job, episodes: range, kept: list[Totals]) -> str | None:
    """The label of a controller that no longer gives the totals that were kept, if there is one."""
    # One episode mostly settles it. But a class may wrongly depend on its batch, and be unchanged.
    for played in (episodes[:1], episodes):
        outcomes = zip(job.plans, job.play(played), kept, strict=True)
        labels = [plan.label for plan, now, then in outcomes if not _starts(now, then)]
        if not labels:
            return None
    return labels[0]


def _starts(now: Totals, then: Totals) -> bool:
    """Whether the totals of some episodes are the first of those of a batch."""
    tables = ((now.sums, then.sums), (now.by_user, then.by_user), (now.curves, then.curves))
    return all(
        np.array_equal(values, whole[name][: len(values)], equal_nan=True)
        for part, whole in tables
        for name, values in part.items()
    )


@dataclass(frozen=True)
class Player:
    """Runs whatever the journal lacks."""

    pool: Pool
    journal: Journal
    progress: bool

    def play(self, stage: str, jobs: list[Job]) -> Iterator[Totals]:
        """Every plan's totals, job after job. `stage` names these jobs within the study."""
        share = math.ceil(self.journal.workers / max(len(jobs), 1))
        cuts = [cut(job, share) for job in jobs]

        def name(job: int, group: int, episodes: range) -> str:
            return f"{stage}-{job}-{group}-{episodes.start}"

        tasks = {
            name(job, number, batch): (group, batch)
            for job, (groups, episodes) in enumerate(cuts)
            for batch in episodes
            for number, group in sorted(enumerate(groups), key=lambda each: -_work(each[1]))
        }
        self.recheck(tasks)
        self.finish(stage, Job.play, tasks, self.journal.save)
        for job, (groups, episodes) in enumerate(cuts):
            for number in range(len(groups)):
                parts = (self.journal.load(name(job, number, batch)) for batch in episodes)
                yield from (Totals.join(list(each)) for each in zip(*parts, strict=True))

    def recheck(self, tasks: dict[str, tuple[Job, range]]) -> None:
        """Play users' controllers again in each finished task, and refuse any that has changed.

        No hash can cover all that their code might depend on.
        """
        checks: Tasks = {}
        for name, (job, episodes) in tasks.items():
            if name in self.journal and (places := _users_plans(job)):
                kept = self.journal.load(name)
                own = replace(job, plans=[job.plans[place] for place in places])
                checks[name] = (own, episodes, [kept[place] for place in places])
        if not checks:
            return
        with closing(self._map("rechecking", _changed, checks, done=0)) as results:
            label = next((label for _, label in results if label), None)
        if label:
            what = f"{label} does not repeat its results: it is unseeded, or has changed"
            raise ChangedError.of(what, self.journal.folder)

    def finish(
        self,
        stage: str,
        function: Callable[..., Any],
        tasks: Tasks,
        keep: Callable[[str, Any], None],
    ) -> None:
        """Call `function` with each unfinished task's arguments, and `keep` what it returns.

        The first argument is the task's job.
        """
        left = {name: arguments for name, arguments in tasks.items() if name not in self.journal}
        watched = self.pool.shares_disk and any(_users_plans(task[0]) for task in left.values())
        if watched:
            function = partial(with_files_read, function)
        with closing(self._map(stage, function, left, done=len(tasks) - len(left))) as results:
            for name, value in results:
                if watched:
                    value, files = value
                    self.journal.depend_on(filter(Path.is_file, files))
                keep(name, value)

    def _map(self, stage: str, function: Callable[..., Any], tasks: Tasks, done: int) -> Results:
        """Run tasks under a progress bar, on which `done` others count as finished."""
        with (
            progress_bar(stage.replace("-", " "), done + len(tasks), show=self.progress) as advance,
            closing(self.pool.map(function, tasks)) as results,
        ):
            advance(done)
            try:
                for result in results:
                    yield result
                    advance(1)
            finally:
                _drop_spool()
