"""A folder of numbered files, each holding one sample or one beam."""

import re
from pathlib import Path

import numpy as np

from beamsim.arrays import Floats
from beamsim.errors import InputError
from beamsim.traces.formats.array_files import is_array_file, read_variables
from beamsim.traces.formats.variables import check_real, from_variables, levels_name
from beamsim.traces.limits import check_loadable
from beamsim.traces.options import TraceOptions
from beamsim.traces.recording import Recording, loaded
from beamsim.traces.tables.delimited import read_delimited


def read_numbered_files(options: TraceOptions) -> Recording:
    """The trace in a folder with one file for each sample, or for each beam."""
    values = stacked(options.path, options.variable)
    if options.axes is None:
        raise InputError("give --axes time,beam if each file is a sample, or beam,time if a beam")
    return from_variables({"files": values}, options.model_copy(update={"variable": None}))


def stacked(folder: Path, variable: str | None) -> Floats:
    """`[file, value]` from the files whose names end in a number, in that order."""
    found = []
    for file in folder.glob("[!.]*.*"):
        if digits := re.search(r"\d+$", file.stem):
            found.append((int(digits[0]), file))
    found.sort()
    numbers = [number for number, _ in found]
    if not found or numbers != list(range(numbers[0], numbers[0] + len(found))):
        raise InputError(
            f"{folder} holds neither a DeepSense index nor files numbered without gaps; name the "
            "file itself, or for a ray trace use the rays channel"
        )
    rows: list[Floats] = []
    for _, file in found:
        if not file.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{file} leads out of its folder; copy it in")
        rows.append(np.atleast_1d(one_array(file, variable).squeeze()))
        check_loadable(folder, rows[0].nbytes * len(found))
        if rows[-1].shape != (rows[0].size,):
            raise InputError(f"{file} should hold one row or column, as long as the others")
    return np.stack(rows)


def one_array(file: Path, variable: str | None) -> Floats:
    """The numbers in a file that holds one array, or the array that is named."""
    if not is_array_file(file):
        if variable is not None:
            raise InputError(f"'variable' has no effect on text files such as {file}; remove it")
        table = read_delimited(file)
        return table.numbers(list(table.frame.columns))
    variables = read_variables(file)
    name = levels_name(variables, variable)
    check_real(name, variables[name])
    return loaded(variables[name]).astype(float)
