"""What a ranking or a selection is asked, lined up row by row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from infocut.data import (
    MOST_REPEATED_ROWS,
    REPEATS_NOTE,
    Array,
    Bools,
    Column,
    Floats,
    Ints,
    Observations,
    Variable,
    are_recurring,
    are_repeats,
    as_relative,
    dense_ranks,
    group_numbers,
    notes_on_gaps,
    originals,
    pair_share,
    read_beside,
    read_weights,
    repeated_rows,
    with_gaps_as_values,
)
from infocut.runtime import InputError, Note
from infocut.selection._features import Features, read_targets
from infocut.selection._flags import counts_rows

NO_TARGET = object()
_COLUMNS_CHECKED, _ROWS_GLANCED = 16, 2000


@dataclass(frozen=True)
class Rows:
    """What goes with each row, beside its features and its target."""

    given: Variable
    weights: Floats | None = None
    groups: Ints | None = None
    # Whether the table has columns beyond a pair, by which its copies have been dropped.
    are_distinct: bool = False

    @property
    def are_plain(self) -> bool:
        return not self.given.n_columns and self.weights is None and self.groups is None

    def at(self, rows: Bools | Ints) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        groups = dense_ranks(groups) if groups is not None and len(groups) else groups
        return replace(self, given=self.given.subset(rows), weights=weights, groups=groups)

    def observing(self, column: Column, target: Column) -> Observations:
        x, y = column.variable, target.variable
        return Observations(x, y, self.given, self.weights, groups=self.groups, has_distinct_rows=self.are_distinct)


@dataclass(frozen=True)
class Problem:
    features: Features
    targets: list[Column]
    rows: Rows
    keeps_gaps: bool
    notes: tuple[Note, ...]

    @property
    def target_name(self) -> str:
        return ", ".join(target.name for target in self.targets)

    def at(self, rows: Ints) -> "Problem":
        targets = [target.at(rows) for target in self.targets]
        return replace(self, features=self.features.at(rows), targets=targets, rows=self.rows.at(rows))


def read_problem(
    X: Any,
    y: Any,
    discrete: Any,
    discrete_target: Any,
    *,
    given: Any = None,
    weights: Any = None,
    groups: Any = None,
    missing: str = "keep",
) -> Problem:
    """Without copied rows and those that lack a group or a weight, and with repeats written out."""
    if missing not in ("drop", "keep"):
        raise InputError(f"missing must be 'keep' or 'drop', not {missing!r}.")
    features = Features(X, discrete)
    n_rows = features.n_rows
    notes: list[Note] = []
    targets = [] if y is NO_TARGET else read_targets(y, n_rows, discrete_target)
    rows = Rows(Variable("given", np.zeros((n_rows, 0)), np.zeros(0, bool), np.zeros(0, np.int64)))
    is_lost = np.zeros(n_rows, bool)
    if given is not None:
        condition, gaps = read_beside(given, "given", n_rows, first="X")
        rows = Rows(with_gaps_as_values(condition, gaps) if missing == "keep" else condition)
        is_lost |= gaps.any(axis=1) & (missing == "drop")
    if groups is not None:
        numbers, has_none = group_numbers(groups, n_rows, first="X")
        rows, is_lost = replace(rows, groups=numbers if pair_share(numbers) else None), is_lost | has_none
    copies = (~is_lost).astype(np.int64)
    if weights is None and groups is None:
        is_original, notes = original_rows(features, *targets, given=rows.given)
        copies *= is_original
    rows = replace(rows, are_distinct=weights is None and rows.groups is None)
    if weights is not None:
        weights = read_weights(weights, n_rows)
        copies *= weights > 0
        columns = (np.where(own.gaps, np.nan, own.values) for part in (targets, features) for own in part)
        if not are_repeats(weights, columns):
            rows = replace(rows, weights=as_relative(weights) if np.ptp(weights[weights > 0]) else None)
        elif weights.sum() > max(n_rows, MOST_REPEATED_ROWS):
            rows, notes = replace(rows, weights=weights), [REPEATS_NOTE]
        else:
            copies, notes = copies * weights.astype(np.int64), [REPEATS_NOTE] if weights.max() > 1 else []
    notes += notes_on_gaps(is_lost, "that lack a given value or a group")
    problem = Problem(features, targets, rows, missing == "keep", tuple(notes))
    if (copies == 1).all():
        return problem
    if copies.sum() < 2:
        raise InputError(f"Only {copies.sum()} rows have all that is given, a group and a weight above 0.")
    return problem.at(np.repeat(np.arange(n_rows), copies))


def original_rows(table: Any, *others: Column, given: Variable | None = None) -> tuple[Bools, list[Note]]:
    """The rows that are no copies, judged by the whole table. IDs are left aside, since copies get new ones."""
    features = table if isinstance(table, Features) else Features(table)

    def comparable(columns: Iterable[Column]) -> Iterator[Array]:
        for column in columns:
            present = column.subset(~column.gaps)
            is_name = present.is_nominal and len(np.unique(present.values)) == len(present.values)
            if not (is_name or counts_rows(present)):
                yield np.where(column.gaps, -np.inf, column.values)

    spread = (features[j] for j in range(0, len(features), 1 + len(features) // _COLUMNS_CHECKED))
    # A glance at the first rows spares a table of few levels the sorting.
    numbers = (
        each
        for each in chain(others, spread)
        if not each.is_nominal and (len(np.unique(each.values[:_ROWS_GLANCED])) > 16 or each.gaps[:_ROWS_GLANCED].any())
    )
    every = chain(comparable(chain(others, features)), () if given is None else given.values.T)
    rows = repeated_rows(comparable(numbers), every)
    if rows is None or are_recurring(rows):
        return np.ones(features.n_rows, bool), []
    kept, note = originals(rows)
    return kept, [note]
