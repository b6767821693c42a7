import numpy as np
import pytest

import beamsim
from beamsim import Context
from beamsim.antenna.layout import BeamLayout


def test_the_point_steps_towards_the_weighted_centroid(build, report):
    controller = build(BeamLayout.from_shape(9), name="ogd", eta=0.5, softness_db=2, jump_db=9)
    controller.observe(report(Context(0.0), [3, 4, 5], [0, 2, 4]))
    weights = np.exp([0, 1, 2])
    assert controller.descent.point.item() == pytest.approx(
        2 + weights @ [3, 4, 5] / weights.sum() / 2
    )


@pytest.mark.parametrize("wraps", [False, True])
def test_gradient_steps_alone_follow_a_moving_peak(build, report, wraps):
    layout = BeamLayout(np.arange(16.0)[:, None], np.array([16.0 * wraps]))
    controller = build(layout, 3, name="ogd", sweep_share=0, first_probes=0, jump_db=1e3)
    for turn in range(300):
        context, peak = Context(0.02 * turn), np.array([7 + turn / 25])
        beams = controller.probe(context, 3)
        steps = layout.offset(peak, layout.grid[beams.ravel()])
        controller.observe(report(context, beams, -3 * abs(steps)))
    assert controller.serve(context).item() == (3 if wraps else 15)


def test_it_jumps_to_a_stronger_lobe(build, report):
    controller = build(BeamLayout.from_shape(31), name="ogd")
    controller.observe(report(Context(0.0), [15, 28], [10, 10.2]))
    assert controller.serve(Context(0.0)).item() == 15
    controller.observe(report(Context(0.02), [2], [13]))
    assert controller.serve(Context(0.02)).item() == 2


def test_it_tracks_the_default_scenario_far_better_than_a_sweep():
    run = beamsim.run(
        {"episodes": 2, "duration_s": 6}, controllers=["ogd", "exhaustive"], plot=False
    )
    assert run.records[0]["loss_db"] < run.records[1]["loss_db"] / 2
