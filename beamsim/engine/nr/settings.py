"""The `[probing]` keys of `procedure = "nr"`."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from beamsim.engine.settings import Probing
from beamsim.errors import InputError

# The switch of each mechanism that needs levels in calibrated SNR, with the mechanism's other keys.
NEEDS_CALIBRATED_SNR = {
    "estimation_error": ("csi_elements", "ssb_elements"),
    "detection_floor": ("detection_db",),
    "quantise": ("noise_per_element_dbm",),
    "initial_access": ("access_response_ms", "rach_period_ms", "rach_symbols"),
    "beam_failure": (
        "failure_db",
        "failure_period_ms",
        "failure_count",
        "failure_timer_periods",
        "candidate_db",
        "recovery_response_ms",
        "recovery_timer_ms",
        "link_failure_ms",
    ),
}
NEEDS_SSB = ("initial_access", "beam_failure")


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

    @model_validator(mode="after")
    def _keys_have_their_mechanisms(self) -> Self:
        if self.is_changed("idle_s") and self.session_s is None:
            raise InputError("'idle_s' has no effect without 'session_s'")
        if self.subcarrier_khz == 60 and self.ssb_beams != 0:
            raise InputError("NR has no SSB at 60 kHz; choose 120, or set ssb_beams = 0")
        return self

    @property
    def presence(self) -> float:
        """The share of the time for which a link has a user."""
        return self.session_s / (self.session_s + self.idle_s) if self.session_s else 1.0

    @property
    def has_random_access(self) -> bool:
        """Whether a link can be down, and so need random access to come up."""
        return bool(self.initial_access or self.beam_failure)

    @property
    def has_feedback(self) -> bool:
        """Whether a round's report can hold levels that no probe paid for."""
        return self.data_feedback or self.has_random_access
