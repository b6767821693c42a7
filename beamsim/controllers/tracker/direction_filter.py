"""`tracker`'s course: where on the codebook's grid each link's path is, and where it is going.

A Kalman filter for each axis holds a place and a rate. It is told the centre of the field's peak
after each report, and what the site's map makes of the user's position and velocity. In return it
tells the field how a peak that moved with it would change each beam's level.
"""

import math
from typing import NamedTuple

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.tracker.position_map import (
    AWAY_M,
    SLOPE_X,
    SLOPE_Y,
    VISIT,
    VX,
    VY,
    SiteMap,
    X,
    Y,
    mapped,
)
from beamsim.learning.select import largest

F32 = np.float32
PLACE, RATE, PP, PR, RR, MAPPED, DOUBT = range(7)  # of `state[link, axis]`; PP to RR: covariance
Axes = tuple[Floats, Floats]  # each beam's place `[axis, beam]`, and where each axis wraps, or 0
LOOK_S = 0.2  # between two looks at the site's notes
PEAK_DEPTH = 15.0  # beams this far below the leader are no part of its peak


class CourseModel(NamedTuple):
    """The course's constants. Places are in steps of the grid, and doubts are variances."""

    speed: float = 7.3  # the doubt of a new path's rate
    acceleration: float = 1.8  # the doubt that the rate gains in a second
    agility: float = 0.49  # and more, for each unit of its square
    steady_s: float = 14.0  # how long a rate lasts
    softness: float = 4.1  # a beam this far below the leader counts 1/e as much in the centre
    centre_doubt: float = 0.064  # of that centre
    centre_s: float = 0.019  # reports closer together than this count as one
    jump: float = 2.1  # a centre further off than this is another path
    height: float = 27.0  # of the moving peak
    width: float = 0.73
    axes: float = 2.5  # the weight of its row and column, against 1 for its patch
    map_s: float = 1.6  # how long an error of the map lasts
    map_doubt: float = 0.2  # the first guess, which each episode then learns
    learn_map: float = 0.018
    map_away: float = 0.005  # more doubt for each squared metre to the notes
    map_rate: float = 0.83  # the doubt of the map's rate, over that of its place
    map_near_m: float = 6.4  # a note this far away counts half
    map_width: float = 0.44  # and so does one about this far off the plane


class Course:
    """`state[link, axis]`, and the site's map, which notes the place on each axis."""

    def __init__(
        self, episodes: int, users: int, grid: Floats, wrap: Floats, model: CourseModel
    ) -> None:
        self.model, self.axes = model, (grid.T.astype(F32, order="C"), wrap.astype(F32))
        self.state = np.zeros((episodes * users, len(wrap), 7))
        self.unheard_s = np.full(episodes * users, np.inf)  # infinite until there is a path
        self.map = SiteMap(episodes, users, len(wrap), len(wrap))
        self.map_doubt = np.full((episodes, len(wrap)), model.map_doubt)
        self.widths = np.full(episodes, model.map_width)
        self.whereabouts: Floats | None = None

    def reset(self, mask: Bools) -> None:
        """Start these links afresh."""
        self.state[mask], self.unheard_s[mask] = 0, np.inf
        self.map.reset(mask)

    def look(self, awake: Ints, elapsed_s: float, whereabouts: Floats) -> Ints:
        """Tell it where the users are. Gives the links that have looked at the map anew."""
        self.whereabouts, stranger = whereabouts, whereabouts.copy()
        stranger[:, VISIT] = -1  # so that it sees its own notes too, which give the way ahead
        return self.map.look(awake, stranger, elapsed_s, LOOK_S, self.widths, self.model.map_near_m)

    def advance(self, awake: Ints, elapsed_s: float) -> Floats:
        """Let time pass, and give `[link, beam]`: how that has changed the peak."""
        self.unheard_s += elapsed_s
        where = np.zeros((len(self.state), 5)) if self.whereabouts is None else self.whereabouts
        seen = (self.map.known, self.map.planes, self.map_doubt, where)
        return _advance(self.state, awake, self.unheard_s, *seen, elapsed_s, self.axes, self.model)

    def observe(self, awake: Ints, levels: Floats, heard: Bools) -> None:
        """Follow the peak of `levels[link, beam]`, for the links that have `heard` something."""
        own = (self.state, awake[heard[awake]], self.unheard_s, self.map_doubt)
        beliefs = _observe(*own, levels, self.axes, self.model)
        if self.whereabouts is not None:
            self.map.add(self.whereabouts, beliefs)

    def leaders(self, links: Ints, levels: Floats, ahead_s: float) -> Ints:
        """The best of `levels[link, beam]` some time from now. Its last column is the gain."""
        return _leaders(self.state, links, levels, ahead_s, self.axes, self.model)


