"""A study's findings in words."""

from beamsim.figures.table import summary_text
from beamsim.results.frontier import answers, describe, grouped, is_choice, is_cost
from beamsim.results.records import Record
from beamsim.results.vacancy import with_users

MOST_ROWS = 200  # of a table on the terminal
MOST_POINTS = 12  # whose leader is named


def _loss(record: Record) -> str:
    low, high = record["loss_db_ci"] or (None, None)
    return f"{record['loss_db']:.2f} dB" + ("" if low is None else f", {low:.2f} to {high:.2f}")


def _sentence(found: Record, costed: bool, within_db: float) -> str:
    label, within, least = found["controller"], found["within"], found["least_loss"]

    def where(record: Record) -> str:
        return describe({key: record[key] for key in found["chosen"]}) or "at every point"

    if not costed:
        return f"{label} loses least at {where(least)} ({_loss(least)})."
    if within:
        unsure = within["loss_db_ci"] and within["loss_db_ci"][1] > within_db
        text = (
            f"{label} stays within {within_db:g} dB{', though not surely,' if unsure else ''} "
            f"with {within['overhead']:.2%} overhead ({where(within)}: {_loss(within)})."
        )
    else:
        text = (
            f"{label} never comes within {within_db:g} dB; it is closest with "
            f"{least['overhead']:.2%} overhead ({where(least)}: {_loss(least)})."
        )
    if best := found["best_rate"]:
        text += (
            f" Its best net rate is {best['rate_bps_hz']:.2f} bit/s/Hz, with "
            f"{best['overhead']:.2%} overhead ({where(best)})."
        )
    return text


def _saving(found: list[Record], within_db: float) -> list[str]:
    """How much less overhead the leanest controller needs than each that also gets there."""
    reached = sorted((f["within"] for f in found if f["within"]), key=lambda r: r["overhead"])
    if len(reached) < 2:
        return []
    lean, *rest = reached
    savings = [
        f"{1 - lean['overhead'] / other['overhead']:.0%} less than {other['controller']}"
        for other in rest
        if other["overhead"] > 1.005 * lean["overhead"]
    ]
    text = (
        f"Of the points swept, {lean['controller']} stays within {within_db:g} dB with the least "
        f"overhead: {', '.join(savings)}."
    )
    return [text] if savings else []


def findings(
    records: list[Record], keys: list[str], within_db: float
) -> list[tuple[str, list[str]]]:
    """For each condition, its name and a sentence on each controller's best swept choices."""
    choices = [key for key in keys if is_choice(key)]
    conditions = [key for key in keys if key not in choices]
    sections, costed = [], any(map(is_cost, choices))
    notable = answers(with_users(records), keys, within_db)
    for at, found in grouped(notable, conditions) if choices else ():
        lines = _saving(found, within_db) if costed else []
        found.sort(key=lambda f: f["within"]["overhead"] if f["within"] else 1)
        lines += [_sentence(f, costed, within_db) for f in found if costed or f["chosen"]]
        sections += [(describe(at), lines)] if lines else []
    return sections


def verdict(records: list[Record], differences: list[Record]) -> str:
    """Who leads at one point, and which of its differences are real.

    Where all were compared with one controller, the differences are that one's.
    """
    if not differences:
        return ""
    leader = min(with_users(records), key=lambda record: record["loss_db"])["controller"]
    if differences[0]["different"] is None:
        return f"{leader} has the least mean loss, but one episode of one pass is no evidence."
    seconds = {row["second"] for row in differences}
    subject = seconds.pop() if len(seconds) == 1 < len(differences) else leader
    better, worse, tied = "loses less than", "loses more than", "is not shown to differ from"
    rivals: dict[str, list[str]] = {better: [], worse: [], tied: []}
    for row in (row for row in differences if subject in (row["first"], row["second"])):
        rival, sign = (row["second"], 1) if row["first"] == subject else (row["first"], -1)
        way = tied if not row["different"] else better if sign * row["difference"] < 0 else worse
        rivals[way].append(rival)
    parts = "; it ".join(f"{way} {', '.join(names)}" for way, names in rivals.items() if names)
    return f"{leader} has the least mean loss. {'It' if subject == leader else subject} {parts}."


def verdicts(records: list[Record], keys: list[str], differences: list[Record]) -> list[str]:
    """The verdict at each point."""
    rows = {describe(at): own for at, own in grouped(differences, keys)}
    return [
        (f"At {describe(at)}: " if at else "") + text
        for at, own in grouped(records, keys)
        if (text := verdict(own, rows.get(describe(at), [])))
    ]


def method(differences: list[Record]) -> str:
    """How the verdicts were reached."""
    count = sum(row["p"] is not None for row in differences)
    allowance = f", with Holm's allowance for {count:,} comparisons" * (count > 1)
    return f"Verdicts are paired t-tests at 5%{allowance}." if count else ""


def study_text(
    records: list[Record], keys: list[str], differences: list[Record], within_db: float
) -> str:
    """A study's table, if it is short, and its findings."""
    parts = [summary_text(records, keys, table=len(records) <= MOST_ROWS)]
    if len(records) > MOST_ROWS:
        parts.append(f"The table has {len(records):,} rows; `beamsim report` and --json give it.")
    if len(leaders := verdicts(records, keys, differences)) <= MOST_POINTS:
        parts.append("\n".join(filter(None, [*leaders, method(differences)])))
    for condition, lines in findings(records, keys, within_db):
        parts.append("\n".join([f"At {condition}:"] * bool(condition) + lines))
    return "\n\n".join(filter(None, parts))
