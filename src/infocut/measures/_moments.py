"""A test on the products of residuals, for rows that cannot simply be reordered.

Curves of x and of y are regressed on what is given. If x and y are independent, each product of two residuals has mean
0, and an error in the regressions enters only as the product of both errors (Shah and Peters, Ann. Stat. 48, 1514,
2020). Flipping the sign of each row's, group's or block's sum gives the null distribution.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from infocut.data import Floats, Ints, Observations, Variable, dense_ranks, joint_codes
from infocut.measures._residuals import Unexplained, unexplained
from infocut.numerics.smoothing import Projection, mid_ranks, standardised, summing, waves
from infocut.runtime import Note, child_seed, warning

# Tuned on the cases of the benchmark conditional-tests.
_MOST_WAVES, _MOST_CURVES, _MOST_MODIFIERS, _LEAST_COUNT = 10, 32, 10, 5
_MOST_UNITS, _LEAST_UNITS = 500, 12
_MOST_VALUES = 20_000_000
# A sum's variance is at least this share of what independence predicts. Rare events that never met would put it at 0.
_FLOOR = 0.8
_LEAKY_NOTE = warning(
    "leaky-condition",
    "What is given acts on both variables in a way that a regression could not follow, so p may be too small.",
)


@dataclass(frozen=True)
class MomentTest:
    # One for each x, allowing for the search over them all.
    pvalues: Floats
    # How far each x stands out, as a normal deviate.
    strengths: Floats
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class _TestedCurves:
    values: Floats
    # 1 for a column's straight line, and more as its curves get finer.
    orders: Ints


def moment_test(
    observed: Observations,
    n_resamples: int,
    seed: int,
    *,
    method: str = "permutation",
    block_size: int | None = None,
    n_searched: int = 1,
) -> MomentTest:
    """With `n_searched`, x is that many variables side by side, which are tested one by one."""
    is_serial, n_rows = method != "permutation", len(observed)
    units = np.arange(n_rows) if observed.groups is None else observed.groups
    rest = unexplained(observed, units // max(1, n_rows // 100) if is_serial else units, child_seed(seed, 0))
    most = int(np.clip(_MOST_VALUES / n_rows / n_searched, 4, _MOST_CURVES))
    sources = [_curves(part, most) for part in rest.observed.x.split(n_searched)]
    target = _curves(rest.observed.y, most)
    if not target.orders.size or not any(source.orders.size for source in sources):
        return MomentTest(np.ones(n_searched), np.zeros(n_searched), ())
    coarse = np.hstack([each.values[:, np.argsort(each.orders, kind="stable")[:3]] for each in (sources[0], target)])
    projection = rest.smoother.projection(coarse)
    views = [(projection, _modifiers(observed.z))]
    if observed.groups is not None and units.max() + 1 < n_rows / 1.5:
        # An effect within groups shows far more clearly without the noise between them.
        strata = joint_codes([units, projection.strata], n_rows)
        views.append((Projection.onto(projection.directions, strata, projection.weights), np.zeros((n_rows, 0))))
    if is_serial and observed.groups is None:
        units = _blocks(projection.residuals(sources[0].values), projection.residuals(target.values), block_size)
    generator = np.random.default_rng(child_seed(seed, 1))
    signs = generator.choice([-1.0, 1.0], (n_resamples, min(int(units.max()) + 1, _MOST_UNITS)))
    rotations = generator.integers(1, n_rows, n_resamples) if method == "shift" else None
    null = _Null(units, signs, rotations, is_serial and observed.groups is None)
    strengths = np.array(
        [np.max([null.strengths(source, target, *view) for view in views], axis=0) for source in sources]
    )
    n_as_large = (strengths[:, 1:].max(axis=0) >= strengths[:, :1] - 1e-9).sum(axis=1)
    notes = _notes(rest, [projection.residuals(each.values) for each in (sources[0], target)], int(units.max()) + 1)
    return MomentTest((n_as_large + 1) / (n_resamples + 1), strengths[:, 0], tuple(notes))


@dataclass(frozen=True)
class _Null:
    units: Ints
    # Shape (resamples, units).
    signs: Floats
    rotations: Ints | None
    is_serial: bool

    def strengths(
        self, source: _TestedCurves, target: _TestedCurves, projection: Projection, modifiers: Floats
    ) -> Floats:
        """For the data and then each resample, the most that any family of products stands out."""
        if not source.orders.size:
            return np.full(len(self.signs) + 1, -np.inf)
        a, b = (_cleaned(projection.residuals(each.values)) for each in (source, target))
        # Products with curves of z find an effect whose sign depends on z.
        modified = b[:, np.argsort(target.orders, kind="stable")[:2], None] * modifiers[:, None]
        b = np.hstack([b, _cleaned(projection.residuals(modified.reshape(len(b), -1)))])
        orders = np.maximum.outer(source.orders, target.orders)
        is_modified = np.ones((len(orders), b.shape[1] - orders.shape[1]), bool) & (source.orders <= 2)[:, None]
        families = [np.hstack([orders <= most, is_modified & False]) for most in (1, 3, _MOST_CURVES)]
        families.append(np.hstack([orders < 0, is_modified]))
        sums = np.vstack(list(self._squares(a, b, projection, np.array(families, np.float64)))).reshape(
            a.shape[1], -1, len(families)
        )
        return _as_normal(sums.sum(axis=0)).max(axis=1)

    def _squares(self, a: Floats, b: Floats, projection: Projection, families: Floats) -> Iterator[Floats]:
        """For each column of `a`, the families' sums of squared scores, in the shape (1 + resamples, families)."""
        expected, lost = self._if_independent(a, b, projection)
        by_unit, weights = summing(self.units % _MOST_UNITS), projection.weights[:, None]
        spectrum = None if self.rotations is None else scipy.fft.rfft(weights * b, axis=0)
        for j, column in enumerate(a.T):
            used = families[:, j].any(axis=0)
            sums = by_unit @ (weights * column[:, None] * b[:, used])
            variances, floor = np.sum(sums**2, axis=0), expected[j, used] + 1e-300
            actual = sums.sum(axis=0) ** 2 * (1 - lost[j, used]) / np.maximum(variances, _FLOOR * floor)
            if spectrum is None:
                resampled = (self.signs @ sums) ** 2 / (variances + 1e-300)
            else:
                rotated = scipy.fft.irfft(scipy.fft.rfft(column).conj()[:, None] * spectrum[:, used], len(a), axis=0)
                actual = np.minimum(actual, rotated[0] ** 2 * (1 - lost[j, used]) / floor)
                resampled = rotated[self.rotations] ** 2 / floor
            yield np.vstack([actual, resampled]) @ families[:, j, used].T

    def _if_independent(self, a: Floats, b: Floats, projection: Projection) -> tuple[Floats, Floats]:
        """Each sum's variance, and the share of its true variance that residuals hide, having been fitted alike."""
        weights, by_unit = projection.weights, summing(self.units)
        totals, n_rows = by_unit @ weights, len(weights)
        means = [by_unit @ (weights[:, None] * each) / totals[:, None] for each in (a, b)]
        between = [totals @ each**2 / n_rows for each in means]
        within = [weights @ each**2 / n_rows - part for each, part in zip((a, b), between, strict=True)]
        of_means = totals @ totals * np.outer(*between)
        expected = of_means + np.outer(*within) * (weights @ weights) * n_rows / max(n_rows - len(totals), 1)
        if self.is_serial:
            powers = [np.abs(scipy.fft.fft(np.sqrt(weights)[:, None] * each, axis=0)) ** 2 for each in (a, b)]
            expected = powers[0].T @ powers[1] / n_rows**2
        share = np.clip(of_means / (expected + 1e-300), 0, 1)
        lost_means = projection.share_of_means(self.units)
        lost_rest = max(projection.n_free - lost_means * len(totals), 0) / max(n_rows - len(totals), 1)
        return expected, np.minimum(share * lost_means + (1 - share) * lost_rest, 1)


