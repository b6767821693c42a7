"""Reading files from others safely, and writing files without ever damaging one."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer
import h5py
import numpy as np

from beamsim.errors import InputError
from beamsim.scratch import scratch_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

StrPath = str | os.PathLike[str]
PNG_MARK = {"Software": "beamsim"}  # the metadata by which beamsim knows its own figures
_FIGURE_MARKS = {"png": PNG_MARK, "pdf": {"Creator": "beamsim"}, "svg": {"Creator": "beamsim"}}
_SIGNATURES = {"PNG": b"\x89png", "PDF": b"%pdf", "SVG": b"<?xml", "HTML": b"<!doctype html"}
_OWN_MARKS = {
    "PNG": b"tEXtSoftware\0beamsim",
    "PDF": b"/Creator (beamsim)",
    "SVG": b"<dc:title>beamsim</dc:title>",
    "HTML": " · beamsim</title>".encode(),
}


@contextmanager
def users_paths() -> Iterator[None]:
    """Inside this block, a path that the system refuses is a fault in the input."""
    try:
        yield
    except IsADirectoryError as error:
        raise InputError(f"{error.filename} is a folder; name a file") from None
    except OSError as error:
        if error.filename is None:
            raise
        raise InputError(f"cannot use {error.filename}: {error.strerror}") from None


def decode(data: bytes, name: object) -> str:
    """Text from bytes as editors and spreadsheets save them: UTF-8, UTF-16 or Windows-1252."""
    return data.decode(encoding_of(data, name), "replace").removeprefix("\N{BYTE ORDER MARK}")


def encoding_of(data: bytes, name: object) -> str:
    """The first of the usual encodings that these bytes fit."""
    usual = ["utf_8", "cp1252", "utf_16"]
    matches = charset_normalizer.from_bytes(data, threshold=1.0, cp_isolation=usual)
    fits = {each for one in matches if "\0" not in str(one) for each in one.could_be_from_charset}
    if not fits:
        raise InputError(f"{name} is not text, nor a kind of file that its suffix names")
    return min(fits, key=usual.index)


@users_paths()
def open_hdf5(path: StrPath) -> h5py.File:
    """Open an HDF5 file to read, refusing any that could pull in the contents of other files."""
    check_file(Path(path))
    with ExitStack() as on_fault:
        try:
            file = on_fault.enter_context(h5py.File(path, "r"))
            _refuse_outside_links(file)
        except (OSError, KeyError, RuntimeError, UnicodeError) as error:
            raise InputError(f"{path} is not a whole HDF5 file: {error}") from None
        on_fault.pop_all()
    return file


def _refuse_outside_links(file: h5py.File) -> None:
    links: dict[str, object] = {}
    file.visititems_links(links.__setitem__)
    for name, link in links.items():
        item = file[name] if isinstance(link, h5py.HardLink) else None
        if isinstance(link, h5py.ExternalLink) or (
            isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        ):
            raise InputError(
                f"{file.filename}: '{name}' refers to another file; copy its data in instead"
            )


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    """A new file, on which a full disk always raises OSError.

    HDF5's buffers for data are off. It empties them as a data set is dropped, where h5py can only
    ignore a failure: the file would have a hole, and the process may crash.
    """
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_cache(0, 0, 0, 0)
    access.set_sieve_buf_size(0)
    file = h5py.File(h5py.h5f.create(os.fsencode(path), h5py.h5f.ACC_EXCL, fapl=access))
    try:
        yield file
    finally:
        try:
            file.close()
        except RuntimeError as error:
            raise OSError(
                f"cannot finish writing in {path.parent.absolute()}; is the disk full?"
            ) from error


def check_version(file: h5py.File, newest: int) -> None:
    """Refuse a file in a format that a later beamsim wrote."""
    version = np.squeeze(file.attrs.get("format_version", newest)).tolist()  # netCDF saves [1]
    if not isinstance(version, int | float):
        raise InputError(
            f"{file.filename} has the format_version {version!r:.40}; it must be a number, "
            f"such as {newest}"
        )
    if version > newest:
        raise InputError(
            f"{file.filename} has format version {version}, and this beamsim reads up to "
            f"{newest}; upgrade beamsim"
        )


def check_file(path: Path) -> None:
    """Refuse an input that is not a file."""
    if not path.is_file():
        raise InputError(
            f"{path} is a folder; name a file" if path.is_dir() else f"no such file: {path}"
        )


def _kind_of(path: Path) -> str | None:
    """Which of the kinds of output a file is, by its content."""
    if h5py.is_hdf5(path):
        return "HDF5"
    with path.open("rb") as file:
        head = file.read(512).lstrip().lower()
    return next((kind for kind, start in _SIGNATURES.items() if head.startswith(start)), None)


def is_own(path: Path) -> bool:
    """Whether a file is an earlier output, rather than someone's data."""
    kind = _kind_of(path) if path.is_file() else None
    if kind != "HDF5":
        return kind is not None and _OWN_MARKS[kind] in path.read_bytes()
    try:
        with h5py.File(path, "r") as file:
            names = set(file.attrs)
    except (BlockingIOError, PermissionError):  # someone is writing it, or keeps it private
        return False
    except (OSError, KeyError, RuntimeError):  # damaged, and of no more use to anyone
        return True
    return "format_version" in names and bool(names & {"scenario", "summary"})


def save_figure(figure: "Figure", path: Path, kind: str) -> None:
    """Save a figure as "png", "pdf" or "svg", marked as beamsim's own."""
    figure.savefig(path, format=kind, metadata=_FIGURE_MARKS[kind])


@users_paths()
def check_output(
    path: Path, *, force: bool, inputs: Iterable[Path] = (), kind: str | None = None
) -> None:
    """Refuse an output that cannot be written, or that would replace what it must not.

    With `force` it may replace an empty file, or one of that `kind`, such as "HDF5", that beamsim
    wrote.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: its folder is read-only; name another with -o")
    if not os.path.lexists(path):
        return
    for given in inputs:
        if path.samefile(given):
            raise InputError(f"{path} is an input of this job; choose another output")
        if path.resolve().is_relative_to(given.resolve()) and not is_own(path):
            raise InputError(f"{path} is in {given}, an input of this job; choose another output")
    if path.stat().st_size or not path.is_file():
        fix = "so even --force will not replace it; choose another name, or delete it"
        if kind and path.is_file() and _kind_of(path) != kind:
            raise InputError(f"{path} exists and is not {kind}, {fix}")
        if not is_own(path):
            raise InputError(f"{path} exists and is not marked as beamsim's, {fix}")
    if not force:
        raise InputError(f"{path} exists; choose another name, or pass --force to replace it")


def check_room(path: Path, size_bytes: int) -> None:
    """Refuse at once a file that the disk cannot hold."""
    free_bytes = shutil.disk_usage(path.parent).free if path.parent.is_dir() else size_bytes
    if size_bytes > free_bytes:
        raise InputError(
            f"this needs over {size_bytes / 1e9:,.3g} GB of disk, and {free_bytes / 1e9:,.3g} GB "
            "is free; shorten the run, or keep only summaries with `beamsim sweep`"
        )


def sync(path: Path) -> None:
    """See that a file is on the disk, before it is given a name that says that it is whole."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` once it is whole. Users' go by `Output`."""
    with scratch_path(path.parent) as partial:
        yield partial
        sync(partial)
        partial.replace(path)
