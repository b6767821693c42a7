from types import SimpleNamespace

import numpy as np
import pytest

from beamsim.channel.base import World
from beamsim.channel.registry import CHANNELS
from beamsim.errors import InputError


@pytest.fixture(scope="session")
def play():
    """Play a file as a channel, with its keys and the scenario's, and join the Blocks."""

    def call(path, kind="trace", block_samples=1000, **keys):
        keys = {key: value for key, value in keys.items() if value is not None}
        world = World.parse({key: keys.pop(key) for key in World.model_fields if key in keys})
        source = CHANNELS[kind].parse({"path": path, **keys}).open(world)
        blocks = list(source.blocks(range(source.info.episodes), block_samples))
        joined = {
            name: np.concatenate([getattr(block, name) for block in blocks], axis=2)
            for name in ("snr_db", "mean_snr_db", "position_m", "velocity_mps")
            if getattr(blocks[0], name) is not None
        }
        time_s = np.concatenate([block.time_s for block in blocks])
        return SimpleNamespace(
            source=source, info=source.info, blocks=blocks, time_s=time_s, **joined
        )

    return call


@pytest.fixture(scope="session")
def finite_or_refused(play):
    """Check that a file gives what the engine relies on, or one line."""

    def call(path, kind="trace", **keys):
        try:
            keys = {"sample_ms": 250} | keys
            trace = play(path, kind, units="db" if kind == "trace" else None, **keys)
        except InputError as error:
            assert "\n" not in str(error)
            return
        assert np.isfinite(trace.time_s).all() and (np.diff(trace.time_s) > 0).all()
        for block in trace.blocks:
            heard = np.nan if block.unheard_db is None else block.unheard_db
            assert np.isfinite(np.where(np.isnan(block.snr_db), heard, block.snr_db)).all()
            assert block.position_m is None or np.isfinite(block.velocity_mps).all()

    return call
