"""Finds the controllers of a scenario that beamsim does not ship."""

from collections.abc import Iterable, Iterator

from beamsim.controllers.interface import ControllerSettings
from beamsim.controllers.plugins.settings import PluginSettings, is_built_in


def user_controllers(controllers: Iterable[object]) -> Iterator[ControllerSettings]:
    """Those that beamsim does not ship, among these controllers and their experts."""
    for each in controllers:
        if isinstance(each, ControllerSettings):
            if not is_built_in(each):
                yield each
            for _, value in each:
                yield from user_controllers(value if isinstance(value, list) else [value])


def user_classes(controllers: Iterable[ControllerSettings]) -> list[type]:
    """The classes of the users' controllers among these."""
    own = user_controllers(controllers)
    classes = [each.policy if isinstance(each, PluginSettings) else type(each) for each in own]
    return list(dict.fromkeys(classes))
