"""The direction filter's constants and state."""

from typing import NamedTuple

import numpy as np

from beamsim.arrays import Floats


class DirectionModel(NamedTuple):
    """The fitted constants. Directions are in steps of the grid, and rates in steps a second."""

    first_rate_variance: float = 7.3  # of a new path
    rate_diffusion: float = 1.8  # the variance that the rate gains in a second
    fast_diffusion: float = 0.49  # and more, for each unit of the squared rate
    rate_time_s: float = 14.0  # the rate decays with this time constant
    centroid_softness: float = 4.1  # a beam this far below the best counts 1/e in the centroid
    centroid_variance: float = 0.064
    centroid_time_s: float = 0.019  # reports closer together than this count as one
    new_path_steps: float = 2.1  # a centroid further off than this is another path
    peak_height: float = 27.0  # of the moving peak, as a level
    peak_width: float = 0.73
    ridge_weight: float = 2.5  # of the peak's row and column, against 1 for the spot itself
    map_time_s: float = 1.6  # how long an error of the map lasts
    first_map_variance: float = 0.2  # each episode then learns it
    map_learning_rate: float = 0.018
    map_variance_per_m2: float = 0.005  # more, for each squared metre to the map's entries
    map_rate_variance: float = 0.83  # of the map's rate, over that of its direction
    map_half_weight_m: float = 6.4  # an entry this far away counts half
    map_outlier_steps: float = 0.44  # and so does one about this far off the plane


class GridAxes(NamedTuple):
    """The axes of the codebook's grid along which the beams differ."""

    coordinates: Floats  # [axis, beam]
    wrap: Floats  # [axis]: the period of an axis that wraps, or 0


TRACK_FIELDS = np.dtype(
    [
        ("direction", float),
        ("rate", float),
        ("direction_variance", float),
        ("covariance", float),
        ("rate_variance", float),
        ("map_direction", float),  # what the map predicted in the last step
        ("fit_variance", float),  # what few or far entries add to its error; infinite if no map
    ]
)
