import json
from pathlib import Path

import h5py
import numpy as np
import pytest

import beamsim
from beamsim import InputError
from beamsim.channel.ray_source import RaySource
from beamsim.results.frontier import answers, frontier
from beamsim.scenario.loading import built_in_scenarios, read_scenario
from beamsim.simulation.job import Job
from beamsim.study.grid import SweepGrid

QUIET = {"plot": False, "progress": False}
TRACE = {"channel": {"kind": "trace", "path": "drive-sample"}}


def assert_each_point_is_a_run(study, scenario, controllers):
    for start in range(0, len(study.records), len(controllers)):
        records = study.records[start : start + len(controllers)]
        at = {key: records[0][key] for key in study.over}
        alone = beamsim.score(scenario, controllers=controllers, overrides=at)
        assert records == [at | record for record in alone]


@pytest.mark.parametrize(
    "over",
    [
        {"probing.beams": [1, 2, 3, 4, 8, 16, 32], "users.speed_mps": [1, 20]},
        {"controllers.sw-ucb.window_s": np.array([0.05, 0.2]), "episodes": range(2, 4)},
        {"probing.procedure": ["simple", "nr"], "users.x_m": [[20, 30], [40, 60]]},
    ],
)
def test_each_point_is_the_run_that_it_names(small, over):
    controllers = ["sw-ucb", "neighbour"]
    study = beamsim.sweep(small, over, controllers=controllers, **QUIET)
    assert_each_point_is_a_run(study, small, controllers)
    with study.load() as data:
        assert data.loss_db.dims == (*over, "controller", "episode")
        means = data.loss_db.mean("episode").values.ravel()
    assert means == pytest.approx([record["loss_db"] for record in study.records])
    assert len(study.summary) == len(study.records)


def test_a_seed_too_long_for_hdf5_is_stored_as_text(small):
    study = beamsim.sweep(small, {"seed": [1, 2**100]}, plot=False, progress=False)
    assert study.load().seed.values.tolist() == ["1", str(2**100)]


def test_a_trace_is_swept_over_its_passes():
    study = beamsim.sweep(TRACE, {"probing.beams": [1, 4]}, controllers=["d-ucb"], **QUIET)
    assert_each_point_is_a_run(study, TRACE, ["d-ucb"])
    assert study.load().sizes["pass"] == 6


def test_a_world_is_computed_once_and_an_unchanged_controller_run_once(small, monkeypatch):
    worlds, played, blocks, play = [], [], RaySource.blocks, Job._play
    monkeypatch.setattr(RaySource, "blocks", lambda *given: worlds.append(1) or blocks(*given))
    monkeypatch.setattr(Job, "_play", lambda job, *r: played.append(job.plans) or play(job, *r))
    over = {"users.speed_mps": [1, 5], "controllers.sw-ucb.window_s": np.linspace(0.1, 1, 26)}
    beamsim.sweep(small, over, controllers=["sw-ucb", "random"], **QUIET)
    assert len(worlds) == 2 < len(played)
    assert sum(map(len, played)) == 2 * (26 + 1)


def test_full_logs_are_those_of_the_runs(small):
    keys = {"controllers": ["d-ucb", "random"], **QUIET}
    study = beamsim.sweep(small, {"probing.beams": [1, 2]}, logs=True, compress=True, **keys)
    run = beamsim.run(small, overrides={"probing.beams": 2}, **keys)
    assert study.load("logs/1").equals(run.load())
    assert (study.load("logs/1/probes/0").beam.values == run.load("probes/0").beam.values).all()
    assert study.records == beamsim.sweep(small, {"probing.beams": [1, 2]}, **keys).records


def test_a_file_declares_a_sweep_and_stored_files_run_again(cli, same_numbers):
    Path("in").mkdir()
    beamsim.export({"episodes": 2, "duration_s": 0.2}, "in/t.h5", progress=False)
    Path("in/s.toml").write_text(
        'controllers = ["sw-ucb"]\n[channel]\nkind = "trace"\npath = "t.h5"\n'
        '[Sweep]\nprobing.beams = [1, 2]\n"probing.noise_db" = [0, 3]\n'
    )
    done = cli("sweep", "in/s.toml", "--over", "probing.beams=2,4", "-o", "a.h5", "--json")
    points = [(r["probing.noise_db"], r["probing.beams"]) for r in json.loads(done.stdout)]
    assert points == [(0, 2), (0, 4), (3, 2), (3, 4)]
    assert Path("a.png").exists()
    same_numbers("a.h5", beamsim.sweep("a.h5", **QUIET))
    run = beamsim.run("in/s.toml", **QUIET)
    assert "beamsim sweep" in repr(run)
    same_numbers(run, beamsim.run(run, **QUIET))
    with pytest.raises(InputError, match="is an input"):
        beamsim.sweep("a.h5", output="a.h5", force=True)


