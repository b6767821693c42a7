"""Rank every controller on the shipped scenarios and the measured series, at 1 to 8 probes.

In each case every baseline first plays with its defaults. The best few, and always `neighbour`,
then get the same number of `beamsim.tune` trials, and each keeps the better of its two results.
`tracker` is never tuned. The baselines' results are kept in .peers/league; delete it to redo them.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from league_cases import PROBES, SITES, measured, modelled

import beamsim
from beamsim.controllers.registry import CONTROLLERS

CACHE = Path(__file__).parent / ".peers" / "league"
# A site tunes on about its first 700 rows.
TUNING = {f"deepsense-{site}": {"tune_episodes": 8 if site < 8 else 15} for site in SITES}
TUNING |= {title: {"holdout": False} for title in ("ucla", "nist-8x8", "nist-1x32")}  # one pass


def entry(name, probes, keys=None):
    return {"name": name, "label": f"{name}/{probes}", "probing": {"beams": probes}, **(keys or {})}


def losses(case, entries):
    records = beamsim.score(case[0], overrides=case[1], controllers=entries)
    return {record["controller"]: record["loss_db"] for record in records}


def playable(case, name):
    """Some controllers need wide beams or positions, and refuse a case without."""
    scenario, overrides = case
    brief = {"duration_s": 0.2} | ({"episodes": 1} if overrides else {})
    try:
        losses((scenario, overrides | brief), [name])
    except beamsim.InputError:
        return False
    return True


def tune(case, pairs, trials, **options):
    """The keys chosen for each (name, probes), and its loss."""
    options |= {"controllers": [entry(*pair) for pair in pairs], "overrides": case[1]}
    records = beamsim.tune(case[0], trials=trials, progress=False, **options).records
    return [{r["controller"]: r[key] for r in records} for key in ("tuned", "loss_db")]


def baselines(title, case, finalists, trials):
    """Each baseline's loss as `name/probes`, and the keys that tuning chose."""
    path = CACHE / f"{title}-{finalists}-{trials}.json"
    if not path.exists():
        names = [name for name in CONTROLLERS if name != "tracker" and playable(case, name)]
        loss = losses(case, [entry(name, probes) for name in names for probes in PROBES])
        others = [
            (name, probes)
            for probes in PROBES
            for name in sorted(names, key=lambda name: loss[f"{name}/{probes}"])[:finalists]
            if name != "neighbour"
        ]
        neighbours = [("neighbour", probes) for probes in PROBES]
        if title in modelled():
            keys, tuned = tune(case, others + neighbours, trials, tune_episodes=3)
        else:  # the strongest simple rival is even tuned on the rows that it is scored on
            keys, tuned = tune(case, neighbours, trials, holdout=False)
            keys |= tune(case, others, trials, **TUNING[title])[0]
            tuned |= losses(case, [entry(*pair, keys["{}/{}".format(*pair)]) for pair in others])
        loss |= {label: min(loss[label], value) for label, value in tuned.items()}
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"loss_db": loss, "tuned": keys}, indent=1))
    return json.loads(path.read_text())["loss_db"]


def show(table):
    """`table` has a row for each (case, probes), and a column for each controller."""
    rivals = table.drop(columns="tracker")
    best, mine = rivals.min(axis=1), table["tracker"]
    behind = mine - best > np.maximum(0.1 * best, 0.05)
    print("| Case |", " | ".join(f"{probes} probe{'s' * (probes > 1)}" for probes in PROBES), "|")
    print("|---" * (len(PROBES) + 1) + "|")
    for title in table.index.unique(0):
        cells = []
        for at in ((title, probes) for probes in PROBES):
            cell = f"{mine[at]:.2f} / {best[at]:.2f} {rivals.loc[at].idxmin()}"
            cells.append(f"**{cell}**" if behind[at] else cell)
        print(f"| {title} | {' | '.join(cells)} |")

    # A loss of zero has no logarithm, so losses count as at least 0.01 dB.
    ratios = np.log(table.clip(lower=0.01).div(best.clip(lower=0.01), axis=0))
    print("\n| Controller | Loss over the best baseline's | Cases |\n|---|--:|--:|")
    for name, ratio in np.exp(ratios.mean()).sort_values().items():
        print(f"| `{name}` | {ratio:.2f} | {table[name].count()} |")
    on_model = table.index.isin(modelled(), level=0)
    for kind, rows in (("modelled", on_model), ("measured", ~on_model)):
        print(f"\ntracker on {kind} cases: {np.exp(ratios['tracker'][rows].mean()):.2f}")
    print(f"More than 10% and 0.05 dB behind (bold): {behind.sum()} of {len(table)} cases")
    sites = table[table.index.get_level_values(0).str.startswith("deepsense")]
    print("\nMean over the DeepSense sites:")
    print(sites[["tracker", "neighbour"]].groupby(level=1).mean().round(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--finalists", type=int, default=3, help="the best baselines, which are tuned"
    )
    parser.add_argument("--trials", type=int, default=16, help="for each of them")
    options, rows = parser.parse_args(), {}
    for title, case in (modelled() | measured()).items():
        loss = baselines(title, case, options.finalists, options.trials)
        if title in TUNING:  # so few trials can miss the stride that an oversampled codebook needs
            for stride in (2, 3):
                wide = losses(case, [entry("neighbour", n, {"stride": stride}) for n in PROBES])
                loss |= {label: min(loss[label], value) for label, value in wide.items()}
        # A trace is one link, where one unlucky search can double the loss, so average some seeds.
        seeds = [{"seed": seed} for seed in range(1, 17)] if title in TUNING else [{}]
        mine = [entry("tracker", probes) for probes in PROBES]
        loss |= dict(pd.DataFrame(losses((case[0], case[1] | s), mine) for s in seeds).mean())
        for label, value in loss.items():
            name, probes = label.split("/")
            rows.setdefault((title, int(probes)), {})[name] = value
    show(pd.DataFrame.from_dict(rows, orient="index"))


if __name__ == "__main__":
    main()
