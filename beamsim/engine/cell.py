"""One controller's base station: probing, reporting and switching as SimPy events."""

from functools import partial

import numpy as np

from beamsim.arrays import Bools, Ints, kernel
from beamsim.controllers.interface import Context, Report
from beamsim.engine.activity import CellActivity, Outcome, ProbeLog, by_sample
from beamsim.engine.clock import SLACK_NS, Clock, Phase, delay_ns
from beamsim.engine.controller_guard import ControllerGuard
from beamsim.engine.measurement import Locator, Measurement
from beamsim.engine.plan import Plan
from beamsim.engine.timeline import Timeline
from beamsim.source import Block


class Cell:
    """Plays a batch of episodes, Block by Block. One event acts on all of its links."""

    def __init__(self, plan: Plan, episodes: range, first: Block) -> None:
        self.plan, self.guard, self.clock = plan, ControllerGuard(plan, episodes), Clock(first)
        self.measurement, self.locator = Measurement(plan, episodes), Locator(plan, episodes)
        self.report_delay_ns = delay_ns(plan.probing.report_delay_ms)
        self.switch_delay_ns = delay_ns(plan.probing.switch_delay_ms)
        self.serves_probe = plan.probing.serve == "probed"
        self.diaries = {"probes": ProbeLog((*self.guard.links, plan.budget))}
        self.pass_id: int | None = None
        self.instant = True  # whether the latest report came with no delay

    def play(self, block: Block) -> CellActivity:
        """Run through the next Block."""
        self.enter(block)
        self.clock.run()
        return self.account(0, len(block.time_s))

    def enter(self, block: Block) -> None:
        """Make the next Block the present one. A new pass starts with fresh links."""
        self.clock.enter(block)
        if block.pass_id != self.pass_id:
            self.clock.restart()
            if self.pass_id is not None:
                self.guard.reset(np.ones(self.guard.links, dtype=bool), self.clock.now_ns / 1e9)
            self.pass_id = block.pass_id
            self.start_pass()

    def start_pass(self) -> None:
        """Take the controller's first guess, and start the processes."""
        clock, each_sample = self.clock, self.plan.probing.period_ms is None
        self.serving = Timeline(clock.start_ns, self.guard.serve(self.locator.context(clock)))
        self.last_served: Ints | None = None
        self.cause_ns = clock.start_ns  # when the probes behind the latest decision began
        self.delays: list[tuple[int, int]] = []  # each decision's (from_ns, cause_ns)
        clock.every(None if each_sample else self.plan.period_s, Phase.PROBE, self.probe)

    def probe(self) -> None:
        """One round: every link's probes, measured at once."""
        clock, now_ns = self.clock, self.clock.now_ns
        context = self.locator.context(clock)
        beams = self.guard.probe(context)
        level_db, weaker = self.measurement.read(clock, beams, now_ns)
        due_ns = now_ns + self.report_delay_ns
        self.diaries["probes"].add(now_ns, now_ns, due_ns, beams, level_db, weaker)
        self.serve_probed(beams)
        heard = beams.copy() if weaker is None else np.where(np.isnan(level_db), -1, beams)
        self.carry(Report(context, context.time_s, heard, level_db, weaker), now_ns, due_ns)

    def serve_probed(self, beams: Ints) -> None:
        """In the textbook bandit, move each link to the beam that it probes."""
        if self.serves_probe:
            self.cause_ns = self.clock.now_ns
            self.switch(_probed_or_held(beams, self.serving.now, self.guard.servable), instant=True)

    def carry(self, report: Report, sent_ns: int, due_ns: int) -> None:
        """Have a report of what was sent at one time reach the controller at another."""
        if due_ns == sent_ns:
            self.decide(report, sent_ns, report.context)
        else:
            self.clock.call_at(due_ns, Phase.REPORT, partial(self.decide, report, sent_ns))

    def decide(self, report: Report, sent_ns: int, context: Context | None = None) -> None:
        """Hand over a report, and act on the controller's answer."""
        self.instant, context = context is not None, context or self.locator.context(self.clock)
        self.guard.observe(report, context.time_s)
        beams = self.guard.serve(context)
        if not self.serves_probe:
            self.cause_ns = sent_ns
            self.switch(beams, instant=self.instant)

    def switch(self, beams: Ints, *, instant: bool) -> None:
        """Order a switch. With no delay at all, it counts for the sample that was probed."""
        clock, now_ns = self.clock, self.clock.now_ns
        from_ns = now_ns + self.switch_delay_ns
        if self.switch_delay_ns:
            clock.call_at(from_ns, Phase.SWITCH, partial(self.use, beams, now_ns, from_ns))
        else:
            from_ns = clock.edge_ns(clock.sample) if instant else now_ns
            self.use(beams, now_ns, from_ns)
        self.delays.append((from_ns, self.cause_ns))

    def use(self, beams: Ints, ordered_ns: int, from_ns: int) -> None:
        """Put the beams that were ordered to use."""
        self.serving.set(from_ns, beams)

    def present(self, edges_ns: Ints) -> Bools | None:
        """Which links have a user in each sample, or None for all."""
        return None

    def account(self, start: int, stop: int) -> CellActivity:
        """What happened in some samples of the Block, which must follow those last accounted."""
        probing, edges_ns = self.plan.probing, self.clock.edges_ns[start : stop + 1]
        served = self.serving.take(edges_ns[:-1])
        if (present := self.present(edges_ns)) is not None:
            served[~present] = -1
        before = served[..., :1] if self.last_served is None else self.last_served
        before = np.concatenate([before, served[..., :-1]], axis=-1)
        switches = np.count_nonzero((served != before) & ((served | before) >= 0), axis=1)
        self.last_served = served[..., -1:]

        rounds = {name: diary.take(edges_ns) for name, diary in self.diaries.items()}
        sent = rounds["probes"].outcome != Outcome.UNSPENT
        probes, reports, unheard = (
            by_sample(counts, rounds["probes"], stop - start)
            for counts in (
                np.count_nonzero(sent, axis=(1, 3)),
                np.count_nonzero(sent.any(axis=3), axis=1),
                np.count_nonzero(rounds["probes"].outcome > Outcome.HEARD, axis=(1, 3)),
            )
        )
        counts = {
            **self._timing(edges_ns, rounds["probes"].sample),
            "probes": probes,
            "unheard_probes": unheard,
            "switches": switches,
            "symbols_probe": probing.probe_symbols * probes,
            "symbols_report": probing.report_symbols * reports,
            "symbols_switch": probing.switch_symbols * switches,
        }
        return CellActivity(served, np.diff(edges_ns), counts, rounds)

    def _timing(self, edges_ns: Ints, round_samples: Ints) -> dict[str, Ints]:
        """By sample: the rounds, the decisions that took effect, and their summed delay."""
        from_ns, cause_ns = np.array(self.delays, dtype=np.int64).reshape(-1, 2).T
        sample, samples = np.searchsorted(edges_ns, from_ns - SLACK_NS), len(edges_ns) - 1
        taken = sample < samples
        self.delays = [each for each, done in zip(self.delays, taken, strict=True) if not done]
        waited_ns = np.maximum(edges_ns[sample[taken]] - cause_ns[taken], 0)
        counts = {
            "rounds": np.bincount(round_samples, minlength=samples),
            "decisions": np.bincount(sample[taken], minlength=samples),
            "delay_ns": np.bincount(sample[taken], waited_ns, samples).astype(np.int64),
        }
        shape = (self.guard.links[0], samples)
        return {name: np.broadcast_to(count, shape) for name, count in counts.items()}


@kernel
def _probed_or_held(probed: Ints, held: Ints, servable: int) -> Ints:
    beams = probed[:, :, 0]
    return np.where((beams >= 0) & (beams < servable), beams, held)
