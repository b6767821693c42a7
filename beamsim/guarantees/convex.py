"""Cases with a convex loss: forecasting, investment, classification and tracking."""

import numpy as np
from pydantic import Field
from scipy.optimize import minimize

from beamsim import learning
from beamsim.arrays import Floats
from beamsim.guarantees.case import Case, ExpertCase, Rounds, Runs
from beamsim.guarantees.curve import Curve
from beamsim.learning import Ball, GradientDescent, OnlineSvm, bounds, tuning
from beamsim.learning.mixtures import order_for
from beamsim.scenario.loading import load_scenario
from beamsim.streams import Streams


class Forecasting(ExpertCase):
    """Forecasting blockage from biased experts.

    The chance of blockage swings slowly. Each expert knows it but for a bias of its own, and the
    loss is the squared error.
    """

    rounds: Rounds = 2000

    def play(self, streams: Streams) -> list[Curve]:
        chance = 0.5 + 0.4 * np.sin(self.turns / 50)
        advice = (chance[:, None] + 0.4 * streams.normal(1, self.experts)).clip(0, 1)
        blocked = (streams.uniform(self.rounds) < chance).astype(float)
        losses = (advice - blocked[..., None]) ** 2
        bound = bounds.forecasting(self.experts)
        weighted = learning.static_regret(
            (learning.forecast(advice, blocked) - blocked) ** 2, losses
        )
        plain = learning.static_regret((advice.mean(axis=-1) - blocked) ** 2, losses)
        return [
            Curve("weighted average", self.turns, weighted, "2 ln N", bound),
            Curve("plain average", self.turns, plain),
        ]


class Investment(Case):
    """Investing, or splitting power among beams.

    An asset is a beam, its price ratio is the beam's gain, and log wealth is the summed log of the
    power received. Each beam is blocked at random, the weaker ones less often.
    """

    runs: Runs = 50
    rounds: Rounds = 300
    beams: int = Field(3, ge=2, le=4, description="N: the beams, or assets.")
    blocked: float = Field(0.4, ge=0, le=1, description="The chance that the first is blocked.")
    blockage_db: float = Field(20.0, ge=0, le=100, description="What a blocked beam loses.")
    step_db: float = Field(4.0, ge=0, le=100, description="How much weaker each next beam is.")

    @property
    def values_per_round(self) -> int:
        return order_for(self.rounds) ** (self.beams - 1)

    def play(self, streams: Streams) -> list[Curve]:
        turns = self.turns
        rank = np.arange(self.beams)
        blocked = streams.uniform(self.rounds, self.beams) < self.blocked / (1 + rank)
        gains = 10 ** (-(self.step_db * rank + self.blockage_db * blocked) / 10)
        hedge_loss = learning.log_loss(learning.invest(gains), gains)
        universal_loss = learning.log_loss(learning.universal_portfolio(gains), gains)
        best_loss = learning.log_loss(learning.best_rebalanced(gains)[:, None], gains)

        to_beam = learning.static_regret(hedge_loss, -np.log(gains))
        to_split = learning.dynamic_regret(universal_loss, best_loss)
        split_bound = bounds.universal_portfolio(turns, self.beams)
        return [
            Curve("hedge, to best beam", turns, to_beam, "ln N", bounds.investment(self.beams)),
            Curve("universal, to best split", turns, to_split, "(N − 1) ln(T + 1)", split_bound),
            Curve("hedge, to best split", turns, learning.dynamic_regret(hedge_loss, best_loss)),
        ]


