"""A controller that edits all that it is handed changes nothing but itself."""

import gc
import weakref
from dataclasses import fields

import h5py
import numpy as np
import pytest

import beamsim

WORLD = {"episodes": 2, "duration_s": 0.3, "users": {"count": 2}}
NR = {"procedure": "nr", "ssb_beams": 16, "report_beams": 2, "session_s": 0.1, "idle_s": 0.02}
PROBING = {"instant": {"report_delay_ms": 0}, "delayed": {"report_delay_ms": 30}, "nr": NR}


class Quiet:
    def __init__(self, setup, steps=(1,)):
        self.links = setup.shape[:2]
        self.step = steps[0]

    def probe(self, context, budget):
        return np.broadcast_to(self.step * np.arange(budget), (*self.links, budget))

    def observe(self, report):
        pass

    def serve(self, context):
        return np.zeros(self.links, int)

    def reset(self, mask):
        pass

    def order_sweep(self, context, beams):
        return np.tile(beams, (self.links[0], 1))


def spoil(*arrays):
    for array in arrays:
        if isinstance(array, np.ndarray):
            array[...] = ~array if array.dtype == bool else array // 2 - 1


def spoil_context(context):
    spoil(context.position_m, context.velocity_mps)
    context.time_s += 100


class Vandal(Quiet):
    def __init__(self, setup, steps=(1,)):
        super().__init__(setup, steps)
        layout = setup.layout
        spoil(layout.adjacent, layout.distance, layout.servable, setup.swept, steps)
        spoil(*(getattr(layout, field.name) for field in fields(layout)))

    def probe(self, context, budget):
        spoil_context(context)
        return super().probe(context, budget)

    def observe(self, report):
        spoil(*(getattr(report, field.name) for field in fields(report)))
        spoil_context(report.context)
        report.measured_at_s = -1

    def serve(self, context):
        spoil_context(context)
        return super().serve(context)

    def reset(self, mask):
        spoil(mask)

    def order_sweep(self, context, beams):
        order = super().order_sweep(context, beams)
        spoil(beams)
        spoil_context(context)
        return order


def logged(policy, probing):
    steps = np.array([2])
    mine = {"name": policy, "label": "mine", "steps": steps}
    hedge = {"name": "hedge", "experts": [mine, "neighbour", "knn"]}
    controllers = [mine, hedge, "neighbour", "ogd"]
    result = beamsim.run(WORLD | {"probing": probing}, controllers=controllers, plot=False)
    with h5py.File(result.path) as file:
        file.visit((names := []).append)
        arrays = {name: file[name][...] for name in names if isinstance(file[name], h5py.Dataset)}
    return arrays | {"records": result.records, "steps": steps}


@pytest.mark.parametrize("probing", PROBING.values(), ids=PROBING)
def test_rivals_fellow_experts_the_oracle_and_the_log_are_untouched(probing):
    np.testing.assert_equal(logged(Vandal, probing), logged(Quiet, probing))


def test_check_passes_a_class_that_edits_only_its_copies():
    assert [finding.fault for finding in beamsim.check(Vandal)] == [None] * 6


@pytest.mark.parametrize("probing", ["instant", "delayed"])
def test_a_report_holds_the_context_of_its_probe_which_is_then_freed(probing):
    matches, alive = [], []

    class Matcher(Quiet):
        def __init__(self, setup):
            super().__init__(setup)
            self.waiting, self.every = [], weakref.WeakSet()

        def probe(self, context, budget):
            self.waiting.append(context)
            self.every.add(context)
            if context.time_s > 0.27:
                gc.collect()
                alive.append(len(self.every))
            return super().probe(context, budget)

        def observe(self, report):
            matches.append(report.context is self.waiting.pop(0))

    beamsim.score(WORLD | {"probing": PROBING[probing]}, controllers=[Matcher])
    assert len(matches) > 10
    assert all(matches)
    assert max(alive) <= 3
