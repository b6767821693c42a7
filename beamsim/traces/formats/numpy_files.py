"""NumPy's .npy, which streams, and .npz. Pickles are never loaded."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from beamsim.errors import InputError
from beamsim.traces.limits import check_expansion, check_loadable
from beamsim.traces.recording import Array, DiskArray


def read_npy(path: Path) -> dict[str, Array | DiskArray]:
    """The file's one array, under the file's name."""
    with path.open("rb") as file:
        shape, dtype = _header(file, path, path.stat().st_size)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds pickled objects, which are never loaded; save plain numbers"
        )
    # The name of a file is too easily changed to be trusted for its units.
    return {"array": DiskArray(path, None, shape, dtype)}


def read_npz(path: Path) -> dict[str, Array | DiskArray]:
    """Every array in the archive that is not a pickle."""
    arrays: dict[str, Array | DiskArray] = {}
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        size = sum(member.file_size for member in members)
        check_expansion(path, size, path.stat().st_size)
        check_loadable(path, size)
        for member in members:
            with archive.open(member) as file:
                if not _header(file, path, member.file_size)[1].hasobject:
                    file.seek(0)
                    arrays[member.filename.removesuffix(".npy")] = npy.read_array(file)
    if not arrays:
        raise InputError(f"{path} holds no plain array, and pickled objects are never loaded")
    return arrays


def _header(file: IO[bytes], path: Path, size: int) -> tuple[tuple[int, ...], np.dtype[Any]]:
    is_version_1 = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > size - file.tell():
        raise InputError(f"{path} is cut short: it is too small for an array of shape {shape}")
    return shape, dtype
