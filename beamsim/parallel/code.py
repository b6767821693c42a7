"""The code that a worker must share with its parent: this beamsim, and the user's modules."""

import hashlib
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_INSTALLED = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
_LIBRARIES = [Path(folder).resolve() for folder in (str(_PACKAGE), *_INSTALLED)]


def digest(parts: Iterable[bytes]) -> str:
    """A hash of some byte strings."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


@cache
def package_digest() -> str:
    """A hash of the code of beamsim that bears on a number."""
    return digest(
        file.read_text(encoding="utf-8").encode()
        for file in sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix)
        if file.relative_to(_PACKAGE).parts[0] not in ("cli", "figures")
    )


def methods_of(user_class: type) -> list[FunctionType]:
    """The plain methods of a class, inherited ones included."""
    members = (member for base in user_class.__mro__ for member in vars(base).values())
    return [member for member in members if isinstance(member, FunctionType)]


def file_of(function: FunctionType) -> Path:
    """Where a function was written. In a notebook, that is no real file."""
    return Path(function.__code__.co_filename)


def is_users_file(path: Path) -> bool:
    """Whether this is a file, and no part of beamsim, Python or an installed library."""
    return path.is_file() and not any(map(path.resolve().is_relative_to, _LIBRARIES))


def is_users_module(module: ModuleType) -> bool:
    """Whether a module was loaded from a user's own file."""
    return is_users_file(Path(vars(module).get("__file__") or ""))


def user_modules(user_class: type) -> list[ModuleType]:
    """The modules, other than installed libraries, that a user's class draws on."""
    pending: list[Any] = [user_class]
    for method in methods_of(user_class):
        if is_users_file(file_of(method)):
            pending += method.__globals__.values()
    found: dict[str, ModuleType] = {}
    while pending:
        value = pending.pop()
        if isinstance(value, type | FunctionType):
            value = sys.modules.get(value.__module__)
        if isinstance(value, ModuleType) and value.__name__ not in found and is_users_module(value):
            found[value.__name__] = value
            pending += vars(value).values()
    return [found[name] for name in sorted(found)]
