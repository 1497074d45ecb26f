"""One column's MI with the target: by a fast path where the column is plain, and by `auto` where it is not."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infocut.data import Column, Ints, Observations, is_discrete, untied
from infocut.measures import Auto, neighbour_count, run, swinging_side
from infocut.numerics.tables import TableFit
from infocut.runtime import CEILING_NOTE, InputError, Note, has_kind, warning
from infocut.selection import _flags, _sorted
from infocut.selection._problem import Rows

_ID_NOTE = warning("id", "Each of its labels occurs once, like an ID, so it is scored 0.")
_UNMEASURED = "It could not be measured, and is scored 0."
# Below this, the general estimator's care for small samples is worth more than speed.
_LEAST_ROWS_FOR_FAST_PATHS = 30
_MOST_TABLE_CELLS = 2**16
# Past this, a search outgrows the cache. The mean over parts of this size is as precise, and takes linear time.
_MOST_ROWS_AT_ONCE = 130_000


@dataclass(frozen=True)
class Score:
    nats: float
    stderr: float
    n_samples: int
    estimator: str
    correlation: float = math.nan
    notes: tuple[Note, ...] = ()
    share: float = 0.0
    pvalue: float = 1.0


@dataclass(frozen=True, eq=False)
class Scorer:
    """A target without gaps, and what can be worked out from it once for all columns."""

    target: Column
    rows: Rows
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

    @cached_property
    def _parts(self) -> list[tuple[Ints, "Scorer"]]:
        """Rows are dealt out in the order of the target, so that every part has the same spread of it."""
        n_parts = math.ceil(len(self.target.values) / _MOST_ROWS_AT_ONCE)
        order = np.argsort(untied(self.target.variable.ranks[0], np.random.default_rng(self.seed)))
        parts = [np.sort(order[i::n_parts]) for i in range(n_parts)]
        # A part must not decide for itself what is discrete.
        target = replace(self.target, declared=int(self._classes is not None))
        return [(rows, replace(self, target=target.at(rows), rows=self.rows.at(rows))) for rows in parts]

    @cached_property
    def entropy(self) -> float | None:
        """The target's, if it is discrete."""
        return None if self._classes is None else _flags.entropy_of(self._classes, self.rows.weights)

    def share(self, nats: float) -> float:
        """Of the target's entropy. For a continuous target, the R squared of a Gaussian with this MI."""
        if self.entropy is None:
            return 1 - math.exp(-2 * max(nats, 0))
        return min(max(nats, 0) / self.entropy, 1) if self.entropy > 1e-12 else 0.0

    def for_column(self, column: Column) -> tuple["Scorer", Column]:
        """Drop the rows where this column has a gap."""
        if not column.gaps.any():
            return self, column
        kept = ~column.gaps
        return replace(self, target=self.target.subset(kept), rows=self.rows.at(kept)), column.subset(kept)

    def observations(self, column: Column) -> Observations:
        return self.rows.observing(column, self.target)

    def score(self, column: Column) -> Score:
        """For a column without gaps."""
        from infocut.selection._kernels import correlation

        n_samples = len(column.values)
        if n_samples < 2:
            return Score(0.0, math.inf, n_samples, "none", notes=(warning("unmeasured", _UNMEASURED),))
        if column.is_nominal and column.variable.n_distinct[0] == n_samples:
            return Score(0.0, 0.0, n_samples, "none", notes=(_ID_NOTE if column.is_label else _flags.ROW_NUMBER_NOTE,))
        can_hurry = self.rows.are_plain and n_samples >= _LEAST_ROWS_FOR_FAST_PATHS
        score = (self._by_table(column) or self._by_sorting(column)) if can_hurry else None
        score = score or self._by_auto(column)
        if _flags.counts_rows(column):
            is_trend = score.nats > 3 * score.stderr and not has_kind(score.notes, "fine-detail")
            if _flags.is_id(column, self.target) or not is_trend:
                return Score(0.0, 0.0, n_samples, "none", notes=(_flags.ROW_NUMBER_NOTE,))
            score = replace(score, notes=(*score.notes, _flags.TREND_NOTE))
        # Two labels have an order up to sign, and more have none.
        if any(each.is_label and each.variable.n_distinct[0] != 2 for each in (column, self.target)):
            return score
        return replace(score, correlation=correlation(column.values, self.target.values))

    def _by_table(self, column: Column) -> Score | None:
        from infocut.numerics.table_kernels import summarise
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
        if not column.is_nominal and not is_discrete(np.count_nonzero(sizes), len(column.values)):
            return None
        fit = TableFit(*summarise(table[None]))
        if fit.is_sparse and fit.ceiling > 0.1:
            return None
        return Score(fit.corrected, fit.stderr, len(column.values), "counts")

    def _by_sorting(self, column: Column) -> Score | None:
        n_samples = len(column.values)
        if self.k is None and n_samples > _MOST_ROWS_AT_ONCE:
            return self._by_parts(column)
        k = self.k or neighbour_count(n_samples)
        if k > n_samples / 10:
            return None
        line = None if column.is_nominal else _sorted.as_line(column.values, self.seed, use_ranks=self.k is None)
        if line is not None and self._classes is not None and 1 < self._n_classes <= n_samples / 10:
            return Score(*_sorted.line_against_labels(line, self._classes, k), n_samples, "ksg")
        if self._classes is not None or self._line is None:
            return None
        if line is not None:
            nats, stderr, steps = _sorted.between_lines(line, self._line, k)
            if self.k is None and swinging_side(steps, n_samples, nats):
                return None
            notes = (CEILING_NOTE,) if nats > math.log(n_samples / k / 6) else ()
            return Score(nats, stderr, n_samples, "ksg", notes=notes)
        variable = column.variable
        if variable.is_discrete[0] and 1 < variable.n_distinct[0] <= n_samples / 10 and not column.is_label:
            return Score(*_sorted.line_against_labels(self._line, variable.ranks[0], k), n_samples, "ksg")
        return None

    def _by_parts(self, column: Column) -> Score | None:
        scores = []
        for rows, part in self._parts:
            if (score := part._by_sorting(column.at(rows))) is None:
                return None
            scores.append(score)
        nats, stderr = np.mean([(score.nats, score.stderr) for score in scores], axis=0)
        return replace(scores[0], nats=nats, stderr=stderr / math.sqrt(len(scores)), n_samples=len(column.values))

    def _by_auto(self, column: Column) -> Score:
        try:
            estimate = run(Auto(), self.observations(column), self.seed)
        except InputError as error:
            note = warning("unmeasured", f"{_UNMEASURED} {error}")
            return Score(0.0, math.inf, len(column.values), "none", notes=(note,))
        # The ranking says once what there is to say of the target.
        said = ("serial", "row-order", "grouped", "uneven-weights")
        notes = tuple(note for note in estimate.notes if note.kind not in said and self.target.name not in note.columns)
        stderr = math.nan if estimate.stderr is None else estimate.stderr
        return Score(estimate.nats, stderr, estimate.n_samples, estimate.estimator, notes=notes)
