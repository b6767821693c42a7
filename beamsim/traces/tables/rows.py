"""What the key columns of a table say of each row: its time, its labels and its sample."""

import re
import warnings

import numpy as np

from beamsim.antenna.layout import MAX_BEAMS
from beamsim.arrays import Ints
from beamsim.errors import InputError
from beamsim.traces import names
from beamsim.traces.recording import Array
from beamsim.traces.tables.delimited import Table


def is_dated(table: Table, column: str) -> bool:
    """Whether a column holds dates and times, or spans of time, as pandas writes them."""
    return bool(re.match(r"(\d{4}-\d\d-\d\d|0 days)[ T]\d\d:", str(table.frame[column].iloc[-1])))


def read_times(table: Table, column: str) -> tuple[Array, str | None]:
    """A column of numbers, dates or times of day, and their unit if it is known."""
    import pandas as pd

    cells = table.frame[column]
    if table.is_numeric(column) or not re.search(r"\d:\d|\d{4}-\d", str(cells.iloc[-1])):
        is_whole = cells.dtype.kind == "i"  # nanoseconds since 1970 do not fit a float
        times = cells.to_numpy() if is_whole else table.numbers([column])[:, 0]
        return times, names.time_unit(column)
    text = cells.astype(str).str.strip().str.replace(r"(?<=:\d\d),", ".", regex=True)
    text = text.str.removeprefix("0 days ")
    if text.str.fullmatch(r"\d+:\d\d(:\d\d)?(\.\d+)?").all():
        spans = pd.to_timedelta(text.where(text.str.count(":") == 2, "0:" + text))
    else:
        iso = bool(re.match(r"\d{4}\D", str(text.iloc[0])))
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(text, format="mixed", utc=True, errors="coerce")
        if dates.hasnans:
            row = int(dates.isna().argmax())
            raise InputError(
                f"data row {row + 1} has {cells[row]!r:.40} as its time; give seconds or ISO 8601"
            )
        if not iso and dates.dt.normalize().nunique() > 1:
            raise InputError(
                f"day and month are ambiguous in {text.iloc[0]!r:.40}; write ISO 8601 dates"
            )
        spans = dates - dates.min()
    return (spans - spans.min()).dt.as_unit("ns").to_numpy().astype(np.int64), "ns"


def labels(table: Table, column: str) -> Array:
    """A column that must be filled in every row, as numbers or as text in lower case."""
    import pandas as pd

    cells = table.frame[column]
    if cells.hasnans:
        raise InputError(
            f"data row {cells.isna().argmax() + 1} has nothing in column {column!r}; fill it in"
        )
    if cells.dtype.kind == "i":
        return cells.to_numpy()
    if table.is_numeric(column):
        values = table.numbers([column])[:, 0]
        if not (np.abs(values) < 2**53).all():
            raise InputError(f"column {column!r} has a label that is missing or infinite; mend it")
        return values if (values % 1).any() else values.astype(int)
    codes, texts = pd.factorize(cells.astype(str))
    plain = texts.str.normalize("NFKC").str.casefold().str.strip(" \t.").str.split().str.join(" ")
    return plain.to_numpy()[codes]


def ranks(table: Table, column: str) -> Ints:
    """Each row's rank among a column's labels, with `b2` before `b10`."""
    import pandas as pd

    values = labels(table, column)
    if values.dtype.kind == "i" and names.role(column) == "beam":
        codes = values - values.min()
        if 0 <= codes.min() <= codes.max() < MAX_BEAMS:
            logged = np.bincount(codes) > 0
            if (logged[1:] & logged[:-1]).any():
                return codes  # beams are counted, so one that was never logged keeps its place
    codes, found = pd.factorize(values, sort=values.dtype.kind in "if")
    if values.dtype.kind in "if":
        return codes
    numbers = [names.numbers(label) for label in found]
    return np.argsort(sorted(range(len(found)), key=numbers.__getitem__))[codes]


def samples_of(counter: Array, passes: Array | None) -> tuple[Ints, Ints]:
    """Each row's sample, in order of pass and then time, and one row of each sample."""
    import pandas as pd

    if not np.isfinite(counter).all():
        raise InputError(
            f"data row {np.argmin(np.isfinite(counter)) + 1} has no time; give every row one"
        )
    if passes is None and (counter[1:] >= counter[:-1]).all():
        firsts = np.flatnonzero(np.r_[True, counter[1:] != counter[:-1]])
        return np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(counter))), firsts
    key = pd.factorize(counter, sort=True)[0]
    if passes is not None:
        key = pd.factorize(pd.factorize(passes)[0] * len(key) + key, sort=True)[0]
    rows = np.empty(key.max() + 1, dtype=int)
    rows[key] = np.arange(len(key))
    return key, rows
