"""The noisy position and velocity that controllers are told."""

import math
from functools import partial

import numpy as np

from beamsim.arrays import Floats
from beamsim.controllers.interface import Context
from beamsim.engine.clock import Clock
from beamsim.engine.plan import Plan
from beamsim.streams import Streams

ERROR_LASTS_S = 1.0


class Positioning:
    """Tells controllers where their users are.

    Like a satellite fix, the error drifts: it passes smoothly between independent draws one second
    apart, with the same deviation throughout. Only the horizontal axes have it.
    """

    def __init__(self, plan: Plan, episodes: range, clock: Clock) -> None:
        self.clock = clock
        position_m = plan.probing.position_noise_m or 0.0
        velocity_mps = plan.probing.velocity_noise_mps or 0.0
        self.deviation = np.array([position_m, position_m, 0, velocity_mps, velocity_mps, 0])
        self.streams = Streams(plan.seed, "location", episodes, plan.info.users)
        self._interval = -1  # the number of the interval that `_errors` spans
        self._errors = np.empty(0)  # [episode, user, start or end, 6]

    def context(self) -> Context:
        """The present context. Its position is worked out only if a controller asks for it."""
        block = self.clock.block
        time_s = self.clock.now_ns / 1e9
        if block.position_m is None or block.velocity_mps is None:
            return Context(time_s)
        sample = self.clock.sample
        position_m = block.position_m[:, :, sample]
        velocity_mps = block.velocity_mps[:, :, sample]
        return Context(time_s, partial(self._with_error, time_s, position_m, velocity_mps))

    def _with_error(
        self, time_s: float, position_m: Floats, velocity_mps: Floats
    ) -> tuple[Floats, Floats]:
        fraction, interval = math.modf(time_s / ERROR_LASTS_S)
        if interval != self._interval:
            self._interval = int(interval)
            self._errors = self.deviation * self.streams.normal_at(self._interval + np.arange(2), 6)
        angle = fraction * math.pi / 2  # cos² + sin² = 1 keeps the variance
        error = math.cos(angle) * self._errors[:, :, 0] + math.sin(angle) * self._errors[:, :, 1]
        return position_m + error[..., :3], velocity_mps + error[..., 3:]
