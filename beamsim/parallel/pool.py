"""What local workers and a cluster have in common."""

from collections.abc import Callable, Generator
from typing import Any, Protocol

Tasks = dict[str, tuple[Any, ...]]  # each task's arguments, by its name
Results = Generator[tuple[str, Any], None, None]  # closing it stops the tasks that are left
WORKER_DIED = (
    "a worker died: it was killed, ran out of memory, or crashed in a controller; try fewer workers"
)


class Pool(Protocol):
    """Runs tasks."""

    @property
    def workers(self) -> int: ...

    @property
    def shares_disk(self) -> bool: ...

    def map(self, function: Callable[..., Any], tasks: Tasks) -> Results:
        """Each task's name and result, as it finishes."""
        ...
