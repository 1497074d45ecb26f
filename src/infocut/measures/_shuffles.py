"""Reorderings of x that keep what the null hypothesis keeps."""

import math
from collections.abc import Callable

import numpy as np

from infocut.data import Floats, Ints, Observations, Variable, joint_codes, persistence, untied

Shuffle = Callable[[np.random.Generator], Ints]
# Small groups keep x's tie to what is given. Groups of this size up to twice it still leave room to move.
_GROUP_SIZE = 3


def within_groups(groups: Ints) -> Shuffle:
    home = np.argsort(groups, kind="stable")

    def shuffle(generator: np.random.Generator) -> Ints:
        order = np.empty_like(home)
        order[home] = np.argsort(groups * len(groups) + generator.permutation(len(groups)))
        return order

    return shuffle


def whole_groups(groups: Ints) -> Shuffle:
    """Swaps groups that have the same size, and reorders the rows of each."""
    sizes = np.bincount(groups)
    among_equals = within_groups(sizes)
    home = np.argsort(groups, kind="stable")

    def shuffle(generator: np.random.Generator) -> Ints:
        order = np.empty_like(home)
        order[home] = np.argsort(among_equals(generator)[groups] * len(groups) + generator.permutation(len(groups)))
        return order

    return shuffle


def similar_rows(given: Variable, generator: np.random.Generator) -> Ints:
    """Number groups of rows that agree in the discrete columns of `given`, and lie close in the others."""
    n_samples, columns = len(given.values), given.informative_columns()
    strata = joint_codes([given.ranks[j] for j in columns if given.is_discrete[j]], n_samples)
    continuous = [j for j in columns if not given.is_discrete[j]]
    if not continuous:
        return strata
    points: Floats = np.column_stack([untied(given.ranks[j], generator) for j in continuous]).astype(np.float64)
    groups, n_groups = np.empty(n_samples, dtype=np.int64), 0
    pending = np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1])
    while pending:
        rows = pending.pop()
        if len(rows) < 2 * _GROUP_SIZE:
            groups[rows], n_groups = n_groups, n_groups + 1
        else:
            widest = points[rows, np.ptp(points[rows], axis=0).argmax()]
            pending += np.split(rows[np.argsort(widest)], [_GROUP_SIZE * (len(rows) // (2 * _GROUP_SIZE))])
    return groups


def circular_shifts(n_samples: int) -> Shuffle:
    return lambda generator: np.roll(np.arange(n_samples), generator.integers(1, n_samples))


def blocks(n_samples: int, block_size: int) -> Shuffle:
    def shuffle(generator: np.random.Generator) -> Ints:
        # A random start keeps the joins from always falling on the same rows.
        rows = np.roll(np.arange(n_samples), generator.integers(n_samples))
        pieces = np.array_split(rows, n_samples // block_size)
        return np.concatenate([pieces[i] for i in generator.permutation(len(pieces))])

    return shuffle


def memory_length(observed: Observations) -> float:
    """Rows over which the more persistent series forgets, if it decays as its first step does."""
    return 1 / max(1 - max(persistence(observed.x), persistence(observed.y)), 1 / len(observed))


def default_block_size(observed: Observations) -> int:
    return int(np.clip(10 * memory_length(observed), math.sqrt(len(observed)) / 2, max(1, len(observed) // 4)))
