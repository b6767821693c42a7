"""Cases in which every expert's loss is seen, as after a whole sweep."""

import numpy as np
from pydantic import Field

from beamsim import learning
from beamsim.arrays import Floats, Ints
from beamsim.guarantees.case import Case, ExpertCase, Experts, Rounds, Runs
from beamsim.guarantees.curve import Curve
from beamsim.learning import AnytimeHedge, Hedge, RestartedHedge, WindowHedge, bounds, tuning
from beamsim.streams import Streams

HEDGE_BOUND = "ln N / η + ηT / 8"


def _mixture_loss(learner: Hedge, losses: Floats) -> Floats:
    """`[run, round]`: the loss of a learner that plays its weights."""
    return np.vecdot(learner.play(losses), losses)


class CoinFlips(ExpertCase):
    """Experts whose losses are coin flips."""

    runs: Runs = 1000
    rounds: Rounds = 500
    edge: float = Field(0.0, ge=0, le=0.5, description="How far below 0.5 one expert's mean lies.")

    def regret(self, learner: Hedge, streams: Streams) -> Floats:
        """The learner's static regret, on flips that are the same for every learner."""
        flips = streams.uniform_at(np.arange(self.rounds), self.experts)
        mean_loss = np.full(self.experts, 0.5)
        mean_loss[0] -= self.edge
        losses = (flips < mean_loss).astype(float)
        return learning.static_regret(_mixture_loss(learner, losses), losses)

    def play(self, streams: Streams) -> list[Curve]:
        shape = (*streams.shape, self.experts)
        curves = []
        for name, tune in (("default", tuning.hedge_eta), ("cautious", tuning.cautious_eta)):
            eta = tune(self.rounds, self.experts)
            regret = self.regret(Hedge(shape, eta), streams)
            bound = bounds.hedge(self.turns, self.experts, eta)
            curves.append(Curve(f"hedge, {name}", self.turns, regret, HEDGE_BOUND, bound))
        regret = self.regret(AnytimeHedge(shape), streams)
        bound = bounds.anytime_hedge(self.turns, self.experts)
        curves.append(Curve("hedge, anytime", self.turns, regret, "sqrt(t ln N)", bound))
        return curves


class OneGoodExpert(CoinFlips):
    """Coin flips, but one expert loses less often."""

    edge: float = Field(0.1, ge=0, le=0.5, description="How far below 0.5 one expert's mean lies.")


class LowerBound(ExpertCase):
    """No learner beats coin flips.

    Every learner's mean loss is T / 2, and the best expert's falls below that. The ratio of
    regret to the limit rises towards 1 only as T, and then N, grow.
    """

    rounds: Rounds = 500
    experts: Experts = 256

    def play(self, streams: Streams) -> list[Curve]:
        losses = streams.uniform(self.rounds, self.experts).round()
        limit = bounds.minimax_lower(self.turns, self.experts)
        curves = []
        for name, eta in (("hedge", tuning.hedge_eta(self.rounds, self.experts)), ("uniform", 0.0)):
            loss = _mixture_loss(Hedge(losses[:, 0].shape, eta), losses)
            regret = learning.static_regret(loss, losses)
            curves.append(Curve(name, self.turns, regret, "sqrt(T ln N / 2)", limit, "limit"))
        return curves


class Deterministic(Case):
    """An adversary charges the likelier of two actions.

    It knows the weights but not the draw, so following the leader loses every round, and drawing
    by weight loses half of them.
    """

    delta: float = Field(
        1e-6, gt=0, lt=1, description="δ: the chance that a run may pass its bound."
    )

    def play(self, streams: Streams) -> list[Curve]:
        hedge = Hedge((*streams.shape, 2), tuning.hedge_eta(self.rounds, 2))
        losses = np.empty((*streams.shape, self.rounds, 2))
        leader = np.empty(losses.shape[:-1], dtype=int)
        drawn = np.empty_like(leader)
        for turn in range(self.rounds):
            leader[:, turn] = hedge.weights.argmax(axis=-1)
            drawn[:, turn] = hedge.draw(streams)
            losses[:, turn] = np.eye(2)[leader[:, turn]]
            hedge.update(losses[:, turn])

        def regret(played: Ints) -> Floats:
            loss = np.take_along_axis(losses, played[..., None], axis=-1)[..., 0]
            return learning.static_regret(loss, losses)

        turns = self.turns
        least = bounds.deterministic_lower(self.turns)
        allowance = bounds.randomized_play(turns, 2, self.delta) - bounds.hedge(turns, 2)
        most = bounds.hedge(turns, 2, hedge.eta) + allowance
        formula = "sqrt(T ln N / 2) + sqrt(T ln(1/δ) / 2)"
        return [
            Curve("follow the leader", turns, regret(leader), "T / 2", least, "lower"),
            Curve("randomized hedge", turns, regret(drawn), formula, most, "likely", self.delta),
        ]


class Drift(ExpertCase):
    """No static regret, yet linear dynamic regret.

    The experts' losses are sine waves out of step, so each is best in turn.
    """

    runs: Runs = 20
    rounds: Rounds = 10_000
    experts: Experts = 4
    cycles: float = Field(3.0, gt=0, le=1e6, description="How often each expert's turn comes.")

    def losses(self, phase: Floats) -> Floats:
        """`[..., round, expert]` for a `phase[..., 1, 1]` in cycles."""
        cycle = self.cycles * self.turns[:, None] / self.rounds + phase
        return 0.5 + 0.5 * np.cos(2 * np.pi * (cycle + np.arange(self.experts) / self.experts))

    def play(self, streams: Streams) -> list[Curve]:
        turns = self.turns
        losses = self.losses(streams.uniform(1, 1))
        shape = losses[:, 0].shape
        eta = tuning.hedge_eta(self.rounds, self.experts)
        usual_variation = float(learning.variation(self.losses(np.zeros(1))))
        batch = tuning.hedge_batch(self.rounds, self.experts, usual_variation)

        def dynamic_regret(loss: Floats) -> Floats:
            return learning.dynamic_regret(loss, losses.min(axis=-1))

        hedge_loss = _mixture_loss(Hedge(shape, eta), losses)
        static = learning.static_regret(hedge_loss, losses)
        static_bound = bounds.hedge(turns, self.experts, eta)
        restarted = dynamic_regret(_mixture_loss(RestartedHedge(shape, batch), losses))
        variation = learning.variation(losses)[:, None]
        restarted_bound = bounds.restarted_hedge(turns, self.experts, batch, variation)
        formula = "ceil(T/B) sqrt(B ln N / 2) + 2BV"
        window = dynamic_regret(_mixture_loss(WindowHedge(shape, batch), losses))
        return [
            Curve("hedge, static", turns, static, HEDGE_BOUND, static_bound),
            Curve("hedge, dynamic", turns, dynamic_regret(hedge_loss)),
            Curve("restarted, dynamic", turns, restarted, formula, restarted_bound),
            Curve("window, dynamic", turns, window),
        ]
