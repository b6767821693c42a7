"""Projected online gradient descent (Zinkevich, 2003), and the online SVM built on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from beamsim.arrays import Bools, Floats
from beamsim.learning.tuning import Real
from beamsim.learning.weights import Shape

Projection = Callable[[Floats], Floats]
"""Maps points `[..., axis]` to the nearest points of a convex set."""


@dataclass(frozen=True)
class Ball:
    """The points within `radius` of the origin. A call projects points `[..., axis]` onto it.

    Args:
        radius: Above 0.

    Example:
        >>> Ball(1.0)(np.array([3.0, 4.0]))
        array([0.6, 0.8])
    """

    radius: float

    def __call__(self, point: Floats) -> Floats:
        norm = np.sqrt(np.vecdot(point, point))[..., None]
        return point * (self.radius / np.maximum(norm, self.radius))


@dataclass(frozen=True, eq=False)
class Box:
    """The points between two corners. A call projects points `[..., axis]` onto it.

    Args:
        low, high: Numbers, or `[axis]`.

    Example:
        >>> Box(0, 1)(np.array([-2.0, 0.5]))
        array([0. , 0.5])
    """

    low: Real
    high: Real

    def __call__(self, point: Floats) -> Floats:
        return np.minimum(np.maximum(point, self.low), self.high)


@dataclass(frozen=True)
class Simplex:
    """The points that are not negative and sum to 1. A call projects `[..., axis]` onto it.

    Example:
        >>> Simplex()(np.array([1.0, 0.5, -1.0]))
        array([0.75, 0.25, 0.  ])
    """

    def __call__(self, point: Floats) -> Floats:
        excess = np.sort(point, axis=-1)[..., ::-1].cumsum(axis=-1) - 1
        shift = (excess / np.arange(1, point.shape[-1] + 1)).max(axis=-1, keepdims=True)
        return np.maximum(point - shift, 0)


class GradientDescent:
    """x ← project(x − η g), from the point of the set that is nearest to the origin.

    Args:
        shape: `[*batch, axis]`, that of `point`.
        project: A `Ball`, `Box` or `Simplex`, or any other projection onto a convex set.
        eta: The step size, a number or `[*batch]`; see `tuning.gradient_eta`.

    Example:
        >>> descent = GradientDescent(2, Box(-1, 1), eta=0.5)
        >>> descent.update(np.array([1.0, -4.0]))
        >>> descent.point
        array([-0.5,  1. ])
    """

    def __init__(self, shape: Shape, project: Projection, eta: Real) -> None:
        self.project = project
        self.eta = eta
        self.point = project(np.zeros(shape))

    def update(self, gradient: Floats) -> None:
        """Step against a subgradient `[*batch, axis]` of this round's loss at `point`."""
        self.point = self.project(self.point - np.asarray(self.eta)[..., None] * gradient)

    def reset(self, mask: Bools) -> None:
        """Start afresh where `mask[*batch]` is set."""
        start = self.project(np.zeros_like(self.point))
        self.point = np.where(np.asarray(mask)[..., None], start, self.point)


def with_bias(features: Floats) -> Floats:
    """Features extended by a constant 1.

    Args:
        features: `[..., feature]`.

    Returns:
        `[..., feature + 1]`.

    Example:
        >>> with_bias(np.array([2.0, 3.0]))
        array([2., 3., 1.])
    """
    return np.concatenate([features, np.ones_like(features[..., :1])], axis=-1)


def hinge_loss(weights: Floats, features: Floats, labels: Floats) -> Floats:
    """max(0, 1 − y w·x).

    Args:
        weights: `[..., feature + 1]`; the last is the bias.
        features: `[..., feature]`.
        labels: `[...]`, each +1 or −1.

    Returns:
        The loss `[...]`.

    Example:
        >>> hinge_loss(np.array([1.0, 0.0]), np.array([[2.0], [0.5]]), np.array([1.0, -1.0]))
        array([0. , 1.5])
    """
    return np.maximum(0, 1 - labels * np.vecdot(weights, with_bias(features)))


class OnlineSvm:
    """Gradient descent on the hinge loss, with weights and bias held in a ball.

    Args:
        shape: `[*batch, feature]`, that of each round's features.
        radius: Q, the largest norm of the weights and bias.
        eta: The step size. In `tuning.gradient_eta`, G is the largest norm of `with_bias(x)`.

    Example:
        >>> svm = OnlineSvm(1, radius=10, eta=1.0)
        >>> float(svm.update(np.array([2.0]), labels=-1.0))
        1.0
        >>> svm.predict(np.array([[3.0], [-3.0]]))
        array([-1.,  1.])
    """

    def __init__(self, shape: Shape, radius: float, eta: Real) -> None:
        *batch, features = np.atleast_1d(shape)
        self.descent = GradientDescent((*batch, features + 1), Ball(radius), eta)

    @property
    def weights(self) -> Floats:
        """`[*batch, feature + 1]`; the last is the bias."""
        return self.descent.point

    def predict(self, features: Floats) -> Floats:
        """The label `[*batch]`, +1 or −1."""
        return np.where(np.vecdot(self.weights, with_bias(features)) >= 0, 1.0, -1.0)

    def update(self, features: Floats, labels: Floats) -> Floats:
        """Learn one example, and return the hinge loss `[*batch]` that it cost beforehand."""
        loss = hinge_loss(self.weights, features, labels)
        self.descent.update(-np.where(loss > 0, labels, 0)[..., None] * with_bias(features))
        return loss

    def reset(self, mask: Bools) -> None:
        """Start afresh where `mask[*batch]` is set."""
        self.descent.reset(mask)
