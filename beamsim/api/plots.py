"""What a scenario's radio world looks like, before any controller runs on it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from beamsim.channel.ray_source import ModelSettings, RaySource
from beamsim.errors import InputError
from beamsim.files.marks import save_figure
from beamsim.files.outputs import figure_output
from beamsim.files.paths import StrPath, users_paths
from beamsim.scenario.loading import ScenarioLike, load_scenario, scenario_file
from beamsim.scenario.settings import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAP_POINTS = 20_000
MAP_TRACKS = 8


@users_paths()
def plot_codebook(
    scenario: ScenarioLike = None,
    output: StrPath | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
) -> Path:
    """Draw which of the base station's beams is strongest in each direction, and its gain."""
    from beamsim.figures.coverage import coverage

    settings = load_scenario(scenario, overrides)
    if "codebook" not in settings.channel.reads | settings.channel.accepts:
        raise InputError(f"the {settings.channel.kind} channel has no codebook to draw")
    codebook = settings.codebook.build(settings.base_station)
    return _save(lambda: coverage(codebook), output, "codebook", scenario, settings, force)


@users_paths()
def plot_map(
    scenario: ScenarioLike = None,
    output: StrPath | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    episode: int = 0,
    force: bool = False,
) -> Path:
    """Draw one episode's site: the best beam and its mean SNR at each place, and users' tracks.

    Only what belongs to a place is shown: no fading, wander or blockage.
    """
    from beamsim.figures.site_map import site_map

    settings = load_scenario(scenario, overrides)
    model = settings.channel
    if not isinstance(model, ModelSettings) or model.fixed_angles:
        raise InputError(f"the {model.kind} channel has no map; choose drift, umi, uma or inh")
    if not 0 <= episode < settings.episodes:
        raise InputError(f"there is no episode {episode}; choose 0 to {settings.episodes - 1}")
    cell = model.steady().open(settings)

    def draw() -> "Figure":
        x_m, y_m = _grid(cell)
        level_db = cell.survey(episode, np.stack(np.meshgrid(x_m, y_m, indexing="ij"), axis=-1))
        layout = cell.info.layout
        best = np.where(layout.servable, level_db, -np.inf).argmax(axis=-1)
        snr_db = np.take_along_axis(level_db, best[..., None], axis=-1)[..., 0]
        beam = best if layout.transmit_beam is None else layout.transmit_beam[best]
        time_s = np.linspace(0, settings.duration_s, 1000)
        tracks_m = cell.crowd.start(range(episode, episode + 1))(time_s).position_m[:MAP_TRACKS]
        return site_map(x_m, y_m, beam, snr_db, tracks_m)

    return _save(draw, output, "map", scenario, settings, force)


def _grid(cell: RaySource) -> list[np.ndarray[Any, Any]]:
    """Evenly spaced x and y over the ground that users can reach, and a metre around it."""
    low_m, high_m = cell.crowd.reach_m + np.array([[-1.0], [1.0]])
    step_m = np.sqrt(np.prod(high_m - low_m) / MAP_POINTS)
    counts = np.clip((high_m - low_m) / step_m, 2, MAP_POINTS / 2).astype(int)
    return [np.linspace(*span) for span in zip(low_m, high_m, counts, strict=True)]


def _save(
    draw: Callable[[], "Figure"],
    output: StrPath | None,
    stem: str,
    scenario: ScenarioLike,
    settings: Scenario,
    force: bool,
) -> Path:
    inputs = [*filter(None, [scenario_file(scenario)]), *settings.files()]
    picture = figure_output(output, stem, force=force, inputs=inputs)
    with picture.writing() as partial:
        save_figure(draw(), partial, picture.kind.lower())
    return picture.path
