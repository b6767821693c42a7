"""Converting a trace to the project's trace file, and showing how it was understood."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from beamsim.channel.base import World
from beamsim.files.marks import save_figure
from beamsim.files.outputs import IllustratedOutput
from beamsim.files.paths import StrPath
from beamsim.progress import progress_bar
from beamsim.traces.options import TraceOptions
from beamsim.traces.reading import open_trace
from beamsim.traces.store import write_trace
from beamsim.traces.summary import summarise

_UNITS = {"db": "dB", "dbm": "dBm", "linear": "linear power, converted to dB"}


@dataclass(frozen=True)
class Imported:
    """A trace file just written. Printing it shows what was understood."""

    path: Path
    figure_path: Path | None
    summary: dict[str, Any]

    def __str__(self) -> str:
        s = self.summary
        cells = s["episodes"] * s["users"] * s["rows"] * s["beams"]
        scored = f" ({s['missing'] / cells:.1%}), never best and scored at the lowest level"
        lines = {
            **s["read"],
            "rows": f"{s['rows']:,}",
            "beams": s["beams"],
            "links": f"{s['episodes']} episode(s) of {s['users']} user(s)",
            "units": _UNITS[s["units"]]
            + ("; true SNR" if s["calibrated"] else "; not calibrated, so no rate or outage"),
            "period": f"{s['sample_ms']:g} ms"
            + ("" if s["even"] else " (the median; times are uneven)"),
            "passes": s["passes"],
            "positions": "yes" if s["has_position"] else "none",
            "missing values": f"{s['missing']:,}" + (scored if s["missing"] else ""),
            "lowest level": f"{s['lowest_db']:.3f} dB",
            "best beam": f"{s['best_db']:.3f} dB on average, "
            f"and lasts {s['best_beam_lasts_s']:.3g} s",
            "best fixed beam": f"{s['fixed_beam']}, which loses {s['gap_db']:.3f} dB",
        }
        width = max(map(len, lines))
        return "\n".join(f"{name:{width}}  {value}" for name, value in lines.items())


def import_trace(
    trace: StrPath,
    output: StrPath | None = None,
    *,
    sample_ms: float | None = None,
    force: bool = False,
    plot: bool = True,
    progress: bool = True,
    compress: bool = False,
    **keys: Any,
) -> Imported:
    """Convert any trace that `replay` reads to a trace file, with a heat map beside it.

    `keys` are those of the `trace` channel, such as `units`, `passes` and `latlon`. `sample_ms` is
    for a file that states no times.
    """
    given = {key: value for key, value in keys.items() if value is not None}
    options = TraceOptions.parse({"path": trace, **given})
    stem = f"{options.path.stem}-trace"
    written = IllustratedOutput(output, stem, force=force, plot=plot, inputs=options.files())

    if sample_ms is not None:
        sample_ms = World.parse({"sample_ms": sample_ms}).sample_ms
    source = open_trace(options, sample_ms=sample_ms)
    info, notes = source.info, dict(source.notes)
    with (
        written.writing() as partial,
        progress_bar("Importing", info.episodes * info.users * info.samples, show=progress) as bar,
    ):
        summary = {"units": notes.pop("units"), "read": notes, **summarise(source)}
        attrs = {"source": options.path.name, "summary": json.dumps(summary)}
        write_trace(partial, source, attrs=attrs, compress=compress, progress=bar)

    def draw(path: Path) -> None:
        from beamsim.figures.trace_map import trace_map

        save_figure(trace_map(source, options.path.name), path, "png")

    return Imported(written.path, written.illustrate(draw), summary)
