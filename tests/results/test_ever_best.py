from pathlib import Path

import numpy as np
import pytest

import beamsim
from beamsim.results.records import summarise
from beamsim.simulation.job import Job
from beamsim.study.checkpoint import Checkpoint


def best_in_turn(*episodes):
    """Levels `[episode, 1, time, 8]` in which the given beams are best, sample by sample."""
    return 10 * np.eye(8)[np.array(episodes)][:, None]


def test_beams_are_counted_once_over_all_episodes_after_the_warm_up(play):
    levels = best_in_turn([7, 0, 1, 1], [6, 1, 2, 0])
    levels[0, 0, 3] = np.nan  # with no beam heard, none is best
    result = play(levels, "random", scenario={"warmup_s": 0.005})
    assert result.records[0]["beams_ever_best"] == 3
    assert result.records[0]["beams_servable"] == 8
    assert "Beams that were ever best: 3 of 8." in str(result)


@pytest.mark.parametrize("block_samples", [1, 3])
def test_the_count_survives_blocks_batches_and_the_checkpoint(play, block_samples):
    result = play(best_in_turn([0, 0, 1, 1], [1, 1, 2, 5]), "random")
    job = Job.of(beamsim.load_scenario(result), block_samples)
    checkpoint = Checkpoint(Path(), {}, 1)
    for episode in range(2):
        checkpoint.save(str(episode), job.play(range(episode, episode + 1)))
    first, second = (checkpoint.load(str(episode))[0] for episode in range(2))
    assert summarise(first.join([first, second]), job.plans[0])["beams_ever_best"] == 4


def test_wide_beams_are_not_counted_as_servable():
    scenario = {"episodes": 1, "duration_s": 0.1, "codebook": {"wide_columns": 2}}
    assert beamsim.score(scenario, controllers=["random"])[0]["beams_servable"] == 64


def test_a_study_and_its_page_give_the_range_over_its_points(play):
    result = play(best_in_turn([0, 1, 2, 3]), "random")
    study = beamsim.sweep(result, {"warmup_s": [0, 0.01]}, plot=False)
    line = "Beams that were ever best: 2 to 4 of 8."
    assert line in str(study)
    assert line in study._repr_html_()
