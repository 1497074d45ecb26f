"""The mean and scatter matrix of a stream, in one pass and in memory that does not grow with it."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas

from infocut.data import Array, Bools, Floats, RowPicker, Samples
from infocut.runtime import InputError, progress_bar, require_few_features

# A feature is redundant when the others leave less than this share of its variance unexplained.
RESIDUAL_SHARE = 1e-10
_PROBE_ROWS = 2048
# Products of values in [-128, 127] summed over this many rows stay within float32's exact integers.
_EXACT_ROWS = 1024
# A sparse product is the faster one for a feature that is nonzero less often than this.
_RARE_SHARE = 0.03


@dataclass(frozen=True)
class Moments:
    n_samples: int
    mean: Floats
    # The sum of outer products about the mean. It is exactly 0 for a constant feature.
    scatter: Floats
    # A few whole samples, on which the fit is checked.
    probe: Array

    def of(self, kept: Bools, given: Bools) -> tuple["Moments", int]:
        """Those of what no linear function of the `given` features explains in the `kept` ones, with no probe.

        Also returns the rank of what is given.
        """
        scatter = self.scatter[np.ix_(kept, kept)]
        given = given & (self.scatter.diagonal() > 0)
        rank = 0
        if given.any():
            spreads = np.sqrt(self.scatter.diagonal()[given])
            correlation = self.scatter[np.ix_(given, given)] / np.outer(spreads, spreads)
            inverse, rank = linalg.pinvh(correlation, atol=RESIDUAL_SHARE, return_rank=True)
            cross = self.scatter[np.ix_(kept, given)] / spreads
            # NumPy's products would set its threads against SciPy's.
            scatter -= linalg.blas.dgemm(1, linalg.blas.dgemm(1, cross, inverse), cross, trans_b=True)
            # Rounding error must not pass for a variable.
            is_left = scatter.diagonal() > RESIDUAL_SHARE * self.scatter.diagonal()[kept]
            scatter *= np.outer(is_left, is_left)
        return Moments(self.n_samples, self.mean[kept], scatter, np.zeros((0, len(scatter)))), rank


class _Sums(Protocol):
    def add(self, rows: Array) -> None: ...

    def mean_and_scatter(self) -> tuple[Floats, Floats]: ...


def measure_moments(samples: Samples) -> Moments:
    require_few_features(math.prod(samples.shape), samples.source)
    picker = RowPicker(samples.n_samples, _PROBE_ROWS)
    sums = None
    with (
        progress_bar("Measuring the covariance", len(samples)) as advance,
        np.errstate(over="ignore", invalid="ignore"),
    ):
        for batch in samples.batches():
            rows = batch.reshape(len(batch), math.prod(samples.shape))
            sums = sums or _choose_sums(rows)
            sums.add(rows)
            picker.add(rows)
            advance(len(rows))
        assert sums is not None
        mean, scatter = sums.mean_and_scatter()
    if not np.isfinite(scatter.diagonal()).all():
        raise InputError(f"The values of {samples.source} are too large to square. Scale them down.")
    n_samples = min(len(samples), max(round(samples._worth * len(samples)), len(mean) + 2))
    return Moments(n_samples, mean, scatter * (n_samples / len(samples)), picker.rows())


def _choose_sums(first: Array) -> _Sums:
    """The first batch decides only how fast the sums are, never what they come to."""
    is_rare = np.count_nonzero(first, axis=0) < _RARE_SHARE * len(first)
    return _SplitSums(first, is_rare) if 0.25 < is_rare.mean() < 1 else _dense_sums(first)


def _dense_sums(first: Array) -> _Sums:
    return _ByteSums(first) if first.dtype.itemsize == 1 else _FloatSums(first)


def _typical_row(first: Array) -> Floats:
    """A point to measure from, so that a large offset costs no precision and a constant becomes exactly 0."""
    return np.median(first[:31].astype(np.float64), axis=0)


def _centre(shift: Floats, lower: Floats) -> tuple[Floats, Floats]:
    """Mean and scatter from the lower triangle of summed products of [x - shift, 1]."""
    total, n_samples = lower[-1, :-1], lower[-1, -1]
    scatter = np.tril(lower[:-1, :-1])
    scatter += np.tril(scatter, -1).T
    scatter -= np.outer(total, total / n_samples)
    return shift + total / n_samples, scatter


class _FloatSums:
    def __init__(self, first: Array) -> None:
        self._shift = _typical_row(first)
        self._lower = np.zeros((first.shape[1] + 1,) * 2, order="F")
        self._buffer = np.ones((0, 0))

    def add(self, rows: Array) -> None:
        if len(self._buffer) < len(rows):
            self._buffer = np.ones((len(rows), len(self._lower)))
        shifted = self._buffer[: len(rows)]
        np.subtract(rows, self._shift, out=shifted[:, :-1])
        blas.dsyrk(1.0, shifted.T, beta=1.0, c=self._lower, lower=1, overwrite_c=1)

    def mean_and_scatter(self) -> tuple[Floats, Floats]:
        return _centre(self._shift, self._lower)


class _ByteSums:
    """Sums of products of 8-bit values: exact in float32, which is twice as fast."""

    def __init__(self, first: Array) -> None:
        self._shift = np.float32(128 if first.dtype.kind == "u" else 0)
        side = first.shape[1] + 1
        self._lower = np.zeros((side, side), order="F")
        self._block_sums = np.zeros((side, side), dtype=np.float32, order="F")
        self._block = np.ones((_EXACT_ROWS, side), dtype=np.float32)
        self._filled = 0

    def add(self, rows: Array) -> None:
        while len(rows):
            part, rows = np.split(rows, [_EXACT_ROWS - self._filled])
            np.subtract(part, self._shift, out=self._block[self._filled : self._filled + len(part), :-1])
            self._filled += len(part)
            if self._filled == _EXACT_ROWS:
                self._flush()

    def _flush(self) -> None:
        if self._filled:
            blas.ssyrk(1.0, self._block[: self._filled].T, c=self._block_sums, lower=1, overwrite_c=1)
            self._lower += self._block_sums
            self._filled = 0

    def mean_and_scatter(self) -> tuple[Floats, Floats]:
        self._flush()
        # Move to the rounded mean while all is still whole numbers. Subtracting a far mean in floating
        # point would bury the variance of a rarely lit pixel.
        total, n_samples = self._lower[-1].copy(), self._lower[-1, -1]
        step = np.append(np.round(total[:-1] / n_samples), 0)
        blas.dsyr2(-1.0, step, total - n_samples * step / 2, a=self._lower, lower=1, overwrite_a=1)
        return _centre(self._shift + step[:-1], self._lower)


class _SplitSums:
    """Features that are nearly always 0, such as a blank border, take a sparse product and skip BLAS."""

    def __init__(self, first: Array, is_rare: Bools) -> None:
        self._rare, self._common = np.flatnonzero(is_rare), np.flatnonzero(~is_rare)
        self._dense = _dense_sums(first.take(self._common, axis=1))
        self._shift = _typical_row(first)
        # Summed products of each rare feature with x - shift.
        self._cross = np.zeros((len(self._rare), len(is_rare)))
        self._rare_total = np.zeros(len(self._rare))
        self._n_samples = 0

    def add(self, rows: Array) -> None:
        self._dense.add(rows.take(self._common, axis=1))
        self._n_samples += len(rows)
        rare = rows.take(self._rare, axis=1)
        lit = np.flatnonzero(rare != 0)
        samples, features = np.divmod(lit, len(self._rare))
        values = rare.ravel()[lit].astype(np.float64)
        self._rare_total += np.bincount(features, values, minlength=len(self._rare))
        if len(lit) > 3 * _RARE_SHARE * rare.size:
            self._cross += blas.dgemm(1.0, (rows - self._shift).T, rare.astype(np.float64).T, trans_b=1).T
        else:
            touched, places = np.unique(samples, return_inverse=True)
            matrix = sparse.csc_array((values, (features, places)), shape=(len(self._rare), len(touched)))
            self._cross += matrix @ (rows[touched] - self._shift)

    def mean_and_scatter(self) -> tuple[Floats, Floats]:
        mean, scatter = np.empty(len(self._shift)), np.empty((len(self._shift),) * 2)
        mean[self._common], scatter[np.ix_(self._common, self._common)] = self._dense.mean_and_scatter()
        mean[self._rare] = self._rare_total / self._n_samples
        self._cross -= np.outer(self._rare_total, mean - self._shift)
        scatter[self._rare], scatter[:, self._rare] = self._cross, self._cross.T
        return mean, scatter
