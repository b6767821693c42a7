"""The figure that `beamsim theory` draws."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beamsim.figures.style import axes, line_style
from beamsim.guarantees.case import Case
from beamsim.guarantees.curve import Curve


def guarantees_figure(cases: dict[str, Case], curves: dict[str, list[Curve]]) -> Figure:
    """A grid of plots: each learner's mean, and its guarantee dashed in the same colour."""
    columns = math.ceil(math.sqrt(len(cases)))
    rows = math.ceil(len(cases) / columns)
    figure = Figure(figsize=(max(4.2 * columns, 6), 3.3 * rows + 0.7), layout="constrained")
    for place, (name, case) in enumerate(cases.items(), start=1):
        _draw(figure.add_subplot(rows, columns, place), name, case, curves[name])
    figure.supxlabel("Solid: the mean over runs. Dashed: theory, for the same colour.", size=10)
    return figure


def _draw(ax: Axes, name: str, case: Case, curves: list[Curve]) -> None:
    for number, curve in enumerate(curves):
        style = line_style(number)
        style.update(linestyle="-", markevery=(0.03 * number, 0.15))
        ax.plot(curve.rounds, curve.measured.mean(axis=0), label=curve.learner, **style)
        if curve.formula:
            bound = np.broadcast_to(curve.bound, curve.measured.shape).mean(axis=0)
            style.update(linestyle=(3 * number, (4, 4)), fillstyle="none", linewidth=1)
            ax.plot(curve.rounds, bound, **style)
    axes(ax).set(xlabel="round", ylabel=case.quantity)
    if case.scale in ("log-x", "log-log"):
        ax.set_xscale("log")
    if case.scale in ("log-y", "log-log"):
        ax.set_yscale("log")
    ax.set_title(f"{name}\n{case.title()}", size=10, loc="left")
    ax.legend(fontsize=8, framealpha=0.85, edgecolor="none")
