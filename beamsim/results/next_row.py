"""The served beam, scored on the row after the one for which it was chosen.

A trace without means is its own truth, so a controller that probes a row has seen the very fading
and measurement error on which it is scored. It has not seen the next row's.
"""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.results.oracle import BestBeams
from beamsim.source import Block


def next_row_loss_db(block: Block, best: BestBeams, served_before: Ints) -> Floats:
    """Each row's loss `[episode, user, time]` on the beam of the row before, or 0 if that is −1."""
    return _loss_db(served_before, block.mean_snr_db, block.unheard_db or 0.0, best.mean_db)


@kernel
def _loss_db(beams: Ints, level_db: Floats, unheard_db: float, best_db: Floats) -> Floats:
    loss_db = np.zeros(beams.shape)
    for episode, user, time in np.ndindex(beams.shape):
        beam = beams[episode, user, time]
        if beam >= 0:
            level = level_db[episode, user, time, beam]
            got_db = unheard_db if np.isnan(level) else level
            loss_db[episode, user, time] = max(float(best_db[episode, user, time] - got_db), 0.0)
    return loss_db
