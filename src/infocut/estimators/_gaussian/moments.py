"""The mean and scatter matrix of a stream, in one pass and in memory that does not grow with it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from infocut.core.arrays import Array, Floats
from infocut.core.errors import InputError
from infocut.core.progress import progress_bar
from infocut.core.samples import RowPicker, Samples

# Products of values in [-128, 127] summed over this many rows stay within float32's exact integers.
_EXACT_ROWS = 1024
_PROBE_ROWS = 2048


@dataclass(frozen=True)
class Moments:
    n_samples: int
    mean: Floats
    # The sum of outer products about the mean. It is exactly 0 for a constant feature.
    scatter: Floats
    # A few whole samples, on which the fit is checked.
    probe: Array


def measure_moments(samples: Samples) -> Moments:
    n_features = math.prod(samples.shape)
    picker = RowPicker(samples.n_samples, _PROBE_ROWS)
    sums: _FloatSums | _ByteSums | None = None
    with progress_bar("Measuring the covariance", samples.n_samples) as advance:
        for batch in samples.batches():
            rows = batch.reshape(len(batch), n_features)
            if sums is None:
                sums = _ByteSums(rows) if rows.dtype.itemsize == 1 else _FloatSums(rows)
            sums.add(rows)
            picker.add(rows)
            advance(len(rows))
    assert sums is not None
    shift, lower = sums.finish()
    if not np.isfinite(lower.diagonal()).all():
        raise InputError(f"The values of {samples.source} are too large to square. Scale them down.")
    # The last row pairs each feature with a column of ones, so it holds their sums.
    total = lower[-1, :-1]
    scatter = np.tril(lower[:-1, :-1])
    scatter += np.tril(scatter, -1).T
    scatter -= np.outer(total, total / samples.n_samples)
    return Moments(samples.n_samples, shift + total / samples.n_samples, scatter, picker.rows())


class _FloatSums:
    """Sums of products in float64, about a typical sample so that a large offset costs no precision."""

    def __init__(self, first: Array) -> None:
        self._shift = np.median(first[:31].astype(np.float64), axis=0)
        self._lower = np.zeros((first.shape[1] + 1,) * 2, order="F")
        self._buffer = np.ones((0, 0))

    def add(self, rows: Array) -> None:
        if len(self._buffer) < len(rows):
            self._buffer = np.ones((len(rows), len(self._lower)))
        shifted = self._buffer[: len(rows)]
        np.subtract(rows, self._shift, out=shifted[:, :-1])
        blas.dsyrk(1.0, shifted.T, beta=1.0, c=self._lower, lower=1, overwrite_c=1)

    def finish(self) -> tuple[Floats, Floats]:
        return self._shift, self._lower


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

    def finish(self) -> tuple[Floats, Floats]:
        self._flush()
        # Move to the rounded mean while all is still whole numbers. Subtracting a far mean in floating
        # point would bury the variance of a rarely lit pixel.
        total, n_samples = self._lower[-1].copy(), self._lower[-1, -1]
        step = np.append(np.round(total[:-1] / n_samples), 0)
        blas.dsyr2(-1.0, step, total - n_samples * step / 2, a=self._lower, lower=1, overwrite_a=1)
        return self._shift + step[:-1], self._lower
