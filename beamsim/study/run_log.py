"""Simulates a job into a result file that holds its full log."""

import json
from collections.abc import Callable
from pathlib import Path

from beamsim.files.hdf5 import new_hdf5
from beamsim.files.writing import check_room
from beamsim.results.log import LogChunk, ResultWriter, least_bytes
from beamsim.results.records import Record, summarise
from beamsim.results.scorer import Totals
from beamsim.scenario.settings import Scenario
from beamsim.scenario.stored import controller_flags
from beamsim.simulation.job import Job, batches, usual_block
from beamsim.study.split_run import run_in_workers


def described(settings: Scenario) -> dict[str, str]:
    """The attributes in which a result keeps its scenario."""
    return {
        "scenario": json.dumps(settings.resolved(), default=repr),
        "controller_flags": controller_flags(settings.controllers),
    }


def write_log(
    job: Job,
    attributes: dict[str, str],
    path: Path,
    workers: int = 1,
    advance: Callable[[float], None] | None = None,
    compress: bool = False,
) -> tuple[list[Totals], list[Record]]:
    """Run a job into a new result file. `advance` is told the samples of each episode done."""
    info = job.source.info
    batch = len(batches(info, workers)[0])
    if not compress:
        check_room(path, sum(map(least_bytes, job.plans)))
    with new_hdf5(path) as file:
        log = ResultWriter(file, job.plans, (batch, usual_block(info, batch)), compress=compress)

        def keep(stretch: LogChunk) -> None:
            log.write(stretch)
            if advance:
                advance(len(stretch.episodes) * len(stretch.time_s))

        totals = run_in_workers(job, workers, keep, spool=path.parent.absolute())
        records = list(map(summarise, totals, job.plans))
        file.attrs.update(attributes)
        log.finish(totals, records)
    return totals, records
