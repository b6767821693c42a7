"""The finished tasks of a study, kept beside its file so that a killed study resumes."""

import io
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from beamsim.arrays import Floats
from beamsim.errors import InputError
from beamsim.files import atomic_output
from beamsim.results.scorer import Histogram, Totals
from beamsim.study.provenance import digest

_TABLES, _HISTOGRAMS = ("sums", "by_user", "curves"), ("snr", "loss")
_MANIFEST, _LOCK = "study.json", "lock"


class Journal:
    """A folder of results by name. Each appears whole or not at all, and none holds code.

    File names carry the study's digest. Where locks are off, as HDF5_USE_FILE_LOCKING has it on
    many clusters, two studies can share the folder, and must never read each other's results.
    """

    def __init__(self, folder: Path, digests: dict[str, str], workers: int) -> None:
        self.folder = folder
        self.workers = workers  # that the tasks were first cut for
        self.tag = digest([json.dumps([digests, workers]).encode()])[:16]

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}-{self.tag}.npz"

    def __contains__(self, name: str) -> bool:
        return self._path(name).exists()

    def __len__(self) -> int:
        return len(list(self.folder.glob("*.npz")))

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
        with atomic_output(self._path(name), force=True) as path:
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
    study: Path, digests: dict[str, str], workers: int, *, force: bool
) -> Iterator[Journal]:
    """The journal of this very study, which is removed once the block ends well.

    `digests` names each thing that must not have changed. With `force`, a change starts afresh.
    """
    folder = journal_folder(study)
    folder.mkdir(exist_ok=True)
    if any(folder.iterdir()) and not (folder / _LOCK).exists():
        raise InputError(f"{folder} is in the way, and is not beamsim's; choose another output")
    try:
        lock = h5py.File(folder / _LOCK, "w")  # HDF5 locks it, until this process ends at latest
    except OSError as error:
        raise InputError(f"cannot lock {folder}; is the study already running? {error}") from None
    finished = False
    try:
        with lock:
            yield Journal(folder, digests, _resume(folder, digests, workers, force))
        finished = True
    finally:
        if finished or not any(folder.glob("*.npz")):
            shutil.rmtree(folder)


def _resume(folder: Path, digests: dict[str, str], workers: int, force: bool) -> int:
    if any(folder.glob("*.npz")):
        before = json.loads((folder / _MANIFEST).read_bytes())
        changed = [what for what in digests if before.get(what) != digests[what]]
        if not changed:
            return before["workers"]
        if not force:
            raise InputError(
                f"{changed[0]} has changed since the study in {folder} began; restore it, choose "
                "another output, or pass --force to start afresh"
            )
    for stale in (*folder.glob("*.npz"), *folder.glob("*.h5")):
        stale.unlink()
    with atomic_output(folder / _MANIFEST, force=True) as partial:
        partial.write_text(json.dumps(digests | {"workers": workers}))
    return workers
