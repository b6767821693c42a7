"""How long the best beam stays best, judged from a controller's own reports."""

import math

import numpy as np

from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Report, Setup

FEWEST_SWEEPS = 1.5  # a memory of one sweep or less is all spent on exploring
MOST_SWEEPS = 256.0  # bounds what a sliding window stores when nothing moves
HALF_LIFE = math.log(2) / 2  # of a window, for readings of the same mean age
_STANDARD_ERRORS = 2.5
_LINK = np.dtype([(name, float) for name in ("since_s", "changes", "squares", "steps", "last_db")])


class Dwell:
    """Counts the times that the leading beam is clearly overtaken.

    Each beam has a mean over about half the present `memory_s`. A change counts when a beam's mean
    passes the leader's by 2.5 standard errors, with the noise taken from the leader's successive
    readings. Then dwell = elapsed time / changes, with one change added as a prior.

    `memory_s[episode, user]`, the default for a window or restart period, grows as the root of the
    dwell, as in Garivier and Moulines (2011). Where probing is apart from serving, a long memory
    buys little, and it is 0.6 · sqrt(sweep · dwell). Where the probed beam is served it is theirs:
    2 · sqrt(n ln n) rounds, for a dwell of n rounds. It is at most half the dwell, unless that is
    under 1.5 sweeps. `sweep_s` overrides the sweep time for a rule with fewer arms.
    """

    def __init__(self, setup: Setup, sweep_s: float | None = None) -> None:
        links = setup.shape[:2]
        self.sweep_s = sweep_s or setup.sweep_s
        self.search_s = setup.sweep_s  # finding the best beam at first is not a change
        self.served_round_s = setup.period_s if setup.serves_probe else 0.0
        self.dwell_s, self.memory_s, self.half_life_s = np.empty((3, *links))
        self._leader = np.empty(links, dtype=np.int64)
        self._link = np.empty(links, dtype=_LINK)
        self._beam = np.empty((*setup.shape, 3))  # mean_db, weight, time_s
        self.reset(np.ones(links, dtype=bool))

    def observe(self, report: Report) -> None:
        """Update `dwell_s`, `memory_s` and `half_life_s` in place."""
        state = (self.memory_s, self.dwell_s, self._leader, self._link, self._beam)
        entries = (report.beams, report.level_db, report.weaker, report.measured_at_s)
        _observe(*state, *entries, self.sweep_s, self.search_s, self.served_round_s)
        np.multiply(self.memory_s, HALF_LIFE, out=self.half_life_s)

    def reset(self, mask: Bools) -> None:
        """Forget the links in `mask`."""
        self.memory_s[mask] = FEWEST_SWEEPS * self.sweep_s
        self.dwell_s[mask] = 2 * self.memory_s[mask]
        self.half_life_s[mask] = HALF_LIFE * self.memory_s[mask]
        self._leader[mask], self._beam[mask] = -1, 0
        self._link[mask] = (np.nan, 0, 0, 0, np.nan)


@kernel
def _observe(
    memory_s: Floats,
    dwell_s: Floats,
    leaders: Ints,
    links: np.typing.NDArray[np.void],
    beam_state: Floats,
    beams: Ints,
    level_db: Floats,
    weaker: Bools | None,
    time_s: float,
    sweep_s: float,
    search_s: float,
    served_round_s: float,
) -> None:
    for at in np.ndindex(leaders.shape):
        link, state, leader, rival = links[at], beam_state[at], leaders[at], -1
        for entry in range(beams.shape[2]):
            beam, level = beams[at[0], at[1], entry], level_db[at[0], at[1], entry]
            if beam < 0 or (weaker is not None and weaker[at[0], at[1], entry] and beam != leader):
                continue  # a bound can bring the leader down, but cannot raise a rival
            age_s = max(time_s - state[beam, 2], 0.0)
            weight = 1 + state[beam, 1] * math.exp(-2 * age_s / memory_s[at])
            state[beam, 0] += (level - state[beam, 0]) / weight
            state[beam, 1], state[beam, 2] = weight, time_s
            if beam == leader:
                if not np.isnan(link["last_db"]):
                    link["squares"] += (level - link["last_db"]) ** 2 / 2
                    link["steps"] += 1
                link["last_db"] = level
            elif rival < 0 or state[beam, 0] > state[rival, 0]:
                rival = beam
        if rival >= 0 and leader < 0:
            leaders[at], link["since_s"] = rival, time_s
        if leader < 0:
            continue
        elapsed_s = max(time_s - link["since_s"] - search_s, 0.0)
        if rival >= 0:
            variance = link["squares"] / max(link["steps"], 1.0) if elapsed_s else 0.0
            error = math.sqrt(variance * (1 / state[rival, 1] + 1 / state[leader, 1]))
            if state[rival, 0] - state[leader, 0] > _STANDARD_ERRORS * error + 1e-9:
                leaders[at], link["last_db"] = rival, np.nan
                link["changes"] += elapsed_s > 0
        least_s = FEWEST_SWEEPS * sweep_s
        dwell_s[at] = dwell = float((elapsed_s + 2 * least_s) / (link["changes"] + 1))
        wanted_s = 0.6 * math.sqrt(sweep_s * dwell)
        if served_round_s:
            wanted_s = 2 * math.sqrt(dwell * served_round_s * math.log1p(dwell / served_round_s))
        memory_s[at] = max(min(wanted_s, dwell / 2, MOST_SWEEPS * sweep_s), least_s)
