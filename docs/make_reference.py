"""Writes keys.md and controllers.md from the settings: `python docs/make_reference.py`."""

import inspect
import json
import types
import typing
from pathlib import Path

from beamsim.antenna.array import BaseStation
from beamsim.channel.blockage.registry import BLOCKAGES
from beamsim.channel.registry import CHANNELS
from beamsim.codebooks.registry import CODEBOOKS
from beamsim.controllers.bandits.index_policy import IndexSettings
from beamsim.controllers.common.serving import ServingSettings
from beamsim.controllers.interface import ControllerSettings
from beamsim.controllers.registry import CONTROLLERS
from beamsim.engine.settings import PROCEDURES
from beamsim.mobility.device import Device
from beamsim.mobility.users import Users
from beamsim.scenario.settings import Scenario
from beamsim.study.settings import SweepSettings

NOTE = "<!-- Made by docs/make_reference.py. Change the settings, not this page. -->"
COMPOSING = """\
An index, a way of forgetting, an action set and a way of serving compose, so
`thompson,forget=window` and `sw-ucb,actions=neighbours` are controllers too. Levels stay in dB, and
`scale_db` stands for the textbook's [0, 1]. A rule that needs bounded rewards gets
clip(1 + (level − reference) / scale_db, 0, 1), where the reference is the link's strongest report
of the last one to two sweeps. On `arms` whose means lie in [0, 1] it gets the level itself, clipped
likewise."""
MEMORY = """\
A window or restart period that is not given follows the dwell: the time for which the best beam
stays best, which each link estimates from its own reports. It is 0.6 · sqrt(sweep time · dwell)
or, where the probed beam is served, 2 · sqrt(n ln n) rounds for a dwell of n. It is at most half
the dwell, but never under 1.5 sweeps, since a shorter memory is all spent on exploring. A
half-life is 0.35 of that. The sweep time is how soon a link can hear of every beam, by its probes,
the SSBs and feedback from data together."""
SERVING = """\
A controller's rule chooses its probes. Unless its entry says otherwise, it serves the beam with the
best recent readings: they are averaged over `smooth_s`, and marked down for their age and for any
fall in the served beam's level since. A report that a beam is weaker than some bound can lower that
beam's level, but never gives it one. The dB in these defaults are ten times smaller on `arms`. With
`serve = "probed"` nothing is chosen, and these keys are idle.
[How the defaults compare](validation.md#serving) has the evidence."""
SERVING_KEYS = ("serving", "smooth_s", "ageing_db_per_s", "fall_share")
TAGS = ("kind", "name")


def choices(annotation):
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return list(parts)
    unions = (typing.Union, types.UnionType)
    return [each for part in parts for each in choices(part)] if origin in unions else []


def table(settings, less=None):
    """The keys of a section, but for those that `less` has in the same form."""
    rows = []
    for key, field in settings.model_fields.items():
        same = less and repr(less.model_fields.get(key)) == repr(field)
        if key in TAGS or same or (field.default_factory and not field.description):
            continue
        if not field.description:
            raise ValueError(f"{settings.__name__}.{key} has no description")
        plain = not field.default_factory and field.default is not None
        default = "required" if field.is_required() else plain and f"`{json.dumps(field.default)}`"
        options = ", ".join(f"`{json.dumps(each)}`" for each in choices(field.annotation))
        meaning = f"{field.description} {'Choices: ' + options + '.' if options else ''}"
        rows.append(f"| `{key}` | {default or ''} | {meaning.strip()} |")
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows]) if rows else ""


def kinds(registry, tag="kind"):
    for name in registry:
        yield f'### `{tag} = "{name}"`'
        yield inspect.getdoc(registry[name]).partition("\n")[0]
        yield table(registry[name], registry["simple"] if name == "nr" else None)


def keys_page():
    yield from ("# Scenario keys", NOTE, table(Scenario))
    yield "A key with no default shown is unset, or takes the default that its meaning states."
    yield from ("## `[base_station]`", table(BaseStation))
    yield from ("## `[codebook]`", *kinds(CODEBOOKS))
    yield from ("## `[users]`", table(Users), "### `[users.antenna]`", table(Device))
    yield from ("## `[channel]`", *kinds(CHANNELS))
    yield from ("## `[channel.blockage]`", *kinds(BLOCKAGES))
    yield from ("## `[probing]`", *kinds(PROCEDURES, "procedure"))
    yield from ("## `[sweep]`", "Any other key in it is swept.", table(SweepSettings))
    yield from ("## `[[controllers]]`", "See [Controllers](controllers.md).")


def controllers_page():
    yield from ("# Controllers", NOTE)
    yield (
        "Name one with `-c NAME,key=value` or in `[[controllers]]`. Each probes up to its budget,\n"
        "and breaks ties at random. Index bandits try every beam first.\n"
        "[Performance](performance.md#controllers) has what a decision costs. Every entry takes:"
    )
    yield table(ControllerSettings)
    yield from ("## Serving", SERVING, table(ServingSettings, ControllerSettings))
    yield "## Keys of every index bandit"
    yield from (COMPOSING, table(IndexSettings, ServingSettings), MEMORY)
    for name in CONTROLLERS:
        settings = CONTROLLERS[name]
        indexed = issubclass(settings, IndexSettings)
        summary, _, rule = inspect.getdoc(settings).partition("\n")
        yield from (f"## `{name}`", summary + " An index bandit." * indexed, rule.strip())
        yield table(settings, IndexSettings if indexed else ServingSettings)
        if not indexed and (keys := [key for key in SERVING_KEYS if key in settings.model_fields]):
            yield f"It also takes {', '.join(f'`{key}`' for key in keys)}, for [serving](#serving)."


def pages():
    made = {"keys.md": keys_page(), "controllers.md": controllers_page()}
    return {name: "\n\n".join(filter(None, parts)) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
