"""The symbols of the NR frame: what the SSBs leave free, and when each probe is sent."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from beamsim.arrays import Ints
from beamsim.engine.nr.settings import NrProbing
from beamsim.engine.nr.ssb import SSB_SYMBOLS, ssb_starts


class FrameLoad(NamedTuple):
    """The most symbols that the whole cell takes in one round, and after one SSB burst."""

    round_probes: int
    round_reports: int
    burst_reports: int
    burst_access: int


class Frame:
    """Hands out symbols, so that no two signals share one. Times count from a pass's start.

    Each SSB period has its SSBs where the standard puts them, and after them room for the reports
    on the burst and for random access. Rounds queue for the symbols that remain.
    """

    def __init__(self, probing: NrProbing, load: FrameLoad) -> None:
        self.load = load
        self.symbol_ns = probing.symbol_s * 1e9
        self.probe_symbols = probing.probe_symbols
        self.period_ns = probing.ssb_period_ms * 10**6
        self.period_symbols = round(probing.ssb_period_ms * 1e6 / self.symbol_ns)

        starts = ssb_starts(probing.subcarrier_khz)[: probing.ssb_beams]
        self.ssb_ns = self._ns(starts)  # from the start of the burst
        in_ssbs = starts[:, None] + np.arange(SSB_SYMBOLS)
        free = np.setdiff1d(np.arange(self.period_symbols), in_ssbs)
        burst_end = starts.max(initial=-SSB_SYMBOLS) + SSB_SYMBOLS
        after_burst = np.sort(np.where(free < burst_end, free + self.period_symbols, free))
        reports_end = after_burst[load.burst_reports - 1] + 1 if load.burst_reports else burst_end
        self.sweep_done_ns = int(self._ns(reports_end))
        reserved = load.burst_reports + load.burst_access
        self.free = np.sort(after_burst[reserved:] % self.period_symbols)  # for rounds, each period

        self._round_symbols = load.round_probes + load.round_reports
        self._round_from = lru_cache(64)(self._lay_out)  # rounds mostly fall alike in each period
        self._taken = 0  # the free symbols so far that are used or have passed

    def reserve(self, now_ns: int) -> tuple[Ints, int]:
        """For a round that starts now: when each probe is sent, and when the last report ends."""
        if not self._round_symbols:
            return np.array([now_ns]), now_ns
        periods, symbol = divmod(math.ceil(now_ns / self.symbol_ns - 1e-3), self.period_symbols)
        passed = periods * len(self.free) + int(np.searchsorted(self.free, symbol))
        first = max(self._taken, passed)
        self._taken = first + self._round_symbols
        period, place = divmod(first, len(self.free))
        probes_ns, done_ns = self._round_from(place)
        return probes_ns + period * self.period_ns, done_ns + period * self.period_ns

    def _lay_out(self, first: int) -> tuple[Ints, int]:
        """What `reserve` gives for a round that starts on this free symbol of the first period."""
        period, place = np.divmod(first + np.arange(self._round_symbols), len(self.free))
        symbols = period * self.period_symbols + self.free[place]
        probes = symbols[: max(self.load.round_probes, 1) : max(self.probe_symbols, 1)]
        return self._ns(probes), int(self._ns(symbols[-1] + 1))

    def _ns(self, symbols: Ints) -> Ints:
        return np.round(symbols * self.symbol_ns).astype(np.int64)
