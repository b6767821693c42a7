"""The best that could have been done, which every controller is scored against."""

from dataclasses import dataclass

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.learning.select import in_order
from beamsim.source import Block, SourceInfo


@dataclass(frozen=True)
class BestBeams:
    """`[episode, user, time]`. Best means by mean SNR: no controller could follow fast fading."""

    beam: Ints  # −1 where a trace heard no beam
    mean_db: Floats
    snr_db: Floats  # that beam's sample
    held_total_db: Floats  # the running sum of mean SNR for the best single beam so far


class Oracle:
    """Finds the best servable beam of each sample, Block by Block."""

    def __init__(self, info: SourceInfo, episodes: int) -> None:
        self.total_db = np.zeros((episodes, info.users, int(info.layout.servable.sum())))

    def see(self, block: Block) -> BestBeams:
        """The next Block's best beams."""
        levels = (np.ascontiguousarray(block.mean_snr_db), block.snr_db)
        return BestBeams(*_see(*levels, np.float32(block.unheard_db or 0), self.total_db))


@kernel
def _see(
    mean_db: Floats, snr_db: Floats, unheard_db: np.float32, total_db: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    shape, beams = mean_db.shape[:3], total_db.shape[2]
    best, held_total_db = np.empty(shape, np.int16), np.empty(shape)
    best_mean_db, best_snr_db = np.empty(shape, np.float32), np.empty(shape, np.float32)
    for episode, user in np.ndindex(shape[:2]):
        totals = total_db[episode, user]
        for time in range(shape[2]):
            top = held = -(2**63)
            for beam in range(beams):
                level = mean_db[episode, user, time, beam]
                heard = not np.isnan(level)
                totals[beam] += level if heard else unheard_db
                held = max(held, in_order(np.float64(totals[beam]).view(np.int64)))
                # A float32 leaves the low 29 bits of a float64 free to carry the beam.
                rank = in_order(np.float64(level).view(np.int64)) | 0xFFFF
                top = max(top, rank - beam if heard else -(2**63))
            at = (episode, user, time)
            held_total_db[at] = np.int64(in_order(held)).view(np.float64)
            best[at], best_mean_db[at], best_snr_db[at] = -1, unheard_db, unheard_db
            if top > -(2**63):
                best[at] = beam = 0xFFFF - (top & 0xFFFF)
                best_mean_db[at] = mean_db[episode, user, time, beam]
                if not np.isnan(snr_db[episode, user, time, beam]):
                    best_snr_db[at] = snr_db[episode, user, time, beam]
    return best, best_mean_db, best_snr_db, held_total_db
