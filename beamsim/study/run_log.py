"""Simulates a job into a result file that holds its full log."""

from collections.abc import Callable
from pathlib import Path

from beamsim.files.hdf5 import new_hdf5
from beamsim.files.writing import check_room
from beamsim.results.log import LogChunk, ResultWriter, least_bytes
from beamsim.results.records import summarise
from beamsim.results.totals import Totals
from beamsim.simulation.job import Job, batches, usual_block
from beamsim.study.split_run import run_in_workers


def write_log(
    job: Job,
    attributes: dict[str, str],
    path: Path,
    *,
    compress: bool,
    workers: int = 1,
    advance: Callable[[float], None] | None = None,
) -> list[Totals]:
    """Simulate a job into a new result file, and return each controller's totals.

    `advance` is called with the episodes × samples of each piece of the log that is written.
    """
    info = job.source.info
    batch_episodes = len(batches(info, workers)[0])
    chunk_shape = (batch_episodes, usual_block(info, batch_episodes))
    if not compress:
        check_room(path, sum(map(least_bytes, job.plans)))
    with new_hdf5(path) as file:
        writer = ResultWriter(file, job.plans, chunk_shape, compress=compress)

        def write(chunk: LogChunk) -> None:
            writer.write(chunk)
            if advance:
                advance(len(chunk.episodes) * len(chunk.time_s))

        totals = run_in_workers(job, workers, write, spool=path.parent.absolute())
        file.attrs.update(attributes)
        writer.finish(totals, list(map(summarise, totals, job.plans)))
    return totals
