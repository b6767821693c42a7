"""Small worlds for the tests of the channels."""

import numpy as np

from beamsim.scenario.loading import load_scenario

MOVING = ["drift", "umi", "uma", "inh"]
PURE = {"reflections": 0, "wander_db": 0, "fading": False}
HANDHELD = {"rotation_deg_s": 90, "tilt_deg": 20, "antenna": {"columns": 2, "panels": 2}}


def source(channel=None, users=None, **keys):
    keys = {"episodes": 1, "duration_s": 1, "users": {"count": 2} | (users or {})} | keys
    scenario = load_scenario(keys | {"channel": channel or {}})
    return scenario.channel.open(scenario)


def play(source, block_samples=1000, episodes=None):
    """snr_db, mean_snr_db and position_m."""
    blocks = list(source.blocks(episodes or range(source.info.episodes), block_samples))
    names = ("snr_db", "mean_snr_db", "position_m")
    return [np.concatenate([getattr(block, name) for block in blocks], axis=2) for name in names]


def linear(level_db):
    return 10 ** (level_db.astype(float) / 10)
