import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import beamsim
from beamsim.engine.activity import LinkState, Outcome
from beamsim.engine.nr.frame import Frame
from beamsim.simulation.job import Job

OFF = {
    "ssb_beams": 0,
    "free_slots": False,
    "estimation_error": False,
    "detection_floor": False,
    "report_beams": "all",
    "quantise": False,
    "report_loss": 0,
    "switch_delay_ms": 0,
    "initial_access": False,
    "beam_failure": False,
}
BARE = {"procedure": "nr", **OFF}
SMALL = {"episodes": 2, "duration_s": 1}


def nr(controller="exhaustive", scenario=SMALL, **probing):
    overrides = {"probing": {"procedure": "nr", **probing}}
    return beamsim.score(scenario, controllers=[controller], overrides=overrides)[0]


@pytest.mark.parametrize("users", [1, 16, 60])
def test_the_sweep_is_paid_once_and_probes_per_user(users):
    record = nr(scenario=SMALL | {"users": {"count": users}}, ssb_beams=64, period_ms=5)
    assert record["overhead_ssb"] == pytest.approx(256 / 2240)
    assert record["overhead_probe"] == pytest.approx(users * 4 / 560)
    assert record["overhead_report"] == pytest.approx(users / 560 + users / 2240)


def test_a_scenario_that_cannot_fit_is_refused_with_the_arithmetic():
    with pytest.raises(beamsim.InputError, match=r"400 CSI-RS \+ 100 reports = 500 of the 560"):
        nr(scenario={"users": {"count": 100}}, period_ms=5)


@settings(max_examples=25)
@given(
    users=st.integers(1, 40),
    beams=st.integers(1, 12),
    period_ms=st.sampled_from([0.5, 1, 2.5, 5, 7, 20]),
    ssb_beams=st.sampled_from([0, 5, 32, 64]),
    ssb_period_ms=st.sampled_from([5, 20]),
    probe_symbols=st.integers(1, 3),
)
def test_signals_never_share_a_symbol_or_exceed_the_air_time(users, **probing):
    scenario = {"episodes": 1, "duration_s": 0.04, "users": {"count": users}}
    scenario |= {"probing": {"procedure": "nr", **probing}, "controllers": ["random"]}
    sent = users * (probing["beams"] * probing["probe_symbols"] + 1) / probing["period_ms"]
    ssbs = probing["ssb_beams"]
    sent += (4 * ssbs + users + 2 * min(users, ssbs)) / probing["ssb_period_ms"] * (ssbs > 0)
    if sent > 112 * (1 + 1e-9):
        with pytest.raises(beamsim.InputError, match="of the air time"):
            beamsim.score(scenario)
        return
    (plan,) = Job.of(beamsim.load_scenario(scenario)).plans
    frame = Frame(plan.probing, plan.load)
    symbol_ns = 1e6 / 112
    starts_ns = np.round(np.arange(30) * probing["period_ms"] * 1e6).astype(int)
    probes_ns = np.array([frame.reserve(start_ns)[0] for start_ns in starts_ns])
    symbols = np.round(probes_ns / symbol_ns).astype(int).ravel()
    standard = [
        first + 28 * n for n in range(19) if n not in (4, 9, 14) for first in (4, 8, 16, 20)
    ]
    in_ssb = np.add.outer(standard[:ssbs], range(4))
    assert (probes_ns >= starts_ns[:, None] - 1).all()
    assert (np.diff(symbols) >= probing["probe_symbols"]).all()
    assert not np.isin(symbols % (112 * probing["ssb_period_ms"]), in_ssb).any()
    result = beamsim.run(scenario, plot=False)
    (record,) = result.records
    kinds = ("probe", "report", "switch", "ssb", "access")
    assert sum(record[f"overhead_{kind}"] for kind in kinds) == pytest.approx(record["overhead"])
    assert result.load().data_share.sum("user").max() <= 1 + 1e-6


