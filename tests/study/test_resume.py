"""A resumed study never mixes two versions of a controller."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import beamsim
from beamsim import InputError

WORLD = {"episodes": 3, "duration_s": 0.1, "users": {"count": 1}}
POLICY = """
import os
import h5py
import numpy as np

{at_import}

class Trained:
    def __init__(self, setup, weights=None):
        self.setup, self.weights = setup, weights

    def probe(self, context, budget):
        if self.setup.rounds == 7 and os.path.exists("stop"):  # the last point
            raise KeyboardInterrupt
        return np.zeros((*self.setup.shape[:2], 1), int)

    def observe(self, report): pass
    def reset(self, mask): pass

    def serve(self, context):
        episode = np.array(self.setup.streams.episodes)[:, None]
        is_second = self.setup.rounds == 6
        return np.zeros(self.setup.shape[:2], int) + {beam}
"""
TEXT = 'int(np.loadtxt("w" + ".txt"))'
HDF5 = 'int(h5py.File("w.h5")["w"][()])'  # which Python does not see being opened
WAYS = {
    "opened for one episode": {"beam": f"{TEXT} * (episode == 2)"},
    "opened unseen at one point": {"beam": f"({HDF5} if is_second else 0)"},
    "opened at import": {"at_import": f"W = {HDF5}", "beam": "W * (episode == 2)"},
    "named by an option": {"beam": f"{HDF5} * (episode == 2)", "option": ",weights=w.h5"},
}


def train(beam):
    Path("w.txt").write_text(str(beam))
    with h5py.File("w.h5", "w") as file:
        file["w"] = beam


def write_policy(beam, at_import="", option=""):
    Path("policy.py").write_text(POLICY.format(beam=beam, at_import=at_import))
    return f"policy.py:Trained{option}"


def sweep(controller, output="s.h5", **keys):
    over = {"duration_s": [0.1, 0.12, 0.14]}
    return beamsim.sweep(WORLD, over, controllers=[controller], output=output, plot=False, **keys)


def interrupt(controller, **keys):
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        sweep(controller, **keys)
    Path("stop").unlink()
    assert list(Path("s.h5.unfinished").glob("*.npz"))


@pytest.mark.parametrize(
    ("way", "keys"),
    [
        *((way, {}) for way in WAYS),
        ("opened unseen at one point", {"logs": True}),
        ("opened for one episode", {"workers": 2}),
    ],
)
def test_new_weights_are_refused_and_the_old_ones_resume(way, keys, capsys):
    controller = write_policy(**WAYS[way])
    train(0)
    interrupt(controller, **keys)
    train(35)
    with pytest.raises(InputError, match="has changed since"):
        sweep(controller, **keys)
    train(0)
    assert sweep(controller, **keys).records == sweep(controller, "fresh.h5").records
    assert "Resuming" in capsys.readouterr().err


def test_force_starts_afresh_when_only_playing_again_shows_the_change():
    controller = write_policy(HDF5)
    train(0)
    interrupt(controller)
    train(35)
    assert sweep(controller, force=True).records == sweep(controller, "fresh.h5").records


class Network:
    def __init__(self, beam):
        self.layers = [np.r_[np.zeros(2000), beam, np.zeros(2000)]]


@pytest.mark.parametrize("as_expert", [False, True])
def test_a_model_object_is_known_by_what_it_holds(as_expert):
    name = write_policy("int(self.weights.layers[0].sum()) * (episode == 2)")
    policy = beamsim.load_scenario(controllers=[name]).controllers[0].policy

    def entry(beam):
        mine = {"name": policy, "weights": Network(beam)}
        return {"name": "hedge", "experts": [mine, "fixed"]} if as_expert else mine

    interrupt(entry(0))
    with pytest.raises(InputError, match="option has changed"):
        sweep(entry(35))
    assert sweep(entry(0)).records == sweep(entry(0), "fresh.h5").records


def test_a_controllers_own_log_does_not_stop_a_resume():
    note = "def note(name):\n    with open(name, 'a') as log: return 0 * log.write('x')"
    controller = write_policy("note(self.weights)", note, ",weights=calls.txt")
    interrupt(controller)
    assert len(sweep(controller).records) == 3
    assert sorted(path.name for path in Path().iterdir()) == ["calls.txt", "policy.py", "s.h5"]
