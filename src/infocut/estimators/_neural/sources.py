"""Where a critic's samples come from: two arrays, or a stream that is too long to hold."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from infocut.data import Array, Bools, Ints, Samples, count_pools, shuffled_pools

if TYPE_CHECKING:
    from infocut.estimators._neural.inputs import Pair, Scaler

    Prepare = Callable[[Array, Array, Ints], tuple[Scaler, Scaler]]

_POOL_VALUES = 2**24
_MOST_HELD_OUT_VALUES, _LEAST_HELD_OUT_ROWS = 2**26, 3000


@dataclass(frozen=True)
class CriticRows:
    widths: tuple[int, int]
    n_training: int
    # Each call yields all the training rows, in pieces.
    training: "Callable[[], Iterator[Pair]]"
    # The validation and the test rows, which are known once the training rows have been read through.
    held_out: "Callable[[], tuple[Pair, Pair]]"


@dataclass(frozen=True)
class InMemory:
    x: Array
    y: Array

    def __len__(self) -> int:
        return len(self.x)

    def split(self, shares: tuple[float, float], prepare: "Prepare", seed: int) -> CriticRows:
        counts = [round(share * len(self)) for share in shares]
        counts.insert(0, len(self) - sum(counts))
        order = np.random.default_rng(seed).permutation(len(self))
        scale_x, scale_y = prepare(self.x, self.y, order[: counts[0]])
        a, b = scale_x(self.x, order), scale_y(self.y, order)
        training, validation, test = zip(a.split(counts), b.split(counts), strict=True)
        return CriticRows((a.shape[1], b.shape[1]), counts[0], lambda: iter([training]), lambda: (validation, test))


@dataclass(frozen=True)
class Streamed:
    samples: Samples
    inner: Bools

    def __len__(self) -> int:
        return len(self.samples)

    def split(self, shares: tuple[float, float], prepare: "Prepare", seed: int) -> CriticRows:
        """Every pool gives up its first rows, so the held-out ones are a fair draw even from a sorted file."""
        n_pools = count_pools(self.samples, _POOL_VALUES)
        most_rows = max(_MOST_HELD_OUT_VALUES // len(self.inner), _LEAST_HELD_OUT_ROWS)
        n_each = math.ceil(min(sum(shares) * len(self), most_rows) / n_pools)
        first = self._sides(next(shuffled_pools(self.samples, _POOL_VALUES, seed))[n_each:])
        scale_x, scale_y = prepare(*first, np.arange(len(first[0])))
        kept: list[Array] = []

        def scaled(rows: Array) -> "Pair":
            (x, y), order = self._sides(rows), np.arange(len(rows))
            return scale_x(x, order), scale_y(y, order)

        def training() -> "Iterator[Pair]":
            is_first = not kept
            for index, pool in enumerate(shuffled_pools(self.samples, _POOL_VALUES, seed)):
                if is_first:
                    if not kept:
                        kept.append(np.empty((len(places), pool.shape[1]), pool.dtype))
                    kept[0][places[index * n_each : (index + 1) * n_each]] = pool[:n_each]
                yield scaled(pool[n_each:])

        def held_out() -> "tuple[Pair, Pair]":
            if not ready:
                n_validation = round(len(places) * shares[0] / sum(shares))
                ready.extend(scaled(rows) for rows in np.split(kept[0], [n_validation]))
                kept[0] = np.empty(0)
            return ready[0], ready[1]

        places = np.random.default_rng(seed).permutation(n_each * n_pools)
        ready: list[Pair] = []
        return CriticRows((scale_x.width, scale_y.width), len(self) - len(places), training, held_out)

    def _sides(self, rows: Array) -> tuple[Array, Array]:
        return rows.compress(self.inner, axis=1), rows.compress(~self.inner, axis=1)


Source = InMemory | Streamed
