"""`infocut.rank_features`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from infocut.data import Array, Column, notes_on_gaps, persistence, rare_labels, telling_gaps
from infocut.measures import permutation_pvalue
from infocut.runtime import VERSION, InputError, Note, Seed, as_seed, tidy, warning
from infocut.selection import _flags
from infocut.selection._problem import Problem, read_problem
from infocut.selection._results import Ranking
from infocut.selection._scoring import Score, Scorer
from infocut.selection._significance import encode_for_test, false_discovery_rates, table_pvalue

_SERIAL_NOTE = warning(
    "serial",
    "Each row's target resembles the one before it. If the rows are a time series or come in groups, any column "
    "that changes slowly scores high by chance, and errors and p-values are too small.",
    "Pass groups, or use transfer_entropy.",
    "Name the groups with --group, or use infocut lags.",
)


def rank_features(
    X: Any,
    y: Any,
    *,
    given: Any = None,
    discrete: Any = "auto",
    discrete_target: Any = "auto",
    missing: Literal["keep", "drop"] = "keep",
    weights: Any = None,
    groups: Any = None,
    pvalues: bool = False,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Ranking:
    """Rank the columns of X by their MI with y, in nats and corrected for chance whatever their type.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        Numbers, text, categories and dates.
    y : one value for each row
        Or a column for each of several targets. The score is then the mean over them.
    given : optional
        Columns to condition on, so that each feature is ranked by what it adds to them.
    discrete : "auto", bool, mask, list of columns, or dict from column to bool
        Which columns are labels. Those not mentioned are judged from the data.
    discrete_target : "auto" or bool
    missing : {"keep", "drop"}
        "keep" counts a gap as a value, so that all columns are scored on the same rows. "drop" leaves a row with a gap
        out for that column only.
    weights, groups : arrays, optional
        As in `infocut.mutual_information`.
    pvalues : bool
        Add p-values, and q-values that control the false-discovery rate.
    rng : int, Generator or None
    n_jobs : int, optional
        Threads. By default, one for each core. The result does not depend on it.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 5))
    >>> rank_features(X, np.abs(X[:, 3]) > 0.7).names[0]
    'x3'
    """
    problem = read_problem(
        X, y, discrete, discrete_target, given=given, weights=weights, groups=groups, missing=missing
    )
    features, seed = problem.features, as_seed(rng)
    each, excerpts, notes = zip(
        *(score_features(problem, own, seed, n_jobs, pvalues=pvalues) for own in problem.targets), strict=True
    )
    scores = each[0] if len(each) == 1 else list(map(_mean, *each))
    # Names settle ties, so that the order of the columns does not.
    order = sorted(range(len(features)), key=lambda j: (-round(scores[j].nats, 12), features.names[j]))
    ranked = [scores[j] for j in order]
    in_order = np.array([score.pvalue for score in ranked])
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
        shares=np.array([score.share for score in ranked], dtype=np.float64),
        target=problem.target_name,
        notes=(*problem.notes, *(note for own in notes for note in own), *_flags.copies(features, order, excerpts[0])),
        settings={
            "conditional": given is not None,
            "discrete_target": all(own.subset(~own.gaps).variable.is_discrete[0] for own in problem.targets),
            "missing": missing,
            "rng": seed,
            "version": VERSION,
        },
    )


def _mean(*scores: Score) -> Score:
    """Over several targets. Their errors may go together, so those are averaged too."""
    nats, stderr, share = np.mean([(score.nats, score.stderr, score.share) for score in scores], axis=0)
    pvalue = min(1.0, len(scores) * min(score.pvalue for score in scores))
    best = max(scores, key=lambda score: score.nats)
    return replace(best, nats=nats, stderr=stderr, share=share, pvalue=pvalue, correlation=math.nan)


def score_features(
    problem: Problem, target: Column, seed: int, n_jobs: int | None, *, pvalues: bool = False, k: int | None = None
) -> tuple[Sequence[Score], Sequence[Array], tuple[Note, ...]]:
    """Scores and excerpts of the columns in the table's order, and the notes on them."""
    features, is_complete = problem.features, ~target.gaps
    if (n_complete := int(is_complete.sum())) < 2:
        raise InputError(f"Only {n_complete} rows have both the target and all that is given.")
    scorer = Scorer(target.subset(is_complete), problem.rows.at(is_complete), seed, k)
    if n_complete < 10 and not scorer.target.variable.is_discrete[0]:
        raise InputError(f"A continuous target needs at least 10 samples, and there are {n_complete}.")
    n_tests = len(features) * len(problem.targets) if pvalues else 0

    def measure(whole: Column) -> tuple[Score, Array]:
        column = whole.subset(is_complete)
        return score_with_gaps(scorer, column, problem.keeps_gaps, n_tests), _flags.excerpt(column, len(features))

    scores, excerpts = zip(*features.map(measure, n_jobs, "Scoring columns"), strict=True)
    named = zip(features.names, scores, strict=True)
    column_notes = tidy(note if note.columns else note.about(name) for name, score in named for note in score.notes)
    if all(math.isinf(score.stderr) for score in scores):
        raise InputError(f"No column could be measured. {column_notes[0]}")
    return scores, excerpts, (*target_notes(target, is_grouped=problem.rows.groups is not None), *column_notes)


