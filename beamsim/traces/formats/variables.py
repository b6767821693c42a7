"""Finding the trace among a file's named arrays, whichever format held them."""

import math
from collections.abc import Mapping

import numpy as np

from beamsim.antenna.layout import MAX_BEAMS, BeamLayout
from beamsim.errors import InputError
from beamsim.settings import choose
from beamsim.traces import names
from beamsim.traces.options import TraceOptions
from beamsim.traces.recording import AXES, Array, DiskArray, Recording, TraceArray, loaded
from beamsim.traces.tables.shape_checks import JUDGED_ROWS, may_be_transposed, odd_column

Variables = Mapping[str, Array | DiskArray]


def from_variables(variables: Variables, options: TraceOptions) -> Recording:
    """The levels, with the times, passes, positions and directions that lie beside them."""
    names.refuse_unused(options, "arrays", ("columns", "header", "beam_column", "user_column"))
    name = levels_name(variables, options.variable)
    beside = _arrays_beside(name, variables, options)
    roles = names.assign(_series(beside, variables[name], options), options, "variable")
    found = {part: beside[key] for part, key in roles.items()}
    for part in ("time", "latlon", "lat", "lon", "position"):
        if part in found:
            check_real(roles[part], found[part])

    array = variables[name]
    levels = TraceArray(array, options.axes or _usual_axes(name, array, found.get("time")))
    _check_axes(name, levels)
    if options.axes is None and len(array.shape) == 2 and "time" not in found:
        _refuse_odd_column(name, levels)
    recording = Recording(levels, names.level_units(name) or names.level_units(_units(array)))
    recording.notes["levels"] = f"{name} as {', '.join(levels.axes)}"
    _read_series(recording, found, roles)
    group = _group(name)
    if "position" in found:
        recording.position_m = _vectors(roles["position"], found["position"], levels)
        if (velocity := beside.get(f"{group}velocity_mps")) is not None:
            recording.velocity_mps = _vectors("velocity_mps", velocity, levels)
    if (mean := beside.get(f"{group}mean_{name.removeprefix(group)}")) is not None:
        check_real("the mean", mean)
        if mean.shape != levels.array.shape:
            raise InputError(f"the mean has shape {mean.shape}, and {name} {levels.array.shape}")
        recording.mean = TraceArray(mean, levels.axes)
    recording.layout = _directions(
        beside.get(f"{group}beam_u"), beside.get(f"{group}beam_v"), levels
    )
    return recording


def _group(name: str) -> str:
    """The HDF5 group or MATLAB struct that holds an array, with its slash; empty at the top."""
    return name[: name.rfind("/") + 1]


def _arrays_beside(name: str, variables: Variables, options: TraceOptions) -> Variables:
    """The other arrays that are in the levels' group, at the top, or named by the user."""
    named = (options.time_column, options.pass_column)
    return {
        key: array
        for key, array in variables.items()
        if key != name and (key in named or _group(key) in (_group(name), ""))
    }


def _series(beside: Variables, levels: Array | DiskArray, options: TraceOptions) -> list[str]:
    """The arrays that may have a value for each sample. A lone number, such as Ts, is a setting."""
    if 1 in levels.shape[-2:]:  # there may be just one sample
        return list(beside)
    named = (options.time_column, options.pass_column)
    return [key for key, array in beside.items() if key in named or math.prod(array.shape) > 1]


def _read_series(recording: Recording, found: Variables, roles: dict[str, str]) -> None:
    """Give a recording whichever of times, passes, and latitudes and longitudes were found."""
    if "time" in found:
        recording.times = loaded(found["time"]).ravel()
        stated_unit = _units(found["time"]).partition(" since ")[0]  # as netCDF writes it
        recording.time_unit = names.time_unit(roles["time"]) or names.time_unit(stated_unit)
    if "pass" in found:
        recording.passes = loaded(found["pass"]).ravel()
    if "latlon" in found:
        recording.latlon = loaded(found["latlon"])
    elif "lat" in found and "lon" in found:
        columns = [loaded(found["lat"]).ravel(), loaded(found["lon"]).ravel()]
        recording.latlon = np.stack(columns, axis=1)


def check_real(name: str, array: Array | DiskArray) -> None:
    """Refuse an array that is not of real numbers."""
    if array.dtype.kind == "c":
        raise InputError(f"{name} is complex; save its power, abs(x)**2, and give --units linear")
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} holds {array.dtype}, not plain numbers")


