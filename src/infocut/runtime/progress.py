"""Progress bars: on standard error, only on a terminal, and only once work has run for a while."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.7
_this_thread = threading.local()
_hidden = threading.Event()


@contextmanager
def without_bars() -> Iterator[None]:
    """No thread draws a bar."""
    _hidden.set()
    try:
        yield
    finally:
        _hidden.clear()


@contextmanager
def reporting_to(listener: Callable[[str, float], None] | None) -> Iterator[None]:
    """Bars that this thread opens are not drawn. `listener` gets the description and the share of each step."""
    _this_thread.listener = listener
    try:
        yield
    finally:
        _this_thread.listener = None


@contextmanager
def progress_bar(description: str | None, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that moves the bar on by a number of steps."""
    if listener := getattr(_this_thread, "listener", None):
        yield lambda steps: listener(description, steps / total)
        return
    if description is None or _hidden.is_set() or sys.stderr is None or not sys.stderr.isatty():
        yield lambda steps: None
        return

    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    bar = Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(description, total=total)
    reveal = threading.Timer(_QUIET_SECONDS, bar.start)
    reveal.start()
    try:
        yield lambda steps: bar.advance(task, steps)
    finally:
        reveal.cancel()
        reveal.join()
        if bar.live.is_started:
            bar.stop()
