"""The state of every link."""

import numpy as np

from beamsim.arrays import Bools, Ints
from beamsim.engine.activity import Counters, LinkState
from beamsim.engine.clock import Clock
from beamsim.engine.timeline import Timeline

COUNTS = ("accesses", "access_ns", "failures", "recovery_ns", "link_failures")
_COUNTED = {
    LinkState.ACCESS: "accesses",
    LinkState.RECOVERY: "failures",
    LinkState.LOST: "link_failures",
}


class Links:
    """Arrays over `[episode, user]`. Changes of state, and time spent down, go in the ledger."""

    def __init__(self, clock: Clock, ledger: Counters, shape: tuple[int, int]) -> None:
        self.clock, self.ledger = clock, ledger
        self.timeline = Timeline(clock.now_ns, np.full(shape, LinkState.CONNECTED))
        self.connected, self.present = np.ones(shape, dtype=bool), np.ones(shape, dtype=bool)
        self.since_ns = np.full(shape, clock.now_ns)  # when it entered its state
        self.informed_ns = self.since_ns.copy()  # since when the controller has heard of that
        self._accrued_ns = self.since_ns.copy()

    @property
    def state(self) -> Ints:
        """Each link's `LinkState`."""
        return self.timeline.now

    def enter(self, mask: Bools, state: LinkState) -> None:
        """Move some links to a state."""
        now_ns = self.clock.now_ns
        if (mask & self.present & ~self.connected).any():
            self.accrue(mask)
        self._accrued_ns[mask] = now_ns
        self.timeline.set(now_ns, np.where(mask, state, self.state))
        self.connected = self.state == LinkState.CONNECTED
        self.present = self.state != LinkState.VACANT
        self.since_ns[mask], self.informed_ns[mask] = now_ns, np.iinfo(np.int64).max
        if state in _COUNTED:
            self.ledger.add(_COUNTED[state], now_ns, mask.sum(axis=1))

    def accrue(self, mask: Bools) -> None:
        """Count the time that these links have been down, so that one never back still counts."""
        now_ns, state = self.clock.now_ns, self.state
        down_ns = np.where(mask & self.present & ~self.connected, now_ns - self._accrued_ns, 0)
        self.ledger.add("access_ns", now_ns, (down_ns * (state == LinkState.ACCESS)).sum(axis=1))
        self.ledger.add("recovery_ns", now_ns, (down_ns * (state != LinkState.ACCESS)).sum(axis=1))
        self._accrued_ns[mask] = now_ns
