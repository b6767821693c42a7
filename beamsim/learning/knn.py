"""Votes among the nearest stored points."""

import numpy as np

from beamsim.arrays import Floats, Ints, kernel


def nearest(train_x: Floats, query_x: Floats, k: int) -> tuple[Ints, Floats]:
    """The k nearest points `[*batch, query, k]`, nearest first, and their Euclidean distances.

    `train_x` is `[*batch, point, dimension]` and `query_x` is `[*batch, query, dimension]`. Of two
    points at one distance the earlier counts. Points at infinity are passed over, and −1 fills
    the places left when too few remain.
    """
    if k < 1 or train_x.shape != (*query_x.shape[:-2], train_x.shape[-2], query_x.shape[-1]):
        raise ValueError(f"k = {k}, points {train_x.shape} and queries {query_x.shape} do not fit")
    shape = (*query_x.shape[:-1], k)
    train_x = train_x.reshape(-1, *train_x.shape[-2:])
    query_x = query_x.reshape(-1, *query_x.shape[-2:])
    points, squares = _nearest(train_x, query_x, k)
    return points.reshape(shape), np.sqrt(squares).reshape(shape)


def vote(train_x: Floats, train_labels: Ints, query_x: Floats, k: int, classes: int) -> Ints:
    """Count the labels of the points nearest to each query, by Euclidean distance.

    Args:
        train_x: The stored points, `[*batch, point, dimension]`.
        train_labels: `[*batch, point]`, from 0 to `classes` − 1.
        query_x: `[*batch, query, dimension]`.
        k: The points that vote on each query.
        classes: The number of labels.

    Returns:
        The votes `[*batch, query, class]`.

    Example:
        >>> points = np.array([[0.0], [1.0], [2.0], [9.0]])
        >>> vote(points, np.array([0, 1, 1, 0]), np.array([[0.5]]), k=3, classes=2)
        array([[1, 2]])
    """
    points = nearest(train_x, query_x, k)[0]
    labels = np.take_along_axis(train_labels[..., None, :], points, axis=-1)
    votes = np.zeros((*points.shape[:-1], classes), dtype=np.int64)
    np.add.at(votes, (*np.nonzero(points >= 0)[:-1], labels[points >= 0]), 1)
    return votes


@kernel
def _nearest(train_x: Floats, query_x: Floats, k: int) -> tuple[Ints, Floats]:
    """A plain scan, because a tree would need rebuilding after every round of an online learner."""
    shape = (len(query_x), query_x.shape[1], k)
    points = np.full(shape, -1)
    squares = np.full(shape, np.inf)
    for batch, query in np.ndindex(shape[:2]):
        found = points[batch, query]
        least = squares[batch, query]
        for point in range(train_x.shape[1]):
            square = 0.0
            for axis in range(train_x.shape[2]):
                square += (train_x[batch, point, axis] - query_x[batch, query, axis]) ** 2
            if square < least[k - 1]:
                place = k - 1
                while place and square < least[place - 1]:
                    least[place] = least[place - 1]
                    found[place] = found[place - 1]
                    place -= 1
                least[place] = square
                found[place] = point
    return points, squares
