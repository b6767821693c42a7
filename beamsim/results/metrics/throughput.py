"""What the links carry, net of overhead, and how evenly."""

import numpy as np

from beamsim.arrays import Floats
from beamsim.results.metrics.air_time import share_left_for_data
from beamsim.results.metrics.base import NOT_NEGATIVE, SHARE, Mean, Need, RunSums, Statistic
from beamsim.results.samples import Samples

RATE = Mean(
    name="rate_bps_hz",
    title="Net rate (bit/s/Hz)",
    heading="bit/s/Hz",
    better="higher",
    table="main",
    bounds=NOT_NEGATIVE,
    needs=(Need.CALIBRATED_SNR,),
    sums={"rate": lambda samples: samples.delivered.rate_bps_hz},
    total=lambda sums, plan: share_left_for_data(sums, plan) * sums["rate"],
)


def _shared_rate(samples: Samples) -> Floats:
    """The rate, in the single precision in which it is scheduled, times the share."""
    return samples.delivered.share * samples.delivered.rate_bps_hz.astype(np.float32)


THROUGHPUT = Mean(
    name="throughput_bps_hz",
    title="Throughput (bit/s/Hz a user)",
    heading="bit/s/Hz a user",
    format=".4f",
    better="higher",
    table="nr",
    bounds=NOT_NEGATIVE,
    needs=(Need.CALIBRATED_SNR,),
    sums={"shared_rate": _shared_rate},
    kept_by_user=("shared_rate",),
    total=lambda sums, plan: share_left_for_data(sums, plan) * sums["shared_rate"],
)


def user_throughput_bps_hz(run: RunSums) -> Floats:
    """Each link's mean throughput `[episode, user]` while it had a user, or NaN if it has none."""
    by_user = run.totals.by_user
    if not THROUGHPUT.is_given_by(run.plan):
        return np.full_like(by_user["samples"], np.nan)
    data_share = share_left_for_data(run.by_episode, run.plan)
    samples = np.where(by_user["samples"] > 0, by_user["samples"], np.nan)
    return data_share[:, None] * by_user["shared_rate"] / samples


def _throughput_p5_bps_hz(run: RunSums) -> float | None:
    throughput = user_throughput_bps_hz(run)
    return float(np.nanquantile(throughput, 0.05)) if (throughput > 0).any() else None


THROUGHPUT_P5 = Statistic(
    name="throughput_p5_bps_hz",
    title="5th percentile of the users' throughput (bit/s/Hz)",
    heading="5% user",
    format=".4f",
    better="higher",
    table="nr",
    bounds=NOT_NEGATIVE,
    needs=(Need.CALIBRATED_SNR,),
    of_run=_throughput_p5_bps_hz,
)


def _jain_index(run: RunSums) -> Floats:
    """mean(x)² / mean(x²) over each episode's users, or NaN if they carried nothing."""
    throughput = user_throughput_bps_hz(run)
    carried = (throughput > 0).any(axis=1)
    index = np.full(len(throughput), np.nan)
    throughput = throughput[carried]
    index[carried] = np.nanmean(throughput, axis=1) ** 2 / np.nanmean(throughput**2, axis=1)
    return index


def _mean_jain_index(run: RunSums) -> float | None:
    index = _jain_index(run)
    index = index[~np.isnan(index)]
    return float(index.mean()) if len(index) else None


FAIRNESS = Statistic(
    name="fairness",
    title="Jain's index of throughput",
    heading="fairness",
    format=".3f",
    better="higher",
    table="nr",
    bounds=SHARE,
    needs=(Need.CALIBRATED_SNR,),
    of_run=_mean_jain_index,
    by_episode=_jain_index,
)
