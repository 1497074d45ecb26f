"""What a map leaves on each Dask worker while it runs. Importing this needs Dask."""

import pickle
from collections.abc import Callable
from typing import Any

import scipy.linalg  # noqa: F401 - A limit on threads holds only for a BLAS that is loaded.
from distributed import Worker, WorkerPlugin
from threadpoolctl import threadpool_limits

from infocut.runtime.threads import single_threaded


class MappedFunction(WorkerPlugin):
    """A function and the data that it holds.

    Scattered data would be lost with a worker, and Dask drops the spare copies. A plugin reaches each worker once,
    those that join later too.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def run(self, task: bytes) -> Any:
        # A task on a worker has one core.
        with single_threaded():
            return self.function(*pickle.loads(task))

    def setup(self, worker: Worker) -> None:
        # A worker runs a task on each of its cores already.
        self._limits = threadpool_limits(1)

    def teardown(self, worker: Worker) -> None:
        self._limits.restore_original_limits()
