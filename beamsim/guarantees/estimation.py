"""Cases in which a quantity is estimated from noisy observations."""

import numpy as np
from pydantic import Field

from beamsim import learning
from beamsim.guarantees.case import Case, Rounds, Runs
from beamsim.guarantees.curve import Curve
from beamsim.learning import Lms, PolyakAveraging, Rexp3, RobbinsMonro, bounds, tuning
from beamsim.streams import Streams


class Estimation(Case):
    """Finding a root, and fitting a line.

    Robbins–Monro is told the slope at the root, and Polyak averaging is not. LMS has one standard
    normal input. Each starts a distance of 1 from the answer.
    """

    quantity = "mean squared error"
    scale = "log-log"

    runs: Runs = 1000
    rounds: Rounds = 2000
    slope: float = Field(2.0, ge=0.01, le=10, description="h: the slope at the root.")
    deviation: float = Field(0.5, ge=1e-6, le=1e6, description="s: the noise's deviation.")

    def play(self, streams: Streams) -> list[Curve]:
        robbins_monro = RobbinsMonro(streams.shape, 1 / self.slope)
        polyak = PolyakAveraging(streams.shape)
        eta = float(tuning.lms_eta(1.0))
        lms = Lms((*streams.shape, 1), eta)
        estimates = np.empty((3, *streams.shape, self.rounds))
        for turn in range(self.rounds):
            noise = self.deviation * streams.normal()
            feature = streams.normal(1)
            for finder in (robbins_monro, polyak):
                finder.update(self.slope * (finder.point - 1) + noise)
            lms.update(feature, feature[:, 0] + noise)
            estimates[..., turn] = [robbins_monro.estimate, polyak.estimate, lms.weights[:, 0]]
        errors = (estimates - 1) ** 2
        turns = self.turns
        known = bounds.robbins_monro_mse(turns, self.deviation, self.slope, 1 / self.slope)
        averaged = bounds.polyak_mse(turns, self.deviation, self.slope)
        excess = bounds.lms_excess_mse(eta, 1.0, self.deviation)
        return [
            Curve("Robbins–Monro", turns, errors[0], "c² s² / ((2ch − 1) t)", known, "limit"),
            Curve("Polyak averaging", turns, errors[1], "s² / (h² t)", averaged, "limit"),
            Curve("LMS", turns, errors[2], "η trace(C) s² / 2", excess, "limit"),
        ]


class Variation(Case):
    """Rexp3's estimate of the variation budget.

    Two Bernoulli arms swap their means at even intervals. The estimate has no guarantee.
    """

    quantity = "variation budget V"

    rounds: Rounds = 6000
    changes: int = Field(5, ge=0, le=10**6, description="How often the means swap.")
    gap: float = Field(0.8, ge=0, le=1, description="The difference between the two means.")

    def play(self, streams: Streams) -> list[Curve]:
        best = np.arange(self.rounds) * (self.changes + 1) // self.rounds % 2
        means = 0.5 + self.gap * (np.eye(2)[best] - 0.5)
        learner = Rexp3(streams, 2, self.rounds)
        estimate = np.empty((*streams.shape, self.rounds))
        for turn in range(self.rounds):
            arms, chances = learner.draw()
            learner.update(arms, (streams.uniform(1) < means[turn, arms]).astype(float), chances)
            estimate[:, turn] = learner.variation
        truth = learning.variation(means)
        return [Curve("estimate", self.turns, estimate, "true V", truth, "truth")]
