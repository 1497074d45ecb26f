"""`infocut.selection.select_features`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.data import Ints
from infocut.runtime import VERSION, InputError, Note, progress_bar, remark, warning, whole_number
from infocut.selection._bins import BinnedTable, encode, encode_features
from infocut.selection._candidates import MOST_PAIRED_COLUMNS, SCREEN_BINS, Candidates
from infocut.selection._curves import Curves
from infocut.selection._features import positions
from infocut.selection._flags import ROW_NUMBER_NOTE, TREND_NOTE, counts_rows, entropy_of
from infocut.selection._greedy import Step, greedy_steps
from infocut.selection._problem import Problem, read_problem
from infocut.selection._ranking import target_notes
from infocut.selection._regression import UsedRows
from infocut.selection._results import Selection
from infocut.selection._stepwise import Stepwise, Thresholds

CRITERIA = ("cmi", "mrmr", "mrmr-quotient", "jmi", "cmim")
# The chance of keeping noise, as a single column or as a pair. With the joint fit's, they make under 5%.
_SINGLE_RATE, _PAIR_RATE = 0.03, 0.01
# Of the best column's nats. In a long table, a regression's slightest errors would be significant.
_LEAST_SHARE = 0.01
_MOST_ROWS = 200_000
_IDLE_NOTE = warning("idle", "It shows no more than chance, and only makes up the number.")


def select_features(
    X: Any,
    y: Any,
    *,
    k: int | Literal["auto"] = "auto",
    criterion: str = "cmi",
    include: Sequence[int | str] = (),
    discrete: Any = "auto",
    discrete_target: Any = "auto",
    missing: Literal["keep", "drop"] = "keep",
    weights: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
) -> Selection:
    """Choose columns that say much about y and little of the same.

    Arguments not listed here are those of `rank_features`.

    Parameters
    ----------
    k : int or "auto"
        How many to choose. "auto" keeps those that each add something to all the others, whatever the criterion, which
        then only orders them.
    criterion : {"cmi", "mrmr", "mrmr-quotient", "jmi", "cmim"}
        With S the columns chosen, "cmi" is I(x; y | S): what a column adds to them all. It also finds pairs that tell
        only together. The others take S one column at a time, and are quicker: I(x; y) less, or over, the mean of
        I(x; s); or the mean, or the least, of I(x; y | s).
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
    table = BinnedTable(problem, n_jobs)
    classes = [encode(target, table.n_bins, is_target=True, weights=problem.rows.weights) for target in problem.targets]
    # Names settle ties, so that the order of the columns does not.
    left = np.array(sorted(range(len(features)), key=features.names.__getitem__))
    notes = [*problem.notes, *map(ROW_NUMBER_NOTE.about, table.ids)]
    notes += [note for target in problem.targets for note in target_notes(target, is_grouped=groups is not None)]

    needed, search = forced, None
    if is_auto or criterion == "cmi":
        search = _stepwise(problem, left, n_jobs)
        with progress_bar("Choosing columns", most) as advance, threadpool_limits(1 if n_jobs == 1 else None):
            needed = search.search(forced, most, advance)
        notes += _notes_on_search(len(features), is_empty=is_auto and not needed)
    left = left[np.isin(left, needed)] if is_auto else left
    first, order = (needed, "mrmr") if criterion == "cmi" else (forced, criterion)
    steps = list(islice(greedy_steps(table, classes, left, first, order), most)) if len(left) else []
    if search and criterion == "cmi":
        steps = list(_as_gains(steps, search, problem))
    if not is_auto:
        noise = math.sqrt(max(classes[0].n_levels - 1, 1) * (table.n_bins - 1) / 2) / features.n_rows
        idle = [step for step in steps[len(needed) :] if max(step.relevance / 3, step.score / 8) < noise]
        notes += [_IDLE_NOTE.about(features.names[step.column]) for step in idle]
        if most < int(k):
            notes.append(remark("few-columns", f"The table has only {most:,} columns to choose from."))
    for column in (features[step.column] for step in steps):
        if column.name not in table.ids and counts_rows(column.subset(~column.gaps)):
            notes.append(TREND_NOTE.about(column.name))
    return Selection(
        names=tuple(features.names[step.column] for step in steps),
        columns=np.array([step.column for step in steps], np.int64),
        relevance_nats=np.array([step.relevance for step in steps], np.float64),
        redundancy_nats=np.array([step.redundancy for step in steps], np.float64),
        scores=np.array([step.score for step in steps], np.float64),
        criterion=criterion,
        estimator="regression" if criterion == "cmi" else "histogram",
        target=problem.target_name,
        n_samples=max(int((~target.gaps).sum()) for target in problem.targets),
        notes=tuple(notes),
        settings={"k": "auto" if is_auto else int(k), "bins": table.n_bins, "missing": missing, "version": VERSION},
    )


def _stepwise(problem: Problem, eligible: Ints, n_jobs: int | None) -> Stepwise:
    if problem.features.n_rows > _MOST_ROWS:
        problem = problem.at(np.sort(_in_order_of_use(problem)[:_MOST_ROWS]))
    coded = encode_features(problem, SCREEN_BINS, n_jobs)

    @lru_cache(maxsize=max(32, 10_000_000 // problem.features.n_rows))
    def curves(j: int) -> Curves:
        return Curves.of(problem.features[j], keeps_gaps=problem.keeps_gaps)

    candidates = Candidates(coded, curves, keeps_gaps=problem.keeps_gaps)
    targets = [Curves.of(target, keeps_gaps=False) for target in problem.targets]
    design = UsedRows(_in_order_of_use(problem), problem.rows.weights, problem.rows.groups, not problem.keeps_gaps)
    levels = Thresholds(_SINGLE_RATE / len(coded), _PAIR_RATE / (len(coded) ** 2 / 2))
    return Stepwise(candidates, eligible, targets, design, levels, least_share=_LEAST_SHARE)


def _in_order_of_use(problem: Problem) -> Ints:
    """Shuffled, with rare classes early. Picking rows by their target makes no column dependent that was not."""
    target = problem.targets[0]
    keys = np.random.default_rng(0).random(len(target.values))
    if (variable := target.subset(~target.gaps).variable).is_discrete[0]:
        keys[~target.gaps] *= np.sqrt(np.bincount(variable.ranks[0]))[variable.ranks[0]]
    return np.argsort(np.where(target.gaps & (len(problem.targets) == 1), np.inf, keys))


def _as_gains(steps: list[Step], search: Stepwise, problem: Problem) -> Iterator[Step]:
    """Each scored by what it adds to those before it, which for classes is at most its R² of the entropy left."""
    variables = [target.subset(~target.gaps).variable for target in problem.targets]
    room = float(np.mean([entropy_of(each.ranks[0], None) if each.is_discrete[0] else math.inf for each in variables]))
    for place, step in enumerate(steps):
        nats = search.gain(step.column, [each.column for each in steps[:place]]).nats
        nats = min(nats, -room * math.expm1(-2 * nats)) if nats > 0 else nats
        room -= max(nats, 0)
        yield replace(step, score=nats, redundancy=step.relevance - nats if place else 0.0)


def _notes_on_search(n_columns: int, *, is_empty: bool) -> Iterator[Note]:
    if is_empty:
        yield warning("nothing-chosen", "No column, and no pair, says more about the target than chance would.")
    if n_columns > MOST_PAIRED_COLUMNS:
        cause = f"Pairs that tell only together were sought among {MOST_PAIRED_COLUMNS:,} of the columns."
        yield remark("some-pairs", cause)
