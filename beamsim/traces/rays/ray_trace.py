"""Ray-traced paths, in the one form that every ray reader returns."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeInt

from beamsim.arrays import Floats, Ints
from beamsim.errors import InputError
from beamsim.settings import Settings
from beamsim.traces.limits import check_expansion, check_loadable
from beamsim.traces.options import PathOrSample
from beamsim.traces.recording import Array

FIELDS = ("gain_db", "phase_deg", "delay_s", "aod_deg", "zod_deg", "aoa_deg", "zoa_deg")
"""What is known of a ray. The phase is the whole phase at the carrier, the delay's part included.
Azimuths run from +x towards +y, zeniths from +z, and arrivals point back along the ray."""

_LIMITS = {
    "gain_db": (-np.inf, 100),
    "phase_deg": (-1e12, 1e12),
    "delay_s": (-1, 1),
    "aod_deg": (-720, 720),
    "zod_deg": (-1e-3, 180.001),
    "aoa_deg": (-720, 720),
    "zoa_deg": (-1e-3, 180.001),
}
_MAX_LISTED = 10**7


def _numbers(value: Any) -> Any:
    """A list, one number, or a range typed as `start:stop:step` with the stop left out."""
    if isinstance(value, str) and ":" in value:
        listed = range(*map(int, value.split(":", 2)))
        if len(listed[: _MAX_LISTED + 1]) > _MAX_LISTED:
            raise InputError(f"the range is past the limit of {_MAX_LISTED:,} receivers")
        return listed
    if isinstance(value, str):
        return value.split(",")
    return [value] if type(value) is int else value


class RayOptions(Settings):
    """A ray trace, and which of its ends to use."""

    path: PathOrSample = Field(description="NIST Q-D output, a DeepMIMO scenario or a ray table.")
    transmitter: NonNegativeInt | None = Field(
        None, description="NIST: the node that is the base station; by default the lowest."
    )
    receivers: Annotated[tuple[NonNegativeInt, ...] | None, BeforeValidator(_numbers)] = Field(
        None,
        min_length=1,
        description="NIST: the nodes that are users. DeepMIMO: the rows to walk, in order. "
        "A list, or 'start:stop:step'; by default all.",
    )


@dataclass(eq=False)
class RayTrace:
    """Rays for each user and sample. Whatever the file does not state is None."""

    rays: Floats  # [user, time, ray, field], in the order of FIELDS; a NaN gain is no ray
    times: Array | None = None
    time_unit: str | None = None
    passes: Array | None = None
    position_m: Array | None = None  # [user, time, 2 or 3]
    carrier_hz: float | None = None
    phase_lacks_delay: bool = False  # the phase is that of the reflections alone
    devices_turn: bool = False  # the arrival angles already follow a device that turns

    @property
    def has_carrier(self) -> bool:
        """Whether the file states a carrier, or needs one to complete its phases."""
        return self.carrier_hz is not None or self.phase_lacks_delay

    def __post_init__(self) -> None:
        present = self.rays[..., 0] > -np.inf
        if not present.any():
            raise InputError("the file holds no ray")
        self.rays[~present] = np.nan
        listed = self.rays[present]
        for name, values in zip(FIELDS, listed.T, strict=True):
            low, high = _LIMITS[name]
            if (wrong := ~((values >= low) & (values <= high))).any():
                raise InputError(
                    f"a ray has {name} = {values[wrong][0]:g}; give every ray a value from "
                    f"{low:g} to {high:g}"
                )


def packed(listed: Floats, user: Ints, sample: Ints, shape: tuple[int, int]) -> Floats:
    """`[user, time, ray, field]` from a list `[ray, field]`, keeping the order within a sample."""
    user_sample = user * shape[1] + sample
    order = np.argsort(user_sample, kind="stable")
    slot = np.arange(len(user_sample)) - np.searchsorted(user_sample[order], user_sample[order])
    width = int(slot.max(initial=0)) + 1
    size = shape[0] * shape[1] * width * len(FIELDS) * 8
    check_expansion("the rays, padded to the longest list,", size, listed.nbytes)
    check_loadable("the ray trace", size)
    rays = np.full((*shape, width, len(FIELDS)), np.nan)
    rays[user[order], sample[order], slot] = listed[order]
    return rays
