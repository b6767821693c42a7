"""Reading users' trajectories from a table."""

from pathlib import Path

import numpy as np

from beamsim.errors import InputError
from beamsim.mobility.recorded import Trajectories
from beamsim.traces import names
from beamsim.traces.tables.delimited import read_delimited
from beamsim.traces.tables.rows import ranks, read_times

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def read_trajectories(path: Path) -> Trajectories:
    """The trajectories in a CSV file with the columns time_s, x_m, y_m and optionally user."""
    table = read_delimited(path)
    found: dict[str | None, list[str]] = {}
    for name in table.frame.columns:
        found.setdefault(names.role(name), []).append(name)
    if any(len(found.get(part, ())) != 1 for part in ("time", "x", "y")):
        raise InputError(
            f"{path} needs one column each named time_s, x_m and y_m, and has "
            f"{', '.join(table.frame.columns):.80}"
        )
    if "z" in found:
        raise InputError(f"remove the z column of {path}, and give the height as users.height_m")
    times, unit = read_times(table, found["time"][0])
    if unit is None:
        raise InputError(f"column {found['time'][0]!r} states no unit; name it time_s or time_ms")
    points = np.column_stack([times * _SECONDS[unit], table.numbers(found["x"] + found["y"])])
    if (bad := np.flatnonzero(~np.isfinite(points).all(axis=1))).size:
        raise InputError(f"data row {bad[0] + 1} of {path} lacks a time or a place; fill it in")
    user = ranks(table, found["user"][0]) if "user" in found else np.zeros(len(points), int)
    order = np.argsort(user, kind="stable")
    return Trajectories(np.split(points[order], np.cumsum(np.bincount(user))[:-1]))
