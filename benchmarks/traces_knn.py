"""Position-aided kNN on DeepSense 6G, after Morais et al., arXiv:2205.09054.

Run with BEAMSIM_TRACES set to the folder that holds `deepsense/`.
"""

import os
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.traces.deepsense_knn import PUBLISHED, load, random_rows, top1


def whole_passes(place, best, passes, k, splits=20):
    """Splits that hold out a fifth of the passes."""
    ids, random = np.unique(passes), np.random.default_rng(0)
    tests = [np.isin(passes, random.permutation(ids)[: round(len(ids) / 5)]) for _ in range(splits)]
    return [top1(place, best, k, ~test, test) for test in tests]


if __name__ == "__main__":
    print("| Scenario | k | Published | Random rows | Whole passes held out (spread) |")
    print("|--:|--:|--:|--:|--:|")
    for scenario, (k, published) in PUBLISHED.items():
        place, best, passes = load(Path(os.environ["BEAMSIM_TRACES"], "deepsense"), scenario)
        rows, held = random_rows(place, best, k), whole_passes(place, best, passes, k)
        print(
            f"| {scenario} | {k} | {published} | {np.mean(rows):.1f} | "
            f"{np.mean(held):.1f} ({np.std(held):.1f}) |"
        )
