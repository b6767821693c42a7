"""Exponential weights over experts whose losses are all seen.

After Bubeck, Introduction to Online Optimization (2011), chapter 2.
"""

import math

import numpy as np

from beamsim.arrays import Bools, Floats, Ints
from beamsim.learning.tuning import Real, hedge_eta
from beamsim.streams import Streams

Shape = int | tuple[int, ...]


class Hedge:
    """Weights in proportion to prior × exp(−η L), where L is each expert's total loss.

    Only the lead of the best expert over each other one is stored, so nothing overflows, and an
    expert whose weight has rounded to zero can still come back.

    Args:
        shape: `[*batch, expert]`, that of the weights and of each round's losses.
        eta: The learning rate, a number or `[*batch]`; see `tuning.hedge_eta`.
        prior: The first weights, a number or `[expert]`.

    Example:
        >>> hedge = Hedge(2, eta=math.log(3))
        >>> hedge.update(np.array([0.0, 1.0]))
        >>> hedge.weights.round(2)
        array([0.75, 0.25])
    """

    def __init__(self, shape: Shape, eta: Real, prior: Real = 1.0) -> None:
        if not np.all(np.isfinite(eta) & (np.asarray(eta) >= 0)):
            raise ValueError(f"eta must be finite and not negative, not {eta}")
        self.behind: Floats = np.zeros(shape)
        self.eta = eta
        self.prior = prior

    @property
    def weights(self) -> Floats:
        """`[*batch, expert]`, summing to 1."""
        weights = self.prior * np.exp(-np.asarray(self.eta)[..., None] * self.behind)
        return weights / weights.sum(axis=-1, keepdims=True)

    def update(self, loss: Floats) -> None:
        """Charge each expert its loss for one round."""
        self.behind += loss
        self.behind -= self.behind.min(axis=-1, keepdims=True)

    def discount(self, factor: Real) -> None:
        """Multiply all past losses by `factor`, a number or `[*batch]`."""
        self.behind *= np.asarray(factor)[..., None]

    def reset(self, mask: Bools) -> None:
        """Start afresh where `mask[*batch]` is set."""
        self.behind[mask] = 0

    def average(self, advice: Floats) -> Floats:
        """The weighted mean `[*batch]` of the experts' `advice`: the play for a convex loss."""
        return np.vecdot(self.weights, advice)

    def draw(self, streams: Streams) -> Ints:
        """Randomized play: one expert `[*batch]`, drawn by weight."""
        edges = self.weights.cumsum(axis=-1)[..., :-1]
        return (edges <= streams.uniform(1)).sum(axis=-1)

    def play(self, losses: Floats) -> Floats:
        """Learn from `losses[*batch, round, expert]`; return the weights held before each round."""
        held = np.empty(losses.shape)
        for turn in range(losses.shape[-2]):
            held[..., turn, :] = self.weights
            self.update(losses[..., turn, :])
        return held


class AnytimeHedge(Hedge):
    """Hedge with no horizon: in round t, η = 2 sqrt(ln(N) / t) applies to all past losses.

    Args:
        shape: `[*batch, expert]`, that of the weights and of each round's losses.

    Example:
        >>> hedge = AnytimeHedge(2)
        >>> hedge.update(np.array([0.0, 1.0]))
        >>> hedge.weights.round(2)
        array([0.76, 0.24])
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, 0.0)
        self.round = np.ones(self.behind.shape[:-1])

    def update(self, loss: Floats) -> None:
        super().update(loss)
        self.round += 1
        self.eta = 2 * np.sqrt(math.log(self.behind.shape[-1]) / self.round)

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        self.round[mask] = 1


class RestartedHedge(Hedge):
    """Hedge tuned for `batch` rounds, and started afresh that often. See `tuning.hedge_batch`.

    Args:
        shape: `[*batch, expert]`, that of the weights and of each round's losses.
        batch: The rounds between restarts.

    Example:
        >>> weights = RestartedHedge(2, batch=2).play(np.array([[0.0, 1.0]] * 3))
        >>> weights[:, 0].round(2)
        array([0.5 , 0.84, 0.5 ])
    """

    def __init__(self, shape: Shape, batch: int) -> None:
        super().__init__(shape, _eta_for(shape, batch))
        self.batch = batch
        self.age = np.zeros(self.behind.shape[:-1], dtype=int)

    def update(self, loss: Floats) -> None:
        super().update(loss)
        self.age += 1
        self.reset(self.age >= self.batch)

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        self.age[mask] = 0


class WindowHedge(Hedge):
    """Hedge on the finite losses of the last `window` rounds, and tuned for that many.

    Args:
        shape: `[*batch, expert]`, that of the weights and of each round's losses.
        window: A number of rounds; see `tuning.hedge_batch`.

    Example:
        >>> weights = WindowHedge(2, window=1).play(np.array([[0.0, 1.0]] * 3))
        >>> weights[:, 0].round(2)
        array([0.5 , 0.91, 0.91])
    """

    def __init__(self, shape: Shape, window: int) -> None:
        super().__init__(shape, _eta_for(shape, window))
        self.recent = np.zeros((window, *self.behind.shape))
        self.oldest = 0

    def update(self, loss: Floats) -> None:
        super().update(loss - self.recent[self.oldest])
        self.recent[self.oldest] = loss
        self.oldest = (self.oldest + 1) % len(self.recent)

    def discount(self, factor: Real) -> None:
        super().discount(factor)
        self.recent *= np.asarray(factor)[..., None]

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        self.recent[:, mask] = 0


def _eta_for(shape: Shape, rounds: int) -> Real:
    if rounds < 1:
        raise ValueError(f"a batch or window needs at least one round, not {rounds}")
    return hedge_eta(rounds, np.atleast_1d(shape)[-1])


def forecast(advice: Floats, outcomes: Floats) -> Floats:
    """The weighted average of the experts' forecasts, under squared error.

    That loss is 1/2-exp-concave, so η = 1/2 keeps regret below `bounds.forecasting`.

    Args:
        advice: The experts' forecasts, `[..., round, expert]`, from 0 to 1.
        outcomes: `[..., round]`, from 0 to 1.

    Returns:
        The forecasts `[..., round]`, each made before its outcome.

    Example:
        >>> forecast(np.array([[0.0, 1.0]] * 3), np.ones(3)).round(2)
        array([0.5 , 0.62, 0.73])
    """
    losses = (advice - outcomes[..., None]) ** 2
    return np.vecdot(Hedge(losses[..., 0, :].shape, eta=0.5).play(losses), advice)


def invest(ratios: Floats) -> Floats:
    """Hedge over assets, under log loss.

    That loss is 1-exp-concave, and η = 1 amounts to buying every asset equally and holding.

    Args:
        ratios: Each round's price over the last, above 0, `[..., round, asset]`.

    Returns:
        The shares of wealth held in each round, `[..., round, asset]`.

    Example:
        >>> invest(np.array([[3.0, 1.0], [1.0, 1.0]]))[1].round(2)
        array([0.75, 0.25])
    """
    return Hedge(ratios[..., 0, :].shape, eta=1.0).play(-np.log(ratios))
