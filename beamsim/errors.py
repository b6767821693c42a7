"""The errors and warnings that users are meant to see."""

import traceback


class InputError(ValueError):
    """A fault in what the user gave. The message is one line: the cause, then the fix."""


class ControllerError(RuntimeError):
    """A controller raised, or broke the interface. Its own exception is the `__cause__`."""

    traceback_text = ""  # of its own exception; unlike `__cause__`, this comes back from a worker


class WorkerError(RuntimeError):
    """A worker process died before it finished its task."""


class BeamsimWarning(UserWarning):
    """Something that the user should know of a job that goes on. The message is one line."""


def controller_error(where: str, cause: BaseException) -> ControllerError:
    """The error to raise for an exception in a controller's code, or for its call to exit."""
    if isinstance(cause, SystemExit):
        return ControllerError(f"{where}: it called sys.exit({cause.code!r})")
    error = ControllerError(f"{where}: {type(cause).__name__}: {cause}")
    error.traceback_text = "".join(traceback.format_exception(cause))
    return error
