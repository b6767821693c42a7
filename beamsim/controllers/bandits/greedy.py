"""Rules that trust the mean."""

from pydantic import Field

from beamsim.controllers.bandits.index_policy import Index, IndexSettings
from beamsim.controllers.interface import Ranges, Setup
from beamsim.learning.indices import epsilon_greedy


class GreedySettings(IndexSettings):
    """Tries every beam once, then probes the best means.

    index = mean.
    """

    def index(self, setup: Setup) -> Index:
        return lambda mean, count, t: epsilon_greedy(mean, count, 0.0, setup.streams)

    def ranges(self, setup: Setup) -> Ranges:
        return {key: span for key, span in super().ranges(setup).items() if key != "scale_db"}


class EpsilonGreedySettings(GreedySettings):
    """Greedy, but for a share of rounds at random.

    With probability `epsilon` a round's probes are drawn evenly from all beams; otherwise
    index = mean. Sutton and Barto (1998).
    """

    epsilon: float = Field(0.1, ge=0, le=1, description="The chance that a round explores.")

    def index(self, setup: Setup) -> Index:
        return lambda mean, count, t: epsilon_greedy(mean, count, self.epsilon, setup.streams)

    def ranges(self, setup: Setup) -> Ranges:
        return super().ranges(setup) | {"epsilon": (0.01, 1.0)}
