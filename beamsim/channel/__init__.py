"""Channels, each a source. To add one, write its file and list it here."""

from beamsim.channel.base import ChannelSettings
from beamsim.settings import Registry

CHANNELS: Registry[ChannelSettings] = Registry(
    "channel",
    {
        "drift": "beamsim.channel.drift:DriftSettings",
        "cdl": "beamsim.channel.tr38901.cdl:CdlSettings",
        "umi": "beamsim.channel.tr38901.stochastic:UmiSettings",
        "uma": "beamsim.channel.tr38901.stochastic:UmaSettings",
        "inh": "beamsim.channel.tr38901.stochastic:InhSettings",
        "arms": "beamsim.channel.arms:ArmsSettings",
        "trace": "beamsim.channel.trace:TraceSettings",
        "rays": "beamsim.channel.ray_traced:RaysSettings",
    },
    default="drift",
)
