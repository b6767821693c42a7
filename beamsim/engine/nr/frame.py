"""The symbols of the NR frame: where the SSBs lie, and what is left for everything else."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from beamsim.antenna.layout import BeamLayout
from beamsim.arrays import Ints
from beamsim.controllers.common.round_robin import farthest_first
from beamsim.errors import InputError

if TYPE_CHECKING:
    from beamsim.engine.nr.settings import NrProbing
    from beamsim.engine.plan import Plan

SSB_SYMBOLS = 4
HALF_FRAME_NS = 5_000_000

# TS 38.213, 4.1, cases A and C to G: first symbols, their stride, and its multiples.
_PATTERNS = {
    15: ((2, 8), 14, range(4)),
    30: ((2, 8), 14, range(4)),
    60: ((), 14, ()),  # the standard has no SSB at 60 kHz
    120: ((4, 8, 16, 20), 28, [n for n in range(19) if n % 5 != 4]),
    240: ((8, 12, 16, 20, 32, 36, 40, 44), 56, [n for n in range(9) if n != 4]),
    480: ((2, 9), 14, range(32)),
    960: ((2, 9), 14, range(32)),
}


def ssb_starts(subcarrier_khz: int) -> Ints:
    """The first symbol of each SSB that a half frame can hold."""
    firsts, stride, multiples = _PATTERNS[subcarrier_khz]
    return np.array([first + stride * n for n in multiples for first in firsts], dtype=np.int64)


def ssb_beams(layout: BeamLayout, wanted: int | None, most: int) -> Ints:
    """The beams `[ssb, receive beam]` of a sweep of `wanted` SSBs, of which `most` fit.

    They are the wide beams if there are that many, and otherwise narrow ones spread evenly.
    """
    sent = np.arange(layout.count) if layout.transmit_beam is None else layout.transmit_beam
    pairs = np.argsort(sent, kind="stable").reshape(len(np.unique(sent)), -1)
    is_narrow = layout.servable[pairs[:, 0]]
    wide, narrow = pairs[~is_narrow], pairs[is_narrow]
    if wanted is None:
        wanted = len(wide) if 0 < len(wide) <= most else min(len(narrow), most)
    if wanted > most:
        raise InputError(f"a burst at this subcarrier spacing holds {most} SSBs, not {wanted}")
    if wanted == len(wide):
        return wide
    if wanted > len(narrow):
        raise InputError(f"ssb_beams = {wanted}, but the base station has {len(narrow)} beams")
    chosen = farthest_first(layout, narrow[:, 0])[:wanted]
    return narrow[np.isin(narrow[:, 0], chosen)]


class Frame:
    """Hands out symbols, so that no two signals share one. Times count from a pass's start.

    Each SSB period has its SSBs where the standard puts them, and after them room for the reports
    on the burst and for random access. Rounds queue for the symbols that remain.
    """

    def __init__(self, probing: "NrProbing", plan: "Plan") -> None:
        self.symbol_ns, self.probe_symbols = probing.symbol_s * 1e9, probing.probe_symbols
        self.period = round(probing.ssb_period_ms * 1e6 / self.symbol_ns)
        starts = ssb_starts(probing.subcarrier_khz)[: probing.ssb_beams]
        self.ssb_ns = self._ns(starts)
        free = np.setdiff1d(np.arange(self.period), starts[:, None] + np.arange(SSB_SYMBOLS))
        end = starts.max(initial=-SSB_SYMBOLS) + SSB_SYMBOLS
        after = np.sort(np.where(free < end, free + self.period, free))
        reports, access = probing.burst_symbols(plan)
        self.sweep_done_ns = int(self._ns(after[reports - 1] + 1 if reports else end))
        self.free = np.sort(after[reports + access :] % self.period)
        self.probe_count, self.report_count = probing.round_symbols(plan)
        self.period_ns = probing.ssb_period_ms * 10**6
        self._round_from = lru_cache(64)(self._lay_out)  # rounds mostly fall alike in each period
        self._taken = 0  # the free symbols so far that are used or have passed

    def reserve(self, now_ns: int) -> tuple[Ints, int]:
        """For a round that starts now: when each probe is sent, and when the last report ends."""
        count = self.probe_count + self.report_count
        if not count:
            return np.array([now_ns]), now_ns
        periods, symbol = divmod(math.ceil(now_ns / self.symbol_ns - 1e-3), self.period)
        first = max(self._taken, periods * len(self.free) + int(np.searchsorted(self.free, symbol)))
        self._taken = first + count
        laps, place = divmod(first, len(self.free))
        probes_ns, done_ns = self._round_from(place)
        return probes_ns + laps * self.period_ns, done_ns + laps * self.period_ns

    def _lay_out(self, first: int) -> tuple[Ints, int]:
        count = self.probe_count + self.report_count
        lap, place = np.divmod(first + np.arange(count), len(self.free))
        symbols = lap * self.period + self.free[place]
        probes = symbols[: max(self.probe_count, 1) : max(self.probe_symbols, 1)]
        return self._ns(probes), int(self._ns(symbols[-1] + 1))

    def _ns(self, symbols: Ints) -> Ints:
        return np.round(symbols * self.symbol_ns).astype(np.int64)
