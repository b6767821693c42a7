"""Makes Ctrl-C end a command with one KeyboardInterrupt, however often it is pressed."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

INTERRUPTED = 130  # the status of a process that Ctrl-C ended
CLEANUP_S = 5.0  # after a Ctrl-C, others are ignored for this long


class _Handler:
    def __init__(self) -> None:
        self.pressed = False
        self.ignored_until_s = 0.0
        self.report_unraisable = sys.unraisablehook

    def interrupt(self, number: int, frame: object) -> None:
        self.pressed = True
        if time.monotonic() >= self.ignored_until_s:
            self.ignored_until_s = time.monotonic() + CLEANUP_S
            raise KeyboardInterrupt

    def unraisable(self, event: Any) -> None:
        """Python drops an exception in a finaliser, of which h5py runs many: so raise it again."""
        if not self.pressed:
            self.report_unraisable(event)
        elif issubclass(event.exc_type, KeyboardInterrupt):
            threading.Timer(0.02, self._repeat).start()

    def _repeat(self) -> None:
        self.ignored_until_s = 0.0
        os.kill(os.getpid(), signal.SIGINT)


@contextmanager
def orderly_interrupts() -> Iterator[None]:
    """Raise KeyboardInterrupt from a block that was interrupted, whatever libraries made of it."""
    handler = _Handler()
    before = signal.getsignal(signal.SIGINT)
    if before is not signal.SIG_IGN:  # as a shell leaves it for a job in the background
        signal.signal(signal.SIGINT, handler.interrupt)
    sys.unraisablehook = handler.unraisable
    try:
        yield
    except BaseException as error:
        status = error.code if isinstance(error, SystemExit) else None  # Typer's form of Ctrl-C
        if handler.pressed or status == INTERRUPTED:
            raise KeyboardInterrupt from None
        raise
    finally:
        if handler.pressed:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the process is ending
        else:
            signal.signal(signal.SIGINT, before)
            sys.unraisablehook = handler.report_unraisable
