"""Scale matrices for the components of a mixture: a full one, and one of low rank for many features."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy import linalg, sparse

from infocut.data import Array, Floats, Ints
from infocut.numerics.linalg import ordered_cholesky, prefix_sums

# Checked on the mixture twin of CIFAR-10, the built-in mixture of fields, and factor models.
_MOST_NEIGHBOURS = 32
_ROWS_FOR_EACH_RANK = 8
# In units of a feature's overall variance.
_VARIANCE_FLOOR = 1e-8
_BLOCK = 1024


@dataclass(frozen=True)
class FullScatter:
    matrix: Floats
    # Each counts for as much as shrinkage leaves of it.
    n_parameters: float

    @classmethod
    def fit(cls, rows: Array, count: float, *, neighbours: Ints) -> Self:
        """The scatter ``rows.T @ rows`` of `count` samples, shrunk towards a fit of each feature to its neighbours."""
        d = rows.shape[1]
        scatter = _VARIANCE_FLOOR * np.eye(d)
        for start in range(0, len(rows), 4 * _BLOCK):
            block = rows[start : start + 4 * _BLOCK].astype(np.float64)
            scatter += block.T @ block
        whitener = _local_whitener(scatter, count, neighbours)
        # As in Ledoit and Wolf (2004), trust the share of what the local fit leaves that is not sampling noise.
        n_distant = d * (d + 1) / 2 - whitener.nnz
        unexplained = np.sum((whitener @ (whitener @ scatter).T - np.eye(d)) ** 2)
        trust = max(0, 1 - 2 * n_distant / count / max(unexplained, 1e-12))
        root = linalg.lapack.dtrtri(whitener.toarray(), lower=True)[0]
        return cls(trust * scatter + (1 - trust) * (root @ root.T), whitener.nnz + trust * n_distant)

    def distances(self, rows: Array, mean: Array, order: Ints, lengths: Ints) -> tuple[Floats, Floats]:
        """Squared Mahalanobis distances and log determinants on prefixes of `order`, which `rows` and `mean` are in."""
        factor = ordered_cholesky(self.matrix, order)
        whitener = linalg.lapack.dtrtri(factor, lower=True)[0].astype(np.float32)
        prefixes = np.greater.outer(lengths, np.arange(len(order))).astype(np.float32)
        distances = np.empty((len(lengths), len(rows)))
        for start in range(0, len(rows), _BLOCK):
            centred = (rows[start : start + _BLOCK] - mean).T
            white = linalg.blas.strmm(1, whitener, centred, lower=True, overwrite_b=True)
            distances[:, start : start + _BLOCK] = prefixes @ np.square(white, out=white)
        return distances, prefix_sums(2 * np.log(factor.diagonal()))[lengths]

    def draw(self, n: int, generator: np.random.Generator) -> Floats:
        return generator.standard_normal((n, len(self.matrix))) @ np.linalg.cholesky(self.matrix).T


@dataclass(frozen=True)
class LowRankScatter:
    """The matrix ``diag(noise) + loadings @ loadings.T``."""

    noise: Floats
    loadings: Array

    @property
    def n_parameters(self) -> float:
        return self.noise.size + self.loadings.size

    @classmethod
    def fit(cls, rows: Array, count: float, *, most_rank: int, generator: np.random.Generator) -> Self:
        """Factor analysis of the scatter ``rows.T @ rows`` of `count` samples."""
        d = rows.shape[1]
        variances = np.einsum("ij,ij->j", rows, rows, dtype=np.float64) + _VARIANCE_FLOOR
        noise, rank = variances, max(1, min(most_rank, int(count) // _ROWS_FOR_EACH_RANK))
        # The second round weighs the features by the noise that the first one left.
        for _ in range(2):
            spreads = np.sqrt(noise).astype(np.float32)
            axes = leading_axes(rows / spreads, rank, generator)
            # A tenth above the strength that noise alone reaches (Marchenko and Pastur).
            is_signal = np.square(axes).sum(axis=0) > 1.1 * (1 + math.sqrt(d / count)) ** 2
            loadings = axes[:, is_signal] * spreads[:, None]
            noise = np.maximum(variances - np.square(loadings).sum(axis=1), 1e-4 * variances)
        # New rows lie farther from the axes than the rows that chose them.
        return cls(noise / (1 - is_signal.sum() / (count + 1)) ** 2, loadings)

    def distances(self, rows: Array, mean: Array, order: Ints, lengths: Ints) -> tuple[Floats, Floats]:
        """The same as `FullScatter.distances`, by Woodbury's identity, whose sums grow from one prefix to the next."""
        rank = self.loadings.shape[1]
        gram, projections, norms = np.eye(rank), np.zeros((len(rows), rank)), np.zeros(len(rows))
        distances = np.empty((len(lengths), len(rows)))
        log_determinants = prefix_sums(np.log(self.noise[order]))[lengths]
        for index, (first, last) in enumerate(zip([0, *lengths], lengths, strict=False)):
            for start in range(first, last, _BLOCK):
                span = slice(start, min(start + _BLOCK, last))
                spreads = np.sqrt(self.noise[order[span]])
                white, loadings = (rows[:, span] - mean[span]) / spreads, self.loadings[order[span]] / spreads[:, None]
                gram += loadings.T @ loadings
                projections += white @ loadings
                norms += np.einsum("ij,ij->i", white, white)
            factor = np.linalg.cholesky(gram)
            distances[index] = norms - np.square(projections @ np.linalg.inv(factor).T).sum(axis=1)
            log_determinants[index] += 2 * np.log(factor.diagonal()).sum()
        return distances, log_determinants

    def draw(self, n: int, generator: np.random.Generator) -> Floats:
        shared = generator.standard_normal((n, self.loadings.shape[1])) @ self.loadings.T
        return shared + np.sqrt(self.noise) * generator.standard_normal(shared.shape)


