"""Paired differences between controllers, with verdicts that allow for their number."""

import itertools
import os

import numpy as np

from beamsim.errors import InputError
from beamsim.files.paths import StrPath
from beamsim.results.axes import controller_labels
from beamsim.results.reader import open_result, stored
from beamsim.results.records import METRICS, Record, sizes_name
from beamsim.results.statistics import holm, paired
from beamsim.results.study_file import points
from beamsim.results.vacancy import NoUsersError
from beamsim.settings import choose

LEVEL = 0.05


def compare(
    result: StrPath, metric: str = "loss_db", *, against: str | None = None
) -> list[Record]:
    """Test the differences between controllers, pair by pair, at every point of a run or study.

    Args:
        result: A `Result` or `Study`, or the path of its file.
        metric: The name of a metric in the records.
        against: The label of the one controller that the others are compared with. Default: the
            study's own `against`, or else every pair.

    Returns:
        One dictionary for each pair and point. It holds the swept keys, `first`, `second`, the
        `difference` first less second in the metric's unit, its own 95% interval `ci`, `p`,
        `p_holm` and `different`. Holm's method bounds by 5% the chance that any of all these is
        called different wrongly. With one episode of one pass there is no evidence, and the last
        four are None. A point at which no user was present has no entries.

    Example:
        >>> import beamsim
        >>> arms = {"duration_s": 0.1, "channel": {"kind": "arms", "means": [3, 1]}}
        >>> result = beamsim.run(arms, controllers=["fixed,beam=1", "fixed,beam=0"], plot=False)
        >>> (pair,) = beamsim.compare(result, "loss_db")
        >>> pair["first"], pair["second"], pair["difference"]
        ('fixed,beam=1', 'fixed,beam=0', 2.0)
    """
    metric, rows = choose(metric, METRICS, "metric"), []
    with open_result(result) as file:
        labels = controller_labels(file)
        group = file.get("summary", file)
        if not np.any(group["samples"][...] > 0):
            raise NoUsersError
        if metric not in group or np.isnan(group[metric]).all():
            raise InputError(f"{os.fspath(result)} has no {metric}")
        means, sizes = (
            group[name][...].reshape(-1, len(labels), group[name].shape[-1])
            for name in (metric, sizes_name(metric))
        )
    pairs = list(itertools.combinations(range(len(labels)), 2))
    if against := against or stored(result, "against", ""):
        rival = labels.index(
            against if against in labels else choose(against, labels, "controller")
        )
        pairs = [(number, rival) for number in range(len(labels)) if number != rival]
    sizes = np.where(np.isnan(means), 0, sizes)
    totals = np.nan_to_num(means) * sizes
    for at, total, size in zip(points(stored(result, "over", {})), totals, sizes, strict=True):
        for a, b in pairs:
            if size[a].any() and size[b].any():
                difference, ci, p = paired((total[a], size[a]), (total[b], size[b]))
                row: Record = {"first": labels[a], "second": labels[b], "difference": difference}
                rows.append(at | row | {"ci": ci and list(ci), "p": p})
    adjusted = iter(holm(np.array([row["p"] for row in rows if row["p"] is not None])).tolist())
    for row in rows:
        row["p_holm"] = None if row["p"] is None else next(adjusted)
        row["different"] = None if row["p"] is None else row["p_holm"] < LEVEL
    return rows


def loss_differences(result: StrPath, against: str | None = None) -> list[Record]:
    """What a summary shows of `compare`, which is nothing if no user was ever present."""
    try:
        return compare(result, against=against)
    except NoUsersError:
        return []
