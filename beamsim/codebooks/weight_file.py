"""A user's own weights, read from a file as a codebook."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from beamsim.antenna.array import PlanarArray
from beamsim.antenna.codebook import Codebook, CodebookSettings, check_beams
from beamsim.antenna.weights import PhaseBits, WeightedBeams, layout_of, quantised
from beamsim.arrays import Complexes
from beamsim.errors import InputError
from beamsim.files.paths import check_file
from beamsim.settings import InputPath
from beamsim.traces import names
from beamsim.traces.limits import parsing
from beamsim.traces.tables.delimited import read_delimited
from beamsim.traces.tables.dialect import is_number

MAX_TEXT_BYTES = 10**8


class WeightsSettings(CodebookSettings):
    """Your own complex weights, one beam a row, from a .npy or CSV file."""

    kind: str = "weights"
    file: InputPath = Field(description="`[beam, element]`, with element = column * rows + row.")
    conjugate: bool = Field(False, description="True if the weights are meant for wᴴh, not Σ w·h.")
    phase_bits: PhaseBits = None

    def build(self, array: PlanarArray) -> Codebook:
        weights = _read(self.file, array)
        if self.conjugate:
            weights = weights.conj()
        if self.phase_bits is not None:
            weights = quantised(weights, self.phase_bits)
        return WeightedBeams(array, layout_of(weights, array), weights)


def _read(path: Path, array: PlanarArray) -> Complexes:
    """`[beam, column, row]`, each beam scaled to unit norm."""
    check_file(path)
    values = _read_npy(path) if path.suffix.lower() == ".npy" else _read_text(path)
    shape = (array.columns, array.rows)
    if values.shape[1:] not in (shape, (array.columns * array.rows,)) or not len(values):
        raise InputError(
            f"{path} has the shape {values.shape}; an array of {array.columns} columns and "
            f"{array.rows} rows needs one row of {array.columns * array.rows} weights for each beam"
        )
    check_beams(len(values), str(path))
    weights = np.array(values, complex).reshape(-1, *shape)
    with np.errstate(invalid="ignore", over="ignore"):
        norm = np.linalg.norm(weights, axis=(1, 2), keepdims=True)
    if (bad := np.flatnonzero(~np.isfinite(norm) | (norm == 0))).size:
        raise InputError(f"{path}: beam {bad[0]} is all zero or not finite; correct or remove it")
    return weights / norm


def _read_npy(path: Path) -> Complexes:
    try:
        values = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, EOFError):
        values = np.array("")
    if values.dtype.kind not in "iufc":
        raise InputError(f"{path} is not a whole .npy array of numbers; save it with numpy.save")
    return np.atleast_2d(values)


def _read_text(path: Path) -> Complexes:
    """A table of numbers such as 0.5, 1-2j or 1-2i, less any columns that label its rows."""
    import pandas as pd

    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is over {MAX_TEXT_BYTES // 10**6} MB; save it as .npy instead")
    with parsing(path):
        table = read_delimited(path)
    if any(is_number(name) and not name.isdecimal() for name in table.frame.columns):
        raise InputError(f"the first row of {path} is part names and part weights; mend it")
    labels = ("index", "beam")
    columns = [c for c in table.frame if table.is_numeric(c) and names.role(c) not in labels]
    cells = table.frame[columns].to_numpy(object)
    weights = np.vectorize(_complex, [complex])(cells)
    # The cells with no imaginary part are read, or refused, as any other table's are.
    rest = pd.DataFrame(np.where(np.isnan(weights), cells, 0.0), columns=columns).infer_objects()
    return np.where(np.isnan(weights), replace(table, frame=rest).numbers(columns), weights)


def _complex(cell: object) -> complex:
    """The value of a cell that has an imaginary part, and NaN for any other."""
    text = str(cell).lower().replace("i", "j").replace(",", ".").replace("−", "-")
    try:
        return complex(text.replace(" + ", "+").replace(" - ", "-")) if "j" in text else np.nan
    except ValueError:
        return np.nan
