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
    shown = {"cli", "figures"}
    files = (p for p in _PACKAGE.rglob("*.py") if p.relative_to(_PACKAGE).parts[0] not in shown)
    ordered = sorted(files, key=Path.as_posix)
    return digest(file.read_text(encoding="utf-8").encode() for file in ordered)


def methods_of(policy: type) -> list[FunctionType]:
    members = (member for base in policy.__mro__ for member in vars(base).values())
    return [member for member in members if isinstance(member, FunctionType)]


def file_of(function: FunctionType) -> Path:
    return Path(function.__code__.co_filename)


def is_users(path: Path) -> bool:
    """Whether this is a file, and no part of beamsim, Python or an installed library."""
    return path.is_file() and not any(map(path.resolve().is_relative_to, _LIBRARIES))


def user_modules(policy: type) -> list[ModuleType]:
    """The modules, other than installed libraries, that a user's class draws on."""
    found: dict[str, ModuleType] = {}
    own = (method.__globals__ for method in methods_of(policy) if is_users(file_of(method)))
    pending: list[Any] = [policy, *(value for names in own for value in names.values())]
    while pending:
        value = pending.pop()
        named = isinstance(value, type | FunctionType)
        module = sys.modules.get(value.__module__) if named else value
        if not isinstance(module, ModuleType) or module.__name__ in found:
            continue
        if is_users(Path(vars(module).get("__file__") or "")):
            found[module.__name__] = module
            pending += vars(module).values()
    return [found[name] for name in sorted(found)]
