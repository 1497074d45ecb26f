"""`infocut.rank_features`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from infocut.core.errors import InputError
from infocut.core.observations import read_beside
from infocut.core.screening import persistence
from infocut.core.seeds import Seed, as_seed
from infocut.core.variables import Variable
from infocut.core.version import VERSION
from infocut.measures._independence import permutation_pvalue
from infocut.selection._features import Column, Features, read_target
from infocut.selection._results import Ranking
from infocut.selection._scoring import Score, Scorer
from infocut.selection._significance import encode_for_test, false_discovery_rates, table_pvalue


def rank_features(
    X: Any,
    y: Any,
    *,
    given: Any = None,
    discrete: Any = "auto",
    discrete_target: Any = "auto",
    pvalues: bool = False,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Ranking:
    """Rank the columns of X by their MI with y, in nats and corrected for chance whatever their type.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        Numbers, text, categories and dates. A row with a gap is dropped for that column only.
    y : one value for each row
    given : optional
        Columns to condition on, so that each feature is ranked by what it adds to them.
    discrete : "auto", bool, mask, list of columns, or dict from column to bool
        Which columns are labels. Those not mentioned are judged from the data.
    discrete_target : "auto" or bool
    pvalues : bool
        Add p-values, and q-values that control the false-discovery rate. With `given` this resamples, and is slow.
    rng : int, Generator or None
    n_jobs : int, optional
        Threads. By default, one for each core. The result does not depend on it.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 5))
    >>> rank_features(X, np.abs(X[:, 3]) > 0.7).names[0]
    'x3'
    """
    features, seed = Features(X, discrete), as_seed(rng)
    target = read_target(y, features.n_rows, discrete_target)
    scores, probabilities, notes = score_features(features, target, given, seed, n_jobs, pvalues=pvalues)
    # Names settle ties, so that the order of the columns does not.
    order = sorted(range(len(features)), key=lambda j: (-round(scores[j].nats, 12), features.names[j]))
    ranked = [scores[j] for j in order]
    in_order = np.array(probabilities)[order]
    return Ranking(
        names=tuple(features.names[j] for j in order),
        columns=np.array(order, dtype=np.int64),
        nats=np.array([score.nats for score in ranked], dtype=np.float64),
        stderr=np.array([score.stderr for score in ranked], dtype=np.float64),
        correlation=np.array([score.correlation for score in ranked], dtype=np.float64),
        n_samples=np.array([score.n_samples for score in ranked], dtype=np.int64),
        estimators=tuple(score.estimator for score in ranked),
        pvalues=in_order if pvalues else None,
        qvalues=false_discovery_rates(in_order) if pvalues else None,
        target=target.name,
        notes=notes,
        settings={"conditional": given is not None, "rng": seed, "version": VERSION},
    )


def score_features(
    features: Features,
    target: Column,
    given: Any,
    seed: int,
    n_jobs: int | None,
    *,
    pvalues: bool = False,
    k: int | None = None,
) -> tuple[Sequence[Score], Sequence[float], tuple[str, ...]]:
    """Scores and p-values in the table's order, and the notes on them."""
    condition, is_complete = _read_given(given, features.n_rows)
    is_complete &= ~np.isnan(target.values)
    n_complete = int(is_complete.sum())
    if n_complete < 2:
        raise InputError(f"Only {n_complete} rows have both the target and all that is given.")
    scorer = Scorer(target.subset(is_complete), condition.subset(is_complete), seed, k)
    if n_complete < 10 and not scorer.target.variable.is_discrete[0]:
        raise InputError(f"A continuous target needs at least 10 samples, and there are {n_complete}.")
    # Enough resamples for one column alone to pass a false-discovery rate of 5%.
    n_resamples = int(np.clip(40 * len(features), 200, 2000)) - 1

    def measure(whole: Column) -> tuple[Score, float]:
        local, column = scorer.for_column(whole if n_complete == features.n_rows else whole.subset(is_complete))
        score = local.score(column)
        if len(column.values) < 0.5 * n_complete:
            score = replace(
                score, notes=(*score.notes, "Most of its values are missing, and its score is for the rest.")
            )
        if not pvalues or score.estimator == "none":
            return score, 1.0
        if condition.n_columns or score.n_samples < len(column.values):
            # Conditions, and copied rows, are beyond the table's test.
            return score, permutation_pvalue(local.observations(column), n_resamples, seed)
        return score, table_pvalue(encode_for_test(column), encode_for_test(local.target))

    scores, probabilities = zip(*features.map(measure, n_jobs, "Scoring columns"), strict=True)
    column_notes = notes_by_column(zip(features.names, (score.notes for score in scores), strict=True))
    if all(math.isinf(score.stderr) for score in scores):
        raise InputError(f"No column could be measured. {column_notes[0]}")
    return scores, probabilities, (*target_notes(target, n_complete), *column_notes)


def _read_given(given: Any, n_rows: int) -> tuple[Variable, Any]:
    if given is None:
        return Variable("given", np.empty((n_rows, 0)), np.zeros(0, bool), np.zeros(0, np.int64)), np.ones(n_rows, bool)
    read = read_beside(given, "given", n_rows)
    if len(read.values) != n_rows:
        raise InputError(f"X has {n_rows:,} rows and given has {len(read.values):,}. They must match.")
    return Variable("given", read.values, read.is_label, np.full(len(read.is_label), -1)), ~read.is_missing


def target_notes(target: Column, n_complete: int) -> list[str]:
    notes = []
    if n_dropped := len(target.values) - n_complete:
        notes.append(f"Dropped {n_dropped:,} of {len(target.values):,} rows that lack the target or a given value.")
    present = target.subset(~np.isnan(target.values))
    variable = present.variable
    if variable.n_distinct[0] == 1:
        notes.append("The target is constant, so no column can say anything about it.")
    elif target.is_nominal and (n_once := int((np.bincount(variable.ranks[0]) == 1).sum())):
        notes.append(f"The target has {n_once:,} label(s) that occur only once, and so cannot show dependence.")
    # A table sorted by its target changes value once for each distinct value. A time series changes far more often.
    is_sorted = np.count_nonzero(np.diff(present.values)) < variable.n_distinct[0] and (
        target.is_nominal or np.ptp(np.sign(np.diff(present.values))) < 2
    )
    if not is_sorted and persistence(variable) > max(0.5, 4 / math.sqrt(len(present.values))):
        notes.append(
            "Each row's target resembles the one before it. If the rows are a time series, any slowly changing column "
            "scores high by chance, and errors and p-values are too small."
        )
    return notes


def notes_by_column(notes_of: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """Each note once, after the first few names of the columns that it is about."""
    names_of: dict[str, list[str]] = {}
    for name, notes in notes_of:
        for note in notes:
            names_of.setdefault(note, []).append(name)
    lines = [
        f"{', '.join(map(repr, names[:5]))}{f' and {len(names) - 5:,} more' if len(names) > 5 else ''}: {note}"
        for note, names in names_of.items()
    ]
    return lines if len(lines) <= 30 else [*lines[:30], f"{len(lines) - 30:,} more notes like these are left out."]
