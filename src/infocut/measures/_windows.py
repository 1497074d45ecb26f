"""Time series as rows that each hold a present and its past."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from infocut.data import (
    Bools,
    Columns,
    Ints,
    Observations,
    Variable,
    declared_as,
    dense_ranks,
    discrete_choices,
    group_numbers,
    notes_on_gaps,
    read_beside,
)
from infocut.runtime import InputError

_MOST_VALUES, _LEAST_STEPS = 200_000_000, 30
# With this many series, each is one independent unit. Fewer are cut into blocks, and each gets a level of its own.
_LEAST_GROUPS = 20
Reach = Iterable[tuple[str, Iterable[int]]]


@dataclass(frozen=True)
class Series:
    variables: Mapping[str, Variable]
    gaps: Mapping[str, Bools]
    # Rising, since the rows are sorted by them.
    groups: Ints

    @classmethod
    def read(cls, data: Mapping[str, Any], groups: Any, discrete: Any) -> "Series":
        read = {"source": Columns(data["source"], "source").stacked()}
        n_rows, others = len(read["source"][1]), ["target"] if data["given"] is None else ["target", "given"]
        read |= {name: read_beside(data[name], name, n_rows, "source") for name in others}
        choices = discrete_choices(discrete, list(read))
        numbers, is_lost = group_numbers(np.zeros(n_rows) if groups is None else groups, n_rows, "source")
        order = np.argsort(numbers, kind="stable")
        variables = {name: declared_as(own, choices.get(name, "auto")).subset(order) for name, (own, _) in read.items()}
        return cls(
            variables,
            {name: gaps[order].any(axis=1) | is_lost[order] for name, (_, gaps) in read.items()},
            numbers[order],
        )

    def windows(self, lags: Ints, history: int) -> Observations:
        """x holds the source at every lag, side by side. All lags get the same rows, so that they can be compared."""
        depth = int(lags.max()) + (history if "given" in self.variables else 0)
        if max(depth, history) + _LEAST_STEPS > len(self.groups):
            raise InputError(
                f"Looking back {max(depth, history):,} steps needs {max(depth, history) + _LEAST_STEPS:,} in all, "
                f"and there are {len(self.groups):,}."
            )
        known = [
            ("target", range(1, history + 1)),
            *([("given", range(depth + 1))] if "given" in self.variables else []),
        ]
        return self._lined_up([("source", lags.tolist())], known)

    def earlier_past(self, history: int, n_lags: int) -> Observations | None:
        """The target before its last `history` values, given those and the source. None if too few rows have it."""
        earlier, known = range(history + 1, history + n_lags + 2), range(1, history + 1)
        try:
            lined_up = self._lined_up([("target", earlier)], [("target", known), ("source", range(1, n_lags + 1))])
        except InputError:
            return None
        return replace(lined_up, groups=None)

    def _lined_up(self, x: Reach, z: Reach) -> Observations:
        parts = [[(name, lag) for name, lags in reach for lag in lags] for reach in (x, [("target", [0])], z)]
        needed = [each for part in parts for each in part]
        n_values = len(self.groups) * sum(self.variables[name].n_columns for name, _ in needed)
        if n_values > _MOST_VALUES:
            raise InputError(f"These lags make {n_values:,} values, and the limit is {_MOST_VALUES:,}. Search fewer.")
        depth = max(lag for _, lag in needed)
        rows = np.arange(depth, len(self.groups))
        rows = rows[self.groups[rows] == self.groups[rows - depth]]
        has_gap = reduce(np.logical_or, (self.gaps[name][rows - lag] for name, lag in needed))
        rows = rows[~has_gap]
        if len(rows) < _LEAST_STEPS:
            raise InputError(
                f"Only {len(rows)} steps have a value at each of the {depth:,} before them, and {_LEAST_STEPS} are "
                "needed. Search fewer lags, or fill the gaps."
            )
        source, target, known = (_side_by_side([self.variables[n].subset(rows - lag) for n, lag in p]) for p in parts)
        notes, groups = tuple(notes_on_gaps(has_gap, "whose recent past has a gap")), dense_ranks(self.groups[rows])
        if groups.max() + 1 >= _LEAST_GROUPS:
            return Observations(source, target, known, notes=notes, groups=groups)
        if groups.any():
            known = known.joined(Variable("groups", groups[:, None], np.ones(1, bool), np.ones(1, np.int64)))
        return Observations(source, target, known, notes=notes)


def _side_by_side(variables: list[Variable]) -> Variable:
    parts = zip(*((each.values, each.is_label, each.declared) for each in variables), strict=True)
    return Variable(variables[0].name, *map(np.hstack, parts))