@pytest.mark.parametrize(
    ("over", "options", "message"),
    [
        ({}, {}, "nothing to sweep"),
        ({"probing.beems": [1]}, {}, "did you mean 'beams'"),
        ({"probing.beams": 2}, {}, "needs a list"),
        ({"probing.beams": [2, 2.0]}, {}, "twice"),
        ({"probing.beams": [1], "Probing.Beams": [2]}, {}, "twice"),
        ({"probing.period_ms": [20, 0.01]}, {}, "at probing.period_ms = 0.01: .* air time"),
        ({"seed": range(10**12)}, {}, "past the limit"),
        ({"seed": range(1000), "episodes": range(1, 1000)}, {}, "past the limit"),
        ({"controllers.0.label": ["a", "b"]}, {}, "names change"),
        ({"seed": [1]}, {"search": "grid"}, "no effect without tuning"),
        ({"seed": [1]}, {"overrides": {"seed": 2}}, "both set and swept"),
        ({"seed": [1]}, {"workers": 0}, "at least 1"),
        ({"seed": [1]}, {"compress": True}, "only full logs"),
    ],
)
def test_a_faulty_study_is_refused_before_it_writes(small, over, options, message):
    with pytest.raises(InputError, match=message):
        beamsim.sweep(small, over, **options)
    assert not list(Path().iterdir())


def test_the_frontier_and_its_answers():
    rows = [(1, 0.01, 3.0, 4.0), (2, 0.02, 0.9, 4.6), (3, 0.03, 1.2, 4.7), (4, 0.08, 0.2, 4.5)]
    names = ("probing.beams", "overhead", "loss_db", "rate_bps_hz")
    records = [dict(zip(names, row, strict=True), controller="a") for row in rows[::-1]]
    assert [record["probing.beams"] for record in frontier(records)] == [1, 2, 4]
    (found,) = answers(records, ["probing.beams"], 1.0)
    assert [found[k]["probing.beams"] for k in ("within", "least_loss", "best_rate")] == [2, 4, 3]
    assert answers(records, ["probing.beams"], 0.1)[0]["within"] is None


def test_a_frontier_never_mixes_conditions(small):
    over = {"probing.beams": [1, 64], "probing.noise_db": [0, 30]}
    study = beamsim.sweep(small, over, controllers=["exhaustive"], **QUIET)
    exact, noisy = study.answers()
    assert (exact["within"]["probing.beams"], noisy["within"]) == (64, None)
    assert "exhaustive stays within 1 dB" in repr(study)
    assert "exhaustive never comes within 1 dB" in repr(study)


def test_the_first_format_still_opens_and_a_later_one_is_refused():
    stored = Path(__file__).parents[1] / "formats" / "study-v1.h5"
    assert beamsim.load(stored).loss_db.sizes == {"probing.beams": 2, "controller": 2, "episode": 3}
    assert len(beamsim.Study.read(stored).differences) == 2
    Path("new.h5").write_bytes(stored.read_bytes())
    with h5py.File("new.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="format version 99"):
        beamsim.report("new.h5")


@pytest.mark.parametrize("name", [n for n in built_in_scenarios() if n.startswith("study-")])
def test_each_worked_study_is_a_valid_design(name):
    grid = SweepGrid(read_scenario(name), {}, {})
    assert len(grid.points) > 1 or grid.settings.tune


def test_findings_quote_no_value_that_a_controller_did_not_use(small):
    controllers = ["sw-ucb,beams=2", "exhaustive"]
    study = beamsim.sweep(small, {"probing.beams": [1, 8]}, controllers=controllers, **QUIET)
    assert [found["chosen"] for found in study.answers()] == [[], ["probing.beams"]]
    (line,) = (line for line in repr(study).splitlines() if line.startswith("sw-ucb never"))
    assert "at every point" in line
    assert "probing.beams" not in line
