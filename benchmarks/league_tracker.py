"""More on `tracker`: what its parts earn, how it bears stress, its NR overhead, and its speed."""

import argparse
import itertools
import time
from typing import get_args

import numpy as np
from league_cases import measured, modelled

import beamsim
from beamsim.antenna.layout import BeamLayout
from beamsim.controllers.interface import Context, Report, Setup
from beamsim.controllers.registry import CONTROLLERS
from beamsim.controllers.tracker.policy import Part
from beamsim.streams import Streams


def losses(case, controllers, overrides=None):
    records = beamsim.score(case[0], controllers=controllers, overrides=case[1] | (overrides or {}))
    return np.array([record["loss_db"] for record in records])


def row(title, values):
    print(f"| {title} | {' | '.join(f'{value:.2f}' for value in values)} |", flush=True)


def sites():
    return [case for title, case in measured().items() if title.startswith("deepsense")]


def ablation():
    """The loss without each part over that with it, as a geometric mean over cases."""
    parts = get_args(Part)
    variants = ["tracker", *(f"tracker,without={part}" for part in parts)]
    print("| Without |", " | ".join(parts), "|")
    for title, cases in (("modelled", modelled().values()), ("DeepSense", sites())):
        for probes in (1, 2, 4) if cases else ():
            logs = np.log([losses(case, variants, {"probing.beams": probes}) for case in cases])
            row(f"{title}, {probes}", np.exp((logs[:, 1:] - logs[:, :1]).mean(axis=0)))
    line = {"base_station": {"rows": 1, "columns": 32}}
    for title, keys in (
        ("street, 3 probes every 320 ms", {"probing": {"beams": 3, "period_ms": 320}}),
        ("street, 6 dB of noise", {"probing": {"noise_db": 6}}),
        ("street, a line of 32 beams", line),
    ):
        loss_db = losses(modelled()["default"], variants, keys)
        row(title, loss_db[1:] / loss_db[0])


def stress():
    """The loss of `tracker` and of untuned rivals, at 4 probes."""
    strains = {
        "as given": {},
        "5 m of position error": {"probing.position_noise_m": 5},
        "3 dB of noise": {"probing.noise_db": 3},
        "reports 100 ms late": {"probing.report_delay_ms": 100},
        "reports 200 ms late": {"probing.report_delay_ms": 200},
    }
    pair, real = ["tracker", "neighbour,stride=2"], sites()
    print("| Strain | Street: tracker | neighbour | ogd | DeepSense: tracker | neighbour |")
    for title, strain in strains.items():
        strain |= {"probing.beams": 4}
        figures = [losses(modelled()["default"], ["tracker", "neighbour", "ogd"], strain)]
        figures += [np.mean([losses(case, pair, strain) for case in real], axis=0)] if real else []
        row(title, np.concatenate(figures))
    for scenario, _ in real:
        del scenario["channel"]["latlon"]
    if real:
        figures = [losses(case, pair, {"probing.beams": 4}) for case in real]
        row("DeepSense with no position", np.mean(figures, axis=0))

    means = np.random.default_rng(1).normal(size=(5, 16)).tolist()
    channel = {"kind": "arms", "means": means, "changes_s": [4, 8, 12, 16]}
    arms = {"episodes": 20, "duration_s": 20, "sample_ms": 20, "channel": channel}
    bandits = ["d-ucb", "d-thompson"]
    print("| Unrelated arms | tracker | tuned d-ucb | tuned d-thompson |")
    for probing in ({"beams": 2}, {"serve": "probed"}):
        case = (arms | {"probing": probing}, {})
        tuned = beamsim.tune(case[0], controllers=bandits, trials=16, progress=False).records
        row(probing, [*losses(case, ["tracker"]), *(record["loss_db"] for record in tuned)])


def nr():
    """Each controller's least overhead within 1 dB, over one grid of NR settings, for 4 users."""
    rivals = [f"nr-baseline,ageing_db_per_s={a},hysteresis_db={h}" for a, h in ((5, 1), (10, 0))]
    names = [*rivals, "neighbour", "tracker,worth_db=0.1", "tracker"]
    sweeps = ("ssb_period_ms=80", "ssb_period_ms=160", "ssb_period_ms=160,ssb_reports=false")
    grid = list(itertools.product(names, sweeps, (80, 120, 160, 240, 320), (2, 3, 4, 6)))
    entries = [f"{name},{sweep},period_ms={ms},beams={beams}" for name, sweep, ms, beams in grid]
    scenario = {"episodes": 12, "users": {"count": 4}, "probing": {"procedure": "nr"}}
    least = {}
    for columns, rows in ((8, 4), (4, 4), (4, 2), (2, 2)):
        scenario["codebook"] = {"wide_columns": columns, "wide_rows": rows}
        for (name, *keys), record in zip(
            grid, beamsim.score(scenario, controllers=entries), strict=True
        ):
            if record["loss_db"] <= 1:
                figures = [record["overhead"], record["loss_db"], 64 // (columns * rows), keys]
                least[name] = min(least.get(name, figures), figures)
    print("| Controller | Overhead | Loss, dB | SSBs | Sweep, period in ms, probes |")
    for name, (overhead, loss_db, ssbs, keys) in least.items():
        print(f"| {name} | {overhead:.3%} | {loss_db:.2f} | {ssbs} | {keys} |")


def speed(episodes=32, users=8, rounds=1000):
    """Decisions a second at 256 links, 64 beams and 4 probes, following a noisy moving peak."""
    draws = np.random.default_rng(1)
    start = draws.uniform(0, 7, (episodes, users, 1))
    for shape, name in itertools.product(((8, 8), (64,)), ("ucb1", "tracker")):
        layout, streams = BeamLayout.from_shape(*shape), Streams(1, name, episodes, users)
        setup = Setup(episodes, users, layout, 4, 0.02, 0.0, rounds, 10.0, True, streams)
        controller, seconds = CONTROLLERS.parse({"name": name}).build(setup), []
        for step in range(rounds):
            place = (1 + np.sin(start + step / 200)) / 2
            position_m, velocity_mps = place * [50, 0, 0], np.cos(start + step / 200) * [6.25, 0, 0]
            level_db = 15 * np.exp(-(((np.arange(64) - 63 * place) / 4) ** 2))
            level_db += draws.normal(size=level_db.shape)
            context = Context(step * 0.02, lambda known=(position_m, velocity_mps): known)
            began = time.process_time()
            beams = controller.probe(context, 4)
            heard_db = np.take_along_axis(level_db, beams, axis=-1)
            controller.observe(Report(context, context.time_s, beams, heard_db))
            controller.serve(context)
            seconds.append(time.process_time() - began)
        print(f"{name} on {shape}: {episodes * users / np.mean(seconds[1:]):,.0f} a second")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (ablation, stress, nr, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    studies[parser.parse_args().study]()
