"""A table with one row for each ray, onto which any ray tracer's output can be mapped."""

import numpy as np

from beamsim.errors import InputError
from beamsim.traces import names
from beamsim.traces.rays.ray_trace import FIELDS, RayOptions, RayTrace, packed
from beamsim.traces.tables.delimited import read_delimited
from beamsim.traces.tables.rows import labels, ranks, read_times, samples_of


def read_ray_table(options: RayOptions) -> RayTrace:
    """Columns: the `FIELDS`, a time or a `step`, and perhaps user, pass and position."""
    if options.transmitter is not None or options.receivers is not None:
        raise InputError("'transmitter' and 'receivers' do not apply to a ray table; remove them")
    table = read_delimited(options.path)
    columns = {names.words(name): name for name in table.frame.columns}
    roles = {names.role(name): name for name in table.frame.columns}
    if lacking := [field for field in FIELDS if field not in columns]:
        raise InputError(f"{options.path} lacks the ray table's column(s) {', '.join(lacking)}")
    if "time" in roles:
        counter, unit = read_times(table, roles["time"])
    elif "step" in columns:
        counter = labels(table, columns["step"])
        unit = None
    else:
        raise InputError(f"{options.path} needs a column time_s, or step")
    passes = labels(table, roles["pass"]) if "pass" in roles else None
    sample, rows = samples_of(counter, passes)
    user = ranks(table, roles["user"]) if "user" in roles else np.zeros_like(sample)
    shape = (int(user.max()) + 1, len(rows))
    if len(np.unique(user * shape[1] + sample)) < shape[0] * shape[1]:
        raise InputError(
            "a user lacks a sample; where there is no ray, give a row with empty fields"
        )
    listed = table.numbers([columns[field] for field in FIELDS])
    if (np.isnan(listed[:, 0]) & ~np.isnan(listed[:, 1:]).all(axis=1)).any():
        raise InputError(
            "a ray has no gain_db; for a sample with no ray, leave all its fields empty"
        )
    trace = RayTrace(packed(listed, user, sample, shape), counter[rows], unit)
    trace.passes = None if passes is None else passes[rows]
    if "x" in roles and "y" in roles:
        places = table.numbers([roles[axis] for axis in "xyz" if axis in roles])
        trace.position_m = np.full((*shape, places.shape[1]), np.nan)
        trace.position_m[user, sample] = places
    return trace
