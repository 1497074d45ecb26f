"""Splitting the samples, and reading a mean from the rows that a model has seen and those that it has not."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocut.data import Array, Bools, Floats, Ints, Samples, as_numeric, orbits, subset
from infocut.runtime import InputError, child_seed, progress_bar

HELD_OUT_SHARE = 0.2
_VALUES_AT_ONCE = 2**23
# Copies under symmetries stop at this many values in all, or this many of each sample.
COPIED_VALUES, _MOST_COPIES = 2**23, 64
_N_BATCHES = 64


class Holdout:
    """A random fifth of the samples, drawn without holding them, or every fifth block of a Markov chain.

    Each limit takes the first of one random order. Samples with symmetries are copied under them, as far as the limits
    allow, so that what a model learns at one place it learns at all, and each cut is read in all its positions.
    """

    def __init__(
        self,
        samples: Samples,
        seed: int,
        most_trained: float = math.inf,
        most_scored: float = math.inf,
        most_compared: float = math.inf,
        most_copied: float | None = None,
    ) -> None:
        self.samples, self.seed = samples, seed
        self._most_trained, self._most_scored, self._most_compared = most_trained, most_scored, most_compared
        self._most_copies = COPIED_VALUES / math.prod(samples.shape)
        self._most_copied = self._most_copies if most_copied is None else most_copied
        self._places = len(samples) - 1 - np.random.default_rng(child_seed(seed, 0)).permutation(len(samples))
        self._n_held_out = round(HELD_OUT_SHARE * len(samples))
        if samples._block > 1:
            is_trained = (np.arange(len(samples)) // samples._block + seed % 5) % round(1 / HELD_OUT_SHARE) > 0
            self._places = np.lexsort([self._places, is_trained]).argsort()
            self._n_held_out = int(np.count_nonzero(~is_trained))

    def fit(self, model: Any, *arguments: Any) -> Any:
        """A copy of the model, fitted to the training samples."""
        places, model = self._places - self._n_held_out, copy.deepcopy(model)
        rows = np.flatnonzero((places >= 0) & (places < self._most_trained))
        if hasattr(model, "symmetries"):
            training, model.symmetries = subset(self.samples, rows), self.samples._symmetries
        else:
            training = orbits(self.samples, rows, count_copies(self.samples, len(rows), self._most_copied))
        if getattr(model, "streams", False):
            model.fit(training, *arguments, rng=self.seed, held_out=orbits(self.samples, np.flatnonzero(places < 0), 1))
        else:
            model.fit(training.to_array(), *arguments, rng=self.seed)
        self.model = model
        return model

    def limited(self, most_trained: float) -> "Holdout":
        """The same split, with fewer training rows."""
        smaller = copy.copy(self)
        smaller._most_trained = min(most_trained, self._most_trained)
        return smaller

    def scored(self, most: int, *, with_training: bool = True) -> "ScoredRows":
        """Up to `most` training and `most` held-out rows."""
        places, most_held_out = self._places - self._n_held_out, min(most, self._most_scored)
        is_chosen = np.where(places < 0, self._places < most_held_out, places < min(most_held_out, self._most_trained))
        rows = np.flatnonzero(is_chosen & ((places < 0) | with_training))
        n_copies = count_copies(self.samples, len(rows) // 2, min(most_held_out, self._most_copies))
        is_compared = (places[rows] < 0) & (self._places[rows] < self._most_compared)
        return ScoredRows(
            self._read(orbits(self.samples, rows, n_copies)),
            np.tile(places[rows] < 0, n_copies),
            np.pad(is_compared, (0, (n_copies - 1) * len(rows))),
            np.tile(rows // self.samples._block, n_copies),
        )

    def _read(self, samples: Samples) -> Iterator[Array]:
        """Also finds which features vary."""
        self.varies, first = np.zeros(math.prod(samples.shape), bool), None
        with progress_bar("Scoring", len(samples)) as advance:
            for block in samples._blocks(_VALUES_AT_ONCE // len(self.varies)):
                first = block[0].copy() if first is None else first
                self.varies |= (block != first).any(axis=0).ravel()
                yield block
                advance(len(block))


def count_copies(samples: Samples, n_rows: float, most_rows: float) -> int:
    order = samples._symmetries.order if samples._symmetries else 1
    return int(max(1, min(most_rows / max(n_rows, 1), order, _MOST_COPIES)))


@dataclass(frozen=True)
class ScoredRows:
    batches: Iterator[Array]
    is_held_out: Bools
    # These give the NLL.
    is_compared: Bools
    # Rows with different numbers are independent.
    groups: Ints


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


def checked_logs(model: Any, method: str, shape: tuple[int, ...], *arguments: Array) -> Array:
    """Ask a model, which may be a user's."""
    logs, call = as_numeric(getattr(model, method)(*arguments), method), f"{type(model).__name__}.{method}"
    if logs.shape != shape:
        raise InputError(f"{call} must return an array of shape {shape} here, and returned {logs.shape}.")
    if not np.isfinite(logs).all():
        raise InputError(f"{call} is not finite. Smooth the model, so that no sample is impossible.")
    return logs
