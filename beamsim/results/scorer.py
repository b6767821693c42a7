"""Scores a controller's beams against the truth, in memory that does not grow with time."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.engine.activity import CellActivity, LinkState, by_sample
from beamsim.engine.nr.settings import NrProbing
from beamsim.engine.plan import Plan
from beamsim.errors import InputError
from beamsim.results.next_row import NextRow
from beamsim.results.oracle import BestBeams
from beamsim.results.predictions import Predictions
from beamsim.results.sharing import share
from beamsim.source import Block

RATE_CAP_BPS_HZ = 7.4
BINS_PER_DB, WIDEST_DB = 100, 400  # of the histograms
REGRETS = ("dynamic_regret_db", "static_regret_db")
_SUMS = (
    *("samples", "loss_db", "snr_db", "top1", "within_1db", "top_k"),
    *("outage", "outages", "capacity", "unheard", "outage_ns"),
)
_VACANT = int(LinkState.VACANT)


@dataclass(frozen=True)
class Histogram:
    """Counts of values rounded to 0.01 dB."""

    level_db: Floats
    count: Ints

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """The counts of several histograms together."""
        level_db, place = np.unique(
            np.concatenate([p.level_db for p in parts]), return_inverse=True
        )
        count = np.zeros(len(level_db), dtype=np.int64)
        np.add.at(count, place, np.concatenate([part.count for part in parts]))
        return cls(level_db, count)

    def quantile_db(self, share: float) -> float | None:
        """The least level that has this share of the values at or below it."""
        below = self.count.cumsum()
        return (
            float(self.level_db[np.searchsorted(below, share * below[-1])]) if len(below) else None
        )


@dataclass(frozen=True)
class Totals:
    """All that summaries and plots need of one controller's run."""

    sums: dict[str, Floats]  # [episode, pass], over users and the samples after the warm-up
    by_user: dict[str, Floats]  # [episode, user], over the same samples; under NR only
    curves: dict[str, Floats]  # [episode, checkpoint]: regret, averaged over users
    checkpoint_s: Floats
    snr: Histogram
    loss: Histogram
    ever_best: Bools  # [servable beam]: best for some user in some sample after the warm-up

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """The totals of consecutive batches of episodes."""

        def joined(field: str) -> dict[str, Floats]:
            each = [getattr(part, field) for part in parts]
            return {name: np.concatenate([arrays[name] for arrays in each]) for name in each[0]}

        return cls(
            joined("sums"),
            joined("by_user"),
            joined("curves"),
            parts[0].checkpoint_s,
            Histogram.join([part.snr for part in parts]),
            Histogram.join([part.loss for part in parts]),
            np.logical_or.reduce([part.ever_best for part in parts]),
        )


