"""Samples that are too many to hold, in stretches that are not."""

import math
from collections.abc import Iterator

import numpy as np

from infocut.data.arrays import Array, Ints
from infocut.data.samples import Samples


def count_pools(samples: Samples, most_values: int) -> int:
    return min(math.ceil(samples.n_values / most_values), len(samples))


def shuffled_pools(samples: Samples, most_values: int, seed: int) -> Iterator[Array]:
    """Near-equal stretches of flat rows, each in an order that depends only on the seed."""
    n_pools = count_pools(samples, most_values)
    sizes = iter(np.diff(np.arange(n_pools + 1, dtype=np.int64) * len(samples) // n_pools))
    generator = np.random.default_rng(seed)
    places: Ints = np.zeros(0, dtype=np.int64)
    # A list, so that no name here keeps a pool alive once it is handed over.
    filling: list[Array] = []
    for batch in samples.batches():
        rows = (batch.view(np.uint8) if batch.dtype == bool else batch).reshape(len(batch), -1)
        while len(rows):
            if not filling:
                places = generator.permutation(next(sizes))
                filling.append(np.empty((len(places), rows.shape[1]), rows.dtype.newbyteorder("=")))
            count = min(len(places), len(rows))
            filling[0][places[:count]] = rows[:count]
            places, rows = places[count:], rows[count:]
            if not len(places):
                yield filling.pop()
