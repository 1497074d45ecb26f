"""Columns as one byte a value, on which greedy selection, the matrix and p-values count."""

import os
from dataclasses import astuple, dataclass, fields, replace
from functools import cached_property

import numpy as np

from infocut.data import (
    Array,
    Column,
    Floats,
    Ints,
    dense_ranks,
    equal_count_bins,
    has_few_levels,
    joint_codes,
    likeness,
    pair_share,
)
from infocut.numerics.tables import TableFit, fit_table
from infocut.runtime import parallel_map
from infocut.selection._flags import is_id
from infocut.selection._problem import Problem

_MOST_LABELS_KEPT, _MOST_CLASSES = 64, 254


@dataclass(frozen=True)
class Coded:
    # A gap is coded as `n_levels`.
    codes: Array
    n_levels: int
    is_id: bool = False
    is_nominal: bool = False


def encode(
    column: Column,
    n_bins: int,
    *,
    least_count: int = 2,
    is_target: bool = False,
    is_id: bool = False,
    weights: Floats | None = None,
) -> Coded:
    """Bin numbers that have many values, and pool the labels that are rarest."""
    present = column.subset(~column.gaps)
    values = present.values
    if len(values) == 0 or is_id:
        ranks = np.zeros(len(values), dtype=np.int64)
    else:
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.int32)
        ranks = dense_ranks(whole if (whole == values).all() else values)
        n_distinct = ranks.max() + 1
        if column.is_nominal:
            is_id = n_distinct == len(values)
            counts = np.bincount(ranks)
            cutoff = np.sort(counts)[::-1][_MOST_CLASSES if is_target else _MOST_LABELS_KEPT :].max(initial=0)
            ranks = dense_ranks((ranks + 1) * (counts > max(cutoff, least_count - 1))[ranks])
        elif n_distinct > n_bins and not has_few_levels(n_distinct, len(values)):
            ranks = dense_ranks(equal_count_bins(ranks, n_bins, None if weights is None else weights[~column.gaps]))
    n_levels = int(ranks.max(initial=0)) + 1
    if present is column:
        return Coded(ranks.astype(np.uint8), n_levels, is_id, column.is_nominal)
    codes = np.full(len(column.values), n_levels, dtype=np.uint8)
    codes[~column.gaps] = ranks
    return Coded(codes, n_levels, is_id, column.is_nominal)


def bin_count(n_rows: float) -> int:
    """Bins for which a table of three columns still has a few samples a cell."""
    return int(np.clip(round((n_rows / 5) ** (1 / 3)), 3, 16))


def encode_features(problem: Problem, n_bins: int, n_jobs: int | None) -> list[Coded]:
    def prepare(column: Column) -> Coded:
        target = problem.targets[0].subset(~column.gaps) if problem.targets else None
        return encode(column, n_bins, is_id=is_id(column.subset(~column.gaps), target), weights=problem.rows.weights)

    return problem.features.map(prepare, n_jobs, "Binning")


def _unusual_rows(coded: Coded) -> tuple[int, Array]:
    """Counting only the samples off the commonest code is faster, and the rest follows by subtraction."""
    mode = int(np.bincount(coded.codes[:: 1 + len(coded.codes) // 256]).argmax())
    is_unusual = coded.codes != mode
    if np.count_nonzero(is_unusual) < 0.6 * len(is_unusual):
        return mode, np.flatnonzero(is_unusual).astype(np.uint32)
    return -1, np.zeros(0, np.uint32)


class BinnedTable:
    def __init__(self, problem: Problem, n_jobs: int | None) -> None:
        features, self._weights, self._groups = problem.features, problem.rows.weights, problem.rows.groups
        self.n_bins = bin_count(features.n_rows if self._weights is None else self._weights.sum())
        self._n_jobs = n_jobs or -1
        columns = encode_features(problem, self.n_bins, n_jobs)
        if problem.keeps_gaps:
            columns = [replace(each, n_levels=max(each.n_levels, int(each.codes.max()) + 1)) for each in columns]
        modes, rows = zip(*map(_unusual_rows, columns), strict=True)
        values = [column.codes[each] for column, each in zip(columns, rows, strict=True)]
        self._unusual = (np.concatenate(rows), np.concatenate(values), np.cumsum([0, *map(len, rows)]), np.array(modes))
        self._codes = np.array([column.codes for column in columns])
        self._n_levels = np.array([column.n_levels for column in columns])
        self.ids = [name for name, column in zip(features.names, columns, strict=True) if column.is_id]

    def __getitem__(self, j: int) -> Coded:
        return Coded(self._codes[j], int(self._n_levels[j]))

    def information(self, chosen: Ints, other: Coded, given: Coded | None = None) -> TableFit:
        """I(column; other | given) for each chosen column, on the rows where all three have a value."""
        given = given or Coded(np.zeros_like(other.codes), 1)
        fit = (
            self._counted(chosen, other, given)
            if self._weights is None
            else self._weighed(chosen, other, given, self._weights)
        )
        if self._groups is None:
            return fit
        strata, both = (
            given.codes.astype(np.int64),
            joint_codes([each.codes.astype(np.int64) for each in (given, other)], len(other.codes)),
        )
        of_other = max(likeness(both, self._groups) - likeness(strata, self._groups), 0)
        added, room = pair_share(self._groups) / 2 * self._likenesses[chosen] * of_other, fit.ceiling - fit.chance
        added = -room * np.expm1(-added / np.maximum(room, 1e-12))
        return replace(fit, chance=fit.chance + added, own_bias=fit.own_bias + added)

    @cached_property
    def _likenesses(self) -> Floats:
        assert self._groups is not None
        return np.array([likeness(codes.astype(np.int64), self._groups) for codes in self._codes])

    def _weighed(self, chosen: Ints, other: Coded, given: Coded, weights: Floats) -> TableFit:
        fits = np.zeros((len(chosen), len(fields(TableFit))))
        for fit, j in zip(fits, chosen, strict=True):
            parts = (self[j], other, given)
            if (kept := np.all([part.codes < part.n_levels for part in parts], axis=0)).any():
                x, y, z = (dense_ranks(part.codes[kept]) for part in parts)
                fit[:] = astuple(fit_table(x, y, z, weights[kept]))
        return TableFit(*fits.T)

    def _counted(self, chosen: Ints, other: Coded, given: Coded) -> TableFit:
        from infocut.selection._kernels import summarise_columns

        cells = given.codes.astype(np.uint32) * np.uint32(other.n_levels) + other.codes
        cells[(given.codes == given.n_levels) | (other.codes == other.n_levels)] = given.n_levels * other.n_levels
        n_parts = int(np.clip(len(chosen) * len(cells) // 4_000_000, 1, 2 * (os.cpu_count() or 1)))
        tasks = [
            (self._codes, self._n_levels, self._unusual, part, cells, (given.n_levels, other.n_levels))
            for part in np.array_split(chosen, n_parts)
        ]
        parts = parallel_map(summarise_columns, tasks, n_jobs=self._n_jobs, threads=True, may_leave=False)
        return TableFit(*np.hstack(parts))
