import numpy as np
import pytest

import beamsim
from beamsim import Context
from beamsim.antenna.layout import BeamLayout

LINE = BeamLayout.from_shape(8)
HOLDERS = [{"name": "fixed", "beam": beam} for beam in (1, 4, 6)]


def test_whole_sweeps_give_the_textbook_weights(build, report):
    controller = build(LINE, name="hedge", experts=HOLDERS, eta=0.3, restart_s=99, floor_db=0)
    level_db = np.random.default_rng(0).uniform(0, 10, (20, 8))
    for turn, sweep in enumerate(level_db):
        controller.serve(Context(0.02 * turn))
        controller.observe(report(Context(0.02 * turn), range(8), sweep))
    weights = np.exp(0.3 * level_db[:, [1, 4, 6]].sum(axis=0) / 10)
    assert controller.hedge.weights[0, 0] == pytest.approx(weights / weights.sum())
    assert controller.serve(Context(1.0)).item() == [1, 4, 6][weights.argmax()]


@pytest.mark.parametrize("forgetting", [{}, {"half_life_s": 0.2}, {"restart_s": 0.7}])
def test_one_probe_a_round_follows_the_best_expert(build, report, forgetting):
    controller = build(LINE, 1, name="hedge", experts=HOLDERS, **forgetting)
    for best, turns in ((4, range(200)), (6, range(200, 300))):
        for turn in turns:
            context = Context(0.02 * turn)
            served, beams = controller.serve(context), controller.probe(context, 1)
            controller.observe(report(context, beams, 10.0 * (beams == best)))
        assert served.item() == best


def test_losses_halve_by_elapsed_time(build, report):
    controller = build(LINE, name="hedge", experts=HOLDERS, half_life_s=1)
    controller.serve(Context(0.0))
    controller.observe(report(Context(0.0), [1, 4, 6], [10, 0, 5]))
    controller.observe(report(Context(2.0), [-1], [np.nan]))
    assert controller.hedge.behind[0, 0] == pytest.approx([0, 0.25, 0.125])


def test_a_stored_run_keeps_its_experts_keys_and_foreknowledge():
    experts = 'hedge,experts=["lms", {name="exp3s", segments=3}]'
    options = {"plot": False, "progress": False}
    first = beamsim.run({"episodes": 2, "duration_s": 0.2}, controllers=[experts], **options)
    assert first.records[0]["foreknowledge"] == ["exp3s.segments"]
    assert beamsim.run(first.path, **options).records == first.records
    scenario = beamsim.load_scenario(first.path)
    assert beamsim.load_scenario(scenario).controllers[0].experts[1].segments == 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('experts=["lms"]', "at least 2"),
        ('experts=["lms", "odg"]', "did you mean 'ogd'"),
        ('experts=["lms", "policy.py:Mine"]', "never loads code"),
        ('experts=["lms", {name="ogd", probing={beams=2}}]', "share one budget"),
        ("half_life_s=1,restart_s=1", "only one"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(beamsim.InputError, match=message):
        beamsim.load_scenario(controllers=[f"hedge,{keys}"])


def test_it_stays_near_its_best_expert_among_poor_ones():
    stale = {"serving": "estimate"}
    experts = ["lms", "random", {"name": "ucb1"} | stale]
    controllers = [*experts, {"name": "hedge", "experts": experts}]
    result = beamsim.run({"episodes": 2, "duration_s": 6}, controllers=controllers, plot=False)
    best, *poor, mixed = (record["loss_db"] for record in result.records)
    assert mixed - best < (min(poor) - best) / 3
