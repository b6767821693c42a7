"""A progress bar on standard error, shown only on a terminal or in a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(what: str, total: float, *, show: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar."""
    console = Console(stderr=True)
    hidden = not (show and (console.is_terminal or console.is_jupyter))
    # Quiet as well as disabled, or older versions of rich print an empty line.
    console.quiet = hidden
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task(what, total=total))
