import h5py
import numpy as np
import pytest
from scipy import stats

import beamsim


def test_the_series_follow_their_definitions(play):
    rng = np.random.default_rng(1)
    mean_db = (rng.normal(size=(2, 3, 50, 6)).cumsum(axis=2) * 3).astype(np.float32)
    snr_db = mean_db + rng.normal(size=mean_db.shape).astype(np.float32)
    data = play(snr_db, "random", trace={"mean_snr_db": mean_db}).load().isel(controller=0)

    def at(levels, beams):
        return np.take_along_axis(levels, beams.values[..., None].astype(int), axis=-1)[..., 0]

    got_db = at(mean_db, data.served_beam)
    assert np.array_equal(data.best_beam, mean_db.argmax(axis=-1))
    assert np.array_equal(data.best_snr_db, at(snr_db, data.best_beam))
    assert np.array_equal(data.snr_db, at(snr_db, data.served_beam))
    assert np.allclose(data.loss_db, mean_db.max(axis=-1) - got_db, atol=1e-5)
    assert np.allclose(data.dynamic_regret_db, data.loss_db.cumsum("time"), atol=1e-3)
    static_db = mean_db.cumsum(axis=2).max(axis=-1) - got_db.cumsum(axis=2)
    assert np.allclose(data.static_regret_db, static_db, atol=1e-3)


@pytest.mark.parametrize(("beams", "bonus_db"), [(2, 3.0), (4, 5.0), (8, 6.4)])
def test_the_oracle_does_not_see_fast_fading(play, beams, bonus_db):
    snr_db = 10 * np.log10(np.random.default_rng(beams).exponential(size=(1, 1, 40_000, beams)))
    assert (
        play(snr_db, "fixed", trace={"mean_snr_db": 0 * snr_db}, period_ms=1e4).records[0][
            "loss_db"
        ]
        == 0
    )
    assert play(snr_db, "fixed", period_ms=1e4).records[0]["loss_db"] == pytest.approx(
        bonus_db, abs=0.12
    )


def test_holding_one_of_two_swapping_arms_has_no_static_regret_and_linear_dynamic_regret(play):
    (record,) = play([[1, 0]] * 50 + [[0, 1]] * 50, "fixed,beam=0").records
    assert (record["static_regret_db"], record["dynamic_regret_db"]) == (0, 50)


def test_a_reset_does_not_disturb_regret(play):
    result = play([[0.9, 0.1]] * 10, "fixed,beam=1", trace={"pass_id": [1] * 5 + [2] * 5})
    assert result.load().dynamic_regret_db[0, 0, 0].values == pytest.approx(0.8 * np.arange(1, 11))


def test_summaries_by_hand(play):
    levels = [[0, 0], [20, 20.5], [-6, 0], [-9, -9], [40, 30]]
    (record,) = play(levels, "fixed,beam=0").records
    assert record["snr_db"] == pytest.approx(9)  # in dB; the linear mean would be 33
    assert (record["top1"], record["within_1db"], record["outage"]) == (0.6, 0.8, 0.4)
    assert (record["loss_db"], record["snr_p5_db"], record["outage_ms"]) == (1.3, -9, 10)
    capacity = np.log2(1 + 10 ** (np.array([0, 20, -6, -9]) / 10)).sum() + 7.4
    assert record["rate_bps_hz"] == pytest.approx(capacity / 5)
    assert record["loss_db_ci"] is None


def test_the_warm_up_leaves_the_summary_but_stays_in_the_log(play):
    result = play([[0, 9]] * 4 + [[0, 1]] * 6, "fixed,beam=0", scenario={"warmup_s": 0.02})
    assert result.records[0]["loss_db"] == 1
    assert result.load().loss_db.sum() == 42


def test_the_interval_is_students_over_episodes_and_not_over_users(play):
    gaps = np.random.default_rng(2).uniform(3, 5, size=(6, 4, 1, 1)).astype(np.float32)
    (record,) = play(gaps * np.tile([0, 1], (10, 1)), "fixed,beam=0").records
    expected = stats.ttest_1samp(gaps.mean(axis=1).ravel(), 0).confidence_interval()
    assert record["loss_db_ci"] == pytest.approx(list(expected))


def test_a_traces_interval_comes_from_its_passes_whatever_the_seed(play):
    levels = np.repeat([[0, 4], [0, 5], [0, 6]], 10, axis=0)
    trace = {"pass_id": np.repeat([1, 2, 3], 10)}
    for seed in (1, 2):
        (record,) = play(levels, "fixed,beam=0", trace=trace, scenario={"seed": seed}).records
        assert record["ci_over"] == "passes"
        assert record["loss_db_ci"] == pytest.approx([5 - 2.4841, 5 + 2.4841], abs=1e-3)


def test_levels_that_are_not_snr_have_no_rate_or_outage():
    np.save("levels.npy", np.zeros((3, 2)))
    (record,) = beamsim.replay("levels.npy", units="db", sample_ms=5, controllers=["ucb1"]).records
    assert record["rate_bps_hz"] is record["outage"] is None


def test_foreknowledge_is_flagged(play):
    result = play(np.zeros((5, 2)), "m-ucb,changes=3", "ucb1")
    assert [record["foreknowledge"] for record in result.records] == [["changes"], []]
    assert "m-ucb had foreknowledge" in str(result)


def test_the_log_opens_as_labelled_arrays_and_in_plain_h5py(play):
    result = play(np.zeros((2, 3, 100, 4)), "ucb1", "random,label=<b>é/1")
    data = beamsim.load(result.path)
    assert data.served_beam.dims == ("controller", "episode", "user", "time")
    assert data.loss_db.sel(controller="<b>é/1", time_s=0.005).shape == (2, 3)
    assert beamsim.load(result, "summary").loss_db.sel(controller="ucb1").shape == (2,)
    with h5py.File(result.path) as file:
        assert file["served_beam"].shape == (2, 2, 3, 100)
        assert file["time_s"][:] == pytest.approx(np.arange(100) * 0.005)
        assert file["served_beam"].compression is None
        assert file.attrs["format_version"] == 2


def test_uneven_samples_give_their_real_times(play):
    levels = np.array([[10.0, 0]] * 21 + [[-10, 0]] * 10)
    trace = {"time_s": np.r_[np.arange(20) * 0.01, 0.2 + np.arange(11) * 0.1]}
    fixed, sweep = play(
        levels, "fixed,beam=0", "exhaustive", trace=trace, report_delay_ms=5
    ).records
    assert fixed["outage_ms"] == pytest.approx(9 * 100 + 10)  # the last lasts the median step
    assert sweep["delay_ms"] == pytest.approx((20 * 10 + 10 * 100) / 30)
    assert sweep["overhead_reduction"] == 0
    assert (
        play(levels, "fixed,beam=0", trace=trace, scenario={"warmup_s": 1}).records[0]["loss_db"]
        == 10
    )


def test_a_blackout_is_an_outage_with_no_rate(play):
    (record,) = play([[30, 25]] * 5 + [[np.nan] * 2] * 5, "fixed,beam=0").records
    assert (record["outage"], record["within_1db"]) == (0.5, 0.5)
    assert record["rate_bps_hz"] == pytest.approx(7.4 / 2)


def test_percentiles_by_hand(play):
    (record,) = play([[-step, 0] for step in range(1, 101)], "fixed,beam=0").records
    assert (record["snr_p5_db"], record["loss_p95_db"]) == (-96, 95)
