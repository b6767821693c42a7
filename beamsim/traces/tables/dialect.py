"""How a text table is laid out, judged from its first rows: separator, decimal mark and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np

from beamsim.errors import InputError
from beamsim.traces import names

SEPARATORS = "\t;|, "
NUMBER = re.compile(
    r"[-+−]?(\d{1,3}([,.'’\u00a0\u202f]\d{3})+([.,]\d*)?|\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?"
    r"|[-+−]?inf(inity)?",
    re.I,
)
_PART = r"(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?"
_COMPLEX = re.compile(rf"(\()?[-+−]?({_PART} ?[-+−] ?)?{_PART}[ij](?(1)\))", re.I)
ABSENT = re.compile(r"|-+|–|—|\?|[-+]?nan|#?n/?a|#nv|null|none|<na>", re.I)
COMMENT = re.compile(r"\s*(#+(?![A-Z/0]+[!?]|N/A|NV\b)|%+)(?=\s*[^\s,;#])\s*")  # not #DIV/0!
_UNIT = re.compile(r"[\[(].*(?<!\dj)[\])]|[mµun]?s|sec\w*|db[mi]?|m?w|m|deg\w*|°|-*", re.I)

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    """What pandas must be told, and the names of the columns if the file gives any."""

    separator: str
    decimal: str
    padded: bool  # spaces follow the separators; skipping them slows pandas by a third
    first: int  # the first of the given lines that holds data
    columns: Row | None
    width: int
    used: int  # the cells that every row must have: a trailing separator is optional


def sniff(lines: list[str], header: bool | None, name: object) -> Dialect:
    """The dialect of a file that starts with these lines, of which none is blank."""
    fits = {separator: _fit(lines, separator) for separator in SEPARATORS}
    if any(fits[separator] for separator in "\t;|"):
        del fits[" "]  # spaces are then inside labels
    separator = max(fits, key=fits.__getitem__)
    rows = [cells(line, separator) for line in lines]
    first, columns = _find_header(rows, header, name)
    shown = columns or rows[first]
    decimal = _decimal_mark(rows[first:], separator)
    padded = any(f"{separator} " in line for line in lines[first:])
    return Dialect(separator, decimal, padded, first, columns, len(shown), _used(shown))


def cells(line: str, separator: str) -> Row:
    """A line's cells. Whatever marks it as a comment becomes a bare `#`."""
    if mark := COMMENT.match(line):
        line = "#" + line[mark.end() :]
    line = " ".join(line.split()) if separator == " " else line
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, real or complex, in any country's spelling."""
    return bool(NUMBER.fullmatch(cell.lstrip("'")) or _COMPLEX.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, or says that there is none."""
    return is_number(cell) or bool(ABSENT.fullmatch(cell))


def stem(label: str) -> str:
    """What row labels such as `Point 1` and `Point 2` share."""
    return re.sub(r"\d+", "#", label)


def _fit(lines: list[str], separator: str) -> float:
    """How well a separator suits: the less text it leaves outside numbers, the better."""
    rows = [cells(line, separator) for line in lines if not COMMENT.match(line)][-8:] or [[]]
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
    even = [cell for row in rows if len(row) == width for cell in row]
    if width < 2 or not any(map(is_number, even)) or (count == 1 and len(rows[-1]) < 2):
        return 0
    return count / (1 + sum(len(cell) for cell in even if not is_value(cell)) / count)


def _used(row: Row) -> int:
    return max((n + 1 for n, cell in enumerate(row) if cell), default=0)


def _find_header(rows: list[Row], header: bool | None, name: object) -> tuple[int, Row | None]:
    """The first row of data, and the columns' names if a row above it gives them."""
    body = [row for row in rows if not COMMENT.match(row[0]) and any(map(is_number, row))][-20:]
    if not body:
        raise InputError(f"{name} holds no plain numbers; one row reads {' '.join(rows[-1])!r:.60}")
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    body = [row for row in body if len(row) == width]
    filled = max(map(_used, body))
    numeric = [
        n
        for n in range(filled)
        if is_value(body[-1][n]) and 2 * sum(is_value(row[n]) for row in body) >= len(body)
    ] or [n for n in range(filled) if any(is_number(row[n]) for row in body)]

    def values(row: Row) -> Row:
        return [row[n] for n in numeric if n < len(row) and row[n]]

    def is_full(row: Row) -> bool:
        return _used(row) >= filled - 1 and sum(map(bool, row)) > (filled - 1) / 2

    def is_clean(row: Row) -> bool:
        if len(row) < filled or COMMENT.match(row[0]) or not all(map(is_value, values(row))):
            return False
        if not is_value(row[0]) and stem(row[0]) == stem(body[-1][0]):  # labelled like the rest
            return True
        return not _names_a_key(row[0]) and not all(map(_UNIT.fullmatch, values(row)))

    first = next((n for n, row in enumerate(rows) if is_clean(row)), len(rows) - 1)
    # Of the full rows above, the last in words is the header. Below it, a row with a fault in it
    # is still data, so that it is refused rather than passed over.
    above = [n for n in range(first) if is_full(rows[n])]
    above = [n for n in above if len(rows[n]) == width or not COMMENT.match(rows[n][0])]
    worded = [n for n in above if _is_header(rows[n], values(rows[n]))]
    worded = [n for n in worded if _used(rows[n]) > numeric[-1] or len(rows[n]) == width - 1 > 1]
    top = worded[-1] if worded else -1
    for n in range(first - 1, top, -1):
        broken = len(rows[n]) >= filled and n in above if top < 0 else any(map(is_number, rows[n]))
        first = n if broken and not COMMENT.match(rows[n][0]) else first
    columns = _names([rows[n] for n in worded], rows[top + 1 : first]) if worded else None
    if (
        columns is None
        and header is not False
        and (header or _numbers_are_header(rows[first:], numeric, name))
    ):
        columns = rows[first]
        first = first + 1
    if first == len(rows):
        raise InputError(f"{name} holds a header and no data")
    if columns is None or header is False:
        return first, None
    if len(columns) == width - 1 and filled == width:  # R leaves out the name of the row labels
        columns = ["", *columns]
    return first, (columns + [""] * width)[: max(width, _used(columns))]


def _names_a_key(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and names.role(cell) is not None


def _is_header(row: Row, values: Row) -> bool:
    """Words, or words and then beams that go by their numbers or angles."""
    steps = _steps([cell for cell in values if is_number(cell)])
    words = sum(not is_value(cell) for cell in values)
    ordered = (
        len(steps) > 1 and np.allclose(steps, steps[0], rtol=0.02) and steps[0]
    ) or COMMENT.match(row[0])
    numbers = [n for n, cell in enumerate(values) if is_number(cell)]
    # A word amid the numbers, such as an x for a lost reading, is a fault in a row of data.
    outer = values[: numbers[0]] + values[numbers[-1] :] if numbers else values
    return bool(any(map(_names_a_key, [row[0], *outer])) or ordered or (words and not numbers))


def _names(worded: list[Row], below: list[Row]) -> Row:
    """The last row of names, each followed by its unit where a row beneath gives one."""
    last = [cell for cell in worded[-1] if cell]
    if len(worded) > 1 and (len(set(last)) < len(last) or all(map(_UNIT.fullmatch, last))):
        return _names(worded[:-1], worded[-1:])
    columns = [worded[-1][0].lstrip("#"), *worded[-1][1:]]
    for n, unit in enumerate(below[0][: len(columns)] if below else []):
        stated = names.level_units(columns[n]) or names.time_unit(columns[n])
        if not stated and (names.level_units(unit) or names.time_unit(unit)):
            columns[n] += f" {unit}"
    return columns


def _steps(numbers: Row) -> list[float]:
    if not all(
        re.fullmatch(r"[-+]?\d{1,9}([.,]\d+)?(e[-+]?\d\d?)?", cell, re.I) for cell in numbers
    ):
        return []
    return np.diff([float(cell.replace(",", ".")) for cell in numbers]).tolist()


def _numbers_are_header(rows: list[Row], numeric: list[int], name: object) -> bool:
    """Whether the first row numbers the columns, as pandas does, or gives the beams' angles."""
    if len(rows) < 2:
        return False
    top, second = ([row[n] for n in numeric if n < len(row) and row[n]] for row in rows[:2])
    steps = _steps(top)
    if top != ["0"] and not (steps and (min(steps) > 0 or max(steps) < 0)):
        return False
    side = [row[0] for row in rows[1:]]
    labelled = not any(map(is_value, side)) or min(_steps(side), default=len(side) == 1) > 0
    if not rows[0][0] and labelled:
        return True
    if not steps:
        return False
    even, even_below = (
        bool(s) and np.allclose(s, s[0], rtol=0.02) for s in (steps, _steps(second))
    )
    even_below &= len(top) > 2 or _steps(second) == steps
    counts = even and steps[0] == 1 and float(top[0].replace(",", ".")) in (0, 1)
    plain = not any(re.search(r"[-.,]", cell) for cell in top)
    unlike = any(re.search(r"[-.,]", row[n]) for row in rows[1:] for n in numeric if n < len(row))
    if counts and ((plain and unlike) or (len(top) > 4 and not even_below)):
        return True
    mirrored = top[0] == f"-{top[-1]}" or top[-1] == f"-{top[0]}"  # angles about boresight
    if (even or mirrored) and not even_below and (counts or len(top) > 4):
        raise InputError(
            f"the first row of {name} could be a header or data; give --header or --no-header"
        )
    return False


def _decimal_mark(rows: list[Row], separator: str) -> str:
    """The mark that most numbers have last, leaving aside those where it may group thousands."""
    marked = (cell for row in rows for cell in row if "." in cell or "," in cell)
    numbers = list(islice(filter(is_number, marked), 500))
    plain = [cell for cell in numbers if not re.fullmatch(r"[-+−]?[1-9]\d{0,2}([.,]\d{3})+", cell)]
    for some in (plain, numbers):
        marks = Counter(found[-1] for cell in some if (found := re.findall("[.,]", cell)))
        if marks:
            return marks.most_common(1)[0][0]
    return "," if separator == ";" else "."
