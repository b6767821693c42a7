"""What `tracker` remembers of a site: the path's direction for users who stood at each position.

Users add entries as they move. A plane fitted to the entries near a user predicts its direction.
"""

from typing import NamedTuple

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.tracker.inputs import F32, VISIT, Records, X, Y
from beamsim.controllers.tracker.plane_fit import (
    POINT_VALUE,
    POINT_WEIGHT,
    POINT_X,
    POINT_Y,
    fit_plane,
)

CAPACITY = 2048  # entries in one episode; a new one replaces the oldest
SPACING_M = 0.3  # how far a user moves between two entries

# The search for nearby entries adapts its radius until it finds about the wanted number.
WANTED_NEARBY = 24
LEAST_NEARBY = 3  # a plane needs as many
MOST_NEARBY = 96
FIRST_RADIUS_M = 3.0
LEAST_RADIUS_M = 0.5
MOST_RADIUS_M = 15.0
RADIUS_EXPONENT = 0.4  # the radius is scaled by (wanted / found) to this power
SEARCH_TRIES = 2
FIRST_SEARCH_TRIES = 6  # for a link that had found nothing
TIME_SLACK_S = 1e-6

# An entry's columns are X, Y and VISIT, then its weight and its values.
WEIGHT = 3
VALUES = 4
# A plane's columns:
INTERCEPT = 0
SLOPE_X = 1
SLOPE_Y = 2
CENTROID_M = 3  # the distance to its entries
LINK_FIELDS = np.dtype(
    [
        ("entry_x", float),  # where the link last added an entry
        ("entry_y", float),
        ("radius_m", float),
        ("wait_s", float),  # until its next fit
    ]
)


class MapEntries(NamedTuple):
    """What each episode has stored."""

    table: Floats  # [episode, column, entry]
    added: Ints  # [episode]: how many so far, which may pass CAPACITY


class LocalFits(NamedTuple):
    """What each link last found near it."""

    found: Ints  # [link]: how many nearby entries, or 0 if too few
    nearby: Ints  # [link, MOST_NEARBY]: their numbers
    planes: Floats  # [link, fitted value, INTERCEPT to CENTROID_M]


class FitSettings(NamedTuple):
    """How often a link fits its planes, and how it weighs the entries."""

    period_s: float
    half_weight_m: float  # an entry this far from the user counts half


class PositionMap:
    """An entry holds `values` numbers, of which the first `fitted` get a plane each."""

    def __init__(
        self, episodes: int, users: int, settings: FitSettings, *, values: int, fitted: int
    ) -> None:
        links = episodes * users
        self.settings = settings
        self.entries = MapEntries(
            table=np.zeros((episodes, VALUES + values, CAPACITY), F32),
            added=np.zeros(episodes, np.int64),
        )
        self.fits = LocalFits(
            found=np.zeros(links, np.int64),
            nearby=np.zeros((links, MOST_NEARBY), np.uint32),
            planes=np.zeros((links, fitted, 4)),
        )
        self.links = np.zeros(links, LINK_FIELDS)
        self.reset(np.ones(links, bool))

    def reset(self, mask: Bools) -> None:
        """Start these links afresh. The entries stay."""
        self.links[mask] = (np.inf, np.inf, FIRST_RADIUS_M, 0.0)
        self.fits.found[mask] = 0

    def add(self, locations: Floats, estimates: Floats) -> None:
        """Store `estimates[link, (weight, *values)]`, if it has weight and the user has moved."""
        _add(self.entries, self.links, locations, estimates)

    def refit(
        self, links: Ints, locations: Floats, elapsed_s: float, outlier_scale: Floats
    ) -> Ints:
        """Fit new planes for those of `links` that are due, and list them.

        A link leaves out the entries of its own visit. An entry that is `outlier_scale[episode]`
        off the plane counts about half.
        """
        period_s, half_weight_m = self.settings
        due = _due(self.links, links, elapsed_s, period_s)
        if len(due):
            _refit(
                self.entries, self.fits, self.links, due, locations, outlier_scale, half_weight_m
            )
        return due


@kernel
def plane_at(plane: Floats, x: float, y: float) -> float:
    """The value of one of `LocalFits.planes` at a position."""
    return float(plane[INTERCEPT] + plane[SLOPE_X] * x + plane[SLOPE_Y] * y)