@pytest.mark.parametrize("delay_ms", [0, 5, 30])
def test_with_every_mechanism_off_the_decisions_are_those_of_simple_probing(delay_ms):
    controllers = ["sw-ucb", "linucb", "thompson", "neighbour", "exp3", "nr-baseline"]
    simple, bare = (
        beamsim.run(
            SMALL | {"probing": {"report_delay_ms": delay_ms, **keys}},
            controllers=controllers,
            plot=False,
        )
        for keys in ({}, BARE)
    )
    assert np.array_equal(simple.load().served_beam, bare.load().served_beam)
    assert simple.summary.overhead.tolist() == bare.summary.overhead.tolist()


def _levels_told(result):
    probes = result.load("probes/0")
    return probes.level_db.values[probes.outcome.values == Outcome.HEARD]


def _rounds_lost(result):
    """The share of the first user's rounds that went unreported, though it stayed connected."""
    connected = (result.load().link_state[0, 0, 0] == LinkState.CONNECTED).values
    absent = (result.load("probes/0").outcome[0, 0] == Outcome.ABSENT).all("entry").values
    return absent[connected].mean()


def _report_wait_ms(result):
    probes = result.load("probes/0")
    return float((probes.due_s - probes.sent_s).max()) * 1e3


def _most_named(result):
    return int((result.load("probes/0").outcome == Outcome.HEARD).sum("entry").max())


def _of_record(name):
    return lambda result: result.records[0][name]


def _within(low, high):
    return pytest.approx((low + high) / 2, abs=(high - low) / 2)


# For each switch: the keys that turn its mechanism on, something that it alone decides, and that
# thing's value with it off and on. Six beams lie at LEVELS_DB, and there is a round every 5 ms.
LEVELS_DB = [10.25, 8.25, 6.25, 4.25, 2.25, -20.25]
SWEEP = {"ssb_beams": 6}
MECHANISMS = {
    "ssb_beams": (SWEEP, _of_record("overhead_ssb"), 0, pytest.approx(6 * 4 / 2240)),
    "ssb_reports": (
        SWEEP | {"ssb_reports": True},
        _of_record("overhead_report"),
        pytest.approx(1 / 560),
        pytest.approx(1 / 560 + 1 / 2240),
    ),
    "free_slots": ({"free_slots": True}, _report_wait_ms, 0, pytest.approx(7 / 112)),
    "estimation_error": (
        {"estimation_error": True},
        lambda result: np.isin(_levels_told(result), LEVELS_DB).mean(),
        1,
        _within(0, 0.01),
    ),
    "detection_floor": ({"detection_floor": True}, lambda r: _levels_told(r).min(), -20.25, 2.25),
    "report_beams": ({"report_beams": 2}, _most_named, 6, 2),
    "quantise": (
        {"quantise": True, "noise_per_element_dbm": -100},
        lambda result: _levels_told(result).max(),
        10.25,
        10.5,
    ),
    "report_loss": ({"report_loss": 0.5}, _rounds_lost, 0, _within(0.4, 0.6)),
    "switch_delay_ms": ({"switch_delay_ms": 3}, _of_record("delay_ms"), 0, 5),
    "initial_access": (
        SWEEP | {"initial_access": True},
        _of_record("access_ms"),
        None,
        pytest.approx(5 + 8),  # the half frame, the first SSB's occasion at once, and the response
    ),
    "beam_failure": (
        SWEEP | {"beam_failure": True, "failure_db": 20},
        _of_record("failures_per_s"),
        0,
        pytest.approx(1),  # in a run of 1 s, since no beam is good enough to recover on
    ),
}


@pytest.mark.parametrize("switch", [*OFF, "ssb_reports"])
def test_each_mechanism_has_its_own_effect_and_its_switch_removes_it(play, switch):
    keys, effect, when_off, when_on = MECHANISMS[switch]
    levels = np.tile(LEVELS_DB, (200, 1))
    on = BARE | {"beams": 6} | keys
    off = on | {switch: OFF.get(switch, False)}
    assert effect(play(levels, "exhaustive", **off)) == when_off
    assert effect(play(levels, "exhaustive", **on)) == when_on


