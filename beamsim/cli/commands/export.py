import beamsim
from beamsim.cli import options
from beamsim.cli.printing import print_written


def command(
    scenario: options.ScenarioName = None,
    output: options.Output = None,
    assignments: options.Set = None,
    force: options.Force = False,
    compress: options.Compress = False,
) -> None:
    """Write a scenario's channel as a trace file."""
    overrides = options.overrides(assignments)
    path = beamsim.export(scenario, output, overrides=overrides, force=force, compress=compress)
    print_written(path)
