"""The summary as a table of text."""

import math
from collections.abc import Sequence
from typing import Any

from beamsim.results.frontier import grouped
from beamsim.results.records import Record
from beamsim.results.study_file import as_text
from beamsim.results.vacancy import NO_USERS, REMEDY, with_users

Columns = dict[str, tuple[str, str]]

_MAIN = {
    "loss_db": ("loss dB", ".2f"),
    "loss_db_ci": ("95% interval", ".2f"),
    "loss_next_db": ("next row dB", ".2f"),
    "loss_next_db_ci": ("95% interval", ".2f"),
    "snr_db": ("SNR dB", ".1f"),
    "snr_p5_db": ("5% SNR", ".1f"),
    "top1": ("top-1", ".1%"),
    "outage": ("outage", ".1%"),
    "overhead": ("overhead", ".2%"),
    "rate_bps_hz": ("bit/s/Hz", ".2f"),
    "switches_per_s": ("switch/s", ".1f"),
}
_NR = {
    "overhead_ssb": ("SSB", ".2%"),
    "access_ms": ("access ms", ".1f"),
    "failures_per_s": ("failures/s", ".3f"),
    "recovery_ms": ("recovery ms", ".1f"),
    "throughput_bps_hz": ("bit/s/Hz a user", ".4f"),
    "throughput_p5_bps_hz": ("5% user", ".4f"),
    "fairness": ("fairness", ".3f"),
}
NAMES = {
    "loss_db": "Loss (dB)",
    "loss_next_db": "Loss on the next row (dB)",
    "snr_db": "SNR (dB)",
    "top1": "Share of time on the best beam",
    "within_1db": "Share of time within 1 dB",
    "outage": "Share of time in outage",
    "rate_bps_hz": "Net rate (bit/s/Hz)",
    "throughput_bps_hz": "Throughput (bit/s/Hz a user)",
}
_UNITS = {"_db_per_s": "dB/s", "_deg_s": "°/s", "_s": "s", "_ms": "ms", "_m": "m", "_mps": "m/s"}
_UNITS |= {"_deg": "°", "_db": "dB", "_dbm": "dBm", "_ghz": "GHz"}
_TITLES = {
    "probing.beams": "Probes per round",
    "probing.period_ms": "Probing period",
    "users.count": "Users",
    "channel.kind": "Channel",
    "codebook.kind": "Codebook",
}
_INTERVALS = {
    "episodes": "Intervals are over episodes.",
    "passes": "Intervals are over passes, and hold for this order of passes.",
    None: "One episode of one pass gives no interval.",
}
_NEXT_ROW = (
    'The trace has no means, so a probe sees the very row that is scored; "next row" is the same '
    "beam's loss one row later."
)


def key_title(key: str) -> str:
    """A swept key as the title of an axis: `users.speed_mps` is "Speed (m/s)"."""
    section, last = ["", *key.split(".")][-2:]
    suffix = next((suffix for suffix in _UNITS if last.endswith(suffix)), "")
    name, unit = last.removesuffix(suffix), f" ({_UNITS[suffix]})" if suffix else ""
    title = _TITLES.get(f"{section}.{last}") or name.replace("_", " ").capitalize()
    return title + f" of {section}" * key.startswith("controllers.") + unit


def align(rows: list[list[str]], left: int = 1) -> str:
    """Rows as lines of text: the first `left` columns flush left, and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def ranked(records: list[Record], keys: Sequence[str] = ()) -> list[Record]:
    """Point by point, the controllers from least loss to most."""
    points = grouped(records, list(keys))
    return [r for _, own in points for r in sorted(own, key=_loss_or_last)]


def _loss_or_last(record: Record) -> float:
    return math.inf if record["loss_db"] is None else record["loss_db"]


def columns(records: list[Record]) -> list[Columns]:
    """The heading and format of each figure that these records give: the main ones, then NR's."""
    main = dict(_MAIN)
    for loss in ("loss_db", "loss_next_db"):
        if any(0 < (record.get(loss) or 0) < 0.1 for record in records):
            main |= {key: (main[key][0], ".4f") for key in (loss, f"{loss}_ci")}
    tables = (
        {
            key: column
            for key, column in table.items()
            if key == "loss_db" or any(r.get(key) is not None for r in records)
        }
        for table in (main, _NR)
    )
    return list(filter(None, tables))


