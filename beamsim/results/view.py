"""A stored run or study as plots and tables see it. A run is a study of one point."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from beamsim.errors import InputError
from beamsim.files.paths import StrPath
from beamsim.results.axes import controller_labels
from beamsim.results.reader import open_result, stored
from beamsim.results.records import Record
from beamsim.results.study_file import as_text
from beamsim.settings import choose

At = Mapping[str, Any] | None


@dataclass(frozen=True)
class View:
    """The summary in a file. It can be passed wherever a path can, and is then not read again."""

    path: Path
    is_study: bool
    calibrated: bool
    labels: list[str]
    records: list[Record]
    over: dict[str, list[Any]]
    within_db: float

    def __fspath__(self) -> str:
        return str(self.path)

    def key(self, name: str) -> str:
        """The swept key that `name` spells."""
        return choose(name, self.over, "swept key")

    def axis(self, name: str | None, other: str | None = None) -> str:
        """The swept key to plot along: `name`, or else the first that is not `other`."""
        keys = [key for key in self.over if key != other]
        if not keys:
            raise InputError(f"this plot needs {'two swept keys' if other else 'a swept key'}")
        return choose(name, keys, "swept key") if name else keys[0]

    def point(self, at: At, without: tuple[str, ...] = ()) -> dict[str, Any]:
        """A value for each swept key but those `without`: as `at` says, or else its middle one."""
        point = {key: values[(len(values) - 1) // 2] for key, values in self.over.items()}
        for name, value in (at or {}).items():
            values = self.over[self.key(name)]
            if value not in values:
                known = ", ".join(map(as_text, values))
                raise InputError(f"{name} was not swept at {value}; choose from {known}")
            point[self.key(name)] = values[values.index(value)]
        return {key: value for key, value in point.items() if key not in without}

    def index(self, at: At) -> tuple[int, ...]:
        """Where a point lies along the swept axes."""
        return tuple(self.over[key].index(value) for key, value in self.point(at).items())

    def select(self, at: Mapping[str, Any], rows: list[Record] | None = None) -> list[Record]:
        """The records, or other `rows`, that have these values."""
        rows = self.records if rows is None else rows
        return [row for row in rows if all(row[key] == value for key, value in at.items())]


def view(result: StrPath) -> View:
    """The view of a result or study file."""
    if isinstance(result, View):
        return result
    with open_result(result) as file:
        is_study = file.attrs["content"] == "study"
        calibrated = bool(file.attrs["calibrated"])
        labels = controller_labels(file)
    return View(
        path=Path(result),
        is_study=is_study,
        calibrated=calibrated,
        labels=labels,
        records=stored(result, "summary"),
        over=stored(result, "over", {}),
        within_db=stored(result, "within_db", 1.0),
    )
