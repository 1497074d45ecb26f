"""What a condition explains: a regression on many curves of it, as a projection that any variable can share."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from infocut.data import Floats, Ints, Variable, joint_codes

# Tuned on the nulls of the benchmark conditional-tests.
_MOST_WAVES, _MOST_CURVES, _N_BUMPS, _MOST_INDICATORS = 32, 400, 60, 150
_MOST_VALUES = 40_000_000
_N_ROUNDS = 10
# A direction is taken out whole once the fit expects this much signal in it, in units of the noise. A ridge would leave
# part of the signal in both variables, where it looks like dependence.
_LEAST_SIGNAL = 0.15


def mid_ranks(ranks: Ints) -> Floats:
    """Each value's place between 0 and 1."""
    counts = np.bincount(ranks)
    return ((np.cumsum(counts) - counts / 2) / len(ranks))[ranks]


def standardised(values: Floats) -> Floats:
    centred = values - values[0].astype(np.float64)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
    centred -= centred.mean(axis=0)
    return centred / np.maximum(centred.std(axis=0), 1e-300)


def waves(places: Floats, count: int) -> Floats:
    return np.cos(np.pi * np.outer(places, np.arange(1, count + 1)))


def summing(codes: Ints) -> "scipy.sparse.csr_array":
    """The matrix that adds up the rows of each code."""
    return scipy.sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


@dataclass(frozen=True)
class Projection:
    """Takes out each stratum's mean, and then some directions."""

    strata: Ints
    weights: Floats
    # Orthonormal under the weights.
    directions: Floats

    @classmethod
    def onto(cls, curves: Floats, strata: Ints, weights: Floats) -> "Projection":
        centred = cls(strata, weights, curves[:, :0]).residuals(curves)
        centred /= np.maximum(np.sqrt(weights @ curves**2), 1e-300)
        sizes, rotation = np.linalg.eigh(centred.T @ (weights[:, None] * centred))
        return cls(strata, weights, centred @ (rotation[:, sizes > 1e-11] / np.sqrt(sizes[sizes > 1e-11])))

    @property
    def n_free(self) -> int:
        return int(self.strata.max()) + 1 + self.directions.shape[1]

    def residuals(self, values: Floats) -> Floats:
        totals = np.bincount(self.strata, self.weights)[:, None]
        weighted = self.weights[:, None] * values
        means = (summing(self.strata) @ weighted if len(totals) > 1 else weighted.sum(axis=0)) / totals
        return values - means[self.strata] - self.directions @ (self.directions.T @ weighted)

    def share_of_means(self, units: Ints) -> float:
        """How much of a random level for each unit of rows is taken out."""
        by_unit, totals = summing(units), np.bincount(units, self.weights)
        overlap = scipy.sparse.csr_array((self.weights, (units, self.strata)))
        in_strata = overlap.power(2) @ (1 / np.bincount(self.strata, self.weights))
        in_directions = np.sum((by_unit @ (self.weights[:, None] * self.directions)) ** 2, axis=1)
        return float((in_strata + in_directions).sum() / totals.sum())