def levels_name(variables: Variables, given: str | None) -> str:
    """The array that the user names, or else the only one that could be the levels."""
    if given is not None:
        if given in variables:
            return given
        return choose(given.strip("/").replace(".", "/"), variables, "variable")
    if "snr_db" in variables:
        return "snr_db"
    if len(variables) == 1:
        return next(iter(variables))
    tables = [
        name
        for name, array in variables.items()
        if array.dtype.kind in "fiu" and sum(n > 1 for n in array.shape) > 1
    ]
    tables = [name for name in tables if names.role(name) in (None, "beam")] or tables
    if len(tables) != 1:
        shown = [f"{name} {variables[name].shape}" for name in tables or variables][:12]
        raise InputError(
            f"name the levels with --variable; the file holds {', '.join(shown) or 'no array'}"
        )
    return tables[0]


def _units(array: Array | DiskArray) -> str:
    return array.units if isinstance(array, DiskArray) else ""


def _usual_axes(
    name: str, array: Array | DiskArray, times: Array | DiskArray | None
) -> tuple[str, ...]:
    """The axes where they are beyond doubt: the trace file's, or one row a sample."""
    check_real(name, array)
    shape = array.shape
    samples = None if times is None else math.prod(times.shape)
    # MATLAB's h5write reverses the axes, and gives itself away by two of them for a vector.
    by_h5write = isinstance(times, DiskArray) and len(times.shape) == 2 and not times.transposed
    middle = shape[len(shape) // 2 - 1 : len(shape) // 2 + 1]
    if by_h5write and middle == (samples, samples) and samples != 1:
        axes = AXES[-len(shape) :]
        raise InputError(
            f"two axes of {name} could be time; give --axes {','.join(axes)}, or "
            f"{','.join(axes[::-1])} if MATLAB wrote it"
        )
    if len(shape) == 4 and names.words(name) == "snr_db":
        if samples is None or shape[2] == samples:
            return AXES
        if shape[1] == samples:  # as MATLAB's h5write stores it
            return AXES[::-1]
        raise InputError(f"{name} has {shape[2]} samples, but there are {samples} times")
    if len(shape) == 2 and samples in shape:
        return ("time", "beam") if shape[0] == samples else ("beam", "time")
    if len(shape) == 2 and not may_be_transposed(*shape):
        return ("time", "beam")
    if len(shape) == 3 and shape[0] == 1 and shape[1] == samples and not by_h5write:
        return AXES[1:]
    if len(shape) < 2:
        raise InputError(f"{name} has shape {shape}, and a trace needs a time and a beam axis")
    example = "time,beam or beam,time" if len(shape) == 2 else ",".join(AXES[-len(shape) :])
    raise InputError(f"{name} has shape {shape}; say which axis is which, as in --axes {example}")


def _refuse_odd_column(name: str, levels: TraceArray) -> None:
    if 0 in levels.shape or levels.shape[3] > MAX_BEAMS:  # refused later, for that reason
        return
    [head] = levels.slabs(range(1), [slice(0, JUDGED_ROWS)])
    if (odd := odd_column(head[0, 0].astype(float), wary=False)) is not None:
        raise InputError(
            f"column {odd} of {name} looks like a time, an index or a label; save the levels "
            "alone, or if it is a beam give --axes time,beam"
        )


def _check_axes(name: str, levels: TraceArray) -> None:
    check_real(name, levels.array)
    axes = levels.axes
    shape = levels.array.shape
    once = all(axes.count(axis) <= 1 for axis in AXES[:3])
    if len(axes) != len(shape) or not once or not {"time", "beam"} <= set(axes):
        raise InputError(
            f"--axes {','.join(axes)} does not fit {name}, of shape {shape}; name each axis, "
            "with one time and at least one beam"
        )


def _vectors(name: str, array: Array | DiskArray, levels: TraceArray) -> TraceArray:
    """Positions or velocities, which have the levels' axes with x, y, z in place of the beams."""
    check_real(name, array)
    for axes in (AXES[-len(array.shape) :], levels.axes):
        if len(axes) == len(array.shape):
            vectors = TraceArray(array, axes)
            if vectors.shape[:3] == levels.shape[:3] and vectors.shape[3] in (2, 3):
                return vectors
    raise InputError(f"{name} has shape {array.shape}, and should have {(*levels.shape[:3], 3)}")


def _directions(
    u: Array | DiskArray | None, v: Array | DiskArray | None, levels: TraceArray
) -> BeamLayout | None:
    beams = levels.shape[3]
    if (u is None and v is None) or not 0 < beams <= MAX_BEAMS:
        return None
    cosines = [np.zeros(beams) if part is None else loaded(part).ravel() for part in (u, v)]
    if any(len(part) != beams or not (np.abs(part) <= 1 + 1e-6).all() for part in cosines):
        raise InputError(f"beam_u and beam_v must each hold {beams} direction cosines, −1 to 1")
    return BeamLayout.from_directions(u=cosines[0], v=cosines[1])