def leading_axes(rows: Array, rank: int, generator: np.random.Generator) -> Array:
    """The leading eigenvectors of ``rows.T @ rows`` as columns, each times the root of its eigenvalue."""
    basis = generator.standard_normal((len(rows), min(rank + 8, *rows.shape)), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(rows @ (rows.T @ basis))[0]
    spanned = rows.T @ basis
    return spanned @ np.linalg.eigh(spanned.T @ spanned)[1][:, : -rank - 1 : -1]


def earlier_neighbours(positions: Array) -> Ints:
    """For each feature, the earlier ones that lie nearest on the grid, nearest first. Gaps hold later features."""
    distances = scipy.spatial.distance.cdist(positions, positions)
    distances[np.triu_indices(len(positions))] = np.inf
    return np.argsort(distances, axis=1, kind="stable")[:, : min(_MOST_NEIGHBOURS, len(positions) - 1)]


def _local_whitener(scatter: Floats, count: float, neighbours: Ints) -> sparse.csr_array:
    """The inverse Cholesky factor if each feature depends on its nearest earlier ones only (Vecchia, 1988)."""
    d = len(scatter)
    own = np.arange(d)[:, None]

    def factors(n_neighbours: int) -> tuple[Floats, Ints, Array]:
        members = np.hstack([neighbours[:, :n_neighbours], own])
        is_real = np.hstack([members[:, :-1] < own, np.ones((d, 1), bool)])
        blocks = scatter[members[:, :, None], members[:, None]]
        blocks = np.where(is_real[:, :, None] & is_real[:, None], blocks, np.eye(n_neighbours + 1))
        return np.linalg.cholesky(blocks), members, is_real

    # Akaike's corrected criterion picks one number of neighbours for all features.
    sizes = np.arange(min(neighbours.shape[1], int(count) // 4) + 1)
    residuals = np.cumsum(factors(sizes[-1])[0][:, -1, ::-1] ** 2, axis=1)[:, ::-1]
    factor, members, is_real = factors(int(np.argmin(np.log(residuals).mean(axis=0) + 2 * sizes / (count - sizes))))
    weights = np.linalg.solve(factor.transpose(0, 2, 1), np.eye(factor.shape[1])[None, :, -1:])[..., 0]
    return sparse.csr_array((weights[is_real], (is_real.nonzero()[0], members[is_real])), shape=(d, d))
