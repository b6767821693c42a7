import numpy as np
import pytest

import beamsim
from beamsim import Context
from beamsim.antenna.layout import BeamLayout

LINE = BeamLayout.from_shape(16)


def test_the_step_grows_with_the_time_since_the_last_reading(build, report):
    controller = build(LINE, name="lms", half_life_s=1)
    controller.observe(report(Context(0.0), [0, 1], [-80, -80]))
    controller.observe(report(Context(1.0), [0], [-72]))
    controller.observe(report(Context(2.0), [1], [-72]))
    controller.observe(report(Context(0.5), [1], [0]))  # overtaken on its way
    assert controller.readings.level_db[0, 0, :2] == pytest.approx([-76, -74])


def test_a_bound_lowers_a_level_but_never_raises_it(build, report):
    controller = build(LINE, name="lms")
    controller.observe(report(Context(0.0), [0, 1], [-20, 20]))
    bounds = report(Context(9.0), [0, 1], [0, 0])
    bounds.weaker = np.ones((1, 1, 2), dtype=bool)
    controller.observe(bounds)
    assert controller.readings.level_db[0, 0, :2] == pytest.approx([-20, -1.5])


def test_it_probes_near_the_served_beam_most_but_every_beam_sometimes(build, report):
    controller, counts = build(LINE, name="lms"), np.zeros(16)
    for turn in range(1500):
        context = Context(0.02 * turn)
        beams = controller.probe(context, 2)
        controller.observe(report(context, beams, -3.0 * abs(beams - 5)))
        served = controller.serve(context)
        counts[beams] += 1
    assert served.item() == 5
    assert counts[4:7].min() > 10 * counts[12:].max()
    assert counts.min() > 1


def test_it_tracks_the_default_scenario_far_better_than_a_sweep():
    run = beamsim.run(
        {"episodes": 2, "duration_s": 6}, controllers=["lms", "exhaustive"], plot=False
    )
    assert run.records[0]["loss_db"] < run.records[1]["loss_db"] / 2
