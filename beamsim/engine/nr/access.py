"""How a link that is down comes up: search the sweep, then random access on the best SSB."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from beamsim.arrays import Bools, Floats, Ints
from beamsim.engine.activity import LinkState
from beamsim.engine.clock import Phase, to_ns
from beamsim.engine.nr.frame import HALF_FRAME_NS

if TYPE_CHECKING:
    from beamsim.engine.nr.cell import NrCell


class RandomAccess:
    """Serves new users, beam failure recovery and links that were lost.

    A user listens to one whole sweep, which takes a burst for each of its receive beams, and picks
    the strongest SSB that it detects. The SSB's place in the burst sets its occasion.
    The base station answers on the best narrow beam under that SSB, which it finds while it
    receives the preamble. If that beam is below `failure_db`, the user starts to search again.
    """

    def __init__(self, cell: "NrCell") -> None:
        self.cell, self.probing, shape = cell, cell.probing, cell.guard.links
        self.ssbs, receive_beams = cell.probing.sweep(cell.plan.info).shape
        self.bursts_needed = receive_beams if self.probing.receive_sweep else 1
        self.bursts, self.best_db = np.zeros(shape, dtype=int), np.full(shape, -np.inf)
        self.beam, self.slot = np.zeros(shape, dtype=int), np.zeros(shape, dtype=int)
        self.due_ns = np.full(shape, -1)  # when the access under way completes
        layout = cell.plan.info.layout
        under = [np.array([beam]) for beam in range(layout.count)]
        for wide in np.flatnonzero(~layout.servable):
            under[wide] = np.flatnonzero(layout.parent == wide)
        widest = max(map(len, under))
        self.under = np.array([np.pad(b, (0, widest - len(b)), constant_values=-1) for b in under])

    def abandon(self, mask: Bools) -> None:
        """Drop the search or access that these links have under way."""
        self.bursts[mask], self.best_db[mask], self.due_ns[mask] = 0, -np.inf, -1

    def hear(self, burst_ns: int, beams: Ints, slot: Ints, level_db: Floats) -> None:
        """Take in a burst: `level_db[episode, user, entry]` for `beams[entry]`."""
        links = self.cell.links
        down = links.present & ~links.connected
        if not down.any():
            return
        links.accrue(down)
        searching = down & (self.due_ns < 0) & (links.since_ns <= burst_ns)
        heard_db = np.nan_to_num(level_db[searching], nan=-np.inf)
        entry, episode = heard_db.argmax(axis=-1), np.nonzero(searching)[0]
        better = heard_db.max(axis=-1) > self.best_db[searching]
        for known, new in (
            (self.best_db, heard_db.max(axis=-1)),
            (self.beam, beams[entry]),
            (self.slot, slot[episode, 0, entry]),
        ):
            known[searching] = np.where(better, new, known[searching])
        self.bursts += searching
        swept = self.bursts == self.bursts_needed
        detected = np.isfinite(self.best_db) & (self.best_db >= self.cell.reporter.floor_db)
        response_ns = self._response_ns()
        self.abandon(swept)
        if (found := swept & detected).any():
            self._start(burst_ns, found, response_ns)

    def _response_ns(self) -> Ints:
        """From each link's occasion until it is up (TS 38.321, 5.1.2).

        Only a recovery with a candidate, whose timer still runs, is free of contention.
        """
        probing, links = self.probing, self.cell.links
        waited_ns = self.cell.clock.now_ns - links.since_ns
        contention_free = (
            (links.state == LinkState.RECOVERY)
            & (waited_ns < to_ns(probing.recovery_timer_ms / 1e3))
            & (self.best_db >= probing.candidate_db)
        )
        return np.where(
            contention_free,
            to_ns(probing.recovery_response_ms / 1e3),
            to_ns(probing.access_response_ms / 1e3),
        )

    def _start(self, burst_ns: int, mask: Bools, response_ns: Ints) -> None:
        cell, probing, clock = self.cell, self.probing, self.cell.clock
        used = np.zeros((len(mask), self.ssbs), dtype=bool)
        used[np.nonzero(mask)[0], self.slot[mask]] = True
        cell.ledger.add("symbols_access", clock.now_ns, probing.rach_symbols * used.sum(axis=1))
        first_ns = max(burst_ns + HALF_FRAME_NS, clock.now_ns)
        occasion_ns = first_ns + self.slot * to_ns(probing.rach_period_ms / 1e3) // self.ssbs
        self.due_ns[mask] = (occasion_ns + response_ns)[mask]
        for due_ns in np.unique(self.due_ns[mask]).tolist():
            clock.call_at(due_ns, Phase.ACCESS, partial(self._complete, due_ns))

    def _complete(self, due_ns: int) -> None:
        cell, clock, mask = self.cell, self.cell.clock, self.due_ns == due_ns
        self.abandon(mask)
        narrow = np.where(mask[..., None], self.under[self.beam], -1)
        level_db = np.nan_to_num(cell.measurement.read(clock, narrow, due_ns + 3)[0], nan=-np.inf)
        beam = np.take_along_axis(narrow, level_db.argmax(axis=-1, keepdims=True), axis=-1)[..., 0]
        mask &= cell.mean_db(beam) >= self.probing.failure_db
        cell.serving.set(clock.now_ns, np.where(mask, beam, cell.serving.now))
        cell.links.enter(mask, LinkState.CONNECTED)
