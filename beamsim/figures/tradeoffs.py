"""What changes across a study: the frontier, and metrics against a swept key."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from beamsim.figures.comparisons import error_bars, with_metric
from beamsim.figures.style import axes, legend, line_style, plain_log_ticks, wrapped
from beamsim.figures.table import key_title
from beamsim.files.paths import StrPath
from beamsim.results.frontier import frontier, grouped, is_choice
from beamsim.results.metrics.registry import METRICS
from beamsim.results.records import Record
from beamsim.results.study_file import as_text
from beamsim.results.view import At, View, view

MOST_TICKS = 9


def _by_controller(shown: View, records: list[Record]) -> list[tuple[int, str, list[Record]]]:
    groups = ((at["controller"], own) for at, own in grouped(records, ["controller"]))
    return [(shown.labels.index(label), wrapped(label), own) for label, own in groups]


def _draw(ax: Axes, x: Any, records: list[Record], metric: str, number: int, label: str) -> None:
    style = line_style(number, linewidth=1.1)
    y = [record[metric] for record in records]
    bars = error_bars(records, metric)
    ax.errorbar(x, y, bars, fmt="none", ecolor=style["color"], elinewidth=0.6, capsize=1.2)
    ax.plot(x, y, label=label, **style)


def _log_if_wide(axis: Axis, values: Sequence[float]) -> bool:
    """Make an axis logarithmic, with plain numbers, if its values span about a decade."""
    wide = 0 < min(values) <= max(values) / 8
    if wide:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        plain_log_ticks(axis, values)
    return wide


def _metric_axis(ax: Axes, records: list[Record], metric: str) -> None:
    ax.set_ylabel(METRICS[metric].title)
    values = [record[metric] for record in records]
    if metric == "loss_db" and _log_if_wide(ax.yaxis, values):
        ax.set_ylim(bottom=max(ax.get_ylim()[0], min(values) / 2))
    elif METRICS[metric].is_best_at_zero:
        ax.set_ylim(0, 1.05 * ax.dataLim.y1 or 1)


def _key_axis(axis: Axis, key: str, values: list[Any]) -> list[Any]:
    """Lay out a swept key along an axis, and give each value's place."""
    numeric = all(type(value) in (int, float) for value in values)
    places = values if numeric else list(range(len(values)))
    is_log = numeric and _log_if_wide(axis, places)
    along = np.sort(np.log(places) if is_log else places)
    labels_fit = (np.diff(along) * MOST_TICKS >= np.ptp(along)).all()
    if not numeric or labels_fit:
        axis.set_ticks(places, [wrapped(as_text(value), 12) for value in values])
        axis.set_minor_locator(ticker.NullLocator())
    elif axis.get_scale() == "linear":
        whole = all(type(value) is int for value in values)
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5], integer=whole))
    axis.set_label_text(wrapped(key_title(key), 40))
    return places


def plot_frontier(
    result: StrPath, ax: Axes | None = None, *, metric: str = "loss_db", at: At = None
) -> Axes:
    """A metric against overhead, at the points where no other has less overhead and less loss.

    Swept choices, such as the budget, vary along a line unless `at` fixes them. A controller
    that spends nothing is a level line.

    Args:
        result: The file of a run or study, or what `run` or `sweep` returned.
        ax: The axes to draw on. Default: those of a new figure.
        metric: The name of a metric in the records.
        at: Values for swept keys. A condition that is left out, such as the speed, takes its
            middle value.

    Returns:
        The axes.

    Example:
        >>> import beamsim
        >>> short = {"episodes": 2, "duration_s": 0.1, "controllers": ["random"]}
        >>> study = beamsim.sweep(short, {"probing.beams": [2, 4]}, plot=False)
        >>> beamsim.plot_frontier(study).get_xlabel()
        'Overhead (% of air time)'
    """
    shown = view(result)
    given = set(map(shown.key, at or {}))
    free = tuple(key for key in shown.over if is_choice(key) and key not in given)
    ax = axes(ax)
    drawn = []
    records = with_metric(shown.select(shown.point(at, free)), metric)
    for number, label, own in _by_controller(shown, records):
        if front := [record for record in frontier(own) if record["overhead"]]:
            _draw(ax, [100 * r["overhead"] for r in front], front, metric, number, label)
        else:
            front = frontier(own)
            ax.axhline(front[0][metric], label=label, **line_style(number, marker=""))
        drawn += front
    spent = [100 * record["overhead"] for record in drawn if record["overhead"]] or [1]
    if not _log_if_wide(ax.xaxis, spent):
        ax.set_xlim(0, 1.1 * max(spent))
    ax.set_xlabel("Overhead (% of air time)")
    _metric_axis(ax, drawn, metric)
    if metric == "loss_db" and ax.get_ylim()[0] < shown.within_db < ax.get_ylim()[1]:
        ax.axhline(shown.within_db, color="0.45", linewidth=0.6, zorder=1)
    return legend(ax)


