"""Chooses between local workers and a cluster."""

from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec

from beamsim.errors import InputError
from beamsim.parallel.local import LocalPool
from beamsim.parallel.pool import Pool


def open_pool(
    workers: int, cluster: str | None, user_classes: list[type]
) -> AbstractContextManager[Pool]:
    """Local workers, or the Dask cluster at an address, which is sent these classes' code."""
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    if cluster is None:
        return nullcontext(LocalPool(workers))
    if workers != 1:
        raise InputError("a cluster has its own workers; leave out --workers")
    if not find_spec("distributed"):
        raise InputError("a cluster needs Dask; install beamsim with the extra [dask]")
    from beamsim.parallel.dask import connect

    return connect(cluster, user_classes)
