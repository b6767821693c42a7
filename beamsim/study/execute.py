"""Runs a design's points, and writes them into the study file."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from beamsim.engine.plan import Plan
from beamsim.files.hdf5 import new_hdf5
from beamsim.files.outputs import Output
from beamsim.files.scratch import scratch_folder
from beamsim.files.writing import atomic_output
from beamsim.results.records import Record, summarise
from beamsim.results.scorer import Totals
from beamsim.results.study_file import StudyFile
from beamsim.scenario.stored import controller_flags
from beamsim.simulation.job import Job
from beamsim.study.grid import Design, identity
from beamsim.study.run_log import described, write_log
from beamsim.study.tasks import Player
from beamsim.study.tuning import Tuner, tune_all

Places = list[tuple[int, int]]  # the (point, controller) pairs that one result stands for


def conduct(design: Design, player: Player, output: Output, *, compress: bool) -> None:
    """Tune if the design says so, play every point, and write the study."""
    tuners = tune_all(design, player) if design.settings.tune else {}
    plans = [[tuners[p].tuned if tuners else p for p in point.plans] for point in design.points]
    logs = design.settings.logs
    results = _logged(design, plans, player, compress) if logs else _shared(design, plans, player)
    first_result = next(results)  # every task has now run, so no file lies open for long
    found: dict[tuple[int, int], Record] = {}
    with output.writing() as partial, new_hdf5(partial) as file:
        study = StudyFile(file, design.over, design.labels)
        for places, totals, plan in chain([first_result], results):
            study.add(places, totals, plan)
            found |= dict.fromkeys(places, summarise(totals, plan))
        for point in design.points if logs else ():
            study.add_log(point.number, player.journal.log(f"log-{point.number}"))
        records = [
            point.at | found[point.number, number] | (tuners[plan].record() if tuners else {})
            for point in design.points
            for number, plan in enumerate(point.plans)
        ]
        first = design.points[0].scenario
        file.attrs["calibrated"] = int(all(each[0].info.calibrated for each in plans))
        file.attrs["controller_flags"] = controller_flags(first.controllers)
        study.finish(
            summary=records,
            scenario=design.stored(),
            first_point=first.resolved(),
            against=design.settings.against or "",
            within_db=design.settings.within_db,
            trials=_trials(design, tuners),
        )


def _trials(design: Design, tuners: dict[Plan, Tuner]) -> list[Record]:
    return [
        point.at | {"controller": plan.label} | trial
        for point in (design.points if tuners else ())
        for plan in point.plans
        for trial in tuners[plan].history()
    ]


def _shared(
    design: Design, plans: list[list[Plan]], player: Player
) -> Iterator[tuple[Places, Totals, Plan]]:
    """Play each world once, with each distinct plan once."""
    jobs, places = [], []
    for world in design.worlds:
        distinct: dict[str, tuple[Plan, Places]] = {}
        for point in world.points:
            for number, plan in enumerate(plans[point.number]):
                distinct.setdefault(identity(plan), (plan, []))[1].append((point.number, number))
        jobs.append(replace(world.reported, plans=[plan for plan, _ in distinct.values()]))
        places += [where for _, where in distinct.values()]
    played = (plan for job in jobs for plan in job.plans)
    return zip(places, player.play("sweeping", jobs), played, strict=True)


def _logged(
    design: Design, plans: list[list[Plan]], player: Player, compress: bool
) -> Iterator[tuple[Places, Totals, Plan]]:
    """Play each point as a run of its own, whose log goes to the journal."""
    journal, tasks = player.journal, {}
    for world in design.worlds:
        for point in world.points:
            name, own = f"log-{point.number}", plans[point.number]
            scenario = point.scenario.model_copy(
                update={"controllers": [p.controller for p in own]}
            )
            target = str(journal.log(name).resolve()) if player.pool.shares_disk else None
            tasks[name] = (
                replace(world.reported, plans=own),
                described(scenario),
                target,
                compress,
            )

    def keep(name: str, outcome: tuple[list[Totals], bytes]) -> None:
        if outcome[1]:
            journal.log(name).write_bytes(outcome[1])
        journal.save(name, outcome[0])

    jobs = {name: task[0] for name, task in tasks.items()}
    player.recheck({name: (job, range(job.source.info.episodes)) for name, job in jobs.items()})
    player.finish("sweeping", _log, tasks, keep)
    for place, own in enumerate(plans):
        for number, (totals, plan) in enumerate(
            zip(journal.load(f"log-{place}"), own, strict=True)
        ):
            yield [(place, number)], totals, plan


def _log(
    job: Job, attributes: dict[str, str], target: str | None, compress: bool
) -> tuple[list[Totals], bytes]:
    """A point's totals, and its log: at `target`, or else as bytes to send back."""
    if target:
        with atomic_output(Path(target)) as partial:
            return write_log(job, attributes, partial, compress=compress)[0], b""
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        path = Path(folder, "log.h5")
        return write_log(job, attributes, path, compress=compress)[0], path.read_bytes()
