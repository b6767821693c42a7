"""Regret, and how much a sequence moves. Each regret is a running total, one value a round."""

import numpy as np

from beamsim.arrays import Floats, Ints


def expert_regret(loss: Floats, expert_loss: Floats) -> Floats:
    """The learner's total loss so far, less each expert's.

    Args:
        loss: The learner's, `[..., round]`.
        expert_loss: `[..., round, expert]`.

    Returns:
        `[..., round, expert]`.

    Example:
        >>> losses = np.array([[0.0, 1.0], [1.0, 0.0]])
        >>> expert_regret(np.array([0.5, 0.5]), losses)
        array([[ 0.5, -0.5],
               [ 0. ,  0. ]])
    """
    return np.cumsum(np.subtract(loss[..., None], expert_loss, dtype=float), axis=-2)


def static_regret(loss: Floats, expert_loss: Floats) -> Floats:
    """Regret to the best single expert so far.

    Args:
        loss: The learner's, `[..., round]`.
        expert_loss: `[..., round, expert]`.

    Returns:
        `[..., round]`. It may be negative.

    Example:
        >>> losses = np.array([[0.0, 1.0], [1.0, 0.0]])
        >>> static_regret(np.array([0.5, 0.5]), losses)
        array([0.5, 0. ])
    """
    return expert_regret(loss, expert_loss).max(axis=-1)


def dynamic_regret(loss: Floats, comparator_loss: Floats) -> Floats:
    """Regret to a comparator that may move.

    Args:
        loss, comparator_loss: The loss of each, `[..., round]`.

    Returns:
        `[..., round]`.

    Example:
        >>> dynamic_regret(np.array([0.5, 0.5]), np.zeros(2))
        array([0.5, 1. ])
    """
    return np.cumsum(np.subtract(loss, comparator_loss, dtype=float), axis=-1)


def bandit_regret(means: Floats, played: Ints) -> Floats:
    """The summed gap between the best arm's mean and the played arm's.

    Args:
        means: The true ones, `[..., round, arm]`, or `[arm]` if they never change.
        played: The arms, `[..., round]`.

    Returns:
        `[..., round]`.

    Example:
        >>> bandit_regret(np.array([0.25, 0.75]), np.array([0, 1, 0]))
        array([0.5, 0.5, 1. ])
    """
    means = np.broadcast_to(means, (*played.shape, means.shape[-1]))
    if (played < 0).any():
        raise ValueError("every round needs a played arm, counted from 0")
    earned = np.take_along_axis(means, played[..., None], axis=-1)[..., 0]
    return dynamic_regret(-earned, -means.max(axis=-1))


def path_length(points: Floats) -> Floats:
    """P: the Euclidean distance that a point travels.

    Args:
        points: `[..., round, axis]`.

    Returns:
        `[...]`, in the units of the points.

    Example:
        >>> float(path_length(np.array([[0, 0], [3, 4], [3, 0]])))
        9.0
    """
    return np.linalg.norm(np.diff(points, axis=-2), axis=-1).sum(axis=-1)


def variation(means: Floats) -> Floats:
    """V: the sum over rounds of the largest change in any arm's mean.

    Args:
        means: `[..., round, arm]`.

    Returns:
        `[...]`, in the units of the means.

    Example:
        >>> float(variation(np.array([[0.0, 1.0], [0.25, 0.5], [0.25, 0.5]])))
        0.5
    """
    return np.abs(np.diff(means, axis=-2)).max(axis=-1).sum(axis=-1)
