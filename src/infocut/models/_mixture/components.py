"""A mixture of Gaussian or Student-t components, with labels, whose marginals have closed forms."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from infocut.data import Bools, Floats, Ints
from infocut.numerics.student import log_student

# Up to here, one product with all squares and cross terms serves every component at once.
_MOST_EXPANDED_DIMENSIONS = 16
_VARIANCE_FLOOR = 1e-9


@dataclass(frozen=True, eq=False)
class MixedRows:
    """Samples along the last axis: continuous `values`, and integer `labels` with `n_levels` for each row of them."""

    values: Floats
    labels: Ints
    n_levels: Ints

    def __len__(self) -> int:
        return self.values.shape[1]

    @cached_property
    def indicators(self) -> list[sparse.csr_array]:
        ones, samples = np.ones(len(self)), np.arange(len(self))
        shapes = [(n_levels, len(self)) for n_levels in self.n_levels]
        return [sparse.csr_array((ones, (row, samples)), shape) for row, shape in zip(self.labels, shapes, strict=True)]

    @cached_property
    def _products(self) -> tuple[Ints, Ints, Floats] | None:
        if len(self.values) > _MOST_EXPANDED_DIMENSIONS:
            return None
        padded = np.vstack([self.values, np.ones(len(self))])
        first, second = np.triu_indices(len(padded))
        return first, second, padded[first] * padded[second]

    def distances(self, means: Floats, whiteners: Floats) -> Floats:
        """Squared Mahalanobis distances, of shape (components, samples)."""
        if self._products is None:
            whitened = (w @ self.values - (w @ mean)[:, None] for mean, w in zip(means, whiteners, strict=True))
            return np.array([np.einsum("ij,ij->j", each, each) for each in whitened])
        first, second, products = self._products
        affine = np.concatenate([whiteners, -whiteners @ means[..., None]], axis=2)
        forms = (affine.transpose(0, 2, 1) @ affine)[:, first, second] * np.where(first == second, 1, 2)
        return np.maximum(forms @ products, 0)

    def moments(self, weights: Floats) -> Floats:
        """Weighted sums of the outer product of [values, 1], of shape (components, d + 1, d + 1)."""
        if self._products is None:
            padded = np.vstack([self.values, np.ones(len(self))])
            return np.array([(rooted := padded * np.sqrt(row)) @ rooted.T for row in weights])
        first, second, products = self._products
        sums = np.empty((len(weights), len(self.values) + 1, len(self.values) + 1))
        sums[:, first, second] = sums[:, second, first] = weights @ products.T
        return sums


@dataclass(frozen=True)
class Components:
    log_shares: Floats
    means: Floats
    scales: Floats
    # For each row of labels, log chances of shape (components, levels).
    log_chances: list[Floats]
    # Degrees of freedom: infinite for Gaussians.
    dof: float

    def expect(self, rows: MixedRows) -> tuple[Floats, Floats, Floats]:
        """Each sample's log density, each component's share of it, and its squared distance from each."""
        d, factors = self.means.shape[1], np.linalg.cholesky(self.scales)
        distances = rows.distances(self.means, np.linalg.inv(factors))
        constants = self.log_shares - np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
        logs = log_student(distances, d, self.dof)
        logs += constants[:, None]
        for chances, labels in zip(self.log_chances, rows.labels, strict=True):
            logs += chances[:, labels]
        largest = logs.max(axis=0)
        logs -= largest
        # The floor keeps shares out of the slow denormal range.
        shares = np.exp(np.maximum(logs, -60, out=logs), out=logs)
        total = shares.sum(axis=0)
        shares /= total
        return largest + np.log(total), shares, distances

    def marginal(self, values: Bools, labels: Bools) -> "Components":
        """Of some rows of the values and of the labels."""
        chances, scales = list(itertools.compress(self.log_chances, labels)), self.scales[:, values][:, :, values]
        return Components(self.log_shares, self.means[:, values], scales, chances, self.dof)


def maximise(rows: MixedRows, shares: Floats, distances: Floats | None, dof: float) -> Components:
    """EM's second step. Components that have lost their samples are dropped."""
    d = len(rows.values)
    sizes = shares.sum(axis=1)
    alive = sizes >= min(2, sizes.max())
    shares, sizes = shares[alive], sizes[alive]
    is_heavy = distances is not None and not math.isinf(dof)
    sums = rows.moments(shares * (dof + d) / (dof + distances[alive]) if is_heavy else shares)  # type: ignore[index]
    mass = sums[:, -1, -1, None]
    means = sums[:, -1, :-1] / mass
    scales = sums[:, :-1, :-1] / mass[..., None] - means[:, :, None] * means[:, None, :]
    # Leaning towards the pooled scale keeps small components from collapsing.
    trust = (sizes / (sizes + d / 2))[:, None, None]
    scales = trust * scales + (1 - trust) * np.average(scales, axis=0, weights=sizes) + _VARIANCE_FLOOR * np.eye(d)
    log_chances = []
    for indicator in rows.indicators:
        # Half a sample, spread like the labels overall, keeps every chance above 0.
        overall = (indicator.sum(axis=1) + 0.5) / (len(rows) + 0.5 * indicator.shape[0])
        log_chances.append(np.log(((indicator @ shares.T).T + 0.5 * overall) / (sizes[:, None] + 0.5)))
    return Components(np.log(sizes / sizes.sum()), means, scales, log_chances, dof)