def reported(play, levels, **keys):
    probes = play(levels, "exhaustive", **BARE | {"beams": np.shape(levels)[-1]} | keys).load(
        "probes/0"
    )
    order = np.argsort(probes.beam.values)
    return (np.take_along_axis(probes[n].values, order, axis=-1) for n in ("level_db", "outcome"))


def test_a_report_is_quantised_as_ts_38133_says(play):
    # −80.3 dBm reads as the step [−81, −80). Gaps of 0.5, 3.9 and 31 dB have codes 0, 1 and 15.
    levels = np.array([[19.7, 19.2, 15.8, -11.3], [80, 79, 0, 75]])
    level_db, outcome = reported(play, levels, quantise=True, noise_per_element_dbm=-100)
    assert level_db[0, 0].tolist() == [[19.5, 18.5, 16.5, -10.5], [56.5, 55.5, 26.5, 51.5]]
    assert outcome[0, 0].tolist() == [[1, 1, 1, 2], [1, 1, 2, 1]]


def test_a_beam_left_out_of_a_report_is_known_only_to_be_weaker(play):
    levels = np.array([[3, 9, -30, 5], [-20, 4, -30, -15]])
    level_db, outcome = reported(play, levels, report_beams=2, detection_floor=True)
    assert level_db[0, 0].tolist() == [[5, 9, 5, 5], [-10, 4, -10, -10]]
    assert outcome[0, 0].tolist() == [[2, 1, 2, 1], [2, 1, 2, 2]]


def test_a_beam_left_out_of_reports_counts_as_probed_and_is_not_served(play):
    levels = np.tile(-80.0 - np.arange(8), (40, 1))  # were it taken for 0 dB, it would win
    result = play(levels, "ucb1", **BARE | {"report_beams": 1})
    assert len(set(result.load("probes/0").beam[0, 0, :2].values.ravel())) == 8
    assert (result.load().served_beam[..., 20:] == 0).all()


@pytest.mark.parametrize(("snr_db", "elements"), [(-15, 127), (0, 12), (10, 198)])
def test_estimation_error_follows_the_noncentral_chi_square_law(play, snr_db, elements):
    levels = np.full((1000, 4), snr_db)
    level_db, _ = reported(play, levels, estimation_error=True, csi_elements=elements)
    law = stats.ncx2(2, 2 * elements * 10 ** (snr_db / 10), scale=1 / (2 * elements))
    assert stats.kstest(10 ** (level_db.ravel() / 10), law.cdf).pvalue > 0.01


def test_reports_are_lost_whole_at_the_stated_rate_and_still_cost_air_time(play):
    _, outcome = reported(play, np.zeros((4, 4, 500, 2)), report_loss=0.3)
    assert (outcome[..., 0] == outcome[..., 1]).all()
    assert (outcome == 3).mean() == pytest.approx(0.3, abs=0.02)
    assert nr(report_loss=1)["overhead_report"] == nr(report_loss=0)["overhead_report"]


def test_a_probe_is_measured_in_the_sample_in_which_it_is_really_sent(play):
    # 100 users × 4 probes of 2 symbols need 7.1 ms, so the last 30 users' are sent in sample 1.
    levels = np.zeros((1, 100, 4, 4)) + np.arange(4)[:, None]
    level_db, _ = reported(play, levels, free_slots=True, probe_symbols=2, period_ms=20)
    assert level_db[0, :, 0, 0].tolist() == [0] * 70 + [1] * 30


def test_the_cell_budget_is_kept_and_shared_evenly(play):
    result = play(np.zeros((1, 5, 100, 8)), "random", **BARE | {"cell_beams": 7})
    sent = result.load("probes/0").beam >= 0
    assert (sent.sum(["user", "entry"]) == 7).all()
    assert sent.sum(["sent_s", "entry"]).values == pytest.approx(140, abs=15)


