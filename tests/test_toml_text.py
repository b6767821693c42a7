import tomllib
from pathlib import Path

import pytest

from beamsim.overrides import parse_value
from beamsim.toml_text import toml_text, toml_value


@pytest.mark.parametrize(
    "value", [1e-7, True, 'é "\n\x7f', [[20, 30], []], {"a b": [{"c": 1.5}], "d": {"e": "f"}}]
)
def test_a_value_is_one_line_that_reads_back(value):
    text = toml_value(value)
    assert "\n" not in text
    assert parse_value(text) == value


def test_unset_keys_are_dropped_and_other_objects_become_text():
    entry = {"name": "mine", "label": None, "probing": {}, "weights": Path("w.npy")}
    read = tomllib.loads(toml_text({"controllers": [entry], "seed": 1}))
    assert read == {"controllers": [{"name": "mine", "weights": "w.npy"}], "seed": 1}
