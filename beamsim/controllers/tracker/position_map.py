"""What `tracker` remembers of a site: which way the beam pointed for users who stood there."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beamsim.arrays import Bools, Floats, Ints, kernel

F32 = np.float32
Records = NDArray[Any]
CAPACITY = 2048  # notes in one episode; a new one replaces the oldest
SPACING_M = 0.3  # how far a user moves between two notes
NEAR = 24  # the notes that a local fit aims to use
MOST = 96
REACH_M = (0.5, 15.0)  # the least and the most radius in which it looks for them
RIDGE = 0.03  # shrinks a slope that the notes cannot support, such as across a lane

X, Y, VISIT, VX, VY = range(5)  # the columns of `whereabouts[link]`
TRUST, VALUES = 3, 4  # a note holds X, Y and VISIT, then its trust and its values
LEVEL, SLOPE_X, SLOPE_Y, AWAY_M = range(4)  # a plane, and how far off its notes are centred
VIEW = np.dtype([(name, float) for name in ("noted_x", "noted_y", "reach_m", "wait_s")])


class SiteMap:
    """Each episode's notes, `rows[episode, column, note]`, and what each link last saw of them.

    A link sees `known[link]` notes, listed in `found[link]`, and if they are enough, a plane
    through each of their first few values: `planes[link, value]`.
    """

    def __init__(self, episodes: int, users: int, values: int, fitted: int) -> None:
        links = episodes * users
        self.rows = np.zeros((episodes, VALUES + values, CAPACITY), F32)
        self.count, self.views = np.zeros(episodes, np.int64), np.zeros(links, VIEW)
        self.found, self.known = np.zeros((links, MOST), np.uint32), np.zeros(links, np.int64)
        self.planes = np.zeros((links, fitted, 4))
        self.reset(np.ones(links, bool))

    def reset(self, mask: Bools) -> None:
        """New users have yet to look."""
        self.views[mask], self.known[mask] = (np.inf, np.inf, 3.0, 0.0), 0

    def add(self, whereabouts: Floats, beliefs: Floats) -> None:
        """Note each link's (trust, values...), if it has moved and has any trust."""
        _add(self.rows, self.count, self.views, whereabouts, beliefs)

    def look(
        self,
        links: Ints,
        whereabouts: Floats,
        elapsed_s: float,
        every_s: float,
        widths: Floats,
        near_m: float,
    ) -> Ints:
        """Renew the views of those `links` that have waited `every_s`, and list them.

        A link does not see the notes of its own visit. A note counts less once it is `near_m` away,
        or its episode's width off the plane.
        """
        wait_s = self.views["wait_s"]
        wait_s -= elapsed_s
        due = links[wait_s[links] < 1e-6]
        wait_s[due] = every_s
        seen = (self.views, self.found, self.known, self.planes)
        _look(self.rows, self.count, *seen, due, whereabouts, widths, near_m)
        return due


@kernel
def mapped(planes: Floats, link: int, value: int, x: float, y: float) -> float:
    """A link's plane at some place."""
    plane = planes[link, value]
    return float(plane[LEVEL] + plane[SLOPE_X] * x + plane[SLOPE_Y] * y)


@kernel
def _add(rows: Floats, count: Ints, views: Records, whereabouts: Floats, beliefs: Floats) -> None:
    for link in range(len(views)):
        episode, x, y = link * len(rows) // len(views), whereabouts[link, X], whereabouts[link, Y]
        view = views[link]
        moved = (x - view["noted_x"]) ** 2 + (y - view["noted_y"]) ** 2 > SPACING_M**2
        if moved and beliefs[link, 0] > 0:
            note = count[episode] % CAPACITY
            for column in range(TRUST):
                rows[episode, column, note] = whereabouts[link, column]
            for column in range(beliefs.shape[1]):
                rows[episode, TRUST + column, note] = beliefs[link, column]
            count[episode] += 1
            view["noted_x"], view["noted_y"] = x, y


