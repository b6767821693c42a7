from typing import Annotated

import typer

from beamsim.cli import options
from beamsim.cli.printing import print_written
from beamsim.errors import InputError


def command(
    what: Annotated[str, typer.Argument(metavar="codebook|map", help="What to draw.")],
    scenario: options.ScenarioName = None,
    output: options.Output = None,
    assignments: options.Set = None,
    episode: Annotated[
        int | None, typer.Option(help="The episode whose site is mapped. Default: 0.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Draw a codebook's coverage, or a map of the best beam at each place."""
    from beamsim.api.plots import plot_codebook, plot_map
    from beamsim.settings import choose

    overrides = options.overrides(assignments)
    if choose(what, ["codebook", "map"], "plot") == "map":
        path = plot_map(scenario, output, overrides=overrides, episode=episode or 0, force=force)
    elif episode is not None:
        raise InputError("a codebook is the same in every episode; leave out --episode")
    else:
        path = plot_codebook(scenario, output, overrides=overrides, force=force)
    print_written(path)
