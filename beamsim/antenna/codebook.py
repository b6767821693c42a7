"""What a codebook provides, and the base of every `[codebook]` section."""

from typing import Protocol

from beamsim.antenna.array import PlanarArray
from beamsim.antenna.layout import MAX_BEAMS, BeamLayout
from beamsim.arrays import Complexes, Floats
from beamsim.errors import InputError
from beamsim.settings import Settings


class Codebook(Protocol):
    """A set of beams. It must pickle."""

    @property
    def layout(self) -> BeamLayout: ...

    def response(self, directions: Floats) -> Floats | Complexes:
        """Each beam's field `[..., ray, beam]` towards unit vectors `[..., ray, 3]`.

        The directions are in the array's frame. The squared magnitude is the gain over an
        isotropic antenna, element included. A real result halves the work that follows. One
        `[ray, beam]` matrix must not depend, even in rounding, on the others in the call.
        """
        ...


class CodebookSettings(Settings):
    """The `[codebook]` section."""

    kind: str

    def build(self, array: PlanarArray) -> Codebook:
        """These beams on an array."""
        raise NotImplementedError


def check_beams(count: int, what: str = "the codebook") -> None:
    """Refuse too many beams. Call it before building them."""
    if count > MAX_BEAMS:
        raise InputError(f"{what} has {count} beams, and the limit is {MAX_BEAMS}; use fewer")
