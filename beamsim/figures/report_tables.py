"""The tables of a report, for the page, a spreadsheet and LaTeX."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from beamsim.figures.findings import method
from beamsim.figures.table import Columns, cell, columns, key_title, notes, ranked, tuned_keys
from beamsim.results.frontier import answers, describe, is_choice, is_cost
from beamsim.results.records import Record
from beamsim.results.study_file import as_text
from beamsim.results.view import View

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}", '"': r'\texttt{"}', "\n": " ", "\r": " "},
}
_VERDICTS = {True: "different", False: "not shown", None: "no evidence"}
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
class Sheet:
    """A table. Its CSV holds every field of the records in full, and the rest show `figures`."""

    name: str
    section: str
    caption: str
    records: list[Record]
    words: dict[str, str]  # the headings of the leading columns of text, by field
    figures: Columns

    @property
    def headings(self) -> list[str]:
        return [*self.words.values(), *(heading for heading, _ in self.figures.values())]

    @property
    def rows(self) -> list[list[str]]:
        return [
            [as_text(record[key]) for key in self.words]
            + [cell(record.get(key), style) for key, (_, style) in self.figures.items()]
            for record in self.records
        ]

    def csv(self) -> str:
        """Comma-separated values, with each interval in two columns."""
        rows = [dict(_flat(record)) for record in self.records]
        names = list(dict.fromkeys(name for row in rows for name in row))
        lines: list[list[Any]] = [names, *([row.get(name) for name in names] for row in rows)]
        csv.writer(out := io.StringIO()).writerows(map(_inert, line) for line in lines)
        return out.getvalue()

    def latex(self) -> str:
        """A floating table for the booktabs package, across both columns if it needs them."""
        left, cells = len(self.words), [self.headings, *self.rows]
        width = sum(max(map(len, column)) + 2 for column in zip(*cells, strict=True))
        table = "table*" if width > _COLUMN_CHARACTERS else "table"
        head, *body = (
            " & ".join(
                re.sub(r"(?<!\w)-(?=\d)", "$-$", latex_text(text))
                if n >= left
                else latex_text(text)
                for n, text in enumerate(row)
            )
            + r" \\"
            for row in cells
        )
        lines = [
            r"% Needs \usepackage{booktabs}.",
            rf"\begin{{{table}}}",
            rf"\caption{{{latex_text(self.caption)}}}\label{{tab:{self.name}}}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\begin{{tabular}}{{{'l' * left}{'r' * len(self.figures)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            *(r"\end{tabular}", rf"\end{{{table}}}"),
        ]
        return "\n".join(lines) + "\n"


def _flat(record: Record) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if key == "ci" or key.endswith("_ci"):
            yield from zip((f"{key}_low", f"{key}_high"), value or (None, None), strict=True)
        else:
            yield key, value


def _headings(keys: list[str]) -> dict[str, str]:
    titles = {key: key_title(key) for key in keys}
    return {key: title[0].lower() + title[1:] for key, title in titles.items()}


def ranking(shown: View, records: list[Record], name: str, caption: str) -> list[Sheet]:
    """These records from least loss to most at each point, and NR's figures if there are any."""
    ordered = ranked(records, list(shown.over))
    varied = [key for key in shown.over if len({as_text(r[key]) for r in records}) > 1]
    words = _headings([*varied, "controller"])
    main, *nr = columns(records)
    return [Sheet(name, name, caption, ordered, words, main)] + [
        Sheet(f"{name}-nr", name, "The figures of the NR procedure.", ordered, words, figures)
        for figures in nr
    ]


def _paired(rows: list[Record], keys: list[str], name: str, section: str, caption: str) -> Sheet:
    small = any(0 < abs(row["difference"]) < 0.01 for row in rows)
    figures = {
        "difference": ("difference dB", ".4f" if small else ".2f"),
        "ci": ("95% interval", ".4f" if small else ".2f"),
        "p_text": ("adjusted p", "s"),
        "verdict": ("verdict", "s"),
    }
    records = [
        row | {"p_text": _p_text(row["p_holm"]), "verdict": _VERDICTS[row["different"]]}
        for row in rows
    ]
    words = _headings([*keys, "first", "second"])
    return Sheet(name, section, caption, records, words, figures)


def _p_text(p: float | None) -> str | None:
    return None if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _notable(shown: View) -> Iterator[Sheet]:
    keys = list(shown.over)
    found = answers(shown.records, keys, shown.within_db)
    kinds = {"least_loss": "The swept choices with the least loss."}
    if any(map(is_cost, keys)):
        kinds = {
            "within": f"The least overhead with a mean loss of {shown.within_db:g} dB or less. "
            "A controller that never gets there is left out.",
            "best_rate": "The points of best rate, net of overhead.",
        }
    order = [*(k for k in keys if not is_choice(k)), "controller", *filter(is_choice, keys)]
    main = columns(shown.records)[0]
    wanted = ("overhead", "loss_db", "loss_db_ci", "loss_next_db", "rate_bps_hz")
    figures: Columns = {key: main[key] for key in wanted if key in main}
    for kind, caption in kinds.items() if any(map(is_choice, keys)) else ():
        blanks = [dict.fromkeys(set(filter(is_choice, keys)) - set(f["chosen"]), "") for f in found]
        if records := [f[kind] | blank for f, blank in zip(found, blanks, strict=True) if f[kind]]:
            name, section = kind.replace("_", "-"), "sweep" if kind == "least_loss" else "frontier"
            yield Sheet(name, section, caption, records, _headings(order), figures)


def sheets(shown: View, point: dict[str, Any], differences: list[Record]) -> list[Sheet]:
    """Every table for a run or study, with `point` in detail."""
    keys, where = list(shown.over), f" at {describe(point)}" if point else ""
    here = shown.select(point)
    caption = f"The controllers from least loss to most{where}. {' '.join(notes(here))}"
    found = ranking(shown, here, "ranking", caption)
    about = f"The first's loss less the second's on the same worlds%s. {method(differences)}"
    if rows := shown.select(point, differences):
        found.append(_paired(rows, [], "differences", "differences", about.replace("%s", where, 1)))
    found += _notable(shown)
    if "tuned" in here[0]:
        words = _headings([*keys, "controller"]) | {"keys": "tuned keys"}
        records = [
            {key: r[key] for key in [*keys, "controller", "trials", "tuned_on", "held_out"]}
            | {"keys": tuned_keys(r)}
            for r in shown.records
        ]
        caption = "The keys that tuning chose."
        found.append(Sheet("tuned", "tuning", caption, records, words, {"trials": ("trials", "d")}))
    if keys:
        caption = f"Every point. {' '.join(notes(shown.records))}"
        found += ranking(shown, shown.records, "points", caption)
    if keys and differences:
        caption = about.replace("%s", ", at every point", 1)
        found.append(_paired(differences, keys, "points-differences", "points", caption))
    return found
