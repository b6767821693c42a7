"""`beamsim theory`: play the chosen cases, and gather their records and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from beamsim.errors import InputError
from beamsim.files.marks import save_figure
from beamsim.files.outputs import figure_output
from beamsim.files.paths import StrPath
from beamsim.guarantees.case import Case
from beamsim.guarantees.curve import Curve
from beamsim.guarantees.registry import CASES
from beamsim.guarantees.table import guarantees_text
from beamsim.progress import progress_bar
from beamsim.settings import choose, normalised


@dataclass(frozen=True, repr=False)
class Findings:
    """What `theory` measured."""

    records: list[dict[str, Any]]  # one a curve, at the last round, as `--json` prints them
    curves: dict[str, list[Curve]]  # by case
    figure_path: Path | None

    def __repr__(self) -> str:
        return guarantees_text(self.records)


def theory(
    cases: str | Sequence[str] | None = None,
    *,
    output: StrPath | None = None,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
    plot: bool = True,
    progress: bool = True,
) -> Findings:
    """Measure the learning rules beside their guarantees.

    Args:
        cases: The names of the cases to play. Default: all of them.
        output: The figure to write: PNG, PDF or SVG. Default: a free name in the working folder.
        overrides: Parameters of every chosen case that has them (`{"rounds": 2000}`), or of one
            (`{"coin-flips.experts": 50}`).
        force: Replace `output`, if beamsim wrote it.
        plot: Draw the figure.
        progress: Show a progress bar on a terminal or in a notebook.

    Returns:
        `Findings`, which print as a table. `records` has one entry for each learner, and
        `curves[case]` each learner's `measured[run, point]` at its `rounds[point]`. Regret is in
        the units of the case's losses or rewards.

    Example:
        >>> import beamsim
        >>> small = {"runs": 10, "rounds": 100}
        >>> record = beamsim.theory("forecasting", overrides=small, plot=False).records[0]
        >>> record["learner"], record["formula"], round(record["bound"], 2), record["holds"]
        ('weighted average', '2 ln N', 4.61, True)
    """
    if isinstance(cases, str):
        cases = [cases]
    names = [choose(name, CASES, "case") for name in cases or CASES]
    chosen = _configure(names, overrides or {})
    if output and not plot:
        raise InputError("an output was named, but no figure is to be drawn; drop one of the two")
    picture = figure_output(output, "theory", force=force) if plot else None

    curves = {}
    with progress_bar("Measuring", len(chosen), show=progress) as advance:
        for name, case in chosen.items():
            curves[name] = case.curves()
            advance(1)
    if picture:
        from beamsim.guarantees.plot import guarantees_figure  # matplotlib is slow to import

        with picture.writing() as partial:
            save_figure(guarantees_figure(chosen, curves), partial, picture.kind.lower())
    records = [
        {"case": name, **curve.record(), "parameters": case.model_dump()}
        for name, case in chosen.items()
        for curve in curves[name]
    ]
    return Findings(records, curves, picture.path if picture else None)


def _configure(names: list[str], overrides: Mapping[str, Any]) -> dict[str, Case]:
    """The cases with their parameters. A key that names its case wins over one that does not."""
    keys: dict[str, dict[str, Any]] = {name: {} for name in names}
    for typed, value in sorted(overrides.items(), key=lambda item: "." in item[0]):
        case, _, key = typed.rpartition(".")
        if case and choose(case, CASES, "case") not in keys:
            raise InputError(f"'{typed}' has no effect, because {case} is not among the cases run")
        targets = [name for name in keys if normalised(case) in ("", normalised(name))]
        known = [field for name in targets for field in CASES[name].model_fields]
        key = choose(key, known, "parameter")
        for name in targets:
            if key in CASES[name].model_fields:
                keys[name][key] = value
    chosen = {}
    for name, given in keys.items():
        try:
            chosen[name] = CASES[name].parse(given)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return chosen
