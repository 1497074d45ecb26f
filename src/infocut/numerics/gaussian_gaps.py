"""A Gaussian of rows that have gaps, which are NaN."""

from collections.abc import Iterator

import numpy as np

from infocut.data import Bools, Floats, Ints

_VALUES_AT_ONCE = 2**21
_MOST_EM_STEPS, _TOLERANCE = 30, 2e-3


def fit_with_gaps(rows: Floats) -> tuple[Floats, Floats]:
    """The mean and the precision, by EM (Dempster, Laird and Rubin, 1977).

    A little of independent features keeps it from being singular. EM stops when no feature's variance given the others
    still moves.
    """
    known, (n_rows, n_features) = np.ma.masked_invalid(rows), rows.shape
    mean, variances = known.mean(axis=0).filled(0), known.var(axis=0).filled(0) + 1e-12
    precision, prior = np.diag(1 / variances), np.diag(variances) * np.clip(n_features**2 / n_rows, 1, n_features) / 2
    for _ in range(_MOST_EM_STEPS):
        filled, unexplained = completed(rows, mean, precision)
        mean, before = filled.mean(axis=0), precision.diagonal()
        filled -= mean
        precision = n_rows * np.linalg.inv(filled.T @ filled + unexplained + prior)
        if np.abs(precision.diagonal() / before - 1).max() < _TOLERANCE:
            break
    return mean, precision


def completed(
    rows: Floats, mean: Floats, precision: Floats, generator: np.random.Generator | None = None
) -> tuple[Floats, Floats]:
    """With each gap at its conditional mean, or else drawn; and the sum of the conditional covariances."""
    gaps, unexplained = np.isnan(rows), np.zeros_like(precision)
    offsets = np.where(gaps, 0, rows - mean)
    for members, places in _by_count(gaps):
        pairs = places[:, :, None], places[:, None, :]
        covariances = np.linalg.inv(precision[pairs])
        pulls = np.take_along_axis(offsets[members] @ precision, places, axis=1)
        values = -covariances @ pulls[..., None]
        if generator:
            values += np.linalg.cholesky(covariances) @ generator.standard_normal(values.shape)
        offsets[members[:, None], places] = values[..., 0]
        np.add.at(unexplained.reshape(-1), (pairs[0] * len(mean) + pairs[1]).ravel(), covariances.ravel())
    return mean + offsets, unexplained


def _by_count(gaps: Bools) -> Iterator[tuple[Ints, Ints]]:
    """Rows with equally many gaps, and the places of those, so that they can be solved for together."""
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        members = np.flatnonzero(counts == count)
        for part in np.array_split(members, 1 + len(members) * max(count**2, gaps.shape[1]) // _VALUES_AT_ONCE):
            yield part, np.nonzero(gaps[part])[1].reshape(-1, count)
