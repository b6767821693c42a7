"""Exp3 with restarts, and the estimate of variation that can time them."""

from collections.abc import Callable

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.learning.exp3 import Exp3, as_rows
from beamsim.learning.tuning import Real, exp3_gamma, rexp3_batch
from beamsim.streams import Streams


class Rexp3(Exp3):
    """Rexp3 (Besbes, Gur and Zeevi, 2014): Exp3 tuned for a batch, and restarted after each.

    The batch follows from the `variation` budget V of the whole run. With None, V starts at 1 and
    is estimated at each restart, a heuristic with no guarantee: T / t times the sum, over pairs of
    consecutive batches, of the largest change in an arm's mean that exceeds three standard errors,
    kept within 1 / K to T / K. `variation[*batch]` holds the value in use.

    Args:
        streams, arms, rounds, plays: As for `Exp3`.
        variation: V: the sum over rounds of the largest change in an arm's mean, or None.
        schedule: Takes the place of V. It is asked for the length in rounds of each new batch.

    Example:
        >>> learner = Rexp3(Streams(1, "example", 1), arms=2, rounds=1000, variation=1.0)
        >>> learner.batch
        array([112.])
        >>> for _ in range(115):
        ...     arms, chances = learner.draw()
        ...     learner.update(arms, np.where(arms == 1, 0.9, 0.1), chances)
        >>> learner.age  # rounds since the restart
        array([3.])
    """

    def __init__(
        self,
        streams: Streams,
        arms: int,
        rounds: int,
        variation: float | None = None,
        *,
        plays: int = 1,
        schedule: Callable[[], Real] | None = None,
    ) -> None:
        super().__init__(streams, arms, rounds, plays=plays)
        if schedule and variation is not None:
            raise ValueError("give a variation or a schedule, not both")
        self.schedule = schedule or (lambda: rexp3_batch(rounds, arms, self.variation, plays))
        self.first_variation = 1.0 if variation is None else variation
        estimated = variation is None and schedule is None
        self.estimator = _VariationEstimator(self.log_weights.shape) if estimated else None
        self.variation = np.zeros(streams.shape)
        self.batch = np.zeros(streams.shape)
        self.age = np.zeros(streams.shape)
        self.reset(np.ones(streams.shape, dtype=bool))

    def update(self, arms: Ints, rewards: Floats, chances: Floats, elapsed: Real = 1.0) -> None:
        super().update(arms, rewards, chances)
        self.age += elapsed
        if self.estimator:
            _tally(self.estimator.now.reshape(-1, self.arms, 3), as_rows(arms), as_rows(rewards))
        due = self.age >= self.batch - 1e-6
        if due.any():
            if self.estimator:
                rate = self.estimator.close_batch(due, self.age[due])
                estimate = np.clip(self.rounds * rate, 1 / self.arms, self.rounds / self.arms)
                self.variation[due] = np.where(np.isnan(rate), self.variation[due], estimate)
            self._restart(due)

    def reset(self, mask: Bools) -> None:
        self.variation[mask] = self.first_variation
        if self.estimator:
            self.estimator.reset(mask)
        self._restart(mask)

    def _restart(self, mask: Bools) -> None:
        self.log_weights[mask] = self.age[mask] = 0
        np.copyto(self.batch, self.schedule(), where=mask)
        self.gamma[mask] = exp3_gamma(self.batch[mask], self.arms, self.plays)


class _VariationEstimator:
    """Compares each arm's mean reward in one batch with that in the batch before."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.now = np.zeros((*shape, 3))  # count, sum and sum of squares
        self.before = np.zeros_like(self.now)
        self.change = np.zeros(shape[:-1])
        self.rounds = np.zeros(shape[:-1])

    def close_batch(self, mask: Bools, rounds: Floats) -> Floats:
        """The change per round so far for the masked rows; NaN after their first batch."""
        moments = np.stack([self.before[mask], self.now[mask]])  # [batch, row, arm, moment]
        count, total, squares = np.moveaxis(moments, -1, 0)
        seen = (count > 0).all(axis=0)
        count = np.maximum(count, 1)
        mean = total / count
        # The added 1/4, the most that a reward can vary, stops a few equal rewards looking exact.
        error = np.sqrt(((squares - total * mean + 0.25) / count**2).sum(axis=0))
        change = np.abs(mean[1] - mean[0])
        self.change[mask] += np.where(seen & (change > 3 * error), change, 0).max(axis=-1)
        first = self.rounds[mask] == 0
        self.rounds[mask] += rounds
        self.before[mask] = self.now[mask]
        self.now[mask] = 0
        return np.where(first, np.nan, self.change[mask] / self.rounds[mask])

    def reset(self, mask: Bools) -> None:
        self.now[mask] = self.before[mask] = self.change[mask] = self.rounds[mask] = 0


@kernel
def _tally(moments: Floats, arms: Ints, rewards: Floats) -> None:
    for row in range(len(arms)):
        for entry in range(arms.shape[1]):
            if arms[row, entry] >= 0:
                for power in range(3):
                    moments[row, arms[row, entry], power] += rewards[row, entry] ** power
