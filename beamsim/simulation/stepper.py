"""The engine, paused at every report so that an outside agent can play the controller."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.common.readings import Readings, ServedBeam
from beamsim.controllers.interface import Context, Controller, ControllerSettings, Report, Setup
from beamsim.engine.plan import Plan
from beamsim.results.oracle import Oracle
from beamsim.results.records import Record, pooled, ratios
from beamsim.results.scorer import Scorer
from beamsim.scenario.settings import Scenario
from beamsim.simulation.job import usual_block
from beamsim.source import Source


class _Proxy:
    """Stands in the engine for the outside agent, and repeats its latest choice."""

    def __init__(self, setup: Setup) -> None:
        self.readings, self.beam = Readings(setup), ServedBeam(setup).beam
        self.probes = np.full((setup.episodes, setup.users, setup.budget), -1)
        self.has_news = False

    def probe(self, context: Context, budget: int) -> Ints:
        return self.probes

    def observe(self, report: Report) -> None:
        self.readings.observe(report, self.beam)
        self.has_news = True

    def serve(self, context: Context) -> Ints:
        return self.beam

    def reset(self, mask: Bools) -> None:
        self.readings.reset(mask)


class _ProxySettings(ControllerSettings):
    name: str = Field("agent")

    def build(self, setup: Setup) -> Controller:
        return _Proxy(setup)


def agent_plan(scenario: Scenario, source: Source) -> Plan:
    """The terms on which an outside agent plays: the first user of each episode."""
    info = replace(source.info, users=1)
    return Plan("agent", _ProxySettings(), scenario.probing_for(), info, scenario.seed)


class Stepper:
    """Plays a batch of episodes from one report to the next. Arrays are `[episode, ...]`."""

    def __init__(self, scenario: Scenario, source: Source, episodes: range) -> None:
        self.plan = plan = agent_plan(scenario, source)
        blocks = source.blocks(episodes, min(usual_block(source.info, len(episodes)), 512))
        self.blocks = (block.first_user() for block in blocks)
        self.block = next(self.blocks)
        self.cell = plan.probing.cell(plan, episodes, self.block)
        self.cell.enter(self.block)
        self.proxy: _Proxy = self.cell.guard.controller
        self.oracle = Oracle(plan.info, len(episodes))
        self.scorer = Scorer(plan, len(episodes), scenario.warmup_s, scenario.outage_db)
        self.scored, self.finished = 0, False
        self.seen = self._observe()

    def step(self, serve: Ints | None, probes: Ints) -> dict[str, Floats]:
        """Order a beam, and probe until the next report. Gives `loss_db` and `snr_db`, summed."""
        cell, clock, proxy = self.cell, self.cell.clock, self.proxy
        if serve is not None:
            proxy.beam = serve[:, None]
            cell.switch(proxy.beam, instant=cell.instant)
        proxy.probes, proxy.has_news = probes[:, None], False
        sums: dict[str, Floats] = {name: np.zeros(len(probes)) for name in ("loss_db", "snr_db")}
        while True:
            paused = clock.run(lambda: proxy.has_news)
            stop = len(self.block.time_s)
            if paused and not cell.instant:
                stop = clock.first_sample_from(clock.now_ns)
            elif paused:  # the sample just probed is open to the next decision, unless it is served
                stop = clock.sample + cell.serves_probe
            if stop > self.scored:
                piece = self.block.cut(self.scored, stop)
                played = cell.account(self.scored, stop)
                series = self.scorer.score(piece, self.oracle.see(piece), played)
                for name, total in sums.items():
                    total += np.nansum(series[name][:, 0], axis=-1)
                self.scored = stop
            self.finished = self.scorer.start == self.plan.info.samples
            if paused:
                self.seen = self._observe()
            if paused or self.finished:
                return sums
            self.block, self.scored = next(self.blocks), 0
            cell.enter(self.block)

    def _observe(self) -> dict[str, Any]:
        """What a controller would know now."""
        readings, context = self.proxy.readings, self.cell.locator.context(self.cell.clock)
        heard = ~np.isnan(readings.level_db[:, 0])
        seen = {
            "heard": heard.astype(np.int8),
            "level_db": np.where(heard, readings.level_db[:, 0], 0).astype(np.float32),
            "age_s": np.where(heard, context.time_s - readings.heard_s[:, 0], 0).astype(np.float32),
            "served": self.cell.serving.now[:, 0].astype(np.int64),
        }
        if context.position_m is not None and context.velocity_mps is not None:
            seen["position_m"] = context.position_m[:, 0].astype(np.float32)
            seen["velocity_mps"] = context.velocity_mps[:, 0].astype(np.float32)
        return seen

    def summaries(self) -> list[Record]:
        """Each episode's mean figures, as `run` defines them, once the episodes are finished."""
        totals = self.scorer.finish()
        episodes = (
            ratios(replace(totals, sums={k: v[[n]] for k, v in totals.sums.items()}), self.plan)
            for n in range(len(totals.sums["samples"]))
        )
        return [{name: pooled(*ratio) for name, ratio in each.items()} for each in episodes]
