"""Stochastic approximation: finding a root, or a linear model, from noisy observations."""

import numpy as np

from beamsim.arrays import Bools, Floats
from beamsim.learning.tuning import Real
from beamsim.learning.weights import Shape


class RobbinsMonro:
    """x ← x − (gain / t^power) y, where y is a noisy value at x of a rising function (1951).

    Args:
        shape: That of the batch, and so of `point`, `estimate` and each value.
        gain: A number or `[*batch]`. The best is one over the slope at the root.
        power: How fast the steps shrink.

    Example:
        >>> mean = RobbinsMonro(())
        >>> for sample in (2.0, 4.0, 9.0):
        ...     mean.update(mean.point - sample)
        >>> float(mean.estimate)
        5.0
    """

    def __init__(self, shape: Shape, gain: Real = 1.0, power: float = 1.0) -> None:
        self.gain = gain
        self.power = power
        self.point = np.zeros(shape)
        self.round = np.zeros(shape)

    @property
    def estimate(self) -> Floats:
        """The best guess at the root. The next observation belongs at `point`."""
        return self.point.copy()

    def update(self, value: Floats) -> None:
        """Learn from the function's noisy value at `point`."""
        self.round += 1
        self.point -= self.gain / self.round**self.power * value

    def reset(self, mask: Bools) -> None:
        """Start afresh where `mask` is set."""
        self.point[mask] = self.round[mask] = 0


class PolyakAveraging(RobbinsMonro):
    """Robbins–Monro with the longer steps t^(−2/3), reporting the mean iterate (Polyak, 1990).

    Args:
        shape, gain, power: As for `RobbinsMonro`.

    Example:
        >>> root = PolyakAveraging(())
        >>> for _ in range(1000):
        ...     root.update(2 * (root.point - 3))
        >>> round(float(root.estimate), 1)
        3.0
    """

    def __init__(self, shape: Shape, gain: Real = 1.0, power: float = 2 / 3) -> None:
        super().__init__(shape, gain, power)
        self.mean = np.zeros(shape)

    @property
    def estimate(self) -> Floats:
        return self.mean.copy()

    def update(self, value: Floats) -> None:
        super().update(value)
        self.mean += (self.point - self.mean) / self.round

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        self.mean[mask] = 0


class Lms:
    """Least mean squares, w ← w + η (y − w·x) x (Widrow and Hoff, 1960).

    Args:
        shape: `[*batch, feature]`, that of the weights and of each round's features.
        eta: The step size, a number or `[*batch]`; see `tuning.lms_eta`.

    Example:
        >>> lms = Lms(2, eta=0.5)
        >>> float(lms.update(np.array([1.0, 0.0]), target=4.0))
        4.0
        >>> lms.weights
        array([2., 0.])
    """

    def __init__(self, shape: Shape, eta: Real) -> None:
        self.weights = np.zeros(shape)
        self.eta = eta

    def predict(self, features: Floats) -> Floats:
        """w·x, `[*batch]`."""
        return np.einsum("...i,...i", self.weights, features)

    def update(self, features: Floats, target: Floats) -> Floats:
        """Learn one example, and return the error `[*batch]` that was made on it beforehand."""
        error = target - self.predict(features)
        self.weights += (self.eta * error)[..., None] * features
        return error

    def reset(self, mask: Bools) -> None:
        """Start afresh where `mask[*batch]` is set."""
        self.weights[mask] = 0
