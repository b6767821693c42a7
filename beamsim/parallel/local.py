"""Runs tasks on this machine: in this process, or in several."""

import faulthandler
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from beamsim.errors import WorkerError
from beamsim.parallel.pool import WORKER_DIED, Results, Tasks


@dataclass(frozen=True)
class LocalPool:
    """Processes on this machine. One worker is this process."""

    workers: int
    shares_disk: bool = True

    def map(self, function: Callable[..., Any], tasks: Tasks) -> Results:
        if self.workers > 1:
            return in_processes(function, tasks, self.workers, ordered=False)
        return ((name, function(*arguments)) for name, arguments in tasks.items())


def in_processes(
    function: Callable[..., Any], tasks: Tasks, workers: int, *, ordered: bool
) -> Results:
    """Each task's name and result, from fresh processes whatever `joblib.parallel_config` says.

    Arrays are sent as copies: joblib would otherwise make the large ones read-only.
    """
    import joblib

    return_as = "generator" if ordered else "generator_unordered"
    parallel = joblib.Parallel(workers, "loky", return_as=return_as, batch_size=1, max_nbytes=None)
    call = joblib.delayed(_call)
    calls = (call(_Parent(), function, name, arguments) for name, arguments in tasks.items())
    try:
        with _interrupts_ignored():
            results = parallel(calls)
        try:
            for result in results:  # noqa: UP028 (`yield from` would close it, with a warning)
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # that tasks were cancelled
                results.close()
    except BrokenExecutor as error:
        raise WorkerError(WORKER_DIED) from error


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Workers that start in this block ignore Ctrl-C for good: their parent stops them."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _call(
    parent: object, function: Callable[..., Any], name: str, arguments: tuple[Any, ...]
) -> tuple[str, Any]:
    """Run one task in a worker. `parent` has done its work by being unpickled."""
    return name, function(*arguments)


class _Parent:
    """Has a worker adopt this process's module path, working folder and lifetime.

    It takes effect as it is unpickled, and so before the rest of the task imports anything.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _adopt, (tuple(sys.path), Path.cwd())


def _adopt(path: tuple[str, ...], working_folder: Path) -> None:
    """joblib reuses its workers, so one may be older than the folder of a user's controller."""
    sys.path += [folder for folder in path if folder not in sys.path]
    os.chdir(working_folder)
    faulthandler.disable()  # joblib turns it on, and a crash would then print a page
    _end_with(os.getppid())


@cache
def _end_with(parent: int) -> None:
    """See that this worker does not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
