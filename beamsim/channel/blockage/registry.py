"""The kinds of blockage. To add one, write its file and list it here."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from beamsim.channel.blockage.base import BlockageSettings
from beamsim.channel.blockage.model_a import ModelASettings
from beamsim.channel.blockage.on_off import OnOffSettings
from beamsim.settings import Registry

BLOCKAGES: Registry[BlockageSettings] = Registry(
    "blockage", {"on-off": OnOffSettings, "model-a": ModelASettings}, default="on-off"
)
AnyBlockage = Annotated[SerializeAsAny[BlockageSettings] | None, BeforeValidator(BLOCKAGES.parse)]
