"""Rounds of CSI-RS probes, chosen by the controller and paid for per user."""

from typing import TYPE_CHECKING

import numpy as np

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.interface import Context, Report
from beamsim.engine.activity import ProbeLog
from beamsim.engine.clock import Phase, Process
from beamsim.engine.nr.frame import Frame

if TYPE_CHECKING:
    from beamsim.engine.nr.cell import NrCell


class CsiRounds:
    """Probes are sent, and charged, for every user present; only connected ones report back."""

    def __init__(self, cell: "NrCell") -> None:
        self.cell, self.probing, self.lots = cell, cell.probing, cell.streams.child("rationing")
        self.frame = Frame(cell.probing, cell.plan)
        self.failed_beam = np.full(cell.guard.links, -1)  # that the controller is yet to hear of
        probing = cell.probing
        self.feeds_back = probing.data_feedback or probing.initial_access or probing.beam_failure
        if self.feeds_back:
            cell.diaries.setdefault("feedback", ProbeLog((*cell.guard.links, 2)))

    def round(self) -> None:
        """Ask the controller for its probes, and start to send them."""
        cell = self.cell
        if not (self.probing.beams or self.feeds_back):
            return
        context = cell.locator.context(cell.clock)
        beams = np.full((*cell.guard.links, cell.plan.budget), -1)
        if self.probing.beams:
            beams = np.where(cell.links.present[..., None], cell.guard.probe(context), -1)
        if self.probing.cell_beams:
            beams = self._rationed(beams, self.probing.cell_beams)
        cell.serve_probed(beams)
        cell.clock.env.process(self._send(context, beams))

    def _rationed(self, beams: Ints, most: int) -> Ints:
        """Every user's first choice, then every second, with the users in random order.

        A fixed rotation could fall in step with a controller's own, and deny the same beams always.
        """
        order = self.lots.uniform_at(np.array([self.cell.clock.now_ns]), 1)[..., 0].argsort(axis=1)
        queue = np.take_along_axis(beams, order, axis=1).swapaxes(1, 2)
        place = (queue >= 0).reshape(len(beams), -1).cumsum(axis=1).reshape(queue.shape)
        granted = np.empty_like(beams)
        np.put_along_axis(granted, order, np.where(place <= most, queue, -1).swapaxes(1, 2), axis=1)
        return granted

    def _send(self, context: Context, beams: Ints) -> Process:
        cell, clock, start_ns = self.cell, self.cell.clock, self.cell.clock.now_ns
        sent_ns: Ints | int = start_ns
        done_ns = start_ns
        if self.probing.free_slots:
            times_ns, done_ns = self.frame.reserve(start_ns - clock.start_ns)
            turn = (beams >= 0).reshape(len(beams), -1).cumsum(axis=1).reshape(beams.shape) - 1
            sent_ns = clock.start_ns + times_ns[turn.clip(0, len(times_ns) - 1)]
            done_ns += clock.start_ns
        extra = self._feedback(start_ns) if self.feeds_back else None
        elements = self.probing.csi_elements
        level_db, unheard = yield from cell.measure(beams, sent_ns, start_ns, elements, Phase.PROBE)
        if done_ns > start_ns:
            yield clock.at(done_ns, Phase.REPORT)
        arrives = cell.reaches(start_ns) & ~cell.reporter.lost(start_ns)
        level_db, weaker, _ = cell.reporter.form(level_db, unheard, arrives)
        when = (clock.now_ns, start_ns, done_ns + cell.report_delay_ns)
        cell.diaries["probes"].add(*when, beams, level_db, weaker)
        entries = [np.where(np.isnan(level_db), -1, beams), level_db, weaker]
        if extra:
            known = (extra[0][..., None] == entries[0][..., None, :]).any(axis=-1)
            known |= np.isnan(extra[1])
            extra = (
                np.where(known, -1, extra[0]),
                np.where(known, np.nan, extra[1]),
                extra[2] & ~known,
            )
            cell.diaries["feedback"].add(*when, *extra)
            entries = [np.concatenate(pair, axis=-1) for pair in zip(entries, extra, strict=True)]
        report = Report(context, context.time_s, entries[0], entries[1], entries[2].copy())
        cell.carry(report, start_ns, when[2])

    def _feedback(self, now_ns: int) -> tuple[Ints, Floats, Bools]:
        """Two entries that cost nothing: the beam in use, and a beam that has failed.

        The base station learns the first from data traffic, if asked to, and always from the
        random access that has just connected a link. A recovery also tells it the second.
        """
        cell, links, serving = self.cell, self.cell.links, self.cell.serving.now
        wanted = links.connected & ((links.informed_ns > now_ns) | self.probing.data_feedback)
        failed = np.where(links.connected & (self.failed_beam != serving), self.failed_beam, -1)
        self.failed_beam[links.connected | ~links.present] = -1
        beams = np.stack([np.where(wanted, serving, -1), np.full_like(serving, -1)], axis=-1)
        elements = self.probing.csi_elements if self.probing.estimation_error else 0
        level_db, unheard = cell.measurement.read(cell.clock, beams, now_ns + 2, elements)
        weaker = np.zeros(beams.shape, dtype=bool) if unheard is None else unheard
        beams[..., 1], weaker[..., 1] = failed, failed >= 0
        level_db[..., 1] = np.where(failed >= 0, self.probing.failure_db, np.nan)
        return beams, level_db, weaker
