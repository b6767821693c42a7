import numpy as np
import pytest

import beamsim
from beamsim import Context
from beamsim.antenna.layout import BeamLayout
from beamsim.controllers.registry import CONTROLLERS

LINE = BeamLayout.from_shape(4)


def test_a_late_reward_is_divided_by_the_chance_that_it_had_when_drawn(build, report):
    controller = build(LINE, 1, name="exp3", gamma=0.5, floor_db=0)
    first, second = Context(0.0), Context(0.02)
    beams = [controller.probe(context, 1).item() for context in (first, second)]
    controller.observe(report(second, beams[1], 10))
    controller.observe(report(first, beams[0], 5))
    expected = np.zeros(4)
    np.add.at(expected, beams, 0.5 * np.array([0.5, 1.0]) / (4 * 0.25))
    assert controller.learner.log_weights[0, 0] == pytest.approx(expected - expected.max())


def test_a_lost_report_leaves_nothing_behind(build):
    controller = build(LINE, name="exp3")
    for turn in range(50):
        controller.probe(Context(0.02 * turn), 2)
    assert not controller.drawn


def test_a_sweep_that_was_not_asked_for_is_full_information(build, report):
    controller = build(LINE, 1, name="exp3", gamma=0.4, floor_db=0)
    controller.observe(report(Context(0.0), range(4), [10, 5, 0, 0]))
    assert controller.learner.log_weights[0, 0] == pytest.approx([0, -0.05, -0.1, -0.1])


@pytest.mark.parametrize(("time_s", "restarted"), [(0.5, False), (1.0, True)])
def test_restarts_go_by_elapsed_time(build, report, time_s, restarted):
    controller = build(LINE, name="rexp3", restart_s=1)
    for when_s in (0.0, time_s):
        controller.observe(report(Context(when_s), [0, 1], [10, 0]))
    assert controller.learner.log_weights.any() != restarted


def test_weight_is_shared_by_elapsed_time(build, report):
    def lead(gap_s):
        controller = build(LINE, name="exp3s", segments=2)
        controller.observe(report(Context(0.0), [0, 1], [10, 0]))
        controller.observe(report(Context(gap_s), [-1], [np.nan]))
        return np.ptp(controller.learner.log_weights)

    assert lead(100) < lead(0.02) / 10


@pytest.mark.parametrize("name", ["exp3s", "rexp3"])
def test_the_default_memory_grows_while_the_best_beam_stays(build, report, name):
    controller, gammas = build(LINE, 1, name=name), []
    for turn in range(400):
        context = Context(0.02 * turn)
        beams = controller.probe(context, 1)
        controller.observe(report(context, beams, 10.0 * (beams == 2)))
        gammas.append(controller.learner.gamma.item())
    assert gammas[-1] < gammas[0] / 2
    assert controller.serve(context).item() == 2


def test_only_knowledge_of_change_is_flagged():
    def flags(**entry):
        return CONTROLLERS.parse(entry).foreknowledge()

    assert flags(name="rexp3", variation=2) == ["variation"]
    assert flags(name="exp3s", segments=2) == ["segments"]
    assert flags(name="rexp3", variation="estimate") == flags(name="exp3s") == []


@pytest.mark.parametrize("keys", ["variation=2,restart_s=1", "variation=-1", "variation=guess"])
def test_an_impossible_schedule_is_refused(keys):
    with pytest.raises(beamsim.InputError, match="variation"):
        beamsim.load_scenario(controllers=[f"rexp3,{keys}"])
