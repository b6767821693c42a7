"""The lobe filter's constants, its first guess at a beam's pattern, and its state."""

from typing import NamedTuple

import numpy as np

from beamsim.arrays import Floats, kernel
from beamsim.controllers.tracker.inputs import F32, Records

USUAL_HEIGHT = 7.0  # the model's levels are for a lobe this high, and scale with the site's
LEAST_HEIGHT = 1
LEAST_WIDTH = 0.4  # in steps of the grid
GOLDEN = 0.618034  # steps of this, modulo 1, spread evenly


class LobeModel(NamedTuple):
    """The fitted constants. Angles are in widths of the lobe.

    A lock is a report that fixed the lobe's direction; their count says how well a site is known.
    """

    first_rate_sd: float = 1.1  # of a new user's rate
    acceleration_sd: float = 2.2  # of the change in the rate over a second
    wander_sd: float = 0.15  # and of that in the direction
    width_wander_sd: float = 0.008  # of a particle's relative width, each step
    fading_variance: float = 1.9  # of the height, from one report to the next
    deep_fade: float = 16.0  # how much larger that is in one report out of eight
    height_sd: float = 2.6  # of a link's height about the site's
    height_time_s: float = 5.0  # and how long that deviation lasts
    floor_drift: float = 0.3  # the variance that the floor gains in a second
    restart_chance: float = 0.012  # that the path is somewhere else, each step
    stray_chance: float = 0.45  # that it is where a reading has just rivalled the lobe
    turn_chance: float = 0.15  # that it turns back, each second
    map_share: float = 0.7  # of the new particles, drawn from the map's entries
    map_rate_gain: float = 0.5  # how far the rate moves, each step, to what an exact map implies
    map_power: float = 0.29  # of the map's likelihood, whose errors last for many steps
    noise_learning_rate: float = 0.03
    pattern_learning_rate: float = 0.01
    gain_learning_rate: float = 0.05  # of each beam's own gain
    least_noise_variance: float = 0.15
    residual_variance: float = 0.4  # of the part of a beam's misfit that is real, and not noise
    residual_time_s: float = 0.15  # and how long it lasts
    greed: float = 0.083  # nats that a probe gives up for a dB of level, times 1 + budget
    scout_share: float = 0.026  # of the probes, for each of the budget: they look beyond the lobe
    # A new site gets more of the following, and half as much more after some locks.
    early_height: float = 8.0  # times the variance of the height
    early_height_locks: float = 4.5
    early_scouts: float = 4.9  # times `scout_share`
    early_scouts_locks: float = 9.7
    early_width_sd: float = 0.25  # of the logarithm of a new particle's width
    early_learning: float = 5.6  # times `noise_learning_rate`


# The pattern is a table of the level over the floor, for a height of 1, against the offset.
ENTRIES_PER_WIDTH = 32
SPAN_WIDTHS = 8  # on either side
SIDELOBE_OFFSET = 3.3  # these three are about those of a uniform array
SIDELOBE_SPREAD = 0.8
SIDELOBE_HEIGHT = 0.25
_OFFSET = np.abs(np.linspace(-SPAN_WIDTHS, SPAN_WIDTHS, 2 * SPAN_WIDTHS * ENTRIES_PER_WIDTH + 1))
_MAIN = 0.5 ** (_OFFSET**2)
_SIDE = np.exp(-((_OFFSET - SIDELOBE_OFFSET) ** 2) / SIDELOBE_SPREAD)
FIRST_PATTERN = (_MAIN + SIDELOBE_HEIGHT * _SIDE).astype(F32)
# The noise's variance is doubled half-way down the flanks, and tripled on the sidelobes.
NOISE_PATTERN = (1 + 4 * _MAIN * (1 - _MAIN) + 2 * _SIDE**0.4).astype(F32)


@kernel
def pattern_index(offset: float) -> np.uint32:
    """Where an offset, in widths, falls in a pattern's table."""
    index = F32(offset) * F32(ENTRIES_PER_WIDTH) + F32(SPAN_WIDTHS * ENTRIES_PER_WIDTH + 0.5)
    return np.uint32(min(max(index, F32(0)), F32(2 * SPAN_WIDTHS * ENTRIES_PER_WIDTH)))


# What an episode learns of its site, with the first guesses.
FIRST_SITE = {
    "width": 2.6,
    "height": 6.0,
    "floor": -1.0,
    "floor_variance": 25.0,
    "noise_variance": 4.2,
    "map_variance": 9.0,
    "locks": 0.0,
}
SITE_FIELDS = np.dtype([(name, float) for name in FIRST_SITE])
LINK_FIELDS = np.dtype(
    [
        ("steps", float),  # since its reset
        ("x", float),  # the user's position at the last step
        ("y", float),
        ("map_direction", float),  # what the map predicts, or NaN
        ("floor", float),
        ("peak", float),  # the height in the last report, fading included
        ("stray_direction", float),  # of a reading off the lobe that rivalled it
        ("stray_height", float),  # and its height, or 0
        ("first_probe", float),  # where on the line its first probe goes, from 0 to 1
        ("scout_credit", float),  # a scout is due when this reaches 1
    ]
)

# The columns of `draws[link]`, a step's uniform draws. The first four pick stretches of noise.
DRAW_WIDTH, DRAW_RATE, DRAW_ACCELERATION, DRAW_WANDER = range(4)
DRAW_RESAMPLE, DRAW_SPREAD, DRAW_HYPOTHESES = range(4, 7)
DRAWS = 7
MAP_WEIGHT, MAP_DIRECTION, MAP_RATE = range(3)  # the columns of the estimates that the map stores


class LobeState(NamedTuple):
    """The filter's belief, and the line of beams that it is about."""

    particles: Floats  # [link]: a flat cloud, as `particles.py` lays it out
    links: Records  # [link] of LINK_FIELDS
    residuals: Floats  # [link, beam]: how far recent readings lay above the lobe
    sites: Records  # [episode] of SITE_FIELDS
    patterns: Floats  # [episode, offset]
    gains: Floats  # [episode, beam]: what each beam adds to the height
    grid: Floats  # [beam]: its direction, from 0 to `end`
    end: np.float32
