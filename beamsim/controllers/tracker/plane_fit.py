"""A robust least-squares plane through a few weighted points."""

import math

import numpy as np

from beamsim.arrays import Floats, kernel
from beamsim.controllers.tracker.inputs import F32

POINT_X, POINT_Y, POINT_WEIGHT, POINT_VALUE = range(4)  # the rows of `points`
MEDIAN_CANDIDATES = 8
TOLERANCES = (1.5, 0.75)  # in the first pass and the second, as multiples of `outlier_scale`
RIDGE = 0.03  # shrinks a slope that the points cannot support, such as across a lane
LEAST_RIDGE_M2 = 1e-3


@kernel
def fit_plane(
    points: Floats, count: int, outlier_scale: float
) -> tuple[float, float, float, float]:
    """Fit the first `count` of `points[row, point]` by reweighted least squares.

    A point about `outlier_scale` off the plane counts half (Cauchy weights). Gives the value at
    x = y = 0, the slopes in x and y, and the distance from there to the points' centroid.
    """
    median = F32(0)  # roughly: the best of a few candidates
    least_deviation = F32(np.inf)
    for candidate in range(0, count, 1 + count // MEDIAN_CANDIDATES):
        value = points[POINT_VALUE, candidate]
        deviation = F32(0)
        for point in range(count):
            deviation += abs(points[POINT_VALUE, point] - value)
        if deviation < least_deviation:
            median = value
            least_deviation = deviation

    intercept = slope_x = slope_y = mean_x = mean_y = F32(0)
    for multiple in TOLERANCES:
        tolerance = F32(multiple * outlier_scale)
        total = sum_x = sum_y = sum_z = sum_xx = sum_xy = sum_yy = sum_xz = sum_yz = F32(0)
        for point in range(count):
            x = points[POINT_X, point]
            y = points[POINT_Y, point]
            z = points[POINT_VALUE, point] - median
            residual = (z - intercept - slope_x * x - slope_y * y) / tolerance
            weight = points[POINT_WEIGHT, point] / (F32(1) + residual * residual)
            total += weight
            sum_x += weight * x
            sum_y += weight * y
            sum_z += weight * z
            sum_xx += weight * x * x
            sum_xy += weight * x * y
            sum_yy += weight * y * y
            sum_xz += weight * x * z
            sum_yz += weight * y * z
        mean_x = sum_x / total
        mean_y = sum_y / total
        mean_z = sum_z / total
        var_x = sum_xx / total - mean_x**2
        var_y = sum_yy / total - mean_y**2
        cov_xy = sum_xy / total - mean_x * mean_y
        cov_xz = sum_xz / total - mean_x * mean_z
        cov_yz = sum_yz / total - mean_y * mean_z
        ridge = RIDGE * (var_x + var_y) + LEAST_RIDGE_M2
        determinant = (var_x + ridge) * (var_y + ridge) - cov_xy * cov_xy
        slope_x = F32(((var_y + ridge) * cov_xz - cov_xy * cov_yz) / determinant)
        slope_y = F32(((var_x + ridge) * cov_yz - cov_xy * cov_xz) / determinant)
        intercept = mean_z - slope_x * mean_x - slope_y * mean_y
    centroid_m = math.sqrt(mean_x**2 + mean_y**2)
    return float(median + intercept), float(slope_x), float(slope_y), centroid_m
