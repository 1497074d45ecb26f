"""Weights and groups for any estimator, by the mean over draws of rows that are independent and count alike."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from infocut.data import (
    Floats,
    Ints,
    Observations,
    Variable,
    as_relative,
    dense_ranks,
    equal_count_bins,
    joint_codes,
    likeness,
    pair_share,
)
from infocut.runtime import Estimate, child_seed, failure, remark, warning

Measure = Callable[[Observations, int], Estimate]
# While groups add fewer nats than this by chance, every row is used and the chance is taken out.
_MOST_CHANCE = 0.03
_LEAST_GROUPS = 15
# The heaviest weights are cut down by this share of the total, which spares most of a long-tailed sample's rows.
_CLIPPED_SHARE = 0.01


def by_weights(measure: Measure, observed: Observations, seed: int) -> Estimate:
    """Keeping each row with a chance in proportion to its weight gives a plain sample of the weighted distribution."""
    return _mean_of_draws(measure, observed, seed, np.arange(len(observed)))


def by_groups(measure: Measure, observed: Observations, seed: int, *, is_entropy: bool = False) -> Estimate:
    """Rows of one group look like dependence to every estimator, unless x or y hardly differs between groups."""
    groups, plain = observed.groups, replace(observed, groups=None)
    if groups is None or not pair_share(groups) or _tells_group(observed.z, groups):
        return measure(plain, seed)
    n_groups = int(groups.max()) + 1
    x, y, z = (_likeness(variable, groups) for variable in observed.variables)
    chance = pair_share(groups) / 2 * x * (1 if is_entropy else y) * (1 + z)
    if chance <= _MOST_CHANCE or n_groups < _LEAST_GROUPS:
        estimate = measure(plain, seed)
        if chance <= _MOST_CHANCE:
            estimate = replace(estimate, nats=estimate.nats + (chance if is_entropy else -chance))
        else:
            cause = f"{n_groups} groups are too few to tell dependence from chance differences between them."
            remedy = "For the MI within groups, give the group as a condition."
            estimate = estimate._noting(failure("few-groups", cause, remedy))
    else:
        estimate, chance = _mean_of_draws(measure, plain, seed, groups), 0.0
        cause = f"Rows of a group are alike, so this is a mean over draws of one row from each of {n_groups:,} groups."
        estimate = estimate._noting(remark("grouped", cause))
    # Moulton's factor, from the correlation within groups of what each row adds to the estimate.
    alike = _correlation(observed.x, groups) * (1 if is_entropy else _correlation(observed.y, groups))
    inflation = 1 + len(observed) * pair_share(groups) * max(alike, _pointwise_correlation(observed, groups))
    rows_counted = estimate.details.get("n_effective", len(observed))
    widening = math.sqrt(max(1, rows_counted * inflation / len(observed)))
    stderr = estimate.stderr and math.hypot(widening * estimate.stderr, chance / 2)
    return replace(estimate, stderr=stderr, notes=tuple(note for note in estimate.notes if note.kind != "serial"))


def _mean_of_draws(measure: Measure, observed: Observations, seed: int, units: Ints) -> Estimate:
    """Each draw has at most one row of each unit."""
    ordered = replace(observed, groups=units).in_canonical_order(seed)
    chances = np.ones(len(observed)) if ordered.weights is None else _chances(ordered.weights)
    plain, sizes = replace(ordered, weights=None, groups=None, notes=()), np.bincount(units)
    assert ordered.groups is not None
    n_drawn = float(np.sum(chances / sizes[ordered.groups]))
    most = 32 if observed.n_columns <= 2 else 8 if observed.n_columns <= 20 else 2
    n_draws = int(np.clip(min(3 * (len(observed) / n_drawn - 1), 300_000 / n_drawn), 1, most))
    draws = list(_draws(ordered.groups, chances, n_draws, np.random.default_rng(child_seed(seed, 3))))
    estimates = [measure(plain.subset(rows), child_seed(seed, 4, i)) for i, rows in enumerate(draws)]

    times_drawn = np.bincount(np.concatenate(draws))
    n_effective = as_relative(times_drawn.astype(np.float64)).sum()
    errors = [each.stderr for each in estimates if each.stderr is not None]
    kinds = Counter(kind for each in estimates for kind in {note.kind for note in each.notes})
    usual = {note.kind: note for each in estimates for note in each.notes if kinds[note.kind] > n_draws / 2}
    mean = Estimate(
        nats=float(np.mean([each.nats for each in estimates])),
        stderr=float(np.mean(errors) * math.sqrt(times_drawn.sum() / n_draws / n_effective)) if errors else None,
        n_samples=len(observed),
        estimator=Counter(each.estimator for each in estimates).most_common(1)[0][0],
        notes=observed.notes,
        details={"n_effective": float(n_effective)},
    )
    if observed.weights is not None and (n_kish := as_relative(observed.weights).sum()) < len(observed) / 10:
        mean = mean._noting(warning("uneven-weights", f"The weights are so uneven that only {n_kish:,.0f} rows count."))
    return mean._noting(*usual.values())


def _chances(weights: Floats) -> Floats:
    falling = np.sort(weights)[::-1]
    above = np.cumsum(falling) - falling * np.arange(1, len(falling) + 1)
    return np.minimum(weights / falling[np.searchsorted(above, _CLIPPED_SHARE * falling.sum(), "right") - 1], 1)


def _draws(units: Ints, chances: Floats, n_draws: int, generator: np.random.Generator) -> Iterator[Ints]:
    """Rows take turns, so that each is drawn as nearly as possible its due number of times."""
    sizes, by_unit, phases = np.bincount(units), np.argsort(units, kind="stable"), generator.random(len(units))
    for i in range(n_draws):
        rows = np.sort(by_unit[np.cumsum(sizes) - sizes + i % sizes])
        yield rows[(phases[rows] + i / n_draws) % 1 < chances[rows]]


def _tells_group(given: Variable, groups: Ints) -> bool:
    strata = joint_codes([given.ranks[j] for j in np.flatnonzero(given.is_discrete)], len(groups))
    return bool(strata.any() and joint_codes([strata, groups], len(groups)).max() == strata.max())


def _binned(variable: Variable, n_bins: int) -> list[Ints]:
    """Of a wide variable, a few columns stand for the rest."""
    columns = range(0, variable.n_columns, 1 + variable.n_columns // 16)
    ranks = (dense_ranks(variable.values[:, j]) for j in columns)
    return [
        own if variable.is_nominal[j] else equal_count_bins(own, n_bins) for j, own in zip(columns, ranks, strict=True)
    ]


def _likeness(variable: Variable, groups: Ints) -> float:
    """In bins as fine as nearest neighbours see."""
    return math.prod(1 + likeness(codes, groups) for codes in _binned(variable, max(len(groups) // 8, 2))) - 1


def _correlation(variable: Variable, groups: Ints) -> float:
    """A Gaussian's likeness is r / (1 - r), and that of a label with few levels r times their number less 1."""
    totals = [(likeness(codes, groups), len(np.unique(codes)) - 1) for codes in _binned(variable, 10)]
    return max(total / float(np.clip(n_free, 1, 1 + total)) for total, n_free in totals)


def _pointwise_correlation(observed: Observations, groups: Ints) -> float:
    """It is high where the dependence itself differs between groups."""
    if observed.x.n_columns != 1 or observed.y.n_columns != 1:
        return 0.0
    x, y = (dense_ranks(_binned(variable, 5)[0]) for variable in (observed.x, observed.y))
    cells = joint_codes([x, y], len(x))
    terms = np.log(np.bincount(cells)[cells] / np.bincount(x)[x] / np.bincount(y)[y])
    terms -= terms.mean()
    excess = np.sum(np.bincount(groups, terms) ** 2) / max(float(terms @ terms), 1e-12) - 1
    return float(excess / (len(x) * pair_share(groups)))
