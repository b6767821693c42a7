"""A contextual bandit that learns which beam covers which place."""

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.bandits.landmarks import NEAREST, Landmarks
from beamsim.controllers.common.readings import Readings, ServedBeam, Weighting
from beamsim.controllers.common.rewards import ScaledSettings
from beamsim.controllers.common.serving import Serving, ServingSettings
from beamsim.controllers.interface import Context, Controller, Ranges, Report, Setup
from beamsim.learning.linucb import LinUCB
from beamsim.learning.select import top_k

_BEAM_FEATURES = 3
_REFERENCE_ROUNDS = 320  # in which the reference falls by scale_db


class LinUcbSettings(ScaledSettings, ServingSettings):
    """LinUCB on position, velocity and the last good beam.

    One ridge regression a beam, shared by an episode's users and kept across resets:
    index = xᵀM⁻¹b + alpha · sqrt(xᵀM⁻¹x). The features x are a constant; whether the beam is the
    last good one, and how near to it; and weights on the landmarks nearest to where the user will
    be, given its velocity, when the decision holds. Landmarks are placed as users explore, so
    that each beam can learn any patch of the site. Without positions only the first three are
    used. The reward is 1 + (level − reference) / scale_db, and at least −1; the reference is the
    link's strongest report, falling slowly, so that a lost link does not reward its poor beams.
    Li, Chu, Langford and Schapire (2010).
    """

    alpha: float = Field(1.0, ge=0, description="The weight of exploration.")
    landmarks: int = Field(
        32, ge=NEAREST + 1, le=256, description="The most places that describe the site."
    )

    def ranges(self, setup: Setup) -> Ranges:
        return super().ranges(setup) | {"alpha": (0.1, 3.0), "landmarks": (8, 32)}

    def build(self, setup: Setup) -> Controller:
        return BeamLinUCB(setup, self)


class BeamLinUCB:
    def __init__(self, setup: Setup, settings: LinUcbSettings) -> None:
        self.setup = setup
        self.alpha = settings.alpha
        self.scale_db = settings.scale(setup)
        self.fall_db_per_s = self.scale_db / (_REFERENCE_ROUNDS * setup.period_s)
        self.peak_db = np.full((setup.episodes, setup.users, 1), np.nan)  # as it was at time 0
        places = settings.landmarks if setup.has_position else 0
        self.landmarks = Landmarks(setup.episodes, places) if places else None
        self.model = LinUCB(setup.episodes, setup.layout.count, _BEAM_FEATURES + places)
        self.episode = np.repeat(np.arange(setup.episodes), setup.users)
        self.readings = Readings(
            setup, Weighting(2 * setup.period_s, self.scale_db / setup.sweep_s)
        )
        self.last_good = ServedBeam(setup)
        self.serving = Serving(setup, settings)
        distance = setup.layout.distance
        parts = (np.ones_like(distance), np.eye(len(distance)), np.exp(-(distance**2) / 8))
        self.beam_features = np.stack(parts, axis=-1, dtype=np.float32)  # [last good, beam, 3]

    def _features(self, context: Context, ahead_s: float) -> tuple[Floats, Ints]:
        """`x[link, beam, n]`, and which features those are."""
        links = len(self.episode)
        beams = self.setup.layout.count
        n = _BEAM_FEATURES + (NEAREST if self.landmarks else 0)
        x = np.empty((links, beams, n), np.float32)
        used = np.tile(np.arange(n), (links, 1))
        x[..., :_BEAM_FEATURES] = self.beam_features[self.last_good.beam.ravel()]
        if self.landmarks and context.position_m is not None and context.velocity_mps is not None:
            which, weight = self.landmarks.near(context.position_m + ahead_s * context.velocity_mps)
            used[:, _BEAM_FEATURES:] = _BEAM_FEATURES + which.reshape(links, NEAREST)
            x[..., _BEAM_FEATURES:] = weight.reshape(links, 1, NEAREST)
        return x, used

    def _index(self, context: Context, ahead_s: float, alpha: float) -> Floats:
        x, used = self._features(context, ahead_s)
        return self.model.index(self.episode, x, alpha, used).reshape(self.setup.shape)

    def _rewards(self, report: Report) -> Floats:
        level_db = report.levels(self.scale_db) + self.fall_db_per_s * report.measured_at_s
        self.peak_db = np.fmax(self.peak_db, np.fmax.reduce(level_db, axis=-1, keepdims=True))
        return np.maximum(1 + (level_db - self.peak_db) / self.scale_db, -1)

    def probe(self, context: Context, budget: int) -> Ints:
        return top_k(self._index(context, 0.0, self.alpha), budget, self.setup.streams)

    def observe(self, report: Report) -> None:
        if self.landmarks and report.context.position_m is not None:
            heard = report.beams.max(axis=-1) >= 0
            for episode, landmark in self.landmarks.visit(report.context.position_m, heard):
                self.model.drop_feature(episode, _BEAM_FEATURES + landmark)
        x, used = self._features(report.context, 0.0)
        flat = (len(x), -1)
        rewards = self._rewards(report).reshape(flat)
        self.model.update(self.episode, x, report.beams.reshape(flat), rewards, used)
        self.readings.observe(report, self.last_good.beam)
        self.last_good.choose(self.readings.score_db)
        self.serving.observe(report)

    def serve(self, context: Context) -> Ints:
        # A decision holds for one period, so it aims at the middle of that time.
        return self.serving.choose(lambda: self._index(context, self.setup.period_s / 2, 0.0))

    def reset(self, mask: Bools) -> None:
        site_db = np.fmin.reduce(self.peak_db, axis=1, keepdims=True)  # a modest first guess
        self.peak_db = np.where(mask[..., None], site_db, self.peak_db)
        for part in (self.readings, self.last_good, self.serving):
            part.reset(mask)
