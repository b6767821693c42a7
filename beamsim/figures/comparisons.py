"""Controllers side by side at one point: their ranking, and their paired differences."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from beamsim.errors import InputError
from beamsim.figures.style import axes, line_style, wrapped
from beamsim.files.paths import StrPath
from beamsim.results.metrics.registry import METRICS, metric_named
from beamsim.results.paired import compare
from beamsim.results.reader import stored
from beamsim.results.records import Record
from beamsim.results.vacancy import require_users
from beamsim.results.view import At, View, view


def with_metric(records: list[Record], metric: str) -> list[Record]:
    """The records that give this metric. It is an error if none does."""
    metric = metric_named(metric).name
    found = [record for record in require_users(records) if record.get(metric) is not None]
    if not found:
        raise InputError(f"this result has no {metric}")
    return found


def error_bars(records: list[Record], metric: str, ci: str | None = None) -> Any:
    """How far each interval reaches below and above its mean, as `errorbar` takes it."""
    ends = [record.get(ci or f"{metric}_ci") or [np.nan] * 2 for record in records]
    return np.abs(np.transpose(ends) - [record[metric] for record in records])


def _best_first(shown: View, at: At, metric: str) -> list[Record]:
    records = with_metric(shown.select(shown.point(at)), metric)
    return sorted(records, key=lambda r: r[metric], reverse=METRICS[metric].better == "higher")


def _label_rows(ax: Axes, labels: list[str]) -> Axes:
    ax.set_yticks(range(len(labels)), [wrapped(label, 20) for label in labels])
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    return ax


def plot_ranking(
    result: StrPath, ax: Axes | None = None, *, metric: str = "loss_db", at: At = None
) -> Axes:
    """Each controller's mean with its 95% interval, the best at the top.

    Args:
        result: The file of a run or study, or what `run` or `sweep` returned.
        ax: The axes to draw on. Default: those of a new figure.
        metric: The name of a metric in the records.
        at: Values for a study's swept keys. Any left out takes its middle value.

    Returns:
        The axes.

    Example:
        >>> import beamsim
        >>> short = {"episodes": 2, "duration_s": 0.1}
        >>> run = beamsim.run(short, controllers=["exhaustive", "random"], plot=False)
        >>> ax = beamsim.plot_ranking(run, metric="snr_db")
        >>> sorted(label.get_text() for label in ax.get_yticklabels())
        ['exhaustive', 'random']
    """
    shown = view(result)
    ax = axes(ax)
    records = _best_first(shown, at, metric)
    for row, record in enumerate(records):
        style = line_style(shown.labels.index(record["controller"]), linestyle="", markersize=4.5)
        ax.errorbar(record[metric], row, xerr=error_bars([record], metric), capsize=2, **style)
    ax.set_xlabel(METRICS[metric].title)
    if METRICS[metric].is_best_at_zero:
        ax.set_xlim(0, 1.05 * ax.dataLim.x1 or 1)
    return _label_rows(ax, [record["controller"] for record in records])


def plot_differences(
    result: StrPath,
    ax: Axes | None = None,
    *,
    metric: str = "loss_db",
    at: At = None,
    against: str | None = None,
) -> Axes:
    """Each controller less the best one, or less `against`, with the paired 95% interval.

    A marker is filled where `compare` calls the pair different.

    Args:
        result: The file of a run or study, or what `run` or `sweep` returned.
        ax: The axes to draw on. Default: those of a new figure.
        metric: The name of a metric in the records.
        at: Values for a study's swept keys. Any left out takes its middle value.
        against: The label of the controller to subtract.

    Returns:
        The axes.

    Example:
        >>> import beamsim
        >>> short = {"episodes": 2, "duration_s": 0.1}
        >>> run = beamsim.run(short, controllers=["exhaustive", "random"], plot=False)
        >>> ax = beamsim.plot_differences(run, against="random")
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['exhaustive']
    """
    shown = view(result)
    ax = axes(ax)
    order = [record["controller"] for record in _best_first(shown, at, metric)]
    pairs = shown.select(shown.point(at), compare(shown, metric, against=against))
    named = against or stored(shown, "against", "")
    rival = pairs[0]["second"] if named and pairs else order[0]
    # Each controller's pair with the rival, and the sign that puts the rival second.
    rows = {pair["first"]: (1, pair) for pair in pairs if pair["second"] == rival}
    rows |= {pair["second"]: (-1, pair) for pair in pairs if pair["first"] == rival}
    labels = [label for label in order if label in rows]
    for row, label in enumerate(labels):
        sign, pair = rows[label]
        style = line_style(shown.labels.index(label), linestyle="", markersize=4.5)
        style["markerfacecolor"] = style["color"] if pair["different"] else "white"
        reach = error_bars([pair], "difference", "ci")
        ax.errorbar(sign * pair["difference"], row, xerr=reach, capsize=2, **style)
    ax.axvline(0, color="black", linewidth=0.7)
    ax.set_xlabel(wrapped(f"{METRICS[metric].title} less that of {rival}", 36))
    return _label_rows(ax, labels)
