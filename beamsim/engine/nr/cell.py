"""A cell under the NR procedure. The mechanisms meet here."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np
import simpy

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Context, Report
from beamsim.engine.activity import CellActivity, Counters, LinkState
from beamsim.engine.cell import Cell
from beamsim.engine.clock import SLACK_NS, Phase
from beamsim.engine.nr import links
from beamsim.engine.nr.access import RandomAccess
from beamsim.engine.nr.arrivals import Arrivals
from beamsim.engine.nr.csi import CsiRounds
from beamsim.engine.nr.failure import FailureDetection
from beamsim.engine.nr.reports import Reporter
from beamsim.engine.nr.settings import NrProbing
from beamsim.engine.nr.sweep import SsbSweep
from beamsim.engine.plan import Plan
from beamsim.source import Block
from beamsim.streams import Streams

_COUNTS = ("symbols_ssb", "symbols_access", "ssb_reports", "ssb_measured", *links.COUNTS)


class NrCell(Cell):
    """Adds links that can be down, and signals that take time to send.

    A controller is called only on the fixed schedules of the rounds and the bursts, never at a
    time that one link chose, so that no episode's result depends on another in its batch.
    """

    def __init__(self, plan: Plan, probing: NrProbing, episodes: range, first: Block) -> None:
        super().__init__(plan, episodes, first)
        self.probing, self.ledger = probing, Counters(len(episodes), _COUNTS)
        self.streams = Streams(plan.seed, "nr", episodes, plan.info.users)
        self.reporter = Reporter(probing, self.streams.child("report loss"))

    def start_pass(self) -> None:
        super().start_pass()
        probing = self.probing
        self.links = links.Links(self.clock, self.ledger, self.guard.links)
        self.csi = CsiRounds(self)
        self.access = RandomAccess(self) if probing.initial_access or probing.beam_failure else None
        if probing.ssb_beams:
            SsbSweep(self)
        if self.access and probing.beam_failure:
            FailureDetection(self, self.access)
        present = (
            Arrivals(self, probing.session_s).present if probing.session_s else self.links.present
        )
        if probing.initial_access:
            self.admit(present)

    def admit(self, mask: Bools) -> None:
        """Start new users on these links."""
        self.links.enter(
            mask, LinkState.ACCESS if self.probing.initial_access else LinkState.CONNECTED
        )

    def probe(self) -> None:
        self.csi.round()

    def measure(
        self, beams: Ints, sent_ns: Ints | int, key_ns: int, elements: int, phase: Phase
    ) -> Generator[simpy.Event, None, tuple[Floats, Bools]]:
        """Measure `beams[episode, user, entry]`, each in the sample in which it is sent."""
        clock, last_ns = self.clock, int(np.max(sent_ns))
        elements = elements if self.probing.estimation_error else 0
        level_db, unheard = np.full(beams.shape, np.nan), np.zeros(beams.shape, dtype=bool)
        waiting = beams
        while True:
            edge_ns = clock.edge_ns(clock.sample + 1)
            last = last_ns + SLACK_NS < edge_ns
            now = waiting if last else np.where(sent_ns + SLACK_NS < edge_ns, waiting, -1)
            read_db, missed = self.measurement.read(clock, now, key_ns, elements)
            level_db = read_db if waiting is beams else np.where(now >= 0, read_db, level_db)
            unheard = unheard if missed is None else unheard | missed
            if last:
                return level_db, unheard
            waiting = np.where(now >= 0, -1, waiting)
            yield clock.at(edge_ns, phase)

    def mean_db(self, beams: Ints) -> Floats:
        """The true mean SNR of one beam for each link."""
        return _at(self.clock.block.mean_snr_db, self.clock.sample, beams)

    def reaches(self, sent_ns: int) -> Bools:
        """The links that can now send a report on the signals of that time."""
        through = self.links.connected & (self.links.since_ns <= sent_ns)
        if self.probing.beam_failure:
            through &= self.mean_db(self.serving.now) >= self.probing.failure_db
        return through

    def decide(self, report: Report, sent_ns: int, context: Context | None = None) -> None:
        """A report does not outlive the connection that it was measured on."""
        links, now_ns = self.links, self.clock.now_ns
        if (gone := links.since_ns > sent_ns).any():
            report.beams[gone], report.level_db[gone] = -1, np.nan
            if report.weaker is not None:
                report.weaker[gone] = False
        if (waiting := links.connected & (links.informed_ns > now_ns)).any():
            links.informed_ns[waiting & (report.beams >= 0).any(axis=-1)] = now_ns
        super().decide(report, sent_ns, context)

    def use(self, beams: Ints, ordered_ns: int, from_ns: int) -> None:
        """An order counts only if the controller had heard from the link since it connected."""
        obeys = self.links.connected & (self.links.informed_ns <= ordered_ns)
        super().use(np.where(obeys, beams, self.serving.now), ordered_ns, from_ns)

    def present(self, edges_ns: Ints) -> Bools:
        self._state = self.links.timeline.take(edges_ns[:-1])
        return self._state != LinkState.VACANT

    def account(self, start: int, stop: int) -> CellActivity:
        played = super().account(start, stop)
        counts: dict[str, Any] = played.counts | self.ledger.take(
            self.clock.edges_ns[start : stop + 1]
        )
        counts["symbols_report"] += self.probing.report_symbols * counts["ssb_reports"]
        return replace(played, counts=counts, state=self._state)


@kernel
def _at(level_db: Floats, sample: int, beams: Ints) -> Floats:
    found_db = np.empty(beams.shape)
    for episode, user in np.ndindex(beams.shape):
        found_db[episode, user] = level_db[episode, user, sample, beams[episode, user]]
    return found_db