@pytest.mark.parametrize("cell_beams", [2, 3, 4, 12])
def test_the_cell_budget_denies_no_user_any_beam_for_good(play, cell_beams):
    result = play(np.zeros((1, 8, 600, 16)), "exhaustive", **BARE | {"cell_beams": cell_beams})
    for beams in result.load("probes/0").beam.values[0]:
        assert set(range(16)) <= set(beams.ravel())


def test_dropping_the_weakest_link_raises_no_throughput(play):
    levels = np.array([0.0, 20])[None, :, None, None] * np.ones((200, 4))
    for scheduler in ("round-robin", "proportional-fair"):
        keys = SCRIPT | {"scheduler": scheduler, "rach_symbols": 0}
        both, one = (play(levels, "greedy", **keys, failure_db=db).records[0] for db in (-8, 10))
        assert one["outage"] > both["outage"] + 0.4
        assert one["throughput_bps_hz"] < both["throughput_bps_hz"]


@pytest.mark.parametrize("period_ms", [5, 100])
def test_overhead_reduction_counts_a_burst_and_a_round(period_ms):
    record = nr(ssb_beams=12, period_ms=period_ms)
    assert record["overhead_reduction"] == pytest.approx(1 - (12 + 4) / 64)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"idle_s": 2}, "without 'session_s'"),
        ({"fairness_ms": 5}, "proportional-fair"),
        ({"subcarrier_khz": 60}, "no SSB at 60 kHz"),
        ({"beams": 0}, "would hear nothing"),
    ],
)
def test_keys_that_could_not_take_effect_are_refused(keys, message):
    with pytest.raises(beamsim.InputError, match=message):
        nr(scenario=SMALL | {"codebook": {"wide_columns": 2}}, **keys)


def test_data_feedback_tells_the_level_in_use_for_free(play):
    result = play(np.tile([3.0, 7.0], (10, 1)), "fixed,beam=1", **BARE | {"data_feedback": True})
    assert (result.load("feedback/0").level_db[..., 0] == 7).all()
    assert result.records[0]["overhead"] == 0


SCRIPT = BARE | {"ssb_beams": 4, "ssb_reports": False, "free_slots": True, "period_ms": 20}
SCRIPT |= {
    "initial_access": True,
    "beam_failure": True,
    "failure_period_ms": 10,
    "rach_period_ms": 8,
}


def blocked(play, spans_ms, other_db=5, controller="greedy", **keys):
    """Beam 0 has 20 dB but for some spans; beam 3 is the way out. Gives the changes of state."""
    levels = np.tile([20.0, -30, -30, other_db], (1000, 1))
    for start_ms, end_ms in spans_ms:
        levels[start_ms:end_ms, 0] = -20
    result = play(levels, controller, trace={"time_s": np.arange(1000) / 1000}, **SCRIPT | keys)
    state = result.load().link_state.values[0, 0, 0]
    changes = np.flatnonzero(np.diff(state, prepend=0))[2 if spans_ms else 0 :]  # after access
    return {int(ms): LinkState(state[ms]).name for ms in changes}, result


def test_a_blockage_is_detected_and_recovered_at_the_times_that_the_counters_imply(play):
    # Instances at 410, 420 and 430 ms. The next burst is at 440; its half frame ends at 445; SSB 3
    # of 4 has its occasion 6 ms later; and the response takes 1 ms.
    changes, result = blocked(play, [(403, 1000)], controller="exhaustive")
    assert changes == {430: "RECOVERY", 452: "CONNECTED"}
    assert result.load().served_beam[0, 0, 0, 451:453].values.tolist() == [0, 3]
    record = result.records[0]
    assert (record["recovery_ms"], record["failures_per_s"]) == pytest.approx((22, 1))
    assert record["outage"] == pytest.approx((13 + 49) / 1000)


