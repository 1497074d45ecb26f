"""What a ranking or a selection is asked, lined up row by row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut.data import (
    MOST_REPEATED_ROWS,
    REPEATS_NOTE,
    Bools,
    Column,
    Floats,
    Ints,
    Observations,
    Variable,
    are_repeats,
    as_relative,
    dense_ranks,
    group_numbers,
    notes_on_gaps,
    read_beside,
    read_weights,
    with_gaps_as_values,
)
from infocut.runtime import InputError, Note
from infocut.selection._features import Features, read_targets


@dataclass(frozen=True)
class Rows:
    """What goes with each row, beside its features and its target."""

    given: Variable
    weights: Floats | None = None
    groups: Ints | None = None

    @property
    def are_plain(self) -> bool:
        return not self.given.n_columns and self.weights is None and self.groups is None

    def at(self, rows: Bools | Ints) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Rows(
            self.given.subset(rows), weights, dense_ranks(groups) if groups is not None and len(groups) else groups
        )

    def observing(self, column: Column, target: Column) -> Observations:
        return Observations(column.variable, target.variable, self.given, self.weights, groups=self.groups)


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


def read_problem(
    X: Any,
    y: Any,
    discrete: Any,
    discrete_target: Any,
    *,
    given: Any = None,
    weights: Any = None,
    groups: Any = None,
    missing: str = "drop",
) -> Problem:
    """Without the rows that lack a group, a weight or what is given, and with repeats written out."""
    if missing not in ("drop", "keep"):
        raise InputError(f"missing must be 'drop' or 'keep', not {missing!r}.")
    features = Features(X, discrete)
    n_rows, notes = features.n_rows, []
    targets = read_targets(y, n_rows, discrete_target)
    rows, is_lost = Rows(targets[0].variable.without_columns()), np.zeros(n_rows, bool)
    if given is not None:
        condition, gaps = read_beside(given, "given", n_rows, first="X")
        rows = Rows(with_gaps_as_values(condition, gaps) if missing == "keep" else condition)
        is_lost |= gaps.any(axis=1) & (missing == "drop")
    if groups is not None:
        numbers, has_none = group_numbers(groups, n_rows, first="X")
        rows, is_lost = replace(rows, groups=numbers), is_lost | has_none
    copies = (~is_lost).astype(np.int64)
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
    if (copies != 1).any():
        kept = np.repeat(np.arange(n_rows), copies)
        if len(kept) < 2:
            raise InputError(f"Only {len(kept)} rows have all that is given, a group and a weight above 0.")
        features, targets, rows = features.at(kept), [target.at(kept) for target in targets], rows.at(kept)
    notes += notes_on_gaps(is_lost, "that lack a given value or a group")
    return Problem(features, targets, rows, missing == "keep", tuple(notes))
