"""Codebooks of beams steered to a grid of directions, with optional wide beams above them."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from beamsim.antenna.array import PlanarArray
from beamsim.antenna.codebook import Codebook, CodebookSettings, check_beams
from beamsim.antenna.layout import MAX_BEAMS, BeamLayout
from beamsim.antenna.steered import SteeredBeams, SteeredLine
from beamsim.antenna.weights import PhaseBits, WeightedBeams, quantised
from beamsim.arrays import Floats
from beamsim.errors import InputError


class _GridSettings(CodebookSettings):
    """Beams numbered column by column, v fastest. Wide beams follow the narrow ones."""

    wide_columns: int = Field(
        1, ge=1, le=MAX_BEAMS, description="Columns of narrow beams under one wide (SSB) beam."
    )
    wide_rows: int = Field(
        1, ge=1, le=MAX_BEAMS, description="Rows of narrow beams under one wide (SSB) beam."
    )
    phase_bits: PhaseBits = None

    def shape(self, array: PlanarArray) -> tuple[int, int]:
        """The columns and rows of narrow beams."""
        raise NotImplementedError

    def steer(self, array: PlanarArray, grid: BeamLayout) -> BeamLayout:
        """The grid of narrow beams, with their directions."""
        raise NotImplementedError

    def build(self, array: PlanarArray) -> Codebook:
        columns, rows = self.shape(array)
        if columns % self.wide_columns or rows % self.wide_rows:
            raise InputError(
                f"wide beams of {self.wide_columns} × {self.wide_rows} do not tile {columns} "
                f"columns × {rows} rows; choose wide_columns and wide_rows that divide them"
            )
        narrow = columns * rows
        children = self.wide_columns * self.wide_rows
        wide = narrow // children if children > 1 else 0
        check_beams(narrow + wide)
        layout = self.steer(array, BeamLayout.from_shape(columns, rows))
        # A lone element cannot steer, so along its axis every beam points at boresight.
        if array.columns == 1:
            layout = replace(layout, u=np.zeros(narrow))
        if array.rows == 1:
            layout = replace(layout, v=np.zeros(narrow))
        if wide:
            layout = self._with_wide_beams(layout, columns, rows)
        assert layout.u is not None and layout.v is not None
        beams = SteeredBeams(
            array,
            layout,
            horizontal=_line(array.columns, array.spacing, layout.u, layout, self.wide_columns),
            vertical=_line(array.rows, array.spacing, layout.v, layout, self.wide_rows),
        )
        if self.phase_bits is None:
            return beams
        return WeightedBeams(array, layout, quantised(beams.weights(), self.phase_bits))

    def _with_wide_beams(self, narrow: BeamLayout, columns: int, rows: int) -> BeamLayout:
        """Add a parent in the middle of each tile of narrow beams."""
        assert narrow.u is not None and narrow.v is not None
        tiles = (columns // self.wide_columns, rows // self.wide_rows)
        tile = (narrow.grid // (self.wide_columns, self.wide_rows)).astype(int)
        parent = np.ravel_multi_index(tuple(tile.T), tiles)

        def with_parents(values: Floats) -> Floats:
            """The narrow beams' values, and then their mean in each tile."""
            return np.append(values, np.bincount(parent, values) / np.bincount(parent))

        return BeamLayout(
            grid=np.stack([with_parents(axis) for axis in narrow.grid.T], axis=1),
            wrap=narrow.wrap,
            u=with_parents(narrow.u),
            v=with_parents(narrow.v),
            parent=np.append(narrow.count + parent, np.full(tiles[0] * tiles[1], -1)),
        )


def _line(
    elements: int, spacing: float, steering: Floats, layout: BeamLayout, children: int
) -> SteeredLine:
    """Narrow beams use every element; a wide one uses as many as make it span its children."""
    active = np.full(layout.count, elements)
    if layout.parent is not None and children > 1:
        for wide in np.flatnonzero(~layout.servable):
            span = np.ptp(steering[layout.parent == wide]) * children / (children - 1)
            active[wide] = np.clip(round(1 / max(spacing * span, 1e-9)), 1, elements)
    return SteeredLine(elements, spacing, steering, active)


class DftSettings(_GridSettings):
    """Beams at u = −1 + 2i/columns and v = −1 + 2j/rows, or oversampled between them."""

    kind: str = "dft"
    oversampling: int = Field(
        1, ge=1, le=16, description="Beams for each element, on each axis with more than one."
    )

    def shape(self, array: PlanarArray) -> tuple[int, int]:
        columns = array.columns * self.oversampling if array.columns > 1 else 1
        rows = array.rows * self.oversampling if array.rows > 1 else 1
        return columns, rows

    def steer(self, array: PlanarArray, grid: BeamLayout) -> BeamLayout:
        shape = np.array(self.shape(array))
        u, v = ((2 * grid.grid / shape - 1) / (2 * array.spacing)).T
        return replace(grid, wrap=np.where(shape > 1, shape, 0.0), u=u, v=v)


_Azimuth = Annotated[float, Field(ge=-90, le=90)]
_Zenith = Annotated[float, Field(ge=0, le=180)]


class SectorSettings(_GridSettings):
    """An NR-style grid of beams, evenly spaced in azimuth and zenith over a sector."""

    kind: str = "sector"
    columns: int = Field(8, ge=1, le=MAX_BEAMS, description="Beams across the sector.")
    rows: int = Field(4, ge=1, le=MAX_BEAMS, description="Beams from bottom to top.")
    azimuth_deg: tuple[_Azimuth, _Azimuth] = Field(
        (-60.0, 60.0), description="The sector's edges, in the array's frame."
    )
    zenith_deg: tuple[_Zenith, _Zenith] = Field(
        (90.0, 135.0), description="Its top and bottom, in the array's frame; 90 is boresight."
    )

    def shape(self, array: PlanarArray) -> tuple[int, int]:
        return self.columns, self.rows

    def steer(self, array: PlanarArray, grid: BeamLayout) -> BeamLayout:
        across, up = ((grid.grid + 0.5) / self.shape(array)).T
        azimuth = np.radians(min(self.azimuth_deg) + across * np.ptp(self.azimuth_deg))
        zenith = np.radians(max(self.zenith_deg) - up * np.ptp(self.zenith_deg))
        return replace(grid, u=np.sin(zenith) * np.sin(azimuth), v=np.cos(zenith))
