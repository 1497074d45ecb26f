"""Rows with times, as even steps."""

import warnings
from collections.abc import Iterator

import numpy as np

from infocut.data import Array, Column, Floats, Ints
from infocut.runtime import InputError, Note, remark, warning

# Months differ from their mean by up to a tenth, and clocks jitter.
_TOLERANCE = 0.15


def even_steps(times: Column, groups: Ints, longest_gap: int) -> tuple[Ints, list[Note]]:
    """The rows in order of group and time, with -1 for each missing step, up to `longest_gap` of them in a row."""
    times = _as_dates(times) if times.is_label else times
    rows = np.flatnonzero(~times.gaps)
    working_days = None if times.cells is None else _working_days(times.cells[rows])
    ticks = times.values[rows] if working_days is None else working_days
    order = np.lexsort([ticks, groups[rows]])
    rows, is_within = rows[order], np.diff(groups[rows[order]]) == 0
    steps = np.diff(ticks[order]).astype(np.float64)
    if not is_within.any():
        raise InputError(f"No series has two values of {times.name!r}.")
    if (is_repeat := is_within & (steps == 0)).any():
        raise InputError(
            f"{is_repeat.sum():,} rows repeat a time in {times.name!r}, such as row {rows[1:][is_repeat][0] + 1}. "
            "If the table holds several series, name their groups (--group). Otherwise keep one row for each time."
        )
    lengths = np.where(is_within, steps / _usual(steps[is_within]), 1)
    is_even = np.abs(lengths - np.maximum(np.rint(lengths), 1)) <= _TOLERANCE * np.sqrt(np.maximum(lengths, 1))
    is_regular = is_even[is_within].mean() > 0.9
    missing = np.maximum(np.rint(lengths) - 1, 0) * is_regular
    places = np.r_[0, np.cumsum(1 + np.minimum(missing, longest_gap))].astype(np.int64)
    stepped = np.full(places[-1] + 1, -1)
    stepped[places] = rows
    is_sorted = (np.diff(rows)[is_within] > 0).all()
    notes = _notes(times, bool(is_sorted), bool(is_regular), missing, working_days is not None)
    return stepped, [note.about(times.name) for note in notes]


def _as_dates(text: Column) -> Column:
    """ISO dates and quarters, which a frame often holds as text."""
    cells = np.where(text.gaps, "NaT", np.asarray(text.cells, str))
    for quarter in range(4):
        cells = np.char.replace(cells, f"Q{quarter + 1}", f"-{3 * quarter + 1:02}")
    try:
        with warnings.catch_warnings(action="ignore"):
            dates = cells.astype("M8[us]")
    except ValueError:
        raise InputError(
            f"{text.name!r} holds text, not times. Make it dates, or give --type {text.name}=date."
        ) from None
    return Column(text.name, dates.astype(np.int64), np.isnat(dates), dates)


def _usual(steps: Floats) -> float:
    short = np.quantile(steps, 0.25, method="lower")
    return float(np.mean(steps[np.abs(steps / short - 1) <= _TOLERANCE]))


def _working_days(dates: Array) -> Ints | None:
    """Each row's count of them, if the dates are daily and leave out one or two days of every week.

    Which days those are does not matter, so neither does the time zone, nor summer time.
    """
    if len(moments := np.unique(dates)) < 20:
        return None
    days = np.rint((dates - moments[0]) / np.timedelta64(1, "D")).astype(np.int64)
    is_worked = np.bincount(days % 7, minlength=7) > 0
    if len(np.unique(days)) < len(moments) or is_worked.sum() not in (5, 6) or np.median(np.diff(np.unique(days))) != 1:
        return None
    return days // 7 * is_worked.sum() + np.cumsum(is_worked)[days % 7]


def _notes(times: Column, is_sorted: bool, is_regular: bool, missing: Floats, skips_weekends: bool) -> Iterator[Note]:
    if times.gaps.any():
        yield warning("no-time", f"{times.gaps.sum():,} rows have no time, and were left out.")
    if not is_sorted:
        yield warning("unsorted", "The rows were not in order of time, and have been sorted.")
    if skips_weekends:
        yield remark("working-days", "No row falls on a weekend, so a step is one working day.")
    if not is_regular:
        cause = "The times are unevenly spaced. Rows were taken as equal steps, so a lag is no fixed time."
        yield warning("uneven-times", cause, "Resample the table to even steps.")
    if missing.any():
        cause = f"{missing.sum():,.0f} steps are missing, in {np.count_nonzero(missing):,} places, and count as gaps."
        yield warning("missing-times", cause)