class Smoother:
    """Blocks of curves of `given`, each with a strength set by the evidence for it (MacKay, Neural Comput. 4, 1992).

    `leading` are a few variables that will be explained. Their linear fits get curves of their own.
    """

    def __init__(self, given: Variable, weights: Floats, leading: Floats, n_units: int) -> None:
        self._weights, n_rows = weights, len(weights)
        columns = given.informative_columns()
        # Numbers that repeat may be the codes of labels.
        repeating = [j for j in columns if given.is_nominal[j] or given.n_distinct[j] <= n_units / 3]
        self._strata, absorbed = _strata(given, columns, repeating)
        ordered = [j for j in columns if j not in absorbed and not given.is_nominal[j]]
        indicators = [
            _indicators(given.ranks[j])
            for j in repeating
            if j not in absorbed and (given.is_nominal[j] or 2 < given.n_distinct[j] <= _MOST_INDICATORS)
        ]
        places = np.reshape([mid_ranks(given.ranks[j]) for j in ordered], (-1, n_rows)).T
        values, scores = standardised(given.values[:, ordered]), scipy.special.ndtri(places)
        lines = np.hstack([values, scores]) if len(ordered) <= min(n_units / 20, 20) else values
        is_short = lines.shape[1] <= n_units / 5
        self._fixed = Projection.onto(lines if is_short else lines[:, :0], self._strata, weights)
        blocks = indicators if is_short else [lines, *indicators]
        budget = int(min(_MOST_CURVES, _MOST_VALUES / n_rows))
        labels = [_indicators(given.ranks[j])[:, :8] for j in columns if j not in ordered]
        if ordered:
            blocks.extend(_curves(values, scores, places, leading - self._fixed.residuals(leading), budget, n_units))
        if (ordered or indicators) and len(columns) > 1:
            # In few dimensions there are rows enough for finer bumps too.
            sharpnesses = (2, 10) if len(ordered) <= 3 else (2,)
            blocks += [
                _bumps(np.hstack([scores, *labels]), min(_N_BUMPS * s // 2, 150, budget // 4), s) for s in sharpnesses
            ]
        self._owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        self._curves = self._fixed.residuals(np.hstack([lines[:, :0], *blocks]))
        self._gram = self._curves.T @ (weights[:, None] * self._curves)
        self._strengths = np.zeros(len(self._owners))

    def projection(self, targets: Floats) -> Projection:
        """One that serves these targets, and all that it was asked about before."""
        if not len(self._owners):
            return self._fixed
        self._strengths = np.maximum(self._strengths, self._evidence(self._fixed.residuals(targets)))
        scales = np.sqrt(self._strengths)
        signals, rotation = np.linalg.eigh(scales[:, None] * self._gram * scales)
        kept = np.flatnonzero(signals > max(_LEAST_SIGNAL, 1e-11 * signals[-1]))[::-1]
        kept = kept[: (len(targets) - self._fixed.n_free) // 2]
        directions = self._curves @ (scales[:, None] * rotation[:, kept] / np.sqrt(signals[kept]))
        return Projection(self._strata, self._weights, np.hstack([self._fixed.directions, directions]))

    def _evidence(self, targets: Floats) -> Floats:
        """For each curve, the variance of its coefficient over that of the noise."""
        totals, overlaps = self._weights @ targets**2, self._curves.T @ (self._weights[:, None] * targets)
        n_rows, sizes = len(targets) - self._fixed.n_free, np.bincount(self._owners, np.diag(self._gram))
        ceilings = 1e9 / np.maximum(sizes, 1e-9 * len(targets))
        strengths = 1e-8 * ceilings
        for _ in range(_N_ROUNDS):
            scales = np.sqrt(strengths[self._owners])[:, None]
            factor = scipy.linalg.cholesky(scales * self._gram * scales.T + np.eye(len(scales)), check_finite=False)
            inverse = scipy.linalg.lapack.dtrtri(factor)[0]
            coefficients = scales * (inverse @ (inverse.T @ (scales * overlaps)))
            noise = np.maximum(totals - np.sum(overlaps * coefficients, axis=0), 1e-12 * totals + 1e-300) / n_rows
            n_used = np.bincount(self._owners, 1 - np.sum(inverse**2, axis=1))
            energy = np.bincount(self._owners, np.mean(coefficients**2 / noise, axis=1))
            strengths = np.minimum(energy / np.maximum(n_used, 1e-9), ceilings)
        return strengths[self._owners]


def _strata(given: Variable, columns: list[int], repeating: list[int]) -> tuple[Ints, list[int]]:
    """Strata are exact and cheap: all the labels together if they leave enough rows, or else the one with the most."""
    n_rows = len(given.values)
    labels = [j for j in repeating if given.is_discrete[j] or given.n_distinct[j] > _MOST_INDICATORS]
    for chosen in (columns if repeating == columns else labels, labels):
        strata = joint_codes([given.ranks[j] for j in chosen], n_rows)
        if strata.max() < n_rows / 5:
            return strata, chosen
    largest = max(labels, key=given.n_distinct.__getitem__, default=None)
    return (np.zeros(n_rows, np.int64), []) if largest is None else (given.ranks[largest], [largest])


def _indicators(ranks: Ints) -> Floats:
    commonest = np.argsort(-np.bincount(ranks), kind="stable")[: min(_MOST_INDICATORS, _MOST_VALUES // len(ranks))]
    return np.equal.outer(ranks, commonest).astype(np.float64)


def _curves(
    values: Floats, scores: Floats, places: Floats, fits: Floats, budget: int, n_units: int
) -> Iterator[Floats]:
    """Powers and waves of each column and of each linear fit, and the products of pairs."""
    n_columns = values.shape[1]
    if n_columns > 1:
        fits = standardised(fits[:, :2])
        values, scores = np.hstack([values, fits]), np.hstack([scores, fits])
        places = np.hstack([places, (fits.argsort(axis=0).argsort(axis=0) + 0.5) / len(fits)])
    n_waves = int(min(_MOST_WAVES, math.sqrt(n_units), budget / values.shape[1] - 3))
    for j in range(values.shape[1]) if n_waves > 0 else range(n_columns, values.shape[1]):
        if j >= n_columns and n_columns <= budget / 16:
            # These turn the fit's direction, which a straight line finds only roughly.
            bump = np.exp(-(values[:, j, None] ** 2))
            yield np.hstack([values[:, :n_columns] * bump, values[:, :n_columns] * bump * values[:, j, None]])
        yield standardised(np.column_stack([values[:, j] ** 2, values[:, j] ** 3, scores[:, j] ** 2]))
        yield waves(places[:, j], max(n_waves, 2)) / np.arange(1, max(n_waves, 2) + 1) ** 1.5
    if n_columns**2 <= budget / 2:
        for j, k in itertools.combinations(range(n_columns), 2):
            yield standardised(np.column_stack([values[:, j] * values[:, k], scores[:, j] * scores[:, k]]))


def _bumps(points: Floats, count: int, sharpness: float) -> Floats:
    """Gaussian bumps around some of the points, for shapes that no sum of columns has."""
    lengths = np.sum(points**2, axis=1)
    centres = np.argsort(lengths, kind="stable")[np.linspace(0, len(points) - 1, count).astype(np.int64)]
    distances = lengths[:, None] + lengths[centres] - 2 * points @ points[centres].T
    return np.exp(-sharpness * distances / max(distances.mean(), 1e-300))
