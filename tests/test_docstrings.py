"""Every example in a docstring runs, and every public name is documented."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import beamsim

PACKAGE = Path(beamsim.__file__).parent
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_the_examples_print_what_they_show(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", beamsim.__all__)
def test_a_public_name_has_an_example_with_its_output(name):
    examples = doctest.DocTestParser().get_examples(getattr(beamsim, name).__doc__ or "")
    assert any(example.want for example in examples)


def described_arguments(docstring):
    """The names that start an entry, as in `force: ...` or `force, plot: ...`, or in backticks."""
    prose = docstring.partition(">>>")[0]
    entries = re.findall(r"^\s+((?:\**\w+, )*\**\w+):", prose, re.M)
    return set(re.findall(r"\w+", " ".join(entries)) + re.findall(r"`(\w+)", prose))


def has_own_arguments(name):
    """An error takes only a message, and the reference of keys describes those of a Scenario."""
    public = getattr(beamsim, name)
    if public is beamsim.Controller:  # a protocol, which is never made
        return False
    return not (inspect.isclass(public) and issubclass(public, Exception | beamsim.Scenario))


@pytest.mark.parametrize("name", list(filter(has_own_arguments, beamsim.__all__)))
def test_a_public_name_describes_each_argument(name):
    public = getattr(beamsim, name)
    arguments = set(inspect.signature(public).parameters)
    assert not arguments - described_arguments(inspect.getdoc(public))
