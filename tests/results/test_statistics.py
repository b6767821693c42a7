import numpy as np
import pytest
from scipy import stats

import beamsim
from beamsim.results.statistics import half_widths, holm, interval, paired

QUIET = {"plot": False, "progress": False}
# A beam drawn at random from means 0.9, 0.5 and 0.1 loses 0.4 on average.
ARMS = {"duration_s": 0.03, "channel": {"kind": "arms"}, "probing": {"serve": "probed"}}


@pytest.mark.slow
def test_intervals_cover_and_copies_are_seldom_called_different():
    copies = ["random,label=a", "random,label=b"]
    study = beamsim.sweep(ARMS, {"seed": range(1000)}, controllers=copies, **QUIET)
    covered = [low <= 0.4 <= high for low, high in (r["loss_db_ci"] for r in study.records[::2])]
    assert 0.93 <= np.mean(covered) <= 0.97
    assert 0.03 <= np.mean([row["p"] < 0.05 for row in study.differences]) <= 0.065
    assert not any(row["different"] for row in study.differences)


def test_the_paired_test_is_students():
    rng = np.random.default_rng(0)
    a = rng.normal(5, 3, 12)
    b, ones = a + rng.normal(0.2, 0.3, 12), np.ones(12)
    reference = stats.ttest_rel(a, b)
    difference, ci, p = paired((7 * a, 7 * ones), (7 * b, 7 * ones))
    expected = (np.mean(a - b), *reference.confidence_interval(), reference.pvalue)
    assert (difference, *ci, p) == pytest.approx(expected)
    assert half_widths(a[:, None]) == pytest.approx(np.diff(interval(a, ones)) / 2)


def test_holm_by_hand():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_verdicts():
    names = ["fixed,beam=0,label=best", "fixed,beam=0,label=same", "random"]
    run = beamsim.run(ARMS, controllers=names, **QUIET)
    assert run.compare()["different"].tolist() == [False, True, True]
    rows = beamsim.compare(run, against="best")
    assert [(row["first"], row["second"]) for row in rows] == [("same", "best"), ("random", "best")]
    assert rows[1]["difference"] == pytest.approx(run.records[2]["loss_db"])
    assert rows[1]["p_holm"] == 2 * rows[1]["p"]
    lone = beamsim.run(ARMS, controllers=names, overrides={"episodes": 1}, **QUIET)
    assert [row["different"] for row in beamsim.compare(lone)] == [None] * 3


def test_the_verdict_in_words_follows_the_pairs_that_were_tested():
    names = ["fixed,beam=0,label=best", "random", "fixed,beam=2,label=worst", "random,label=twin"]
    study = beamsim.sweep(ARMS, {"seed": [2]}, controllers=names, **QUIET)
    assert "best has the least mean loss. It loses less than random, worst, twin." in repr(study)
    study = beamsim.sweep(ARMS, {"seed": [2]}, controllers=names, against="random", **QUIET)
    assert len(study.differences) == 3
    words = "random loses less than worst; it loses more than best; it is not shown to differ from"
    assert f"{words} twin." in repr(study)


def test_unequal_passes_are_weighted_as_the_summary_weights_them():
    np.save("levels.npy", np.repeat([[3.0, 0], [1, 0], [0, 2]], [30, 6, 4], axis=0))
    np.save("passes.npy", np.arange(3).repeat([30, 6, 4]))
    keys = {"units": "db", "passes": "passes.npy", "sample_ms": 10, **QUIET}
    run = beamsim.replay("levels.npy", controllers=["fixed,beam=0", "fixed,beam=1"], **keys)
    assert beamsim.compare(run)[0]["difference"] == pytest.approx((8 - 96) / 40)
