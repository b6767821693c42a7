"""Turns a user's class or model object into bytes, so that a change to it can be noticed."""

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

from beamsim.parallel.code import is_users_module

# Their state differs from one process to the next, and says nothing of a controller's version.
_VOLATILE = (np.random.Generator, random.Random, logging.Logger, type(os.environ))


def contents(root: Any) -> Iterator[bytes]:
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
    """The values on which this one's behaviour depends. A library's code counts by name alone."""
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
        case FunctionType() | type() if not _is_users_code(value):
            return [value.__module__, value.__qualname__]
        case FunctionType():
            named = [value.__globals__.get(name) for name in _global_names(value.__code__)]
            cells = value.__closure__ or ()
            enclosed = [cell.cell_contents for cell in cells if cell != CellType()]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, named, enclosed]
        case type():
            own = [
                (name, member)
                for name, member in vars(value).items()
                if callable(member) or not name.startswith("__")
            ]
            return [*value.__bases__, *own]
        case ModuleType():
            names = vars(value) if is_users_module(value) else {}
            return [(name, member) for name, member in names.items() if not name.startswith("__")]
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case _ if isinstance(value, _VOLATILE) or is_jitted(value):
            return [getattr(value, "py_func", None)]
        case _ if hasattr(type(value), "tolist"):  # another library's array
            return [repr(value.tolist())]
    return [type(value), getattr(value, "__dict__", None)] if value is not None else ()


def _is_users_code(value: FunctionType | type) -> bool:
    """Whether a user wrote this, in a file or a notebook."""
    module = sys.modules.get(value.__module__)
    if module is None or module.__name__ == "__main__":
        return True
    return is_users_module(module)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
