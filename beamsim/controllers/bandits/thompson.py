"""Thompson sampling."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from beamsim.controllers.bandits.index_policy import Forget, Index, IndexSettings
from beamsim.controllers.common.rewards import BoundedSettings, Rewards
from beamsim.controllers.interface import Setup
from beamsim.errors import InputError
from beamsim.learning.indices import beta_draw, gaussian_draw


class ThompsonSettings(IndexSettings, BoundedSettings):
    """Thompson sampling.

    index = a draw from Normal(mean, deviation_db² / n), or on rewards in [0, 1] from
    Beta(1 + successes, 1 + failures). Thompson (1933); Kaufmann, Korda and Munos (2012).
    """

    posterior: Literal["gaussian", "beta"] = Field("gaussian", description="The belief drawn from.")
    deviation_db: float | None = Field(
        None, gt=0, description="The noise that `gaussian` assumes. Default: half of `scale_db`."
    )

    @model_validator(mode="after")
    def _keys_fit_the_posterior(self) -> Self:
        idle = "floor_db" if self.posterior == "gaussian" else "deviation_db"
        if getattr(self, idle) is not None:
            raise InputError(f"'{idle}' has no effect when posterior is '{self.posterior}'")
        return self

    def index(self, setup: Setup) -> Index:
        if self.posterior == "beta":
            return lambda mean, count, t: beta_draw(mean, count, setup.streams)
        deviation_db = self.deviation_db or self.scale(setup) / 2
        return lambda mean, count, t: gaussian_draw(mean, count, deviation_db, setup.streams)

    def bounded(self, setup: Setup) -> Rewards | None:
        return self.rewards(setup) if self.posterior == "beta" else None


class DiscountedThompsonSettings(ThompsonSettings):
    """Thompson sampling with discounted counts.

    The draw of `thompson`, where every beam's sum and count halve each `half_life_s`. The factor
    0.95 a round of Raj and Kalyani (2017) is a half-life of 13.5 rounds.
    """

    usual_forget: ClassVar[Forget] = "discount"