def _as_normal(sums: Floats) -> Floats:
    """Each family's sums on one scale: the cube root of a gamma variable is nearly normal (Wilson and Hilferty)."""
    roots = np.cbrt(sums)
    spread = roots.std(axis=0)
    return np.where(spread > 1e-9, (roots - roots.mean(axis=0)) / np.maximum(spread, 1e-9), -np.inf)


def _cleaned(residuals: Floats) -> Floats:
    """Rounding error must not pass for a variable."""
    return residuals * (residuals.std(axis=0) > 1e-7)


def _curves(variable: Variable, most: int) -> _TestedCurves:
    """Indicators of labels, and for numbers their normal scores and then waves."""
    columns, n_rows = variable.informative_columns(), len(variable.values)
    room = max(1, most // max(len(columns), 1))
    parts, orders = [np.zeros((n_rows, 0))], []
    for j in columns:
        ranks = variable.ranks[j]
        if variable.is_nominal[j]:
            counts = np.bincount(ranks)
            labels = np.argsort(-counts, kind="stable")[: min(max(room, 8), len(counts) - (len(counts) == 2))]
            parts.append(np.equal.outer(ranks, labels[counts[labels] >= min(_LEAST_COUNT, n_rows / 4)]) * 1.0)
            orders += [1 if len(counts) == 2 else 2 if i < 8 else 4 for i in range(parts[-1].shape[1])]
        else:
            count = int(min(room, _MOST_WAVES, n_rows ** (1 / 3), variable.n_distinct[j] - 1))
            places = mid_ranks(ranks)
            parts.append(np.column_stack([scipy.special.ndtri(places), waves(places, count)[:, 1:]]))
            orders += range(1, count + 1)
    values = standardised(np.hstack(parts))
    if values.shape[1] <= 2 * _MOST_CURVES:
        return _TestedCurves(values, np.array(orders, np.int64))
    leading = np.linalg.eigh(values.T @ values)[1][:, ::-1][:, : 2 * _MOST_CURVES]
    return _TestedCurves(_cleaned(values @ leading), 1 + np.arange(2 * _MOST_CURVES) // 8)


def _modifiers(given: Variable) -> Floats:
    if given.n_columns > 1 and given.is_discrete.all() and (strata := given.codes()).max() < _MOST_MODIFIERS:
        given = replace(given.split(given.n_columns)[0], values=strata[:, None], declared=np.ones(1, np.int64))
    curves = _curves(given, _MOST_MODIFIERS)
    is_coarse = curves.orders <= 3
    return curves.values[:, is_coarse][:, np.argsort(curves.orders[is_coarse], kind="stable")[:_MOST_MODIFIERS]]


def _blocks(a: Floats, b: Floats, block_size: int | None) -> Ints:
    """Stretches that are long beside the memory of the products."""
    steps = [np.max(np.abs(np.sum(v[1:] * v[:-1], 0)) / (np.sum(v**2, 0) + 1e-300), initial=0) for v in (a, b)]
    memory = 1 / (1 - min(math.prod(steps), 1 - 1 / len(a)))
    size = block_size or np.clip(10 * memory, math.sqrt(len(a)) / 2, max(1, len(a) / _LEAST_UNITS))
    return dense_ranks(np.arange(len(a)) * int(len(a) / size) // len(a))


def _notes(rest: Unexplained, residuals: Sequence[Floats], n_units: int) -> Iterator[Note]:
    least = max(0.1, 5 / math.sqrt(max(rest.neighbours.shape[1], 1)))
    has_labels = any(variable.is_discrete.any() for variable in (rest.observed.x, rest.observed.y))
    if not has_labels and all(own.size and rest.left_over(own[:, :1])[0] > least for own in residuals):
        yield _LEAKY_NOTE
    if n_units < 8:
        yield warning("little-power", f"With only {n_units} independent groups or blocks, the test has little power.")
