"""The `[probing]` section: when beams are measured, and what that costs."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from beamsim.arrays import Ints
from beamsim.controllers.interface import Setup
from beamsim.errors import InputError
from beamsim.settings import Registry, Settings, normalised
from beamsim.source import Block, SourceInfo

if TYPE_CHECKING:
    from beamsim.engine.cell import Cell
    from beamsim.engine.plan import Plan


class Probing(Settings):
    """Probing slots: every user probes, reports and switches once a period."""

    procedure: str = Field("simple", description="`simple`, or `nr` for the NR procedure.")
    period_ms: float | None = Field(
        20.0, ge=1e-3, le=1e8, description="The time between rounds. On a trace: one sample."
    )
    beams: int = Field(4, ge=1, description="The most beams that a link may probe in a round.")
    report_delay_ms: float = Field(
        5.0, ge=0, le=1e8, description="From a probe until the controller hears of it."
    )
    switch_delay_ms: float = Field(
        0.0, ge=0, le=1e8, description="From a decision until the new beam carries data."
    )
    noise_db: float = Field(
        1.0, ge=0, le=100, description="The standard deviation of the measurement error."
    )
    serve: Literal["best", "probed"] = Field(
        "best", description="Serve the controller's choice, or the one beam that it probes."
    )
    subcarrier_khz: Literal[15, 30, 60, 120, 240, 480, 960] = Field(
        120, description="Sets the symbol: 14 to a slot, and 8.93 µs each at 120 kHz."
    )
    probe_symbols: int = Field(1, ge=0, le=10**6, description="The air time of one probe.")
    report_symbols: int = Field(1, ge=0, le=10**6, description="The air time of one report.")
    switch_symbols: int = Field(0, ge=0, le=10**6, description="The air time of one beam switch.")
    position_noise_m: float | None = Field(
        None,
        ge=0,
        le=1e6,
        description="The error, per horizontal axis, in the position that controllers are told. "
        "Default: the channel's own.",
    )
    velocity_noise_mps: float | None = Field(
        None, ge=0, le=1e6, description="Likewise for velocity."
    )
    top_k: int = Field(4, ge=1, le=10**6, description="The K of the figures `top_k` and `top_k_1`.")

    @model_validator(mode="before")
    @classmethod
    def _nr_keys_need_nr(cls, data: Any) -> Any:
        for key in map(normalised, data if isinstance(data, dict) else ()):
            if key not in cls.model_fields and key in PROCEDURES["nr"].model_fields:
                raise InputError(f"'{key}' needs procedure = 'nr'")
        return data

    @model_validator(mode="after")
    def _one_probe_to_serve(self) -> Self:
        if self.serve == "probed" and self.beams != 1 and "beams" in self.model_fields_set:
            raise InputError(f"serve = 'probed' needs beams = 1, not {self.beams}")
        return self

    @property
    def budget(self) -> int:
        """The probes that a link may spend in a round."""
        return 1 if self.serve == "probed" else self.beams

    @property
    def symbol_s(self) -> float:
        """The mean length of an OFDM symbol (TS 38.211, 4.3)."""
        return 1e-3 / 14 * 15 / self.subcarrier_khz

    def fitted(self, info: SourceInfo) -> Self:
        """These settings, with every default that depends on the source filled in."""
        position_m, velocity_mps = self.position_noise_m, self.velocity_noise_mps
        noise = {
            "position_noise_m": info.position_noise_m if position_m is None else position_m,
            "velocity_noise_mps": info.velocity_noise_mps if velocity_mps is None else velocity_mps,
        }
        return self.model_copy(update=noise)

    def link_budget(self, info: SourceInfo) -> int:
        """The probes that a controller may ask for, for each link in a round."""
        return self.budget

    def swept(self, info: SourceInfo) -> Ints | None:
        """The beams of the shared sweep, whose reports come unasked."""
        return None

    def completed(self, setup: Setup, info: SourceInfo) -> Setup:
        """A setup, with what this procedure adds to the reports that a controller hears."""
        return setup

    def demands(self, plan: "Plan") -> list[tuple[str, int, float]]:
        """The most air time that can be spent, as (arithmetic, symbols, period_s)."""
        each = plan.budget * self.probe_symbols + self.report_symbols + self.switch_symbols
        users = plan.info.users
        return [(f"{users} users × {each}", users * each, plan.period_s)]

    def sending_s(self, plan: "Plan") -> float:
        """How long a round's probes and reports take to send."""
        return 0.0

    def cell(self, plan: "Plan", episodes: range, first: Block) -> "Cell":
        """The engine that plays this procedure."""
        from beamsim.engine.cell import Cell

        return Cell(plan, episodes, first)


PROCEDURES: Registry[Probing] = Registry(
    "procedure",
    {"simple": "beamsim.engine.settings:Probing", "nr": "beamsim.engine.nr.settings:NrProbing"},
    tag="procedure",
    default="simple",
)
