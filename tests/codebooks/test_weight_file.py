import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from beamsim.antenna.array import PlanarArray
from beamsim.codebooks.registry import CODEBOOKS
from beamsim.errors import InputError
from tests.antenna.helpers import ANYWHERE, beams, gain

SMALL = {"rows": 2, "columns": 4}


def as_text(weights, separator=",", unit="j", decimal="."):
    cells = [[f"{w.real:.8f}{w.imag:+.8f}{unit}".replace(".", decimal) for w in r] for r in weights]
    return "\n".join(map(separator.join, cells))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("w.npy", lambda path, w: np.save(path, 3 * w)),
        ("w.npy", lambda path, w: np.save(path, w.reshape(8, 4, 2))),
        ("w.txt", lambda path, w: np.savetxt(path, w)),
        ("w.csv", lambda path, w: np.savetxt(path, w, delimiter=",", header="my beams")),
        ("w.csv", lambda path, w: path.write_text("0,1,2,3,4,5,6,7\n" + as_text(w))),
        (
            "w.csv",
            lambda path, w: path.write_text("Beams\n\n" + as_text(w, ";", "i", ",") + "\n;;"),
        ),
        ("w.csv", lambda path, w: pd.DataFrame(w).to_csv(path)),
        ("w.csv", lambda path, w: pd.DataFrame(w).add_prefix("w").assign(note="ok").to_csv(path)),
        ("w.tsv", lambda path, w: path.write_text(as_text(w, "\t"), encoding="utf-16")),
    ],
)
def test_weights_from_a_file_give_the_same_beams_and_neighbours(tmp_path, name, write):
    dft = beams(SMALL)
    write(tmp_path / name, dft.weights().reshape(8, 8))
    read = pickle.loads(pickle.dumps(beams(SMALL, kind="weights", file=name)))
    assert np.allclose(gain(read, ANYWHERE), gain(dft, ANYWHERE), atol=1e-3)
    assert np.array_equal(read.layout.adjacent, dft.layout.adjacent)


def test_weights_meant_for_a_conjugate_are_not_mirrored():
    np.save("w.npy", beams(SMALL).weights().conj())
    read = beams(SMALL, kind="weights", file="w.npy", conjugate=True)
    assert np.allclose(gain(read, ANYWHERE), gain(beams(SMALL), ANYWHERE), atol=1e-3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.ones((3, 7)), "one row of 8 weights"),
        (np.zeros((3, 8)), "beam 0 is all zero"),
        (np.full((3, 8), np.nan), "not finite"),
        (np.full((3, 8), np.inf), "not finite"),
        (np.array([{}]), "array of numbers"),
        ("1,1,1,1,1,1,1,1\n1,1,1,x,1,1,1,1", "row 2"),
        ("1,1,1,x,1,1,1,1\n1,1,1,1,1,1,1,1", "row 1"),
        ("x,.1,.3,.2,.5,.4,.9,.7\n1,1,1,1,1,1,1,1", "first row"),
        ("1j,?!,?!,?!,?!,?!,?!,1j\n" + "1j,1,1,1,1,1,1,1\n" * 3, "row 1"),
        ("1,1,1,1,1,1,1,1\n#DIV/0!,1,1,1,1,1,1,1\n1,1,1,1,1,1,1,1", "row 2"),
        ("1,1,1,1,1,1,1,1\n1,(1),1,(1),1,1,1,1", "row 2"),
        ("1,1,1,1,1,1,1,1\n1,1,1", "line 2"),
        ("", "is empty"),
    ],
)
def test_bad_weights_get_one_clear_error(tmp_path, content, message):
    path = tmp_path / ("w.csv" if isinstance(content, str) else "w.npy")
    path.write_text(content) if isinstance(content, str) else np.save(path, content)
    with pytest.raises(InputError, match=message):
        beams(SMALL, kind="weights", file=path)


def test_damaged_weights_give_finite_beams_or_one_line(damaged):
    Path("w.csv").write_text("a,b,c\n0.5+0j,0.3-0.4j,1\n0.5+0j,-0.3+0.4i,-1\n(1+1j),-1j,0.25\n")

    def check():
        try:
            keys = {"kind": "weights", "file": "w.csv"}
            beams = CODEBOOKS.parse(keys).build(PlanarArray(rows=1, columns=3))
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert np.isfinite(beams.response(np.array([[1.0, 0, 0]]))).all()

    damaged(check)
