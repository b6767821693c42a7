"""Running a scenario, replaying a trace, and exporting a scenario's world."""

import json
from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

from beamsim.files import StrPath, check_room, new_hdf5, save_figure
from beamsim.outputs import IllustratedOutput, Output
from beamsim.results.log import LogChunk, ResultWriter, least_bytes
from beamsim.results.records import Record, summarise
from beamsim.results.scorer import Totals
from beamsim.scenario import (
    ControllerLike,
    Scenario,
    ScenarioLike,
    check_size,
    check_world_keys,
    draft,
    load_scenario,
    scenario_file,
)
from beamsim.simulation.job import Job, batches, usual_block
from beamsim.study.progress import progress_bar
from beamsim.study.provenance import controller_flags, portable
from beamsim.study.result import Result
from beamsim.study.split_run import run_in_workers


def run(
    scenario: ScenarioLike = None,
    *,
    output: StrPath | None = None,
    controllers: Sequence[ControllerLike] | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int = 1,
    force: bool = False,
    plot: bool = True,
    progress: bool = True,
    compress: bool = False,
    block_samples: int | None = None,
) -> Result:
    """Run a scenario, write its log to `output`, and save a figure beside it.

    `scenario` is a TOML file, a built-in name, a stored result or a mapping; None runs the default.
    `controllers` replaces its list with names (`"sw-ucb,window_s=2"`), entries or classes.
    `overrides` sets dotted keys: `{"probing.beams": 2}`. Neither `workers` nor `block_samples`
    changes any number.
    """
    given = draft(scenario, overrides, controllers)
    settings, file = given.at({}), given.file
    inputs = [*settings.files(), *([file] if file else [])]
    stem = "replay" if settings.channel.kind == "trace" else "run"
    log = IllustratedOutput(
        output, file.stem if file else stem, force=force, plot=plot, inputs=inputs
    )

    job = Job.of(settings, block_samples)
    size = job.source.info.episodes * job.source.info.samples
    with (
        log.writing() as partial,
        progress_bar("Simulating", size, show=progress) as advance,
    ):
        as_given = json.dumps(portable(given.data, given.folder, inputs), default=repr)
        about = described(settings) | {"given": as_given}
        _, records = write_log(job, about, partial, workers, advance, compress)

    def draw(path: Path) -> None:
        from beamsim.figures.overview import overview

        save_figure(overview(log.path), path, "png")

    return Result(log.path, records, log.illustrate(draw), unswept=given.sweep is not None)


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


def score(
    scenario: ScenarioLike = None,
    *,
    controllers: Sequence[ControllerLike] | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int = 1,
) -> list[Record]:
    """The records that `run` would give, with no log, figure or progress bar."""
    job = Job.of(load_scenario(scenario, overrides, controllers))
    return list(map(summarise, run_in_workers(job, workers), job.plans))


def replay(
    trace: StrPath,
    *,
    sample_ms: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Run controllers on a trace: by default one round a sample, with no noise and no delay.

    `options` are those of `run`, and the keys of the `trace` channel, such as `units`, `passes`
    and `latlon`. `sample_ms` is for a file that states no times.
    """
    of_run = {key: options.pop(key) for key in signature(run).parameters if key in options}
    channel = {key: value for key, value in options.items() if value is not None}
    scenario: dict[str, Any] = {"channel": {"kind": "trace", "path": trace, **channel}}
    if sample_ms is not None:
        scenario["sample_ms"] = sample_ms
    return run(scenario, overrides=overrides, **of_run)


def export(
    scenario: ScenarioLike = None,
    output: StrPath | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
    progress: bool = True,
    compress: bool = False,
) -> Path:
    """Write a scenario's world, every beam at every sample, as a trace file."""
    from beamsim.traces.store import write_trace

    settings = load_scenario(scenario, overrides)
    check_world_keys(overrides or {})
    file = scenario_file(scenario)
    inputs = [*settings.files(), *([file] if file else [])]
    trace = Output(output, f"{file.stem if file else 'run'}-trace.h5", force=force, inputs=inputs)
    source = settings.open()
    info = source.info
    check_size(info)
    if not compress:
        check_room(trace.path, 4 * info.episodes * info.users * info.samples * info.layout.count)
    with (
        trace.writing() as partial,
        progress_bar("Exporting", info.episodes * info.users * info.samples, show=progress) as bar,
    ):
        attrs = {"scenario": json.dumps(settings.resolved())}
        write_trace(partial, source, attrs=attrs, compress=compress, progress=bar)
    return trace.path
