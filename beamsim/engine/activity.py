"""What a cell did in a stretch of time, and the air time that it spent."""

from bisect import bisect_left
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from beamsim.arrays import Bools, Floats, Ints
from beamsim.engine.clock import SLACK_NS


class Outcome(IntEnum):
    """What became of a probe."""

    UNSPENT = 0
    HEARD = 1
    WEAKER = 2  # reported only as weaker than the level given
    ABSENT = 3  # sent, but the controller learnt nothing of it


class LinkState(IntEnum):
    """Under simple probing every link is always connected."""

    CONNECTED = 0
    ACCESS = 1  # a new user, not yet connected
    RECOVERY = 2  # after a beam failure
    LOST = 3  # after a link failure
    VACANT = 4  # no user


@dataclass(frozen=True)
class Rounds:
    """Measurements and their reports."""

    time_s: Floats  # [round], from the first sample
    due_s: Floats  # [round]: when the report reaches the controller
    sample: Ints  # [round]: where in the stretch the round was entered
    beam: Ints  # [episode, user, round, entry]
    level_db: Floats
    outcome: Ints


class ProbeLog:
    """Collects rounds whose arrays are `[episode, user, entry]`."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        self.shape = shape
        self._rounds: list[tuple[int, int, int, Ints, Floats, Bools | None]] = []

    def add(
        self,
        now_ns: int,
        sent_ns: int,
        due_ns: int,
        beams: Ints,
        level_db: Floats,
        weaker: Bools | None,
    ) -> None:
        """Keep a round. `level_db` is NaN where the controller is told nothing."""
        self._rounds.append((now_ns, sent_ns, due_ns, beams, level_db.astype(np.float32), weaker))

    def take(self, edges_ns: Ints) -> Rounds:
        """Remove the rounds entered before the last edge."""
        count = bisect_left(self._rounds, edges_ns[-1] - SLACK_NS, key=lambda each: each[0])
        rounds, self._rounds = self._rounds[:count], self._rounds[count:]
        beam = np.array([each[3] for each in rounds], np.int16).reshape(-1, *self.shape)
        level_db = np.array([each[4] for each in rounds], np.float32).reshape(-1, *self.shape)
        outcome = np.full(beam.shape, Outcome.HEARD, np.int8)
        for place, each in enumerate(rounds):
            if each[5] is not None:
                outcome[place][each[5]] = Outcome.WEAKER
        outcome[np.isnan(level_db)] = Outcome.ABSENT
        outcome[beam < 0] = Outcome.UNSPENT
        now_ns, sent_ns, due_ns = np.array([each[:3] for each in rounds], int).reshape(-1, 3).T
        sample = np.searchsorted(edges_ns, now_ns + SLACK_NS, side="right") - 1
        order = (1, 2, 0, 3)
        by_link = (beam.transpose(order), level_db.transpose(order), outcome.transpose(order))
        return Rounds(sent_ns / 1e9, due_ns / 1e9, sample, *by_link)


class Counters:
    """Counts things by episode as they happen. Every name that will be counted is given first."""

    def __init__(self, episodes: int, names: tuple[str, ...]) -> None:
        self.episodes = episodes
        self._entries: dict[str, list[tuple[int, Ints | int]]] = {name: [] for name in names}

    def add(self, name: str, now_ns: int, counts: Ints | int) -> None:
        """Add a count for each episode, or one for all alike."""
        self._entries[name].append((now_ns, counts))

    def take(self, edges_ns: Ints) -> dict[str, Ints]:
        """Remove what was counted before the last edge, as `[episode, time]`."""
        taken: dict[str, Ints] = {}
        for name, entries in self._entries.items():
            taken[name] = counts = np.zeros((self.episodes, len(edges_ns) - 1), dtype=np.int64)
            times_ns = [now_ns + SLACK_NS for now_ns, _ in entries]
            samples = np.searchsorted(edges_ns, times_ns, side="right") - 1
            samples = samples[samples < counts.shape[1]]
            for sample, (_, count) in zip(samples, entries, strict=False):
                counts[:, sample] += count
            del entries[: len(samples)]
        return taken


def by_sample(counts: Ints, rounds: Rounds, samples: int) -> Ints:
    """Counts `[episode, round]` gathered into `[episode, time]`."""
    gathered = np.zeros((samples, len(counts)), dtype=np.int64)
    np.add.at(gathered, rounds.sample, counts.T)
    return gathered.T


@dataclass(frozen=True)
class CellActivity:
    """A cell's decisions and costs, sample by sample."""

    served: Ints  # [episode, user, time]; −1 on a vacant link
    length_ns: Ints  # [time]
    counts: dict[str, Ints]  # [episode, time]; those named `symbols_*` are air time
    rounds: dict[str, Rounds] = field(default_factory=dict)  # "probes", "sweeps", "feedback"
    state: Ints | None = None  # [episode, user, time], where links can be down
