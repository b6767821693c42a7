"""One link's beams against time, with the paths that controllers took."""

import math

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes

from beamsim.arrays import Floats, Ints
from beamsim.errors import InputError
from beamsim.figures.style import axes, legend, line_style, plain
from beamsim.files.paths import StrPath
from beamsim.results.axes import controller_labels
from beamsim.results.reader import open_result
from beamsim.settings import choose

SPAN_DB = 25  # of the grey scale
NEAR_DB = 3  # a beam this close to the best carries some signal
MOST_CHANGES = 60  # of the best beam; a longer stretch would blur
LEAST_SAMPLES = 400


def plot_beams(result: StrPath, ax: Axes | None = None, *, controller: str | None = None) -> Axes:
    """The first link's mean SNR early in the run, under each controller's served beam.

    Beams are arranged so that a move in azimuth is a move along the axis, and are drawn only where
    they carry some signal. The shade is the level in dB, and time is in seconds.

    Args:
        result: The file of a run, or what `run` returned.
        ax: The axes to draw on. Default: those of a new figure.
        controller: A label, to draw that controller's path alone.

    Returns:
        The axes.

    Example:
        >>> import beamsim
        >>> short = {"episodes": 2, "duration_s": 0.1}
        >>> run = beamsim.run(short, controllers=["exhaustive", "random"], plot=False)
        >>> beamsim.plot_beams(run, controller="random").get_legend_handles_labels()[1]
        ['random']
    """
    ax = axes(ax)
    with open_result(result) as file:
        if "example" not in file:
            raise InputError(f"{file.filename} is a study, and a beam map needs a run")
        labels = controller_labels(file)
        level_db = file["example/mean_snr_db"][:]
        grid = file["example/beam_grid"][:]
        best = file["best_beam"][0, 0, : len(level_db)]
        changes = np.cumsum(np.diff(best) != 0)
        samples = int(np.searchsorted(changes, MOST_CHANGES)) + 1
        samples = max(samples, min(len(best), LEAST_SAMPLES))
        time_s = file["time_s"][:samples]
        served = file["served_beam"][:, 0, 0, :samples]
    level_db = level_db[:samples]
    top_db = np.fmax.reduce(level_db, axis=None, initial=-1e6)
    rows = _rows(grid, level_db)
    low_db = max(top_db - SPAN_DB, np.fmin.reduce(level_db, axis=None, initial=top_db))
    end_s = 2 * time_s[-1] - time_s[-2] if samples > 1 else time_s[0] + 1
    edges_s = np.r_[time_s, end_s]
    image = ax.pcolorfast(
        edges_s, np.arange(len(rows) + 1) - 0.5, level_db[:, rows].T, cmap="Greys"
    )
    image.set_clim(low_db, top_db + 0.3 * (top_db - low_db))  # never black, so that lines show
    row_of = np.full(len(grid), -1.0)  # a beam that is not drawn lies below the map
    row_of[rows] = np.arange(len(rows))
    if controller and controller not in labels:
        controller = choose(controller, labels, "controller")
    shown = [controller] if controller else labels
    for place, label in enumerate(shown):
        number = labels.index(label)
        offset = 0.6 * (place + 0.5) / len(shown) - 0.3  # so that equal paths lie side by side
        style = line_style(number, linestyle="-", marker="", linewidth=1.0)
        style["path_effects"] = [patheffects.withStroke(linewidth=1.8, foreground="white")]
        path = np.where(served[number] < 0, np.nan, row_of[served[number]] + offset)
        ax.step(edges_s, np.r_[path, path[-1]], where="post", label=plain(label), **style)
    ticks = _ticks(rows, len(grid))
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set(xlabel="Time (s)", ylabel="Beam", ylim=(min(0, *ticks) - 0.6, len(rows) - 0.5))
    ax.grid(False)
    return ax if controller else legend(ax)


def _ticks(rows: Ints, beams: int) -> dict[int, str]:
    """The labels of about four rows, from the top, and of the beams that are not drawn."""
    step = math.ceil(len(rows) / 4)
    ticks = {row: str(rows[row]) for row in range(len(rows) - 1, -1, -step)}
    if len(rows) == beams:
        return ticks
    clear_of_bottom = {row: name for row, name in ticks.items() if row > len(rows) / 12}
    return clear_of_bottom | {-1: "other"}


def _rows(grid: Floats, level_db: Floats) -> Ints:
    """By azimuth, the beams of every line of azimuths that ever comes near to being best."""
    line = np.unique(grid[:, 1:].round(), axis=0, return_inverse=True)[1].ravel()
    near = (level_db >= np.fmax.reduce(level_db, axis=1, keepdims=True) - NEAR_DB).any(axis=0)
    used = np.isin(line, line[near]) if near.any() else line >= 0
    order = np.lexsort(grid.T[::-1])
    return order[used[order]]
