"""Sweeps and tuning: many runs, kept as one study."""

import json
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from beamsim.api.report import check_folder, files_folder
from beamsim.api.report import report as write_report
from beamsim.api.result import Study
from beamsim.errors import InputError
from beamsim.files.outputs import IllustratedOutput, Output
from beamsim.files.paths import StrPath
from beamsim.files.scratch import scratch_folder
from beamsim.parallel.code import digest, package_digest
from beamsim.parallel.open_pool import open_pool
from beamsim.scenario.loading import ControllerLike, ScenarioLike, draft
from beamsim.settings import normalised
from beamsim.study.checkpoint import AlreadyRunningError, ChangedError, Journal, open_journal
from beamsim.study.execute import conduct
from beamsim.study.fingerprint import code_digest, options_digest, policies
from beamsim.study.grid import Design, identity
from beamsim.study.tasks import Player

DEFAULT_TRIALS = 32


def sweep(
    scenario: ScenarioLike = None,
    over: Mapping[str, Sequence[Any]] | None = None,
    *,
    output: StrPath | None = None,
    controllers: Sequence[ControllerLike] | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int = 1,
    cluster: str | None = None,
    force: bool = False,
    plot: bool = True,
    report: bool = False,
    progress: bool = True,
    compress: bool = False,
    **options: Any,
) -> Study:
    """Run a scenario at every combination of the values in `over`, into one study file.

    `over` maps dotted keys to values, `{"probing.beams": [1, 2, 4]}`, and adds to the scenario's
    `[sweep]`. `options` are that section's own keys: `tune` (trials at each point), `search`,
    `metric`, `tune_episodes`, `holdout`, `within_db`, `against` and `logs`. `cluster` is the
    address of a Dask scheduler. `report` also writes the page, figures and tables beside the
    study. The rest are as for `run`. Calling again resumes an unfinished study.
    """
    given = draft(scenario, overrides, controllers)
    design = Design(given, over or {}, {k: v for k, v in options.items() if v is not None})
    if not (design.over or design.settings.tune):
        raise InputError("there is nothing to sweep; give --over KEY=A,B or a [sweep] section")
    for key in set(map(normalised, design.over)) & set(map(normalised, overrides or {})):
        raise InputError(f"'{key}' is both set and swept; give its values with --over alone")
    if compress and not design.settings.logs:
        raise InputError("only full logs are compressed; give --logs, or leave out --compress")
    stem = given.file.stem if given.file else "study"
    inputs = [*design.files, *filter(None, [given.file])]
    study = IllustratedOutput(
        output, stem, force=force, plot=plot, inputs=inputs, beside=(".html", "-files")
    )
    if report and study.is_named:
        study.check_beside(".html")
        check_folder(files_folder(study.path), force=force)

    classes = policies(
        controller for point in design.points for controller in point.scenario.controllers
    )
    digests = _digests(design, classes)
    with ExitStack() as stack:
        pool = stack.enter_context(open_pool(workers, cluster, classes))
        journal = _claim_journal(stack, study, digests, design.files, pool.workers, force)
        if progress and journal:
            print(f"Resuming: {len(journal)} tasks were already done.", file=sys.stderr)
        player = Player(pool, journal, progress)
        try:
            conduct(design, player, study, compress=compress)
        except ChangedError:
            if not force:
                raise
            journal.restart(design.files)
            conduct(design, player, study, compress=compress)

    def draw(path: Path) -> None:
        from beamsim.figures.gallery import gallery

        path.write_bytes(gallery(study.path)[0].render("png")["png"])

    figure_path = study.illustrate(draw)
    page_path = _report(study) if report else None
    return Study.read(study.path, figure_path, page_path)


def _claim_journal(
    stack: ExitStack,
    study: Output,
    digests: dict[str, str],
    inputs: list[Path],
    workers: int,
    force: bool,
) -> Journal:
    """Open the study's journal. A study with no name passes over the names of those now running."""
    names = study.free_names()
    while True:
        if not study.is_named:
            study.path = next(names)
        try:
            return stack.enter_context(
                open_journal(study.path, digests, workers, force=force, inputs=inputs)
            )
        except AlreadyRunningError:
            if study.is_named:
                raise


def _report(study: Output) -> Path:
    try:
        return write_report(study.path, study.path.with_suffix(".html"), force=study.force)
    except Exception as error:
        raise InputError(f"{study.path} is whole, but its report failed: {error}") from error


def tune(
    scenario: ScenarioLike = None,
    *,
    trials: int | None = None,
    output: StrPath | None = None,
    keep: bool = False,
    **options: Any,
) -> Study:
    """Give every controller the same number of trials, and score its best on other data.

    Each record has the chosen keys as `tuned`; keys that were given stay as they are. A model is
    tuned on another seed, and a trace on half of its episodes or passes. `holdout=False` tunes on
    all the reported data instead, and each record then has `held_out` false. `options` are those
    of `sweep`. With no `output`, a file is written only if you ask to `keep` it.
    """
    if trials is None:
        section = draft(scenario, options.get("overrides"), options.get("controllers")).sweep
        keys = section.items() if isinstance(section, Mapping) else ()
        trials = next((n for key, n in keys if normalised(key) == "tune"), 0) or DEFAULT_TRIALS
    elif trials < 2:
        raise InputError(f"tuning needs at least 2 trials, not {trials}")
    if output or keep or options.get("report"):
        return sweep(scenario, output=output, tune=trials, **options)
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        options |= {"output": Path(folder, "tuned.h5"), "plot": False}
        return replace(sweep(scenario, tune=trials, **options), path=None)


def _digests(design: Design, policies: list[type]) -> dict[str, str]:
    """All that an unfinished study must find unchanged."""
    settings = design.settings.model_dump(exclude={"within_db", "against"})
    points = [
        [point.at, point.scenario.resolved(), list(map(identity, point.plans))]
        for point in design.points
    ]
    searched = design.settings.tune and design.settings.search == "optuna"
    libraries = ["numpy", "scipy", "numba", *(["optuna"] if searched else [])]
    return {
        "the scenario": digest([json.dumps([settings, points], default=repr).encode()]),
        "a controller's code": code_digest(policies),
        "a controller's option": options_digest(design.points[0].scenario.controllers),
        "beamsim itself": package_digest(),
        **{f"the version of {name}": version(name) for name in libraries},
    }
