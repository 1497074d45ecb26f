"""A column of numbers, categories or dates as numbers, with NaN in the gaps."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from infocut.data import Array, Floats, Ints
from infocut.networks._cells import as_fitted, as_numbers, categories_of, is_identifier, origin_of
from infocut.runtime import Note, Record, first_few, warning

# A column whose correlation with its normal scores is under this is replaced by them. An exponential one has 0.90.
_LEAST_STRAIGHTNESS = 0.89
# So is one whose range is this many times that of its middle 98%. An exponential one has about 2.
_MOST_STRETCH = 3
_N_KNOTS = 33


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnReader(Record):
    """How one column is read. A category becomes its place in `categories`, and a date milliseconds since 1970."""

    categories: tuple[str, ...] = ()
    is_date: bool = False
    # It had no values in fitting, or only names, so whatever it holds is a gap.
    is_empty: bool = False
    is_identifier: bool = False
    origin: int = 0
    # Numbers with a long tail go through the broken line from `knots` to `scores`.
    knots: Floats = field(default_factory=lambda: np.zeros(0))
    scores: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def fit(cls, values: Array, gaps: Array, name: str) -> "ColumnReader":
        if origin := origin_of(values, gaps):
            return replace(cls.fit(as_numbers(values, origin), gaps, name), origin=origin)
        distinct, counts = np.unique(values[~gaps], return_counts=True)
        if not len(distinct):
            return cls(is_empty=True)
        if is_identifier(values, len(distinct), counts.sum()):
            return cls(is_empty=True, is_identifier=True)
        if values.dtype.kind == "U":
            return cls(categories=categories_of(distinct, name))
        is_date, distinct = values.dtype.kind == "M", distinct.astype(np.float64)
        scores = ndtri((counts.cumsum() - counts / 2) / counts.sum())
        if len(distinct) < 3 or not _has_long_tail(distinct / np.abs(distinct).max(), counts, scores):
            return cls(is_date=is_date)
        kept = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], _N_KNOTS)))
        return cls(is_date=is_date, knots=distinct[kept], scores=scores[kept])

    def read(self, values: Array, gaps: Array, name: str, notes: list[Note]) -> Floats:
        """Without the broken line."""
        if self.is_empty or gaps.all():
            return np.full(len(values), np.nan)
        numbers = as_fitted(values, name, self.categories, is_date=self.is_date, origin=self.origin).astype(np.float64)
        if self.categories and (is_new := (numbers < 0) & ~gaps).any():
            listed = first_few(list(map(repr, np.unique(values[is_new].astype(str)).tolist())))
            notes.append(
                warning("unseen-label", f"{name} holds {listed}, never seen in fitting, and so taken as missing.")
            )
            gaps = gaps | is_new
        return np.where(gaps, np.nan, numbers)

    def straightened(self, numbers: Floats) -> Floats:
        return np.interp(numbers, self.knots, self.scores) if len(self.knots) else numbers


def _has_long_tail(distinct: Floats, counts: Ints, scores: Floats) -> bool:
    covariance = np.cov(distinct, scores, fweights=counts)
    low, high = distinct[np.searchsorted(counts.cumsum() / counts.sum(), [0.01, 0.99])]
    is_bent = covariance[0, 1] < _LEAST_STRAIGHTNESS * np.sqrt(covariance.diagonal().prod())
    return bool(is_bent or np.ptp(distinct) > _MOST_STRETCH * (high - low))
