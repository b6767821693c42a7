import numpy as np
import pytest

import beamsim

FREE = {"probe_symbols": 0, "report_symbols": 0}


def test_simple_probing_shares_the_capped_rate_equally(play):
    levels = np.broadcast_to(np.array([0, 10, 22, 23.0])[:, None, None], (4, 20, 2))
    result = play(levels, "fixed", **FREE)
    rates = np.array([1, np.log2(11), np.log2(1 + 10**2.2), 7.4])
    (record,) = result.records
    assert record["rate_bps_hz"] == pytest.approx(rates.mean())
    assert result.load("summary").user_throughput_bps_hz[0, 0].values == pytest.approx(rates / 4)
    assert record["fairness"] == pytest.approx(rates.mean() ** 2 / (rates**2).mean())


def test_proportional_fair_serves_each_user_at_its_peaks_under_simple_probing(play):
    turn = (np.arange(400) + np.arange(2)[:, None]) % 2
    levels = np.repeat(20.0 * turn[..., None], 2, axis=-1)
    (record,) = play(levels, "fixed", scheduler="proportional-fair", **FREE).records
    assert record["throughput_bps_hz"] == pytest.approx(np.log2(101) / 2, rel=0.01)


def test_an_unknown_model_is_refused():
    with pytest.raises(beamsim.InputError, match="did you mean 'shannon'"):
        beamsim.load_scenario({"link": {"kind": "shanon"}})
