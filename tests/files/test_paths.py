"""A path that cannot be used is an InputError in Python too."""

import random
from pathlib import Path

import numpy as np
import pytest

import beamsim
from beamsim import InputError
from beamsim.api.plots import plot_codebook, plot_map
from beamsim.files.hdf5 import open_hdf5

TINY = {"episodes": 1, "duration_s": 0.02, "controllers": ["fixed"]}
JOBS = {
    "score": beamsim.score,
    "export": beamsim.export,
    "sweep": lambda scenario: beamsim.sweep(scenario, {"seed": [1, 2]}),
    "environment": lambda scenario: beamsim.BeamEnv(scenario),
    "map": plot_map,
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
@pytest.mark.parametrize("name", ["folder", "folder.npy"])
def test_a_folder_in_place_of_a_file_is_named(job, name):
    Path(name).mkdir()
    weights = {"codebook": {"kind": "weights", "file": name}}
    for call, keys in [(job, {"users": {"file": name}}), (job, weights), (plot_codebook, weights)]:
        with pytest.raises(InputError, match=f"{name} is a folder"):
            call(TINY | keys)


@pytest.mark.parametrize("key", ["passes", "latlon", "positions"])
def test_a_folder_in_place_of_a_side_file_is_named(key):
    Path("folder").mkdir()
    np.save("levels.npy", np.zeros((5, 3)))
    with pytest.raises(InputError, match="folder"):
        beamsim.import_trace("levels.npy", units="db", sample_ms=5, **{key: "folder"})


@pytest.mark.parametrize("name", ["run", "replay", "import_trace", "report", "load"])
@pytest.mark.parametrize("path", ["folder.h5", "x" * 300, "~no-such-user/a"], ids=lambda p: p[:9])
def test_an_input_that_the_system_refuses_is_named(name, path):
    Path("folder.h5").mkdir()
    with pytest.raises(InputError, match=path):
        getattr(beamsim, name)(path)


def test_an_output_or_label_that_cannot_be_stored_is_refused():
    with pytest.raises(InputError, match="too long"):
        beamsim.run(TINY, output="x" * 300)
    with pytest.raises(InputError, match="null character"):
        beamsim.run(TINY, controllers=[{"name": "fixed", "label": "a\0b"}])


def test_a_result_with_a_lost_sector_opens_or_is_refused():
    whole, rng, refused = beamsim.run(TINY, plot=False).path.read_bytes(), random.Random(1), 0
    for _ in range(60):
        start = rng.randrange(len(whole) - 512)
        Path("holed.h5").write_bytes(whole[:start] + bytes(512) + whole[start + 512 :])
        try:
            open_hdf5("holed.h5").close()
        except InputError:
            refused += 1
    assert refused
