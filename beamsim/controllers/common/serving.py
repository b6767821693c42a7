"""How a controller chooses the beam to serve, apart from how it chooses its probes."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from beamsim.arrays import Bools, Floats, Ints
from beamsim.controllers.common.readings import Readings, ServedBeam, Weighting
from beamsim.controllers.interface import Context, ControllerSettings, Ranges, Report, Setup
from beamsim.errors import InputError
from beamsim.source import RADIO_SCALE_DB


class AgeingSettings(ControllerSettings):
    """The keys by which old readings lose their worth, in choosing the beam to serve."""

    ageing_db_per_s: float | None = Field(
        None,
        ge=0,
        description="How fast a reading loses its worth. Default: 8, and at most 10 dB a sweep.",
    )
    fall_share: float | None = Field(
        None,
        ge=0,
        le=2,
        description="The share of each fall in the served beam's level that older readings lose "
        "too. Default: 0.5.",
    )

    def given_smooth_s(self) -> float | None:
        """The time over which a beam's readings are averaged, if a key gives it."""
        raise NotImplementedError

    def probed_weighting(self, setup: Setup) -> Weighting:
        """The defaults where the probe is served, so that readings only steer the probes."""
        return Weighting()

    def readings(self, setup: Setup) -> Readings:
        """A fresh store of readings, smoothed and aged as these keys ask."""
        usual = self.probed_weighting(setup) if setup.serves_probe else _usual_weighting(setup)
        given = {
            "smooth_s": self.given_smooth_s(),
            "ageing_db_per_s": self.ageing_db_per_s,
            "fall_share": self.fall_share,
        }
        changes = {key: value for key, value in given.items() if value is not None}
        return Readings(setup, usual._replace(**changes))

    def ranges(self, setup: Setup) -> Ranges:
        usual = _usual_weighting(setup).ageing_db_per_s
        own: Ranges = {"ageing_db_per_s": (usual / 8, usual * 16), "fall_share": (0.0, 1.0)}
        return super().ranges(setup) | own


def _usual_weighting(setup: Setup) -> Weighting:
    return Weighting(
        smooth_s=0.0 if setup.exact_readings else None,
        ageing_db_per_s=setup.scale_db * min(0.8, 1 / setup.sweep_s),
        fall_share=0.5,
    )


class ReadingSettings(AgeingSettings):
    """The keys of a controller that serves the beam with the best recent readings."""

    smooth_s: float | None = Field(
        None,
        ge=0,
        description="The time over which a beam's readings are averaged. Default: adapts to each "
        "link, or 0 where readings have neither error nor fading.",
    )

    def given_smooth_s(self) -> float | None:
        return self.smooth_s

    def ranges(self, setup: Setup) -> Ranges:
        longest_s = max(setup.report_s * 10, setup.sweep_s)
        return super().ranges(setup) | {"smooth_s": (setup.report_s / 5, longest_s)}


_READING_KEYS = ("ageing_db_per_s", "fall_share", "smooth_s")


class ReadingServer:
    """A controller that serves the best recent reading. A subclass supplies `probe`."""

    def __init__(self, setup: Setup, settings: AgeingSettings) -> None:
        self.setup = setup
        self.readings = settings.readings(setup)
        self.served = ServedBeam(setup)

    def observe(self, report: Report) -> None:
        self.readings.observe(report, self.served.beam)

    def serve(self, context: Context) -> Ints:
        return self.served.choose(self.readings.score_db)

    def reset(self, mask: Bools) -> None:
        self.readings.reset(mask)
        self.served.reset(mask)


class ServingSettings(ReadingSettings):
    """The keys of a learner, which can serve by its own estimate or by its recent readings."""

    serving: Literal["reading", "estimate"] | None = Field(
        None,
        description="Whether a learner serves the best recent reading, or its own best estimate. "
        "Default: `reading`, or `estimate` on `arms`.",
    )

    @model_validator(mode="after")
    def _reading_keys_need_readings(self) -> Self:
        keys = self._reading_keys()
        if keys and self.serving == "estimate":
            raise InputError(f"'{keys[0]}' has no effect when serving is 'estimate'")
        return self

    def _reading_keys(self) -> list[str]:
        return [key for key in _READING_KEYS if getattr(self, key) is not None]

    def serves_readings(self, setup: Setup) -> bool:
        """Whether it serves by readings: as stated, else as the keys imply, else by default."""
        if setup.serves_probe:  # nothing is chosen, so readings would only cost time
            return False
        if self.serving:
            return self.serving == "reading"
        return bool(self._reading_keys()) or setup.scale_db == RADIO_SCALE_DB

    def ranges(self, setup: Setup) -> Ranges:
        ranges = super().ranges(setup)
        if setup.serves_probe:
            return {key: span for key, span in ranges.items() if key not in _READING_KEYS}
        if self._reading_keys():
            return ranges
        return ranges | {"serving": ["reading", "estimate"]}

    def in_effect(self, keys: dict[str, Any]) -> dict[str, Any]:
        if keys.get("serving", self.serving) != "estimate":
            return keys
        return {key: value for key, value in keys.items() if key not in _READING_KEYS}


class Serving:
    """Chooses a learner's served beam, by its recent readings or else by its own estimate."""

    def __init__(self, setup: Setup, settings: ServingSettings) -> None:
        self.served = ServedBeam(setup)
        self.readings = settings.readings(setup) if settings.serves_readings(setup) else None

    def observe(self, report: Report) -> None:
        """Take in a report."""
        if self.readings:
            self.readings.observe(report, self.served.beam)

    def choose(self, estimate: Callable[[], Floats]) -> Ints:
        """The beams `[episode, user]`. `estimate` gives the learner's scores when needed."""
        return self.served.choose(self.readings.score_db if self.readings else estimate())

    def reset(self, mask: Bools) -> None:
        """Forget the links in `mask`."""
        self.served.reset(mask)
        if self.readings:
            self.readings.reset(mask)
