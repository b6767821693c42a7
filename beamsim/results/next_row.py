"""The served beam, scored on the row after the one for which it was chosen.

A trace without means is its own truth, so a controller that probes a row has seen the very fading
and measurement error on which it is scored. It has not seen the next row's.
"""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.results.oracle import BestBeams
from beamsim.source import Block


class NextRow:
    """The sums `[episode, user]` of one pass, whose last row has no next and is left out."""

    def __init__(self, links: tuple[int, int]) -> None:
        self.loss_db = np.zeros(links)
        self.samples = np.zeros(links)
        self.waiting = np.full(links, -1)  # the beam served on the latest row, if that row counts

    def score(self, block: Block, best: BestBeams, served: Ints, skip: int) -> None:
        """Add the next Block, whose first `skip` rows are the warm-up."""
        unheard_db = block.unheard_db or 0.0
        _score(
            served,
            block.mean_snr_db,
            unheard_db,
            best.mean_db,
            skip,
            self.waiting,
            self.loss_db,
            self.samples,
        )


@kernel
def _score(
    served: Ints,
    level_db: Floats,
    unheard_db: float,
    best_db: Floats,
    skip: int,
    waiting: Ints,
    loss_db: Floats,
    samples: Floats,
) -> None:
    for episode, user, time in np.ndindex(served.shape):
        before = waiting[episode, user]
        now = served[episode, user, time]
        if before >= 0 and now >= 0:  # the link has a user on both rows
            level = level_db[episode, user, time, before]
            got_db = unheard_db if np.isnan(level) else level
            loss_db[episode, user] += max(float(best_db[episode, user, time] - got_db), 0.0)
            samples[episode, user] += 1
        waiting[episode, user] = now if time >= skip else -1
