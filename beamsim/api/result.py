"""A finished run or study, as Python callers see it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from beamsim.errors import InputError
from beamsim.figures.table import summary_text
from beamsim.files.paths import StrPath
from beamsim.results import frontier
from beamsim.results.paired import compare, loss_differences
from beamsim.results.reader import load, stored
from beamsim.results.records import Record

if TYPE_CHECKING:
    import pandas
    import xarray


class _Stored:
    """What a run and a study share. Either can be passed wherever a path can."""

    path: Any

    def load(self, group: str | None = None) -> "xarray.Dataset":
        """The file as labelled arrays; see `beamsim.load`."""
        return load(self, group)

    def compare(self, metric: str = "loss_db", *, against: str | None = None) -> "pandas.DataFrame":
        """Paired differences between the controllers; see `beamsim.compare`."""
        import pandas

        return pandas.DataFrame(compare(self, metric, against=against))

    def __fspath__(self) -> str:
        if self.path is None:
            raise InputError("this study kept no file; give it an output")
        return str(self.path)

    def _repr_html_(self) -> str | None:
        from beamsim.figures.page import notebook_html

        return self.path and notebook_html(self.path)


@dataclass(frozen=True, repr=False)
class Result(_Stored):
    """A run's summary, and the way to its log."""

    path: Path
    records: list[Record]  # one a controller, as `--json` prints them
    figure_path: Path | None = None
    unswept: bool = False  # its scenario has a `[sweep]`

    @property
    def summary(self) -> "pandas.DataFrame":
        """The records as a table, indexed by controller."""
        import pandas

        return pandas.DataFrame(self.records).set_index("controller")

    def __repr__(self) -> str:
        note = "\nThis is one untuned run; `beamsim sweep` runs the scenario's [sweep]."
        return summary_text(self.records) + note * self.unswept


@dataclass(frozen=True, repr=False)
class Study(_Stored):
    """A sweep's or a tuning's summary, and the way to its file."""

    path: Path | None
    records: list[Record]  # one a point and controller, as `--json` prints them
    over: dict[str, list[Any]]
    differences: list[Record]  # in loss, as `beamsim.compare` gives them
    trials: list[Record]  # every trial of the tuning, with its figure on the tuning data
    within_db: float
    figure_path: Path | None = None
    page_path: Path | None = None

    @classmethod
    def read(cls, path: StrPath, *beside: Path | None) -> Self:
        """The study in a file."""
        records, over, trials, within_db = (
            stored(path, name) for name in ("summary", "over", "trials", "within_db")
        )
        return cls(Path(path), records, over, loss_differences(path), trials, within_db, *beside)

    @property
    def summary(self) -> "pandas.DataFrame":
        """The records as a table, indexed by the swept keys and the controller."""
        import pandas

        table = pandas.DataFrame(self.records)
        for key in self.over:
            table[key] = [str(v) if isinstance(v, list | dict) else v for v in table[key]]
        return table.set_index([*self.over, "controller"])

    def answers(self, within_db: float | None = None) -> list[Record]:
        """Each controller's least overhead within a loss, least loss, and best net rate."""
        limit_db = self.within_db if within_db is None else within_db
        return frontier.answers(self.records, list(self.over), limit_db)

    def __repr__(self) -> str:
        from beamsim.figures.findings import study_text

        return study_text(self.records, list(self.over), self.differences, self.within_db)
