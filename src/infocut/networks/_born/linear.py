"""A linear correction to a network's expected values, by stacking (Breiman, Machine Learning 24, 1996).

A bond of size m carries ln m nats, and a table's real columns often share far more, mostly along straight lines. So the
mean of a gap is (1 - w) E[x | known] under the network, plus w times that under a Gaussian. Held-out rows set each w.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut.data import Array, Columns, Floats, Ints
from infocut.networks._cells import as_numbers, cells_of
from infocut.networks._encoding import Encoding
from infocut.numerics.gaussian_gaps import completed, fit_with_gaps
from infocut.runtime import Record

# These bound the time, and the size of the file.
_MOST_TERMS, _MOST_ROWS, _MOST_ROWS_WITH_GAPS = 256, 50_000, 5000
_N_JUDGED_ROWS, _HIDDEN_SHARE = 1000, 0.2
# How far a weight is expected to lie from that of all columns together, and that one from a half.
_WEIGHT_SPREAD = 0.3
# Where so many held-out values show a gain under this share of the squared error, the network's own mean stands.
_ENOUGH_VALUES, _LEAST_GAIN = 60, 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearFill(Record):
    # A term is a number's place in its range, or 1 for one category.
    features: Ints
    mean: Floats
    precision: Floats
    # One for each feature.
    weights: Floats

    @classmethod
    def fit(
        cls,
        encoding: Encoding,
        columns: Columns,
        codes: Array,
        held_out: Ints,
        means_of: Callable[[Array], dict[int, Floats]],
        generator: np.random.Generator,
    ) -> "LinearFill | None":
        """`means_of` gives the network's means for some codes."""
        counts = np.array([len(each.categories) or 1 for each in encoding.features])
        if not (encoding._has_own_spreads and len(held_out)) or len(counts) > _MOST_TERMS:
            return None
        order = counts.argsort(kind="stable")
        counts[order[counts[order].cumsum() > _MOST_TERMS]] = 0
        features, others = np.repeat(np.arange(len(counts)), counts), np.delete(np.arange(columns.n_rows), held_out)
        rows = np.r_[held_out[:_N_JUDGED_ROWS], generator.permutation(others)[:_MOST_ROWS]]
        terms, n_judged = _terms(encoding, features, columns, codes, rows), min(len(held_out), _N_JUDGED_ROWS)
        unweighted = cls(features=features, weights=np.ones(len(counts)), **_gaussian(terms[n_judged:]))

        judged = np.tile(np.arange(n_judged), _N_JUDGED_ROWS // n_judged)
        is_hidden = generator.random((len(counts), len(judged))) < _HIDDEN_SHARE
        linear = unweighted._expected(np.where(is_hidden[features].T, np.nan, terms[judged]))
        sums = np.zeros((len(counts), 4))
        for j, own in means_of(np.where(is_hidden, -1, codes[:, rows[judged]])).items():
            if counts[j]:
                (low, width), term = _range(encoding, j), features.searchsorted(j)
                is_judged = is_hidden[j] & ~np.isnan(terms[judged, term])
                step, miss = (
                    each[is_judged, term] - (own[is_judged] - low) / width for each in (linear, terms[judged])
                )
                sums[j] = step @ step, step @ miss, miss @ miss, len(np.unique(judged[is_judged]))
        weights = _weights(*sums.T)
        return replace(unweighted, weights=weights, **_gaussian(terms)) if weights.any() else None

    def corrected(
        self, means: dict[int, Floats], encoding: Encoding, columns: Columns, codes: Array, rows: Ints
    ) -> dict[int, Floats]:
        """`means` are the network's, for these rows."""
        linear, corrected = self._expected(_terms(encoding, self.features, columns, codes, rows)), dict(means)
        for j in means.keys() & set(self.features.tolist()):
            feature, (low, width) = encoding.features[j], _range(encoding, j)
            mixed = means[j] + self.weights[j] * (low + width * linear[:, self.features.searchsorted(j)] - means[j])
            ends = feature.values[[0, -1]] if feature.spread is None else (encoding.spreads[feature.spread].least, None)
            corrected[j] = mixed.clip(*ends)
        return corrected

    def _expected(self, terms: Floats) -> Floats:
        return completed(terms, self.mean, self.precision)[0]


def _range(encoding: Encoding, j: int) -> tuple[float, float]:
    feature = encoding.features[j]
    values = feature.values if feature.spread is None else encoding.spreads[feature.spread].knots
    return values[0], np.ptp(values) or 1.0


def _terms(encoding: Encoding, features: Ints, columns: Columns, codes: Array, rows: Ints) -> Floats:
    """Shape (rows, terms), with NaN in the gaps."""
    terms = np.zeros((len(rows), len(features)))
    for j, (feature, (values, gaps, _)) in enumerate(zip(encoding.features, cells_of(columns), strict=True)):
        own, levels = features == j, codes[j, rows]
        if feature.categories:
            terms[:, own] = levels[:, None] == np.arange(own.sum())
        elif not (feature.is_ignored or gaps.all()):
            low, width = _range(encoding, j)
            # A wild value is not followed far.
            terms[:, own] = ((as_numbers(values[rows], feature.origin) - low) / width).clip(-0.5, 1.5)[:, None]
        terms[np.ix_(levels < 0, own)] = np.nan
    return terms


def _gaussian(terms: Floats) -> dict[str, Any]:
    n_rows = np.count_nonzero(np.isnan(terms).any(axis=1).cumsum() <= _MOST_ROWS_WITH_GAPS)
    return dict(zip(("mean", "precision"), fit_with_gaps(terms[:n_rows]), strict=True))


def _weights(steps: Floats, products: Floats, misses: Floats, counts: Floats) -> Floats:
    """Least squares for each column, pulled towards all columns together as far as its own rows leave doubt."""
    residuals = misses - products**2 / (steps + 1e-300)
    trust = (counts - 1).clip(min=0) / np.maximum(residuals, 1e-6 * misses + 1e-300)
    prior = _WEIGHT_SPREAD**-2
    # No column, however sure, speaks for the others more than its likeness to them allows.
    say = prior / (prior + trust * steps)
    shared = (say * trust @ products + prior / 2) / (say * trust @ steps + prior)
    weights = (trust * products + prior * shared) / (trust * steps + prior)
    is_needless = (counts >= _ENOUGH_VALUES) & (residuals > (1 - _LEAST_GAIN) * misses)
    return np.where(is_needless, 0, weights.clip(0, 1))
