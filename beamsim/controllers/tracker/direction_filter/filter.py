"""Where on the codebook's grid each link's strongest path points, and how fast that moves.

A Kalman filter for each axis holds a direction and its rate. It measures the centroid of the
level filter's peak after each report, and what the position map predicts from the user's position
and velocity. In return it tells the level filter how the moving peak changes each beam's level.
`without=course` ignores that.
"""

import math
from typing import NamedTuple

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.tracker.direction_filter.model import (
    TRACK_FIELDS,
    DirectionModel,
    GridAxes,
)
from beamsim.controllers.tracker.direction_filter.peak import (
    add_peak,
    best_ahead,
    find_centroid,
    shortest,
)
from beamsim.controllers.tracker.inputs import (
    F32,
    LOCATION_COLUMNS,
    VISIT,
    VX,
    VY,
    OneRecord,
    Records,
    X,
    Y,
    for_kernels,
)
from beamsim.controllers.tracker.position_map import (
    CENTROID_M,
    SLOPE_X,
    SLOPE_Y,
    FitSettings,
    LocalFits,
    PositionMap,
    plane_at,
)

MAP_PERIOD_S = 0.2  # between two fits to the map
NO_VISIT = -1
MOST_SQUARED_RATE = 25  # a faster path gains no more diffusion
NEW_USER_VARIANCE = 1  # of a direction taken from the map, on top of the map's own
FEW_ENTRIES_VARIANCE = 0.3  # of the map's direction, over the squared number of entries
MAP_GATE = 4  # the map fades out once its squared error passes this many variances
FAST_MAP_VARIANCE = 0.1  # the relative rise in the variance of its rate, for each squared rate
MOST_MAP_ERROR = 9  # in variances: a larger squared error teaches no more
LEAST_MAP_VARIANCE = 0.003
LEAST_REPORT_SHARE = 1e-3  # of an independent measurement


class DirectionState(NamedTuple):
    """All that the filter carries from one report to the next, but for the map."""

    tracks: Records  # [link, axis] of TRACK_FIELDS
    unheard_s: Floats  # [link]: since the last report; infinite until there is a path
    map_variance: Floats  # [episode, axis]: the learnt variance of the map's direction


class DirectionFilter:
    """Follows the paths of all links on `grid[beam, axis]`, and maps their directions."""

    def __init__(
        self, episodes: int, users: int, grid: Floats, wrap: Floats, model: DirectionModel
    ) -> None:
        links = episodes * users
        axes = len(wrap)
        self.constants = for_kernels(model)
        self.axes = GridAxes(grid.T.astype(F32, order="C"), wrap.astype(F32))
        self.state = DirectionState(
            tracks=np.zeros((links, axes), TRACK_FIELDS),
            unheard_s=np.full(links, np.inf),
            map_variance=np.full((episodes, axes), model.first_map_variance),
        )
        fitting = FitSettings(MAP_PERIOD_S, model.map_half_weight_m)
        self.map = PositionMap(episodes, users, fitting, values=axes, fitted=axes)
        self.outlier_steps = np.full(episodes, model.map_outlier_steps)
        self.locations: Floats = np.zeros((links, LOCATION_COLUMNS))
        self.is_located = False

    def reset(self, mask: Bools) -> None:
        """Start these links afresh."""
        self.state.tracks[mask] = 0
        self.state.unheard_s[mask] = np.inf
        self.map.reset(mask)

    def locate(self, awake: Ints, elapsed_s: float, locations: Floats) -> Ints:
        """Take in where the users are. Gives the links whose fits to the map are new."""
        self.locations = locations
        self.is_located = True
        anonymous = locations.copy()
        anonymous[:, VISIT] = NO_VISIT  # so that a link's own entries count, and give its heading
        return self.map.refit(awake, anonymous, elapsed_s, self.outlier_steps)

    def predict(self, awake: Ints, elapsed_s: float) -> Floats:
        """Let time pass. Gives `[link, beam]`: how much the moving peak has changed each level."""
        return _predict(
            self.state, awake, elapsed_s, self.map.fits, self.locations, self.axes, self.constants
        )

    def update(self, heard: Ints, mean: Floats) -> None:
        """Follow the peak of the level filter's `mean`, for the links that have `heard` a beam."""
        estimates = _update(self.state, heard, mean, self.axes, self.constants)
        if self.is_located:
            self.map.add(self.locations, estimates)

    def best_beams(self, links: Ints, mean: Floats, ahead_s: float) -> Ints:
        """The best beam of each of `links` in `ahead_s`, given the level filter's `mean`."""
        return best_ahead(self.state.tracks, links, mean, ahead_s, self.axes, self.constants)


@kernel
def _correct(
    track: OneRecord, with_direction: float, with_rate: float, error: float, variance: float
) -> None:
    """The Kalman update, given an innovation's covariances with the state, value and variance."""
    precision = 1 / variance
    track["direction"] += with_direction * error * precision
    track["rate"] += with_rate * error * precision
    track["direction_variance"] -= with_direction * with_direction * precision
    track["covariance"] -= with_direction * with_rate * precision
    track["rate_variance"] -= with_rate * with_rate * precision


@kernel
def _measure_direction(track: OneRecord, error: float, noise: float) -> None:
    variance = track["direction_variance"]
    _correct(track, variance, track["covariance"], error, variance + noise)


