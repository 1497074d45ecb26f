"""x and y less what the condition explains. I(x; y | z) is the same for x - f(z) and y - g(z), and easier to read."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from infocut.data import Bools, Floats, Ints, Observations, Variable, untied
from infocut.numerics.smoothing import Smoother, mid_ranks, standardised

_MOST_TIED_SHARE = 0.05
_LEADING_COLUMNS, _ROWS_CHECKED = 3, 2000
# Residuals that agree this well with those of the nearest row in z are the regression's error, and hold no noise.
_DETERMINED = 0.9


@dataclass(frozen=True)
class Unexplained:
    observed: Observations
    smoother: Smoother
    # Some rows, above the row of another unit that is nearest to each in z.
    neighbours: Ints

    def left_over(self, values: Floats) -> Floats:
        """For each column, the correlation between neighbours: 0 if z has been taken out in full."""
        return _agreement(values, self.neighbours)


def without_condition(observed: Observations, seed: int) -> Observations:
    """Labels need no regression: neighbours are sought within each."""
    if observed.z.is_discrete.all() or all(variable.is_discrete.all() for variable in (observed.x, observed.y)):
        return observed
    return unexplained(observed.in_canonical_order(seed), np.arange(len(observed)), seed).observed


def unexplained(observed: Observations, units: Ints, seed: int) -> Unexplained:
    """Labels and columns with point masses stay as they are: subtracting would smear them."""
    weights = np.ones(len(observed)) if observed.weights is None else observed.weights / observed.weights.mean()
    generator, pair = np.random.default_rng(seed), (observed.x, observed.y)
    forms = [_forms(variable, generator) for variable in pair]
    leading = np.column_stack([scores[:, 0] for _, scores, _ in forms])
    smoother = Smoother(
        observed.z, weights, leading, len(observed) if observed.groups is None else int(units.max()) + 1
    )
    neighbours = _neighbours(observed.z, units)
    if not observed.is_conditional:
        return Unexplained(observed, smoother, neighbours)
    projection = smoother.projection(np.hstack([each[:, :_LEADING_COLUMNS] for form in forms for each in form[:2]]))
    variables = []
    for variable, (values, scores, is_smooth) in zip(pair, forms, strict=True):
        plain, ranked = projection.residuals(values), projection.residuals(scores)
        # Effects add up on one scale or the other. Absolute sizes keep an outlier from deciding which.
        is_plain = _size(plain) * _size(scores) < _size(ranked) * _size(values)
        residuals = np.where(is_plain, plain, ranked)
        residuals[:, (_agreement(residuals, neighbours) > _DETERMINED) | (residuals.std(axis=0) < 1e-7)] = 0
        variables.append(replace(variable, values=np.where(is_smooth, residuals, variable.values)))
    return Unexplained(replace(observed, x=variables[0], y=variables[1]), smoother, neighbours)


def _forms(variable: Variable, generator: np.random.Generator) -> tuple[Floats, Floats, Bools]:
    """The values and their normal scores, and which columns are smooth."""
    most_tied = np.array([np.bincount(ranks).max() for ranks in variable.ranks])
    is_smooth = ~variable.is_discrete & (most_tied <= max(1, _MOST_TIED_SHARE * len(variable.values)))
    ranks = [untied(own, generator) if smooth else own for own, smooth in zip(variable.ranks, is_smooth, strict=True)]
    return standardised(variable.values), scipy.special.ndtri(np.column_stack(list(map(mid_ranks, ranks)))), is_smooth


def _size(values: Floats) -> Floats:
    return np.abs(values - np.median(values, axis=0)).mean(axis=0)


def _neighbours(given: Variable, units: Ints) -> Ints:
    from scipy.spatial import KDTree

    if not given.n_columns:
        return np.zeros((2, 0), np.int64)
    rows = np.arange(len(units))[:: 1 + len(units) // (10 * _ROWS_CHECKED if given.n_columns < 6 else _ROWS_CHECKED)]
    points = np.column_stack([mid_ranks(ranks)[rows] for ranks in given.ranks]) * np.where(given.is_nominal, 1e3, 1)
    asked = np.arange(len(rows))[:: 1 + len(rows) // _ROWS_CHECKED]
    nearest = rows[KDTree(points).query(points[asked], [1, 2])[1]]
    pairs = np.array([rows[asked], np.where(nearest[:, 0] == rows[asked], nearest[:, 1], nearest[:, 0])])
    return pairs[:, units[pairs[0]] != units[pairs[1]]]


def _agreement(values: Floats, neighbours: Ints) -> Floats:
    if neighbours.shape[1] < 30:
        return np.zeros(values.shape[1])
    # Signs, so that a few large residuals do not decide. For normal values this is their correlation.
    first, second = np.sign(values - np.median(values, axis=0))[neighbours]
    return np.sin(np.pi / 2 * np.mean(first * second, axis=0))
