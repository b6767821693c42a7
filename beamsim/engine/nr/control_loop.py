"""The control loop where links can be down: stale reports and stale orders are dropped."""

import numpy as np

from beamsim.arrays import Ints
from beamsim.controllers.interface import Report
from beamsim.engine.clock import Clock
from beamsim.engine.control_loop import ControlLoop
from beamsim.engine.controller_guard import ControllerGuard
from beamsim.engine.nr.links import Links
from beamsim.engine.positioning import Positioning
from beamsim.engine.settings import Probing


class NrControlLoop(ControlLoop):
    """Lasts for one pass, as `links` does."""

    def __init__(
        self,
        probing: Probing,
        clock: Clock,
        guard: ControllerGuard,
        positioning: Positioning,
        links: Links,
    ) -> None:
        super().__init__(probing, clock, guard, positioning)
        self.links = links

    def decide(self, report: Report, sent_ns: int, *, instant: bool) -> None:
        """A report does not outlive the connection that it was measured on."""
        links = self.links
        now_ns = self.clock.now_ns
        stale = links.since_ns > sent_ns
        if stale.any():
            report.beams[stale] = -1
            report.level_db[stale] = np.nan
            if report.weaker is not None:
                report.weaker[stale] = False
        not_heard_from = links.connected & (links.first_report_ns > now_ns)
        if not_heard_from.any():
            links.first_report_ns[not_heard_from & (report.beams >= 0).any(axis=-1)] = now_ns
        super().decide(report, sent_ns, instant=instant)

    def apply(self, beams: Ints, ordered_ns: int, from_ns: int) -> None:
        """An order counts only if the controller had heard from the link since it connected."""
        obeys = self.links.connected & (self.links.first_report_ns <= ordered_ns)
        super().apply(np.where(obeys, beams, self.serving.now), ordered_ns, from_ns)
