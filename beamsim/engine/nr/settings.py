"""The `[probing]` keys of `procedure = "nr"`."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from beamsim.arrays import Ints
from beamsim.controllers.interface import Setup
from beamsim.engine.nr.frame import SSB_SYMBOLS, Frame, ssb_beams, ssb_starts
from beamsim.engine.settings import Probing
from beamsim.errors import InputError
from beamsim.source import Block, SourceInfo

if TYPE_CHECKING:
    from beamsim.engine.cell import Cell
    from beamsim.engine.plan import Plan

NEED_SNR = ("estimation_error", "detection_floor", "quantise", "initial_access", "beam_failure")
_NEED_SSB = ("initial_access", "beam_failure")
# Keys of mechanisms that can be off without the user having said so.
_SERVES = {
    "estimation_error": ("csi_elements", "ssb_elements"),
    "detection_floor": ("detection_db",),
    "quantise": ("noise_per_element_dbm",),
    "initial_access": ("access_response_ms", "rach_period_ms", "rach_symbols"),
    "beam_failure": (
        *("failure_db", "failure_period_ms", "failure_count", "failure_timer_periods"),
        *("candidate_db", "recovery_response_ms", "recovery_timer_ms", "link_failure_ms"),
    ),
}


def _ms(default: float | None, description: str, least: float = 0.0) -> Any:
    return Field(default, ge=least, le=1e8, description=description)


def _db(default: float, description: str) -> Any:
    return Field(default, ge=-300, le=300, description=description)


class NrProbing(Probing):
    """The NR procedure: SSB bursts, CSI-RS probes, L1-RSRP reports, access and recovery.

    The mechanisms that need a calibrated SNR are on by default only where the channel has one.
    Initial access and beam failure also need the SSB sweep.
    """

    beams: int = Field(4, ge=0, description="The most CSI-RS probes for a user in a round.")
    switch_delay_ms: float = _ms(3.0, "From a decision until the new beam carries data.")
    cell_beams: int | None = Field(
        None, ge=1, description="The most CSI-RS probes for the whole cell in a round."
    )
    free_slots: bool = Field(
        True, description="Send each signal in its own symbols, not all at the round's start."
    )

    ssb_beams: int | None = Field(
        None,
        ge=0,
        le=64,
        description="SSBs in a burst; 0 for no sweep. Default: the wide beams, or else as many "
        "narrow ones as fit.",
    )
    ssb_period_ms: Literal[5, 10, 20, 40, 80, 160] = Field(20, description="Between bursts.")
    ssb_reports: bool = Field(True, description="Users report after every burst.")
    receive_sweep: bool = Field(
        True, description="With beam pairs, a user hears each burst on just one of its beams."
    )

    estimation_error: bool | None = Field(
        None, description="Add the error of estimating RSRP in noise, on top of `noise_db`."
    )
    csi_elements: int = Field(198, ge=1, description="Resource elements in one CSI-RS.")
    ssb_elements: int = Field(127, ge=1, description="Resource elements measured in one SSB.")
    detection_floor: bool | None = Field(None, description="Miss beams below `detection_db`.")
    detection_db: float = _db(-10.0, "The least SNR at which a beam is detected.")
    report_beams: Literal[1, 2, 3, 4, "all"] = Field(
        4, description="The best beams that are named."
    )
    quantise: bool | None = Field(None, description="Report in the steps of TS 38.133.")
    noise_per_element_dbm: float = _db(-113.2, "Turns SNR into the RSRP that is quantised.")
    report_loss: float = Field(0.01, ge=0, le=1, description="The chance that a report is lost.")
    data_feedback: bool = Field(
        False, description="Every round also tells the level of the beam in use, for free."
    )

    initial_access: bool | None = Field(None, description="A new user must first connect.")
    rach_period_ms: float = _ms(10.0, "The time over which the SSBs' access occasions are spread.")
    rach_symbols: int = Field(2, ge=0, le=10**6, description="The air time of an occasion in use.")
    access_response_ms: float = _ms(8.0, "From the occasion until contention-based access ends.")

    beam_failure: bool | None = Field(
        None, description="A beam below `failure_db` loses reports, and fails."
    )
    failure_db: float = _db(-8.0, "Qout: the mean SNR below which control messages fail.")
    failure_period_ms: float | None = _ms(
        None, "Between checks. Default: the shortest signal period, and at least 2.", 0.1
    )
    failure_count: int = Field(3, ge=1, description="The instances that make a beam failure.")
    failure_timer_periods: int = Field(
        4, ge=1, description="The periods after an instance at which the count is cleared."
    )
    candidate_db: float = _db(-6.0, "The least SSB level for a contention-free recovery.")
    recovery_response_ms: float = _ms(1.0, "From the occasion until contention-free access ends.")
    recovery_timer_ms: float = _ms(200.0, "After this long, a recovery is contention-based.")
    link_failure_ms: float = _ms(1000.0, "T310: a recovery that takes longer is a link failure.")

    session_s: float | None = Field(
        None, ge=0.01, le=1e8, description="How long a user stays, on average. Default: for ever."
    )
    idle_s: float = Field(
        1.0, ge=0, le=1e8, description="How long a link is vacant between users, on average."
    )
    scheduler: Literal["round-robin", "proportional-fair"] = Field(
        "round-robin", description="How the air time left for data is shared."
    )
    fairness_ms: float = _ms(100.0, "The averaging time of proportional-fair sharing.", 1e-3)

    @model_validator(mode="after")
    def _keys_have_their_mechanisms(self) -> Self:
        if self._changed("idle_s") and self.session_s is None:
            raise InputError("'idle_s' has no effect without 'session_s'")
        if self._changed("fairness_ms") and self.scheduler != "proportional-fair":
            raise InputError("'fairness_ms' has no effect without scheduler = 'proportional-fair'")
        if self.subcarrier_khz == 60 and self.ssb_beams != 0:
            raise InputError("NR has no SSB at 60 kHz; choose 120, or set ssb_beams = 0")
        return self

    def _changed(self, key: str) -> bool:
        return bool(getattr(self, key) != type(self).model_fields[key].default)

    def fitted(self, info: SourceInfo) -> Self:
        most = len(ssb_starts(self.subcarrier_khz))
        count = len(ssb_beams(info.layout, self.ssb_beams, most))
        update: dict[str, Any] = {"ssb_beams": count}
        for key in NEED_SNR:
            lacks = "" if count or key not in _NEED_SSB else "an SSB sweep"
            lacks = lacks if info.calibrated else "levels that are calibrated SNR"
            if lacks and getattr(self, key):
                raise InputError(f"probing.{key} needs {lacks}")
            if not info.calibrated and (idle := next(filter(self._changed, _SERVES[key]), None)):
                raise InputError(f"probing.{idle} needs {lacks}")
            update[key] = not lacks and getattr(self, key) is not False
        return super().fitted(info).model_copy(update=update)

    def link_budget(self, info: SourceInfo) -> int:
        if self.cell_beams is None:
            return self.budget
        return min(self.budget, math.ceil(self.cell_beams / (info.users * self.presence) - 1e-9))

    @property
    def presence(self) -> float:
        """The share of the time for which a link has a user."""
        return self.session_s / (self.session_s + self.idle_s) if self.session_s else 1.0

    def sweep(self, info: SourceInfo) -> Ints:
        """The beams of the sweep, `[ssb, receive beam]`."""
        return ssb_beams(info.layout, self.ssb_beams, len(ssb_starts(self.subcarrier_khz)))

    def swept(self, info: SourceInfo) -> Ints | None:
        return np.sort(self.sweep(info), axis=None) if self.ssb_beams and self.ssb_reports else None

    def completed(self, setup: Setup, info: SourceInfo) -> Setup:
        exact = setup.exact_readings and not (self.estimation_error or self.quantise)
        setup = replace(
            setup, has_probes=self.beams > 0, data_feedback=self.data_feedback, exact_readings=exact
        )
        if setup.swept is None:
            return setup
        burst_s = self.ssb_period_ms / 1e3
        bursts = self.sweep(info).shape[1] if self.receive_sweep else 1
        return replace(setup, burst_s=burst_s, swept_s=bursts * burst_s)

    def round_symbols(self, plan: "Plan") -> tuple[int, int]:
        """The most symbols that a round's probes take, and its reports."""
        probes = plan.info.users * plan.budget if self.beams else 0
        probes = min(probes, self.cell_beams or probes)
        return probes * self.probe_symbols, min(probes, plan.info.users) * self.report_symbols

    def burst_symbols(self, plan: "Plan") -> tuple[int, int]:
        """The most symbols that the reports on a burst take, and its access occasions."""
        users, accesses = plan.info.users, self.initial_access or self.beam_failure
        reports = users * self.report_symbols if plan.swept is not None else 0
        return reports, min(users, self.ssb_beams or 0) * self.rach_symbols if accesses else 0

    def demands(self, plan: "Plan") -> list[tuple[str, int, float]]:
        if not (self.beams or self.data_feedback) and plan.swept is None:
            raise InputError(
                f"{plan.label} would hear nothing: beams = 0, and there are no SSB reports on "
                "beams that it is shown"
            )
        switches = plan.info.users * self.switch_symbols
        ssbs = SSB_SYMBOLS * (self.ssb_beams or 0)
        rounds = dict(zip(("CSI-RS", "reports"), self.round_symbols(plan), strict=True))
        bursts = dict(zip(("reports", "access"), self.burst_symbols(plan), strict=True))
        rounds["switches"], bursts["switches"] = switches, switches * (plan.swept is not None)
        parts = ((rounds, plan.period_s), ({"SSB": ssbs, **bursts}, self.ssb_period_ms / 1e3))
        return [
            (" + ".join(f"{n} {kind}" for kind, n in kinds.items() if n), total, period_s)
            for kinds, period_s in parts
            if (total := sum(kinds.values()))
        ]

    def sending_s(self, plan: "Plan") -> float:
        if not self.free_slots:
            return 0.0
        frame = Frame(self, plan)
        return (frame.reserve(0)[1] if self.beams else frame.sweep_done_ns) / 1e9

    def cell(self, plan: "Plan", episodes: range, first: Block) -> "Cell":
        from beamsim.engine.nr.cell import NrCell

        return NrCell(plan, self, episodes, first)
