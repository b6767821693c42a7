"""The `summary` group of a result: what tables and plots need, without the series."""

import h5py
import numpy as np

from beamsim.arrays import Floats
from beamsim.engine.plan import Plan
from beamsim.results.axes import add_axis, label_axes
from beamsim.results.records import ratios, sizes_name, throughput_bps_hz, unit
from beamsim.results.scorer import Histogram, Totals


def by_unit(totals: Totals, plan: Plan) -> dict[str, Floats]:
    """Each figure in each independent unit, NaN where there is none, and the units' `samples`."""
    figures = ratios(totals, plan)
    sizes = {
        sizes_name(name): figures[name][1]
        for name in ("loss_db", "loss_next_db")
        if name in figures
    }
    return sizes | {
        name: np.divide(total, size, out=np.full_like(total, np.nan), where=size > 0)
        for name, (total, size) in figures.items()
    }


def write_summary(group: h5py.Group, plans: list[Plan], totals: list[Totals]) -> None:
    """Each figure by independent unit, the regret curves and the SNR histogram."""
    figures = list(map(by_unit, totals, plans))
    unknown = np.full_like(figures[0]["samples"], np.nan)
    group.attrs["unit"] = unit(totals[0])
    add_axis(group, "unit", np.arange(len(unknown)))
    for name in dict.fromkeys(name for each in figures for name in each):
        values = [each.get(name, unknown) for each in figures]
        label_axes(group.create_dataset(name, data=values), "controller", "unit")

    add_axis(group, "checkpoint_s", totals[0].checkpoint_s)
    for name in totals[0].curves:
        curves = group.create_dataset(name, data=[each.curves[name] for each in totals], dtype="f4")
        label_axes(curves, "controller", "episode", "checkpoint_s")

    level_db = Histogram.join([each.snr for each in totals]).level_db
    counts = np.zeros((len(totals), len(level_db)), dtype=np.int64)
    for row, each in zip(counts, totals, strict=True):
        row[np.searchsorted(level_db, each.snr.level_db)] = each.snr.count
    add_axis(group, "level_db", level_db)
    label_axes(group.create_dataset("snr_count", data=counts), "controller", "level_db")

    by_user = list(map(throughput_bps_hz, totals, plans))
    if any(each is not None for each in by_user):
        unknown = np.full((plans[0].info.episodes, plans[0].info.users), np.nan)
        rates = [unknown if each is None else each for each in by_user]
        dataset = group.create_dataset("user_throughput_bps_hz", data=rates)
        label_axes(dataset, "controller", "episode", "user")
