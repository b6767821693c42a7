"""The HTML page of a run or study. It holds no script, and fetches nothing."""

import base64
import shlex
from functools import cache
from typing import Any

import jinja2

from beamsim.figures.findings import MOST_POINTS, findings, method, verdicts
from beamsim.figures.gallery import gallery, in_detail
from beamsim.figures.report_tables import ranking, sheets
from beamsim.figures.table import notes
from beamsim.files.paths import StrPath
from beamsim.results.frontier import describe
from beamsim.results.paired import loss_differences
from beamsim.results.reader import open_result
from beamsim.results.view import At, View, view

MOST_ROWS = 500  # of a table on the page; its CSV has them all
NOTEBOOK_ROWS = 30
_SECTIONS = {
    "ranking": "Ranking",
    "differences": "Paired differences",
    "frontier": "Frontier",
    "sweep": "Sweep",
    "tuning": "Tuning",
    "regret": "Regret",
    "distributions": "Distributions",
    "maps": "Heat maps",
    "points": "Every point",
}
_TYPES = {"png": "image/png", "pdf": "application/pdf", "csv": "text/csv", "tex": "text/x-tex"}


def _address(content: bytes, kind: str) -> str:
    return f"data:{_TYPES[kind]};base64,{base64.b64encode(content).decode()}"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("beamsim", "figures"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["address"] = _address
    return environment


def build_page(
    shown: View, scenarios: list[str], at: At, against: str | None
) -> tuple[str, dict[str, bytes]]:
    """The page, and its figures and tables by file name.

    `scenarios` holds the scenario as TOML: as it was given, and with its defaults.
    """
    keys = list(shown.over)
    point = in_detail(shown, at)
    differences = loss_differences(shown, against)
    plates, tables = gallery(shown, at, against), sheets(shown, point, differences)
    files = {"scenario.toml": scenarios[0].encode()}
    for plate in plates:
        files |= {f"{plate.name}.{kind}": data for kind, data in plate.render("png", "pdf").items()}
    for table in tables:
        files[f"{table.name}.csv"] = table.csv().encode()
        files[f"{table.name}.tex"] = table.latex().encode()
    with open_result(shown) as file:
        version, flags = file.attrs["beamsim_version"], file.attrs.get("controller_flags", "")
    verb = "sweep" if shown.is_study else "run"
    commands = [
        f"beamsim {verb} {shlex.quote(name)} {flags}".rstrip()
        for name in (shown.path.name, "scenario.toml")
    ]
    leaders = verdicts(shown.records, keys, differences)
    if len(leaders) > MOST_POINTS:
        leaders = verdicts(shown.select(point), keys, differences)
    values: dict[str, Any] = {
        "shown": shown,
        "version": version,
        "point": describe(point),
        "findings": findings(shown.records, keys, shown.within_db),
        "verdicts": leaders,
        "notes": [*notes(shown.records), *filter(None, [method(differences)])],
        "sections": {
            name: title
            for name, title in _SECTIONS.items()
            if any(each.section == name for each in (*plates, *tables))  # type: ignore[attr-defined]
        },
        "commands": commands,
    }
    page = _templates().get_template("page.html")
    parts = {"plates": plates, "tables": tables, "files": files, "scenarios": scenarios}
    return page.render(values | parts, most_rows=MOST_ROWS), files


def notebook_html(result: StrPath) -> str:
    """The summary, findings and leading figure, for a notebook's cell."""
    shown = view(result)
    differences = loss_differences(shown)
    keys, plate = list(shown.over), gallery(shown)[0]
    found = findings(shown.records, keys, shown.within_db)
    lines = [f"{at}{': ' * bool(at)}{line}" for at, own in found for line in own]
    lines += verdicts(shown.records, keys, differences)
    page = _templates().get_template("notebook.html")
    return page.render(
        tables=ranking(shown, shown.records, "ranking", " ".join(notes(shown.records))),
        lines=lines[:NOTEBOOK_ROWS],
        plate=plate,
        image=plate.render("png")["png"],
        most_rows=NOTEBOOK_ROWS,
    )
