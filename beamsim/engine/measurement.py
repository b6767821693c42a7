"""What a link learns of the world: noisy levels and a noisy position."""

import math
from functools import partial

import numpy as np

from beamsim.antenna.layout import MAX_BEAMS
from beamsim.arrays import Bools, Floats, Ints, kernel
from beamsim.controllers.interface import Context
from beamsim.engine.clock import Clock
from beamsim.engine.plan import Plan
from beamsim.streams import Keys, Streams, bits_in, row_at, to_normal

ERROR_LASTS_S = 1.0
_DB_PER_NEPER = 20 / math.log(10)


class Measurement:
    """Measures beams. The error depends on seed, episode, user, time and beam, and nothing else."""

    def __init__(self, plan: Plan, episodes: range) -> None:
        self.noise_db = plan.probing.noise_db
        streams = Streams(plan.seed, "measurement", episodes, plan.info.users)
        self.keys = streams.keys.reshape(streams.shape)
        self.lowest_db = np.full(streams.shape, np.inf)

    def read(
        self, clock: Clock, beams: Ints, key_ns: int, elements: int = 0
    ) -> tuple[Floats, Bools | None]:
        """The levels of `beams[episode, user, entry]` now, and which were not heard.

        `key_ns` is the time that the error belongs to. Given a number of resource `elements`, the
        level is also estimated in noise: |sqrt(SNR) + n|², n complex normal of variance 1/elements.

        A beam that a trace did not hear gets, as its bound, the lowest level that its link has
        heard so far, or NaN if there is none: the trace's own lowest level lies in the future.
        """
        block = clock.block
        level_db = _read(
            beams, block.snr_db, clock.sample, self.keys, key_ns, self.noise_db, self.lowest_db
        )
        if elements:  # NumPy's exponential and logarithm are vectorised, and numba's are not
            field = np.exp(np.minimum(level_db, 300) * (1 / _DB_PER_NEPER), dtype=np.float32)
            _power_in_noise(field, beams, self.keys, key_ns, math.sqrt(0.5 / elements))
            level_db = np.log(field) * np.float64(_DB_PER_NEPER / 2)
        if block.unheard_db is None:
            return level_db, None
        unheard = np.isnan(level_db) & (beams >= 0)
        bound_db = np.where(np.isinf(self.lowest_db), np.nan, self.lowest_db)[..., None]
        return np.where(unheard, bound_db, level_db), unheard if unheard.any() else None


class Locator:
    """Tells controllers where their users are.

    Like a satellite fix, the error drifts: it passes smoothly between independent draws one second
    apart, with the same deviation throughout. Only the horizontal axes have it.
    """

    def __init__(self, plan: Plan, episodes: range) -> None:
        position_m, velocity_mps = plan.probing.position_noise_m, plan.probing.velocity_noise_mps
        self.deviation = np.outer([position_m or 0.0, velocity_mps or 0.0], [1, 1, 0]).ravel()
        self.streams = Streams(plan.seed, "location", episodes, plan.info.users)
        self._knot, self._draws = -1, np.empty(0)

    def context(self, clock: Clock) -> Context:
        """The present context. Its position is worked out only if a controller asks for it."""
        block, time_s = clock.block, clock.now_ns / 1e9
        if block.position_m is None or block.velocity_mps is None:
            return Context(time_s)
        now = np.s_[:, :, clock.sample]
        return Context(
            time_s, partial(self._locate, time_s, block.position_m[now], block.velocity_mps[now])
        )

    def _locate(
        self, time_s: float, position_m: Floats, velocity_mps: Floats
    ) -> tuple[Floats, Floats]:
        turn, knot = math.modf(time_s / ERROR_LASTS_S)
        if knot != self._knot:
            self._knot = int(knot)
            self._draws = self.deviation * self.streams.normal_at(self._knot + np.arange(2), 6)
        angle = turn * math.pi / 2
        error = math.cos(angle) * self._draws[:, :, 0] + math.sin(angle) * self._draws[:, :, 1]
        return position_m + error[..., :3], velocity_mps + error[..., 3:]


@kernel
def _read(
    beams: Ints,
    snr_db: Floats,
    sample: int,
    keys: Keys,
    time_ns: int,
    noise_db: float,
    lowest_db: Floats,
) -> Floats:
    level_db = np.full(beams.shape, np.nan)
    for episode, user in np.ndindex(beams.shape[:2]):
        row = row_at(np.uint64(keys[episode, user]), time_ns)
        lowest = float(lowest_db[episode, user])
        for entry in range(beams.shape[2]):
            beam = int(beams[episode, user, entry])
            if beam < 0:
                continue
            level = float(np.float64(snr_db[episode, user, sample, beam]))
            if noise_db:
                level += noise_db * to_normal(bits_in(row, beam))
            level_db[episode, user, entry] = level
            lowest = level if level < lowest else lowest
        lowest_db[episode, user] = lowest
    return level_db


@kernel
def _power_in_noise(field: Floats, beams: Ints, keys: Keys, time_ns: int, spread: float) -> None:
    """Replace each field by its power once complex noise is added."""
    for episode, user in np.ndindex(beams.shape[:2]):
        row = row_at(np.uint64(keys[episode, user]), time_ns)
        for entry in range(beams.shape[2]):
            beam = int(beams[episode, user, entry])
            if beam >= 0:
                real = spread * to_normal(bits_in(row, MAX_BEAMS + beam))
                imaginary = spread * to_normal(bits_in(row, 2 * MAX_BEAMS + beam))
                field[episode, user, entry] = (
                    field[episode, user, entry] + real
                ) ** 2 + imaginary**2
