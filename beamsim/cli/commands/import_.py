from typing import Any

import beamsim
from beamsim.cli import options
from beamsim.cli.printing import print_json, print_written
from beamsim.cli.trace_options import Trace, with_trace_flags


@with_trace_flags
def command(
    trace: Trace,
    output: options.Output = None,
    as_json: options.Json = False,
    force: options.Force = False,
    plot: options.Plot = True,
    compress: options.Compress = False,
    **keys: Any,
) -> None:
    """Convert a trace to the trace file, and show how it was read."""
    done = beamsim.import_trace(trace, output, force=force, plot=plot, compress=compress, **keys)
    if as_json:
        print_json(done.summary)
    else:
        print(done)
        print_written(done.path, done.figure_path)
