"""Faults in the samples that would mislead any estimator."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from infocut.data.arrays import Array
from infocut.data.copies import RECURRING_NOTE, are_recurring, originals, repeated_rows
from infocut.data.observations import Observations
from infocut.data.variables import Variable, dense_ranks
from infocut.runtime import Note, remark, warning

_COLUMNS_CHECKED = 8
_ROWS_CHECKED = 20_000
_SERIAL_NOTE = warning(
    "serial",
    "In both x and y, each row resembles the one before it. If they are time series or come in groups, the MI "
    "can be high by chance and its error is too small. Rows that are merely sorted do no harm.",
    "Use independence_test with method='shift' or 'block', or transfer_entropy, or pass groups.",
    "Use --test shift or --test block, or infocut lags, or name the groups with --group.",
)
IF_CATEGORIES = "If they are categories, pass discrete=True.", "If they are categories, give --type COLUMN=category."


def screen(observed: Observations) -> Observations:
    """Drop copied rows, and add notes on what remains."""
    observed = _without_copies(observed)
    notes = [note for variable in observed.variables for note in (*rare_labels(variable), *_row_numbers(variable))]
    if observed.groups is None and is_serial(observed):
        notes.append(_SERIAL_NOTE)
    return replace(observed, notes=(*observed.notes, *notes))


def is_serial(observed: Observations) -> bool:
    return min(persistence(observed.x), persistence(observed.y)) > max(0.25, 4 / math.sqrt(len(observed)))


def _without_copies(observed: Observations) -> Observations:
    if observed.weights is not None or observed.groups is not None or observed.n_columns < 2:
        return observed
    numbers = (v.values[:, j] for v in observed.variables for j in np.flatnonzero(~v.is_nominal)[:_COLUMNS_CHECKED])
    rows = repeated_rows(numbers, (column for variable in observed.variables for column in variable.values.T))
    if rows is None:
        return observed
    if observed.has_distinct_rows or are_recurring(rows):
        return replace(observed, notes=(*observed.notes, RECURRING_NOTE))
    return observed.subset(*originals(rows))


def rare_labels(variable: Variable) -> Iterator[Note]:
    for j in np.flatnonzero(variable.is_nominal):
        n_once = int((np.bincount(variable.ranks[j]) == 1).sum())
        name = variable.name if variable.n_columns == 1 else f"{variable.name}[{j}]"
        if n_once == len(variable.values):
            yield warning("id", "Its labels each occur once, like an ID. Nothing can be learned from it.").about(name)
        elif n_once:
            yield remark("rare-labels", f"It has {n_once:,} label(s) that occur only once, and add nothing.").about(
                name
            )


def is_row_number(column: Array) -> bool:
    """Whole numbers that never repeat, and leave few gaps."""
    first = column[:20].tolist()
    if len(set(first)) < 20 or any(value % 1 for value in first):
        return False
    return (
        float(column.max()) - float(column.min()) < 2 * len(column)
        and len(np.unique(column)) == len(column)
        and not (column % 1).any()
    )


def _row_numbers(variable: Variable) -> Iterator[Note]:
    if variable.n_columns == 1 and not variable.is_nominal[0] and is_row_number(variable.values[:, 0]):
        cause = "It looks like a row number, an ID or a time, so any MI shows a trend, or how the rows are ordered."
        yield warning("row-order", cause).about(variable.name)


def persistence(variable: Variable) -> float:
    """The greatest correlation between one row's rank and the next one's, over the first few columns."""
    strongest = 0.0
    for column in variable.values[:_ROWS_CHECKED, :_COLUMNS_CHECKED].T:
        centred = dense_ranks(column).astype(np.float64)
        centred -= centred.mean()
        if centred.any():
            strongest = max(strongest, abs(np.sum(centred[1:] * centred[:-1]) / np.sum(centred**2)))
    return strongest


def shares_continuous_column(observed: Observations) -> bool:
    """Whether a column of y only rises or falls with a continuous column of x, which makes the MI infinite."""

    def ordering(column: Array) -> bytes:
        ranks = dense_ranks(column)
        return min(ranks.tobytes(), (ranks.max() - ranks).tobytes())

    # A few rows rule out nearly every pair of columns.
    x, y, z = ({ordering(column): j for j, column in enumerate(v.values[:64].T)} for v in observed.variables)
    for key in (x.keys() & y.keys()) - z.keys():
        if ordering(observed.x.values[:, x[key]]) == ordering(observed.y.values[:, y[key]]):
            n_distinct = len(np.unique(observed.x.values[:, x[key]]))
            if not observed.x.is_nominal[x[key]] and n_distinct > max(10, len(observed) / 2):
                return True
    return False
