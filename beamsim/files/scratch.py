"""Hidden files and folders that last as long as a job, and are cleared if it is killed.

Each has a lock beside it, which the system frees when the job ends in any way.
"""

import errno
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

import filelock

_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, *, wait: bool) -> Iterator[bool]:
    """Hold a lock file, and then remove it. Yields False on a disk that has no locks.

    Unless it is to `wait`, it raises `filelock.Timeout` if another holds the lock.
    """
    lock = filelock.FileLock(path, timeout=-1 if wait else 0)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    try:
        yield lock.is_locked
    finally:
        with suppress(OSError):  # Windows refuses, and filelock removes it there
            path.unlink()
        lock.release()


def _prefix() -> str:
    """A name includes the machine, since some shared disks show a lock on one machine only."""
    return f".beamsim-{crc32(socket.gethostname().encode()):08x}-"


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def scratch_path(folder: Path) -> Iterator[Path]:
    """An unused path in `folder`. Whatever is there when the block ends is removed."""
    path = folder.absolute() / f"{_prefix()}{secrets.token_hex(8)}.partial"
    with locked(path.with_suffix(".lock"), wait=True):
        try:
            yield path
        finally:
            _remove(path)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A private folder in `parent`, which is removed when the block ends."""
    clear_abandoned(parent)
    with scratch_path(parent) as folder:
        folder.mkdir(mode=0o700)
        yield folder


def clear_abandoned(folder: Path) -> None:
    """Remove what killed jobs left in a folder."""
    for lock in folder.glob(f"{_prefix()}*.lock"):
        # The lock of a live job times out, and another user's may be out of reach.
        with suppress(filelock.Timeout, OSError), locked(lock, wait=False) as is_abandoned:
            if is_abandoned:
                _remove(lock.with_suffix(".partial"))
