"""Exponential weights when only the played arms are seen: Exp3 and Exp3.S.

The batch is that of the `streams`. Rewards lie in [0, 1]. An arm of −1 marks an empty entry.
"""

import math
from typing import Any, TypeVar, cast

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.learning.sampling import capped_chances, draw_distinct
from beamsim.learning.tuning import Real, exp3_gamma, exp3s_gamma
from beamsim.streams import Streams

_Array = TypeVar("_Array", bound=np.ndarray[Any, Any])
_LEAST_LOG_WEIGHT = -600  # well short of underflow


class Exp3:
    """Exp3 (Auer, Cesa-Bianchi, Freund and Schapire, 2002), tuned for `rounds`.

    An arm is played with chance p = (1 − γ) w / Σw + γ / K, and then w ← w exp(γ r / (K p)).
    With M `plays` it is Exp3.M (Uchiya, Nakamura and Kudo, 2010): the chances sum to M, γ / K
    becomes Mγ / K, and an arm whose chance would pass 1 is held there and gains no weight.

    Args:
        streams: The random numbers. Their shape is that of the batch.
        arms: K.
        rounds: T, the horizon.
        plays: M, the distinct arms in each draw.
        gamma: The share of exploration. Default: `tuning.exp3_gamma`.

    Example:
        >>> learner = Exp3(Streams(1, "example", 1), arms=2, rounds=500)
        >>> for _ in range(500):
        ...     arms, chances = learner.draw()
        ...     learner.update(arms, np.where(arms == 1, 0.9, 0.1), chances)
        >>> learner.chances().round(1)
        array([[0., 1.]])
    """

    def __init__(
        self,
        streams: Streams,
        arms: int,
        rounds: float,
        *,
        plays: int = 1,
        gamma: float | None = None,
    ) -> None:
        if not 1 <= plays <= arms:
            raise ValueError(f"plays must be from 1 to the {arms} arms, not {plays}")
        if gamma is not None and not 0 < gamma <= 1:
            raise ValueError(f"gamma must be above 0 and at most 1, not {gamma}")
        self.streams = streams
        self.arms = arms
        self.rounds = rounds
        self.plays = plays
        self.log_weights = np.zeros((*streams.shape, arms))  # the largest is kept at 0
        self.gamma = np.full(streams.shape, gamma or exp3_gamma(rounds, arms, plays))

    @property
    def weights(self) -> Floats:
        """`[*batch, arm]`, relative to the heaviest, and never quite 0."""
        return np.exp(np.maximum(self.log_weights, _LEAST_LOG_WEIGHT))

    def chances(self, plays: int | None = None) -> Floats:
        """Each arm's chance `[*batch, arm]` of being among the next draw."""
        plays = self.plays if plays is None else min(plays, self.arms)
        flat = capped_chances(as_rows(self.weights), self.gamma.ravel(), plays)
        return flat.reshape(self.log_weights.shape)

    def draw(self, plays: int | None = None) -> tuple[Ints, Floats]:
        """Distinct arms `[*batch, play]`, and the exact chance that each had of being included."""
        plays = self.plays if plays is None else min(plays, self.arms)
        arms, chances = draw_distinct(as_rows(self.chances(plays)), plays, self.streams.state)
        shape = (*self.streams.shape, plays)
        return arms.reshape(shape), chances.reshape(shape)

    def update(self, arms: Ints, rewards: Floats, chances: Floats, elapsed: Real = 1.0) -> None:
        """Learn the `rewards` of a draw, `elapsed` rounds after the last update.

        An entry with a chance of NaN was seen without being drawn. Such arms trade weight among
        themselves as in Hedge, so that being shown is no advantage over the arms that were not.
        """
        self._reward(arms, rewards, chances)

    def _reward(self, arms: Ints, rewards: Floats, chances: Floats) -> Floats:
        """Raise the weights, and return the logarithm of the factor that rescaled each row."""
        if not arms.shape == rewards.shape == chances.shape or arms.shape[:-1] != self.gamma.shape:
            raise ValueError(f"arms, rewards and chances must each be {self.gamma.shape} × entries")
        eta = self.gamma.ravel() * (self.plays / self.arms)
        return _reward(
            as_rows(self.log_weights), eta, as_rows(arms), as_rows(rewards), as_rows(chances)
        )

    def reset(self, mask: Bools) -> None:
        """Start afresh where `mask[*batch]` is set."""
        self.log_weights[mask] = 0


