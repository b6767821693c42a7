"""`beamsim check`: tests a controller against the interface.

Each test returns what is wrong, in words, or None.
"""

from dataclasses import dataclass, replace

import numpy as np

from beamsim.api.check_bench import (
    ALL_EPISODES,
    EPISODES,
    PROBING_CASES,
    SAMPLE_S,
    SAMPLES,
    SIDE,
    SIMPLE,
    USERS,
    Bench,
    chosen_beams,
)
from beamsim.engine.nr.settings import NEEDS_CALIBRATED_SNR
from beamsim.errors import ControllerError, InputError
from beamsim.scenario.loading import ControllerLike
from beamsim.streams import Streams


@dataclass(frozen=True)
class CheckOutcome:
    """The outcome of one check."""

    check: str
    fault: str | None  # None if it passed


def check(controller: ControllerLike) -> list[CheckOutcome]:
    """Test a controller against the interface, under simple probing and the NR procedure.

    Args:
        controller: A name with its keys, `"file.py:Class"`, a mapping or a class, as for `run`.

    Returns:
        For each check, its name as `check`, and as `fault` what is wrong or None. A controller
        that raises, or returns a wrong shape or too many beams, fails the first check, and the
        others are not tried.

    Example:
        >>> import beamsim
        >>> [outcome.fault for outcome in beamsim.check("random")]
        [None, None, None, None, None, None]
    """
    bench = Bench(controller)
    first = CheckOutcome("shapes, beam range and budget", _keeps_to_the_interface(bench))
    if first.fault:
        return [first]
    return [
        first,
        CheckOutcome("repeats exactly under one seed", _repeats(bench)),
        CheckOutcome("episodes are independent", _episodes_are_independent(bench)),
        CheckOutcome("a reset clears its links", _reset_clears_links(bench)),
        CheckOutcome("a reset spares other links", _reset_spares_others(bench)),
        CheckOutcome("a level offset changes nothing", _ignores_offset(bench)),
    ]


def _keeps_to_the_interface(bench: Bench) -> str | None:
    try:
        for probing in PROBING_CASES.values():
            bench.decisions(probing)
    except ControllerError as error:
        return str(error)
    return None


def _repeats(bench: Bench) -> str | None:
    for name, probing in PROBING_CASES.items():
        if not np.array_equal(bench.decisions(probing), bench.decisions(probing)):
            return (
                f"two runs differ under {name}. Draw random numbers only from `rng` or "
                "`setup.streams`, and keep no state on the class or in globals."
            )
    return None


def _episodes_are_independent(bench: Bench) -> str | None:
    for name, probing in PROBING_CASES.items():
        in_batch = bench.decisions(probing)[2:3]
        alone = bench.decisions(probing, range(2, 3))
        if not np.array_equal(in_batch, alone):
            return (
                f"an episode alone differs from the same one in a batch, under {name}. Share "
                "nothing across the episode axis, and let no random draw depend on the batch."
            )
    return None


def _reset_clears_links(bench: Bench) -> str | None:
    """All users stand at one place with different best beams, so only a link's state can help."""
    reset_sample = 5 * SAMPLES
    end_sample = reset_sample + 8  # the first three samples after the reset precede any report
    shuffled = np.argsort(Streams(0, "own", EPISODES).uniform(SIDE**2))
    old_best = shuffled[:, :USERS, None]
    new_best = shuffled[:, USERS : 2 * USERS, None]
    best = np.where(np.arange(end_sample) < reset_sample, old_best, new_best)
    block = bench.channel(bench.layout.grid[best], np.zeros((*best.shape, 2)), ALL_EPISODES)
    cell = bench.cell(SIMPLE, block, ALL_EPISODES)
    cell.play(block.cut(0, reset_sample))
    next_pass = replace(block.cut(reset_sample, end_sample), pass_id=1)
    share = (cell.play(next_pass).served == old_best).mean(axis=(0, 1)).max()
    if share > 0.4:
        return f"after a reset, {share:.0%} of links still serve the last user's beam. Clear them."
    return None


def _reset_spares_others(bench: Bench) -> str | None:
    half = SAMPLES // 2
    block = bench.moving_users(ALL_EPISODES)
    mask = np.zeros((EPISODES, USERS), dtype=bool)
    mask[0, ::2] = True

    def others_choices(resets: bool) -> list[int]:
        """What the other links serve at once, and all that the other episodes choose later."""
        cell = bench.cell(SIMPLE, block, ALL_EPISODES)
        cell.play(block.cut(0, half))
        if resets:
            cell.guard.reset(mask.copy(), half * SAMPLE_S)
        at_once = cell.guard.serve(cell.positioning.context())[~mask]
        later = chosen_beams(cell, block.cut(half, SAMPLES))[1:]
        return at_once.tolist() + later.ravel().tolist()

    if others_choices(resets=False) != others_choices(resets=True):
        return (
            "a reset changed links outside its mask. Index all state, and all draws, by the mask."
        )
    return None


def _ignores_offset(bench: Bench) -> str | None:
    if getattr(bench.scenario.controllers[0], "floor_db", None) is not None:
        raise InputError("floor_db ties a controller to fixed levels; check it without that key")
    for name, probing in PROBING_CASES.items():
        if probing.get("procedure") == "nr":  # turn off what depends on the absolute level
            probing = probing | dict.fromkeys(NEEDS_CALIBRATED_SNR, False)
        if not np.array_equal(bench.decisions(probing, offset_db=-100), bench.decisions(probing)):
            return (
                f"levels 100 dB lower give other decisions under {name}. Do not start an estimate "
                "at 0, or compare a level with a fixed number: try each beam first instead."
            )
    return None
