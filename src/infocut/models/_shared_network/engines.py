"""Where the network runs: compiled loops on the CPU, or PyTorch on any other device."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.data import Array
from infocut.models._shared_network import kernels
from infocut.models._shared_network.arrays import Batch, OrderLayout, Weights
from infocut.numerics.adam import descend
from infocut.runtime import find_device, n_own_threads, repeatable_fit

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class CompiledEngine:
    def load(self, arrays: Any) -> Any:
        """A named tuple of arrays, in the form that the other methods take."""
        return arrays

    def unload(self, array: Array) -> Array:
        return array.copy()

    def score(self, batch: Batch, layout: OrderLayout, weights: Weights) -> Array:
        """The log-likelihoods, of shape (places, rows)."""
        return np.log(kernels.sweep(batch, layout, weights, weights, np.arange(len(layout.order)), False))

    def add_gradient(
        self, batch: Batch, layout: OrderLayout, weights: Weights, gradient: Weights, visits: Array
    ) -> None:
        """That of the negative log-likelihood, summed over the rows and the rising places `visits`."""
        kernels.sweep(batch, layout, weights, gradient, visits, True)

    descend = staticmethod(descend)


@contextmanager
def running_on(device: str) -> Iterator[tuple[Any, Map]]:
    """An engine, and a `map` that suits it. One BLAS thread a task keeps results the same on any number of cores."""
    with threadpool_limits(1):
        if device == "cpu":
            with ThreadPoolExecutor(n_own_threads()) as pool:
                yield CompiledEngine(), pool.map
            return
        found = find_device(device)
        from infocut.models._shared_network.pytorch import TorchEngine

        with repeatable_fit(found):
            yield TorchEngine(found), map
