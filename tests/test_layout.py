"""What keeps the package easy to find one's way in, beyond what `lint-imports` checks."""

import ast
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

import beamsim

PACKAGE = Path(beamsim.__file__).parent


def test_no_two_classes_have_one_name():
    files = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                files[node.name.lstrip("_")].append(path.relative_to(PACKAGE).as_posix())
    assert not {name: paths for name, paths in files.items() if len(paths) > 1}


@pytest.mark.parametrize(
    "folder", ["channel", "codebooks", "controllers", "link", "results.metrics", "traces"]
)
def test_a_new_part_needs_no_line_in_the_import_contracts(folder):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    contracts = project["tool"]["importlinter"]["contracts"]
    closed = [name for each in contracts if each.get("exhaustive") for name in each["containers"]]
    within = [name for name in closed if f"{name}.".startswith(f"beamsim.{folder}.")]
    # The tracker is one controller, whose folders take no parts.
    assert not [name for name in within if not name.startswith("beamsim.controllers.tracker")]
