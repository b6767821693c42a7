"""Jobs and people who share a folder lose nothing to each other."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from matplotlib.figure import Figure

import beamsim
from beamsim import BeamsimWarning, InputError
from beamsim.files import outputs
from beamsim.files.scratch import scratch_folder

SMALL = {"episodes": 2, "duration_s": 0.1, "controllers": ["random"]}
STORED = Path(__file__).parents[1] / "formats" / "result-v1.h5"
JOBS = {
    "run": lambda **keys: beamsim.run(SMALL, plot=False, **keys).path,
    "sweep": lambda **keys: beamsim.sweep(SMALL, {"seed": [1, 2]}, plot=False, **keys).path,
    "export": lambda **keys: beamsim.export(SMALL, **keys),
    "import": lambda **keys: beamsim.import_trace("drive-sample", plot=False, **keys).path,
    "plot": lambda **keys: beamsim.plot_codebook(SMALL, **keys),
    "report": lambda **keys: beamsim.report(STORED, **keys),
}


@pytest.fixture(autouse=True)
def _quick_pages(monkeypatch):
    page = '<!doctype html><title>a · beamsim</title><a download="t.csv" href="base64,MQ==">'
    monkeypatch.setattr("beamsim.figures.page.build_page", lambda *_, **__: (page, {"t.csv": b"1"}))


@pytest.fixture
def meanwhile(monkeypatch):
    """Have something happen once, just before the next output takes its name."""

    def arrange(action):
        def act(path):
            monkeypatch.setattr(outputs, "sync", sync)
            action()

        sync = outputs.sync
        monkeypatch.setattr(outputs, "sync", act)

    return arrange


def hidden():
    return {path.name for path in Path().glob(".*")}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_two_jobs_at_once_with_no_name_are_both_kept(job, meanwhile):
    paths = []
    meanwhile(lambda: paths.append(job()))
    paths.append(job())
    assert len(set(paths)) == 2
    assert all(path.stat().st_size for path in paths)
    assert not hidden()


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_result(
    meanwhile, monkeypatch, force, has_links
):
    def refuse(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    meanwhile(lambda: Path("out.h5").write_text("mine"))
    with pytest.raises(InputError, match=r"kept as out-2\.h5"):
        JOBS["run"](output="out.h5", force=force)
    assert Path("out.h5").read_text() == "mine"
    assert beamsim.load("out-2.h5").sizes["episode"] == 2


def test_a_figure_that_fails_leaves_the_result_and_no_older_figure(monkeypatch):
    beamsim.run(SMALL, output="r.h5")
    monkeypatch.setattr("beamsim.figures.overview.overview", lambda _: 1 / 0)
    with pytest.warns(BeamsimWarning, match="r.h5 is whole"):
        result = beamsim.run(SMALL, output="r.h5", force=True)
    assert result.figure_path is None
    assert result.records == beamsim.score(SMALL)
    assert not Path("r.png").exists()


def test_force_replaces_no_file_that_beamsim_did_not_write():
    for name in ("site.png", "site.pdf", "site.svg"):
        Figure().savefig(name)
    Path("site.html").write_text("<!doctype html><title>My site</title>")
    Path("page-files").mkdir()
    Path("page-files/t.csv").write_text("mine")
    with h5py.File("data.h5", "w") as file:
        file["snr_db"] = [1.0]
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    over, site = {"seed": [1, 2]}, {"output": "site.h5", "force": True}
    for job in (
        lambda: beamsim.run(SMALL, **site),
        lambda: beamsim.sweep(SMALL, over, **site),
        lambda: beamsim.sweep(SMALL, over, plot=False, report=True, **site),
        lambda: beamsim.import_trace("drive-sample", **site),
        lambda: beamsim.export(SMALL, "data.h5", force=True),
        lambda: beamsim.report(STORED, "site.html", force=True),
        lambda: beamsim.report(STORED, "page.html", force=True),
        lambda: beamsim.theory("drift", output="site.png", force=True),
        lambda: beamsim.plot_codebook(SMALL, "site.pdf", force=True),
        lambda: beamsim.plot_codebook(SMALL, "site.svg", force=True),
    ):
        with pytest.raises(InputError, match="even --force will not replace it"):
            job()
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}


@pytest.mark.parametrize(
    ("job", "name"),
    [("plot", "a.png"), ("plot", "a.pdf"), ("plot", "a.svg"), ("export", "a"), ("import", "a")],
)
def test_force_replaces_what_beamsim_wrote(job, name):
    first = JOBS[job](output=name).stat().st_ino
    assert JOBS[job](output=name, force=True).stat().st_ino != first


KILLED = """
import os, pathlib
from beamsim.files.outputs import Output
from beamsim.files.scratch import scratch_folder

with Output(None, "run.h5", force=False).writing() as log, scratch_folder(pathlib.Path()) as spool:
    log.write_text("half")
    (spool / "0").write_text("half")
    os.kill(os.getpid(), 9)
"""


def test_the_next_job_clears_what_a_killed_one_left_and_nothing_else():
    Path(".notes.partial").write_text("mine")
    with scratch_folder(Path()):
        live = hidden()
        subprocess.run([sys.executable, "-c", KILLED], check=False)
        assert len(hidden() - live) == 4
        JOBS["export"]()
        assert hidden() == live


def test_on_a_disk_without_locks_jobs_run_and_clear_nothing(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with scratch_folder(Path()) as live:
        assert JOBS["sweep"]().exists()
        assert live.exists()


def test_a_controller_that_changes_folder_loses_no_result(tmp_path):
    class Wanderer:
        def __init__(self, beams):
            os.chdir(tmp_path / "elsewhere")

        probe = observe = lambda *_: []
        serve = lambda *_: 0  # noqa: E731

    Path("elsewhere").mkdir()
    result = beamsim.run(SMALL, controllers=[Wanderer], output="r.h5", plot=False)
    assert result.path.samefile(tmp_path / "r.h5")
