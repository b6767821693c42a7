import beamsim
from beamsim.cli import options
from beamsim.cli.printing import print_result


def command(
    scenario: options.ScenarioName = None,
    output: options.Output = None,
    controllers: options.Controllers = None,
    assignments: options.Set = None,
    workers: options.Workers = 1,
    as_json: options.Json = False,
    force: options.Force = False,
    plot: options.Plot = True,
    compress: options.Compress = False,
) -> None:
    """Compare controllers on a scenario."""
    result = beamsim.run(
        scenario,
        output=output,
        controllers=controllers,
        overrides=options.overrides(assignments),
        workers=workers,
        force=force,
        plot=plot,
        compress=compress,
    )
    print_result(result, as_json)
