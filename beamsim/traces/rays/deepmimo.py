"""DeepMIMO's path matrices. Its receivers are places, so one user walks through them in turn."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from beamsim.arrays import Floats, Ints
from beamsim.errors import InputError
from beamsim.traces.formats.array_files import ARRAY_FORMATS, read_variables
from beamsim.traces.formats.matlab import load_mat
from beamsim.traces.rays.ray_trace import RayOptions, RayTrace, packed
from beamsim.traces.recording import Array, loaded

_MATRICES = ("power", "phase", "delay", "aod_az", "aod_el", "aoa_az", "aoa_el")  # as in FIELDS
_V3_ROWS = [2, 0, 1, 5, 6, 3, 4]  # of a receiver's `p`, in the same order
_V4_NAME = re.compile(r"power(_t\d+_tx\d+_r\d+\.\w+)")
_V3_NAME = re.compile(r"BS\d+_UE_(\d+)-\d+\.mat")
_JUMP = 2.5  # a step this many times the usual one starts a new pass


def read_deepmimo(options: RayOptions) -> RayTrace:
    """One transmitter's rays, from a scenario's folder or from the file that picks it out."""
    if options.transmitter is not None:
        raise InputError(
            "choose a DeepMIMO transmitter by its file in 'path'; remove 'transmitter'"
        )
    file = _only_file(options.path) if options.path.is_dir() else options.path
    read = _version_3 if _V3_NAME.fullmatch(file.name) else _version_4
    trace = read(file, options.receivers)
    if trace.position_m is not None and trace.position_m.shape[1] > 2:
        step_m = np.linalg.norm(np.diff(trace.position_m[0], axis=0), axis=1)
        moves = step_m[step_m > 0]
        jumps = step_m > _JUMP * np.median(moves) if len(moves) else step_m > 0
        trace.passes = np.r_[0, np.cumsum(jumps)]
    return trace


def _only_file(folder: Path) -> Path:
    files = sorted(file.name for file in folder.iterdir())
    found = [name for name in files if _V4_NAME.fullmatch(name) or _V3_NAME.fullmatch(name)]
    if not found:
        raise InputError(f"{folder} holds neither NIST Q-D output nor DeepMIMO matrices")
    if len(found) > 1:
        raise InputError(
            f"{folder} holds several sets of rays; name one in 'path': {', '.join(found[:8])}"
        )
    return folder / found[0]


def _rows(receivers: Sequence[int] | None, count: int, first: int = 0) -> Ints:
    rows = np.arange(count) if receivers is None else np.array(receivers) - first
    if len(rows) and (rows.min() < 0 or rows.max() >= count):
        raise InputError(
            f"this file holds receivers {first} to {first + count - 1}; choose among them"
        )
    return rows


def _version_4(file: Path, receivers: Sequence[int] | None) -> RayTrace:
    """A file for each matrix, or all of them in one file."""
    named = _V4_NAME.fullmatch(file.name)
    together = {} if named else read_variables(file)

    def matrix(key: str) -> Array | None:
        own = file.with_name(key + named[1]) if named else None
        if own and own.is_file() and own.suffix in ARRAY_FORMATS:
            return loaded(next(iter(read_variables(own).values())))
        return loaded(together[key]) if key in together else None

    matrices = []
    for key in _MATRICES:
        if (values := matrix(key)) is None or values.ndim != 2 or values.dtype.kind not in "fiu":
            raise InputError(f"{file} comes without DeepMIMO's '{key}' matrix, [receiver, path]")
        matrices.append(values[_rows(receivers, len(values))])
    trace = RayTrace(np.stack(matrices, axis=2, dtype=float)[None])
    if (places := matrix("rx_pos")) is not None:
        trace.position_m = places[_rows(receivers, len(places))][None]
    if (params := file.with_name("params.json")).is_file():
        trace.carrier_hz = json.loads(params.read_bytes()).get("rt_params", {}).get("frequency")
    return trace


def _version_3(file: Path, receivers: Sequence[int] | None) -> RayTrace:
    """A cell array with a matrix of received powers for each receiver."""
    params = next(file.parent.glob("*params.mat"), None)
    if params is None:
        raise InputError(f"{file} needs the params.mat beside it, which holds the transmit power")
    stated = load_mat(params)
    data = load_mat(file)
    cells = data["channels" if "channels" in data else "channels_VV"].ravel()
    rows = _rows(receivers, len(cells), int(_V3_NAME.findall(file.name)[0]))
    paths: list[Floats] = [cells[row].item()[0] for row in rows]
    lists = [each[_V3_ROWS].T if each.size else np.empty((0, len(_V3_ROWS))) for each in paths]
    listed = np.concatenate(lists, dtype=float)
    listed[:, 0] -= stated["transmit_power"].item()
    sample = np.repeat(np.arange(len(rows)), [len(each) for each in lists])
    return RayTrace(
        packed(listed, 0 * sample, sample, (1, len(rows))),
        position_m=data["rx_locs"][rows, :3][None],
        carrier_hz=float(stated["carrier_freq"].item()),
    )
