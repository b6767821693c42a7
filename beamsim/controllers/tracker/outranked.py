"""Keeps a filter from serving a beam that report after report has left out for a stronger one."""

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Report, Setup

TIMES_IN_A_ROW = 2  # once may be noise


class Outranked:
    """For `[episode, user, beam]`: how often in a row a beam was left out, when, and for which."""

    def __init__(self, setup: Setup) -> None:
        self.servable = setup.layout.servable
        self.holds_s = setup.delay_s + setup.period_s
        if setup.swept is not None:
            self.holds_s += setup.swept_s
        self.times = np.zeros(setup.shape, dtype=np.int64)
        self.when_s = np.zeros(setup.shape)
        self.stronger = np.zeros(setup.shape, dtype=np.int64)

    def observe(self, report: Report) -> None:
        """Take in a report."""
        state = (self.times, self.when_s, self.stronger)
        entries = (report.beams, report.level_db)
        _observe(state, entries, report.weaker, self.servable, report.measured_at_s)

    def replace(self, beams: Ints, now_s: float) -> Ints:
        """`beams[episode, user]`, with each that was just outranked replaced by the stronger."""
        return _replace((self.times, self.when_s, self.stronger), beams, now_s - self.holds_s)

    def reset(self, mask: Bools) -> None:
        """Forget the links in `mask`."""
        self.times[mask] = 0


@kernel
def _observe(
    state: tuple[Ints, Floats, Ints],
    entries: tuple[Ints, Floats],
    weaker: Bools | None,
    servable: Bools,
    time_s: float,
) -> None:
    times, when_s, stronger = state
    beams, level_db = entries
    for episode, user in np.ndindex(beams.shape[:2]):
        strongest = -1
        strongest_db = -np.inf
        for entry in range(beams.shape[2]):
            beam = beams[episode, user, entry]
            if beam >= 0 and not (weaker is not None and weaker[episode, user, entry]):
                times[episode, user, beam] = 0
                if servable[beam] and level_db[episode, user, entry] > strongest_db:
                    strongest = beam
                    strongest_db = level_db[episode, user, entry]
        if strongest < 0:
            continue
        for entry in range(beams.shape[2]):
            beam = beams[episode, user, entry]
            if beam >= 0 and weaker is not None and weaker[episode, user, entry]:
                times[episode, user, beam] += 1
                when_s[episode, user, beam] = time_s
                stronger[episode, user, beam] = strongest


@kernel
def _replace(state: tuple[Ints, Floats, Ints], beams: Ints, since_s: float) -> Ints:
    times, when_s, stronger = state
    served = beams.copy()
    for episode, user in np.ndindex(beams.shape):
        place = (episode, user, beams[episode, user])
        if times[place] >= TIMES_IN_A_ROW and when_s[place] >= since_s:
            served[episode, user] = stronger[place]
    return served
