"""Two report entries that cost nothing: the beam in use, and a beam that has failed."""

from dataclasses import dataclass

import numpy as np

from beamsim.arrays import Ints
from beamsim.engine.activity import Entries
from beamsim.engine.measurement import Signal
from beamsim.engine.nr.links import Links
from beamsim.engine.nr.receiver import Receiver
from beamsim.engine.nr.settings import NrProbing
from beamsim.engine.timeline import Timeline

FEEDBACK_ENTRIES = 2
_SERVING = 0
_FAILED = 1


@dataclass(kw_only=True)
class Feedback:
    """What the base station learns without a probe.

    It learns the level of the beam in use from data traffic, if `data_feedback` is on, and always
    from the random access that has just connected a link. A recovery also tells which beam failed.
    """

    probing: NrProbing
    links: Links
    serving: Timeline
    receiver: Receiver

    def collect(self, now_ns: int) -> Entries:
        """The entries for a round that starts now. Each failed beam is given only once."""
        links = self.links
        serving = self.serving.now
        just_connected = links.first_report_ns > now_ns
        wanted = links.connected & (just_connected | self.probing.data_feedback)
        beams = np.full((*links.shape, FEEDBACK_ENTRIES), -1)
        beams[..., _SERVING] = np.where(wanted, serving, -1)
        level_db, unheard = self.receiver.measure_now(beams, Signal.DATA, now_ns)
        weaker = np.zeros(beams.shape, dtype=bool) if unheard is None else unheard

        failed = np.where(links.connected & (links.failed_beam != serving), links.failed_beam, -1)
        links.failed_beam[~links.down] = -1
        beams[..., _FAILED] = failed
        weaker[..., _FAILED] = failed >= 0
        level_db[..., _FAILED] = np.where(failed >= 0, self.probing.failure_db, np.nan)
        return Entries(beams, level_db, weaker)


def without_repeats(feedback: Entries, reported: Ints) -> Entries:
    """The feedback, less the entries that have no level or are among the beams `reported`."""
    dropped = (feedback.beams[..., None] == reported[..., None, :]).any(axis=-1)
    dropped |= np.isnan(feedback.level_db)
    return Entries(
        np.where(dropped, -1, feedback.beams),
        np.where(dropped, np.nan, feedback.level_db),
        None if feedback.weaker is None else feedback.weaker & ~dropped,
    )
