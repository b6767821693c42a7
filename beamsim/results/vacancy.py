"""Runs in which users come and go, and none came."""

from beamsim.errors import InputError
from beamsim.results.records import Record

REMEDY = "lengthen the run or probing.session_s, or shorten probing.idle_s"
NO_USERS = f"No user was present, so the links have no figures; {REMEDY}."


class NoUsersError(InputError):
    """There is nothing to plot or compare."""

    def __init__(self, message: str = NO_USERS) -> None:
        super().__init__(message)


def with_users(records: list[Record]) -> list[Record]:
    """The records of runs in which some link had a user after the warm-up."""
    return [record for record in records if record["loss_db"] is not None]


def require_users(records: list[Record]) -> list[Record]:
    """The same, where there must be some."""
    if not (found := with_users(records)):
        raise NoUsersError
    return found
