"""Regret over time, and the distribution of SNR."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from beamsim.figures.style import axes, legend, line_style, wrapped
from beamsim.files.paths import StrPath
from beamsim.results.reader import open_result
from beamsim.results.statistics import half_widths
from beamsim.results.vacancy import require_users
from beamsim.results.view import At, View, view
from beamsim.settings import choose


def _with_users(shown: View, at: At) -> list[tuple[int, str]]:
    """The number and label of each controller that has something to draw."""
    labels = [record["controller"] for record in require_users(shown.select(shown.point(at)))]
    return [(shown.labels.index(label), label) for label in labels]


def plot_regret(
    result: StrPath,
    ax: Axes | None = None,
    *,
    kind: Literal["dynamic", "static"] = "dynamic",
    at: At = None,
) -> Axes:
    """Each controller's regret per link, with a 95% band over episodes.

    In a study, `at` gives swept keys their values; any left out takes its middle value.
    """
    shown, name = view(result), f"{choose(kind, ['dynamic', 'static'], 'regret')}_regret_db"
    ax, point = axes(ax), shown.index(at)
    with open_result(shown) as file:
        for number, label in _with_users(shown, at):
            if shown.is_study:
                names = ("checkpoint_s", name, f"{name}_ci")
                time_s, mean, half = (file["curves"][n][(*point, number)] for n in names)
            else:
                time_s, curves = file["summary/checkpoint_s"][:], file["summary"][name][number]
                mean, half = curves.mean(axis=0, dtype=float), half_widths(curves.astype(float))
            style, used = line_style(number), ~np.isnan(time_s)
            time_s, mean, half = time_s[used], mean[used], half[used]
            ax.plot(time_s, mean, label=wrapped(label), markevery=0.15, **style)
            band = (time_s, mean - half, mean + half)
            ax.fill_between(*band, color=style["color"], alpha=0.15, linewidth=0)
    ax.set(xlabel="Time (s)", ylabel=f"{kind.capitalize()} regret (dB × samples)")
    ax.margins(x=0)
    return legend(ax)


def plot_snr(result: StrPath, ax: Axes | None = None, *, at: At = None) -> Axes:
    """The cumulative distribution of each controller's served SNR, after the warm-up."""
    shown = view(result)
    ax, point = axes(ax), shown.index(at)
    with open_result(shown) as file:
        if shown.is_study:
            levels_db, shares = file["curves/snr_quantile_db"][point], file["curves/share"][:]
        else:
            levels_db, counts = file["summary/level_db"][:], file["summary/snr_count"][:]
            shares = counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True).clip(min=1)
    levels_db, shares = np.broadcast_arrays(levels_db, shares)
    for number, label in _with_users(shown, at):
        steps = "default" if shown.is_study else "steps-post"
        style = line_style(number, markevery=0.15, drawstyle=steps)
        level_db = np.r_[levels_db[number, 0], levels_db[number]]
        ax.plot(level_db, np.r_[0, shares[number]], label=wrapped(label), **style)
    low, high = np.nanmin(levels_db[shares >= 0.01]), np.nanmax(levels_db)
    margin = 0.03 * (high - low) or 1
    ax.set(xlim=(low - margin, high + margin), ylim=(0, 1.01), ylabel="Share of samples below")
    ax.set_xlabel("Served SNR (dB)" if shown.calibrated else "Served level (dB)")
    return legend(ax)
