"""Splitting the samples, and reading a mean from the rows that a model has seen and those that it has not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infocut.data import Array, Bools, Floats, Ints, Samples, orbits, subset
from infocut.runtime import child_seed, progress_bar

HELD_OUT_SHARE = 0.2
_VALUES_AT_ONCE = 2**23
# Copies under symmetries stop at this many values in all, or this many of each sample.
COPIED_VALUES, _MOST_COPIES = 2**23, 64
_N_BATCHES = 64


@dataclass(frozen=True)
class Split:
    """A random fifth of the samples, drawn without holding them, or every fifth block of a Markov chain.

    Each limit takes the first of one random order. Samples with symmetries are copied under them, as far as the limits
    allow, so that what a model learns at one place it learns at all, and each cut is read in all its positions.
    """

    samples: Samples
    seed: int
    most_trained: float = math.inf
    most_scored: float = math.inf
    most_compared: float = math.inf
    most_copied: float = math.inf

    @cached_property
    def _places(self) -> tuple[Bools, Ints]:
        """Whether each sample is held out, and its place in the random order of its kind."""
        n = len(self.samples)
        places = n - 1 - np.random.default_rng(child_seed(self.seed, 0)).permutation(n)
        is_held_out = places < round(HELD_OUT_SHARE * n)
        if self.samples._block > 1:
            is_held_out = (np.arange(n) // self.samples._block + self.seed % 5) % round(1 / HELD_OUT_SHARE) == 0
            places = np.lexsort([places, ~is_held_out]).argsort()
        return is_held_out, places - ~is_held_out * is_held_out.sum()

    def training(self, *, is_copied: bool = True) -> Samples:
        is_held_out, places = self._places
        rows = np.flatnonzero(~is_held_out & (places < self.most_trained))
        return self._copies(rows, len(rows), self.most_copied) if is_copied else subset(self.samples, rows)

    def held_out(self) -> Samples:
        return orbits(self.samples, np.flatnonzero(self._places[0]), 1)

    def scored(self, most: int, *, with_training: bool = True) -> "ScoredRows":
        """Up to `most` training and `most` held-out rows."""
        is_held_out, places = self._places
        most_scored = min(most, self.most_scored)
        rows = np.flatnonzero(
            places < np.where(is_held_out, most_scored, min(most_scored, self.most_trained) * with_training)
        )
        samples = self._copies(rows, len(rows) // 2, most_scored)
        n_copies = len(samples) // len(rows)
        return ScoredRows(
            samples,
            np.tile(is_held_out[rows], n_copies),
            np.pad((is_held_out & (places < self.most_compared))[rows], (0, len(samples) - len(rows))),
            np.tile(rows // self.samples._block, n_copies),
        )

    def _copies(self, rows: Ints, n_rows: int, most_rows: float) -> Samples:
        most_rows = min(most_rows, COPIED_VALUES / math.prod(self.samples.shape))
        return orbits(self.samples, rows, count_copies(self.samples, n_rows, most_rows))


def count_copies(samples: Samples, n_rows: float, most_rows: float) -> int:
    order = samples._symmetries.order if samples._symmetries else 1
    return int(max(1, min(most_rows / max(n_rows, 1), order, _MOST_COPIES)))


@dataclass(frozen=True)
class ScoredRows:
    samples: Samples
    is_held_out: Bools
    # These give the NLL.
    is_compared: Bools
    # Rows with different numbers are independent.
    groups: Ints

    def blocks(self) -> Iterator[Array]:
        with progress_bar("Scoring", len(self.samples)) as advance:
            for block in self.samples._blocks(_VALUES_AT_ONCE // math.prod(self.samples.shape)):
                yield block
                advance(len(block))


@dataclass(frozen=True)
class Midpoint:
    """Overfitting lifts a mean over training rows about as far as it lowers one over held-out rows."""

    training: Floats
    held_out: Floats
    sampling_error: Floats
    # Shape (cuts, batches): what each of a few independent batches of rows adds to the error.
    batch_errors: Floats

    @classmethod
    def of(cls, terms: Array, is_held_out: Bools, groups: Ints | None = None) -> "Midpoint":
        """`terms` has shape (cuts, rows). Without training rows, the held-out ones give the whole answer."""
        groups = np.arange(len(is_held_out)) if groups is None else np.unique(groups, return_inverse=True)[1]
        parts = [is_held_out] if is_held_out.all() else [~is_held_out, is_held_out]
        means, errors = [], np.zeros((len(terms), groups.max() + 1))
        for rows in parts:
            own, n_groups = terms[:, rows].astype(np.float64), len(np.unique(groups[rows]))
            means.append(own.mean(axis=1))
            weight = math.sqrt(n_groups / max(n_groups - 1, 1)) / (own.shape[1] * len(parts))
            for total, deviations in zip(errors, own - means[-1][:, None], strict=True):
                total += weight * np.bincount(groups[rows], deviations, len(total))
        batches = np.arange(errors.shape[1]) % _N_BATCHES
        batch_errors = np.array([np.bincount(batches, each) for each in errors], np.float64)
        return cls(means[0], means[-1], np.linalg.norm(errors, axis=1), batch_errors)

    @property
    def nats(self) -> Floats:
        return (self.training + self.held_out) / 2

    @property
    def optimism(self) -> Floats:
        return self.training - self.held_out
