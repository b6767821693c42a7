"""Beam failure detection (TS 38.321, 5.17), and link failure if recovery outlasts T310."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from beamsim.engine.activity import LinkState
from beamsim.engine.clock import Clock, Phase, to_ns
from beamsim.engine.nr.access import RandomAccess
from beamsim.engine.nr.links import Links
from beamsim.engine.nr.plan import NrPlan
from beamsim.engine.nr.receiver import Receiver
from beamsim.engine.timeline import Timeline

LEAST_CHECK_MS = 2  # TS 38.213, 6


@dataclass(kw_only=True)
class FailureDetection:
    """Once a period, a beam in use whose mean SNR is below `failure_db` gives an instance.

    Each instance restarts a timer, whose expiry clears the count. An instance that comes just as
    the timer expires still counts with those before it.
    """

    plan: NrPlan
    clock: Clock
    links: Links
    serving: Timeline
    receiver: Receiver
    access: RandomAccess

    def __post_init__(self) -> None:
        self.period_ns = to_ns(_check_period_ms(self.plan) / 1e3)
        self.instances = np.zeros(self.links.shape, dtype=int)
        self.quiet_periods = np.zeros(self.links.shape, dtype=int)  # since the last instance

    def check(self) -> None:
        """Count this period's instances, and start the recovery of links that have enough."""
        links = self.links
        probing = self.plan.probing
        now_ns = self.clock.now_ns
        serving = self.serving.now
        instance = links.connected & ~self.receiver.carries_control(serving)
        self.quiet_periods = np.where(instance, 0, self.quiet_periods + 1)
        stayed_connected = links.connected & (links.since_ns <= now_ns - self.period_ns)
        timer_runs = self.quiet_periods < probing.failure_timer_periods
        self.instances *= stayed_connected & timer_runs
        self.instances += instance
        failed = self.instances >= probing.failure_count
        if failed.any():
            links.failed_beam[failed] = serving[failed]
            links.set_state(failed, LinkState.RECOVERY)
            expiry_ns = now_ns + to_ns(probing.link_failure_ms / 1e3)
            self.clock.call_at(expiry_ns, Phase.MONITOR, partial(self._t310_expires, now_ns))

    def _t310_expires(self, failed_ns: int) -> None:
        lost = (self.links.state == LinkState.RECOVERY) & (self.links.since_ns == failed_ns)
        if lost.any():
            self.access.abandon(lost)
            self.links.set_state(lost, LinkState.LOST)


def _check_period_ms(plan: NrPlan) -> float:
    """As set, or else the shortest period of the reference signals."""
    if plan.probing.failure_period_ms:
        return plan.probing.failure_period_ms
    signal_ms: float = plan.probing.ssb_period_ms
    if plan.probing.beams:
        signal_ms = min(signal_ms, plan.period_s * 1e3)
    return max(signal_ms, LEAST_CHECK_MS)