@pytest.mark.parametrize(("timer", "failure_ms"), [(4, [460]), (3, [])])
def test_the_timer_clears_instances_that_are_too_far_apart(play, timer, failure_ms):
    changes, _ = blocked(play, [(405, 425), (455, 465)], failure_timer_periods=timer)
    assert [ms for ms, state in changes.items() if state == "RECOVERY"] == failure_ms


@pytest.mark.parametrize(("timer_ms", "response_ms"), [(100, 8), (270, 8), (280, 1)])
def test_an_expired_recovery_timer_brings_contention_and_no_link_failure(
    play, timer_ms, response_ms
):
    # The beam is back for the burst at 700 ms, which has its occasion 5 ms later.
    changes, result = blocked(play, [(403, 697)], other_db=-30, recovery_timer_ms=timer_ms)
    assert changes == {430: "RECOVERY", 705 + response_ms: "CONNECTED"}
    assert result.records[0]["link_failures_per_s"] == 0


def test_with_no_candidate_recovery_contends_on_the_strongest_ssb(play):
    changes, result = blocked(play, [(403, 1000)], other_db=-7, controller="exhaustive")
    assert changes == {430: "RECOVERY", 440 + 5 + 6 + 8: "CONNECTED"}
    assert result.load().served_beam[0, 0, 0, 459] == 3


def test_a_new_user_needs_no_candidate_but_must_detect_an_ssb(play):
    changes, _ = blocked(play, [], candidate_db=30)
    assert changes == {0: "ACCESS", 13: "CONNECTED"}
    changes, result = blocked(play, [], detection_floor=True, detection_db=30)
    assert changes == {0: "ACCESS"}
    assert result.records[0]["overhead_access"] == 0


def test_a_recovery_that_outlasts_t310_is_a_link_failure_and_needs_fresh_access(play):
    changes, result = blocked(play, [(403, 697)], other_db=-30, link_failure_ms=100)
    assert changes == {430: "RECOVERY", 530: "LOST", 713: "CONNECTED"}
    record = result.records[0]
    assert (record["recovery_ms"], record["link_failures_per_s"]) == pytest.approx((283, 1))


def test_a_link_that_is_down_keeps_its_loss_and_has_no_rate(play):
    _, result = blocked(play, [(403, 1000)], failure_db=10)
    data = result.load().isel(controller=0, episode=0, user=0, time=slice(430, None))
    assert (data.loss_db == 25).all()
    assert (data.data_share == 0).all()
    assert result.records[0]["recovery_ms"] > 540  # it never came back, and that is not hidden


class Backwards:
    def __init__(self, setup):
        self.beams = np.zeros(setup.shape[:2], int)

    def probe(self, context, budget):
        return self.beams[..., None]

    def observe(self, report):
        pass

    def serve(self, context):
        return self.beams

    def reset(self, mask):
        pass

    def order_sweep(self, context, beams):
        return np.tile(np.roll(beams, -1), (len(self.beams), 1))


def test_access_latency_follows_the_order_of_the_sweep(play):
    for controller, latency_ms in (("greedy", 5 + 0 + 8), (Backwards, 5 + 6 + 8)):
        changes, result = blocked(play, [], controller=controller)
        assert changes == {0: "ACCESS", latency_ms: "CONNECTED"}
        assert result.records[0]["access_ms"] == pytest.approx(latency_ms)


def test_with_beam_pairs_access_waits_for_every_receive_beam():
    antenna = {"columns": 4, "element": "isotropic"}
    scenario = SMALL | {"users": {"antenna": antenna}, "base_station": {"power_dbm": 20}}
    turning, ideal = (nr(scenario=scenario, receive_sweep=on)["access_ms"] for on in (True, False))
    assert turning - ideal == pytest.approx(3 * 20, abs=1)


