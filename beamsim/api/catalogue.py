"""What can be named in a scenario or on the command line."""

import inspect
from pathlib import Path

from beamsim.channel.registry import CHANNELS
from beamsim.controllers.plugins.loading import installed
from beamsim.controllers.registry import CONTROLLERS
from beamsim.scenario.loading import built_in_scenarios


def catalogue() -> dict[str, dict[str, str]]:
    """List the names that a scenario or a command may use, as `beamsim list` does.

    Returns:
        Under `"scenarios"`, `"controllers"` and `"channels"`, a line about each name.

    Example:
        >>> import beamsim
        >>> names = beamsim.catalogue()
        >>> list(names), "sw-ucb" in names["controllers"]
        (['scenarios', 'controllers', 'channels'], True)
    """
    controllers = {name: _summary(CONTROLLERS[name]) for name in CONTROLLERS}
    controllers |= {name: f"Installed: {point.value}" for name, point in installed().items()}
    return {
        "scenarios": {name: _first_comment(path) for name, path in built_in_scenarios().items()},
        "controllers": controllers,
        "channels": {name: _summary(CHANNELS[name]) for name in CHANNELS},
    }


def _first_comment(path: Path) -> str:
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def _summary(settings: type) -> str:
    return (inspect.getdoc(settings) or "").partition("\n")[0]
