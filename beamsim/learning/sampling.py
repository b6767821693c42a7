"""Drawing several distinct arms by weight, each with a chance that is known exactly.

Arrays are `[row, arm]`, and `state` has one stream for each row.
"""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.streams import Keys, next_bits, to_uniform


@kernel
def capped_chances(weights: Floats, gamma: Floats, plays: int) -> Floats:
    """Share `plays` by weight above an even floor, holding the heaviest at 1 until all fit."""
    arms = weights.shape[1]
    chances = np.zeros(weights.shape)
    for row in range(len(weights)):
        floor = gamma[row] * plays / arms
        scale = 0.0
        for held in range(min(plays + 1, arms)):
            total = 0.0
            most = 0.0
            heaviest = 0
            for arm in range(arms):
                if chances[row, arm] == 0:
                    total += weights[row, arm]
                    if weights[row, arm] > most:
                        most = weights[row, arm]
                        heaviest = arm
            scale = max(plays - held - (arms - held) * floor, 0.0) / total
            if floor + scale * most < 1 - 1e-12:
                break
            chances[row, heaviest] = 1
        for arm in range(arms):
            if chances[row, arm] == 0:
                chances[row, arm] = floor + scale * weights[row, arm]
    return chances


@kernel
def draw_distinct(chances: Floats, plays: int, state: Keys) -> tuple[Ints, Floats]:
    """Systematic sampling (Madow, 1949), shuffled so that the arms' numbering does not matter.

    The chances are laid end to end, and a comb with teeth one apart is dropped on them.
    """
    rows, arms = chances.shape
    drawn = np.empty((rows, plays), dtype=np.int64)
    drawn_chances = np.empty((rows, plays))
    order = np.empty(arms, dtype=np.int64)
    if plays == 0:
        return drawn, drawn_chances
    for row in range(rows):
        for arm in range(arms):
            order[arm] = arm
        tooth = to_uniform(next_bits(state, row))
        edge = 0.0
        found = 0
        for place in range(arms):
            if plays > 1:  # one step of a Fisher–Yates shuffle
                bits = next_bits(state, row) >> np.uint64(32)
                other = place + np.int64(bits * np.uint64(arms - place) >> np.uint64(32))
                order[place], order[other] = order[other], order[place]
            edge += chances[row, order[place]]
            if edge > tooth + found or arms - place == plays - found:  # or rounding fell short
                drawn[row, found] = order[place]
                drawn_chances[row, found] = chances[row, order[place]]
                found += 1
                if found == plays:
                    break
    return drawn, drawn_chances
