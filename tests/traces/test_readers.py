"""What holds for every format that is listed, and that one line lists a new one."""

import json
from pathlib import Path

import numpy as np
import pytest

import beamsim
from beamsim.traces.formats.array_files import ARRAY_FORMATS
from beamsim.traces.readers import READERS
from beamsim.traces.recording import Recording, TraceArray

LEVELS = np.random.default_rng(1).normal(-70, 8, (20, 6)).astype(np.float32)


@pytest.mark.parametrize("suffix", sorted({*ARRAY_FORMATS, *READERS} - {"/"}))
@pytest.mark.parametrize("content", [b"", b"{}", b"no trace\n", bytes(range(256))], ids=len)
def test_a_file_that_is_not_what_its_suffix_says_gets_one_line(play, suffix, content):
    Path(f"t{suffix}").write_bytes(content)
    with pytest.raises(beamsim.InputError, match=r"\A.+\Z"):
        play(f"t{suffix}", units="db", sample_ms=100)


def read_arrays(path):
    return {name: np.array(value) for name, value in json.loads(path.read_bytes()).items()}


def read_recording(options):
    arrays = read_arrays(options.path)
    levels = TraceArray(arrays["rsrp_dbm"], ("time", "beam"))
    return Recording(levels, "dbm", times=arrays["time_ms"], time_unit="ms")


@pytest.mark.parametrize(
    ("formats", "reader"), [(ARRAY_FORMATS, read_arrays), (READERS, read_recording)]
)
def test_a_new_format_takes_one_function_and_one_line(play, monkeypatch, formats, reader):
    monkeypatch.setitem(formats, ".toy", reader)
    arrays = {"rsrp_dbm": LEVELS.tolist(), "time_ms": list(range(0, 1000, 50))}
    Path("t.toy").write_text(json.dumps(arrays))
    trace = play(beamsim.import_trace("t.toy", plot=False).path)
    np.testing.assert_array_equal(trace.snr_db[0, 0], LEVELS)
    assert trace.info.sample_s == 0.05