class Exp3S(Exp3):
    """Exp3.S (same source): each round also adds e Σw / (KT) to every weight, from the old Σw.

    Args:
        streams, arms, rounds, plays: As for `Exp3`.
        segments: S: the stretches of the rounds in each of which one arm is best.
        gamma: The share of exploration. Default: `tuning.exp3s_gamma`.

    Example:
        >>> learner = Exp3S(Streams(1, "example", 1), arms=2, rounds=2000, segments=2)
        >>> for best in [0] * 1000 + [1] * 1000:
        ...     arms, chances = learner.draw()
        ...     learner.update(arms, np.where(arms == best, 0.9, 0.1), chances)
        >>> learner.chances().round(1)
        array([[0.1, 0.9]])
    """

    def __init__(
        self,
        streams: Streams,
        arms: int,
        rounds: float,
        segments: float,
        *,
        plays: int = 1,
        gamma: float | None = None,
    ) -> None:
        gamma = float(exp3s_gamma(rounds, arms, segments, plays)) if gamma is None else gamma
        super().__init__(streams, arms, rounds, plays=plays, gamma=gamma)
        self.alpha = np.full(streams.shape, 1 / rounds)

    def update(self, arms: Ints, rewards: Floats, chances: Floats, elapsed: Real = 1.0) -> None:
        # What each arm is given, in the units to which `_reward` rescales the weights.
        share = math.e * elapsed / self.arms * self.alpha * self.weights.sum(axis=-1)
        share *= np.exp(self._reward(arms, rewards, chances)).reshape(share.shape)
        weights = (self.weights + share[..., None]) / (1 + share[..., None])
        np.log(weights, out=self.log_weights)


def as_rows(array: _Array) -> _Array:
    """`[row, last axis]`, as the kernels take it."""
    return cast(_Array, array.reshape(math.prod(array.shape[:-1]), array.shape[-1]))


@kernel
def _reward(
    log_weights: Floats, eta: Floats, arms: Ints, rewards: Floats, chances: Floats
) -> Floats:
    shift = np.empty(len(arms))
    for row in range(len(arms)):
        before = after = -np.inf  # the log of the total weight of arms shown, not drawn
        for entry in range(arms.shape[1]):
            arm = arms[row, entry]
            gain = eta[row] * rewards[row, entry]
            if arm < 0:
                continue
            if arm >= log_weights.shape[1] or not 0 <= rewards[row, entry] <= 1:
                raise ValueError("each entry needs an arm that exists and a reward from 0 to 1")
            if chances[row, entry] <= 0:
                raise ValueError("an arm that was drawn cannot have had no chance")
            if math.isnan(chances[row, entry]):
                before = np.logaddexp(before, log_weights[row, arm])
                log_weights[row, arm] += gain
                after = np.logaddexp(after, log_weights[row, arm])
            elif chances[row, entry] < 1:
                log_weights[row, arm] += gain / chances[row, entry]
        for entry in range(arms.shape[1]):
            if arms[row, entry] >= 0 and math.isnan(chances[row, entry]):
                log_weights[row, arms[row, entry]] -= after - before
        most = -np.inf
        for arm in range(log_weights.shape[1]):
            most = max(most, log_weights[row, arm])
        for arm in range(log_weights.shape[1]):
            log_weights[row, arm] -= most
        shift[row] = -most
    return shift
