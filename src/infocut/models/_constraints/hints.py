"""What the constraints say of each feature, given those before it in one order."""

import numpy as np
from scipy import linalg

from infocut.data import Array, Ints
from infocut.models._constraints.search import Constraints

N_HINTS = 4
# An exact parity calls for large logits, which training reaches sooner from a large input.
_PARITY_SIZE = 2.0
# A parity says nothing of a feature that so many more of its bits follow.
_MOST_FOLLOWING = 8
# A total's precision, beside 1 for a standardised site; and the least variance by which its hint is divided.
_FIRMNESS, _LEAST_VARIANCE = 1e6, 1e-3


class Hints:
    """Four numbers for each feature.

    1. The sign that a parity ending there calls for, times how surely it holds.
    2. The same for the last few bits together, of the parity that is nearest its end. That matters if they are biased.
    3. The feature's standardised mean, if the sites were Gaussian and independent but for the totals.
    4. The same with unit variance, since it is faint until few sites are left.
    """

    def __init__(self, constraints: Constraints, order: Ints, values: Array) -> None:
        """`values` are those of some training rows, of shape (features, rows)."""
        self._constraints = constraints
        self._place_checks(order, values)
        n_features = len(order)
        self._slopes = np.zeros((n_features, n_features * bool(len(constraints.totals))), np.float32)
        if len(constraints.totals):
            basis = linalg.orth((constraints.totals * constraints.spreads)[:, order[::-1]].T)
            # Column k of the precision's factor ties the kth feature from the end to those before it.
            factor = linalg.cholesky(np.eye(n_features) + _FIRMNESS * basis @ basis.T, lower=True)
            self._slopes[np.ix_(order[::-1], order[::-1])] = -np.tril(factor, -1).T / factor.diagonal()[:, None]
        self._gains = (self._expected(values, slice(None)).var(axis=1, keepdims=True) + _LEAST_VARIANCE) ** -0.5

    def _place_checks(self, order: Ints, values: Array) -> None:
        """In echelon form each parity ends at a feature of its own."""
        from infocut.models._constraints.elimination import eliminate

        checks = self._constraints.checks.copy()
        eliminate(checks, order[::-1].copy())
        biases = self._signed(checks, values).mean(axis=1)
        places = np.argsort(order)
        self._checks = np.zeros((2, len(order), len(order)), np.uint8)
        self._signs = np.zeros((2, len(order), 1), np.float32)
        members = [order[own > 0][::-1] for own in checks[:, order]]
        for n_following in reversed(range(_MOST_FOLLOWING)):
            for check, bias, sites in zip(checks, biases, members, strict=True):
                for site in sites[:-1][n_following : n_following + 1]:
                    self._checks[min(n_following, 1), site] = check * (places < places[site])
                    self._signs[min(n_following, 1), site] = _PARITY_SIZE * bias

    def of(self, values: Array, some: slice) -> Array:
        """Shape (hints, some features, rows)."""
        expected = self._expected(values, some)
        pairs = zip(self._signs[:, some], self._checks[:, some], strict=True)
        parities = [signs * self._signed(checks, values) for signs, checks in pairs]
        return np.array([*parities, expected, expected * self._gains[some]]).clip(-6, 6)

    def _signed(self, checks: Array, values: Array) -> Array:
        from infocut.models._constraints.elimination import product

        bits = np.ascontiguousarray(values == self._constraints.tops[:, None]).view(np.uint8)
        return 1 - 2 * product(checks, bits).astype(np.float32)

    def _expected(self, values: Array, some: slice) -> Array:
        found = self._constraints
        scores = (values - found.means[:, None]) / (found.spreads[:, None] + 1e-12)
        return self._slopes[some] @ scores[: self._slopes.shape[1]].astype(np.float32)
