import numpy as np
import pytest

import beamsim

BRIEF = {"episodes": 1, "duration_s": 0.02, "users": {"count": 1}, "controllers": ["random"]}


def departures(overrides):
    return beamsim.score(BRIEF, overrides={"probing.procedure": "nr"} | overrides)[0]["departures"]


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"base_station.carrier_ghz": 3.5, "probing.subcarrier_khz": 30},
        {"base_station.carrier_ghz": 60, "probing.subcarrier_khz": 960},
        {"probing.beams": 200},  # there are only 64 to probe
        {"probing.report_beams": "all", "probing.ssb_beams": 4},
        {"probing.failure_count": 7, "probing.beam_failure": False},
    ],
)
def test_what_the_standard_allows_is_no_departure(overrides):
    assert departures(overrides) == []


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"base_station.carrier_ghz": 3.5}, "120 at 3.5 GHz (NR has 15, 30 or 60)"),
        ({"probing.subcarrier_khz": 30}, "30 at 28 GHz"),
        ({"probing.subcarrier_khz": 240}, "240 at 28 GHz"),
        ({"base_station.carrier_ghz": 90}, "neither FR1 nor FR2"),
        ({"base_station.carrier_ghz": 2, "probing.subcarrier_khz": 15}, "8 SSBs"),
        ({"probing.beams": 200, "codebook.oversampling": 2}, "200 probes"),
        ({"probing.report_beams": "all"}, "report_beams"),
        ({"probing.failure_count": 7}, "failure_count = 7"),
        ({"probing.failure_timer_periods": 9}, "failure_timer_periods = 9"),
        ({"probing.failure_period_ms": 1}, "failure_period_ms = 1"),
        ({"probing.recovery_timer_ms": 500}, "recovery_timer_ms = 500"),
        ({"probing.link_failure_ms": 5}, "link_failure_ms = 5"),
    ],
)
def test_what_it_does_not_allow_is_named(overrides, words):
    (departure,) = departures(overrides)
    assert words in departure


def test_the_table_says_so_even_for_an_export():
    trace = beamsim.export(BRIEF, overrides={"base_station.carrier_ghz": 3.5})
    overrides = {"probing.procedure": "nr"}
    result = beamsim.replay(trace, controllers=["random"], overrides=overrides, plot=False)
    assert "Not allowed in NR: subcarrier_khz = 120 at 3.5 GHz" in str(result)


def test_a_report_can_name_three_beams(play):
    keys = {"procedure": "nr", "ssb_beams": 0, "report_loss": 0, "beams": 5, "report_beams": 3}
    outcome = play(np.tile(np.arange(5), (4, 1)), "exhaustive", **keys).load("probes/0").outcome
    assert set((outcome == 1).sum("entry").values.ravel()) == {3}
