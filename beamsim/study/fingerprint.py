"""What a study's numbers depend on besides its settings: input files, and code."""

import hashlib
import inspect
import logging
import os
import random
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from beamsim.controllers.interface import ControllerSettings
from beamsim.controllers.plugins import PluginSettings, is_built_in
from beamsim.files.paths import users_paths
from beamsim.parallel.code import digest, file_of, is_users, methods_of, user_modules

# Their state differs from one process to the next, and says nothing of a controller's version.
_VOLATILE = (np.random.Generator, random.Random, logging.Logger, type(os.environ))


def files_in(path: Path) -> list[Path]:
    """A file, or every file under a folder."""
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


@users_paths()
def file_digest(path: Path) -> str:
    """A hash of what a file or folder holds."""

    def one(path: Path) -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    return digest(map(one, files_in(path)))


def users_controllers(controllers: Iterable[object]) -> Iterator[ControllerSettings]:
    """Those that beamsim does not ship, among these controllers and their experts."""
    for each in controllers:
        if isinstance(each, ControllerSettings):
            if not is_built_in(each):
                yield each
            for _, value in each:
                yield from users_controllers(value if isinstance(value, list) else [value])


def policies(controllers: Iterable[ControllerSettings]) -> list[type]:
    """The classes of the users' controllers among these."""
    own = users_controllers(controllers)
    return list(dict.fromkeys(c.policy if isinstance(c, PluginSettings) else type(c) for c in own))


def code_digest(classes: Iterable[type]) -> str:
    """A hash of users' classes: their files and modules, and the code and values in memory."""

    def parts(policy: type) -> Iterator[bytes]:
        yield from map(Path.read_bytes, filter(Path.is_file, map(file_of, methods_of(policy))))
        for module in user_modules(policy):
            yield Path(inspect.getfile(module)).read_bytes()
        yield from _contents(policy)

    return digest(part for policy in classes for part in parts(policy))


def options_digest(controllers: Iterable[ControllerSettings]) -> str:
    """A hash of what users' controllers are given, which may be whole models."""
    return digest(_contents([each.given() for each in users_controllers(controllers)]))


def _contents(root: Any) -> Iterator[bytes]:
    """The data and users' code in a value, and in all that it names."""
    pending = [root]
    seen: dict[int, Any] = {}  # keeps each alive, so that its id is not used again
    while pending:
        value = pending.pop()
        yield type(value).__name__.encode()
        if isinstance(value, int | float | complex | str | bytes | range | Path | np.generic):
            yield repr(value).encode()
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
        elif id(value) not in seen:
            if not isinstance(value, tuple | frozenset | CodeType):  # it may lead back to itself
                seen[id(value)] = value
            pending += _members(value)


def _members(value: Any) -> Iterable[Any]:
    match value:
        case dict():
            return value.items()
        case list() | tuple():
            return value
        case set() | frozenset():
            return sorted(value, key=repr)
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case FunctionType() | type() if not _is_own(value):
            return [value.__module__, value.__qualname__]
        case FunctionType():
            named = [value.__globals__.get(name) for name in _names(value.__code__)]
            enclosed = [c.cell_contents for c in value.__closure__ or () if c != CellType()]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, named, enclosed]
        case type():
            own = (item for item in vars(value).items() if callable(item[1]) or item[0][:2] != "__")
            return [*value.__bases__, *own]
        case ModuleType():
            names = vars(value) if is_users(Path(vars(value).get("__file__") or "")) else {}
            return [item for item in names.items() if item[0][:2] != "__"]
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case _ if isinstance(value, _VOLATILE) or is_jitted(value):
            return [getattr(value, "py_func", None)]
        case _ if hasattr(type(value), "tolist"):  # another library's array
            return [repr(value.tolist())]
    return [type(value), getattr(value, "__dict__", None)] if value is not None else ()


def _is_own(value: FunctionType | type) -> bool:
    """Whether a user wrote this, in a file or a notebook."""
    module = sys.modules.get(value.__module__)
    if module is None or module.__name__ == "__main__":
        return True
    return is_users(Path(vars(module).get("__file__") or ""))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, CodeType) else ()
