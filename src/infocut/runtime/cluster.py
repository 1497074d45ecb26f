"""Running tasks on a Dask cluster."""

import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from infocut.runtime.errors import InputError, require_extra

T = TypeVar("T")
_CONNECT_SECONDS = 10
_this_thread = threading.local()


@contextmanager
def on_cluster(address: str | None) -> Iterator[Any]:
    """Make the scheduler at `address`, if there is one, joblib's back end. Yields the client."""
    if address is None:
        yield None
        return
    require_extra("distributed", "cluster", "A cluster needs Dask")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give its address, such "
            "as tcp://127.0.0.1:8786."
        ) from None
    with client, parallel_config(backend="dask", client=client):
        yield client


def active_client() -> Any:
    """The client of joblib's back end, or None if that is not Dask."""
    if "distributed" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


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


def map_on_cluster(
    client: Any, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[int, T]]:
    """Yield each task's index and result as it finishes. The scheduler moves a lost worker's tasks to the others."""
    from distributed import KilledWorker, as_completed

    from infocut.runtime.worker_plugin import MappedFunction

    name = f"infocut-{uuid.uuid4().hex}"
    client.register_plugin(MappedFunction(function), name=name)
    futures = []
    try:
        futures = client.map(_run, [name] * len(tasks), [_Sealed(task) for task in tasks], pure=False)
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=client.loop):
            result = future.result()
            # A result that the scheduler still holds would be computed again if its worker were lost.
            future.release()
            yield indices[future.key], result
    except KilledWorker:
        raise InputError("One task ended several workers in turn. They probably need more memory.") from None
    finally:
        if client.status == "running":
            client.cancel(futures)
            client.unregister_worker_plugin(name)


class _Sealed:
    """Dask would search a bare tuple for tasks and keys of its own."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.arguments = arguments


def _run(name: str, task: _Sealed) -> Any:
    from distributed import get_worker

    # A task on a worker has one core.
    with single_threaded():
        return get_worker().plugins[name].function(*task.arguments)  # type: ignore[attr-defined]
