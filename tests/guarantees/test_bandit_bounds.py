"""The index bandits against their theorems, through the engine.

A bound with no constant is tested by growth: from T to 8T, regret may grow a quarter more than
the rate does. Linear regret, which grows eightfold, is then well outside.
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import beamsim
from beamsim.learning import LinUCB, bounds, tuning
from beamsim.simulation.job import Job
from beamsim.simulation.player import Evaluation


@dataclass
class TwoPlaces:
    """The user alternates between two places, and at the second the arms are in reverse."""

    arms: object

    @property
    def info(self):
        return replace(self.arms.info, has_position=True)

    def blocks(self, episodes, block_samples):
        for block in self.arms.blocks(episodes, block_samples):
            far = (block.time_s % 2 == 1)[:, None]
            snr, mean = (np.where(far, x[..., ::-1], x) for x in (block.snr_db, block.mean_snr_db))
            place = np.zeros((*snr.shape[:3], 3)) + 1 + 80 * far
            yield replace(
                block, snr_db=snr, mean_snr_db=mean, position_m=place, velocity_mps=0 * place
            )


def regret(controller, rounds, runs=64, wrap=lambda source: source, **channel):
    """Mean regret at 200 even checkpoints."""
    clock = {"episodes": runs, "duration_s": rounds, "sample_ms": 1000}
    world = clock | {"channel": {"kind": "arms", **channel}, "probing": {"serve": "probed"}}
    scenario = beamsim.load_scenario(world, controllers=[controller])
    source = wrap(scenario.channel.open(scenario))
    (totals,) = Job(source, scenario.plans(source.info), Evaluation.of(scenario)).run()
    return totals.curves["dynamic_regret_db"].mean(axis=0)


def slope(curve):
    """Against ln t, over the last nine tenths."""
    return (curve[-1] - curve[20]) / np.log(199 / 20)


@pytest.mark.parametrize(("means", "noise"), [([0.1, 0.6], "gaussian"), ([0.5, 0.1], "bernoulli")])
def test_ucb1_bound(means, noise):
    assert regret("ucb1", 5000, means=means, noise=noise)[-1] <= bounds.ucb1(5000, means)


def test_ucb1_growth_on_gaps_that_shrink_with_the_horizon():
    short, long = (
        regret("ucb1", t, means=[0, 4 * np.sqrt(np.log(t) / t)])[-1] for t in (500, 4000)
    )
    assert long / short < 1.25 * bounds.ucb1_order(4000, 2) / bounds.ucb1_order(500, 2)


@pytest.mark.parametrize(
    ("controller", "noise_sd"),
    [("kl-ucb,floor_db=0", None), ("thompson,posterior=beta,floor_db=0", None), ("thompson", 0.5)],
)
def test_lai_robbins_slope(controller, noise_sd):
    means = [0.3, 0.8, 0.5]
    noise = "gaussian" if noise_sd else "bernoulli"
    measured = slope(regret(controller, 4000, means=means, noise=noise))
    assert 0.5 < measured / bounds.lai_robbins(means, noise_sd) < 1.6


def test_osub_slope():
    # The sides are steep: on gentle ones a few runs are still climbing after 4,000 rounds.
    means = [0.05, 0.2, 0.35, 0.5, 0.8, 0.5, 0.35, 0.2, 0.05]
    measured = slope(regret("osub,floor_db=0", 4000, runs=128, means=means, noise="bernoulli"))
    assert measured < 1.6 * bounds.unimodal_lai_robbins(means) < bounds.lai_robbins(means)


def half_life(rounds):
    return np.log(0.5) / np.log(tuning.ucb_discount(rounds, 1))


@pytest.mark.parametrize(
    ("controller", "order"),
    [
        (
            lambda t: f"sw-ucb,window_s={tuning.ucb_window(t, 1)}",
            lambda t: bounds.sw_ucb_order(t, 1),
        ),
        (lambda t: f"d-ucb,half_life_s={half_life(t)}", lambda t: bounds.d_ucb_order(t, 1)),
        (lambda t: "m-ucb", lambda t: bounds.m_ucb_order(t, 2, 1)),
    ],
    ids=["sw-ucb", "d-ucb", "m-ucb"],
)
def test_growth_under_a_breakpoint(controller, order):
    arms = {"means": [[1.0, 0.4], [0.0, 0.4]], "deviation": 0.1}
    short, long = (
        regret(controller(t), t, 8, changes_s=[t / 2], **arms)[-1] for t in (1500, 12_000)
    )
    assert long / short < 1.25 * order(12_000) / order(1500)


def test_binned_ucb1_bound():
    means = [0.1, 0.9]
    measured = regret("position-ucb", 3000, wrap=TwoPlaces, means=means)[-1]
    assert measured <= bounds.binned_ucb1([1500, 1500], [means, means[::-1]])


def test_fml_growth():
    short, long = (regret("fml", t, 8, TwoPlaces, means=[0.1, 0.9])[-1] for t in (600, 4800))
    assert long / short < bounds.fml_order(4800, 2) / bounds.fml_order(600, 2)


def test_linucb_growth():
    runs = 32
    rng = np.random.default_rng(0)
    gaps = []
    learner = LinUCB(runs, 4, 3)
    truth = 0.3 * rng.normal(size=(runs, 4, 3))
    links = np.arange(runs)
    for _ in range(2400):
        features = np.c_[np.ones(runs), rng.uniform(-1, 1, (runs, 2))][:, None]
        means = np.vecdot(truth, features)
        arms = learner.index(links, features).argmax(axis=1)
        rewards = means[links, arms] + 0.3 * rng.normal(size=runs)
        learner.update(links, features, arms[:, None], rewards[:, None])
        gaps.append(np.mean(means.max(axis=1) - means[links, arms]))
    assert sum(gaps) / sum(gaps[:300]) < 1.25 * bounds.linucb_order(2400) / bounds.linucb_order(300)