class Scorer:
    """Sums run in time order for each link, so that no total depends on the block size."""

    def __init__(self, plan: Plan, episodes: int, warmup_s: float, outage_db: float) -> None:
        self.plan, self.warmup_s, self.outage_db = plan, warmup_s, outage_db
        self.nr = plan.probing if isinstance(plan.probing, NrProbing) else None
        self.links = (episodes, plan.info.users)
        self.running = np.zeros((*self.links, 4))  # see `_score`
        self.histograms = np.zeros((2, 2 * WIDEST_DB * BINS_PER_DB + 1), dtype=np.int64)
        self.ever_best = np.zeros(int(plan.info.layout.servable.sum()), dtype=bool)
        self.checkpoints = np.unique(np.linspace(0, plan.info.samples - 1, 200).round().astype(int))
        self.checkpoint_s = np.empty(len(self.checkpoints))
        self.curves: dict[str, Floats] = {
            name: np.empty((episodes, len(self.checkpoints))) for name in REGRETS
        }
        self.by_user: dict[str, Floats] = defaultdict(lambda: np.zeros(self.links))
        self.passes: list[dict[str, Floats]] = []
        self.pass_id: int | None = None
        self.start, self.origin_s = 0, 0.0
        self._open_pass()

    def score(self, block: Block, best: BestBeams, played: CellActivity) -> dict[str, Any]:
        """The log's series for the next Block, each `[episode, user, time]`."""
        if self.pass_id is None:
            self.origin_s = float(block.time_s[0])
        elif block.pass_id != self.pass_id:
            self._close_pass()
        self.pass_id, samples = block.pass_id, len(block.time_s)
        skip = int(np.searchsorted(block.time_s - self.origin_s, self.warmup_s - 1e-9))
        *scores, capacity = _score(
            played.served,
            played.state,
            played.length_ns,
            block.mean_snr_db,
            block.snr_db,
            block.unheard_db or 0.0,
            best.beam,
            best.mean_db,
            best.held_total_db,
            self.running,
            self.link_sums,
            self.histograms,
            self.ever_best,
            skip,
            self.outage_db,
            self.plan.probing.top_k,
        )
        series: dict[str, Any] = dict(zip(("snr_db", "loss_db", *REGRETS), scores, strict=True))
        series["served_beam"], counts = played.served, played.counts
        self.predictions.score(block, best, played, skip)
        if self.next_row:
            self.next_row.score(block, best, played.served, skip)
        if self.nr and played.state is not None:
            series["link_state"] = played.state.astype(np.int8)
            series["data_share"] = self._share(self.nr, capacity, played.state, skip)
            probes = played.rounds["probes"]
            hits = (probes.beam >= 0) & (probes.beam == best.beam[:, :, probes.sample, None])
            counts = counts | {
                "best_probed": by_sample(np.count_nonzero(hits, axis=(1, 3)), probes, samples),
                "probed": by_sample((probes.beam >= 0).any(axis=3).sum(axis=1), probes, samples),
            }
        self.counts["ns"] += int(played.length_ns[skip:].sum())
        self.counts["cell_samples"] += samples - skip
        for name, count in counts.items():
            self.counts[name] += count[:, skip:].sum(axis=1)

        within = slice(*np.searchsorted(self.checkpoints, [self.start, self.start + samples]))
        kept = self.checkpoints[within] - self.start
        self.checkpoint_s[within] = block.time_s[kept]
        for name, curve in self.curves.items():
            curve[:, within] = series[name][:, :, kept].cumsum(1, float)[:, -1] / self.links[1]
        self.start += samples
        return series

    def _share(self, nr: NrProbing, capacity: Floats, state: Ints, skip: int) -> Floats:
        fair = nr.scheduler == "proportional-fair"
        weight = -math.expm1(-self.plan.info.sample_s * 1e3 / nr.fairness_ms) if fair else 0.0
        shares = share(capacity, (state != LinkState.VACANT).sum(axis=1), weight, self.average_rate)
        rates = np.dstack([self.shared_rate, (shares * capacity)[..., skip:]])
        self.shared_rate[:] = rates.cumsum(axis=-1)[..., -1]
        return shares.astype(np.float32)

    def finish(self) -> Totals:
        """The totals, once every Block is scored."""
        self._close_pass()
        if not any(each["cell_samples"].any() for each in self.passes):
            raise InputError(f"warmup_s = {self.warmup_s:g} leaves no samples to summarise")
        sums = {name: np.stack([each[name] for each in self.passes], 1) for name in self.passes[0]}
        snr, loss = (
            Histogram((np.flatnonzero(row) - WIDEST_DB * BINS_PER_DB) / BINS_PER_DB, row[row > 0])
            for row in self.histograms
        )
        by_user = dict(self.by_user)
        return Totals(sums, by_user, self.curves, self.checkpoint_s, snr, loss, self.ever_best)

    def _open_pass(self) -> None:
        self.link_sums = np.zeros((*self.links, len(_SUMS)))
        self.shared_rate: Floats = np.zeros(self.links)
        self.average_rate: Floats = np.zeros(self.links)
        self.counts: dict[str, Ints] = defaultdict(lambda: np.zeros(self.links[0], dtype=np.int64))
        self.running[..., 2] = 0
        self.predictions = Predictions(self.plan, self.links)
        self.next_row = None if self.plan.info.has_means else NextRow(self.links)

    def _close_pass(self) -> None:
        sums = dict(zip(_SUMS, self.link_sums.sum(axis=1).T, strict=True))
        sums["top_k_1"] = self.predictions.hits.sum(axis=1)
        if self.next_row:
            sums["loss_next_db"] = self.next_row.loss_db.sum(axis=1)
            sums["samples_next"] = self.next_row.samples.sum(axis=1)
        if self.nr:
            sums["shared_rate"] = self.shared_rate.sum(axis=1)
            self.by_user["shared_rate"] += self.shared_rate
            self.by_user["samples"] += self.link_sums[..., 0]
        self.passes.append(sums | {name: count * 1.0 for name, count in self.counts.items()})
        self._open_pass()


