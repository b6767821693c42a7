"""Each beam's latest reading, and the beam in use."""

import math

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Report, Setup
from beamsim.learning.select import best, lead


def places_of(beams: Ints) -> tuple[Ints, ...]:
    """An index into `[episode, user, beam]` for each entry of `beams` that is not −1."""
    present = beams >= 0
    return (*np.nonzero(present)[:2], beams[present])


def note_answers(latest_s: Floats, report: Report) -> None:
    """Raise `latest_s[episode, user, beam]` to the report's time, for each beam that it covers."""
    _raise_to(latest_s, report.beams, report.measured_at_s)


@kernel
def _raise_to(latest_s: Floats, beams: Ints, time_s: float) -> None:
    for episode, user, entry in np.ndindex(beams.shape):
        beam = beams[episode, user, entry]
        if beam >= 0 and not latest_s[episode, user, beam] > time_s:
            latest_s[episode, user, beam] = time_s


class Readings:
    """`level_db` and `heard_s` for `[episode, user, beam]`; the level is NaN until first heard.

    A new reading is blended with the old, which has the weight exp(−its age / smooth_s). A reading
    older than the one held is passed over. A bound lowers a level that was heard, at least to
    the bound. It gives no level to a beam never heard, and makes no reading younger.

    `score_db` ranks the beams by level less `ageing_db_per_s` × age. It is the level plus that rate
    × `heard_s`, which differs from the aged level by the same amount for every beam.
    """

    def __init__(self, setup: Setup, smooth_s: float = 0.0, ageing_db_per_s: float = 0.0) -> None:
        self.smooth_s = float(smooth_s)
        self.ageing_db_per_s = float(ageing_db_per_s)
        self.scale_db = setup.scale_db
        self.level_db = np.full(setup.shape, np.nan)
        self.score_db = np.full(setup.shape, np.nan)
        self.heard_s = np.full(setup.shape, -np.inf)

    def observe(self, report: Report) -> None:
        """Take in a report."""
        _record(
            self.level_db,
            self.score_db,
            self.heard_s,
            report.beams,
            report.levels(self.scale_db),
            report.level_db,
            report.weaker,
            report.measured_at_s,
            self.smooth_s,
            self.ageing_db_per_s,
        )

    def reset(self, mask: Bools) -> None:
        """Forget the links in `mask`."""
        self.level_db[mask] = np.nan
        self.score_db[mask] = np.nan
        self.heard_s[mask] = -np.inf


class Incumbent:
    """The beam in use: random at first, then replaced only by one that scores higher."""

    def __init__(self, setup: Setup) -> None:
        self.streams = setup.streams.child("serve")
        self.servable = setup.layout.servable
        self.any_wide = not self.servable.all()
        self.beam = np.empty(setup.shape[:2], dtype=np.int64)
        self.reset(np.ones(setup.shape[:2], dtype=bool))

    def choose(self, score: Floats) -> Ints:
        """The beams `[episode, user]` to serve, given scores that are NaN where unknown."""
        if self.any_wide:
            score = np.where(self.servable, score, np.nan)
        self.beam = lead(score, self.beam, self.streams)
        return self.beam

    def reset(self, mask: Bools) -> None:
        """Give the links in `mask` a random beam."""
        drawn = best(np.where(mask[..., None] & self.servable, 0.0, np.nan), self.streams)
        self.beam = np.where(mask, drawn, self.beam)


@kernel
def _record(
    level_db: Floats,
    score_db: Floats,
    heard_s: Floats,
    beams: Ints,
    new_db: Floats,
    bound_db: Floats,
    weaker: Bools | None,
    time_s: float,
    smooth_s: float,
    ageing_db_per_s: float,
) -> None:
    for episode, user, entry in np.ndindex(beams.shape):
        place = (episode, user, beams[episode, user, entry])
        if place[2] < 0 or time_s < heard_s[place]:
            continue
        old = level_db[place]
        new = new_db[episode, user, entry]
        is_bound = weaker is not None and weaker[episode, user, entry]
        if is_bound and not new < old:
            continue
        if smooth_s and not np.isnan(old):
            new += (old - new) * math.exp((heard_s[place] - time_s) / smooth_s)
        if is_bound:
            new = min(new, bound_db[episode, user, entry])
        else:
            heard_s[place] = time_s
        level_db[place] = new
        score_db[place] = new + ageing_db_per_s * heard_s[place]
