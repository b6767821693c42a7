"""Measured and ray-traced data as sources. To add a format, write its file and list it here."""

_HDF5 = (".h5", ".hdf5", ".hdf", ".he5", ".nc")

ARRAY_FORMATS = {
    ".npy": "beamsim.traces.formats.numpy_files:read_npy",
    ".npz": "beamsim.traces.formats.numpy_files:read_npz",
    ".mat": "beamsim.traces.formats.matlab:read_mat",
    **dict.fromkeys(_HDF5, "beamsim.traces.hdf5:read_hdf5"),
}
"""By suffix, functions from a path to its named arrays, among which the trace is then found.

Start here: the options, side files and measured patterns then all work on the new format."""

READERS = {
    **dict.fromkeys(_HDF5, "beamsim.traces.store:read_trace_file"),
    ".zip": "beamsim.traces.formats.deepsense:read_deepsense",
    "/": "beamsim.traces.formats.numbered:read_folder",
}
"""By suffix ("/" for a folder), functions from `TraceOptions` to a `Recording`.

These come first, and suit a format that states more than its arrays' names can."""
