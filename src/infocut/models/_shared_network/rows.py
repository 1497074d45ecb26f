"""The training rows, of which only a pool is held at a time."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from infocut.data import Array, Samples, Symmetries, count_pools, subset
from infocut.models._shared_network.coding import Coding

POOL_VALUES = 2**26
_MOST_COPIES = 16  # under symmetries, a row counts as up to this many


class TrainingRows:
    """Each pool is a random part of all the samples, so a sorted file trains as a shuffled one does.

    A pool takes one pass over the samples, and is read only when training reaches it. The first sets the coding.
    """

    def __init__(
        self,
        samples: Samples,
        code: Callable[[Array], Coding],
        symmetries: Symmetries | None,
        generator: np.random.Generator,
    ) -> None:
        self._samples = samples
        self._symmetries = symmetries
        self._generator = generator
        self._n_copies = min(symmetries.order, _MOST_COPIES) if symmetries else 1
        self.n_distinct = self._n_copies * len(samples)
        self._pools = np.array_split(generator.permutation(len(samples)), count_pools(samples, POOL_VALUES))
        values = self._read(0)
        moved = self._moved(values)
        self.coding = code(moved)
        self.first_codes = self.coding.codes(moved)
        # Without symmetries a row's codes never change, and are far smaller than real values.
        self._first = values if symmetries else self.first_codes

    def _read(self, index: int) -> Array:
        values = subset(self._samples, np.sort(self._pools[index])).to_array()
        return self._generator.permutation(values.view(np.uint8) if values.dtype == bool else values)

    def _moved(self, values: Array) -> Array:
        if not self._symmetries:
            return values
        return self._symmetries.moved(values, self._generator.integers(2**31, size=len(values)))

    def _codes(self, held: Array) -> Array:
        return self.coding.codes(self._moved(held)) if self._symmetries else held

    def set_aside(self, share: float, most: int) -> Array:
        """The codes of some rows that no batch will hold."""
        aside, self._first = np.split(self._first, [min(int(share * len(self._first)), most)])
        return self._codes(np.concatenate([aside] * self._n_copies)[:most]) if len(aside) else aside

    def batches(self, n_rows: int) -> Iterator[Array]:
        """Of codes, without end."""
        for index in itertools.cycle(range(len(self._pools))):
            held = self._first if index == 0 else self._read(index)
            if index and not self._symmetries:
                held = self.coding.codes(held)
            turns = self._generator.permutation(len(held))
            for start in range(0, max(len(held) - n_rows, 0) + 1, n_rows):
                yield self._codes(held[turns[start : start + n_rows]])
