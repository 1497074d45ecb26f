"""`MultivariateNormal`."""

import math
from typing import Any, Self

import numpy as np
from scipy import linalg

from infocut.data import Bools, Floats, as_samples
from infocut.models._gaussian.basis import choose_basis
from infocut.models._gaussian.moments import Moments, measure_moments
from infocut.numerics.linalg import ordered_cholesky, prefix_sums
from infocut.numerics.nesting import group_nested
from infocut.runtime import Seed, as_seed


class MultivariateNormal:
    """The Gaussian with the samples' mean m and covariance C, as a `MarginalModel`.

    ln p(x) = -(x - m)' inv(C) (x - m) / 2 - ln det(2 pi C) / 2.
    A marginal keeps its own rows of m and C. Constant and redundant features are left out of every density. The
    fit takes one pass, in memory that does not grow with the samples.
    """

    streams = True

    def fit(self, samples: Any, *, rng: Seed = 0, held_out: Any = None) -> Self:
        samples = as_samples(samples)
        return self._with_moments(measure_moments(samples), samples.shape)

    def _with_moments(self, moments: Moments, shape: tuple[int, ...]) -> Self:
        self._shape = shape
        self._basis = choose_basis(moments)
        return self

    def log_marginals(self, samples: Any, masks: Bools) -> Floats:
        basis, logs = self._basis, np.zeros((len(masks), len(samples)))
        scores = (np.reshape(samples, (len(samples), -1)) - basis.mean)[:, basis.kept] / basis.deviations
        for nested in group_nested(masks[:, basis.kept]):
            factor = ordered_cholesky(basis.correlation, nested.order)
            white = linalg.solve_triangular(factor, scores[:, nested.order].T, lower=True).T
            widths = math.sqrt(2 * math.pi) * factor.diagonal() * basis.deviations[nested.order]
            logs[nested.members] = -prefix_sums(white**2 / 2 + np.log(widths))[:, nested.lengths].T
        return logs

    def sample(self, n_samples: int, *, rng: Seed = 0) -> Floats:
        basis, draws = self._basis, np.tile(self._basis.mean, (n_samples, 1))
        noise = np.random.default_rng(as_seed(rng)).standard_normal((n_samples, len(basis.kept)))
        scores = noise @ linalg.cholesky(basis.correlation)
        draws[:, basis.kept] += scores * basis.deviations
        draws[:, basis.redundant] += scores @ basis.coefficients * basis.redundant_deviations
        return draws.reshape(n_samples, *self._shape)
