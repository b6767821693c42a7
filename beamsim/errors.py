"""The errors and warnings that users are meant to see."""

import traceback


class InputError(ValueError):
    """A fault in what the user gave. The message is one line: the cause, then the fix.

    Example:
        >>> import beamsim
        >>> beamsim.load_scenario(overrides={"probing.beems": 2})
        Traceback (most recent call last):
        beamsim.errors.InputError: probing: unknown key 'beems'; did you mean 'beams'?
    """


class ControllerError(RuntimeError):
    """A controller raised, or broke the interface. Its own exception is the `__cause__`.

    Example:
        >>> import beamsim
        >>> class Faulty:
        ...     def __init__(self, beams): raise KeyError("weights")
        ...     def probe(self, context, budget): ...
        ...     def observe(self, report): ...
        ...     def serve(self, context): ...
        >>> try:
        ...     beamsim.score({"duration_s": 0.1}, controllers=[Faulty])
        ... except beamsim.ControllerError as error:
        ...     print(repr(error.__cause__))
        KeyError('weights')
    """

    traceback_text = ""  # of its own exception; unlike `__cause__`, this comes back from a worker


class WorkerError(RuntimeError):
    """A worker process died before it finished its task.

    It was killed, ran out of memory, or crashed in a controller. A study keeps its finished tasks.

    Example:
        >>> import beamsim
        >>> short = {"episodes": 2, "duration_s": 0.1}
        >>> try:
        ...     records = beamsim.score(short, controllers=["random"], workers=2)
        ... except beamsim.WorkerError:  # one process needs less memory
        ...     records = beamsim.score(short, controllers=["random"], workers=1)
        >>> len(records)
        1
    """


class BeamsimWarning(UserWarning):
    """Something that the user should know of a job that goes on. The message is one line.

    Example:
        >>> import beamsim, h5py, warnings
        >>> result = beamsim.run({"duration_s": 0.1}, controllers=["random"], plot=False)
        >>> with h5py.File(result.path, "r+") as file:  # as if an older version had written it
        ...     file.attrs["beamsim_version"] = "0.1.0"
        >>> with warnings.catch_warnings(record=True, action="always") as caught:
        ...     scenario = beamsim.load_scenario(result)
        >>> caught[0].category is beamsim.BeamsimWarning
        True
    """


def controller_error(where: str, cause: BaseException) -> ControllerError:
    """The error to raise for an exception in a controller's code, or for its call to exit."""
    if isinstance(cause, SystemExit):
        return ControllerError(f"{where}: it called sys.exit({cause.code!r})")
    error = ControllerError(f"{where}: {type(cause).__name__}: {cause}")
    error.traceback_text = "".join(traceback.format_exception(cause))
    return error
