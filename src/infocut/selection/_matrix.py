"""MI between every two columns."""

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import scipy

from infocut.data import Column, Floats, Ints, has_few_levels
from infocut.runtime import InputError, Note, Seed, as_seed, parallel_map, progress_bar
from infocut.selection._bins import BinnedTable
from infocut.selection._curves import Curves
from infocut.selection._problem import NO_TARGET, Problem, read_problem
from infocut.selection._ranking import score_with_gaps
from infocut.selection._regression import Regression, UsedRows
from infocut.selection._results import MIMatrix
from infocut.selection._scoring import Scorer
from infocut.selection._significance import false_discovery_rates

MOST_MATRIX_COLUMNS = 5000
# Under this many nats, bins and curves lose less than a finer estimate's noise.
_WEAK = 0.05


def mutual_information_matrix(
    X: Any,
    *,
    given: Any = None,
    discrete: Any = "auto",
    missing: Literal["keep", "drop"] = "keep",
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> MIMatrix:
    """The chance-corrected MI of every two columns, with q-values. The arguments are those of `rank_features`.

    Every pair is tested and measured roughly: in bins, or by a regression on what is given. Those that clearly share
    over 0.05 nats are then measured as a ranking would.

    Examples
    --------
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 2000))
    >>> X = np.c_[z + a, z + b]
    >>> [bool(mutual_information_matrix(X, given=each).qvalues[0, 1] < 0.05) for each in (None, z)]
    [True, False]
    """
    problem = read_problem(X, NO_TARGET, discrete, "auto", given=given, missing=missing)
    features, seed = problem.features, as_seed(rng)
    if len(features) > MOST_MATRIX_COLUMNS:
        raise InputError(
            f"A matrix takes up to {MOST_MATRIX_COLUMNS:,} columns, not {len(features):,}. Rank them first."
        )
    table = BinnedTable(problem, n_jobs)
    nats, pvalues = np.zeros((2, len(features), len(features)))
    with progress_bar("Comparing columns", len(features)) as advance:
        for j, row in enumerate(_by_bins(table, len(features)) if given is None else _by_regression(problem)):
            nats[j, j + 1 :], pvalues[j, j + 1 :] = row
            advance(1)
    qvalues, upper = np.zeros_like(nats), np.triu_indices(len(features), 1)
    qvalues[upper] = false_discovery_rates(pvalues[upper])

    is_exact = np.array([given is None and _is_counted(column) for column in features])
    is_strong = (nats > _WEAK) & (qvalues <= 0.05) & ~np.outer(is_exact, is_exact)
    tasks = [(problem, j, np.flatnonzero(row), seed) for j, row in enumerate(is_strong) if row.any()]
    notes = list(problem.notes)
    measured = parallel_map(_as_ranked, tasks, n_jobs=n_jobs or -1, description="Measuring strong pairs", threads=True)
    for (_, j, others, _), (values, own_notes) in zip(tasks, measured, strict=True):
        nats[j, others] = np.where(np.isnan(values), nats[j, others], values)
        notes += own_notes
    nats += nats.T
    entropies = [table.information(np.array([j]), table[j]).corrected[0] for j in range(len(features))]
    np.fill_diagonal(nats, np.maximum(entropies, nats.max(axis=1)))
    return MIMatrix(names=features.names, nats=nats, qvalues=qvalues + qvalues.T, estimator="auto", notes=tuple(notes))


def _by_bins(table: BinnedTable, n_columns: int) -> Iterator[tuple[Floats, Floats]]:
    """2n times the plug-in value is about chi-square, with 2n times its chance mean as degrees of freedom."""
    for j in range(n_columns - 1):
        fit = table.information(np.arange(j + 1, n_columns), table[j])
        freedom = np.maximum(2 * fit.n_samples * fit.chance, 1)
        yield fit.corrected, scipy.special.chdtrc(freedom, 2 * fit.n_samples * np.maximum(fit.plug_in, 0))


def _by_regression(problem: Problem) -> Iterator[tuple[Floats, Floats]]:
    given, no_gaps = problem.rows.given, np.zeros(problem.features.n_rows, bool)
    parts = zip(given.values.T, given.is_nominal, strict=True)
    conditions = [Curves.of(Column("", values, no_gaps, is_label=flag), keeps_gaps=False) for values, flag in parts]
    columns = [Curves.of(column, keeps_gaps=problem.keeps_gaps) for column in problem.features]
    design = UsedRows(np.random.default_rng(0).permutation(len(no_gaps)))
    for j, target in enumerate(columns[:-1]):
        fit = Regression(target, conditions, design)
        gains = [fit.gain(column) for column in columns[j + 1 :]]
        yield np.array([gain.nats for gain in gains]), np.array([gain.pvalue for gain in gains])


def _is_counted(column: Column) -> bool:
    """Whether its bins are its values."""
    present = column.values[~column.gaps]
    return has_few_levels(len(np.unique(present[:200])), math.inf) and has_few_levels(
        len(np.unique(present)), len(present)
    )


def _as_ranked(problem: Problem, j: int, others: Ints, seed: int) -> tuple[Floats, list[Note]]:
    """Column j as a ranking's target. Where its gaps count, they are one more target, by the chain rule."""
    column = problem.features[j]
    marks = Column(column.name, column.gaps.astype(np.float64), np.zeros_like(column.gaps), is_label=True)
    counts_gaps = problem.keeps_gaps and column.gaps.any()
    parts = [(column, float(np.mean(~column.gaps)) if counts_gaps else 1.0), *[(marks, 1.0)] * int(counts_gaps)]
    nats, notes = np.zeros(len(others)), []
    for target, share in parts:
        rows = ~target.gaps
        scorer = Scorer(target.subset(rows), problem.rows.at(rows), seed)
        for place, other in enumerate(others):
            score = score_with_gaps(scorer, problem.features[other].subset(rows), problem.keeps_gaps, 0)
            nats[place] += share * score.nats if math.isfinite(score.stderr) else math.nan
            doubts = (note for note in score.notes if note.severity == "failure" or note.kind == "recurring")
            notes += [note.changed(columns=(column.name, problem.features.names[other])) for note in doubts]
    return nats, notes
