"""The samples as the networks read them: shuffled, encoded, and in windows with a row for each feature."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from infocut.data import Array, Floats, Ints, Samples, count_pools, shuffled_pools, transposed
from infocut.models._site_networks.encoding import DITHER, Continuous, FeatureCoding
from infocut.runtime import child_seed

# More values than this are read a pool at a time, and never held together.
POOL_VALUES = 2**26
WINDOW_ROWS = 2**17


@dataclass(frozen=True)
class Window:
    # Shape (features + 2, rows). The last two rows are 0, for an input that is not there, and 1.
    scores: Tensor
    codes: Tensor

    def __len__(self) -> int:
        return self.scores.shape[1]


class Pools:
    """Shuffled stretches of the samples, each of shape (features, rows). The first is kept."""

    def __init__(self, samples: Samples, seed: int) -> None:
        self._read = partial(shuffled_pools, samples, POOL_VALUES, child_seed(seed, 0))
        self.n_samples, self.n_pools, reader = len(samples), count_pools(samples, POOL_VALUES), self._read()
        self.first = transposed(next(reader))
        if self.n_pools == 1:
            # Readers check their end, and a scan's checks are complete only there.
            next(reader, None)

    def later(self) -> Iterator[Array]:
        return map(np.transpose, itertools.islice(self._read(), 1, None))


def encode(
    columns: Array, features: Ints, encodings: Sequence[FeatureCoding], device: torch.device, seed: int
) -> Window:
    """The rows `features` of `columns`."""
    scores = np.zeros((len(features) + 2, columns.shape[1]), dtype=np.float32)
    scores[-1] = 1
    has_codes = not all(isinstance(encoding, Continuous) for encoding in encodings)
    codes = np.zeros((len(scores), columns.shape[1] * has_codes), dtype=np.int16)
    generator = np.random.default_rng(seed)
    for j, (feature, encoding) in enumerate(zip(features, encodings, strict=True)):
        values = np.ascontiguousarray(columns[feature])
        if isinstance(encoding, Continuous):
            scores[j] = encoding.scores(values.astype(np.float64, copy=False))
            scores[j] += DITHER * generator.standard_normal(columns.shape[1], dtype=np.float32)
        else:
            codes[j] = encoding.codes(values)
            scores[j] = encoding.code_scores[codes[j]]
    return Window(torch.from_numpy(scores).to(device), torch.from_numpy(codes).to(device))


class EncodedSamples:
    def __init__(
        self, pools: Pools, features: Ints, encodings: Sequence[FeatureCoding], device: torch.device, seed: int
    ) -> None:
        self.pools, self.features, self._seed = pools, features, seed
        self.encodings, self.device = encodings, device
        self.n_samples, self.n_features = pools.n_samples, len(features)
        self._first = self._windows_of(pools.first, 0)
        self.first = self._first[0]
        self.is_one_window = pools.n_pools == 1 and len(self._first) == 1

    def windows(self) -> Iterator[Window]:
        yield from self._first
        if self.pools.n_pools > 1:
            # A loop's variable would keep each pool alive while the next is read.
            yield from itertools.chain.from_iterable(map(self._windows_of, self.pools.later(), itertools.count(1)))

    def moments(self) -> tuple[Tensor, float]:
        """Sums of products of the training scores, and how far windows' means differ, where chance gives 1."""
        products = torch.zeros((self.n_features + 2,) * 2, dtype=torch.float64)
        sums: list[Floats] = []
        for window in self.windows():
            before = products[-1].clone()
            for scores in window.scores.split(4096, dim=1):
                products += (scores @ scores.T).cpu()
            sums.append((products[-1] - before).numpy())
        counts = np.array(sums)[:, -1:]
        means = np.array(sums)[:, :-2] / counts
        scatter = (counts * (means - means.mean(axis=0)) ** 2).mean(axis=1).sum()
        return products, float(scatter / max(len(sums) - 1, 1))

    def _windows_of(self, pool: Array, index: int) -> list[Window]:
        parts = enumerate(np.array_split(pool, math.ceil(pool.shape[1] / WINDOW_ROWS), axis=1))
        seeded = ((part, child_seed(self._seed, 1, index, number)) for number, part in parts)
        return [encode(part, self.features, self.encodings, self.device, seed) for part, seed in seeded]
