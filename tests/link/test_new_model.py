"""A new link model takes one file, for which this one stands, and one line in the registry."""

import numpy as np
import pytest
from pydantic import Field

import beamsim
from beamsim.link.model import Delivered, LinkSettings
from beamsim.link.registry import LINK_MODELS
from beamsim.link.scheduler import Scheduler
from beamsim.link.sinr import served_sinr_db


class OneRateSettings(LinkSettings):
    """2 bit/s/Hz from an SINR of 10 dB up, and otherwise nothing."""

    interference_db: float = Field(3.0, description="How far the SINR lies below the SNR.")

    def build(self, plan, episodes):
        return OneRateLink(self.interference_db, Scheduler(plan, len(episodes)))


class OneRateLink:
    def __init__(self, interference_db, scheduler):
        self.interference_db = interference_db
        self.scheduler = scheduler

    def deliver(self, block, activity):
        sinr_db = served_sinr_db(block, activity) - self.interference_db
        rate_bps_hz = 2.0 * (sinr_db >= 10)
        return Delivered(sinr_db, rate_bps_hz, self.scheduler.share(rate_bps_hz, activity))


SMALL = {
    "episodes": 3,
    "duration_s": 0.5,
    "outage_db": 10,
    "users": {"count": 2},
    "link": {"kind": "one-rate"},
}
FOR_DATA = 1 - 2 * 5 / 2240  # two users' four probes and one report in every 2,240 symbols


@pytest.fixture(autouse=True)
def _listed(monkeypatch):
    monkeypatch.setitem(LINK_MODELS.entries, "one-rate", OneRateSettings)


def test_it_is_scored_stored_compared_tabled_and_plotted():
    result = beamsim.run(SMALL, controllers=["exhaustive", "random"], plot=False)
    carries = result.load().snr_db >= 13
    by_episode = FOR_DATA * 2 * carries.mean(["user", "time"]).values
    expected = by_episode.mean(axis=1)

    assert 0 < carries.mean() < 1
    assert result.summary.rate_bps_hz.values == pytest.approx(expected)
    assert result.summary.throughput_bps_hz.values == pytest.approx(expected / 2)
    assert result.summary.outage.values == pytest.approx(1 - expected / (2 * FOR_DATA))
    assert result.load("summary").rate_bps_hz.values == pytest.approx(by_episode)
    assert beamsim.score(result.path) == result.records  # the file keeps the [link] section
    (pair,) = beamsim.compare(result.path, "rate_bps_hz")
    assert pair["difference"] == pytest.approx(expected[0] - expected[1])
    assert f"{expected[0]:.2f}" in repr(result)
    ax = beamsim.plot_ranking(result.path, metric="rate_bps_hz")
    drawn = [bars.lines[0].get_xdata()[0] for bars in ax.containers]
    assert drawn == pytest.approx(np.sort(expected)[::-1])


def test_its_keys_are_swept_and_its_rate_is_tuned_for():
    study = beamsim.sweep(
        SMALL,
        {"link.interference_db": [-200, 200]},
        controllers=["exhaustive"],
        tune=2,
        metric="rate_bps_hz",
        plot=False,
    )
    assert study.summary.rate_bps_hz.values == pytest.approx([2 * FOR_DATA, 0])
    tried = sorted({round(trial["rate_bps_hz"], 9) for trial in study.trials})
    assert tried == pytest.approx([0, 2 * FOR_DATA])


def test_gymnasium_plays_through_it():
    environment = pytest.importorskip("beamsim.study.environment")
    env = environment.BeamEnv(SMALL, {"link.interference_db": -200})
    env.reset(seed=1)
    info = {}
    while not info:
        *_, info = env.step(np.array([0, 1, 2, 3, 4]))
    assert info["summary"]["rate_bps_hz"] == pytest.approx(2 * (1 - info["summary"]["overhead"]))