@kernel
def _predict(
    state: DirectionState,
    awake: Ints,
    elapsed_s: float,
    fits: LocalFits,
    locations: Floats,
    axes: GridAxes,
    constants: Records,
) -> Floats:
    model: DirectionModel = constants[0]
    tracks, unheard_s, map_variance = state
    found, _, planes = fits
    coordinates, wrap = axes
    users = len(tracks) // len(map_variance)
    change = np.zeros((len(tracks), coordinates.shape[1]), F32)
    spot = np.empty(coordinates.shape[1], F32)
    decay = math.exp(-elapsed_s / model.rate_time_s)
    travel_s = model.rate_time_s * (1 - decay)
    for link in range(len(unheard_s)):
        unheard_s[link] += elapsed_s
    for link in awake:
        episode = link // users
        here = locations[link]
        if unheard_s[link] == np.inf:
            if found[link]:  # a new user's peak rises where the map has it
                unheard_s[link] = elapsed_s
                for axis in range(len(wrap)):
                    track = tracks[link, axis]
                    track["direction"] = plane_at(planes[link, axis], here[X], here[Y])
                    track["direction_variance"] = NEW_USER_VARIANCE + map_variance[episode, axis]
                    track["rate_variance"] = model.first_rate_variance
                    track["fit_variance"] = np.inf
                add_peak(change[link], tracks[link], 0.0, 1.0, axes, model, spot)
            continue

        add_peak(change[link], tracks[link], 0.0, -1.0, axes, model, spot)
        for axis in range(len(wrap)):
            # The rate is a random walk that decays, and the direction is its integral.
            track = tracks[link, axis]
            squared_rate = min(track["rate"] ** 2, MOST_SQUARED_RATE)
            diffusion = (model.rate_diffusion + model.fast_diffusion * squared_rate) * travel_s
            covariance = track["covariance"]
            rate_variance = track["rate_variance"]
            track["direction"] += travel_s * track["rate"]
            track["rate"] *= decay
            track["direction_variance"] += travel_s * (
                2 * covariance + travel_s * (rate_variance + diffusion / 3)
            )
            track["covariance"] = decay * (covariance + travel_s * (rate_variance + diffusion / 2))
            track["rate_variance"] = decay * decay * rate_variance + diffusion
            track["fit_variance"] = np.inf
            if not found[link]:
                continue

            # The map measures the direction. If it is far off, it may hold another path.
            plane = planes[link, axis]
            track["map_direction"] = plane_at(plane, here[X], here[Y])
            track["fit_variance"] = (
                model.map_variance_per_m2 * plane[CENTROID_M] ** 2
                + FEW_ENTRIES_VARIANCE / found[link] ** 2
            )
            error = shortest(track["map_direction"] - track["direction"], wrap[axis])
            noise = map_variance[episode, axis] + track["fit_variance"]
            noise *= 1 + (error**2 / (MAP_GATE * (noise + track["direction_variance"]))) ** 2
            noise *= max(model.map_time_s / elapsed_s, 1)  # one error lasts for many steps
            _measure_direction(track, error, noise)

            # Its slope along the user's velocity measures the rate.
            rate = plane[SLOPE_X] * here[VX] + plane[SLOPE_Y] * here[VY]
            rate_noise = noise * model.map_rate_variance * (1 + FAST_MAP_VARIANCE * rate**2)
            variance = track["rate_variance"]
            error = rate - track["rate"]
            _correct(track, track["covariance"], variance, error, variance + rate_noise)
        add_peak(change[link], tracks[link], 0.0, 1.0, axes, model, spot)
    return change


@kernel
def _update(
    state: DirectionState, links: Ints, mean: Floats, axes: GridAxes, constants: Records
) -> Floats:
    """Measure the centroids. Gives the map's `estimates[link, (weight, *directions)]`."""
    model: DirectionModel = constants[0]
    tracks, unheard_s, map_variance = state
    wrap = axes.wrap
    users = len(tracks) // len(map_variance)
    estimates = np.zeros((len(tracks), 1 + len(wrap)))
    centroid = np.empty(len(wrap))
    for link in links:
        episode = link // users
        find_centroid(mean, link, axes, model.centroid_softness, centroid)
        squared_steps = 0.0
        for axis in range(len(wrap)):
            steps = shortest(centroid[axis] - tracks[link, axis]["direction"], wrap[axis])
            squared_steps += steps**2
        same_path = unheard_s[link] < np.inf and squared_steps < model.new_path_steps**2
        share = min(max(unheard_s[link] / model.centroid_time_s, LEAST_REPORT_SHARE), 1)
        unheard_s[link] = 0
        estimates[link, 0] = 1.0 if same_path else 0.0

        for axis in range(len(wrap)):
            track = tracks[link, axis]
            estimates[link, 1 + axis] = centroid[axis]
            if not same_path:
                track["direction"] = centroid[axis]
                track["rate"] = 0
                track["direction_variance"] = model.centroid_variance
                track["covariance"] = 0
                track["rate_variance"] = model.first_rate_variance
                continue
            error = shortest(centroid[axis] - track["direction"], wrap[axis])
            _measure_direction(track, error, model.centroid_variance / share)
            if track["fit_variance"] < np.inf:  # learn how good the map is
                variance = map_variance[episode, axis]
                map_error = shortest(centroid[axis] - track["map_direction"], wrap[axis])
                squared_error = min(map_error**2, MOST_MAP_ERROR * variance)
                squared_error *= variance / (variance + track["fit_variance"])
                step = model.map_learning_rate * share
                map_variance[episode, axis] += step * (
                    squared_error + LEAST_MAP_VARIANCE - variance
                )
    return estimates
