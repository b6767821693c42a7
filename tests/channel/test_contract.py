"""What the engine relies on, checked for every channel that is listed."""

import pickle

import numpy as np
import pytest

import beamsim
from beamsim.channel.registry import CHANNELS

NEEDS = {"trace": {"path": "street-sample"}, "rays": {"path": "rays-sample"}}
"""The keys of the channels that cannot open on their defaults."""

ARRAYS = ("snr_db", "mean_snr_db", "position_m", "velocity_mps")


@pytest.fixture(params=CHANNELS)
def scenario(request):
    kind = request.param
    episodes = {"episodes": 3} if "episodes" in CHANNELS[kind].reads else {}
    channel = {"kind": kind, **NEEDS.get(kind, {})}
    return beamsim.load_scenario({"channel": channel, "duration_s": 0.5, **episodes})


def joined(blocks):
    names = [name for name in ARRAYS if getattr(blocks[0], name) is not None]
    return {name: np.concatenate([getattr(b, name) for b in blocks], axis=2) for name in names}


def test_blocks_are_as_the_source_says(scenario):
    source = scenario.channel.open(scenario)
    info, blocks = source.info, list(source.blocks(range(source.info.episodes), 7))
    arrays, links = joined(blocks), (info.episodes, info.users, info.samples)
    assert set(arrays) == set(ARRAYS if info.has_position else ARRAYS[:2])
    for name, array in arrays.items():
        assert array.shape == (*links, info.layout.count if name.endswith("db") else 3)
    for block in blocks:
        assert block.snr_db.dtype == block.mean_snr_db.dtype == np.float32
        assert block.unheard_db is not None or np.isfinite([block.snr_db, block.mean_snr_db]).all()
        assert len(block.time_s) == block.snr_db.shape[2]
        assert block.end_s > block.time_s[-1]
    assert (np.diff(np.concatenate([block.time_s for block in blocks])) > 0).all()


@pytest.mark.parametrize("block_samples", [3, 50])
def test_an_episode_is_the_same_in_any_block_batch_or_process(scenario, block_samples):
    source = scenario.channel.open(scenario)
    episodes = range(source.info.episodes)
    whole = joined(list(source.blocks(episodes, 1000)))
    last = joined(list(pickle.loads(pickle.dumps(source)).blocks(episodes[-1:], block_samples)))
    for name, array in whole.items():
        np.testing.assert_array_equal(last[name], array[-1:], err_msg=name)
