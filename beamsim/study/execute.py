"""Runs the points of a sweep, and writes them into the study file."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from beamsim.engine.plan import Plan
from beamsim.files.hdf5 import new_hdf5
from beamsim.files.outputs import Output
from beamsim.files.scratch import scratch_folder
from beamsim.files.writing import atomic_output
from beamsim.results.records import Record, summarise
from beamsim.results.study_file import StudyFile
from beamsim.results.totals import Totals
from beamsim.scenario.stored import controller_flags, scenario_attributes
from beamsim.simulation.job import Job
from beamsim.study.grid import Point, SweepGrid, plan_key
from beamsim.study.run_log import write_log
from beamsim.study.tasks import TaskRunner
from beamsim.study.tuning import Tuner, tune_all

_STAGE = "sweeping"


@dataclass(frozen=True)
class _SharedPlan:
    """A plan that is simulated once, and the (point, controller) numbers that get its result."""

    plan: Plan
    places: list[tuple[int, int]] = field(default_factory=list)


_Outcomes = Iterator[tuple[_SharedPlan, Totals]]


def execute_study(grid: SweepGrid, runner: TaskRunner, output: Output, *, compress: bool) -> None:
    """Tune if the settings say so, simulate every point, and write the study."""
    tuners = tune_all(grid, runner) if grid.settings.tune else {}
    plans = [  # [point][controller]
        [tuners[plan].tuned if tuners else plan for plan in point.plans] for point in grid.points
    ]
    if grid.settings.logs:
        outcomes = _run_with_logs(grid, plans, runner, compress)
    else:
        outcomes = _run_sharing_channels(grid, plans, runner)

    with output.writing() as partial, new_hdf5(partial) as file:
        study = StudyFile(file, grid.over, grid.labels)
        summaries: dict[tuple[int, int], Record] = {}
        for shared, totals in outcomes:
            study.add(shared.places, totals, shared.plan)
            summaries |= dict.fromkeys(shared.places, summarise(totals, shared.plan))
        if grid.settings.logs:
            for point in grid.points:
                study.add_log(point.number, runner.checkpoint.log_path(_log_task(point)))
        first = grid.points[0].scenario
        file.attrs["calibrated"] = int(all(each[0].info.calibrated for each in plans))
        file.attrs["controller_flags"] = controller_flags(first.controllers)
        study.finish(
            summary=_records(grid, summaries, tuners),
            scenario=grid.stored(),
            first_point=first.resolved(),
            against=grid.settings.against or "",
            within_db=grid.settings.within_db,
            trials=_trials(grid, tuners) if tuners else [],
        )


def _records(
    grid: SweepGrid, summaries: dict[tuple[int, int], Record], tuners: dict[Plan, Tuner]
) -> list[Record]:
    records = []
    for point in grid.points:
        for number, plan in enumerate(point.plans):
            record = point.at | summaries[point.number, number]
            if tuners:
                record |= tuners[plan].record()
            records.append(record)
    return records


def _trials(grid: SweepGrid, tuners: dict[Plan, Tuner]) -> list[Record]:
    return [
        point.at | {"controller": plan.label} | trial
        for point in grid.points
        for plan in point.plans
        for trial in tuners[plan].history()
    ]


def _run_sharing_channels(
    grid: SweepGrid, plans: list[list[Plan]], runner: TaskRunner
) -> _Outcomes:
    """Simulate each group's channel once, with each distinct plan once."""
    jobs = []
    in_order: list[_SharedPlan] = []
    for group in grid.groups:
        distinct: dict[str, _SharedPlan] = {}
        for point in group.points:
            for number, plan in enumerate(plans[point.number]):
                shared = distinct.setdefault(plan_key(plan), _SharedPlan(plan))
                shared.places.append((point.number, number))
        jobs.append(group.reported_job([shared.plan for shared in distinct.values()]))
        in_order += distinct.values()
    return zip(in_order, runner.run_jobs(_STAGE, jobs), strict=True)


def _log_task(point: Point) -> str:
    return f"log-{point.number}"


def _run_with_logs(
    grid: SweepGrid, plans: list[list[Plan]], runner: TaskRunner, compress: bool
) -> _Outcomes:
    """Simulate each point as a run of its own, whose log is kept in the checkpoint."""
    checkpoint = runner.checkpoint
    tasks = {}
    whole_jobs = {}
    for group in grid.groups:
        for point in group.points:
            name = _log_task(point)
            job = group.reported_job(plans[point.number])
            controllers = [plan.controller for plan in job.plans]
            scenario = point.scenario.model_copy(update={"controllers": controllers})
            target = str(checkpoint.log_path(name).resolve()) if runner.pool.shares_disk else None
            tasks[name] = (job, scenario_attributes(scenario), target, compress)
            whole_jobs[name] = (job, range(job.source.info.episodes))

    def keep(name: str, outcome: tuple[list[Totals], bytes]) -> None:
        totals, log = outcome
        if log:
            checkpoint.log_path(name).write_bytes(log)
        checkpoint.save(name, totals)

    runner.recheck(whole_jobs)
    runner.run_unfinished(_STAGE, _log_point, tasks, keep)
    return (
        (_SharedPlan(plans[point.number][number], [(point.number, number)]), totals)
        for point in grid.points
        for number, totals in enumerate(checkpoint.load(_log_task(point)))
    )


def _log_point(
    job: Job, attributes: dict[str, str], target: str | None, compress: bool
) -> tuple[list[Totals], bytes]:
    """A point's totals. Its log is written at `target`, or else sent back as bytes."""
    if target:
        with atomic_output(Path(target)) as partial:
            totals = write_log(job, attributes, partial, compress=compress)
        return totals, b""
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        path = folder / "log.h5"
        totals = write_log(job, attributes, path, compress=compress)
        return totals, path.read_bytes()
