"""What a column adds to a whole set of others, by a test on the residuals of a regression.

The target and the column's curves are both regressed on curves of the set. If the two are independent given the set,
each product of their residuals has mean 0, and the regressions' errors enter only as their own product (Shah and
Peters, Ann. Stat. 48, 1514, 2020). The p-value needs no resampling, so it can be far below 1 / columns.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np
import scipy

from infocut.data import Array, Bools, Floats, Ints
from infocut.numerics.smoothing import summing, waves
from infocut.selection._curves import Curves, gram_schmidt

# Regressors for one column and for all, and the multiplications that one regression may take.
_MOST_WIDTH, _MOST_REGRESSORS, _MOST_WORK = 16, 200, 5e8
_LEAST_ROWS_KEPT, _MOST_UNITS = 5000, 2000
_MOST_TARGET_CURVES, _MOST_LEADING, _MOST_PARTNERS, _MOST_PRODUCTS = 20, 3, 8, 8
# Each family of products gets this share of the test's level. Straight lines get most, and so lose little power.
_LINES, _BENDS, _CURVES, _SPREAD, _PRODUCTS = 0.85, 0.05, 0.04, 0.02, 0.04
# A sum's variance is at least this share of what independence predicts. Rare events that never met would put it at 0.
_FLOOR = 0.9
_BEYOND_DOUBT = 1e-20


@dataclass(frozen=True)
class Gain:
    """`nats` is the MI of Gaussians with the same partial correlations, less what chance gives."""

    nats: float = 0.0
    pvalue: float = 1.0


@dataclass(frozen=True)
class UsedRows:
    """The rows that a regression may use, in the order in which it takes them, and what goes with each."""

    rows: Ints
    weights: Floats | None = None
    groups: Ints | None = None
    # Whether a row with a gap in what is given is left out.
    drops_gaps: bool = False


class Regression:
    """A target on curves of each given column, on those products of two that it needs, and on curves of its fits.

    The last follow a link, such as a class's chance that saturates.

    Attributes
    ----------
    rows : those that it uses
    directions : orthonormal, and spanning all that is taken out
    residuals : what is left of the target's curves, orthonormal
    """

    def __init__(self, target: Curves, given: Sequence[Curves], design: UsedRows) -> None:
        self._target, self._given = target, given
        lost = [target.gaps, *(each.gaps for each in given if design.drops_gaps)]
        rows = design.rows[~np.any(lost, axis=0)[design.rows]]
        width = int(np.clip(min(len(rows) / 5, _MOST_REGRESSORS) / max(len(given), 1), 1, _MOST_WIDTH))
        self.rows = rows = np.sort(rows[: max(_LEAST_ROWS_KEPT, int(_MOST_WORK / (1 + width * len(given)) ** 2))])
        self._width = width
        self._roots = np.ones((len(rows), 1)) if design.weights is None else np.sqrt(design.weights[rows, None])
        units = np.arange(len(rows))
        self._n_groups = math.inf
        if design.groups is not None:
            labels, units = np.unique(design.groups[rows], return_inverse=True)
            self._n_groups = len(labels)
        self._by_unit = summing(units % _MOST_UNITS) if len(rows) > min(self._n_groups, _MOST_UNITS) else None
        self.directions = self.residuals = np.zeros((len(rows), 0))
        self._partners = list(range(min(len(given), _MOST_PARTNERS)))
        regressors = [each.regressors(rows, width) for each in given]
        self._take_out([np.ones((len(rows), 1)), *(each[:, :1] for each in regressors)])
        lines = self.directions
        self._take_out([each[:, 1:] for each in regressors])
        responses = self._responses()
        if len(given) > 1 and responses.size and self._n_free > 50:
            self._take_out(list(self._products(responses)))
            self._take_out([*self._links(responses, lines, 1), *self._links(responses, self.directions, _MOST_LEADING)])
        if self._n_free > 3:
            self.residuals = self._new_directions(responses if target.is_discrete else self._shapes(responses))[0]

    def besides(self, others: Sequence[Curves]) -> "Regression":
        """With these taken out too, on the same rows. It costs a small part of a new regression."""
        wider = copy.copy(self)
        wider._take_out([each.regressors(self.rows, min(self._width, self._n_free // 50 + 1)) for each in others])
        wider.residuals = wider._new_directions(self.residuals)[0]
        return wider

    def decides(self, column: Curves) -> bool:
        """Whether next to nothing is left of the column in most rows."""
        left = self._left_of(self._roots * self.coarse(column)[:, :1])
        return bool(left.size and np.median(np.abs(left)) < 0.01)

    @property
    def _n_free(self) -> int:
        return len(self.rows) - self.directions.shape[1]

    @property
    def leading(self) -> Floats:
        """The residuals that products of two columns are tested against."""
        return self.residuals[:, : _MOST_LEADING if self._target.is_discrete else 1]

    def coarse(self, column: Curves) -> Array:
        return column.values.take(self.rows, 0)[:, : column.n_coarse]

    @cached_property
    def modifiers(self) -> list[Array]:
        """Curves of the given columns that may turn another's effect."""
        return [self.coarse(self._given[i]) for i in self._partners]

    def _left_of(self, values: Floats) -> Floats:
        return values - self.directions @ (self.directions.T @ values)

    def _new_directions(self, values: Floats) -> tuple[Floats, Bools]:
        left = self._left_of(values)
        mixing, is_new = gram_schmidt(left, np.einsum("ij,ij->j", values, values))
        return left @ mixing[:, is_new], is_new

    def _take_out(self, blocks: list[Array]) -> None:
        if blocks:
            added = self._new_directions(self._roots * np.hstack(blocks))[0]
            self.directions = np.hstack([self.directions, added])

    def _responses(self) -> Floats:
        """A class's curves. For numbers, the values or their normal scores: whichever the regression follows better."""
        target = self._target
        if target.is_discrete or not len(self.rows):
            return self._roots * target.values[self.rows, :_MOST_TARGET_CURVES]
        forms = self._roots * np.hstack([target.values[self.rows, :1], target.line[self.rows]])
        misses = np.abs(self._left_of(forms)).mean(axis=0) / (np.abs(forms - forms.mean(axis=0)).mean(axis=0) + 1e-300)
        return forms[:, [misses.argmin()]]

    def _products(self, responses: Floats) -> Iterator[Floats]:
        given = self._given
        owners = np.repeat(np.arange(len(given)), [each.n_coarse for each in given])
        coarse = np.hstack([self.coarse(each) for each in given])
        left = self._new_directions(responses[:, :_MOST_LEADING])[0]
        for i, j, score in best_pairs(coarse, owners, self._roots * left, _MOST_PRODUCTS):
            if score > 6 + 2 * math.log(len(owners) ** 2 / 2):
                self._partners += [each for each in (i, j) if each not in self._partners]
                yield _outer(self.coarse(given[i]), self.coarse(given[j]))
                yield _outer(given[i].line[self.rows], given[j].line[self.rows])

    def _links(self, responses: Floats, directions: Floats, most: int) -> Iterator[Floats]:
        fits = directions[:, 1:] @ (directions[:, 1:].T @ responses)
        axes = np.linalg.eigh(fits.T @ fits)[1][:, ::-1][:, :most]
        for fit in (fits @ axes / self._roots).T:
            yield waves(_places(fit), min(8, self._n_free // 40))

    def _shapes(self, responses: Floats) -> Floats:
        """The normal score of a number's residual, which no outlier can rule, and its size."""
        left = self._left_of(responses) / self._roots
        if left.std() < 1e-4 * (responses / self._roots).std():
            return left[:, :0]
        scores = scipy.special.ndtri(_places(left[:, 0]))
        return self._roots * np.column_stack([scores, np.abs(scores)])

    def gain(self, column: Curves) -> Gain:
        """A weighted Bonferroni test over families of products: lines, bends, all curves, and products of two."""
        own = column.values.take(self.rows, 0)
        blocks = [own, *(_outer(own[:, : column.n_coarse], each) for each in self.modifiers)]
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        if not (self.residuals.size and own.size and self._n_free > 3):
            return Gain()
        # With few rows, more curves than these would use up the residual.
        most = max(1, self._n_free // 3)
        terms, is_new = self._new_directions(self._roots * np.hstack(blocks)[:, :most])
        owners, orders = owners[:most][is_new], np.flatnonzero(is_new)
        if not len(owners):
            return Gain()
        correlations = terms.T @ self.residuals
        families = list(self._families(column, owners, orders))
        total = sum(share for share, _, _ in families)
        # The least variances give each family's least p-value, so most need no more work.
        scores = self._scores(correlations, _FLOOR)
        least = [_tail(scores[np.ix_(a, b)], 1) / share for share, a, b in families]
        pvalue = 1 / total
        for bound, (share, a, b) in sorted(zip(least, families, strict=True), key=itemgetter(0)):
            if bound < pvalue and pvalue > _BEYOND_DOUBT:
                pvalue = min(
                    pvalue, self._pvalue(terms[:, a], self.residuals[:, b], correlations[np.ix_(a, b)]) / share
                )
        return Gain(self._nats(correlations, scores, [np.outer(a, b) for _, a, b in families]), pvalue * total)

    def _families(self, column: Curves, owners: Ints, orders: Ints) -> Iterator[tuple[float, Bools, Bools]]:
        """Each one's share of the level, and which terms and residuals it pairs."""
        target, places = self._target, np.arange(self.residuals.shape[1])
        is_main = places < (len(places) if target.is_discrete else 1)
        is_own = owners == 0
        # The first of several labels is no line.
        is_line = is_own & ((orders < 1) | column.is_nominal)
        families = [
            (_LINES, is_line, (places < 1) | target.is_nominal),
            (_BENDS, is_own & ((orders < 3) | column.is_nominal), is_main),
            (_CURVES, is_own, is_main),
            (_SPREAD, is_line if target.is_discrete else is_own & (orders < 2), is_main == target.is_discrete),
        ]
        partners = np.unique(owners[~is_own])
        families += [(_PRODUCTS / len(partners), owners == each, places < self.leading.shape[1]) for each in partners]
        return ((share, a, b) for share, a, b in families if a.any() and b.any())

    def _scores(self, correlations: Floats, inflation: Floats | float) -> Floats:
        """Squared normal deviates, by way of Student's t."""
        squares = np.minimum(correlations**2, 1 - 1e-12)
        freedom = max(min(self._n_free, self._n_groups) - 1, 0.5)
        return (freedom - 0.5) * np.log1p(squares / (1 - squares) * (self._n_free - 1) / inflation / freedom)

    def _pvalue(self, terms: Floats, residuals: Floats, correlations: Floats) -> float:
        """With each product's variance, and their correlations, as the independent units show them."""
        by_unit = _outer(terms, residuals) if self._by_unit is None else self._by_unit @ _outer(terms, residuals)
        by_unit -= by_unit.mean(axis=0)
        variances, n_units = np.einsum("ua,ua->a", by_unit, by_unit), max(len(by_unit), 2)
        # Gaussians would give (1 + r^2) / n. Uneven noise, weights and groups give more.
        inflation = variances * len(terms) * n_units / (n_units - 1) / (1 + correlations.ravel() ** 2)
        by_unit /= np.sqrt(variances + 1e-300)
        own = np.einsum("ua,ua->u", by_unit, by_unit)
        overlap = (np.sum((by_unit.T @ by_unit) ** 2) - own @ own) / len(variances) * n_units / (n_units - 1)
        return _tail(self._scores(correlations.ravel(), np.maximum(inflation, _FLOOR)), max(overlap, 1))

    def _nats(self, correlations: Floats, scores: Floats, families: list[Bools]) -> float:
        """Of the first family, and of each later one that adds clearly more than chance."""
        used = families[0].copy()
        for family in families[1:]:
            added = family & ~used
            used |= added & (scores[added].sum() > added.sum() + 3 * math.sqrt(2 * added.sum()))
        canonical = np.linalg.svd(correlations * used, compute_uv=False)[: None if self._target.is_discrete else 1]
        return float(-np.log1p(-np.minimum(canonical**2, 1 - 1e-9)).sum() - used.sum() / self._n_free) / 2


def best_pairs(curves: Array, owners: Ints, residuals: Floats, count: int) -> list[tuple[int, int, float]]:
    """The pairs of owners whose curves' product goes most clearly with a residual, and its squared normal deviate."""
    scores = np.zeros((len(owners),) * 2, curves.dtype)
    squares = curves**2
    for residual in residuals.T.astype(curves.dtype)[:, :, None]:
        variances = np.maximum(squares.T @ (residual**2 * squares), _FLOOR * np.sum(residual**2))
        np.maximum(scores, (curves.T @ (residual * curves)) ** 2 / (variances + 1e-30), out=scores)
    scores *= owners[:, None] < owners
    pairs: list[tuple[int, int, float]] = []
    while len(pairs) < count and scores.max(initial=0) > 0:
        i, j = np.unravel_index(scores.argmax(), scores.shape)
        pairs.append((int(owners[i]), int(owners[j]), float(scores[i, j])))
        scores[np.ix_(owners == owners[i], owners == owners[j])] = 0
    return pairs


def _tail(scores: Floats, overlap: float) -> float:
    """The chance of so large a sum of squared deviates, each of which stands for `overlap` (Satterthwaite, 1946)."""
    return float(scipy.special.chdtrc(scores.size / overlap, scores.sum() / overlap))


def _outer(first: Array, second: Array) -> Floats:
    return (first[:, :, None] * second[:, None]).reshape(len(first), first.shape[1] * second.shape[1])


def _places(values: Floats) -> Floats:
    """Between 0 and 1. Values that differ only by rounding error share a place."""
    _, ranks, counts = np.unique((values / (values.std() + 1e-300)).round(6), return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[ranks]
