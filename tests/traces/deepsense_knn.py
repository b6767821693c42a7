"""The experiment of Morais et al., arXiv:2205.09054, for a test and benchmarks/traces_knn.py."""

import numpy as np

from beamsim.learning.knn import vote
from beamsim.traces.options import TraceOptions
from beamsim.traces.reading import open_trace

PUBLISHED = {1: (5, 49.5), 2: (24, 45.8), 5: (9, 45.2), 8: (80, 40.1), 9: (54, 37.0)}  # k, top-1 %


def load(folder, scenario):
    """Each row's position scaled to [0, 1] as in the paper, its best beam and its pass."""

    def file(*names):
        return next(
            path for name in names for path in folder.glob(f"scenario{scenario}_{name}_1-*")
        )

    options = TraceOptions(
        path=file("unit1_pwr_60ghz"),
        units="linear",
        passes=file("seq_index"),
        latlon=file("unit2_loc_cal", "unit2_loc"),
    )
    blocks = list(open_trace(options, sample_ms=100).blocks(range(1), 10**6))
    place = np.concatenate([block.position_m[0, 0, :, :2] for block in blocks])
    best = np.concatenate([block.snr_db[0, 0].argmax(axis=1) for block in blocks])
    passes = np.concatenate([np.full(len(block.time_s), block.pass_id) for block in blocks])
    return (place - place.min(axis=0)) / np.ptp(place, axis=0), best, passes


def top1(place, best, k, train, test):
    """The percentage of test rows whose best beam wins the vote. A tie goes to the higher beam."""
    votes = vote(place[train], best[train], place[test], k, 64)
    return 100 * np.mean(63 - votes[:, ::-1].argmax(axis=1) == best[test])


def random_rows(place, best, k):
    """The paper's five splits, in which neighbouring rows of a pass fall on both sides."""
    held = int(0.19 * len(best))
    orders = [np.random.RandomState(seed).permutation(len(best)) for seed in range(1, 6)]
    return [top1(place, best, k, order[:-held], order[-held:]) for order in orders]
