"""Which of `tracker`'s two filters answers in each episode, and when the other may sleep."""

import numpy as np

from beamsim.arrays import Bools, Floats
from beamsim.controllers.interface import Setup
from beamsim.controllers.tracker.inputs import Records

LEAD_KEPT = 0.998  # from one report to the next
MOST_LEAD_PER_REPORT = 3

# The lobe filter is the better at a first search of a measured line. Beams with known directions
# tend to be modelled ones, whose deep patterns it predicts better than it serves.
MEASURED_FIRST_LEAD = 1.0
MODELLED_FIRST_LEAD = -10.0
MODELLED_HANDICAP = 0.05  # a report, for each dB of the lobe's height and for each probe
MOST_HANDICAP_PROBES = 4
# There is more handicap, after some probes, for a lobe that takes much of what it reads for noise.
MISFIT_HANDICAP = 6.0  # times the noise's variance over the squared height
MOST_MISFIT_HANDICAP = 2
GRACE_PROBES = 60

CLEAR_LEAD = 10.0  # a filter that is further behind sleeps, to save time
FIRST_AWAKE_STEPS = 80
ASLEEP_STEPS = 450
AWAKE_STEPS = 30


class FilterSelection:
    """`lead[episode]` is the lobe filter's lead over the level filter, in log-likelihood."""

    def __init__(self, setup: Setup, *, lobe_always_leads: bool) -> None:
        is_modelled = setup.layout.u is not None
        first_lead = MODELLED_FIRST_LEAD if is_modelled else MEASURED_FIRST_LEAD
        self.users = setup.users
        self.budget = setup.budget
        self.height_handicap = MODELLED_HANDICAP if is_modelled else 0.0
        self.lead = np.full(setup.episodes, np.inf if lobe_always_leads else first_lead)
        self.asleep = np.zeros(setup.episodes, dtype=bool)  # whether the filter behind sleeps
        self.until_step = np.full(setup.episodes, FIRST_AWAKE_STEPS)  # when that may change
        self.steps = 0

    def lobe_leads(self) -> Bools:
        """`[link]`: whether the lobe filter is ahead."""
        return (self.lead > 0).repeat(self.users)

    def level_sleeps(self) -> Bools:
        """`[link]`: whether the level filter is asleep."""
        return (self.asleep & (self.lead > 0)).repeat(self.users)

    def lobe_sleeps(self) -> Bools:
        """`[link]`: whether the lobe filter is asleep."""
        return (self.asleep & (self.lead < 0)).repeat(self.users)

    def score(self, log_ratio: Floats, sites: Records) -> None:
        """Count a report that the lobe filter predicted better by `log_ratio[link]`."""
        log_ratio = log_ratio.clip(-MOST_LEAD_PER_REPORT, MOST_LEAD_PER_REPORT)
        gain = log_ratio.reshape(-1, self.users).mean(axis=1) - self._handicap(sites)
        self.lead = LEAD_KEPT * self.lead + np.where(self.asleep, 0, gain)

    def step(self) -> Bools:
        """Count a step. Gives `[episode]`: whether a filter has fallen asleep or woken."""
        self.steps += 1
        is_due = self.steps > self.until_step
        changed = is_due & (self.asleep | (np.abs(self.lead) > CLEAR_LEAD))
        if changed.any():
            self.asleep ^= changed
            stay = np.where(self.asleep[changed], ASLEEP_STEPS, AWAKE_STEPS)
            self.until_step[changed] = self.steps + stay
        return changed

    def _handicap(self, sites: Records) -> Floats:
        """What the lobe filter must gain in each report, just to keep its lead."""
        height = sites["height"]
        handicap = self.height_handicap * min(self.budget, MOST_HANDICAP_PROBES) * height
        if self.steps * self.budget > GRACE_PROBES:
            misfit = MISFIT_HANDICAP * sites["noise_variance"] / height**2
            handicap += np.minimum(misfit, MOST_MISFIT_HANDICAP)
        return handicap
