"""Every controller that ships with beamsim: the built-in ones, and `hedge`, which mixes them."""

from beamsim.controllers.built_in import BUILT_IN
from beamsim.controllers.hedge import HedgeSettings
from beamsim.controllers.interface import ControllerSettings
from beamsim.settings import Registry

CONTROLLERS: Registry[ControllerSettings] = Registry(
    "controller", BUILT_IN | {"hedge": HedgeSettings}, tag="name"
)
