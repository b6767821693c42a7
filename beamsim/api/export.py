"""`beamsim export`: writes a scenario's channel as a trace file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from beamsim.files.outputs import Output
from beamsim.files.paths import StrPath
from beamsim.files.writing import check_room
from beamsim.progress import progress_bar
from beamsim.scenario.loading import ScenarioLike, load_scenario, scenario_file
from beamsim.scenario.settings import check_size, check_world_keys


def export(
    scenario: ScenarioLike = None,
    output: StrPath | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
    progress: bool = True,
    compress: bool = False,
) -> Path:
    """Write a scenario's world, every beam at every sample, as a trace file."""
    from beamsim.traces.store import write_trace

    settings = load_scenario(scenario, overrides)
    check_world_keys(overrides or {})
    file = scenario_file(scenario)
    inputs = [*settings.files(), *([file] if file else [])]
    trace = Output(output, f"{file.stem if file else 'run'}-trace.h5", force=force, inputs=inputs)
    source = settings.open()
    info = source.info
    check_size(info)
    if not compress:
        check_room(trace.path, 4 * info.episodes * info.users * info.samples * info.layout.count)
    with (
        trace.writing() as partial,
        progress_bar("Exporting", info.episodes * info.users * info.samples, show=progress) as bar,
    ):
        attrs = {"scenario": json.dumps(settings.resolved())}
        write_trace(partial, source, attrs=attrs, compress=compress, progress=bar)
    return trace.path
