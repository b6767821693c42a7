"""SSB bursts, paid for once and heard by every user."""

from typing import TYPE_CHECKING

import numpy as np

from beamsim.arrays import Ints
from beamsim.controllers.interface import Context, Report
from beamsim.engine.activity import ProbeLog
from beamsim.engine.clock import Phase, Process
from beamsim.engine.nr.frame import SSB_SYMBOLS

if TYPE_CHECKING:
    from beamsim.engine.nr.cell import NrCell


class SsbSweep:
    """With beam pairs a user turns to its next receive beam for each burst."""

    def __init__(self, cell: "NrCell") -> None:
        self.cell, self.probing, self.number = cell, cell.probing, 0
        self.pairs = cell.probing.sweep(cell.plan.info)  # [ssb, receive beam]
        self.reported = cell.plan.swept is not None
        if self.reported:
            heard = len(self.pairs) if self.probing.receive_sweep else self.pairs.size
            cell.diaries.setdefault(
                "sweeps", ProbeLog((*cell.guard.links, cell.reporter.most(heard)))
            )
        cell.clock.every(self.probing.ssb_period_ms / 1e3, Phase.SWEEP, self._burst)

    def _burst(self) -> None:
        cell, clock = self.cell, self.cell.clock
        cell.ledger.add("symbols_ssb", clock.now_ns, SSB_SYMBOLS * len(self.pairs))
        context, turn = cell.locator.context(clock), self.number % self.pairs.shape[1]
        self.number += 1
        heard = self.pairs[:, turn : turn + 1] if self.probing.receive_sweep else self.pairs
        slot = cell.guard.sweep_slots(context, heard[:, 0]).repeat(heard.shape[1], axis=1)
        clock.env.process(self._send(context, heard.ravel(), slot[:, None]))

    def _send(self, context: Context, heard: Ints, slot: Ints) -> Process:
        """`slot[episode, 1, entry]` is each heard beam's place in the burst."""
        cell, clock, frame = self.cell, self.cell.clock, self.cell.csi.frame
        start_ns, present, timed = clock.now_ns, cell.links.present, self.probing.free_slots
        listening = present if self.reported else present & ~cell.links.connected
        beams = np.where(listening[..., None], heard, -1)
        sent_ns = start_ns + frame.ssb_ns[slot] if timed else start_ns
        # The error is keyed one nanosecond on, or a probe at this instant would share it.
        level_db, unheard = yield from cell.measure(
            beams, sent_ns, start_ns + 1, self.probing.ssb_elements, Phase.SWEEP
        )
        done_ns = start_ns + frame.sweep_done_ns * timed
        if timed:
            yield clock.at(done_ns, Phase.REPORT)
        if cell.access:
            cell.access.hear(start_ns, heard, slot, np.where(unheard, np.nan, level_db))
        if not self.reported:
            return
        cell.ledger.add("ssb_reports", clock.now_ns, present.sum(axis=1))
        cell.ledger.add("ssb_measured", clock.now_ns, present.sum(axis=1) * len(heard))
        arrives = cell.reaches(start_ns) & ~cell.reporter.lost(start_ns + 1)
        level_db, weaker, named = cell.reporter.form(level_db, unheard, arrives)
        due_ns, unnamed = done_ns + cell.report_delay_ns, named < 0
        cell.diaries["sweeps"].add(
            *(clock.now_ns, start_ns, due_ns),
            np.where(unnamed, -1, heard[named]),
            np.where(unnamed, np.nan, np.take_along_axis(level_db, named, axis=-1)),
            np.take_along_axis(weaker, named, axis=-1),
        )
        beams = np.where(np.isnan(level_db), -1, beams)
        cell.carry(Report(context, context.time_s, beams, level_db, weaker), start_ns, due_ns)