@kernel
def _look(
    rows: Floats,
    count: Ints,
    views: Records,
    found: Ints,
    known: Ints,
    planes: Floats,
    links: Ints,
    whereabouts: Floats,
    widths: Floats,
    near_m: float,
) -> None:
    close, near = np.zeros(CAPACITY, np.uint8), np.empty((4, MOST), F32)
    for link in links:
        episode, view, here = link * len(rows) // len(views), views[link], whereabouts[link]
        for _ in range(2 if known[link] else 6):
            reach_m = view["reach_m"]
            number = _within(rows[episode], count[episode], here, reach_m, close, found[link])
            better_m = reach_m * ((NEAR + 1) / (number + 1)) ** 0.4
            better_m = min(max(better_m, REACH_M[0]), REACH_M[1])
            if NEAR / 2 < number < NEAR * 2 or better_m == reach_m:
                break
            view["reach_m"] = better_m
        known[link] = number = min(number, MOST) if number > 2 else 0
        for at in range(number):
            note = found[link, at]
            x, y = rows[episode, X, note] - F32(here[X]), rows[episode, Y, note] - F32(here[Y])
            near[0, at], near[1, at] = x, y
            near[2, at] = rows[episode, TRUST, note] / (1 + (x * x + y * y) / near_m**2)
        for value in range(planes.shape[1] if number else 0):
            for at in range(number):
                near[3, at] = rows[episode, VALUES + value, found[link, at]]
            plane = planes[link, value]
            plane[0], plane[1], plane[2], plane[3] = fit(near, number, widths[episode])
            plane[LEVEL] -= plane[SLOPE_X] * here[X] + plane[SLOPE_Y] * here[Y]


@kernel
def _within(
    rows: Floats, count: int, here: Floats, reach_m: float, close: Ints, found: Ints
) -> int:
    """Count other visits' notes within reach, and list the last of them in `found`."""
    x, y, visit, limit = F32(here[X]), F32(here[Y]), F32(here[VISIT]), F32(reach_m**2)
    count, number, words = min(count, CAPACITY), 0, close.view(np.uint64)
    words[min(count // 8, len(words) - 1)] = 0
    for note in range(count):
        near = (rows[X, note] - x) ** 2 + (rows[Y, note] - y) ** 2 < limit
        close[note] = near & (rows[VISIT, note] != visit)
    for word in range((count + 7) // 8):  # most notes are far, so skip eight at a time
        if words[word]:
            for note in range(8 * word, 8 * word + 8):
                if close[note]:
                    found[number % MOST] = note
                    number += 1
    return number


@kernel
def fit(near: Floats, count: int, width: float) -> tuple[float, float, float, float]:
    """A robust plane through `near[(x, y, weight, value), note]`, about x = y = 0."""
    level, least = F32(0), F32(np.inf)
    for candidate in range(0, count, 1 + count // 8):  # start from about the median
        value, misses = near[3, candidate], F32(0)
        for at in range(count):
            misses += abs(near[3, at] - value)
        if misses < least:
            level, least = value, misses
    shift = slope_x = slope_y = mean_x = mean_y = F32(0)
    for tolerance in (F32(1.5 * width), F32(0.75 * width)):
        total = sx = sy = sp = sxx = sxy = syy = sxp = syp = F32(0)
        for at in range(count):
            x, y, p = near[0, at], near[1, at], near[3, at] - level
            miss = (p - shift - slope_x * x - slope_y * y) / tolerance
            w = near[2, at] / (F32(1) + miss * miss)
            total, sx, sy, sp = total + w, sx + w * x, sy + w * y, sp + w * p
            sxx, sxy, syy = sxx + w * x * x, sxy + w * x * y, syy + w * y * y
            sxp, syp = sxp + w * x * p, syp + w * y * p
        mean_x, mean_y, mean = sx / total, sy / total, sp / total
        xx, xy, yy = sxx / total - mean_x**2, sxy / total - mean_x * mean_y, syy / total - mean_y**2
        xp, yp, ridge = (
            sxp / total - mean_x * mean,
            syp / total - mean_y * mean,
            RIDGE * (xx + yy) + 1e-3,
        )
        determinant = (xx + ridge) * (yy + ridge) - xy * xy
        slope_x = F32(((yy + ridge) * xp - xy * yp) / determinant)
        slope_y = F32(((xx + ridge) * yp - xy * xp) / determinant)
        shift = mean - slope_x * mean_x - slope_y * mean_y
    return float(level + shift), float(slope_x), float(slope_y), math.sqrt(mean_x**2 + mean_y**2)
