"""The engine, paused at every report so that an outside agent can play the controller."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.common.readings import Readings, ServedBeam
from beamsim.controllers.interface import Context, Controller, ControllerSettings, Report, Setup
from beamsim.engine.plan import Plan
from beamsim.engine.procedures import make_plan
from beamsim.results.metrics.base import Mean, RunSums
from beamsim.results.metrics.registry import metrics_of
from beamsim.results.records import Record
from beamsim.scenario.settings import Scenario
from beamsim.simulation.job import usual_block
from beamsim.simulation.player import Evaluation, Player, with_best_beams
from beamsim.source import Source

_MAX_BLOCK_SAMPLES = 512  # an agent may reset long before the end


class _Proxy:
    """Stands in the engine for the outside agent, and repeats its latest choice."""

    def __init__(self, setup: Setup) -> None:
        self.readings = Readings(setup)
        self.beam = ServedBeam(setup).beam
        self.probes = np.full((setup.episodes, setup.users, setup.budget), -1)
        self.has_report = False

    def probe(self, context: Context, budget: int) -> Ints:
        return self.probes

    def observe(self, report: Report) -> None:
        self.readings.observe(report, self.beam)
        self.has_report = True

    def serve(self, context: Context) -> Ints:
        return self.beam

    def reset(self, mask: Bools) -> None:
        self.readings.reset(mask)


class _ProxySettings(ControllerSettings):
    name: str = Field("agent")

    def build(self, setup: Setup) -> Controller:
        return _Proxy(setup)


def agent_plan(scenario: Scenario, source: Source) -> Plan:
    """The plan of an outside agent, which plays the first user of each episode."""
    info = replace(source.info, users=1)
    return make_plan("agent", _ProxySettings(), scenario.probing_for(), info, scenario.seed)


class Stepper:
    """Plays a batch of episodes from one report to the next. Arrays are `[episode, ...]`."""

    def __init__(self, scenario: Scenario, source: Source, episodes: range) -> None:
        self.plan = agent_plan(scenario, source)
        block_samples = min(usual_block(source.info, len(episodes)), _MAX_BLOCK_SAMPLES)
        blocks = (block.first_user() for block in source.blocks(episodes, block_samples))
        self.blocks = with_best_beams(blocks, self.plan.info, len(episodes))
        block, best = next(self.blocks)
        self.player = Player(self.plan, episodes, block, Evaluation.of(scenario))
        self.player.start_block(block, best)
        self.proxy: _Proxy = self.player.cell.guard.controller
        self.seen = self._observe()

    @property
    def finished(self) -> bool:
        """Whether every sample is scored."""
        return self.player.samples_left == 0

    def step(self, serve: Ints | None, probes: Ints) -> dict[str, Floats]:
        """Order a beam, and probe until the next report. Gives `loss_db` and `snr_db`, summed."""
        player = self.player
        proxy = self.proxy
        if serve is not None:
            proxy.beam = serve[:, None]
            control_loop = player.cell.control_loop
            control_loop.switch(proxy.beam, instant=control_loop.report_was_instant)
        proxy.probes = probes[:, None]
        proxy.has_report = False
        sums: dict[str, Floats] = {name: np.zeros(len(probes)) for name in ("loss_db", "snr_db")}
        while True:
            if scored := player.advance(pause=lambda: proxy.has_report):
                for name, total in sums.items():
                    level_db = scored.series[name][:, 0]  # NaN on a vacant link
                    total += np.where(np.isnan(level_db), 0, level_db).sum(axis=-1)
            if player.paused:
                self.seen = self._observe()
            if player.paused or self.finished:
                return sums
            block, best = next(self.blocks)
            player.start_block(block, best)

    def _observe(self) -> dict[str, Any]:
        """What a controller would know now."""
        cell = self.player.cell
        readings = self.proxy.readings
        context = cell.positioning.context()
        heard = ~np.isnan(readings.level_db[:, 0])
        seen = {
            "heard": heard.astype(np.int8),
            "level_db": np.where(heard, readings.level_db[:, 0], 0).astype(np.float32),
            "age_s": np.where(heard, context.time_s - readings.heard_s[:, 0], 0).astype(np.float32),
            "served": cell.control_loop.serving.now[:, 0].astype(np.int64),
        }
        if context.position_m is not None and context.velocity_mps is not None:
            seen["position_m"] = context.position_m[:, 0].astype(np.float32)
            seen["velocity_mps"] = context.velocity_mps[:, 0].astype(np.float32)
        return seen

    def summaries(self) -> list[Record]:
        """Each episode's means, as `run` defines them, once the episodes are finished."""
        totals = self.player.scorer.finish()
        means = [metric for metric in metrics_of(self.plan) if isinstance(metric, Mean)]
        records = []
        for episode in range(len(self.player.episodes)):
            sums = {name: values[episode : episode + 1] for name, values in totals.sums.items()}
            run = RunSums(replace(totals, sums=sums), self.plan)
            records.append({metric.name: metric.value(run) for metric in means})
        return records
