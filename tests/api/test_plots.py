import numpy as np
import pytest

from beamsim.api.plots import plot_codebook, plot_map
from beamsim.errors import InputError
from beamsim.scenario.loading import load_scenario


@pytest.mark.parametrize("channel", [{"wander_db": 0}, {"kind": "umi"}])
def test_the_map_shows_what_users_meet(channel):
    scenario = load_scenario({"channel": channel, "duration_s": 2, "sample_ms": 100})
    block = next(scenario.channel.open(scenario).blocks(range(3, 4), 20))
    surveyed = scenario.channel.steady().open(scenario).survey(3, block.position_m[0, ..., :2])
    assert np.allclose(surveyed, block.mean_snr_db[0], atol=0.01)


def test_the_command_draws_both_plots_and_overwrites_neither(cli, tmp_path):
    assert cli("plot", "map", "--set", "users.antenna.panels=2").returncode == 0
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert plot_codebook("dense-urban", "beams.svg").read_text().count("wide beams") == 1
    with pytest.raises(InputError, match="exists"):
        plot_codebook(None, "map.png")


@pytest.mark.parametrize(
    ("plot", "scenario", "keys", "message"),
    [
        (plot_map, {"channel": {"kind": "cdl"}}, {}, "has no map"),
        (plot_map, {}, {"episode": 20}, "no episode 20"),
        (plot_map, {}, {"output": "map.h5"}, "end its name"),
        (plot_codebook, {"channel": {"kind": "arms"}}, {}, "no codebook"),
    ],
)
def test_what_cannot_be_drawn_is_refused(plot, scenario, keys, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plot(scenario, **keys)
    assert not list(tmp_path.iterdir())
