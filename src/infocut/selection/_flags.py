"""What a colleague would say of a column: that it is an ID, a leak, a copy, or known for few rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from infocut.data import GIVES_AWAY, Array, Column, Floats, Ints, dense_ranks, is_row_number, joint_codes
from infocut.numerics.smoothing import mid_ranks, standardised
from infocut.runtime import Note, first_few, has_kind, warning
from infocut.selection._features import Features

ROW_NUMBER_NOTE = warning(
    "row-number",
    "It looks like a row number or an ID, so it is scored 0.",
    "If it is a real measurement, declare it continuous: discrete={name: False}.",
    "If it is a real measurement, give --type COLUMN=number.",
)
TREND_NOTE = warning(
    "trend",
    "It counts rows or time, so its score shows a trend in the target, or only how the table is sorted. Any other "
    "column with a trend scores too.",
)
_IF_LATER = "If it is known only after the target, leave it out."
_LEAK = warning("gives-away", "It gives the target away, and may be a leak.", _IF_LATER)
_BAND = warning("follows-target", "It follows from the target, as a band of it would, and may be a leak.", _IF_LATER)
# A continuous target has no finite entropy. It is given away by what would be a correlation of 0.995.
_EXPLAINS_ALL = 0.99
_LEAST_ROWS, _LEAST_SHARE = 30, 0.02
_MOST_COMPARED, _MOST_ROWS_COMPARED, _COPY_CORRELATION = 200, 20_000, 0.995


def counts_rows(column: Column) -> bool:
    """For a column without gaps."""
    return column.declared != 0 and not column.is_label and is_row_number(column.values)


def is_id(column: Column, target: Column | None) -> bool:
    """A count of rows is an ID if the table is sorted by its target. Otherwise it may be a time, and years are."""
    if not counts_rows(column) or 1500 < column.values.min() < column.values.max() < 2200:
        return False
    if target is None:
        return True
    order = np.argsort(column.values)
    steps = np.diff(target.values[order][~target.gaps[order]])
    n_changes = np.count_nonzero(steps)
    is_in_runs = n_changes < min(3 * len(np.unique(target.values)), len(steps) / 4)
    return bool(is_in_runs or min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) <= 0.02 * n_changes)


def entropy_of(codes: Ints, weights: Floats | None) -> float:
    shares = np.bincount(codes, weights) / (len(codes) if weights is None else weights.sum())
    return float(-shares @ np.log(np.maximum(shares, 1e-300)))


def with_leak(notes: Sequence[Note], column: Column, nats: float, share: float, is_discrete_target: bool) -> list[Note]:
    """The column's notes, with one more if it says so much of the target that it may have been made from it."""
    if len(column.values) < _LEAST_ROWS or has_kind(notes, "gaps-give-away"):
        return list(notes)
    if share > (GIVES_AWAY if is_discrete_target else _EXPLAINS_ALL):
        # A ceiling has the same cause, so the two make one note.
        cause = " ".join([*(note.cause for note in notes if note.kind == "ceiling"), _LEAK.cause])
        return [*(note for note in notes if note.kind != "ceiling"), _LEAK.changed(cause=cause)]
    return [*notes, _BAND] if nats > 0.3 and not is_discrete_target and _is_used_up(column, nats) else list(notes)


def _is_used_up(column: Column, nats: float) -> bool:
    if len(np.unique(column.values[:1000])) > 200 or not column.variable.is_discrete[0]:
        return False
    return nats > GIVES_AWAY * entropy_of(column.variable.ranks[0], None)


def sparseness(n_present: int, n_rows: int) -> Iterator[Note]:
    if n_present < min(max(_LEAST_ROWS, _LEAST_SHARE * n_rows), n_rows / 2):
        yield warning(
            "few-rows",
            f"It is filled in only {n_present:,} of {n_rows:,} rows, so its score says little about the table.",
            "Without missing='drop' it is scored on all rows.",
            "Without --drop-gaps it is scored on all rows.",
        )
    elif n_present < n_rows / 2:
        yield warning("mostly-missing", "Most of its values are missing, and its score is for the rest.")


def excerpt(column: Column, n_columns: int) -> Array:
    """A few evenly spaced rows, on which to look for copies."""
    step = 1 + len(column.values) // min(max(1_000_000 // n_columns, 20), 400)
    return np.where(column.gaps[::step], -np.inf, column.values[::step])


def copies(features: Features, ranked: Sequence[int], excerpts: Sequence[Array]) -> list[Note]:
    """Among the best columns, those that are an earlier one in other units or under other names."""
    best = [j for j in ranked[:_MOST_COMPARED] if excerpts[j].min() < excerpts[j].max()]
    if len(best) < 2:
        return []
    ranks = [dense_ranks(excerpts[j]) for j in best]
    places = standardised(np.column_stack(list(map(mid_ranks, ranks))))
    alike = np.tril(np.abs(places.T @ places) / len(places), -1)
    first_with: dict[bytes, int] = {}
    for i, own in enumerate(ranks):
        # The row at which each value first occurs is the same however the values are named.
        if own.max() < len(own) / 2:
            earlier = first_with.setdefault(np.unique(own, return_index=True)[1][own].tobytes(), i)
            alike[i, earlier] = earlier < i or alike[i, earlier]
    suspects = [(best[i], best[int(row.round(3).argmax())]) for i, row in enumerate(alike) if row.max() > 0.98]
    pairs = [(features.names[j], features.names[k]) for j, k in suspects if _is_copy(features[j], features[k])]
    listed = first_few([f"{name!r} of {original!r}" for name, original in pairs])
    return [
        warning("copy", f"A copy of a column ranked above it ({listed}).", "Keep one.").about(name) for name, _ in pairs
    ]


def _is_copy(first: Column, second: Column) -> bool:
    rows = np.flatnonzero(~first.gaps & ~second.gaps)
    if len(rows) < max(10, np.count_nonzero(~first.gaps) / 2):
        return False
    ranks = [dense_ranks(each.values[rows[:: 1 + len(rows) // _MOST_ROWS_COMPARED]]) for each in (first, second)]
    if first.is_nominal or second.is_nominal:
        return bool(joint_codes(ranks, len(ranks[0])).max() == ranks[0].max() == ranks[1].max())
    places = standardised(np.column_stack(list(map(mid_ranks, ranks))))
    return bool(abs(np.mean(places[:, 0] * places[:, 1])) > _COPY_CORRELATION)
