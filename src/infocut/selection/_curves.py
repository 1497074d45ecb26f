"""A column as a few curves, on which it can be regressed and tested whatever its type."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from infocut.data import Array, Bools, Column, Floats, Ints, dense_ranks
from infocut.numerics.smoothing import standardised, waves

_MOST_SMOOTH, _MOST_LABELS = 10, 64
# A rarer value has no curve of its own: its chance meetings would pass for dependence.
_LEAST_COUNT = 5


@dataclass(frozen=True)
class Curves:
    # Shape (rows, curves): orthonormal, with mean 0, and the smoothest first.
    values: Array
    # For numbers, the values themselves, standardised. Effects often add up on this scale and not on that of the ranks.
    line: Array
    gaps: Bools
    is_discrete: bool
    is_nominal: bool

    @classmethod
    def of(cls, column: Column, *, keeps_gaps: bool) -> "Curves":
        """With `keeps_gaps`, one curve marks the gaps. All others are 0 there."""
        present = column.values[~column.gaps]
        ranks = dense_ranks(present) if len(present) else np.zeros(0, np.int64)
        codes = np.full(len(column.gaps), ranks.max(initial=-1) + 1)
        codes[~column.gaps] = ranks
        counts = np.bincount(codes, minlength=ranks.max(initial=-1) + 2)
        line = np.zeros((len(codes), int(len(counts) > 3 and not column.is_nominal)))
        if line.size:
            line[~column.gaps] = standardised(present[:, None])
        is_discrete = not len(present) or bool(column.subset(~column.gaps).variable.is_discrete[0])
        values = level_curves(counts, column.is_nominal, keeps_gaps)[codes]
        return cls(values, line, column.gaps, is_discrete, column.is_nominal)

    @property
    def n_coarse(self) -> int:
        """How many of the curves enter products with other columns."""
        return min(self.values.shape[1], 4 if self.is_nominal or self.values.shape[1] <= 4 else 2)

    def regressors(self, rows: Ints, width: int) -> Floats:
        """About the `width` that matter most, a straight line first. Labels need all of theirs."""
        line = self.line.take(rows, 0)
        curves = self.values.take(rows, 0)[:, : None if self.is_nominal else width]
        return np.hstack([line[:, : width > 1], curves, line[:, : width > 5] ** 2])


def level_curves(counts: Ints, is_nominal: bool, keeps_gaps: bool) -> Array:
    """Orthonormal curves at each of a column's rising levels. The last count is that of its gaps.

    They are the normal score, its square, waves of the rank, and an indicator for each common level if those are few.
    """
    return _level_curves(counts.astype(np.int64).tobytes(), is_nominal, keeps_gaps)


# Columns without ties all have the same counts.
@lru_cache(maxsize=8)
def _level_curves(packed_counts: bytes, is_nominal: bool, keeps_gaps: bool) -> Array:
    counts = np.frombuffer(packed_counts, np.int64)
    present, n_rows = counts[:-1], counts.sum()
    least = min(_LEAST_COUNT, n_rows / 10)
    parts = [np.zeros((len(present), 0))]
    if present.sum() - present.max(initial=0) >= least:
        if not is_nominal:
            places = (np.cumsum(present) - present / 2) / present.sum()
            scores = scipy.special.ndtri(places)
            n_smooth = min(np.clip(round(n_rows ** (1 / 3)), 3, _MOST_SMOOTH), len(present) - 1)
            parts.append(np.column_stack([scores, scores**2, waves(places, _MOST_SMOOTH)])[:, :n_smooth])
        if is_nominal or len(present) <= _MOST_LABELS:
            common = np.argsort(-present, kind="stable")[:_MOST_LABELS]
            parts.append(np.equal.outer(np.arange(len(present)), common[present[common] >= least]))
    curves = np.hstack(parts)
    curves = np.pad(curves - present @ curves / max(present.sum(), 1), [(0, 1), (0, 0)])
    if keeps_gaps and least <= counts[-1] <= n_rows - least:
        curves = np.insert(curves, min(1, curves.shape[1]), np.r_[0 * present, 1] - counts[-1] / n_rows, axis=1)
    roots = np.sqrt(counts / n_rows)[:, None]
    mixing, is_new = gram_schmidt(roots * curves)
    return (curves @ mixing[:, is_new]).astype(np.float32)


def gram_schmidt(columns: Floats, lengths: Floats | None = None) -> tuple[Floats, Bools]:
    """The matrix that makes the columns orthonormal in their order, and which of them add a direction.

    One that adds none, beside its squared length or that in `lengths`, comes out near 0.
    """
    gram = columns.T @ columns
    floors = 1e-9 * (gram.diagonal() if lengths is None else lengths) + 1e-300
    factor = np.linalg.cholesky(gram + np.diag(floors))
    return np.linalg.inv(factor).T, factor.diagonal() ** 2 > 1e3 * floors
