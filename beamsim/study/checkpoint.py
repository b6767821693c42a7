"""The finished tasks of a study, kept beside its file so that a killed study resumes."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import numpy as np

from beamsim.arrays import Floats
from beamsim.errors import InputError
from beamsim.files.scratch import clear_abandoned, locked
from beamsim.files.writing import atomic_output
from beamsim.parallel.code import digest
from beamsim.results.scorer import Histogram, Totals
from beamsim.study.fingerprint import file_digest

_TABLES, _HISTOGRAMS = ("sums", "by_user", "curves"), ("snr", "loss")
_MANIFEST = "study.json"
_LOCK = "lock"
_TASK_FILE = re.compile(r".+-[0-9a-f]{16}\.(npz|h5)")


class AlreadyRunningError(InputError):
    """Another job holds the journal."""


class ChangedError(InputError):
    """The finished tasks of a study are not those that it would give now."""

    @classmethod
    def of(cls, what: str, folder: Path) -> "ChangedError":
        """The refusal to resume, given `what` has happened."""
        return cls(
            f"{what} since the study in {folder} began; restore it, choose another output, or "
            "pass --force to start afresh"
        )


class Journal:
    """A folder of results by name. Each appears whole or not at all, and none holds code.

    File names carry the study's digest. On a disk whose locks hold on one machine only, two studies
    can share the folder, and must never read each other's results.
    """

    def __init__(self, folder: Path, digests: dict[str, str], workers: int) -> None:
        self.folder = folder
        self.digests = digests
        self.workers = workers  # that the tasks were first cut for
        self.files: dict[str, str] = {}  # the digest of each file that the results depend on

    @property
    def tag(self) -> str:
        """What tells this study's files from any other's."""
        return digest([json.dumps([self.digests, self.workers]).encode()])[:16]

    def resume(self) -> None:
        """Take up the finished tasks, if all that they depend on is as it was."""
        try:
            before = json.loads((self.folder / _MANIFEST).read_bytes())
        except (FileNotFoundError, ValueError):
            raise ChangedError.of(f"{_MANIFEST} has been damaged", self.folder) from None
        for what, now in self.digests.items():
            if before.get(what) != now:
                raise ChangedError.of(f"{what} has changed", self.folder)
        for name, then in before["files"].items():
            if not Path(name).exists() or file_digest(Path(name)) != then:
                what = f"{name}: a trace or other input file has changed"
                raise ChangedError.of(what, self.folder)
        self.workers = before["workers"]
        self.files = before["files"]

    def restart(self, inputs: Iterable[Path]) -> None:
        """Drop the finished tasks, and begin a study of these input files."""
        _remove_tasks(self.folder)
        self.files = {}
        self.depend_on(inputs)
        self._write_manifest()

    def depend_on(self, paths: Iterable[Path]) -> None:
        """Record what these files first held, which a resumed study must find in them."""
        new = {str(path.absolute()) for path in paths} - self.files.keys()
        if new:
            self.files |= {name: file_digest(Path(name)) for name in sorted(new)}
            self._write_manifest()

    def _write_manifest(self) -> None:
        manifest = self.digests | {"workers": self.workers, "files": self.files}
        with atomic_output(self.folder / _MANIFEST) as partial:
            partial.write_text(json.dumps(manifest))

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}-{self.tag}.npz"

    def __contains__(self, name: str) -> bool:
        return self._path(name).exists()

    def __len__(self) -> int:
        return sum(path.suffix == ".npz" for path in _task_files(self.folder))

    def log(self, name: str) -> Path:
        """Where the full log of a task goes."""
        return self._path(name).with_suffix(".h5")

    def save(self, name: str, totals: list[Totals]) -> None:
        """Keep a task's totals, as one array and its index."""
        arrays = [
            {
                **{f"{t}/{key}": a for t in _TABLES for key, a in getattr(each, t).items()},
                **{f"{h}/{k}": a for h in _HISTOGRAMS for k, a in vars(getattr(each, h)).items()},
                "time/checkpoint_s": each.checkpoint_s,
                "beams/ever_best": each.ever_best,
            }
            for each in totals
        ]
        index = json.dumps([{key: a.shape for key, a in each.items()} for each in arrays])
        values = np.concatenate([a.ravel() for each in arrays for a in each.values()], dtype=float)
        content = io.BytesIO()  # on a full disk, NumPy 2.1 would leave its archive open
        np.savez(content, index=index, values=values)
        with atomic_output(self._path(name)) as path:
            path.write_bytes(content.getbuffer())

    def load(self, name: str) -> list[Totals]:
        """What `save` kept."""
        with np.load(self._path(name)) as file:
            index, values = json.loads(file["index"].item()), file["values"]
        totals = []
        for shapes in index:
            parts: dict[str, dict[str, Floats]] = {t: {} for t in _TABLES}
            for path, shape in shapes.items():
                array, values = np.split(values, [np.prod(shape)])
                table, key = path.split("/")
                parts.setdefault(table, {})[key] = array.reshape(shape)
            snr, loss = (
                Histogram(parts[h]["level_db"], parts[h]["count"].astype(int)) for h in _HISTOGRAMS
            )
            sums, by_user, curves = (parts[table] for table in _TABLES)
            checkpoint_s = parts["time"]["checkpoint_s"]
            ever_best = parts["beams"]["ever_best"].astype(bool)
            totals.append(Totals(sums, by_user, curves, checkpoint_s, snr, loss, ever_best))
        return totals


def journal_folder(study: Path) -> Path:
    """Where an unfinished study is kept."""
    return study.with_name(f"{study.name}.unfinished")


@contextmanager
def open_journal(
    study: Path, digests: dict[str, str], workers: int, *, force: bool, inputs: Iterable[Path] = ()
) -> Iterator[Journal]:
    """The journal of this very study, which is removed once the block ends well.

    `digests` names each thing that must not have changed, besides the files in `inputs`. With
    `force`, a change starts afresh.
    """
    folder = journal_folder(study).absolute()
    folder.mkdir(exist_ok=True)
    names = {path.name for path in folder.iterdir()}
    if names and not names & {_LOCK, _MANIFEST}:
        raise InputError(f"{folder} is in the way, and is not beamsim's; choose another output")
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, folder)
        try:
            stack.enter_context(locked(folder / _LOCK, wait=False))
        except filelock.Timeout:
            raise AlreadyRunningError(
                f"a study is already running in {folder}; choose another output"
            ) from None
        clear_abandoned(folder)
        journal = Journal(folder, digests, workers)
        try:
            if not (journal and _resumes(journal, force)):
                journal.restart(inputs)
            yield journal
            _remove_tasks(folder)
        finally:
            if not journal:
                _remove_tasks(folder)
                clear_abandoned(folder)
                (folder / _MANIFEST).unlink(missing_ok=True)


def _resumes(journal: Journal, force: bool) -> bool:
    try:
        journal.resume()
    except ChangedError:
        if not force:
            raise
        return False
    return True


def _task_files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if _TASK_FILE.fullmatch(path.name)]


def _remove_tasks(folder: Path) -> None:
    for path in _task_files(folder):
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
