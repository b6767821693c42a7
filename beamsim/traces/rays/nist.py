"""The output of NIST's Q-D channel realization software, as JSON lines or as text files."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from beamsim.arrays import Floats
from beamsim.errors import InputError
from beamsim.files.text import decode
from beamsim.traces.limits import check_loadable
from beamsim.traces.rays.ray_trace import RayOptions, RayTrace, packed
from beamsim.traces.tables.delimited import read_delimited

_KEYS = ("Gain", "Phase", "Delay", "AODAZ", "AODEL", "AOAAZ", "AOAEL")  # in the order of FIELDS
_TEXT_ORDER = ("Delay", "Gain", "Phase", "AODEL", "AODAZ", "AOAEL", "AOAAZ")
_TEXT_NAME = re.compile(r"Tx(\d+)Rx(\d+)\.txt")
_SETTING = re.compile(
    r'\b(numberOfTimeDivisions|totalTimeDuration|carrierFrequency)[ \t,;"]+(\d[^\s;"]*)'
)
_PLACES = ("", "QdFiles", "Ns3/QdFiles", "Output/Ns3/QdFiles")

Link = dict[str, Any]


def output_files(path: Path) -> list[Path]:
    """The ray files at or under `path`; none if it is not NIST's."""
    if not path.is_dir():
        return [path] if path.suffix.lower() == ".json" or _TEXT_NAME.fullmatch(path.name) else []
    for place in _PLACES:
        texts = [file for file in (path / place).glob("Tx*.txt") if _TEXT_NAME.fullmatch(file.name)]
        if files := list((path / place).glob("qdOutput.json")) or texts:
            return files
    return []


def read_nist(options: RayOptions) -> RayTrace:
    """The rays from one node to the others, between the first array of each."""
    files = output_files(options.path)
    check_loadable(options.path, 8 * sum(file.stat().st_size for file in files))
    links = {pair: link for file in files for pair, link in _links(file).items()}
    sender = min(links)[0] if options.transmitter is None else options.transmitter
    nodes = options.receivers or [rx for tx, rx in sorted(links) if tx == sender]
    if not nodes or any((sender, node) not in links for node in nodes):
        raise InputError(
            f"{options.path} has the (transmitter, receiver) pairs "
            f"{sorted(links)}; choose among them"
        )

    folder = files[0].parent
    in_scenario = folder.parts[-3:] == ("Output", "Ns3", "QdFiles")
    inputs = (folder.parents[2] if in_scenario else folder) / "Input"
    config = _config(inputs / "paraCfgCurrent.txt")
    steps = int(float(config.get("numberOfTimeDivisions", 0)))
    per_user = [_steps(links[sender, node], one_step=steps == 1) for node in nodes]
    samples = len(per_user[0])
    if any(len(each) != samples for each in per_user) or steps not in (0, samples):
        raise InputError(
            f"the links in {options.path} do not all have {steps or samples} steps; "
            "is it cut short?"
        )
    lists = [rays for each in per_user for rays in each]
    user_sample = np.repeat(np.arange(len(lists)), [len(rays) for rays in lists])
    listed = np.concatenate(lists)

    carrier_hz = float(config["carrierFrequency"]) if "carrierFrequency" in config else None
    # Some versions write π for each reflection; others add the delay's phase, as +2πfτ. Diffuse
    # rays have random phases in both, but each step has a ray that is not diffuse.
    lacks_delay = all((np.abs(np.sin(rays[:, 1])) < 1e-3).any() for rays in lists if len(rays))
    listed[:, 1] = np.degrees(listed[:, 1] if lacks_delay else -listed[:, 1])
    trace = RayTrace(
        packed(listed, user_sample // samples, user_sample % samples, (len(nodes), samples)),
        carrier_hz=carrier_hz,
        phase_lacks_delay=lacks_delay,
    )
    if (duration_s := float(config.get("totalTimeDuration", 0))) > 0 and samples > 1:
        trace.times = np.arange(samples) * (duration_s / samples)
        trace.time_unit = "s"
    _read_motion(trace, inputs, nodes)
    return trace


def _read_motion(trace: RayTrace, inputs: Path, nodes: Sequence[int]) -> None:
    """Give a trace its users' positions, if all have them, and say whether any user turns."""
    samples = trace.rays.shape[1]
    places = [_per_step(inputs / f"NodePosition{node}.dat", samples) for node in nodes]
    if all(place is not None for place in places):
        trace.position_m = np.array(places)
    turns = [_per_step(inputs / f"NodeRotation{node}.dat", samples) for node in nodes]
    trace.devices_turn = any(turn is not None and np.ptp(turn, axis=0).any() for turn in turns)


def _links(file: Path) -> dict[tuple[int, int], Link]:
    """A file's links by (transmitter, receiver)."""
    lines = [line for line in decode(file.read_bytes(), file).splitlines() if line.strip()]
    if named := _TEXT_NAME.fullmatch(file.name):
        return {(int(named[1]), int(named[2])): _text_link(lines)}
    links = [json.loads(line) for line in lines]
    first = [link for link in links if _joins_first_arrays(link)]
    if not first:
        raise InputError(f"{file} holds no link between the first arrays of two nodes")
    return {(int(link["TX"]), int(link["RX"])): link for link in first}


def _joins_first_arrays(link: Link) -> bool:
    return int(link.get("PAA_TX", 0)) == 0 and int(link.get("PAA_RX", 0)) == 0


def _text_link(lines: list[str]) -> Link:
    """Each step is a count of rays and then, unless that is 0, a line for each field."""
    link: Link = {key: [] for key in _TEXT_ORDER}
    rest = iter(lines)
    for count in rest:
        for key in _TEXT_ORDER:
            link[key].append(next(rest).strip(", ").split(",") if int(count) else [])
    return link


def _steps(link: Link, *, one_step: bool) -> list[Floats]:
    """`[ray, field]` for each step. MATLAB writes a list of one as its bare item."""
    fields = [[link[key]] if one_step else link[key] for key in _KEYS]
    steps = (
        np.array([np.ravel(each) for each in step], dtype=float)
        for step in zip(*fields, strict=True)
    )
    return [step.T for step in steps]


def _config(file: Path) -> dict[str, str]:
    if not file.is_file():
        return {}
    config = dict(_SETTING.findall(decode(file.read_bytes(), file)))
    if not config:
        raise InputError(f"{file} should hold a name and then its value on each line")
    return config


def _per_step(file: Path, samples: int) -> Floats | None:
    """`[time, 3]`. A node that stands still may have one row."""
    if not file.is_file():
        return None
    table = read_delimited(file, header=False)
    rows = table.numbers(list(table.frame.columns))[:samples]
    if rows.shape not in ((1, 3), (samples, 3)):
        raise InputError(f"{file} should hold three numbers for each of {samples} steps")
    return np.broadcast_to(rows, (samples, 3))
