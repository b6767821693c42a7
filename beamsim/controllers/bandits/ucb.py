"""The upper-confidence-bound family."""

import math
from typing import ClassVar, Literal

from pydantic import Field

from beamsim.controllers.bandits.index_policy import Forget, Index, IndexSettings
from beamsim.controllers.common.rewards import BoundedSettings, Rewards
from beamsim.controllers.interface import Setup
from beamsim.learning.indices import kl_ucb, ucb


class Ucb1Settings(IndexSettings):
    """UCB1, which never forgets.

    index = mean + scale_db · sqrt(xi · ln t / n), where t is 1 more than the probes counted.
    Auer, Cesa-Bianchi and Fischer (2002).
    """

    width: ClassVar[float] = 1.0

    xi: float = Field(2.0, ge=0, description="The weight of exploration.")

    def index(self, setup: Setup) -> Index:
        weight_db = self.scale(setup) * self.width * math.sqrt(self.xi)
        return lambda mean, count, t: ucb(mean, count, t, weight_db)


class SlidingWindowUcbSettings(Ucb1Settings):
    """UCB over a sliding window.

    The index of `ucb1`, with n, t and the mean taken over the last `window_s`.
    Garivier and Moulines (2011), arXiv:0805.3415.
    """

    usual_forget: ClassVar[Forget] = "window"

    xi: float = Field(0.6, ge=0, description="The weight of exploration.")


class DiscountedUcbSettings(SlidingWindowUcbSettings):
    """UCB with discounted counts.

    index = mean + 2 · scale_db · sqrt(xi · ln t / n), where every beam's sum and count halve each
    `half_life_s`. Garivier and Moulines (2011), arXiv:0805.3415. Its bonus is twice as wide as that
    of `sw-ucb`, and takes four times the readings to shrink. So where it serves by readings, its
    default half-life is that of a sweep four times as long.
    """

    usual_forget: ClassVar[Forget] = "discount"
    width: ClassVar[float] = 2.0
    memory_stretch: ClassVar[float] = 4.0


class MonitoredUcbSettings(Ucb1Settings):
    """UCB1 that restarts when it detects a change.

    Restarts when the two halves of one beam's latest probes differ, and spends a share of its
    probes on all beams in turn. M-UCB: Cao, Wen, Kveton and Xie (2019).
    """

    usual_forget: ClassVar[Forget] = "change"


class KlUcbSettings(IndexSettings, BoundedSettings):
    """kl-UCB, on rewards in [0, 1].

    index = the largest q with n · kl(mean, q) ≤ ln t + c ln ln t, where kl is the Bernoulli
    divergence. Garivier and Cappé (2011).
    """

    c: float = Field(0.0, ge=0, description="The weight of the ln ln t term.")

    def index(self, setup: Setup) -> Index:
        return lambda mean, count, t: kl_ucb(mean, count, t, self.c)

    def bounded(self, setup: Setup) -> Rewards:
        return self.rewards(setup)


class SlidingWindowKlUcbSettings(KlUcbSettings):
    """kl-UCB over a sliding window.

    The index of `kl-ucb`, with n, t and the mean taken over the last `window_s`.
    """

    usual_forget: ClassVar[Forget] = "window"


class OsubSettings(KlUcbSettings):
    """kl-UCB among the leading beam and its neighbours.

    The leader has the best mean, and has led for j rounds. It is probed once in every turn of its
    neighbourhood; otherwise kl-UCB with ln j chooses within it. OSUB: Combes and Proutiere (2014);
    as UBA for beams: Hashemi et al., arXiv:1712.00702.
    """

    actions: Literal["all", "neighbours"] = Field(
        "neighbours", description=IndexSettings.model_fields["actions"].description
    )
