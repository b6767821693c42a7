"""One run, with its batches of episodes shared among worker processes."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from beamsim.files.scratch import scratch_folder
from beamsim.parallel.local import in_processes
from beamsim.results.log import LogChunk
from beamsim.results.totals import Totals
from beamsim.simulation.job import Job, batches, join_batches


def run_in_workers(
    job: Job,
    workers: int,
    sink: Callable[[LogChunk], None] | None = None,
    spool: Path | None = None,
) -> list[Totals]:
    """Each controller's totals over all episodes.

    `sink` is handed the log in order. Workers keep theirs in the folder `spool` until its turn.
    """
    groups = batches(job.source.info, workers)
    if workers == 1 or len(groups) == 1:
        return job.run(sink)
    by_batch = []
    with scratch_folder(spool or Path()) if sink else nullcontext() as folder:
        paths = {str(group): folder / str(group.start) if folder else None for group in groups}
        tasks = {str(group): (group, paths[str(group)]) for group in groups}
        results = in_processes(partial(_play, job), tasks, min(workers, len(groups)), ordered=True)
        with closing(results):
            for name, totals in results:
                if sink and (path := paths[name]):
                    for chunk in _read_chunks(path):
                        sink(chunk)
                    path.unlink()
                by_batch.append(totals)
    return join_batches(by_batch)


def _play(job: Job, episodes: range, log_path: Path | None) -> list[Totals]:
    if log_path is None:
        return job.play(episodes)
    with log_path.open("wb") as file:
        return job.play(episodes, partial(pickle.dump, file=file, protocol=5))


def _read_chunks(path: Path) -> Iterator[LogChunk]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)  # written just now, in a private folder
