"""The small synthetic channels and procedures on which `beamsim check` tries a controller."""

from dataclasses import replace
from typing import Any

import numpy as np

from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Floats, Ints
from beamsim.engine.cell import Cell
from beamsim.engine.procedures import make_cell, make_plan
from beamsim.scenario.loading import ControllerLike, load_scenario
from beamsim.source import Block, SourceInfo
from beamsim.streams import Streams

EPISODES = 4
USERS = 8
SIDE = 4  # narrow beams along each axis of the codebook
SAMPLES = 120
SAMPLE_S = 0.01
ALL_EPISODES = range(EPISODES)

ProbingKeys = dict[str, Any]
SIMPLE: ProbingKeys = {"period_ms": 20, "beams": 3, "report_delay_ms": 30, "noise_db": 0}
_NR = SIMPLE | {
    "procedure": "nr",
    "report_beams": 2,
    "report_loss": 0.2,
    "session_s": 0.5,
    "idle_s": 0.05,
    "data_feedback": True,
}
PROBING_CASES = {
    "simple probing": SIMPLE,
    "one probe, served": SIMPLE | {"beams": 1, "serve": "probed", "report_delay_ms": 0},
    "a budget above the beam count": SIMPLE | {"beams": 100, "period_ms": 100},
    "the NR procedure": _NR,
    "the NR procedure on narrow SSBs": _NR | {"ssb_beams": 8},
}


def _layout() -> BeamLayout:
    """4 × 4 narrow beams, and a wide beam over each quarter of them."""
    narrow = BeamLayout.from_shape(SIDE, SIDE).grid
    wide = 2 * BeamLayout.from_shape(2, 2).grid + 0.5
    quarter = (narrow // 2 @ [2, 1]).astype(int)
    parent = np.concatenate([len(narrow) + quarter, np.full(len(wide), -1)])
    return BeamLayout(np.vstack([narrow, wide]), np.zeros(2), parent=parent)


class Bench:
    """Runs one controller through the real engine."""

    def __init__(self, controller: ControllerLike) -> None:
        self.scenario = load_scenario({}, controllers=[controller])
        self.layout = _layout()

    def channel(self, peak: Floats, place_m: Floats, episodes: range) -> Block:
        """One lobe for each link, at `peak` on the codebook's grid, for a user at `place_m`.

        Both are `[episode, user, time, 2]`.
        """
        steps = np.arange(peak.shape[2])
        is_narrow = self.layout.servable
        squared_distance = ((peak[..., None, :] - self.layout.grid) ** 2).sum(axis=-1)
        level_db = 20 - np.where(is_narrow, 6.0, 3.0) * squared_distance
        level_db = np.maximum(level_db - np.where(is_narrow, 0, 6), -12)
        noise_db = Streams(0, "check", EPISODES, USERS).normal_at(steps, self.layout.count)
        # In steps of 2⁻¹² dB, so that float32 adds an offset without rounding.
        snr_db = (np.round((level_db + noise_db) * 4096) / 4096).astype(np.float32)[episodes]
        position_m = np.concatenate([place_m, np.ones_like(place_m[..., :1])], axis=-1)[episodes]
        return Block(
            time_s=steps * SAMPLE_S,
            end_s=len(steps) * SAMPLE_S,
            snr_db=snr_db,
            mean_snr_db=snr_db,
            position_m=position_m,
            velocity_mps=np.gradient(position_m, SAMPLE_S, axis=2),
        )

    def moving_users(self, episodes: range) -> Block:
        """Users who circle through the codebook, each from a start of its own."""
        start = 2 * np.pi * Streams(0, "start", EPISODES, USERS).uniform(1, 1)
        angle = start + 4 * SAMPLE_S * np.arange(SAMPLES)[:, None] + [0, np.pi / 2]
        peak = (SIDE - 1) / 2 * (1 + np.sin(angle))
        return self.channel(peak, 5 * peak, episodes)

    def cell(self, probing: ProbingKeys, block: Block, episodes: range) -> Cell:
        """A base station with a fresh controller, at the start of `block`."""
        scenario = load_scenario(self.scenario, {"probing": probing})
        settings = scenario.controllers[0].model_copy(update={"probing": {}})
        info = SourceInfo(
            episodes=EPISODES,
            users=USERS,
            samples=len(block.time_s),
            sample_s=SAMPLE_S,
            layout=self.layout,
            calibrated=True,
            has_position=True,
        )
        plan = make_plan(scenario.labels()[0], settings, scenario.probing_for(), info, seed=1)
        return make_cell(plan, episodes, block)

    def decisions(
        self, probing: ProbingKeys, episodes: range = ALL_EPISODES, offset_db: float = 0
    ) -> Ints:
        """What a fresh controller chooses for the moving users; see `chosen_beams`."""
        block = self.moving_users(episodes)
        level_db = block.snr_db + np.float32(offset_db)
        block = replace(block, snr_db=level_db, mean_snr_db=level_db)
        return chosen_beams(self.cell(probing, block, episodes), block)


def chosen_beams(cell: Cell, block: Block) -> Ints:
    """Every beam served during a block and then every beam probed, as `[episode, user, n]`."""
    activity = cell.play(block)
    return np.dstack([activity.served, *activity.rounds["probes"].beam])
