"""Loads a scenario from a file, a built-in name, a stored result or a mapping."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from beamsim.controllers.interface import ControllerSettings
from beamsim.controllers.plugins import load_class
from beamsim.errors import InputError
from beamsim.files.paths import StrPath, check_file, users_paths
from beamsim.files.text import decode
from beamsim.overrides import parse_controller, with_overrides
from beamsim.results.reader import stored_scenario
from beamsim.scenario.settings import DEFAULT_CONTROLLERS, Scenario
from beamsim.settings import Settings, choose, normalised, paths_relative_to

MAX_FILE_BYTES = 10**7
ControllerLike = str | Mapping[str, Any] | type | ControllerSettings


def built_in_scenarios() -> dict[str, Path]:
    """The scenarios that ship with beamsim, by name."""
    folder = Path(str(files("beamsim_scenarios")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


@users_paths()
def scenario_file(given: object) -> Path | None:
    """The file that a scenario argument names, if it names one."""
    if given is None or isinstance(given, Mapping | Settings):
        return None
    path = Path(given if isinstance(given, PathLike) else str(given))
    if path.is_file() or path.suffix or len(path.parts) != 1:
        check_file(path)
        return path
    known = built_in_scenarios()
    return known[choose(given, known, "scenario")]


@users_paths()
def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if content.startswith(b"\x89HDF"):
        return stored_scenario(path)
    if not content:
        raise InputError(f"{path} is empty")
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB, so it is not a scenario")
    try:
        return tomllib.loads("\n".join(decode(content, path).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _entry(given: ControllerLike) -> Any:
    """A controller that the caller names, and who may therefore name a file of code."""
    if isinstance(given, ControllerSettings):
        return given.entry()
    entry = parse_controller(given) if isinstance(given, str) else given
    entry = {"name": entry} if isinstance(entry, type) else dict(entry)
    if isinstance(entry.get("name"), str) and ":" in entry["name"]:
        entry["name"] = load_class(entry["name"])
    return entry


ScenarioLike = StrPath | Mapping[str, Any] | Scenario | None


@dataclass(frozen=True)
class Draft:
    """A scenario as it was given, before defaults and checks. A sweep varies it."""

    data: dict[str, Any]
    sweep: Any  # its `[sweep]` section, or None
    file: Path | None

    @property
    def folder(self) -> Path:
        """Where the files that it names are looked for first."""
        return self.file.parent if self.file else Path()

    def at(self, overrides: Mapping[str, Any]) -> Scenario:
        """The checked scenario, with these dotted keys set."""
        with paths_relative_to(self.folder):
            return Scenario.parse(with_overrides(self.data, overrides))


def draft(
    scenario: ScenarioLike = None,
    overrides: Mapping[str, Any] | None = None,
    controllers: Sequence[ControllerLike] | None = None,
) -> Draft:
    """What `load_scenario` checks."""
    path = scenario_file(scenario)
    data: Mapping[str, Any] = _read(path) if path else {}
    if isinstance(scenario, Scenario):
        data = scenario.model_dump(exclude_unset=True)
        controllers = controllers or scenario.controllers
    elif isinstance(scenario, Mapping):
        data = scenario
    if isinstance(controllers, str):
        controllers = [controllers]
    listed = next((value for key, value in data.items() if normalised(key) == "controllers"), None)
    if controllers or listed is None:
        listed = [_entry(each) for each in controllers or DEFAULT_CONTROLLERS]
    elif isinstance(listed, list):
        listed = [parse_controller(each) if isinstance(each, str) else each for each in listed]
    data = with_overrides(with_overrides(data, {"controllers": listed}), overrides or {})
    section = next((key for key in data if normalised(key) == "sweep"), "sweep")
    sweep = data.pop(section, None)
    return Draft(data, sweep, path)


def load_scenario(
    scenario: ScenarioLike = None,
    overrides: Mapping[str, Any] | None = None,
    controllers: Sequence[ControllerLike] | None = None,
) -> Scenario:
    """A scenario from a TOML file, a built-in name, a stored result, a mapping or the defaults.

    `controllers` replaces its list, and `overrides` then sets dotted keys such as `probing.beams`.
    A `[sweep]` section is left to `beamsim.sweep`.
    """
    return draft(scenario, overrides, controllers).at({})
