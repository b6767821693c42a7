"""The table that `beamsim theory` prints."""

from typing import Any

from beamsim.figures.table import align
from beamsim.guarantees.curve import Claim

_WORDS: dict[Claim, str] = {
    "always": "every run ≤",
    "likely": "most runs ≤",
    "mean": "mean ≤",
    "lower": "every run ≥",
    "limit": "tends to",
    "floor": "in the limit ≥",
    "truth": "estimates",
}


def _number(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 0.1 or not value else f"{value:.3g}"


def guarantees_text(records: list[dict[str, Any]]) -> str:
    """The records as a table."""
    rows = [["case", "learner", "guarantee", "bound", "measured", "s.e.", "holds"]]
    case = None
    for record in records:
        claimed = record["formula"] is not None
        rows.append(
            [
                "" if record["case"] == case else record["case"],
                record["learner"],
                f"{_WORDS[record['claim']]} {record['formula']}" if claimed else "",
                _number(record["bound"]) if claimed else "",
                _number(record["measured"]),
                f"{record['standard_error']:.2g}",
                {True: "yes", False: "NO", None: ""}[record["holds"]],
            ]
        )
        case = record["case"]
    note = "Figures are means over runs, at the last round. No finite run can confirm a limit."
    return f"{align(rows, left=3)}\n\n{note}"
