"""The level filter's constants, prior and state."""

from typing import NamedTuple

import numpy as np

from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Floats, Ints
from beamsim.controllers.tracker.inputs import F32, Records


class LevelModel(NamedTuple):
    """The fitted constants. The levels forget their past in a time of 1 / `decay_per_s`."""

    level_sd: float = 8.3  # of the beams' levels about their prior
    correlation_steps: float = 1.1  # their correlation falls to 1/e over this distance
    correlation_power: float = 1.3  # the power of the distance in that fall
    axis_weight: float = 3.3  # of what whole rows and columns share, against 1 for a neighbourhood
    own_weight: float = 0.12  # and of what is a beam's own
    decay_per_s: float = 0.37
    neighbour_drift_per_s: float = 0.15  # more, for the best beam's neighbours, in `level_sd`²
    link_drift: float = 75.0  # the variance that the link's level gains in one decay time
    best_lift: float = 45.0  # the levels decay to this far above the prior, near the best beam
    boresight_lift: float = 6.0  # the fall of the prior from boresight to endfire
    popular_lift: float = 9.5  # its rise for the beams that are usually best on the site
    peak_gain: float = 0.64  # how much of the direction filter's peak the levels tend to show
    peak_gain_sd: float = 1.1
    peak_gain_time_s: float = 5.1  # how long a deviation of that gain lasts
    depth: float = 26.0  # a reading further below the best beam says only that it is that weak
    deep_noise: float = 0.037  # the noise's relative rise for each squared dB below the best beam
    wide_variance: float = 6.0  # of a wide beam about its children's mean power
    first_noise_variance: float = 3.0  # each link then learns these two
    first_fading_variance: float = 1.8
    learning_rate: float = 0.006  # the step along the gradient of their likelihood
    optimism: float = 1.5  # standard deviations of bonus, where the probe must carry the data


def for_unrelated_arms(model: LevelModel) -> LevelModel:
    """The constants for textbook arms, which may be unrelated and seldom change."""
    return model._replace(
        level_sd=12.0,
        correlation_steps=0.5,
        own_weight=0.28,
        decay_per_s=0.04,
        neighbour_drift_per_s=0.066,
        best_lift=5.0,
        peak_gain_sd=0.4,
    )


def for_served_probes(model: LevelModel) -> LevelModel:
    """Drop what a link that probes one beam for long could not tell from that beam's level."""
    return model._replace(link_drift=0.0, first_fading_variance=1e-3, deep_noise=0.0, best_lift=0.0)


LEAST_CORRELATION = 1e-4  # products of tinier floats are slow


class LevelPrior(NamedTuple):
    """What the codebook alone says of the servable beams' levels."""

    mean: Floats  # [beam]
    correlation: Floats  # [beam, beam]
    adjacent: Floats  # [beam, beam]: 1 for neighbours


def prior_of(layout: BeamLayout, axes: Ints, model: LevelModel) -> LevelPrior:
    """The prior on a codebook whose beams differ along these `axes` of its grid."""
    beams = int(layout.servable.sum())
    grid = layout.grid[:beams]
    steps = np.abs(layout.offset(grid[:, None], grid)[..., axes])
    by_axis = np.exp(-((steps / model.correlation_steps) ** model.correlation_power))
    covariance = by_axis.prod(axis=-1) + model.axis_weight * by_axis.sum(axis=-1) / len(axes)
    covariance += model.own_weight * np.eye(beams) + LEAST_CORRELATION
    mean = np.zeros(beams, dtype=F32)
    if layout.u is not None and layout.v is not None:
        mean -= model.boresight_lift * (layout.u**2 + layout.v**2)[:beams]
    return LevelPrior(
        mean=mean,
        correlation=(covariance / covariance[0, 0]).astype(F32),
        adjacent=layout.adjacent[:beams, :beams].astype(F32),
    )


# After one state for each beam come the link's level, the fading and the gain of the moving peak.
EXTRA_STATES = 3
LINK_FIELDS = np.dtype(
    [
        ("noise_variance", float),
        ("fading_variance", float),
        ("readings", float),  # from which those two were learnt
        ("heard", float),  # 1 after the first reading; a reset clears only this
    ]
)


class LevelState(NamedTuple):
    """The filter's belief.

    The covariance of a beam with an extra state is kept only in the extra state's row.
    """

    mean: Floats  # [link, state]
    covariance: Floats  # [link, state, state]
    prior_mean: Floats  # [link, beam]: `LevelPrior.mean`, raised for the site's popular beams
    links: Records  # [link] of LINK_FIELDS
