"""What each controller buys with its overhead, and the points worth quoting."""

from typing import Any

from beamsim.engine.nr.settings import NrProbing
from beamsim.results.records import Record
from beamsim.results.study_file import as_text
from beamsim.settings import normalised

_COSTS = ("beams", "period_ms", "cell_beams", "ssb_beams", "ssb_period_ms", "ssb_reports")


def describe(at: dict[str, Any]) -> str:
    """Some keys and their values, in words."""
    return ", ".join(f"{key} = {as_text(value)}" for key, value in at.items())


def is_cost(key: str) -> bool:
    """Whether a swept key says how much is probed."""
    parts = normalised(key).split(".")
    return parts[0] in ("probing", "controllers") and parts[-1] in _COSTS


def is_choice(key: str) -> bool:
    """Whether a designer picks this key's value. Any other is a condition, such as the speed."""
    parts = normalised(key).split(".")
    of_a_controller = parts[0] == "controllers" and len(parts) > 1
    return is_cost(key) or (of_a_controller and parts[-1] not in NrProbing.model_fields)


def grouped(records: list[Record], keys: list[str]) -> list[tuple[dict[str, Any], list[Record]]]:
    """The records that agree on these keys, with the keys' values, in order of appearance."""
    groups: dict[str, tuple[dict[str, Any], list[Record]]] = {}
    for record in records:
        at = {key: record[key] for key in keys}
        groups.setdefault(repr(at), (at, []))[1].append(record)
    return list(groups.values())


def matters(records: list[Record], key: str, keys: list[str]) -> bool:
    """Whether one controller's loss or overhead changes with one of the swept keys."""
    groups = grouped(records, [other for other in keys if other != key])
    return any(len({(r["loss_db"], r["overhead"]) for r in own}) > 1 for _, own in groups)


def frontier(records: list[Record]) -> list[Record]:
    """The records that no other beats on both overhead and loss, from least overhead up."""
    kept: list[Record] = []
    scored = (record for record in records if record["loss_db"] is not None)
    for record in sorted(scored, key=lambda r: (round(r["overhead"], 12), r["loss_db"])):
        if not kept or record["loss_db"] < kept[-1]["loss_db"]:
            kept.append(record)
    return kept


def answers(records: list[Record], keys: list[str], within_db: float) -> list[Record]:
    """For each controller under each condition, the records of its three points of note.

    `within` has the least overhead at which the mean loss is at most `within_db`, `least_loss`
    the least loss, and `best_rate` the best rate net of overhead. Each is None if there is none.
    `chosen` lists the swept choices that bear on this controller.
    """
    found = []
    conditions = [key for key in keys if not is_choice(key)]
    for at, own in grouped(records, [*conditions, "controller"]):
        front = frontier(own)
        rated = (record for record in own if record["rate_bps_hz"] is not None)
        notable = {
            "within": next((record for record in front if record["loss_db"] <= within_db), None),
            "least_loss": front[-1] if front else None,
            "best_rate": max(rated, key=lambda record: record["rate_bps_hz"], default=None),
        }
        chosen = [k for k in keys if is_choice(k) and matters(own, k, keys)]
        found.append(at | notable | {"chosen": chosen})
    return found
