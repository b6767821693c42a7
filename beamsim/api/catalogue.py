"""What can be named in a scenario or on the command line."""

import inspect

from beamsim.channel.registry import CHANNELS
from beamsim.controllers import CONTROLLERS
from beamsim.controllers.plugins import installed
from beamsim.scenario.loading import built_in_scenarios


def catalogue() -> dict[str, dict[str, str]]:
    """The built-in scenarios, the controllers and the channels, each with a line about it."""
    return {
        "scenarios": {
            name: path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
            for name, path in built_in_scenarios().items()
        },
        "controllers": {name: _summary(CONTROLLERS[name]) for name in CONTROLLERS}
        | {name: f"Installed: {point.value}" for name, point in installed().items()},
        "channels": {name: _summary(CHANNELS[name]) for name in CHANNELS},
    }


def _summary(settings: type) -> str:
    return (inspect.getdoc(settings) or "").partition("\n")[0]