@kernel
def _shortest(steps: float, wrap: float) -> float:
    return steps - wrap * math.floor(steps / wrap + 0.5) if wrap else steps


@kernel
def _add_peak(
    levels: Floats,
    state: Floats,
    ahead_s: float,
    gain: float,
    axes: Axes,
    patch: Floats,
    model: CourseModel,
) -> None:
    """Add to one link's levels a bell about its place, and along its row and column."""
    grid, wrap = axes
    whole = gain * model.height / (1 + model.axes)
    part, narrow = F32(whole * model.axes / len(wrap)), F32(0.5 / model.width**2)
    patch[:] = whole
    for axis in range(len(wrap)):
        place, period = F32(state[axis, PLACE] + ahead_s * state[axis, RATE]), wrap[axis]
        turns = F32(1) / period if period else F32(0)
        for beam in range(len(patch)):
            steps = grid[axis, beam] - place
            steps -= period * np.floor(steps * turns + F32(0.5))
            q = steps * steps * narrow
            bell = F32(1) / (F32(1) + q * (F32(1) + q * F32(0.5)))
            patch[beam] *= bell
            levels[beam] += part * bell
    for beam in range(len(patch)):
        levels[beam] += patch[beam]


@kernel
def _leaders(
    state: Floats, links: Ints, levels: Floats, ahead_s: float, axes: Axes, model: CourseModel
) -> Ints:
    beams = axes[0].shape[1]
    out, then, patch = (
        np.empty(len(links), np.int64),
        np.empty((1, beams), F32),
        np.empty(beams, F32),
    )
    ahead_s = model.steady_s * (1 - math.exp(-ahead_s / model.steady_s))
    for answer, link in enumerate(links):
        for beam in range(beams):
            then[0, beam] = levels[link, beam]
        gain = min(levels[link, -1], 2.0)
        if ahead_s > 0 and gain > 0:
            _add_peak(then[0], state[link], 0.0, -gain, axes, patch, model)
            _add_peak(then[0], state[link], ahead_s, gain, axes, patch, model)
        out[answer] = largest(then, 0, beams)
    return out


@kernel
def _update(s: Floats, row: int, error: float, doubt: float) -> None:
    """One axis's filter takes in a reading of its PLACE or its RATE."""
    p, r = s[PP + row], s[PR + row]
    precision = 1 / (s[PP + 2 * row] + doubt)
    s[PLACE] += p * error * precision
    s[RATE] += r * error * precision
    s[PP] -= p * p * precision
    s[PR] -= p * r * precision
    s[RR] -= r * r * precision


