import numpy as np

from beamsim.mobility.device import Device, pair_layout
from tests.antenna.helpers import beams


def test_pairs_are_neighbours_along_the_axes_of_both_ends():
    transmit = beams({"rows": 1, "columns": 4}, wide_columns=2).layout
    layout = pair_layout(transmit, beams({"rows": 1, "columns": 3}).layout, panels=2)
    assert layout.transmit_beam.tolist() == np.repeat(np.arange(6), 6).tolist()
    assert layout.servable.tolist() == [True] * 24 + [False] * 12
    assert layout.parent[2 * 6 + 5] == 5 * 6 + 5
    # Pair (1, 0): transmit beams 0 and 2, the next receive beam, and the other panel's last.
    assert np.flatnonzero(layout.adjacent[6]).tolist() == [0, 7, 11, 12]


def test_a_lone_element_is_isotropic_and_a_panel_is_not():
    assert Device.parse({}).element == "isotropic"
    assert Device.parse({"Columns": 4}).element == "tr38901"
    assert Device.parse({"columns": 4, "element": "isotropic"}).element == "isotropic"
