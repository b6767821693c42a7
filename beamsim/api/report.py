"""Writes the report of a run or a study."""

import base64
import os
from dataclasses import replace
from html import unescape
from pathlib import Path

from beamsim.errors import InputError
from beamsim.files.marks import is_own
from beamsim.files.outputs import Output
from beamsim.files.paths import StrPath
from beamsim.files.scratch import clear_abandoned
from beamsim.files.writing import atomic_output
from beamsim.overrides import toml_text
from beamsim.results.reader import stored
from beamsim.results.view import At, view


def files_folder(page: Path) -> Path:
    """Where the figures and tables of a page go."""
    return page.with_name(f"{page.stem}-files")


def check_folder(folder: Path, *, force: bool) -> None:
    """Refuse a folder whose files might be replaced unasked."""
    if folder.exists() and not (force and folder.is_dir()):
        fix = "choose another name" + ", or pass --force to write into it" * folder.is_dir()
        raise InputError(f"{folder} exists; {fix}")


def _files_of(page: Path) -> list[Path]:
    """The files that were written with a page, and are unchanged: it embeds each."""
    html = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
    return [path for path in files_folder(page).glob("*.*") if _embeds(html, path)]


def _embeds(html: str, path: Path) -> bool:
    if not path.is_file():
        return False
    if path.name == "scenario.toml":
        text = path.read_text(encoding="utf-8", errors="replace")
        return f'<pre id="toml">{text}</pre>' in unescape(html)
    is_named = f'download="{path.stem}.' in html
    return is_named and f'base64,{base64.b64encode(path.read_bytes()).decode()}"' in html


def report(
    result: StrPath,
    output: StrPath | None = None,
    *,
    at: At = None,
    against: str | None = None,
    within_db: float | None = None,
    files: bool = True,
    force: bool = False,
) -> Path:
    """Write a self-contained HTML page and, in a folder beside it, its figures and tables.

    `at` picks the point of a study that is shown in detail, and `against` the one controller
    that the others are compared with. `within_db` replaces the study's limit on the loss.
    """
    from beamsim.figures.page import build_page

    shown = view(result)
    if within_db is not None:
        if not 0 <= within_db < float("inf"):
            raise InputError(f"within_db must be a loss of 0 dB or more, not {within_db}")
        shown = replace(shown, within_db=within_db)
    name = f"{shown.path.stem}.html"
    page = Output(output, name, force=force, inputs=[shown.path], beside=("-files",))
    if files and page.is_named:
        check_folder(files_folder(page.path), force=force)
    scenario = stored(shown, "scenario")
    forms = (stored(shown, name, scenario) for name in ("given", "first_point"))
    html, contents = build_page(shown, list(map(toml_text, forms)), at, against)
    if files and page.is_named:
        _make_way(page.path, contents)
    with page.writing() as partial:
        partial.write_text(html, encoding="utf-8")
    if files:
        _write_files(files_folder(page.path), contents)
    return page.path


def _make_way(page: Path, contents: dict[str, bytes]) -> None:
    """Remove the files of the page that is to be replaced, unless another's is in the way."""
    old = _files_of(page)
    for name, content in contents.items():
        path = files_folder(page) / name
        if not os.path.lexists(path) or path in old or is_own(path):
            continue
        if not (path.is_file() and path.read_bytes() == content):
            raise InputError(
                f"{path} is not as beamsim wrote it, so even --force will not replace it; choose "
                "another name, or move it"
            )
    for path in old:
        path.unlink()


def _write_files(folder: Path, contents: dict[str, bytes]) -> None:
    folder.mkdir(exist_ok=True)
    clear_abandoned(folder)
    for name, content in contents.items():
        with atomic_output(folder / name) as partial:
            partial.write_bytes(content)