def plot_sweep(
    study: StrPath,
    ax: Axes | None = None,
    *,
    key: str | None = None,
    metric: str = "loss_db",
    at: At = None,
) -> Axes:
    """A metric against one swept key, by default the first, with the others fixed by `at`.

    Args:
        study: The file of a study, or what `sweep` returned.
        ax: The axes to draw on. Default: those of a new figure.
        key: The swept key along the x axis.
        metric: The name of a metric in the records.
        at: Values for a study's swept keys. Any left out takes its middle value.

    Returns:
        The axes.

    Example:
        >>> import beamsim
        >>> short = {"episodes": 2, "duration_s": 0.1, "controllers": ["random"]}
        >>> study = beamsim.sweep(short, {"probing.beams": [2, 4]}, plot=False)
        >>> beamsim.plot_sweep(study).get_xticks().tolist()
        [2, 4]
    """
    shown = view(study)
    ax = axes(ax)
    key = shown.axis(key)
    records = with_metric(shown.select(shown.point(at, (key,))), metric)
    values = shown.over[key]
    places = _key_axis(ax.xaxis, key, values)
    for number, label, own in _by_controller(shown, records):
        own.sort(key=lambda record: places[values.index(record[key])])
        _draw(ax, [places[values.index(r[key])] for r in own], own, metric, number, label)
    _metric_axis(ax, records, metric)
    return legend(ax)


def plot_best(
    study: StrPath, ax: Axes | None = None, *, choice: str, key: str | None = None, at: At = None
) -> Axes:
    """The value of `choice` with the least loss against another key, for those that it affects.

    Args:
        study: The file of a study, or what `sweep` returned.
        ax: The axes to draw on. Default: those of a new figure.
        choice: The swept key whose best value is drawn, along the y axis.
        key: The swept key along the x axis. Default: the first other one.
        at: Values for a study's swept keys. Any left out takes its middle value.

    Returns:
        The axes.

    Example:
        >>> import beamsim
        >>> short = {"episodes": 2, "duration_s": 0.1, "controllers": ["random"]}
        >>> over = {"probing.beams": [2, 4], "users.speed_mps": [1, 3]}
        >>> study = beamsim.sweep(short, over, plot=False)
        >>> beamsim.plot_best(study, choice="probing.beams").get_yticks().tolist()
        [2, 4]
    """
    shown = view(study)
    choice = shown.key(choice)
    ax = axes(ax)
    key = shown.axis(key, choice)
    across = _key_axis(ax.xaxis, key, shown.over[key])
    up = _key_axis(ax.yaxis, choice, shown.over[choice])
    ax.update_datalim([(across[0], place) for place in up])  # show all that was tried
    records = with_metric(shown.select(shown.point(at, (key, choice))), "loss_db")
    for number, label, own in _by_controller(shown, records):
        columns = [rows for _, rows in grouped(own, [key])]
        if any(len({row["loss_db"] for row in rows}) > 1 for rows in columns):
            best = (min(rows, key=lambda row: row["loss_db"]) for rows in columns)
            path = sorted(
                (across[shown.over[key].index(r[key])], up[shown.over[choice].index(r[choice])])
                for r in best
            )
            x, y = zip(*path, strict=True)
            ax.plot(x, y, label=label, **line_style(number))
    return legend(ax)