@kernel
def _bin(level_db: float) -> int:
    return int((min(max(level_db, -WIDEST_DB), WIDEST_DB) + WIDEST_DB) * BINS_PER_DB + 0.5)


@kernel
def _score(
    served: Ints,
    states: Ints | None,
    length_ns: Ints,
    mean_db: Floats,
    snr_db: Floats,
    unheard_db: float,
    best_beam: Ints,
    best_mean_db: Floats,
    held_total_db: Floats,
    running: Floats,
    sums: Floats,
    histograms: Ints,
    ever_best: Bools,
    skip: int,
    outage_db: float,
    top_k: int,
) -> Floats:
    """SNR, loss, both regrets and capacity as `[series, episode, user, time]`; adds to `_SUMS`."""
    series = np.zeros((5, *served.shape), np.float32)
    for episode, user in np.ndindex(served.shape[:2]):
        total, out = sums[episode, user], series[:, episode, user]
        lost_db, got_db, was_out, held_db = running[episode, user]
        for time in range(served.shape[2]):
            state = 0 if states is None else states[episode, user, time]
            held_before_db, held_db = held_db, held_total_db[episode, user, time]
            if state == _VACANT:  # neither regret moves
                got_db += held_db - held_before_db
                out[0, time] = out[1, time] = np.nan
                out[2, time], out[3, time], was_out = lost_db, held_db - got_db, 0.0
                continue
            at = (episode, user, time, served[episode, user, time])
            heard = not np.isnan(mean_db[at])
            mean = mean_db[at] if heard else unheard_db
            snr = unheard_db if np.isnan(snr_db[at]) else snr_db[at]
            loss = max(best_mean_db[episode, user, time] - mean, 0.0)
            rate = min(math.log2(1 + math.exp(snr * (math.log(10) / 10))), RATE_CAP_BPS_HZ)
            dead = state != 0 or np.isnan(snr_db[at])  # down, or on a beam that was not heard
            rate = 0.0 if dead else rate
            lost_db, got_db = lost_db + loss, got_db + mean
            out[0, time], out[1, time], out[4, time] = snr, loss, rate
            out[2, time], out[3, time] = lost_db, held_db - got_db
            if time < skip:
                continue
            outage, stronger = snr < outage_db or dead, 0
            for beam in range(len(ever_best) if loss else 0):
                stronger += mean_db[episode, user, time, beam] > mean
            total[0] += 1
            total[1] += loss
            total[2] += snr
            total[3] += heard and loss == 0
            total[4] += heard and loss <= 1
            total[5] += heard and stronger < top_k
            total[6] += outage
            total[7] += outage and not was_out
            total[8] += rate
            total[9] += not heard
            total[10] += outage * length_ns[time]
            was_out = outage
            histograms[0, _bin(snr)] += 1
            histograms[1, _bin(loss)] += 1
            if best_beam[episode, user, time] >= 0:
                ever_best[best_beam[episode, user, time]] = True
        running[episode, user] = lost_db, got_db, was_out, held_db
    return series
