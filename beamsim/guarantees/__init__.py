"""Each guarantee of `beamsim.learning`, measured. To add a case, write its class and list it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from beamsim.errors import InputError
from beamsim.figures.guarantees import Curve, Panel, guarantees_figure, guarantees_text
from beamsim.files.marks import save_figure
from beamsim.files.outputs import figure_output
from beamsim.files.paths import StrPath
from beamsim.guarantees import bandits, convex, estimation, experts
from beamsim.guarantees.case import Case
from beamsim.progress import progress_bar
from beamsim.settings import choose, normalised

CASES: dict[str, type[Case]] = {
    "gaussian-arms": bandits.GaussianArms,
    "one-good-arm": bandits.OneGoodArm,
    "lai-robbins": bandits.LaiRobbins,
    "switching-1": bandits.Switching1,
    "switching-2": bandits.Switching2,
    "coin-flips": experts.CoinFlips,
    "one-good-expert": experts.OneGoodExpert,
    "lower-bound": experts.LowerBound,
    "deterministic": experts.Deterministic,
    "drift": experts.Drift,
    "forecasting": convex.Forecasting,
    "investment": convex.Investment,
    "svm": convex.Svm,
    "tracking": convex.Tracking,
    "estimation": estimation.Estimation,
    "variation": estimation.Variation,
}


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
    """Measure regret beside its guarantee in the named `cases`, or all, and draw them to `output`.

    `overrides` sets a parameter of every chosen case that has it (`{"rounds": 2000}`), or of one
    (`{"coin-flips.experts": 50}`).
    """
    typed = [cases] if isinstance(cases, str) else cases or CASES
    chosen = _configure([choose(name, CASES, "case") for name in typed], overrides or {})
    if output and not plot:
        raise InputError("an output was named, but no figure is to be drawn; drop one of the two")
    picture = figure_output(output, "theory", force=force) if plot else None

    panels: dict[str, Panel] = {}
    with progress_bar("Measuring", len(chosen), show=progress) as advance:
        for name, case in chosen.items():
            panels[name] = Panel(
                f"{name}\n{case.title()}", case.quantity, case.scale, case.curves()
            )
            advance(1)
    if picture:
        with picture.writing() as partial:
            save_figure(guarantees_figure(list(panels.values())), partial, picture.kind.lower())
    path = picture.path if picture else None
    records = [
        {"case": name, **curve.record(), "parameters": chosen[name].model_dump()}
        for name, panel in panels.items()
        for curve in panel.curves
    ]
    return Findings(records, {name: panel.curves for name, panel in panels.items()}, path)


def _configure(names: list[str], overrides: Mapping[str, Any]) -> dict[str, Case]:
    """The cases with their parameters. A key that names its case wins over one that does not."""
    keys: dict[str, dict[str, Any]] = {name: {} for name in names}
    for typed, value in sorted(overrides.items(), key=lambda item: "." in item[0]):
        case, _, key = typed.rpartition(".")
        if case and choose(case, CASES, "case") not in keys:
            raise InputError(f"'{typed}' has no effect, because {case} is not among the cases run")
        targets = [name for name in keys if normalised(case) in ("", normalised(name))]
        key = choose(key, [k for name in targets for k in CASES[name].model_fields], "parameter")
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
