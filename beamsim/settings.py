"""The base of every scenario section: validation, one-line errors and lookup by name."""

import difflib
import os
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from beamsim.errors import InputError

_folder: ContextVar[Path] = ContextVar("folder", default=Path())


def normalised(name: object) -> str:
    """A name with the letter case and separators that people vary taken out."""
    return str(name).strip().casefold().replace("-", "_").replace(" ", "_")


def choose(name: object, known: Iterable[str], what: str) -> str:
    """The known name that `name` spells, or an error that suggests the nearest."""
    spellings = {normalised(option): option for option in known}
    if normalised(name) in spellings:
        return spellings[normalised(name)]
    close = difflib.get_close_matches(normalised(name), spellings, n=1)
    hint = (
        f"did you mean '{spellings[close[0]]}'?"
        if close
        else f"choose from: {', '.join(spellings.values()) or 'none'}"
    )
    raise InputError(f"unknown {what} {str(name)!r}; {hint}")


class Settings(BaseModel):
    """A section of a scenario. Give each field a default, limits and a `description`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, data: Any) -> Any:
        """Accept any letter case in keys and choices; refuse unknown keys and true as a number."""
        if not isinstance(data, Mapping):
            return data
        clean: dict[str, Any] = {}
        for typed, value in data.items():
            key = typed if typed in cls.model_fields else choose(typed, cls.model_fields, "key")
            if key in clean:
                raise InputError(f"'{key}' is given twice")
            annotation = cls.model_fields[key].annotation
            kinds = [annotation, *get_args(annotation)]
            if isinstance(value, bool) and bool not in kinds and Any not in kinds:
                raise InputError(f"'{key}' cannot be {str(value).lower()}")
            if isinstance(value, str) and "\0" in value:  # which HDF5 cannot store
                raise InputError(f"'{key}' cannot hold a null character")
            choices = [c for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
            spelt = normalised(value) if isinstance(value, str) else None
            clean[key] = next((choice for choice in choices if normalised(choice) == spelt), value)
        return clean

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate `data`, and raise the first fault as one line that names its key."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
            if fault["type"] == "value_error":
                text = str(fault["ctx"]["error"])
            elif fault["type"] == "missing":
                text = "this key is required"
            elif fault["type"] == "model_type":
                text = f"should be a table of keys, not {fault['input']!r:.60}"
            else:
                text = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}"
            raise InputError(f"{where}: {text}" if where else text) from None
        except OSError as error:
            raise InputError(f"cannot use {error.filename}: {error.strerror}") from None

    def is_changed(self, key: str) -> bool:
        """Whether a key's value differs from its default."""
        default = type(self).model_fields[key].get_default(call_default_factory=True)
        return bool(getattr(self, key) != default)

    def lists_every_key(self) -> bool:
        """Whether every key was given, as in the scenario of a stored result."""
        return self.model_fields_set == set(type(self).model_fields)

    def chosen_keys(self) -> set[str]:
        """The keys that a user set. Where every key is listed, only the changed ones count."""
        if self.lists_every_key():
            return set(filter(self.is_changed, self.model_fields_set))
        return self.model_fields_set

    def files(self) -> Iterator[Path]:
        """Every file that these settings read."""
        for _, value in self:
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, Path):
                    yield item
                elif isinstance(item, Settings):
                    yield from item.files()


@contextmanager
def paths_relative_to(folder: Path) -> Iterator[None]:
    """Look for the `InputPath`s validated inside this block in `folder` first."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def _existing(path: Path) -> Path:
    expanded = os.path.expanduser(path)  # noqa: PTH111 (pathlib raises for an unknown user)
    for candidate in (_folder.get() / expanded, path):
        if candidate.is_file() or candidate.is_dir():
            return candidate.resolve()
    raise InputError(f"no such file: {path}")


InputPath = Annotated[Path, AfterValidator(_existing)]
"""A file or folder that must exist, beside the scenario file or else in the working folder."""

_Kind = TypeVar("_Kind", bound=Settings)


class Registry(Generic[_Kind]):
    """Settings classes by name. A class given as `"module:Class"` is imported on first use.

    `registry.parse` suits a pydantic `BeforeValidator`: it picks the class by the section's `tag`.
    """

    def __init__(
        self,
        what: str,
        entries: Mapping[str, type[_Kind] | str],
        *,
        tag: str = "kind",
        default: str | None = None,
    ) -> None:
        self.what, self.entries, self.tag, self.default = what, entries, tag, default

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __getitem__(self, name: object) -> type[_Kind]:
        entry = self.entries[choose(name, self, self.what)]
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry

    def parse(self, data: Any) -> Any:
        """The settings of whichever kind `data` names."""
        if not isinstance(data, Mapping):
            return data
        tags = [key for key in data if normalised(key) == self.tag]
        if not tags and self.default is None:
            raise InputError(f"'{self.tag}' is required")
        name = choose(data[tags[0]] if tags else self.default, self, self.what)
        rest = {key: value for key, value in data.items() if key not in tags[:1]}
        return self[name].model_validate({self.tag: name, **rest})
