"""What keeps the package easy to find one's way in, beyond what `lint-imports` checks."""

import ast
from collections import defaultdict
from pathlib import Path

import beamsim

PACKAGE = Path(beamsim.__file__).parent


def test_no_two_classes_have_one_name():
    files = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                files[node.name.lstrip("_")].append(path.relative_to(PACKAGE).as_posix())
    assert not {name: paths for name, paths in files.items() if len(paths) > 1}
