from pathlib import Path
from typing import Annotated

import typer

import beamsim
from beamsim.cli import options
from beamsim.cli.printing import print_written


def command(
    result: Annotated[Path, typer.Argument(metavar="RESULT.h5", help="A run or a study.")],
    output: options.Output = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="The point to show in detail. Default: the middle values."
        ),
    ] = None,
    against: options.Against = None,
    within_db: Annotated[
        float | None, typer.Option(help="Give the least overhead within this loss.")
    ] = None,
    files: Annotated[
        bool, typer.Option(help="Also write the figures and tables to a folder beside the page.")
    ] = True,
    force: options.Force = False,
) -> None:
    """Write one offline page, with figures as PDF and PNG and tables as CSV and LaTeX."""
    from beamsim.api.report_files import files_folder

    page = beamsim.report(
        result,
        output,
        at=options.overrides(at),
        against=against,
        within_db=within_db,
        files=files,
        force=force,
    )
    print_written(page, files_folder(page) if files else None)
