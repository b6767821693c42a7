"""What `tracker` hands to its filters: scaled reports, the users' locations, and constants."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Report

F32 = np.float32
Records = NDArray[Any]  # an array with named fields
OneRecord = Any  # one element of such an array, which a kernel can change in place
MOST_BEAMS = 1024  # in the level filter, a link holds a covariance of beams × beams
LEVEL_LIMIT = 1e3  # the squares of larger levels would swamp single precision

# The columns of `locations[link]`: position in m, a number that tells this user from all others
# in the episode, and velocity in m/s.
X, Y, VISIT, VX, VY = range(5)
LOCATION_COLUMNS = 5


class ScaledReport(NamedTuple):
    """One report. Each array is `[link, entry]`."""

    beams: Ints  # −1 marks an empty entry
    levels: Floats  # relative to the episode's first reading, so that an offset changes nothing
    is_bound: Bools  # the beam is known only to be weaker than its level


def scaled(report: Report, reference_db: Floats, per_db: float) -> ScaledReport:
    """Put a report on the filters' scale. A NaN in `reference_db[episode]` is filled in."""
    episodes, users, _ = report.beams.shape
    beams = report.beams.reshape(episodes * users, -1)
    levels = _relative(beams, report.level_db.reshape(beams.shape), reference_db, per_db)
    if report.weaker is None:
        return ScaledReport(beams, levels, np.zeros(beams.shape, dtype=bool))
    return ScaledReport(beams, levels, report.weaker.reshape(beams.shape))


def for_kernels(model: NamedTuple) -> Records:
    """A model's constants as an array of one record, whose fields a kernel reads by name.

    numba takes 4 µs to pass a long named tuple, and 0.2 µs to pass this.
    """
    return np.array([tuple(model)], [(name, float) for name in model._fields])


@kernel
def _relative(beams: Ints, level_db: Floats, reference_db: Floats, per_db: float) -> Floats:
    levels = np.zeros(beams.shape, F32)
    users = len(beams) // len(reference_db)
    for link in range(len(beams)):
        episode = link // users
        for entry in range(beams.shape[1]):
            if beams[link, entry] < 0:
                continue
            if np.isnan(reference_db[episode]):
                reference_db[episode] = level_db[link, entry]
            level = (level_db[link, entry] - reference_db[episode]) * per_db
            levels[link, entry] = min(max(level, -LEVEL_LIMIT), LEVEL_LIMIT)
    return levels
