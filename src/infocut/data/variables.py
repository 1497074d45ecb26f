"""A variable's samples, and what follows from them: ranks, and which columns are discrete."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infocut.data.arrays import Array, Bools, Floats, Ints
from infocut.data.discreteness import is_discrete
from infocut.data.units import in_units, unit_exponents
from infocut.runtime import InputError

_MOST_ONE_HOT_LEVELS = 1000


def dense_ranks(values: Array) -> Ints:
    """Number the distinct values 0, 1, ... in rising order."""
    if values.dtype.kind in "iu" and int(values.max()) - int(values.min()) < 4 * len(values):
        offsets = values.astype(np.int64)
        offsets -= offsets.min()
        return (np.cumsum(np.bincount(offsets) > 0) - 1)[offsets]
    order = np.argsort(values)
    in_order = values[order]
    ranks = np.zeros(len(values), dtype=np.int64)
    ranks[order[1:]] = np.cumsum(in_order[1:] != in_order[:-1])
    return ranks


def equal_count_bins(ranks: Ints, n_bins: int, weights: Floats | None = None) -> Ints:
    """Each value goes to the bin of its middle rank, so equal values stay together and some bins may be empty."""
    mass = np.bincount(ranks, weights)
    return (n_bins * (np.cumsum(mass) - mass / 2) / mass.sum()).astype(np.int64)[ranks]


def joint_codes(columns: list[Ints], n_rows: int) -> Ints:
    """Number the distinct rows of some columns of dense ranks, in memory proportional to the rows."""
    codes = columns[0] if columns else np.zeros(n_rows, dtype=np.int64)
    for column in columns[1:]:
        if column.any():
            codes = dense_ranks(codes * (int(column.max()) + 1) + column)
    return codes


def distinct_rows(rows: Array) -> tuple[Ints, Ints]:
    """The first row of each pattern, and each row's pattern."""
    rows = np.pad(np.ascontiguousarray(rows), [(0, 0), (0, 1)])
    return np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_index=True, return_inverse=True)[1:]


def level_of(edges: Floats, values: Array) -> Array:
    """How many of the rising `edges` lie below each value. Bytes are looked up, which is many times faster."""
    if values.dtype == np.uint8:
        return level_of(edges, np.arange(256)).take(values)
    return edges.searchsorted(values).astype(np.int16 if len(edges) < 2**15 else np.int64)


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    # Shape (samples, columns), finite. There may be no columns.
    values: Array
    # Text and categories, whose numbers have no order.
    is_label: Bools
    # For each column: 1 if the user calls it discrete, 0 if continuous, and -1 to go by the data.
    declared: Ints

    @cached_property
    def ranks(self) -> list[Ints]:
        return [dense_ranks(column) for column in self.values.T]

    @cached_property
    def n_distinct(self) -> Ints:
        return np.array([ranks.max() + 1 for ranks in self.ranks], dtype=np.int64)

    @cached_property
    def is_discrete(self) -> Bools:
        few = is_discrete(self.n_distinct, len(self.values))
        return np.where(self.declared < 0, self.is_label | few, self.declared == 1)

    @property
    def is_nominal(self) -> Bools:
        """Columns whose order must not be used."""
        return self.is_label | (self.declared == 1)

    @property
    def n_columns(self) -> int:
        return self.values.shape[1]

    @property
    def is_constant(self) -> bool:
        return bool((self.values[:64] == self.values[0]).all() and (self.values == self.values[0]).all())

    def codes(self) -> Ints:
        return joint_codes(self.ranks, len(self.values))

    def subset(self, rows: Ints | Bools) -> "Variable":
        return replace(self, values=self.values[rows])

    def joined(self, other: "Variable") -> "Variable":
        values = np.hstack([self.values, other.values])
        return Variable(self.name, values, np.r_[self.is_label, other.is_label], np.r_[self.declared, other.declared])

    def split(self, n_parts: int) -> list["Variable"]:
        parts = (np.split(each, n_parts, axis=-1) for each in (self.values, self.is_label, self.declared))
        return [self] if n_parts == 1 else [Variable(self.name, *part) for part in zip(*parts, strict=True)]

    def without_columns(self) -> "Variable":
        return Variable(self.name, self.values[:, :0], self.is_label[:0], self.declared[:0])

    def permuted(self, order: Ints) -> "Variable":
        """The same samples in another order, without ranking them again."""
        moved = self.subset(order)
        vars(moved).update(
            ranks=[ranks[order] for ranks in self.ranks], n_distinct=self.n_distinct, is_discrete=self.is_discrete
        )
        return moved

    def informative_columns(self) -> list[int]:
        """Columns that vary, less any that only rise or fall with an earlier one."""
        if self.n_columns == 1:
            return [0] if self.n_distinct[0] > 1 else []
        first_with: dict[bytes, int] = {}
        for j, ranks in enumerate(self.ranks):
            if ranks.any() and (ranks.max() - ranks).tobytes() not in first_with:
                first_with.setdefault(ranks.tobytes(), j)
        return list(first_with.values())

    def as_numbers(self) -> Array:
        """The values in safe units, with each nominal column spread over one indicator for each label."""
        values = in_units(self.values, unit_exponents(self.values))
        if not self.is_nominal.any():
            return values
        blocks: list[Floats] = [values[:, ~self.is_nominal].astype(np.float64)]
        for j in np.flatnonzero(self.is_nominal):
            if self.n_distinct[j] > _MOST_ONE_HOT_LEVELS:
                raise InputError(
                    f"{self.name} has {self.n_distinct[j]:,} labels in one column, and this estimator takes at most "
                    f"{_MOST_ONE_HOT_LEVELS:,}. Use the auto estimator, or merge rare labels."
                )
            blocks.append(np.equal.outer(self.ranks[j], np.arange(1, max(2, self.n_distinct[j]))).astype(np.float64))
        return np.hstack(blocks)


def untied(ranks: Ints, generator: np.random.Generator) -> Ints:
    """A permutation of 0, ..., n - 1 that rises with the dense `ranks`, with ties broken at random.

    MI stays as it is: the old value follows from the new, and the rest is noise.
    """
    if ranks.max() == len(ranks) - 1:
        return ranks
    places = np.empty_like(ranks)
    places[np.argsort(ranks * len(ranks) + generator.permutation(len(ranks)))] = np.arange(len(ranks))
    return places