def test_users_come_and_go_alike_for_every_controller():
    probing = {"procedure": "nr", "session_s": 0.3, "idle_s": 0.1}
    scenario = {"episodes": 4, "duration_s": 6, "probing": probing}
    result = beamsim.run(scenario, controllers=["random", "neighbour,period_ms=10"], plot=False)
    data = result.load()
    vacant = (data.link_state == LinkState.VACANT).values
    assert np.array_equal(vacant[0], vacant[1])
    assert vacant.mean() == pytest.approx(0.25, abs=0.02)
    assert np.array_equal(vacant, data.served_beam == -1)
    assert result.records[0]["loss_db"] == pytest.approx(float(data.loss_db[0].mean()))
    assert result.records[0]["overhead_probe"] == pytest.approx(0.75 * 32 / 2240, rel=0.03)


def test_round_robin_gives_equal_time_and_jains_index(play):
    levels = 10 * np.log10(2.0 ** np.array([1, 2, 6]) - 1)[None, :, None, None] * np.ones((40, 1))
    result = play(levels, "fixed", **BARE)
    rates = result.load("summary").user_throughput_bps_hz.values.ravel()
    assert rates == pytest.approx([1 / 3, 2 / 3, 2])
    assert result.records[0]["throughput_bps_hz"] == pytest.approx(1)
    assert result.records[0]["fairness"] == pytest.approx(81 / (3 * 41))
    assert result.records[0]["throughput_p5_bps_hz"] == pytest.approx(1 / 3 + 0.1 / 3)
    (paid,) = play(levels, "exhaustive", **BARE).records
    assert paid["throughput_bps_hz"] == pytest.approx(1 - 3 * 2 / 560)


def test_proportional_fair_sharing_matches_slot_by_slot_scheduling(play):
    capacity = np.random.default_rng(1).uniform(0.2, 2, (3, 2000)) * [[1], [2], [3]]
    levels = 10 * np.log10(2**capacity - 1)[None, ..., None]
    average, total = np.full(3, 1e-9), np.zeros(3)
    for rate in capacity.T.repeat(40, axis=0):
        given = rate * (np.arange(3) == np.argmax(rate / average))
        average += (given - average) * 0.125 / 100
        total += given / 80_000
    result = play(levels, "fixed", **BARE, scheduler="proportional-fair")
    assert result.load("summary").user_throughput_bps_hz.values.ravel() == pytest.approx(
        total, rel=0.005
    )
    assert total.sum() > 1.2 * capacity.mean()


def test_the_measures_of_tr_38843(play):
    levels = np.tile([9.0, 8.5, 7, 3, 2, 1, 0, -1], (16, 1))
    controllers = ("fixed,beam=1", "fixed,beam=2", "exhaustive")
    near, far, sweep = play(levels, *controllers, **BARE, top_k=2, beams=2).records
    assert [near[key] for key in ("top1", "top_k", "within_1db", "loss_p95_db")] == [0, 1, 1, 0.5]
    assert [far[key] for key in ("top_k", "within_1db")] == [0, 0]
    assert (sweep["best_probed"], sweep["overhead_reduction"]) == pytest.approx((0.25, 0.75))


def test_mechanisms_that_need_snr_are_off_or_refused_on_uncalibrated_levels():
    arms = SMALL | {"channel": {"kind": "arms", "means": [-80, -90]}}
    assert nr(scenario=arms)["loss_db"] < 0.2
    with pytest.raises(beamsim.InputError, match="calibrated"):
        nr(scenario=arms, beam_failure=True)


def test_the_timeline_shows_a_failure_and_the_switch_that_ends_it(play):
    _, result = blocked(play, [(403, 1000)], controller="exhaustive")
    ax = beamsim.plot_timeline(result, start_s=0.3, length_s=0.3)
    (switch,) = (line for line in ax.lines if line.get_label() == "switch")
    assert switch.get_xydata().tolist() == [[0.452, 3]]
    assert [patch.get_label() for patch in ax.patches] == ["beam failure"]
