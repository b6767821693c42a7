"""Top-K/1 of TR 38.843: whether the best beam is among a controller's K predictions.

A controller gives no ranking. Its predictions are taken to be the beam that it serves, and then
the other servable beams of its latest round of probes, in the order in which it named them.
"""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.engine.activity import CellActivity
from beamsim.engine.plan import Plan
from beamsim.results.oracle import BestBeams
from beamsim.source import Block


class Predictions:
    """Counts, over one pass, each link's samples in which a prediction was the best beam."""

    def __init__(self, plan: Plan, links: tuple[int, int]) -> None:
        self.top_k = plan.probing.top_k
        self.servable = int(plan.info.layout.servable.sum())
        self.hits = np.zeros(links)
        self.latest = np.full((*links, plan.budget), -1, np.int16)  # each link's last probes

    def score(self, block: Block, best: BestBeams, played: CellActivity, skip: int) -> None:
        """Add the next Block, whose first `skip` samples are the warm-up."""
        probes = played.rounds["probes"]
        _count(
            played.served,
            np.ascontiguousarray(probes.beam.transpose(2, 0, 1, 3)),
            probes.sample,
            block.mean_snr_db,
            best.mean_db,
            skip,
            self.top_k,
            self.servable,
            self.latest,
            self.hits,
        )


@kernel
def _count(
    served: Ints,
    probed: Ints,  # [round, episode, user, entry]
    round_sample: Ints,
    mean_db: Floats,
    best_db: Floats,
    skip: int,
    top_k: int,
    servable: int,
    latest: Ints,
    hits: Floats,
) -> None:
    entries = latest.shape[2]
    for episode, user in np.ndindex(hits.shape):
        rounds = 0
        for time in range(served.shape[2]):
            while rounds < len(round_sample) and round_sample[rounds] <= time:
                for entry in range(entries):
                    latest[episode, user, entry] = probed[rounds, episode, user, entry]
                rounds += 1
            first = served[episode, user, time]
            if first < 0:  # the next user inherits no probes
                latest[episode, user] = -1
            if first < 0 or time < skip:
                continue
            top_db = best_db[episode, user, time]
            hit = mean_db[episode, user, time, first] >= top_db
            predictions = 1
            for entry in range(entries):
                if hit or predictions == top_k:
                    break
                beam = latest[episode, user, entry]
                if 0 <= beam < servable and beam != first:
                    hit = mean_db[episode, user, time, beam] >= top_db
                    predictions += 1
            hits[episode, user] += hit
