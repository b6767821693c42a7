"""The constants of `tracker`'s field."""

from typing import NamedTuple


class FieldModel(NamedTuple):
    """Levels are in tenths of `scale_db`: in dB, on a radio channel."""

    spread: float = 8.3  # the deviation of the beams' levels
    reach: float = 1.1  # the steps over which their correlation falls to 1/e
    power: float = 1.3  # of the steps in that fall
    axes: float = 3.3  # the weight of what whole rows and columns share
    own: float = 0.12  # and of what is a beam's own, against 1 for its patch
    drift: float = 0.37  # the turns of the field in a second: how fast it forgets
    motion: float = 0.15  # further drift of the leader's neighbours
    level_drift: float = 75.0  # the variance that the link's level gains in one turn
    lift: float = 45.0  # how far the leader, and beams like it, gain on the rest in one turn
    boresight: float = 6.0  # the fall of the prior from boresight to endfire
    usual: float = 9.5  # its rise for the beams that usually lead on the site
    gain: float = 0.64  # the share of the course's moving peak that the levels tend to show
    gain_spread: float = 1.1  # its deviation
    gain_s: float = 5.1  # and how long that lasts
    depth: float = 26.0  # a reading further below the leader says only that it is that weak
    deep_noise: float = 0.037  # noise grows by this for each squared dB below the leader
    wide_noise: float = 6.0  # the variance of a wide beam about its children's mean power
    noise: float = 3.0  # first guesses at two variances, which each link then learns
    fading: float = 1.8
    learn_noise: float = 0.006  # the step along the gradient of their likelihood
    optimism: float = 1.5  # deviations of bonus, where the probe must also carry the data


# For textbook arms, which may be unrelated and seldom change.
UNRELATED = {"spread": 12.0, "reach": 0.5, "own": 0.28, "drift": 0.04, "motion": 0.066}
UNRELATED |= {"lift": 5.0, "gain_spread": 0.4}
# One that probes one beam for long could not tell these from the beam's own level.
SERVES_PROBE = {"level_drift": 0.0, "fading": 1e-3, "deep_noise": 0.0, "lift": 0.0}