@kernel
def _add(entries: MapEntries, links: Records, locations: Floats, estimates: Floats) -> None:
    table, added = entries
    users = len(links) // len(table)
    for link in range(len(links)):
        episode = link // users
        last = links[link]
        x = locations[link, X]
        y = locations[link, Y]
        moved = (x - last["entry_x"]) ** 2 + (y - last["entry_y"]) ** 2 > SPACING_M**2
        if moved and estimates[link, 0] > 0:
            entry = added[episode] % CAPACITY
            for column in range(WEIGHT):
                table[episode, column, entry] = locations[link, column]
            for column in range(estimates.shape[1]):
                table[episode, WEIGHT + column, entry] = estimates[link, column]
            added[episode] += 1
            last["entry_x"] = x
            last["entry_y"] = y


@kernel
def _due(links: Records, awake: Ints, elapsed_s: float, period_s: float) -> Ints:
    """Count down every link's wait. List the `awake` ones that it ends for, and restart theirs."""
    for link in range(len(links)):
        links[link]["wait_s"] -= elapsed_s
    due = np.empty(len(awake), np.int64)
    count = 0
    for link in awake:
        if links[link]["wait_s"] < TIME_SLACK_S:
            links[link]["wait_s"] = period_s
            due[count] = link
            count += 1
    return due[:count]


@kernel
def _refit(
    entries: MapEntries,
    fits: LocalFits,
    links: Records,
    due: Ints,
    locations: Floats,
    outlier_scale: Floats,
    half_weight_m: float,
) -> None:
    table, added = entries
    found, nearby, planes = fits
    users = len(found) // len(table)
    flags = np.zeros(CAPACITY, np.uint8)
    points = np.empty((4, MOST_NEARBY), F32)
    for link in due:
        episode = link // users
        here = locations[link]
        for _ in range(SEARCH_TRIES if found[link] else FIRST_SEARCH_TRIES):
            radius_m = links[link]["radius_m"]
            count = _within(table[episode], added[episode], here, radius_m, flags, nearby[link])
            better_m = radius_m * ((WANTED_NEARBY + 1) / (count + 1)) ** RADIUS_EXPONENT
            better_m = min(max(better_m, LEAST_RADIUS_M), MOST_RADIUS_M)
            if WANTED_NEARBY / 2 < count < WANTED_NEARBY * 2 or better_m == radius_m:
                break
            links[link]["radius_m"] = better_m
        if count < LEAST_NEARBY:
            found[link] = 0
            continue
        count = min(count, MOST_NEARBY)
        found[link] = count

        for point in range(count):
            entry = nearby[link, point]
            x = table[episode, X, entry] - F32(here[X])
            y = table[episode, Y, entry] - F32(here[Y])
            falloff = 1 + (x * x + y * y) / half_weight_m**2
            points[POINT_X, point] = x
            points[POINT_Y, point] = y
            points[POINT_WEIGHT, point] = table[episode, WEIGHT, entry] / falloff
        for value in range(planes.shape[1]):
            for point in range(count):
                points[POINT_VALUE, point] = table[episode, VALUES + value, nearby[link, point]]
            at_user, slope_x, slope_y, centroid_m = fit_plane(points, count, outlier_scale[episode])
            planes[link, value, INTERCEPT] = at_user - (slope_x * here[X] + slope_y * here[Y])
            planes[link, value, SLOPE_X] = slope_x
            planes[link, value, SLOPE_Y] = slope_y
            planes[link, value, CENTROID_M] = centroid_m


@kernel
def _within(
    table: Floats, added: int, here: Floats, radius_m: float, flags: Ints, nearby: Ints
) -> int:
    """Count other visits' entries within the radius, and list the last of them in `nearby`.

    Most entries are far. So one pass, which vectorises, sets a byte of `flags` for each entry,
    and a second reads those bytes eight at a time.
    """
    x = F32(here[X])
    y = F32(here[Y])
    visit = F32(here[VISIT])
    limit = F32(radius_m**2)
    stored = min(added, CAPACITY)
    eights = flags.view(np.uint64)
    eights[min(stored // 8, len(eights) - 1)] = 0  # the flags past the last entry
    for entry in range(stored):
        near = (table[X, entry] - x) ** 2 + (table[Y, entry] - y) ** 2 < limit
        flags[entry] = near & (table[VISIT, entry] != visit)
    count = 0
    for eight in range((stored + 7) // 8):
        if eights[eight]:
            for entry in range(8 * eight, 8 * eight + 8):
                if flags[entry]:
                    nearby[count % MOST_NEARBY] = entry
                    count += 1
    return count
