"""A column of numbers, categories or dates as numbers, with NaN in the gaps."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from infocut.data import Array, Floats, Ints
from infocut.networks._levels import MOST_LEVELS
from infocut.runtime import InputError, Record, first_few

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
    # It had no values in fitting, so whatever it holds is a gap.
    is_empty: bool = False
    # Numbers with a long tail go through the broken line from `knots` to `scores`.
    knots: Floats = field(default_factory=lambda: np.zeros(0))
    scores: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def fit(cls, values: Array, gaps: Array, name: str) -> "ColumnReader":
        distinct, counts = np.unique(values[~gaps], return_counts=True)
        if not len(distinct):
            return cls(is_empty=True)
        if values.dtype.kind == "U":
            if len(distinct) > MOST_LEVELS:
                raise InputError(
                    f"{name} has {len(distinct):,} categories, past the limit of {MOST_LEVELS}. Merge some, or leave "
                    "it out."
                )
            return cls(categories=tuple(distinct.tolist()))
        is_date, distinct = values.dtype.kind == "M", distinct.astype(np.float64)
        scores = ndtri((counts.cumsum() - counts / 2) / counts.sum())
        if len(distinct) < 3 or not _has_long_tail(distinct / np.abs(distinct).max(), counts, scores):
            return cls(is_date=is_date)
        kept = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], _N_KNOTS)))
        return cls(is_date=is_date, knots=distinct[kept], scores=scores[kept])

    def read(self, values: Array, gaps: Array, name: str) -> Floats:
        if self.is_empty or gaps.all():
            return np.full(len(values), np.nan)
        if self.categories:
            numbers = self._places(values.astype(str), gaps, name)
        elif values.dtype.kind == "U":
            raise InputError(f"{name} holds text, and held {'dates' if self.is_date else 'numbers'} in fitting.")
        elif self.is_date != (values.dtype.kind == "M"):
            raise InputError(f"{name} must hold dates if it did in fitting, and only then.")
        else:
            numbers = values.astype(np.float64)
        return np.where(gaps, np.nan, np.interp(numbers, self.knots, self.scores) if len(self.knots) else numbers)

    def _places(self, words: Array, gaps: Array, name: str) -> Floats:
        known = {_plain(word): place for place, word in enumerate(self.categories)}
        known |= {word: place for place, word in enumerate(self.categories)}
        distinct, which = np.unique(words, return_inverse=True)
        places = np.array([known.get(word, known.get(_plain(word), np.nan)) for word in distinct])[which]
        if unseen := np.unique(words[np.isnan(places) & ~gaps]).tolist():
            listed = first_few(list(map(repr, unseen)))
            warnings.warn(f"{name} holds {listed}, never seen in fitting, and so taken as missing.", stacklevel=2)
        return places


def _has_long_tail(distinct: Floats, counts: Ints, scores: Floats) -> bool:
    covariance = np.cov(distinct, scores, fweights=counts)
    low, high = distinct[np.searchsorted(counts.cumsum() / counts.sum(), [0.01, 0.99])]
    is_bent = covariance[0, 1] < _LEAST_STRAIGHTNESS * np.sqrt(covariance.diagonal().prod())
    return bool(is_bent or np.ptp(distinct) > _MOST_STRETCH * (high - low))


def _plain(word: str) -> str:
    """Another file may spell a category in another case, and a gap makes pandas spell 1 as 1.0."""
    return word.lower().removesuffix(".0")
