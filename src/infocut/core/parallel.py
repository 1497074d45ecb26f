"""The one parallel map."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, TypeVar

from infocut.core.errors import InputError
from infocut.core.progress import progress_bar

T = TypeVar("T")


def require_job_count(n_jobs: object) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of processes, or -1 for one a core, not {n_jobs!r}.")


def parallel_map(
    function: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None,
    description: str | None = None,
    threads: bool = False,
) -> list[T]:
    """Call `function(*task)` for each task, and return the results in order. A description brings a bar."""
    from joblib import Parallel, delayed

    run = Parallel(n_jobs=n_jobs if len(tasks) > 1 else 1, return_as="generator", prefer="threads" if threads else None)
    results = []
    with progress_bar(description, len(tasks)) as advance:
        for result in run(delayed(function)(*task) for task in tasks):
            results.append(result)
            advance(1)
    return results
