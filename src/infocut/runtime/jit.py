"""The one way to compile a loop. Importing this needs numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit` with these options, without the GIL, and cached if any folder can hold the cache.

    A kernel that Python calls returns one array at most. After Ctrl-C, numba makes a broken tuple of several.
    """

    def compile_on_use(function: F) -> F:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # Neither the package's folder nor the user's home can be written to.
            return numba.njit(nogil=True, **options)(function)

    return compile_on_use
