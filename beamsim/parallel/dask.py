"""Runs tasks on a Dask cluster that shares no disk: traces and users' code travel with them."""

import io
import itertools
import pickle
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker, Worker, WorkerPlugin, as_completed, get_worker
from threadpoolctl import threadpool_limits

from beamsim.errors import InputError, WorkerError
from beamsim.parallel.code import package_digest, user_modules
from beamsim.parallel.pool import WORKER_DIED, Results, Tasks

CONNECT_S = 10


class _FileCopy(WorkerPlugin):
    """Puts a file on every worker, including those that join later."""

    def __init__(self, path: Path, place: str) -> None:
        self.place = place  # within a worker's own folder
        self.content = path.read_bytes()

    def setup(self, worker: Worker) -> None:
        self.path = Path(worker.local_directory, self.place)
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        self.path.write_bytes(self.content)

    def teardown(self, worker: Worker) -> None:
        shutil.rmtree(self.path.parent)


class _CallUnpickler(pickle.Unpickler):
    """Points each path in a call at this worker's copy of the file."""

    def persistent_load(self, pid: str) -> Path:
        return Path(get_worker().local_directory, pid)


def _run(pickled: bytes, parent_digest: str) -> Any:
    """Make a pickled call, on a worker."""
    if parent_digest != package_digest():
        raise InputError("a worker has another build of beamsim; install this one on every machine")
    threadpool_limits(1)  # for good, or one thread's task would lift the limit on another's
    function, arguments = _CallUnpickler(io.BytesIO(pickled)).load()
    return function(*arguments)


class ClusterPool:
    """A Dask cluster. Its scheduler runs a lost worker's tasks again elsewhere."""

    shares_disk = False

    def __init__(self, client: Client, cleanup: ExitStack) -> None:
        self.client = client
        self.cleanup = cleanup
        self.workers = max(1, sum(client.nthreads().values()))
        self.copies: dict[Path, str] = {}

    def map(self, function: Callable[..., Any], tasks: Tasks) -> Results:
        names: dict[Future[Any], str] = {}

        def submit(name: str) -> "Future[Any]":
            pickled = self._pack((function, tasks[name]))
            future = self.client.submit(_run, pickled, package_digest(), pure=False)
            names[future] = name
            return future

        waiting = map(submit, tasks)
        with self.client.as_current():
            running = as_completed()  # it lets go of finished futures, and so of their results
        in_flight = max(64, 4 * self.workers)
        running.update(list(itertools.islice(waiting, in_flight)))
        for future in running:
            try:
                result = future.result()
            except KilledWorker as error:  # every worker that tried it
                raise WorkerError(WORKER_DIED) from error
            yield names.pop(future), result
            running.update(list(itertools.islice(waiting, 1)))

    def _pack(self, call: Any) -> bytes:
        """A call pickled with each file's path in it replaced by the place of the workers' copy."""
        copy = self._copy

        class CallPickler(cloudpickle.Pickler):
            def persistent_id(self, value: Any) -> str | None:
                return copy(value) if isinstance(value, Path) and value.is_file() else None

        pickled = io.BytesIO()
        CallPickler(pickled).dump(call)
        return pickled.getvalue()

    def _copy(self, path: Path) -> str:
        if path not in self.copies:
            name = f"beamsim-{uuid.uuid4().hex}"
            self.copies[path] = f"{name}/{path.name}"
            self.client.register_plugin(_FileCopy(path, self.copies[path]), name)
            self.cleanup.callback(self.client.unregister_worker_plugin, name)
        return self.copies[path]


@contextmanager
def connect(address: str, user_classes: list[type]) -> Iterator[ClusterPool]:
    """The cluster whose scheduler is at `address`."""
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client, ExitStack() as cleanup:
        for module in {module for each in user_classes for module in user_modules(each)}:
            cloudpickle.register_pickle_by_value(module)
            cleanup.callback(cloudpickle.unregister_pickle_by_value, module)
        yield ClusterPool(client, cleanup)
