"""A trace at a glance: every beam's level against time."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from beamsim.arrays import Floats
from beamsim.figures.style import plain
from beamsim.traces.playback import TraceSource

MOST_COLUMNS = 2500
MOST_PASS_MARKS = 150
SPAN_DB = 40
_BLOCK_VALUES = 2**21
_BEST_COLOUR = "#D55E00"
_UNHEARD_COLOUR = "#BBBBBB"


def trace_map(source: TraceSource, title: str) -> Figure:
    """The first link's levels and best beam. Gaps between passes are closed up."""
    stride = math.ceil(source.info.samples / MOST_COLUMNS)
    level_db = _first_link(source, stride)
    samples = source.info.samples
    beams = level_db.shape[1]
    figure = Figure(figsize=(10, 4.2), dpi=130, layout="constrained")
    ax = figure.subplots()
    top_db = np.fmax.reduce(level_db, axis=None, initial=-1e5)
    image = ax.imshow(
        level_db.T,
        cmap=colormaps["viridis"].with_extremes(bad=_UNHEARD_COLOUR),
        vmin=max(top_db - SPAN_DB, np.fmin.reduce(level_db, axis=None, initial=top_db)),
        vmax=top_db,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(0, len(level_db) * stride, -0.5, beams - 0.5),
    )
    figure.colorbar(image, label="SNR (dB)" if source.info.calibrated else "Level (dB)", pad=0.01)
    rows = np.flatnonzero(np.isfinite(level_db).any(axis=1))
    best = np.nan_to_num(level_db[rows], nan=-np.inf).argmax(axis=1)
    size = np.clip(1500 / len(level_db), 2.5, 6)
    dots: dict[str, Any] = {
        "linestyle": "",
        "marker": ".",
        "color": _BEST_COLOUR,
        "markeredgewidth": 0,
    }
    ax.plot((rows + 0.5) * stride, best, markersize=size, **dots)
    handles: list[Line2D | Patch] = [Line2D([], [], markersize=10, label="best beam", **dots)]
    starts = source.time_axis.starts
    if 1 < len(starts) <= MOST_PASS_MARKS:
        edge = ax.get_xaxis_transform()
        handles += ax.plot(
            starts,
            np.full(len(starts), 1.012),
            transform=edge,
            clip_on=False,
            label="start of a pass",
            linestyle="",
            marker="v",
            color="black",
            markersize=3,
        )
    if np.isnan(level_db).any():
        handles.append(Patch(color=_UNHEARD_COLOUR, label="not heard"))
    figure.legend(handles=handles, loc="outside lower right", ncols=3, frameon=False)
    ax.set_title(plain(title), loc="left", pad=10)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    period = f"{'' if source.time_axis.even else 'about '}{source.info.sample_s * 1e3:g} ms each"
    ax.set(xlabel=f"Row ({period})", ylabel="Beam", xlim=(0, samples))
    return figure


def _first_link(source: TraceSource, stride: int) -> Floats:
    """`[time, beam]` at every `stride`-th sample."""
    length = max(1, _BLOCK_VALUES // (source.info.users * source.info.layout.count))
    kept = []
    start = 0
    for block in source.blocks(range(1), length):
        kept.append(block.mean_snr_db[0, 0, -start % stride :: stride].copy())
        start += len(block.time_s)
    return np.concatenate(kept)