def summary_text(records: list[Record], keys: Sequence[str] = (), *, table: bool = True) -> str:
    """The ranking at each point of `keys`, with what a reader needs to quote the figures."""
    names, ordered = [*keys, "controller"], ranked(records, keys)
    parts = []
    for shown in columns(records) if table else ():
        rows = [
            [*(as_text(r[n]) for n in names), *(cell(r.get(k), c[1]) for k, c in shown.items())]
            for r in ordered
        ]
        parts.append(align([[*names, *(c[0] for c in shown.values())], *rows], len(names)))
    if table and "tuned" in records[0]:
        rows = [[*(as_text(r[n]) for n in names), tuned_keys(r)] for r in ordered]
        parts.append(align([[*names, "tuned keys"], *rows], len(names) + 1))
    return "\n\n".join([*parts, "\n".join(notes(records))])


def tuned_keys(record: Record) -> str:
    """The keys that tuning chose, as `-c` takes them."""
    typed = ",".join(f"{key}={as_text(value)}" for key, value in record["tuned"].items())
    return typed or ("its defaults" if record["trials"] else "nothing to tune")


def cell(value: Any, style: str) -> str:
    """A figure or an interval as text."""
    if isinstance(value, list):
        return " to ".join(format(end, style) for end in value)
    return "-" if value is None else format(value, style)


def notes(records: list[Record]) -> list[str]:
    """What the figures rest on."""
    if not (used := with_users(records)):
        return [NO_USERS]
    lines = _notes(used)
    if vacant := len(records) - len(used):
        lines.append(
            f"No user was present in {vacant} of the {len(records)} rows, so their links have no "
            f"figures; {REMEDY}."
        )
    episodes = [record.get("vacant_episodes", 0) for record in used]
    if any(episodes):
        lines.append(f"Episodes that had no user, and so add no samples: {_span(episodes)}.")
    return lines


def _notes(records: list[Record]) -> list[str]:
    delays = " or ".join(f"{ms:g}" for ms in sorted({round(r["delay_ms"], 2) for r in records}))
    units = dict.fromkeys(record["ci_over"] for record in records)
    intervals = " At other points: ".join(_INTERVALS[unit] for unit in units)
    lines = [
        "Loss is against the best beam by mean SNR, and means are taken in dB.",
        f"{intervals} Decisions take effect {delays} ms after the probe.",
    ]
    if any(record.get("loss_next_db") is not None for record in records):
        lines.append(_NEXT_ROW)
    if counted := [record for record in records if record.get("beams_ever_best") is not None]:
        lines.append(_ever_best(counted))
    if any(uncalibrated := [record["rate_bps_hz"] is None for record in records]):
        which = "Levels" if all(uncalibrated) else "At some points, levels"
        lines.append(f"{which} are not calibrated SNR, so there is no rate or outage.")
    if departed := dict.fromkeys(text for r in records for text in r.get("departures", ())):
        lines.append(f"Not allowed in NR: {'; '.join(departed)}.")
    if "tuned" in records[0]:
        lines.append(_tuning(records))
        lines += _edges(records)
    for at, own in grouped(records, ["controller"]):
        label, most = at["controller"], "up to " * (len(own) > 1)
        probes, samples = (max(r[f"unheard_{what}"] for r in own) for what in ("probes", "samples"))
        if samples or any(r["unheard_probes"] and "overhead_ssb" not in r for r in own):
            lines.append(
                f"{label} met an unheard beam in {most}{probes} probes and {samples} samples."
            )
        if known := sorted({key for record in own for key in record["foreknowledge"]}):
            lines.append(f"{label} had foreknowledge: {', '.join(known)}.")
    return lines


def _span(counts: list[int]) -> str:
    least, most = min(counts), max(counts)
    return str(most) if least == most else f"{least} to {most}"


def _ever_best(records: list[Record]) -> str:
    """How much of each codebook the users needed. Sweeping the rest is wasted effort."""
    parts = []
    for at, own in grouped(records, ["beams_servable"]):
        span = _span([record["beams_ever_best"] for record in own])
        parts.append(f"{span} of {at['beams_servable']}")
    return f"Beams that were ever best: {', '.join(parts)}."


def _edges(records: list[Record]) -> list[str]:
    """A line on the tuned keys that a wider range might have improved."""
    edges = dict.fromkeys(
        f"{record['controller']}'s {key}"
        for record in records
        for key in record.get("tuned_on_edge", ())
    )
    if not edges:
        return []
    return [f"Best at the edge of the range searched, so try beyond it: {', '.join(edges)}."]


def _tuning(records: list[Record]) -> str:
    data = " or ".join(dict.fromkeys(record["tuned_on"] for record in records))
    text = f"Each controller had up to {max(r['trials'] for r in records)} trials on {data}"
    if records[0]["held_out"]:
        return f"{text}, which are not among those reported."
    return f"NOT HELD OUT: {text[0].lower()}{text[1:]}, so the tuned figures are optimistic."
