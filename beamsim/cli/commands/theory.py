from typing import Annotated

import typer

import beamsim
from beamsim.cli import options
from beamsim.cli.printing import print_json, print_written

Cases = Annotated[
    list[str] | None,
    typer.Argument(metavar="[CASE]...", help="Cases such as coin-flips. With none, all of them."),
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="[CASE.]KEY=VALUE",
        help="Change a parameter, such as rounds=2000 or coin-flips.experts=50.",
    ),
]


def command(
    cases: Cases = None,
    output: options.Output = None,
    assignments: Set = None,
    as_json: options.Json = False,
    force: options.Force = False,
    plot: Annotated[bool, typer.Option("--plot/--no-plot", help="Save a figure.")] = True,
) -> None:
    """Measure regret beside each guarantee. Exits with status 1 if one fails."""
    overrides = options.overrides(assignments)
    findings = beamsim.theory(cases, output=output, overrides=overrides, force=force, plot=plot)
    if as_json:
        print_json(findings.records)
    else:
        print(findings)
        print_written(findings.figure_path)
    if any(record["holds"] is False for record in findings.records):
        raise typer.Exit(1)
