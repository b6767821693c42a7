"""Choosing the largest entries, with ties broken at random."""

from typing import Any

import numpy as np

from beamsim.arrays import Floats, Ints, kernel
from beamsim.streams import Keys, Streams, bits_at, next_bits


def top_k(score: Floats, k: int, streams: Streams) -> Ints:
    """The arms with the highest scores.

    Args:
        score: `[*links, arm]`.
        k: How many arms to choose.
        streams: The random numbers that break ties, of shape `[*links]`.

    Returns:
        `[*links, k]`, best first. An arm whose score is NaN is never chosen; −1 fills the places
        left when too few remain.

    Example:
        >>> streams = Streams(seed=1, purpose="example", episodes=1)
        >>> top_k(np.array([[0.2, np.nan, 0.9]]), 3, streams)
        array([[ 2,  0, -1]])
    """
    if score.shape[:-1] != streams.shape:
        raise ValueError(f"scores {score.shape} do not fit streams {streams.shape}")
    chosen = _top_k(score.reshape(-1, score.shape[-1]), k, streams.state)
    return chosen.reshape((*streams.shape, k))


def best(score: Floats, streams: Streams) -> Ints:
    """The arm with the highest score.

    Args:
        score: `[*links, arm]`.
        streams: The random numbers that break ties, of shape `[*links]`.

    Returns:
        `[*links]`, or −1 where every score is NaN.

    Example:
        >>> streams = Streams(seed=1, purpose="example", episodes=1)
        >>> best(np.array([[0.2, 0.9, 0.4]]), streams)
        array([1])
    """
    return top_k(score, 1, streams)[..., 0]


def lead(score: Floats, leader: Ints, streams: Streams) -> Ints:
    """Like `best`, but the present leader keeps its place unless it is beaten.

    Args:
        score: `[*links, arm]`.
        leader: The present one, `[*links]`, or −1 for none.
        streams: The random numbers that break ties, of shape `[*links]`.

    Returns:
        The new leader, `[*links]`.

    Example:
        >>> streams = Streams(seed=1, purpose="example", episodes=1)
        >>> lead(np.array([[0.9, 0.9, 0.4]]), np.array([1]), streams)
        array([1])
    """
    if not score.shape[:-1] == leader.shape == streams.shape:
        raise ValueError(f"scores {score.shape} do not fit streams {streams.shape}")
    flat = _lead(score.reshape(-1, score.shape[-1]), leader.ravel(), streams.state)
    return flat.reshape(streams.shape)


@kernel
def in_order(bits: Any) -> Any:
    """A float64's bits as an integer in the same order, and back. Integer maxima vectorise."""
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@kernel
def _contenders(score: Floats, k: int, arms: Ints) -> int:
    """List, without a branch, the arms that reach the least of the maxima of k parts of `score`.

    The k best are among them. Gives how many it has put in `arms`.
    """
    bar = np.inf
    size = len(score) // k
    for part in range(k):
        most = in_order(np.float64(-np.inf).view(np.int64))
        in_part = score[part * size :]
        for arm in range(size):
            value = -np.inf if np.isnan(in_part[arm]) else in_part[arm]
            most = max(most, in_order(np.float64(value).view(np.int64)))
        bar = min(bar, np.int64(in_order(most)).view(np.float64))
    count = 0
    for arm in range(len(score)):
        arms[np.uint64(count)] = arm
        count += score[arm] >= bar
    return count


@kernel
def _top_k(score: Floats, k: int, state: Keys) -> Ints:
    """Insertion into a sorted short list. Equal scores are ordered by a random ticket each.

    A link's stream moves on by one draw if it has any arm to choose, so that later choices do not
    depend on how the scores that lost were ordered.
    """
    chosen = np.full((len(score), k), -1, dtype=np.int64)
    if k == 0:
        return chosen
    values = np.empty(k)
    tickets = np.empty(k, np.uint64)
    arms = np.empty(score.shape[1], np.int64)
    for link in range(len(score)):
        count = _contenders(score[link], k, arms)
        key = next_bits(state, link) if count else state[link]
        for held in range(count):
            arm = arms[held]
            place = min(held, k)
            value = score[link, arm]
            ticket = bits_at(key, 0, arm)
            while place and (
                value > values[place - 1]
                or (value == values[place - 1] and ticket > tickets[place - 1])
            ):
                if place < k:
                    values[place] = values[place - 1]
                    tickets[place] = tickets[place - 1]
                    chosen[link, place] = chosen[link, place - 1]
                place -= 1
            if place < k:
                values[place] = value
                tickets[place] = ticket
                chosen[link, place] = arm
    return chosen


@kernel
def _lead(score: Floats, leader: Ints, state: Keys) -> Ints:
    result = leader.copy()
    for link in range(len(score)):
        bar = score[link, leader[link]] if leader[link] >= 0 else np.nan
        better = 0
        for arm in range(score.shape[1]):
            better += score[link, arm] > bar
        if better or np.isnan(bar):
            arm = _top_k(score[link : link + 1], 1, state[link : link + 1])[0, 0]
            result[link] = arm if arm >= 0 else leader[link]
    return result


@kernel
def largest(values: Floats, row: int, count: int) -> int:
    """Where the largest of a row's first `count` values lies, in float32. Ties go first."""
    # An argmax does not vectorise, but a maximum of integers does. So each value becomes an
    # integer in the same order, in the upper half of a word whose lower half counts down.
    best = np.int64(-(2**63))
    for at in range(count):
        bits = np.int64(np.float32(values[row, at]).view(np.int32))
        ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
        best = max(best, (ordered << 32) | (count - 1 - at))
    return count - 1 - int(best & 0xFFFFFFFF)