def score_with_gaps(scorer: Scorer, whole: Column, keeps_gaps: bool, n_tests: int) -> Score:
    local, column = scorer.for_column(whole)
    score, notes = _tested(local, column, n_tests), []
    if local is not scorer:
        notes += telling_gaps(whole.gaps, scorer.target.variable, are_kept=keeps_gaps)
        if keeps_gaps:
            score, local = _with_gaps(scorer, whole, score, n_tests), scorer
        else:
            notes += _flags.sparseness(len(column.values), len(whole.values))
    share = local.share(score.nats) if score.estimator != "none" else 0.0
    notes = _flags.with_leak([*score.notes, *notes], column, score.nats, share, local.entropy is not None)
    return replace(score, share=share, notes=tuple(notes))


def _with_gaps(scorer: Scorer, whole: Column, present: Score, n_tests: int) -> Score:
    """By the chain rule: what it says to know whether there is a value, and then the value, where there is one."""
    marks = Column(whole.name, whole.gaps.astype(np.float64), np.zeros_like(whole.gaps), is_label=True)
    of_gaps, filled = _tested(scorer, marks, n_tests), float(np.average(~whole.gaps, weights=scorer.rows.weights))
    if math.isinf(present.stderr):
        return replace(of_gaps, correlation=math.nan)
    return replace(
        present,
        nats=of_gaps.nats + filled * present.nats,
        stderr=math.hypot(of_gaps.stderr, filled * present.stderr),
        n_samples=len(whole.values),
        estimator=of_gaps.estimator if present.estimator == "none" else present.estimator,
        pvalue=min(1.0, 2 * min(of_gaps.pvalue, present.pvalue)),
    )


def _tested(scorer: Scorer, column: Column, n_tests: int) -> Score:
    score = scorer.score(column)
    if not n_tests or score.estimator == "none":
        return score
    if scorer.rows.are_plain and score.n_samples == len(column.values):
        return replace(score, pvalue=table_pvalue(encode_for_test(column), encode_for_test(scorer.target)))
    # Conditions, weights, groups and copied rows are beyond the table's test.
    return replace(score, pvalue=permutation_pvalue(scorer.observations(column), n_tests, scorer.seed))


def target_notes(target: Column, *, is_grouped: bool) -> list[Note]:
    present = target.subset(~target.gaps)
    variable = present.variable
    notes = [*notes_on_gaps(target.gaps, "that lack the target"), *rare_labels(variable)]
    if variable.n_distinct[0] == 1:
        notes.append(warning("constant-target", "The target is constant, so no column can say anything about it."))
    # A table sorted by its target changes value once for each distinct value. A time series changes far more often.
    is_sorted = np.count_nonzero(np.diff(present.values)) < variable.n_distinct[0] and (
        target.is_nominal or np.ptp(np.sign(np.diff(present.values))) < 2
    )
    if not is_sorted and not is_grouped and persistence(variable) > max(0.5, 4 / math.sqrt(len(present.values))):
        notes.append(_SERIAL_NOTE)
    return notes
