"""One column's MI with the target: by a fast path where the column is plain, and by `auto` where it is not."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infocut.core.arrays import Ints
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.observations import Observations
from infocut.core.screening import SERIAL_NOTE
from infocut.core.variables import Variable, most_discrete_levels
from infocut.estimators._base import CEILING_NOTE
from infocut.estimators._counting.table import TableFit
from infocut.measures._auto import Auto, neighbour_count
from infocut.selection import _sorted
from infocut.selection._features import Column

ROW_NUMBER_NOTE = (
    "It looks like a row number or an ID, so it is scored 0. If it is a real measurement, declare it continuous."
)
ID_NOTE = "Each of its labels occurs once, like an ID, so it is scored 0."
# Below this, the general estimator's care for small samples is worth more than speed.
_LEAST_ROWS_FOR_FAST_PATHS = 30
_MOST_TABLE_CELLS = 2**16


@dataclass(frozen=True)
class Score:
    nats: float
    stderr: float
    n_samples: int
    estimator: str
    correlation: float = math.nan
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scorer:
    """A target without gaps, and what can be worked out from it once for all columns."""

    target: Column
    given: Variable
    seed: int
    # None leaves the neighbours to `auto`. A number also keeps values unranked, as scikit-learn does.
    k: int | None = None

    @cached_property
    def _classes(self) -> Ints | None:
        return self.target.variable.ranks[0] if self.target.variable.is_discrete[0] else None

    @cached_property
    def _n_classes(self) -> int:
        return int(self.target.variable.n_distinct[0])

    @cached_property
    def _line(self) -> _sorted.Line | None:
        return _sorted.as_line(self.target.values, self.seed, use_ranks=self.k is None)

    def for_column(self, column: Column) -> tuple["Scorer", Column]:
        """Drop the rows where this column has a gap."""
        if column.gaps is None:
            return self, column
        kept = ~column.gaps
        return replace(self, target=self.target.subset(kept), given=self.given.subset(kept)), column.subset(kept)

    def observations(self, column: Column) -> Observations:
        return Observations(column.variable, self.target.variable, self.given)

    def score(self, column: Column) -> Score:
        """For a column without gaps."""
        from infocut.selection._kernels import correlation

        n_samples = len(column.values)
        if n_samples < 2:
            return Score(
                0.0, math.inf, n_samples, "none", notes=("It has too few values to measure, so it is scored 0.",)
            )
        if column.is_row_number:
            return Score(0.0, 0.0, n_samples, "none", notes=(ROW_NUMBER_NOTE,))
        if column.is_nominal and column.variable.n_distinct[0] == n_samples:
            return Score(0.0, 0.0, n_samples, "none", notes=(ID_NOTE,))
        can_hurry = not self.given.n_columns and n_samples >= _LEAST_ROWS_FOR_FAST_PATHS
        score = (self._by_table(column) or self._by_sorting(column)) if can_hurry else None
        score = score or self._by_auto(column)
        # Two labels have an order up to sign, and more have none.
        if any(each.is_label and each.variable.n_distinct[0] != 2 for each in (column, self.target)):
            return score
        return replace(score, correlation=correlation(column.values, self.target.values))

    def _by_table(self, column: Column) -> Score | None:
        from infocut.estimators._counting.kernels import summarise
        from infocut.selection._kernels import tabulate_whole_numbers

        if self._classes is None:
            return None
        most_span = min(_MOST_TABLE_CELLS, 4 * len(column.values)) // self._n_classes
        table = tabulate_whole_numbers(column.values, self._classes, self._n_classes, most_span)
        if table.size == 0:
            return None
        sizes = table.sum(axis=0)
        if column.is_label and (sizes == 1).any():
            return None
        if not column.is_nominal and np.count_nonzero(sizes) > most_discrete_levels(len(column.values)):
            return None
        fit = TableFit(*summarise(table[None]))
        return (
            None
            if fit.is_sparse and fit.ceiling > 0.1
            else Score(fit.corrected, fit.stderr, len(column.values), "counts")
        )

    def _by_sorting(self, column: Column) -> Score | None:
        n_samples = len(column.values)
        k = self.k or neighbour_count(n_samples)
        if k > n_samples / 10:
            return None
        line = None if column.is_nominal else _sorted.as_line(column.values, self.seed, use_ranks=self.k is None)
        if line is not None and self._classes is not None and 1 < self._n_classes <= n_samples / 10:
            return Score(*_sorted.line_against_labels(line, self._classes, k), n_samples, "ksg")
        if self._classes is not None or self._line is None:
            return None
        if line is not None:
            nats, stderr = _sorted.between_lines(line, self._line, k)
            return Score(
                nats, stderr, n_samples, "ksg", notes=(CEILING_NOTE,) * int(nats > math.log(n_samples / k / 6))
            )
        variable = column.variable
        if variable.is_discrete[0] and 1 < variable.n_distinct[0] <= n_samples / 10 and not column.is_label:
            return Score(*_sorted.line_against_labels(self._line, variable.ranks[0], k), n_samples, "ksg")
        return None

    def _by_auto(self, column: Column) -> Score:
        # Naming the column "it" lets columns that share a note share one line.
        found = Observations(replace(column.variable, name="It"), self.target.variable, self.given)
        try:
            estimate: Estimate = Auto()._run(found, self.seed)
        except InputError as error:
            return Score(
                0.0, math.inf, len(found), "none", notes=(f"It could not be measured, and is scored 0. {error}",)
            )
        about_target = f"{self.target.name} has "
        notes = tuple(note for note in estimate.notes if note != SERIAL_NOTE and not note.startswith(about_target))
        stderr = math.nan if estimate.stderr is None else estimate.stderr
        return Score(estimate.nats, stderr, estimate.n_samples, estimate.estimator, notes=notes)
