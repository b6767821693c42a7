"""Opening a trace: pick its reader, then settle the file's statements with the user's options."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from beamsim.antenna.layout import MAX_BEAMS, BeamLayout
from beamsim.errors import InputError
from beamsim.source import SourceInfo
from beamsim.traces.formats.array_files import is_array_file, read_variables
from beamsim.traces.formats.variables import check_real
from beamsim.traces.limits import MAX_LINKS, MAX_SAMPLES, parsing
from beamsim.traces.options import TraceOptions
from beamsim.traces.playback import LevelScale, TraceSource
from beamsim.traces.positions import link_positions, local_metres
from beamsim.traces.readers import read_recording
from beamsim.traces.recording import Array, Recording, TraceArray, loaded
from beamsim.traces.tables.side_table import read_columns
from beamsim.traces.time_axis import TimeAxis, make_time_axis


def open_trace(
    options: TraceOptions,
    *,
    sample_ms: float | None = None,
    duration_s: float | None = None,
    episodes: int | None = None,
) -> TraceSource:
    """A trace as a source, cut to its first `duration_s` and `episodes` if those are given."""
    recording = read_recording(options)
    _check_shape(recording.levels, options.path)
    stored_episodes, users, _, _ = recording.levels.shape
    if episodes is not None and episodes > stored_episodes:
        raise InputError(
            f"the trace holds {stored_episodes} episode(s), not {episodes}, and playing it again "
            "would add no evidence; leave out 'episodes'"
        )
    scale = _scale(recording, options)
    time_axis = _time_axis(recording, options, sample_ms)
    position_m = _positions(recording, options)
    stated = dict(recording.attributes)
    unheard_db = stated.pop("unheard_db", None)
    if scale.missing or scale.offset_db:
        unheard_db = None  # the options change which level is the lowest
    stated["sample_s"] = time_axis.step_s
    stated.setdefault("fades", recording.mean is not None)
    calibrated = stated.pop("calibrated", False)
    if options.calibrated is not None or options.noise_dbm is not None:
        calibrated = options.calibrated is not False
    info = SourceInfo(
        episodes=episodes or stored_episodes,
        users=users,
        samples=time_axis.samples_within(duration_s),
        layout=_layout(recording, options),
        is_recording=True,
        calibrated=calibrated,
        has_position=position_m is not None,
        has_means=recording.mean is not None,
        **stated,  # the trace file's other attributes, which are named after these fields
    )
    return TraceSource(
        info=info,
        time_axis=time_axis,
        scale=scale,
        levels=recording.levels,
        mean=recording.mean,
        position_m=position_m,
        velocity_mps=recording.velocity_mps if position_m is recording.position_m else None,
        stated_unheard_db=unheard_db,
        notes={**recording.notes, "units": options.units or str(recording.units)},
    )


def _check_shape(levels: TraceArray, path: Path) -> None:
    episodes, users, samples, beams = levels.shape
    if 0 in levels.shape:
        raise InputError(f"{path} holds no samples")
    for count, limit, what in (
        (beams, MAX_BEAMS, "beams"),
        (samples, MAX_SAMPLES, "samples"),
        (episodes * users, MAX_LINKS, "links"),
    ):
        if count > limit:
            raise InputError(
                f"{path} has {count:,} {what}, and the limit is {limit:,}; check --axes"
            )


def _scale(recording: Recording, options: TraceOptions) -> LevelScale:
    units = options.units or recording.units
    if units is None:
        raise InputError("the file does not state its units; give --units db, dbm or linear")
    if recording.units and (units == "linear") != (recording.units == "linear"):
        raise InputError(f"the file states its units as {recording.units}; leave out --units")
    if options.noise_dbm is not None and units != "dbm":
        raise InputError(f"--noise-dbm needs levels in dbm, and these are {units}")
    if options.calibrated and units == "dbm" and options.noise_dbm is None:
        raise InputError("levels in dBm are not SNR; give the noise power with --noise-dbm")
    return LevelScale(
        linear=units == "linear",
        missing=options.missing + recording.missing,
        offset_db=-(options.noise_dbm or 0),
        reverse_beams=options.reverse_beams,
    )


def _time_axis(recording: Recording, options: TraceOptions, sample_ms: float | None) -> TimeAxis:
    samples = recording.levels.shape[2]
    passes = _side_file(options.passes, ("pass",)) if options.passes else recording.passes
    if passes is not None and options.passes and options.pass_column:
        raise InputError("give --passes or --pass-column, not both")
    for what, values in (("pass numbers", passes), ("times", recording.times)):
        if values is not None and values.size != samples:
            raise InputError(f"there are {values.size} {what} for {samples} samples; give one each")
    if options.time_unit and recording.times is None:
        raise InputError("--time-unit needs times; name them with --time-column")
    if options.time_unit and recording.time_unit not in (None, options.time_unit):
        raise InputError("the file states the unit of its times; leave out --time-unit")
    unit = recording.time_unit or options.time_unit
    passes = None if passes is None else passes.ravel()
    stated_s = recording.attributes.get("sample_s")
    step_s = sample_ms / 1e3 if sample_ms else None
    if step_s is None and samples == 1:
        step_s = stated_s
    time_axis = make_time_axis(samples, recording.times, unit, step_s, passes)
    if stated_s and math.isclose(stated_s, time_axis.step_s, rel_tol=1e-6):
        return replace(time_axis, step_s=stated_s)  # to the last bit, as it was exported
    return time_axis


def _positions(recording: Recording, options: TraceOptions) -> TraceArray | None:
    shape = recording.levels.shape
    if options.latlon and options.positions:
        raise InputError("give --latlon or --positions, not both")
    if options.latlon:
        return local_metres(link_positions(_side_file(options.latlon, ("lat", "lon")), shape))
    if options.positions:
        return link_positions(_side_file(options.positions, ("x", "y", "z")), shape)
    if isinstance(recording.position_m, np.ndarray):
        return link_positions(recording.position_m, shape)
    if recording.position_m is None and recording.latlon is not None:
        return local_metres(link_positions(recording.latlon, shape))
    return recording.position_m


def _side_file(path: Path, roles: tuple[str, ...]) -> Array:
    """The one array, or the columns that fill `roles`, in a file beside the trace."""
    if not is_array_file(path):
        with parsing(path):
            return read_columns(path, roles)
    arrays = list(read_variables(path).values())
    if len(arrays) != 1:
        raise InputError(f"{path} should hold one array, and holds {len(arrays)}")
    if roles != ("pass",) or arrays[0].dtype.kind not in "SU":
        check_real(str(path), arrays[0])
    return loaded(arrays[0])


def _layout(recording: Recording, options: TraceOptions) -> BeamLayout:
    beams = recording.levels.shape[3]
    if recording.layout is not None and recording.layout.u is not None:
        for key in ("grid", "reverse_beams"):
            if getattr(options, key):
                raise InputError(
                    f"the file states each beam's direction; leave out --{key.replace('_', '-')}"
                )
    if options.grid is None:
        sizes = [size for size in recording.levels.sizes("beam") if size > 1] or [1]
        return recording.layout or BeamLayout.from_shape(*sizes)
    if math.prod(options.grid) != beams:
        raise InputError(
            f"--grid has {math.prod(options.grid)} places, and the trace {beams} beams"
        )
    return BeamLayout.from_shape(*options.grid)
