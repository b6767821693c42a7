"""`beamsim check`: tests a controller against the interface, on small made-up worlds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Floats, Ints
from beamsim.engine.cell import Cell
from beamsim.engine.plan import Plan
from beamsim.errors import ControllerError, InputError
from beamsim.scenario.loading import ControllerLike, load_scenario
from beamsim.source import Block, SourceInfo
from beamsim.streams import Streams

EPISODES, USERS, SIDE, SAMPLES, SAMPLE_S = 4, 8, 4, 120, 0.01

_SIMPLE: dict[str, Any] = {"period_ms": 20, "beams": 3, "report_delay_ms": 30, "noise_db": 0}
_NR = _SIMPLE | {"procedure": "nr", "report_beams": 2, "report_loss": 0.2, "session_s": 0.5}
_NR |= {"idle_s": 0.05, "data_feedback": True}
_LEVEL_FREE = ("estimation_error", "detection_floor", "quantise", "initial_access", "beam_failure")
_PROCEDURES = {
    "simple probing": _SIMPLE,
    "one probe, served": _SIMPLE | {"beams": 1, "serve": "probed", "report_delay_ms": 0},
    "a budget above the beam count": _SIMPLE | {"beams": 100, "period_ms": 100},
    "the NR procedure": _NR,
    "the NR procedure on narrow SSBs": _NR | {"ssb_beams": 8},
}


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    check: str
    fault: str | None  # None if it passed


def check(controller: ControllerLike) -> list[Finding]:
    """Test a controller, given as for `run`, under simple probing and the NR procedure.

    A controller that raises, or returns a wrong shape or too many beams, fails the first check,
    and the others are not tried.
    """
    bench = _Bench(controller)
    try:
        for probing in _PROCEDURES.values():
            bench.decisions(probing)
    except ControllerError as error:
        return [Finding("shapes, beam range and budget", str(error))]
    checks: dict[str, Callable[[_Bench], Iterator[str]]] = {
        "repeats exactly under one seed": _repeats,
        "episodes are independent": _independent,
        "a reset clears its links": _forgets,
        "a reset spares other links": _spares,
        "a level offset changes nothing": _ignores_offset,
    }
    findings = [Finding(name, next(test(bench), None)) for name, test in checks.items()]
    return [Finding("shapes, beam range and budget", None), *findings]


class _Bench:
    """Plays one controller through the real engine, on 4 × 4 beams under 4 wide ones."""

    def __init__(self, controller: ControllerLike) -> None:
        self.scenario = load_scenario({}, controllers=[controller])
        narrow = BeamLayout.from_shape(SIDE, SIDE).grid
        wide = 2 * BeamLayout.from_shape(2, 2).grid + 0.5
        parent = len(narrow) + (narrow // 2 @ [2, 1]).astype(int)
        grid = np.vstack([narrow, wide])
        self.layout = BeamLayout(grid, np.zeros(2), parent=np.r_[parent, [-1] * len(wide)])
        shape = (EPISODES, USERS, SAMPLES, SAMPLE_S)
        self.info = SourceInfo(*shape, self.layout, calibrated=True, has_position=True)

    def world(self, aim: Floats, place_m: Floats, episodes: range) -> Block:
        """Lobes around `aim[episode, user, time, 2]`, on a grid of levels that adds exactly."""
        steps = np.arange(aim.shape[2])
        spread = np.where(self.layout.servable, 6.0, 3.0)
        level_db = 20 - spread * ((aim[..., None, :] - self.layout.grid) ** 2).sum(axis=-1)
        level_db = np.maximum(level_db - 6 * ~self.layout.servable, -12)
        noise_db = Streams(0, "check", EPISODES, USERS).normal_at(steps, self.layout.count)
        snr_db = (np.round((level_db + noise_db) * 4096) / 4096).astype(np.float32)[episodes]
        position_m = np.concatenate([place_m, np.ones_like(place_m[..., :1])], axis=-1)[episodes]
        velocity_mps = np.gradient(position_m, SAMPLE_S, axis=2)
        return Block(
            steps * SAMPLE_S, len(steps) * SAMPLE_S, snr_db, snr_db, position_m, velocity_mps
        )

    def moving(self, episodes: range) -> Block:
        """Users who circle through the codebook, each from a start of its own."""
        start = 2 * np.pi * Streams(0, "start", EPISODES, USERS).uniform(1, 1)
        angle = start + 4 * SAMPLE_S * np.arange(SAMPLES)[:, None] + [0, np.pi / 2]
        aim = (SIDE - 1) / 2 * (1 + np.sin(angle))
        return self.world(aim, 5 * aim, episodes)

    def cell(self, probing: dict[str, Any], block: Block, episodes: range) -> Cell:
        scenario = load_scenario(self.scenario, {"probing": probing})
        settings = scenario.controllers[0].model_copy(update={"probing": {}})
        info = replace(self.info, samples=len(block.time_s))
        plan = Plan(scenario.labels()[0], settings, scenario.probing_for(), info, seed=1)
        return plan.probing.cell(plan, episodes, block)

    def decisions(
        self, probing: dict[str, Any], episodes: range = range(EPISODES), offset_db: float = 0
    ) -> Ints:
        block = self.moving(episodes)
        level_db = block.snr_db + np.float32(offset_db)
        block = replace(block, snr_db=level_db, mean_snr_db=level_db)
        return _play(self.cell(probing, block, episodes), block)


def _play(cell: Cell, block: Block) -> Ints:
    """Every beam served and then every beam probed, `[episode, user, n]`."""
    played = cell.play(block)
    return np.dstack([played.served, played.rounds["probes"].beam.reshape(*cell.guard.links, -1)])


def _repeats(bench: _Bench) -> Iterator[str]:
    for name, probing in _PROCEDURES.items():
        if not np.array_equal(bench.decisions(probing), bench.decisions(probing)):
            yield (
                f"two runs differ under {name}. Draw random numbers only from `rng` or "
                "`setup.streams`, and keep no state on the class or in globals."
            )


def _independent(bench: _Bench) -> Iterator[str]:
    for name, probing in _PROCEDURES.items():
        if not np.array_equal(bench.decisions(probing)[2:3], bench.decisions(probing, range(2, 3))):
            yield (
                f"an episode alone differs from the same one in a batch, under {name}. Share "
                "nothing across the episode axis, and let no random draw depend on the batch."
            )


def _forgets(bench: _Bench) -> Iterator[str]:
    """Users at one place each have a beam of their own, so the site says nothing of a link."""
    episodes, learnt = range(EPISODES), 5 * SAMPLES
    beams = np.argsort(Streams(0, "own", EPISODES).uniform(SIDE**2))
    old, new = beams[:, :USERS], beams[:, USERS : 2 * USERS]
    best = np.where(np.arange(learnt + 8) < learnt, old[..., None], new[..., None])
    block = bench.world(bench.layout.grid[best], np.zeros((*best.shape, 2)), episodes)
    cell = bench.cell(_SIMPLE, block, episodes)  # the first three samples precede any report
    cell.play(block.cut(0, learnt))
    served = cell.play(replace(block.cut(learnt, learnt + 8), pass_id=1)).served
    if (share := (served == old[..., None]).mean(axis=(0, 1)).max()) > 0.4:
        yield f"after a reset, {share:.0%} of links still serve the last user's beam. Clear them."


def _spares(bench: _Bench) -> Iterator[str]:
    episodes, half = range(EPISODES), SAMPLES // 2
    block, mask = bench.moving(episodes), np.zeros((EPISODES, USERS), dtype=bool)
    mask[0, ::2] = True
    held, later = [], []
    for resets in (False, True):
        cell = bench.cell(_SIMPLE, block, episodes)
        cell.play(block.cut(0, half))
        if resets:
            cell.guard.reset(mask.copy(), half * SAMPLE_S)
        held.append(cell.guard.serve(cell.locator.context(cell.clock))[~mask])
        later.append(_play(cell, block.cut(half, SAMPLES))[1:])
    if not (np.array_equal(held[0], held[1]) and np.array_equal(later[0], later[1])):
        yield "a reset changed links outside its mask. Index all state, and all draws, by the mask."


def _ignores_offset(bench: _Bench) -> Iterator[str]:
    if getattr(bench.scenario.controllers[0], "floor_db", None) is not None:
        raise InputError("floor_db ties a controller to fixed levels; check it without that key")
    for name, probing in _PROCEDURES.items():
        free = probing | dict.fromkeys(_LEVEL_FREE if "procedure" in probing else (), False)
        if not np.array_equal(bench.decisions(free, offset_db=-100), bench.decisions(free)):
            yield (
                f"levels 100 dB lower give other decisions under {name}. Do not start an estimate "
                "at 0, or compare a level with a fixed number: try each beam first instead."
            )
