"""Local search around the beam in use."""

import numpy as np
from pydantic import Field

from beamsim.arrays import Bools, Ints
from beamsim.controllers.common.readings import Weighting, note_answers
from beamsim.controllers.common.round_robin import RoundRobin
from beamsim.controllers.common.serving import ReadingServer, ReadingSettings
from beamsim.controllers.interface import Context, Controller, Ranges, Report, Setup
from beamsim.learning.select import top_k


class NeighbourSettings(ReadingSettings):
    """Probes around the beam in use.

    After a reset it spreads `first_probes` over the codebook. Then it probes the served beam and
    those around it, longest unprobed first, with a share of probes on the whole codebook in turn.
    A beam that SSBs or data have just reported counts as probed.
    """

    reach: int = Field(1, ge=1, description="How many strides from the served beam it probes.")
    stride: int = Field(1, ge=1, description="The steps between the beams that it probes.")
    sweep_share: float = Field(
        0.2, ge=0, le=1, description="The share of probes spent on the whole codebook."
    )
    first_probes: int = Field(8, ge=0, description="The size of the coarse spread after a reset.")

    def probed_weighting(self, setup: Setup) -> Weighting:
        return Weighting(0.04, setup.scale_db * min(2.5, 1 / 16 / setup.period_s))

    def ranges(self, setup: Setup) -> Ranges:
        longest_side = int(np.ptp(setup.layout.grid, axis=0).max()) + 1
        return super().ranges(setup) | {
            "reach": (1, 2),
            "stride": (1, max(3, longest_side // 8)),
            "sweep_share": (0.0, 0.3),
            "first_probes": (4, 16),
        }

    def build(self, setup: Setup) -> Controller:
        return Neighbour(setup, self)


class Neighbour(ReadingServer):
    def __init__(self, setup: Setup, settings: NeighbourSettings) -> None:
        super().__init__(setup, settings)
        self.settings = settings
        self.round_robin = RoundRobin(setup)
        self.asked_s = np.full(setup.shape, -1e9)
        distance = setup.layout.distance
        stride = settings.stride
        around = (distance <= stride * settings.reach + 0.25) & (np.round(distance) % stride == 0)
        if stride == 1:
            around |= setup.layout.adjacent
        # Added to a beam's wait: nearer first among equals, and the rest only with probes to spare.
        self.preference_s = np.where(around, -1e-4 * setup.period_s * distance, -1e10 * distance)

    def probe(self, context: Context, budget: int) -> Ints:
        score = self.preference_s[self.served.beam] + (context.time_s - self.asked_s).clip(0, 1e4)
        coarse = (self.settings.first_probes - self.round_robin.spent).clip(0, budget)
        self.round_robin.promote(score, np.maximum(coarse, self.settings.sweep_share * budget))
        beams = top_k(score, min(budget, score.shape[-1]), self.setup.streams)
        np.put_along_axis(self.asked_s, beams, context.time_s, axis=-1)
        return beams

    def observe(self, report: Report) -> None:
        super().observe(report)
        if self.setup.swept is not None or self.setup.data_feedback:
            note_answers(self.asked_s, report)

    def reset(self, mask: Bools) -> None:
        super().reset(mask)
        self.round_robin.reset(mask)
        self.asked_s[mask] = -1e9
