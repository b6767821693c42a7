"""What is known of every link in some samples: all that a metric's own sums may use."""

from dataclasses import dataclass

from beamsim.arrays import Bools, Ints
from beamsim.engine.activity import CellActivity
from beamsim.engine.plan import Plan
from beamsim.link.model import Delivered
from beamsim.results.oracle import BestBeams
from beamsim.results.served import ServedBeams
from beamsim.source import Block


@dataclass(frozen=True, kw_only=True)
class Samples:
    """Arrays are `[episode, user, time]`. The warm-up and vacant links are still in them."""

    plan: Plan
    block: Block  # the channel
    best: BestBeams
    activity: CellActivity  # from the engine
    delivered: Delivered  # from the link stage
    served: ServedBeams
    best_predicted: Bools  # the best beam is among the controller's K predictions
    outage: Bools  # the SINR is below `outage_db`, or the link carries nothing
    # The pass's previous sample, if that was counted:
    outage_before: Bools  # otherwise False
    beam_before: Ints  # otherwise −1
