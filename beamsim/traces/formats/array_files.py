"""The formats that hold named arrays. To add one, write its file and list it here."""

from collections.abc import Callable
from pathlib import Path

from beamsim.traces.formats.hdf5 import read_hdf5
from beamsim.traces.formats.matlab import read_mat
from beamsim.traces.formats.numpy_files import read_npy, read_npz
from beamsim.traces.formats.variables import Variables
from beamsim.traces.limits import parsing

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5", ".nc")

ARRAY_FORMATS: dict[str, Callable[[Path], Variables]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    **dict.fromkeys(HDF5_SUFFIXES, read_hdf5),
}
"""By suffix, functions from a path to its named arrays, among which the trace is then found.

Start here: the options, side files and measured patterns then all work on the new format."""


def is_array_file(path: Path) -> bool:
    """Whether a file's suffix is that of a listed format."""
    return path.suffix.lower() in ARRAY_FORMATS


def read_variables(path: Path) -> Variables:
    """The named arrays in a NumPy, MATLAB or HDF5 file."""
    with parsing(path):
        return ARRAY_FORMATS[path.suffix.lower()](path)
