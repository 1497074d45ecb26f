"""Running tasks on a Dask cluster."""

import logging
import re
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from infocut.runtime.errors import InputError, require_extra

T = TypeVar("T")
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


@contextmanager
def on_cluster(address: str | None) -> Iterator[Any]:
    """Make the scheduler at `address`, if there is one, joblib's back end. Yields the client."""
    if address is None:
        yield None
        return
    require_extra("distributed", "cluster", "A cluster needs Dask")
    from distributed import Client
    from joblib import parallel_config

    # Each failure gets one line of ours, in place of Dask's log.
    with ExitStack() as stack:
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give its address, "
                "such as tcp://127.0.0.1:8786."
            ) from None
        with parallel_config(backend="dask", client=client):
            yield client


def active_client() -> Any:
    """The client of joblib's back end, or None if that is not Dask."""
    if "distributed" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def map_on_cluster(
    client: Any, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[int, T]]:
    """Yield each task's index and result as it finishes. The scheduler moves a lost worker's tasks to the others."""
    import cloudpickle
    from distributed import KilledWorker, as_completed, get_worker
    from distributed.comm import CommClosedError

    from infocut.runtime.worker_plugin import MappedFunction

    name, futures = f"infocut-{uuid.uuid4().hex}", []

    def run(task: bytes) -> Any:
        """The scheduler unpacks this and the tasks, and need not have infocut: so it is local, and they are bytes."""
        import infocut.runtime.worker_plugin  # noqa: F401 - A worker that joined late, and lacks it, fails here.

        return get_worker().plugins[name].run(task)  # type: ignore[attr-defined]

    try:
        _await_workers(client)
        client.register_plugin(MappedFunction(function), name=name)
        futures = client.map(run, list(map(cloudpickle.dumps, tasks)), pure=False)
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=client.loop):
            result = future.result()
            # A result that the scheduler still holds would be computed again if its worker were lost.
            future.release()
            yield indices[future.key], result
    except KilledWorker:
        raise InputError("One task ended several workers in turn. They probably need more memory.") from None
    except Exception as error:
        # Dask wraps an error that it meets while unpacking.
        if lacking := re.search(r"No module named '(\w+)", str(error)):
            raise InputError(
                f"A Dask worker lacks {lacking[1]}. Install the same infocut, with its extras, on each."
            ) from None
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise InputError(
            "The Dask scheduler stopped answering. Start it and run again: a checkpoint keeps what was finished."
        ) from None
    finally:
        # The plugin may never have arrived, and that must not hide why.
        with suppress(Exception):
            if client.status == "running":
                client.cancel(futures)
                client.unregister_worker_plugin(name)


def _await_workers(client: Any) -> None:
    """A cluster that the client can scale may start them only when it has tasks."""
    if client.nthreads():
        return
    place = f"The Dask scheduler at {client.scheduler.address} has no workers"
    warnings.warn(f"{place}. Waiting for one to join.", stacklevel=2)
    deadline = time.monotonic() + _WORKER_SECONDS
    while not (client.cluster or client.nthreads()):
        if time.monotonic() > deadline:
            raise InputError(
                f"{place} after {_WORKER_SECONDS} s. Start one with `dask worker {client.scheduler.address}`."
            )
        time.sleep(0.2)
