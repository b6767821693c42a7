"""One table of a report, as cells for the page, as CSV and as LaTeX."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from beamsim.figures.table import Columns, cell
from beamsim.results.records import Record
from beamsim.results.study_file import as_text

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    '"': r'\texttt{"}',
    "\n": " ",
    "\r": " ",
}
_COLUMN_CHARACTERS = 55  # of small type in one column of a journal


def latex_text(text: str) -> str:
    """Text that LaTeX sets as it stands."""
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))


def _inert(value: Any) -> Any:
    """A value that no spreadsheet takes for a formula."""
    text = as_text(value) if isinstance(value, list | dict) else value
    risky = isinstance(text, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if risky else text


@dataclass(frozen=True)
class ReportTable:
    """A table. Its CSV holds every field of the records in full; the rest show the columns."""

    name: str
    section: str
    caption: str
    records: list[Record]
    text_columns: dict[str, str]  # the headings of the leading columns, by field
    number_columns: Columns

    @property
    def headings(self) -> list[str]:
        return [
            *self.text_columns.values(),
            *(heading for heading, _ in self.number_columns.values()),
        ]

    @property
    def rows(self) -> list[list[str]]:
        return [
            [as_text(record[key]) for key in self.text_columns]
            + [cell(record.get(key), style) for key, (_, style) in self.number_columns.items()]
            for record in self.records
        ]

    def csv(self) -> str:
        """Comma-separated values, with each interval in two columns."""
        rows = [dict(_flat(record)) for record in self.records]
        names = list(dict.fromkeys(name for row in rows for name in row))
        out = io.StringIO()
        writer = csv.writer(out)
        writer.writerow(_inert(name) for name in names)
        for row in rows:
            writer.writerow(_inert(row.get(name)) for name in names)
        return out.getvalue()

    def latex(self) -> str:
        """A floating table for the booktabs package, across both columns if it needs them."""
        left = len(self.text_columns)
        cells = [self.headings, *self.rows]
        width = sum(max(map(len, column)) + 2 for column in zip(*cells, strict=True))
        table = "table*" if width > _COLUMN_CHARACTERS else "table"
        head, *body = (_latex_row(row, left) for row in cells)
        lines = [
            r"% Needs \usepackage{booktabs}.",
            rf"\begin{{{table}}}",
            rf"\caption{{{latex_text(self.caption)}}}\label{{tab:{self.name}}}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\begin{{tabular}}{{{'l' * left}{'r' * len(self.number_columns)}}}",
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            rf"\end{{{table}}}",
        ]
        return "\n".join(lines) + "\n"


def _latex_row(cells: list[str], text_columns: int) -> str:
    """One row. In the columns of numbers, a hyphen before a digit is a minus sign."""
    texts = [latex_text(text) for text in cells[:text_columns]]
    numbers = [re.sub(r"(?<!\w)-(?=\d)", "$-$", latex_text(text)) for text in cells[text_columns:]]
    return " & ".join(texts + numbers) + r" \\"


def _flat(record: Record) -> Iterator[tuple[str, Any]]:
    """A record's fields, with each interval as two."""
    for key, value in record.items():
        if key == "ci" or key.endswith("_ci"):
            yield from zip((f"{key}_low", f"{key}_high"), value or (None, None), strict=True)
        else:
            yield key, value
