"""Results, studies and traces open in Octave and xarray."""

import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

import beamsim

WORLD = {"episodes": 2, "duration_s": 0.1, "controllers": ["fixed,label=模型", "random"]}
OVER = {"probing.procedure": ["simple", "nr"]}
WRITERS = {
    "result": lambda: beamsim.run(WORLD | {"probing": {"procedure": "nr"}}, plot=False).path,
    "study": lambda: beamsim.sweep(WORLD, OVER, logs=True, compress=True, plot=False).path,
    "export": lambda: beamsim.export(WORLD),
    "import": lambda: beamsim.import_trace("drive-sample", plot=False).path,
}


@pytest.fixture(params=WRITERS)
def path(request):
    return WRITERS[request.param]()


def test_every_data_set_is_of_a_type_that_octave_reads(path):
    with h5py.File(path) as file:
        file.visit((names := []).append)
        types = [file[name].dtype for name in names if isinstance(file[name], h5py.Dataset)]
    texts = [h5py.check_string_dtype(each) for each in types if each.kind not in "iuf"]
    assert all(text and text.length and text.encoding == "ascii" for text in texts)


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
def test_octave_loads_every_array(path):
    script = f"x = load('{path}'); printf('%d %.9g', numfields(x), x.snr_db(end))"
    done = subprocess.run(["octave-cli", "-qf", "--eval", script], capture_output=True, text=True)
    assert "warning" not in done.stderr
    with h5py.File(path) as file:
        expected = [len(file), file["snr_db"][...].flat[-1]]
    assert list(map(float, done.stdout.split())) == pytest.approx(expected)


def test_load_gives_labelled_arrays_that_can_be_saved_again(path):
    with beamsim.load(path) as data, h5py.File(path) as file:
        np.testing.assert_array_equal(data.snr_db, file["snr_db"])
        if "controller" in file:
            assert data.controller.values.tolist() == ["模型", "random"]
        else:
            assert data.snr_db.dims == ("episode", "user", "time", "beam")
        data[["snr_db"]].to_netcdf("again.h5", engine="h5netcdf")
    assert Path("again.h5").exists()
