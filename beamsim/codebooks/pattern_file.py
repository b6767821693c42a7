"""Measured beam patterns, read from files as a codebook."""

import re
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from beamsim.antenna.array import PlanarArray
from beamsim.antenna.codebook import Codebook, CodebookSettings, check_beams
from beamsim.antenna.measured import MeasuredBeams
from beamsim.arrays import Floats
from beamsim.errors import InputError
from beamsim.settings import InputPath
from beamsim.traces import names
from beamsim.traces.formats.array_files import is_array_file
from beamsim.traces.formats.numbered import one_array, stacked
from beamsim.traces.limits import parsing
from beamsim.traces.playback import LevelScale
from beamsim.traces.tables.columns import beam_columns
from beamsim.traces.tables.delimited import read_delimited

_ANGLES = {
    "azimuth": r"(azimuth|az|phi|angle|pan)_(deg|degrees|rad)",
    "elevation": r"(elevation|el|tilt)_(deg|degrees|rad)",
}
_Azimuth = Annotated[float, Field(ge=-360, le=360)]


class MeasuredCodebookSettings(CodebookSettings):
    """Measured power patterns, which stand in for the array and its element."""

    kind: str = "measured"
    file: InputPath = Field(description="A table, an array, or a folder with a file for each beam.")
    units: Literal["dbi", "db", "linear"] = Field(
        description="Gain in dBi, or relative power in dB or linear, which needs peak_dbi."
    )
    peak_dbi: float | None = Field(
        None, ge=-100, le=100, description="The gain that the largest value stands for."
    )
    azimuth_deg: tuple[_Azimuth, _Azimuth] | None = Field(
        None, description="The first and last of evenly spaced azimuths; 0 is boresight."
    )
    variable: str | None = Field(None, description="The array to use, in a file with several.")
    axes: Literal["beam,angle", "angle,beam"] | None = Field(
        None, description="The order of an array's axes; by default the longer one is the angle."
    )

    def build(self, array: PlanarArray) -> Codebook:
        for key in ("rows", "columns", "spacing"):
            if array.is_changed(key):
                raise InputError(f"'{key}' has no effect on measured patterns; remove it")
        if (self.units == "dbi") != (self.peak_dbi is None):
            raise InputError("give peak_dbi with relative units (db or linear), and only then")
        with parsing(self.file):
            values, angle_deg = self._read()
        check_beams(values.shape[1], str(self.file))
        if ("azimuth" in angle_deg) == (self.azimuth_deg is not None):
            raise InputError("give azimuth_deg once: as a column, or as the key [first, last]")
        if self.azimuth_deg is not None:
            angle_deg["azimuth"] = np.linspace(*self.azimuth_deg, len(values))
        elevation_deg = angle_deg.get("elevation", np.zeros(len(values)))
        azimuths, elevations, gain_db = _on_grid(
            angle_deg["azimuth"], elevation_deg, self._gain_dbi(values)
        )
        return MeasuredBeams(array, azimuths, elevations, gain_db)

    def _gain_dbi(self, values: Floats) -> Floats:
        """The file's values as gains. A missing one takes the lowest."""
        gain_db, _ = LevelScale(linear=self.units == "linear").to_db(values)
        if np.isnan(gain_db).all():
            raise InputError(f"{self.file} holds no gains")
        gain_db = np.where(np.isnan(gain_db), np.nanmin(gain_db), gain_db)
        if self.peak_dbi is not None:
            gain_db += self.peak_dbi - gain_db.max()
        if gain_db.max() > 100:
            raise InputError(f"{self.file} holds a gain of {gain_db.max():g} dBi; check 'units'")
        return gain_db

    def _read(self) -> tuple[Floats, dict[str, Floats]]:
        """`[angle, beam]`, and whichever angles the file gives."""
        angle_deg: dict[str, Floats]
        if self.file.is_dir():
            if self.axes != "beam,angle":
                self._refuse("axes", "a folder with a file for each beam")
            return stacked(self.file, self.variable).T, {}
        if is_array_file(self.file):
            values = np.atleast_2d(one_array(self.file, self.variable).squeeze())
            angle_deg = {}
        else:
            self._refuse("variable", "a table")
            values, angle_deg = _table(self.file)
            if angle_deg and self.axes != "angle,beam":
                self._refuse("axes", "a table with a column of angles")
        could_be_either = self.axes is None and not angle_deg and len(set(values.shape)) < 2
        if values.ndim != 2 or could_be_either:
            raise InputError(
                f"{self.file} has shape {values.shape}; give it two axes, and name them in 'axes'"
            )
        by_beam = self.axes == "beam,angle" if self.axes else len(values) < values.shape[1]
        return (values.T if by_beam and not angle_deg else values), angle_deg

    def _refuse(self, key: str, what: str) -> None:
        if getattr(self, key) is not None:
            raise InputError(f"'{key}' has no effect on {what}; remove it")


def _table(file: Path) -> tuple[Floats, dict[str, Floats]]:
    """A text table's gains `[angle, beam]`, and its columns of angles."""
    table = read_delimited(file)
    angle_deg = {}
    free = []
    for column in table.frame.columns:
        word = names.words(column)
        angle = next((key for key, rule in _ANGLES.items() if re.fullmatch(rule, word)), None)
        if angle:
            values = table.numbers([column])[:, 0]
            angle_deg[angle] = np.degrees(values) if word.endswith("rad") else values
        elif any(re.fullmatch(rule, f"{word}_deg") for rule in _ANGLES.values()):
            raise InputError(f"column {column!r} states no unit; name it {word}_deg or {word}_rad")
        else:
            free.append(column)
    return table.numbers(beam_columns(table, free) if table.has_header else free), angle_deg


def _on_grid(
    azimuth_deg: Floats, elevation_deg: Floats, gain_db: Floats
) -> tuple[Floats, Floats, Floats]:
    """Ascending azimuths and elevations, and the gains at each pair."""
    if not ((np.abs(azimuth_deg) <= 360.001) & (np.abs(elevation_deg) <= 90.001)).all():
        raise InputError("each row needs an azimuth within ±360° and an elevation within ±90°")
    azimuths, column = np.unique(((azimuth_deg + 180) % 360 - 180).round(6), return_inverse=True)
    elevations, row = np.unique(elevation_deg.round(6), return_inverse=True)
    given_pairs = set(zip(row, column, strict=True))
    if len(azimuths) < 2 or len(given_pairs) < len(azimuths) * len(elevations):
        raise InputError("the patterns need two or more azimuths, the same ones at each elevation")
    grid = np.empty((len(elevations), len(azimuths), gain_db.shape[1]))
    grid[row, column] = gain_db
    return azimuths, elevations, grid
