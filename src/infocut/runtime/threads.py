"""How many threads a fit may use."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_this_thread = threading.local()


@contextmanager
def single_threaded(is_wanted: bool = True) -> Iterator[None]:
    """No fit that this thread starts uses another."""
    was_single = n_own_threads() == 1
    _this_thread.is_single = was_single or is_wanted
    try:
        yield
    finally:
        _this_thread.is_single = was_single


def n_own_threads() -> int:
    """For a fit that can use two."""
    return 1 if getattr(_this_thread, "is_single", False) else 2
