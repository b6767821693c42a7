from dataclasses import asdict
from typing import Annotated

import typer

import beamsim
from beamsim.cli import options
from beamsim.cli.printing import print_json


def command(
    named: Annotated[
        list[str] | None,
        typer.Argument(metavar="CONTROLLER...", help="NAME[,key=value...] or file.py:Class."),
    ] = None,
    controllers: options.Controllers = None,
    as_json: options.Json = False,
) -> None:
    """Test controllers against the interface. Exits with 1 if any check fails."""
    names = [*(named or []), *(controllers or [])]
    if not names:
        raise beamsim.InputError("name a controller to check, such as policy.py:MyClass")
    outcomes = [(name, outcome) for name in names for outcome in beamsim.check(name)]
    if as_json:
        print_json([{"controller": name, **asdict(each)} for name, each in outcomes])
    else:
        for name, each in outcomes:
            if each.fault:
                print(f"FAIL  {name}: {each.check}: {each.fault}")
            else:
                print(f"ok    {name}: {each.check}")
    if any(each.fault for _, each in outcomes):
        raise typer.Exit(1)
