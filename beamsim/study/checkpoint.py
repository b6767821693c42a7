"""The finished tasks of a study, kept beside its file so that a killed study resumes."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from beamsim.errors import InputError
from beamsim.files.scratch import clear_abandoned, locked
from beamsim.files.writing import atomic_output
from beamsim.parallel.code import digest
from beamsim.results.totals import Totals
from beamsim.study.fingerprint import file_digest
from beamsim.study.totals_file import load_totals, save_totals

_MANIFEST = "study.json"
_LOCK = "lock"
_TASK_FILE = re.compile(r".+-[0-9a-f]{16}\.(npz|h5)")


class AlreadyRunningError(InputError):
    """Another job holds the checkpoint."""


class ChangedError(InputError):
    """The finished tasks of a study are not those that it would give now."""

    @classmethod
    def of(cls, what: str, folder: Path) -> "ChangedError":
        """The refusal to resume, given `what` has happened."""
        return cls(
            f"{what} since the study in {folder} began; restore it, choose another output, or "
            "pass --force to start afresh"
        )


class Checkpoint:
    """A folder with the result of each finished task, which appears whole or not at all.

    File names carry the study's digest. On a disk whose locks hold on one machine only, two studies
    can share the folder, and must never read each other's results.
    """

    def __init__(self, folder: Path, digests: dict[str, str], workers: int) -> None:
        self.folder = folder
        self.digests = digests
        self.workers = workers  # at the first start, which fixes how jobs are cut into tasks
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
        """Whether a task is finished."""
        return self._path(name).exists()

    def count_finished(self) -> int:
        """The number of finished tasks in the folder."""
        return sum(path.suffix == ".npz" for path in _task_files(self.folder))

    def log_path(self, name: str) -> Path:
        """Where the full log of a task goes."""
        return self._path(name).with_suffix(".h5")

    def save(self, name: str, totals: list[Totals]) -> None:
        """Keep a task's totals."""
        save_totals(self._path(name), totals)

    def load(self, name: str) -> list[Totals]:
        """What `save` kept."""
        return load_totals(self._path(name))


def checkpoint_folder(study: Path) -> Path:
    """Where an unfinished study is kept."""
    return study.with_name(f"{study.name}.unfinished")


@contextmanager
def open_checkpoint(
    study: Path, digests: dict[str, str], workers: int, *, force: bool, inputs: Iterable[Path] = ()
) -> Iterator[Checkpoint]:
    """The checkpoint of this very study, which is removed once the block ends well.

    `digests` names each thing that must not have changed, besides the files in `inputs`. With
    `force`, a change starts afresh.
    """
    folder = checkpoint_folder(study).absolute()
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
        checkpoint = Checkpoint(folder, digests, workers)
        try:
            if not (checkpoint.count_finished() and _resumes(checkpoint, force)):
                checkpoint.restart(inputs)
            yield checkpoint
            _remove_tasks(folder)
        finally:
            if not checkpoint.count_finished():
                _remove_tasks(folder)
                clear_abandoned(folder)
                (folder / _MANIFEST).unlink(missing_ok=True)


def _resumes(checkpoint: Checkpoint, force: bool) -> bool:
    try:
        checkpoint.resume()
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
