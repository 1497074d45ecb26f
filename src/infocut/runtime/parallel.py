"""The one parallel map."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from numbers import Integral
from typing import Any, TypeVar

from infocut.runtime.cluster import active_client, map_on_cluster
from infocut.runtime.errors import InputError
from infocut.runtime.limits import MAX_JOBS, at_most
from infocut.runtime.progress import progress_bar

T = TypeVar("T")


def require_job_count(n_jobs: object) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of processes, or -1 for one a core, not {n_jobs!r}.")
    if isinstance(n_jobs, Integral) and int(n_jobs) > 0:
        at_most(n_jobs, "n_jobs", MAX_JOBS)


def parallel_map(
    function: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None,
    description: str | None = None,
    threads: bool = False,
    may_leave: bool = True,
    on_result: Callable[[int, T], None] = lambda index, result: None,
) -> list[T]:
    """Call `function(*task)` for each task, and return the results in order. A description brings a bar.

    Under joblib's Dask back end the tasks run on the cluster, if they `may_leave` this machine. `function` goes to
    each worker once, so it should hold the data, and the tasks should be small.
    """
    client = active_client() if may_leave and n_jobs != 1 and tasks else None
    finished = map_on_cluster(client, function, tasks) if client else _map_here(function, tasks, n_jobs, threads)
    results = {}
    with progress_bar(description, len(tasks)) as advance, closing(finished):  # type: ignore[type-var]
        for index, result in finished:
            on_result(index, result)
            results[index] = result
            advance(1)
    return [results[index] for index in range(len(tasks))]


def _map_here(
    function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], n_jobs: int | None, threads: bool
) -> Iterator[tuple[int, T]]:
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    if n_jobs == 1 or len(tasks) < 2 or (not threads and effective_n_jobs(n_jobs) == 1):
        yield from enumerate(function(*task) for task in tasks)
        return
    # The multiprocessing back end cannot hand over results as they finish.
    backend = "threading" if threads else None if get_active_backend()[0].supports_return_generator else "loky"
    # A batch of tasks would hold back those of them that are finished.
    run = Parallel(n_jobs=n_jobs, backend=backend, return_as="generator_unordered", batch_size=1)
    yield from run(delayed(_numbered)(index, function, task) for index, task in enumerate(tasks))


def _numbered(index: int, function: Callable[..., T], task: tuple[Any, ...]) -> tuple[int, T]:
    return index, function(*task)
