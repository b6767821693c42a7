from typing import Any

import beamsim
from beamsim.cli import options
from beamsim.cli.printing import print_result
from beamsim.cli.trace_options import Trace, with_trace_flags


@with_trace_flags
def command(
    trace: Trace,
    output: options.Output = None,
    controllers: options.Controllers = None,
    assignments: options.Set = None,
    workers: options.Workers = 1,
    as_json: options.Json = False,
    force: options.Force = False,
    plot: options.Plot = True,
    compress: options.Compress = False,
    **keys: Any,
) -> None:
    """Compare controllers on a measured or stored trace."""
    result = beamsim.replay(
        trace,
        output=output,
        controllers=controllers,
        overrides=options.overrides(assignments),
        workers=workers,
        force=force,
        plot=plot,
        compress=compress,
        **keys,
    )
    print_result(result, as_json)
