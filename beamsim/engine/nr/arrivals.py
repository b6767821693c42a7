"""Users who come and go."""

from typing import TYPE_CHECKING

import numpy as np

from beamsim.arrays import Floats
from beamsim.engine.activity import LinkState
from beamsim.engine.clock import Phase

if TYPE_CHECKING:
    from beamsim.engine.nr.cell import NrCell

FRAME_S = 0.01


class Arrivals:
    """Each link is in use and vacant by turns, for geometric times in whole 10 ms frames.

    The times depend on the seed alone, so that every controller meets the same users. A new user
    takes over the link's trajectory where it has got to.
    """

    def __init__(self, cell: "NrCell", session_s: float) -> None:
        self.cell, self.streams = cell, cell.streams.child("arrivals")
        self.leaves, self.vacant_frames = FRAME_S / session_s, cell.probing.idle_s / FRAME_S
        self.present = self._draw()[..., 2] < cell.probing.presence
        cell.links.enter(~self.present, LinkState.VACANT)
        cell.clock.every(FRAME_S, Phase.ARRIVAL, self._frame)

    def _draw(self) -> Floats:
        return self.streams.uniform_at(np.array([self.cell.clock.now_ns]), 3)[:, :, 0]

    def _frame(self) -> None:
        cell, draws = self.cell, self._draw()
        if cell.clock.now_ns == cell.clock.start_ns:
            return
        if (leaving := cell.links.present & (draws[..., 0] < self.leaves)).any():
            cell.links.enter(leaving, LinkState.VACANT)
            cell.csi.failed_beam[leaving] = -1
            if cell.access:
                cell.access.abandon(leaving)
        if (coming := ~cell.links.present & (draws[..., 1] < 1 / (1 + self.vacant_frames))).any():
            cell.guard.reset(coming, cell.clock.now_ns / 1e9)
            cell.admit(coming)
