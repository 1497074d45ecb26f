"""What the constraints say of each feature, given those before it in one order."""

import numpy as np
from scipy import linalg

from infocut.data import Array, Ints
from infocut.models._constraints.search import Constraints

N_HINTS = 3
# An exact parity calls for large logits, which training reaches sooner from a large input.
_PARITY_SIZE = 2.0
# A total's precision, beside 1 for a standardised site; and the least variance by which its hint is divided.
_FIRMNESS, _LEAST_VARIANCE = 1e6, 1e-3


class Hints:
    """Three numbers for each feature.

    The first is the sign that a parity ending there calls for, times how surely it holds. The second is the feature's
    standardised mean, if the sites were Gaussian and independent but for the totals. That is faint until few sites are
    left, so the third is the same with unit variance.
    """

    def __init__(self, constraints: Constraints, order: Ints, values: Array) -> None:
        """`values` are those of some training rows, of shape (features, rows)."""
        from infocut.models._constraints.elimination import eliminate

        self._constraints = constraints
        n_features = len(order)
        checks = constraints.checks.copy()
        pivots = eliminate(checks, order[::-1].copy())
        ends = order[::-1][pivots >= 0]
        self._checks = np.zeros((n_features, n_features), np.uint8)
        self._checks[ends] = checks[pivots[pivots >= 0]]
        self._signs = np.zeros((n_features, 1), np.float32)
        self._signs[ends] = _PARITY_SIZE * self._signed(self._checks[ends], values).mean(axis=1, keepdims=True)
        self._checks[ends, ends] = 0

        self._slopes = np.zeros((n_features, n_features * bool(len(constraints.totals))), np.float32)
        if len(constraints.totals):
            basis = linalg.orth((constraints.totals * constraints.spreads)[:, order[::-1]].T)
            # Column k of the precision's factor ties the kth feature from the end to those before it.
            factor = linalg.cholesky(np.eye(n_features) + _FIRMNESS * basis @ basis.T, lower=True)
            self._slopes[np.ix_(order[::-1], order[::-1])] = -np.tril(factor, -1).T / factor.diagonal()[:, None]
        self._gains = (self._expected(values, slice(None)).var(axis=1, keepdims=True) + _LEAST_VARIANCE) ** -0.5

    def of(self, values: Array, some: slice) -> Array:
        """Shape (hints, some features, rows)."""
        expected = self._expected(values, some)
        signs = self._signs[some] * self._signed(self._checks[some], values)
        return np.array([signs, expected, expected * self._gains[some]]).clip(-6, 6)

    def _signed(self, checks: Array, values: Array) -> Array:
        from infocut.models._constraints.elimination import product

        bits = np.ascontiguousarray(values == self._constraints.tops[:, None]).view(np.uint8)
        return 1 - 2 * product(checks, bits).astype(np.float32)

    def _expected(self, values: Array, some: slice) -> Array:
        found = self._constraints
        scores = (values - found.means[:, None]) / (found.spreads[:, None] + 1e-12)
        return self._slopes[some] @ scores[: self._slopes.shape[1]].astype(np.float32)