@kernel
def _advance(
    state: Floats,
    awake: Ints,
    unheard_s: Floats,
    known: Ints,
    planes: Floats,
    map_doubt: Floats,
    whereabouts: Floats,
    elapsed_s: float,
    axes: Axes,
    model: CourseModel,
) -> Floats:
    grid, wrap = axes
    shift, patch = np.zeros((len(state), grid.shape[1]), F32), np.empty(grid.shape[1], F32)
    kept = math.exp(-elapsed_s / model.steady_s)
    step_s = model.steady_s * (1 - kept)
    for link in awake:
        episode, here = link * len(map_doubt) // len(state), whereabouts[link]
        if unheard_s[link] == np.inf:
            if known[link]:  # a new user's peak rises where the map has it
                for axis in range(len(wrap)):
                    s, unheard_s[link] = state[link, axis], elapsed_s
                    s[PLACE], s[DOUBT] = mapped(planes, link, axis, here[X], here[Y]), np.inf
                    s[PP], s[RR] = 1 + map_doubt[episode, axis], model.speed
                _add_peak(shift[link], state[link], 0.0, 1.0, axes, patch, model)
            continue
        _add_peak(shift[link], state[link], 0.0, -1.0, axes, patch, model)
        for axis in range(len(wrap)):
            s = state[link, axis]
            push = (model.acceleration + model.agility * min(s[RATE] ** 2, 25)) * step_s
            s[PLACE], s[RATE] = s[PLACE] + step_s * s[RATE], kept * s[RATE]
            s[PP] += step_s * (2 * s[PR] + step_s * (s[RR] + push / 3))
            s[PR] = kept * (s[PR] + step_s * (s[RR] + push / 2))
            s[RR], s[DOUBT] = kept * kept * s[RR] + push, np.inf
            if known[link]:
                plane = planes[link, axis]
                s[MAPPED] = mapped(planes, link, axis, here[X], here[Y])
                s[DOUBT] = model.map_away * plane[AWAY_M] ** 2 + 0.3 / known[link] ** 2
                error = _shortest(s[MAPPED] - s[PLACE], wrap[axis])
                doubt = map_doubt[episode, axis] + s[DOUBT]
                doubt *= 1 + (error**2 / (4 * (doubt + s[PP]))) ** 2  # it may name another path
                doubt *= max(model.map_s / elapsed_s, 1)
                _update(s, PLACE, error, doubt)
                rate = plane[SLOPE_X] * here[VX] + plane[SLOPE_Y] * here[VY]
                _update(s, RATE, rate - s[RATE], doubt * model.map_rate * (1 + 0.1 * rate**2))
        _add_peak(shift[link], state[link], 0.0, 1.0, axes, patch, model)
    return shift


@kernel
def _centre(levels: Floats, link: int, axes: Axes, softness: float, centre: Floats) -> None:
    """Fill `centre` with the weighted place of the beams around the leader."""
    grid, wrap = axes
    leader, total, least = (
        largest(levels, link, grid.shape[1]),
        0.0,
        math.exp(-PEAK_DEPTH / softness),
    )
    bar = levels[link, leader] - F32(PEAK_DEPTH)
    centre[:] = 0
    for beam in range(grid.shape[1]):
        if levels[link, beam] <= bar:
            continue
        squares = 0.0
        for axis in range(len(wrap)):
            squares += _shortest(grid[axis, beam] - grid[axis, leader], wrap[axis]) ** 2
        if squares < 2.5:
            weight = math.exp((levels[link, beam] - levels[link, leader]) / softness) - least
            total += weight
            for axis in range(len(wrap)):
                centre[axis] += weight * _shortest(
                    grid[axis, beam] - grid[axis, leader], wrap[axis]
                )
    for axis in range(len(wrap)):
        centre[axis] = grid[axis, leader] + centre[axis] / total


@kernel
def _observe(
    state: Floats,
    links: Ints,
    unheard_s: Floats,
    map_doubt: Floats,
    levels: Floats,
    axes: Axes,
    model: CourseModel,
) -> Floats:
    """Gives `[link, (trust, each axis's place)]` for the map."""
    wrap = axes[1]
    beliefs, centre = np.zeros((len(state), len(wrap) + 1)), np.empty(len(wrap))
    for link in links:
        episode, squares = link * len(map_doubt) // len(state), 0.0
        _centre(levels, link, axes, model.softness, centre)
        for axis in range(len(wrap)):
            squares += _shortest(centre[axis] - state[link, axis, PLACE], wrap[axis]) ** 2
        beliefs[link, 0] = same_path = unheard_s[link] < np.inf and squares < model.jump**2
        share, unheard_s[link] = min(max(unheard_s[link] / model.centre_s, 1e-3), 1), 0
        for axis in range(len(wrap)):
            s, beliefs[link, 1 + axis] = state[link, axis], centre[axis]
            if not same_path:
                s[PLACE], s[RATE] = centre[axis], 0
                s[PP], s[PR], s[RR] = model.centre_doubt, 0, model.speed
                continue
            _update(
                s, PLACE, _shortest(centre[axis] - s[PLACE], wrap[axis]), model.centre_doubt / share
            )
            if s[DOUBT] < np.inf:
                doubt = map_doubt[episode, axis]
                miss = min(_shortest(centre[axis] - s[MAPPED], wrap[axis]) ** 2, 9 * doubt)
                miss *= doubt / (doubt + s[DOUBT])
                map_doubt[episode, axis] += model.learn_map * share * (miss + 0.003 - doubt)
    return beliefs
