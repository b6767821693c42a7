import numpy as np
import pytest

from beamsim import Report, Setup
from beamsim.controllers.registry import CONTROLLERS
from beamsim.streams import Streams


@pytest.fixture
def build():
    """Build a controller for one link, probed every 20 ms."""

    def call(layout, budget=2, **entry):
        setup = Setup(1, 1, layout, budget, 0.02, 0.0, 1000, 10.0, False, Streams(1, "test", 1, 1))
        return CONTROLLERS.parse(entry).build(setup)

    return call


@pytest.fixture
def report():
    """Make one link's report of some beams."""

    def call(context, beams, level_db):
        beams = np.reshape(beams, (1, 1, -1))
        level_db = np.reshape(level_db, beams.shape).astype(float)
        return Report(context, context.time_s, beams, level_db)

    return call
