"""Finding the constraints that samples obey. Each is found on some of them, and confirmed on the others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree
from scipy.special import betaln, rel_entr

from infocut.data import FEW_LEVELS, Array, Floats, Ints, Samples, distinct_rows, head, subset
from infocut.models._scale import Scale

_MOST_FEATURES, _MOST_ROWS, _MOST_FAILURES = 4096, 8192, 0.17
# The log of the likelihood ratio by which a constraint must beat independent sites.
_LEAST_EVIDENCE = 20
# Noisy parities are sought in windows of so many sites, and then among all, each time for about so many nanoseconds.
_WINDOWS, _WORK = (16, 48), 1.5e8
# A site that is so lopsided, or so like an earlier one, would join a parity for no reason.
_MOST_BIAS = 0.5


@dataclass(frozen=True)
class Constraints:
    """Independent parity checks, the least noisy first, and linear combinations of the values that never change."""

    # The value that stands for 1 at each site.
    tops: Floats
    # Shape (checks, features), and each one's usual parity and the share of samples in which it fails.
    checks: Array
    parities: Array
    failures: Floats
    # Shape (totals, features).
    totals: Floats
    means: Floats
    spreads: Floats

    @classmethod
    def find(cls, samples: Samples) -> "Constraints | None":
        """None if there are none. They are sought among values of few levels."""
        n_features = math.prod(samples.shape)
        n_levels = len(Scale.of(head(samples, 64).to_array()).levels)
        if n_features > _MOST_FEATURES or not 0 < n_levels <= FEW_LEVELS:
            return None
        generator = np.random.default_rng(0)
        chosen = subset(samples, np.sort(generator.permutation(len(samples))[:_MOST_ROWS]))
        rows = generator.permutation(chosen.to_array()).reshape(-1, n_features).astype(np.float64)
        n_sought = min(2 * n_features + 1024, 3 * len(rows) // 4)
        tops = rows.max(axis=0)
        bottoms = rows.min(axis=0)
        is_bit = ((rows == tops) | (rows == bottoms)).all(axis=0) & (tops > bottoms)
        bits = np.ascontiguousarray(((rows == tops) & is_bit).T).view(np.uint8)
        found = _find_checks(bits, n_sought, samples.shape, generator)
        totals = _find_totals(rows, n_sought)
        return cls(tops, *found, totals, rows.mean(axis=0), rows.std(axis=0)) if len(found[0]) + len(totals) else None


def _find_checks(
    bits: Array, n_sought: int, shape: tuple[int, ...], generator: np.random.Generator
) -> tuple[Array, Array, Floats]:
    from infocut.models._constraints.elimination import eliminate, null_space

    sites = np.flatnonzero(bits.any(axis=1))
    exact = _spread(null_space(bits[sites, :n_sought] ^ bits[sites, :1]), sites, len(bits))
    exact, _, failures = _confirmed(exact, bits, n_sought)
    # Without one site of each exact parity, the search for noisy ones cannot find it again.
    is_free = eliminate(exact[failures == 0], sites) < 0
    noisy = _noisy_checks(bits[:, :n_sought], _unlike(bits, sites[is_free]), shape, generator)
    candidates = np.vstack([exact, *noisy])
    checks, parities, failures = _confirmed(candidates[distinct_rows(candidates)[0]], bits, n_sought)
    best_first = np.lexsort([checks.sum(axis=1), failures])
    kept = best_first[eliminate(checks.T.copy(), best_first) >= 0]
    return checks[kept], parities[kept], failures[kept]


def _confirmed(checks: Array, bits: Array, n_sought: int) -> tuple[Array, Array, Floats]:
    """The checks that mostly hold, as independent sites would not; their parities; and their failures.

    The evidence is that of the fresh samples, or that of all less the log of the number of checks of that length.
    """
    from infocut.models._constraints.elimination import product

    sums = product(checks, bits)
    parities = (sums.mean(axis=1) > 0.5).view(np.uint8)
    sums ^= parities[:, None]
    failures = sums.mean(axis=1)
    fresh = sums[:, n_sought:].mean(axis=1)
    biases = np.array([np.prod(own) for own in map((1 - 2 * bits.mean(axis=1)).compress, checks)])
    by_chance = (1 - np.where(parities, -biases, biases)) / 2
    on_fresh, on_all = (rel_entr(own, by_chance) + rel_entr(1 - own, 1 - by_chance) for own in (fresh, failures))
    log_choices = -betaln(len(bits) + 1 - checks.sum(axis=1, dtype=int), 1 + checks.sum(axis=1, dtype=int))
    evidence = np.maximum((bits.shape[1] - n_sought) * on_fresh, bits.shape[1] * on_all - log_choices)
    is_kept = (failures < np.minimum(_MOST_FAILURES, by_chance / 2)) & (fresh < 2 * _MOST_FAILURES)
    is_kept &= evidence > _LEAST_EVIDENCE
    return checks[is_kept], parities[is_kept], failures[is_kept]


def _unlike(bits: Array, sites: Ints) -> Ints:
    """Those of the sites that no constant and no earlier one predicts."""
    signs = 1 - 2 * np.vstack([np.zeros(bits.shape[1], np.uint8), bits[sites]])[:, :2048].astype(np.float32)
    is_alike = np.abs(signs @ signs.T) > _MOST_BIAS * signs.shape[1]
    return sites[~np.tril(is_alike, -1).any(axis=1)[1:]]


def _noisy_checks(bits: Array, sites: Ints, shape: tuple[int, ...], generator: np.random.Generator) -> Iterator[Array]:
    from infocut.models._constraints.elimination import SPARE_ROWS, noisy_parities

    # Windows wrap around, in case the grid does.
    places = np.column_stack(np.unravel_index(sites, shape))
    for size in sorted({min(own, len(sites)) for own in (*_WINDOWS, len(sites))}):
        if not 3 <= size < bits.shape[1] - SPARE_ROWS:
            continue
        n_windows = 1 if size == len(sites) else _WINDOWS[0] * len(sites) // size
        windows = KDTree(places, boxsize=shape).query(generator.permutation(places)[:n_windows], size)[1]
        enough = math.log(8) - (size + SPARE_ROWS) * math.log(1 - _MOST_FAILURES)
        affordable = math.log(_WORK / (n_windows * size**2 * (3 + size / 24)))
        for window in sites[windows]:
            found = noisy_parities(bits[window], math.ceil(math.exp(min(enough, affordable))), generator)
            yield _spread(found, window, len(bits))


def _spread(checks: Array, sites: Ints, n_features: int) -> Array:
    """From some sites to all."""
    spread = np.zeros((len(checks), n_features), checks.dtype)
    spread[:, sites] = checks
    return spread


def _find_totals(rows: Floats, n_sought: int) -> Floats:
    """The null space of the covariance, in the echelon form that keeps totals of separate sites apart."""
    differences = rows - rows[0]
    sites = np.flatnonzero(differences[:n_sought].any(axis=0))
    if len(sites) < 2:
        return np.zeros((0, rows.shape[1]))
    sought = differences[:n_sought, sites]
    gram = sought.T @ sought
    factor, pivots, rank, _ = linalg.lapack.dpstrf(gram, tol=1e-9 * gram.max())
    slopes = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    totals = _spread(np.hstack([-slopes.T, np.eye(len(sites) - rank)]).round(7), sites[pivots - 1], rows.shape[1])
    fresh = differences[n_sought:]
    step = np.abs(sought[sought != 0]).min()
    holds = np.abs(fresh @ totals.T).max(axis=0, initial=0) < 1e-3 * step
    # Independent sites would break a total in about this share of the samples.
    by_chance = np.minimum(totals**2 @ fresh.var(axis=0) / step**2, 0.5)
    return totals[holds & (len(fresh) * by_chance > _LEAST_EVIDENCE)]
