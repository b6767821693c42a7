"""Heat maps of a figure: over swept keys, and over episodes."""

import math
from typing import Any

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes

from beamsim.arrays import Floats
from beamsim.figures.comparisons import having
from beamsim.figures.style import axes, plain_log_ticks, wrapped
from beamsim.figures.table import key_title
from beamsim.files.paths import StrPath
from beamsim.results.metrics.registry import METRICS
from beamsim.results.paired import read_by_unit
from beamsim.results.study_file import as_text
from beamsim.results.view import At, view
from beamsim.settings import choose

MOST_COLUMNS, MOST_ROWS = 8, 16  # that are each named and numbered

Edge = tuple[str, list[Any]]  # an axis's title, and the values along it


def plot_heat(
    study: StrPath,
    ax: Axes | None = None,
    *,
    across: str | None = None,
    up: str | None = None,
    controller: str | None = None,
    metric: str = "loss_db",
    at: At = None,
) -> Axes:
    """A figure over two swept keys for one `controller`, or over one key for them all.

    The best cell of each column is ringed. All of a study's maps share one colour scale.
    """
    shown = view(study)
    ax, across = axes(ax), shown.axis(across)
    if controller is None and up is None:
        up, rows, where = "controller", shown.labels[::-1], shown.point(at, (across,))
    else:
        label = controller or shown.labels[0]
        label = label if label in shown.labels else choose(label, shown.labels, "controller")
        up = shown.axis(up, across)
        rows, where = shown.over[up], shown.point(at, (across, up)) | {"controller": label}
        ax.set_title(wrapped(label, 40))
    columns = shown.over[across]
    values = np.full((len(rows), len(columns)), np.nan)
    for record in having(shown.select(where), metric):
        values[rows.index(record[up]), columns.index(record[across])] = record[metric]
    every = [record[metric] for record in having(shown.records, metric)]
    side = "" if up == "controller" else key_title(up)
    return _paint(ax, values, metric, every, (key_title(across), columns), (side, rows))


def plot_episodes(
    result: StrPath, ax: Axes | None = None, *, metric: str = "loss_db", at: At = None
) -> Axes:
    """Each controller's figure in each episode, or in each pass of a trace."""
    shown = view(result)
    ax, records = axes(ax), having(shown.select(shown.point(at)), metric)
    by_unit, _ = read_by_unit(shown, METRICS[metric])
    values = by_unit[shown.index(at)][::-1]
    unit = "Pass, of those reported" if records[0]["ci_over"] == "passes" else "Episode"
    columns, every = list(range(values.shape[1])), values[~np.isnan(values)].tolist()
    return _paint(ax, values, metric, every, (unit, columns), ("", shown.labels[::-1]))


def _paint(ax: Axes, values: Floats, metric: str, span: list[float], x: Edge, y: Edge) -> Axes:
    lower = METRICS[metric].better == "lower"
    wide = metric == "loss_db" and 0 < min(span) < max(span) / 10
    norm = (colors.LogNorm if wide else colors.Normalize)(min(span), max(span))
    shades = "cividis_r" if lower else "cividis"
    image = ax.imshow(values, shades, norm, aspect="auto", origin="lower", interpolation="nearest")
    bar = ax.figure.colorbar(image, ax=ax, label=METRICS[metric].title, pad=0.02)
    if wide:
        plain_log_ticks(bar.ax.yaxis, span)
    if len(x[1]) <= MOST_COLUMNS and len(y[1]) <= MOST_ROWS:
        _number(ax, values, image, lower)
    for axis, (title, ticks), most in ((ax.xaxis, x, MOST_COLUMNS), (ax.yaxis, y, MOST_ROWS)):
        step = math.ceil(len(ticks) / most) if title else 1
        axis.set_ticks(range(0, len(ticks), step), [wrapped(as_text(t), 16) for t in ticks[::step]])
        axis.set_label_text(wrapped(title, 32))
    ax.grid(False)
    return ax


def _number(ax: Axes, values: Any, image: Any, lower: bool) -> None:
    best = (np.fmin if lower else np.fmax).reduce(values, axis=0)
    for (row, column), value in np.ndenumerate(values):
        colour = "black" if np.mean(image.to_rgba(value)[:3]) > 0.47 else "white"
        ring = {"boxstyle": "round,pad=0.2", "fill": False, "edgecolor": colour, "linewidth": 0.6}
        text = "" if np.isnan(value) else format(value, ".1f" if abs(value) >= 10 else ".2f")
        look: dict[str, Any] = {"ha": "center", "va": "center", "color": colour, "size": "small"}
        ax.text(column, row, text, bbox=ring if value == best[column] else None, **look)
