"""Choosing columns one at a time, by mRMR, JMI or CMIM."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import numpy as np
from scipy.special import chdtri

from infocut.data import Bools, Column, Floats, Ints, Observations, Variable, with_gaps_as_values
from infocut.measures import permutation_pvalue
from infocut.numerics.tables import TableFit
from infocut.runtime import VERSION, InputError, progress_bar, remark, warning, whole_number
from infocut.selection._bins import BinnedTable, Coded, encode
from infocut.selection._features import positions
from infocut.selection._flags import ROW_NUMBER_NOTE, TREND_NOTE, counts_rows
from infocut.selection._problem import Problem, read_problem
from infocut.selection._ranking import target_notes
from infocut.selection._results import Selection

CRITERIA = ("mrmr", "mrmr-quotient", "jmi", "cmim")
# As shares of the best relevance: the least gain worth a column, and the least redundancy to divide by.
_LEAST_GAIN, _LEAST_REDUNDANCY = 0.01, 0.05
_FALSE_ALARM_RATE, _MOST_GIVEN = 0.05, 4


def select_features(
    X: Any,
    y: Any,
    *,
    k: int | Literal["auto"] = "auto",
    criterion: str = "mrmr",
    include: Sequence[int | str] = (),
    discrete: Any = "auto",
    discrete_target: Any = "auto",
    missing: Literal["drop", "keep"] = "drop",
    weights: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
) -> Selection:
    """Choose columns that say much about y and little of the same.

    Every term is the chance-corrected MI, in nats, of columns cut into the same few bins. The criteria are those of
    Peng, Long and Ding (2005), Yang and Moody (1999) and Fleuret (2004).

    Arguments not listed here are those of `rank_features`.

    Parameters
    ----------
    k : int or "auto"
        How many to choose. "auto" stops when no column adds more than chance to each one already chosen.
    criterion : {"mrmr", "mrmr-quotient", "jmi", "cmim"}
        With S the columns chosen: I(x; y) less, or over, the mean of I(x; s); or the mean, or the least,
        of I(x; y | s). The last two also find columns that help only in combination.
    include : list of names or positions
        Columns to take first. They count towards k.

    Examples
    --------
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 2000))
    >>> sorted(select_features(np.c_[a, a, b, noise], a + b).names)
    ['x0', 'x2']
    """
    if criterion not in CRITERIA:
        raise InputError(f"criterion must be one of {', '.join(CRITERIA)}, not {criterion!r}.")
    problem = read_problem(X, y, discrete, discrete_target, weights=weights, groups=groups, missing=missing)
    features = problem.features
    forced = positions(include, features.names)
    is_auto = isinstance(k, str) and k == "auto"
    most = len(features) if is_auto else min(whole_number(k, "k", minimum=max(1, len(forced))), len(features))
    table = BinnedTable(features, n_jobs, problem)
    classes = [encode(target, table.n_bins, is_target=True, weights=problem.rows.weights) for target in problem.targets]

    # Candidates stay in order of name, which then settles ties whatever the order of the columns.
    left = np.array(sorted(range(len(features)), key=features.names.__getitem__))
    first = _Gains.of(table, left, classes)
    relevance, best_relevance = first.nats, max(float(first.nats.max()), 1e-12)
    adds = first.beyond_chance(best_relevance, len(features))
    scores, redundancy = relevance, np.zeros(len(left))
    overlap_sum, gain_sum, least_gain = np.zeros(len(left)), np.zeros(len(left)), np.full(len(left), np.inf)
    steps: list[tuple[int, float, float, float]] = []
    with progress_bar("Choosing columns", most) as advance:
        while len(steps) < most and (len(steps) < len(forced) or not is_auto or adds.any()):
            if len(steps) < len(forced):
                place = int(np.flatnonzero(left == forced[len(steps)])[0])
            else:
                place = int(np.argmax(np.where(adds | (not is_auto), scores.round(12), -np.inf)))
                if is_auto and not _is_confirmed(problem, int(left[place]), [step[0] for step in steps]):
                    adds[place] = False
                    continue
            steps.append((int(left[place]), relevance[place], redundancy[place], scores[place]))
            advance(1)
            if len(steps) == most:
                break
            chosen = table[left[place]]
            left, relevance, adds, overlap_sum, gain_sum, least_gain = (
                np.delete(each, place) for each in (left, relevance, adds, overlap_sum, gain_sum, least_gain)
            )
            if is_auto or criterion in ("jmi", "cmim"):
                gain = _Gains.of(table, left, classes, chosen)
                gain_sum, least_gain = gain_sum + gain.nats, np.minimum(least_gain, gain.nats)
                adds = (adds | (len(steps) == 1)) & gain.beyond_chance(best_relevance, len(features))
            if criterion in ("jmi", "cmim"):
                scores = gain_sum / len(steps) if criterion == "jmi" else least_gain
                redundancy = relevance - scores
            else:
                overlap_sum += table.information(left, chosen).corrected
                redundancy = overlap_sum / len(steps)
                divisor = np.maximum(redundancy, _LEAST_REDUNDANCY * best_relevance)
                scores = relevance - redundancy if criterion == "mrmr" else relevance / divisor

    notes = [*problem.notes, *map(ROW_NUMBER_NOTE.about, table.ids)]
    notes += [note for target in problem.targets for note in target_notes(target, is_grouped=groups is not None)]
    notes += [TREND_NOTE.about(features.names[step[0]]) for step in steps if _counts_time(features[step[0]], table)]
    if not steps:
        notes.append(warning("nothing-chosen", "No column on its own says more about the target than chance would."))
    elif not is_auto and most < int(k):
        notes.append(remark("few-columns", f"The table has only {most:,} columns to choose from."))
    if not is_auto:
        idle = warning("idle", "It shows no more than chance, and only makes up the number.")
        notes += [idle.about(features.names[step[0]]) for step in steps[len(forced) :] if _is_idle(step, first.fits[0])]
    columns, relevances, redundancies, final_scores = np.array(steps, dtype=np.float64).reshape(-1, 4).T
    return Selection(
        names=tuple(features.names[int(j)] for j in columns),
        columns=columns.astype(np.int64),
        relevance_nats=relevances,
        redundancy_nats=redundancies,
        scores=final_scores,
        criterion=criterion,
        estimator="histogram",
        target=problem.target_name,
        n_samples=max(int((~target.gaps).sum()) for target in problem.targets),
        notes=tuple(notes),
        settings={"k": "auto" if is_auto else int(k), "bins": table.n_bins, "version": VERSION},
    )


@dataclass(frozen=True)
class _Gains:
    """What some columns say of each target."""

    fits: list[TableFit]

    @classmethod
    def of(cls, table: BinnedTable, columns: Ints, targets: list[Coded], given: Coded | None = None) -> "_Gains":
        return cls([table.information(columns, target, given) for target in targets])

    @property
    def nats(self) -> Floats:
        return np.mean([fit.corrected for fit in self.fits], axis=0)

    def beyond_chance(self, best_relevance: float, n_columns: int) -> Bools:
        """2n times the plug-in value is about chi-square, with 2n times its chance mean as degrees of freedom."""
        level = _FALSE_ALARM_RATE / n_columns / len(self.fits)
        are_clear = [
            (2 * fit.n_samples * fit.plug_in > chdtri(np.maximum(2 * fit.n_samples * fit.chance, 1), level))
            & (fit.corrected > _LEAST_GAIN * best_relevance)
            for fit in self.fits
        ]
        return np.any(are_clear, axis=0)


def _is_confirmed(problem: Problem, j: int, chosen: list[int]) -> bool:
    """Groups and weights give chance a longer tail than a chi-square's, so a test has the last word."""
    if problem.rows.are_plain:
        return True
    column, n_tests = problem.features[j], 2 * len(problem.features) * len(problem.targets)
    # Alone, or beside the first few chosen, without which it may not show.
    for beside in ([], [problem.features[k] for k in chosen[:_MOST_GIVEN]])[: 1 + bool(chosen)]:
        for target in problem.targets:
            observed = _observations(problem, column, target, beside)
            if observed and permutation_pvalue(observed, n_tests, 0) <= _FALSE_ALARM_RATE / min(n_tests, 500):
                return True
    return False


def _observations(problem: Problem, column: Column, target: Column, beside: list[Column]) -> Observations | None:
    columns = [column, *beside]
    kept = ~np.any([each.gaps for each in ([target] if problem.keeps_gaps else [target, *columns])], axis=0)
    if kept.sum() < 10:
        return None
    x, *given = (with_gaps_as_values(each.subset(kept).variable, each.gaps[kept, None]) for each in columns)
    rows = problem.rows.at(kept)
    return replace(rows.observing(column, target.subset(kept)), x=x, z=reduce(Variable.joined, given, rows.given))


def _counts_time(column: Column, table: BinnedTable) -> bool:
    return column.name not in table.ids and counts_rows(column.subset(~column.gaps))


def _is_idle(step: tuple[int, float, float, float], first: TableFit) -> bool:
    """Neither its relevance nor its relevance net of redundancy stands clear of a typical column's noise."""
    _, relevance, redundancy, _ = step
    noise = np.median(np.sqrt(np.abs(first.chance) / np.maximum(first.n_samples, 1)))
    return bool(relevance < 3 * noise and relevance - redundancy < 8 * noise)
