"""How each controller's default way of serving compares with others, over drawn scenarios."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import beamsim
from beamsim.controllers.registry import CONTROLLERS
from tests.controllers.drawn_scenarios import draw_scenario

NAMES = ("sw-ucb", "d-ucb", "d-thompson", "ucb1", "linucb", "exhaustive", "random", "neighbour")
WAYS = {
    "its estimate": {"serving": "estimate"},
    "latest reading": {"smooth_s": 0, "ageing_db_per_s": 0, "fall_share": 0},
    "ageing 2 dB/s": {"ageing_db_per_s": 2},
    "ageing 25 dB/s": {"ageing_db_per_s": 25},
    "smoothing 0.02 s": {"smooth_s": 0.02},
    "smoothing 0.2 s": {"smooth_s": 0.2},
    "no fall": {"fall_share": 0},
}


def log_losses(seed):
    """The logarithm of the loss by (controller, way), where the way None is the default."""
    entries = {
        (name, way): {"name": name, "label": f"{name},{way}", **keys}
        for name in NAMES
        for way, keys in ({None: {}} | WAYS).items()
        if keys.keys() <= CONTROLLERS[name].model_fields.keys()
    }
    scenario = draw_scenario(seed, episodes=6, duration_s=5)
    records = beamsim.score(scenario, controllers=list(entries.values()))
    return dict(zip(entries, np.log([max(r["loss_db"], 0.01) for r in records]), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--scenarios", type=int, default=40)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.scenarios)
    runs = list(map(log_losses, seeds))
    print("| Controller |", " | ".join(WAYS), "|")
    print("|---" + "|--:" * len(WAYS) + "|")
    for name in NAMES:
        cells = [
            f"{np.exp(np.mean([run[name, way] - run[name, None] for run in runs])):.2f}"
            if (name, way) in runs[0]
            else ""
            for way in WAYS
        ]
        print(f"| `{name}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
