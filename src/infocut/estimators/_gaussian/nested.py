"""Eq. 34, its bias and its error for every cut of a nest, from two Cholesky factors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy

from infocut.data import Floats, Ints
from infocut.numerics.linalg import ordered_cholesky, prefix_information, prefix_sums
from infocut.numerics.nesting import NestedCuts

if TYPE_CHECKING:
    from infocut.models import Basis


@dataclass(frozen=True)
class NestedFit:
    """Each of the first four arrays has an entry for each cut."""

    uncorrected: Floats
    # Bias and variance of the uncorrected value, if the data are Gaussian.
    bias: Floats
    variance: Floats
    # What the data's fourth moments add to the mean squared error.
    excess_error: Floats
    # The squared Mahalanobis distance of each probe sample.
    distances: Floats
    log_determinant: float


def fit_nested(basis: "Basis", nest: NestedCuts, n_samples: int) -> NestedFit:
    n_features, dof = len(nest.order), n_samples - 1
    inner, outer = nest.lengths, n_features - nest.lengths
    forward = ordered_cholesky(basis.correlation, nest.order)
    backward = ordered_cholesky(basis.correlation, nest.order[::-1])

    # The log-determinant of a k x k Wishart matrix is a sum of k independent log chi-squares.
    halves = (dof - np.arange(n_features)) / 2
    log_means, log_variances = (
        prefix_sums(scipy.special.digamma(halves) - np.log(dof / 2)),
        prefix_sums(scipy.special.polygamma(1, halves)),
    )
    bias = (log_means[inner] + log_means[outer] - log_means[-1]) / 2
    null_variance = (log_variances[-1] - log_variances[inner] - log_variances[outer]) / 4

    # Dependence adds the sum of squared canonical correlations over n, once chance is taken out of it.
    squared_correlations = _squared_canonical_sums(forward, backward, inner)
    beyond_chance = (squared_correlations - inner * outer / dof) / (1 - (n_features - 1) / dof)
    variance = null_variance + np.clip(beyond_chance, 0, squared_correlations) / dof

    uncorrected = prefix_information(forward, backward)[inner]
    log_determinant = 2 * np.log(forward.diagonal()).sum()
    if not len(basis.probe):
        return NestedFit(uncorrected, bias, variance, 0 * variance, np.zeros(0), log_determinant)

    inside, whole = _distances(forward, basis.probe.take(nest.order, axis=1), inner)
    outside, _ = _distances(backward, basis.probe.take(nest.order[::-1], axis=1), outer)
    # Half of inside + outside - whole is a sample's influence on eq. 34.
    excess_variance = (np.var(inside + outside - whole, axis=0) / 4 - squared_correlations) / n_samples
    # A log-determinant's bias is its mean fourth power of distance over -2n, up to a constant.
    fourth_powers = np.mean(whole**2 - inside**2 - outside**2, axis=0)
    excess_bias = (fourth_powers - 2 * inner * outer * dof / (n_samples + 1)) / (4 * n_samples)
    excess_error = np.maximum(excess_variance, 0) + excess_bias**2
    return NestedFit(uncorrected, bias, variance, excess_error, whole[:, 0], log_determinant)


def _squared_canonical_sums(forward: Floats, backward: Floats, lengths: Ints) -> Floats:
    # Entry (i, j) correlates feature i, whitened from the front, with feature j, whitened from the back.
    cross = scipy.linalg.blas.dtrsm(1.0, forward, np.array(backward[::-1, ::-1], order="F"), lower=1, overwrite_b=1)
    np.square(cross, out=cross)
    np.cumsum(cross, axis=0, out=cross)
    return np.array([cross[length - 1, length:].sum() if length else 0.0 for length in lengths])


def _distances(factor: Floats, probe: Floats, lengths: Ints) -> tuple[Floats, Floats]:
    """Squared Mahalanobis distances of each sample's first `lengths` features, and of all. It overwrites `probe`."""
    whitened = scipy.linalg.blas.dtrsm(1.0, factor, probe.T, lower=1, overwrite_b=1).T
    edges = np.unique([0, *lengths, len(factor)])
    sums = prefix_sums(np.add.reduceat(np.square(whitened, out=whitened), edges[:-1], axis=1))
    return sums[:, np.searchsorted(edges, lengths)], sums[:, -1:]
