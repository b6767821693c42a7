"""Beam failure detection (TS 38.321, 5.17), and link failure if recovery outlasts T310."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from beamsim.engine.activity import LinkState
from beamsim.engine.clock import Phase, to_ns

if TYPE_CHECKING:
    from beamsim.engine.nr.access import RandomAccess
    from beamsim.engine.nr.cell import NrCell


class FailureDetection:
    """Once a period, a beam in use whose mean SNR is below `failure_db` gives an instance.

    Each instance restarts a timer, whose expiry clears the count. An instance that comes just as
    the timer expires still counts with those before it.
    """

    def __init__(self, cell: "NrCell", access: "RandomAccess") -> None:
        self.cell, self.access, self.probing = cell, access, cell.probing
        self.instances = np.zeros(cell.guard.links, dtype=int)
        self.quiet = np.zeros(cell.guard.links, dtype=int)  # periods since the last instance
        signals_ms = min(self.probing.ssb_period_ms, cell.plan.period_s * 1e3)
        signals_ms = signals_ms if self.probing.beams else self.probing.ssb_period_ms
        self.period_ns = to_ns((self.probing.failure_period_ms or max(signals_ms, 2)) / 1e3)
        cell.clock.every(self.period_ns / 1e9, Phase.MONITOR, self._check)

    def _check(self) -> None:
        cell, links, probing = self.cell, self.cell.links, self.probing
        now_ns, serving = cell.clock.now_ns, cell.serving.now
        instance = links.connected & ~(cell.mean_db(serving) >= probing.failure_db)
        self.quiet = np.where(instance, 0, self.quiet + 1)
        kept = links.connected & (links.since_ns <= now_ns - self.period_ns)
        self.instances *= kept & (self.quiet < probing.failure_timer_periods)
        self.instances += instance
        if (failed := self.instances >= probing.failure_count).any():
            cell.csi.failed_beam[failed] = serving[failed]
            links.enter(failed, LinkState.RECOVERY)
            expiry_ns = now_ns + to_ns(probing.link_failure_ms / 1e3)
            cell.clock.call_at(expiry_ns, Phase.MONITOR, partial(self._expire, now_ns))

    def _expire(self, failed_ns: int) -> None:
        links = self.cell.links
        if (lost := (links.state == LinkState.RECOVERY) & (links.since_ns == failed_ns)).any():
            self.access.abandon(lost)
            links.enter(lost, LinkState.LOST)
