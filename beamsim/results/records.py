"""The summary of a controller's run. The manual defines each figure."""

from typing import Any

import numpy as np

from beamsim.arrays import Floats
from beamsim.engine.nr.departures import departures
from beamsim.engine.nr.settings import NrProbing
from beamsim.engine.plan import Plan
from beamsim.results.scorer import Totals
from beamsim.results.statistics import interval

Record = dict[str, Any]
Ratio = tuple[Floats, Floats]  # each independent unit's total, and its size

_SHARES = ("top1", "within_1db", "outage")
# The figures that have an interval, and on which controllers can be compared.
METRICS = ("loss_db", "loss_next_db", "snr_db", *_SHARES, "rate_bps_hz", "throughput_bps_hz")
LOWER_IS_BETTER = ("loss_db", "loss_next_db", "outage")
_NEED_CALIBRATION = ("outage", "outage_ms", "rate_bps_hz", "throughput_bps_hz")


def unit(totals: Totals) -> str:
    """What the intervals run over. Passes serve only where there is one episode."""
    episodes, passes = totals.sums["samples"].shape
    return "passes" if episodes == 1 and passes > 1 else "episodes"


def sizes_name(metric: str) -> str:
    """The name under which a file keeps the samples behind a metric in each unit."""
    return "samples_next" if metric == "loss_next_db" else "samples"


def _air_time(sums: dict[str, Floats], plan: Plan) -> dict[str, Ratio]:
    """Overhead in all, and by kind."""
    cell_s = sums["ns"] / 1e9
    kinds = {
        name.replace("symbols", "overhead"): (symbols * plan.probing.symbol_s, cell_s)
        for name, symbols in sums.items()
        if name.startswith("symbols_")
    }
    spent_s = np.minimum(np.sum([kind_s for kind_s, _ in kinds.values()], axis=0), cell_s)
    return {"overhead": (spent_s, cell_s), **kinds}


def _data_share(sums: dict[str, Floats], plan: Plan) -> Floats:
    spent_s, cell_s = _air_time(sums, plan)["overhead"]
    return 1 - spent_s / np.maximum(cell_s, 1e-300)


def ratios(totals: Totals, plan: Plan) -> dict[str, Ratio]:
    """Each figure as a ratio of sums, unit by unit. A size of zero means that there is none."""
    axis = 0 if unit(totals) == "passes" else 1
    sums = {name: array.sum(axis=axis) for name, array in totals.sums.items()}
    samples, data_share = sums["samples"], _data_share(sums, plan)
    users = samples / np.maximum(sums["cell_samples"], 1)  # present, on average
    link_s = sums["ns"] / 1e9 * users
    measured = sums["probes"] / np.maximum(sums["rounds"] * users, 1e-300)
    if "ssb_reports" in sums:
        measured += sums["ssb_measured"] / np.maximum(sums["ssb_reports"], 1)
    unmeasured = np.maximum(1 - measured / plan.info.layout.servable.sum(), 0)
    figures = {
        **{name: (sums[name], samples) for name in ("loss_db", "snr_db", *_SHARES)},
        "top_k": (sums["top_k"], samples),
        "top_k_1": (sums["top_k_1"], samples),
        "outage_ms": (sums["outage_ns"] / 1e6, sums["outages"]),
        **_air_time(sums, plan),
        "overhead_reduction": (unmeasured * samples, samples),
        "rate_bps_hz": (data_share * sums["capacity"], samples),
        "switches_per_s": (sums["switches"], link_s),
        "probes_per_s": (sums["probes"], link_s),
    }
    if "loss_next_db" in sums:
        figures["loss_next_db"] = (sums["loss_next_db"], sums["samples_next"])
    if "failures" in sums:
        figures |= {
            "best_probed": (sums["best_probed"], sums["probed"]),
            "access_ms": (sums["access_ns"] / 1e6, sums["accesses"]),
            "failures_per_s": (sums["failures"], link_s),
            "recovery_ms": (sums["recovery_ns"] / 1e6, sums["failures"]),
            "link_failures_per_s": (sums["link_failures"], link_s),
            "throughput_bps_hz": (data_share * sums["shared_rate"], samples),
        }
    if not plan.info.calibrated:
        figures |= {
            name: (0 * samples, 0 * samples) for name in _NEED_CALIBRATION if name in figures
        }
    return figures


def pooled(total: Floats, size: Floats) -> float | None:
    """A ratio over all its units."""
    return float(total.sum() / size.sum()) if size.any() else None


def throughput_bps_hz(totals: Totals, plan: Plan) -> Floats | None:
    """Each link's mean throughput `[episode, user]` while it had a user, or NaN if it never had."""
    if not (totals.by_user and plan.info.calibrated):
        return None
    data_share = _data_share({name: a.sum(axis=1) for name, a in totals.sums.items()}, plan)
    samples = np.where(totals.by_user["samples"] > 0, totals.by_user["samples"], np.nan)
    return data_share[:, None] * totals.by_user["shared_rate"] / samples


def _spread(throughput: Floats | None) -> Record:
    """The 5th percentile over all users, and Jain's index averaged over episodes."""
    rates = np.empty((0, 1)) if throughput is None else throughput
    served = rates[np.nansum(rates, axis=1) > 0]
    jain = np.nanmean(served, axis=1) ** 2 / np.nanmean(served**2, axis=1)
    return {
        "throughput_p5_bps_hz": float(np.nanquantile(rates, 0.05)) if len(served) else None,
        "fairness": float(jain.mean()) if len(served) else None,
    }


def summarise(totals: Totals, plan: Plan) -> Record:
    """One controller's figures, with None for any that this run cannot give."""
    record: Record = {"controller": plan.label}
    for name, (total, size) in ratios(totals, plan).items():
        record[name] = pooled(total, size)
        if name in METRICS:
            bounds = interval(total, size)
            low, high = (-np.inf if name == "snr_db" else 0), (1 if name in _SHARES else np.inf)
            record[f"{name}_ci"] = bounds and np.clip(bounds, low, high).tolist()
    if isinstance(plan.probing, NrProbing):
        record |= _spread(throughput_bps_hz(totals, plan))
        record["vacant_episodes"] = int((totals.sums["samples"].sum(axis=1) == 0).sum())
        record["departures"] = departures(plan.probing, plan)
    decisions = totals.sums["decisions"].sum()
    delay_s = float(totals.sums["delay_ns"].sum() / decisions / 1e9) if decisions else plan.delay_s
    of_users: Record = {name: float(curve[:, -1].mean()) for name, curve in totals.curves.items()}
    of_users["beams_ever_best"] = int(totals.ever_best.sum())
    return record | {
        "snr_p5_db": totals.snr.quantile_db(0.05),
        "loss_p95_db": totals.loss.quantile_db(0.95),
        **(of_users if totals.sums["samples"].any() else dict.fromkeys(of_users)),
        "beams_servable": len(totals.ever_best),
        "unheard_probes": int(totals.sums["unheard_probes"].sum()),
        "unheard_samples": int(totals.sums["unheard"].sum()),
        "delay_ms": round(delay_s * 1e3, 4),
        "ci_over": unit(totals) if record["loss_db_ci"] else None,
        "foreknowledge": plan.controller.foreknowledge(),
    }
