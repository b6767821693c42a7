"""Running a scenario, replaying a trace, and exporting a scenario's world."""

import json
from collections.abc import Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

from beamsim.api.result import Result
from beamsim.files.marks import save_figure
from beamsim.files.outputs import IllustratedOutput
from beamsim.files.paths import StrPath
from beamsim.progress import progress_bar
from beamsim.results.records import Record, summarise
from beamsim.scenario.loading import (
    ControllerLike,
    ScenarioLike,
    draft,
    load_scenario,
)
from beamsim.scenario.stored import portable
from beamsim.simulation.job import Job
from beamsim.study.run_log import described, write_log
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
