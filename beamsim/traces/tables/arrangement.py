"""The rows of a table, put in place by the columns that key them."""

import math

import numpy as np

from beamsim.antenna.layout import MAX_BEAMS, BeamLayout
from beamsim.arrays import Ints
from beamsim.errors import InputError
from beamsim.traces.limits import check_expansion, check_loadable
from beamsim.traces.recording import AXES, Array, Recording, TraceArray
from beamsim.traces.tables.delimited import Table
from beamsim.traces.tables.rows import labels, ranks, read_times, samples_of


def arranged(table: Table, used: list[str], roles: dict[str, str]) -> Recording:
    """Put each row's levels and position at its episode, user, sample and beam."""
    levels = table.numbers(used)
    times, unit = read_times(table, roles["time"]) if "time" in roles else (None, None)
    passes = labels(table, roles["pass"]) if "pass" in roles else None
    coordinates = _coordinate_roles(roles)
    places = table.numbers([roles[role] for role in coordinates]) if coordinates else None
    if places is not None and np.isnan(places).any(axis=1).all():
        places = None
    indices, layout = _axis_indices(table, roles)
    rows: Ints | slice  # one for each sample
    if indices:
        counter = times if times is not None else _counter(table, roles, indices, passes)
        indices["time"], rows = samples_of(counter, passes)
        levels, places = _scattered(levels, places, indices)
        by_axis = TraceArray(levels, AXES)
    else:
        rows = _row_order(times, passes)
        places = None if places is None else places[rows]
        by_axis = TraceArray(levels[rows], ("time", "beam"))
    return Recording(
        by_axis,
        times=None if times is None else times[rows],
        time_unit=unit,
        layout=layout,
        passes=None if passes is None else passes[rows],
        latlon=places if "lat" in coordinates else None,
        position_m=places if "x" in coordinates else None,
    )


def _coordinate_roles(roles: dict[str, str]) -> tuple[str, ...]:
    """The fullest set of coordinates that the table has, or none."""
    for coordinates in (("x", "y", "z"), ("x", "y"), ("lat", "lon")):
        if all(role in roles for role in coordinates):
            return coordinates
    return ()


def _axis_indices(table: Table, roles: dict[str, str]) -> tuple[dict[str, Ints], BeamLayout | None]:
    """Each row's episode, user and beam, where columns give them; and the grid of any pairs."""
    keyed = [axis for axis in ("episode", "user", "beam") if axis in roles]
    indices: dict[str, Ints] = {axis: ranks(table, roles[axis]) for axis in keyed}
    if "rx_beam" not in roles:
        return indices, None
    rx_beam = ranks(table, roles["rx_beam"])
    tx_beams = int(indices["beam"].max()) + 1
    rx_beams = int(rx_beam.max()) + 1
    indices["beam"] = indices["beam"] * rx_beams + rx_beam
    fills_grid = tx_beams * rx_beams == indices["beam"].max() + 1 <= MAX_BEAMS
    return indices, BeamLayout.from_shape(tx_beams, rx_beams) if fills_grid else None


def _row_order(times: Array | None, passes: Array | None) -> Ints | slice:
    """File order, unless the newest row comes first."""
    newest_first = times is not None and passes is None and (times[1:] < times[:-1]).all()
    return slice(None, None, -1 if newest_first else 1)


def _counter(
    table: Table, roles: dict[str, str], indices: dict[str, Ints], passes: Array | None
) -> Array:
    """What numbers the samples of a table without times: its index, or else each key's count."""
    import pandas as pd

    if "index" in roles and table.frame[roles["index"]].duplicated().any():
        return ranks(table, roles["index"])
    keys = pd.DataFrame(indices if passes is None else {**indices, "pass": passes})
    groups = keys.groupby(list(keys.columns))
    sizes = groups.size()
    if (sizes.nunique() if passes is None else sizes.groupby("pass").nunique().max()) > 1:
        raise InputError(
            "nothing says which rows belong to one sample; name that column with --time-column"
        )
    return groups.cumcount().to_numpy()


def _scattered(
    levels: Array, places: Array | None, indices: dict[str, Ints]
) -> tuple[Array, Array | None]:
    """The rows' levels and positions as `[episode, user, time, ...]`, with NaN where none is."""
    import pandas as pd

    shape = tuple(int(indices[axis].max()) + 1 if axis in indices else 1 for axis in AXES)
    size = math.prod(shape) * levels.shape[1] * levels.itemsize
    check_expansion("the table, with each beam at each time,", size, levels.nbytes)
    check_loadable("the table", size)
    flat_index, *others = (indices[axis] for axis in AXES if axis in indices)
    for index in others:  # in place, because a long table has very many rows
        flat_index *= index.max() + 1
        flat_index += index
    logged = np.zeros(shape, dtype=bool)
    logged.ravel()[flat_index] = True
    if np.count_nonzero(logged) < len(levels):
        row = pd.Series(flat_index).duplicated().argmax()
        raise InputError(
            f"data row {row + 1} repeats an earlier sample; delete it, or name what tells them "
            "apart with --pass-column or --user-column"
        )
    if not logged.any(axis=3).all():
        raise InputError(
            "the users or episodes do not share their times; to play them in turn, name their "
            "column with --pass-column"
        )
    if shape[3] > 1 and len(levels) == math.prod(shape[:3]):
        raise InputError("each time has one beam only; give the rows of a sweep the same time")
    by_axis = np.full((logged.size, levels.shape[1]), np.nan)
    by_axis[flat_index] = levels
    if places is not None:
        known = np.isfinite(places).all(axis=1)
        rows = places[known]
        places = np.full((*shape[:3], places.shape[1]), np.nan)
        places.reshape(-1, rows.shape[1])[flat_index[known] // shape[3]] = rows
    return by_axis.reshape(*shape[:3], -1), places
