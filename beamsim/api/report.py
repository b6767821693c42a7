"""`beamsim report`: the HTML page of a run or a study."""

from dataclasses import replace
from pathlib import Path

from beamsim.api.report_files import check_files_folder, remove_old_files, write_files
from beamsim.errors import InputError
from beamsim.files.outputs import Output
from beamsim.files.paths import StrPath
from beamsim.results.reader import stored
from beamsim.results.view import At, view
from beamsim.toml_text import toml_text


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
    """Write a self-contained HTML page and, in a folder beside it, its plots and tables.

    Args:
        result: A run or a study, or the path of its file.
        output: The page to write. Default: a free name in the working folder.
        at: The point of a study to show in detail, such as `{"probing.beams": 2}`. A key that is
            left out takes its middle value.
        against: The label of the one controller that the others are compared with.
        within_db: The loss for which the least overhead is given. Default: the study's own.
        files: Also write the plots as PDF and PNG, and the tables as CSV and LaTeX.
        force: Replace an earlier page and its files, if beamsim wrote them.

    Returns:
        The path of the page. The folder has the same stem, followed by `-files`.

    Example:
        >>> import beamsim
        >>> short = {"episodes": 2, "duration_s": 0.1}
        >>> result = beamsim.run(short, controllers=["ucb1"], plot=False)
        >>> beamsim.report(result, "page.html", files=False).name
        'page.html'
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
        check_files_folder(page.path, force=force)
    scenario = stored(shown, "scenario")
    as_given = toml_text(stored(shown, "given", scenario))
    with_defaults = toml_text(stored(shown, "first_point", scenario))
    html, contents = build_page(shown, [as_given, with_defaults], at, against)
    if files and page.is_named:
        remove_old_files(page.path, contents)
    with page.writing() as partial:
        partial.write_text(html, encoding="utf-8")
    if files:
        write_files(page.path, contents)
    return page.path