class Svm(Case):
    """Which half of the codebook, from position.

    Each round brings a new user of the default scenario. The label says whether its best beam
    points left or right, and the features are its ground position, scaled into the unit disc.
    """

    quantity = "regret in hinge loss, or mistakes"

    runs: Runs = 10
    rounds: int = Field(1000, ge=10, le=10_000, description="T: the users in a run.")
    radius: float = Field(10.0, gt=0, le=1e6, description="Q: the largest norm of the weights.")

    @property
    def values_per_round(self) -> int:
        return 64  # the default scenario's beams

    def examples(self, runs: range) -> tuple[Floats, Floats]:
        """Features `[run, round, 2]` and labels `[run, round]`."""
        keys = {"seed": self.seed, "episodes": self.runs, "users.count": self.rounds}
        scenario = load_scenario(None, keys)
        source = scenario.channel.open(scenario)
        block = next(source.blocks(runs, 1))
        u = source.info.layout.u
        assert block.position_m is not None and u is not None
        ground_m = block.position_m[:, :, 0, :2].astype(float)
        reach_m = np.linalg.norm(ground_m, axis=-1).max(axis=-1)[:, None, None]
        best = block.mean_snr_db[:, :, 0].argmax(axis=-1)
        return ground_m / reach_m, np.where(u[best] >= 0, 1.0, -1.0)

    def best_weights(self, features: Floats, labels: Floats) -> Floats:
        """The weights in the ball with the least hinge loss on one run's examples."""
        share = minimize(
            lambda share: learning.hinge_loss(self.radius * share, features, labels).mean(),
            np.zeros(3),
            constraints={"type": "ineq", "fun": lambda share: 1 - share @ share},
            tol=1e-9,
        ).x
        return self.radius * Ball(1.0)(share)

    def play(self, streams: Streams) -> list[Curve]:
        features, labels = self.examples(streams.episodes)
        norm = np.sqrt(2)  # G: a position in the unit disc, and the bias
        eta = tuning.gradient_eta(self.rounds, self.radius, norm)
        svm = OnlineSvm(features[:, 0].shape, self.radius, eta)
        loss = np.empty(labels.shape)
        wrong = np.empty(labels.shape)
        for turn in range(self.rounds):
            wrong[:, turn] = svm.predict(features[:, turn]) != labels[:, turn]
            loss[:, turn] = svm.update(features[:, turn], labels[:, turn])
        best = np.array(list(map(self.best_weights, features, labels)))[:, None]
        regret = learning.dynamic_regret(loss, learning.hinge_loss(best, features, labels))
        bound = bounds.gradient_descent(self.rounds, self.radius, norm)
        return [
            Curve("online SVM", self.turns, regret, "QG sqrt(T)", bound),
            Curve("its mistakes", self.turns, wrong.cumsum(axis=-1)),
        ]


class Tracking(Case):
    """Gradient descent after a moving target.

    The target circles the edge of the unit disc, and the loss is the distance to it.
    """

    quantity = "dynamic regret"

    runs: Runs = 10
    rounds: Rounds = 2000
    speed: float = Field(0.05, ge=0, le=3, description="The mean turn a round, in radians.")

    def play(self, streams: Streams) -> list[Curve]:
        angle = self.speed * (0.5 + streams.uniform(1)) * self.turns
        disc = Ball(1.0)
        targets = np.stack([np.cos(angle), np.sin(angle)], axis=-1)

        def regret(path: float | Floats) -> Floats:
            eta = tuning.gradient_eta(self.rounds, 1.0, 1.0, path)
            descent = GradientDescent(targets[:, 0].shape, disc, eta)
            loss = np.empty(targets.shape[:2])
            for turn in range(self.rounds):
                error = descent.point - targets[:, turn]
                loss[:, turn] = np.linalg.norm(error, axis=-1)
                descent.update(error / np.maximum(loss[:, turn, None], 1e-300))
            return loss.cumsum(axis=-1)

        path = learning.path_length(targets)
        bound = bounds.gradient_descent(self.rounds, 1.0, 1.0, path[:, None])
        return [
            Curve("tuned for the path", self.turns, regret(path), "G sqrt(T (Q² + 4QP))", bound),
            Curve("tuned for no motion", self.turns, regret(0.0)),
        ]
