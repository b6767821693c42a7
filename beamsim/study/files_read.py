"""Finds the files that a user's controller reads as it runs, such as its weights.

Python's audit events show what Python code opens, NumPy's and PyTorch's loaders included. They do
not show what a compiled library such as HDF5 opens by itself.
"""

import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from beamsim.parallel.code import is_users_file

_opened: ContextVar[set[tuple[str, bool]] | None] = ContextVar("opened", default=None)
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_COMPILED = (".pyc", ".nbi", ".nbc")  # Python's caches and numba's


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (opened := _opened.get()) is not None:
        path, _, flags = arguments
        if not isinstance(path, int):
            is_written = bool(flags & (os.O_WRONLY | os.O_RDWR))
            opened.add((os.path.abspath(os.fsdecode(path)), is_written))  # noqa: PTH100 (faster)


@cache
def _listen() -> None:
    sys.addaudithook(_note)  # which cannot be taken off again


def with_files_read(function: Callable[..., Any], *arguments: Any) -> tuple[Any, list[Path]]:
    """What a call returns, and the user's files that it read and did not write."""
    _listen()
    opened: set[tuple[str, bool]] = set()
    token = _opened.set(opened)
    try:
        value = function(*arguments)
    finally:
        _opened.reset(token)
    read = {_source(name) for name, _ in opened if (name, True) not in opened}
    kept = (name for name in read if not name.startswith(_SYSTEM) and not name.endswith(_COMPILED))
    return value, sorted(filter(is_users_file, map(Path, kept)))


def _source(name: str) -> str:
    """The source of a module that was imported from its cache, and any other file as it is."""
    try:
        return source_from_cache(name) if name.endswith(".pyc") else name
    except ValueError:
        return name
