"""A table as series in even steps, and what else may explain them: their levels, a trend, and cycles."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from infocut.data import Bools, Column, Columns, Floats, Ints, find_column, group_numbers, read_beside
from infocut.measures import even_steps
from infocut.numerics.smoothing import standardised
from infocut.runtime import InputError, Note, as_frame, remark, warning
from infocut.selection._flags import counts_rows

_MOST_CYCLES = 4


@dataclass(frozen=True)
class SeriesTable:
    """Rows are in order of group and time, and a missing step is a row of gaps."""

    columns: list[Column]
    # Rising.
    groups: Ints
    time_name: str | None
    notes: tuple[Note, ...]

    @classmethod
    def read(cls, table: Any, time: Any, groups: Any, longest_gap: int, numbers: Sequence[str] = ()) -> "SeriesTable":
        """`time` and `groups` are names of columns, or values. The `numbers` are never taken for counters."""
        source = Columns(as_frame(table) if isinstance(table, Mapping) else table, keeps_infinite=True)
        if len(source.shape) != 1:
            raise InputError("The table needs a row for each time step, and a column for each series.")
        columns = {j: replace(own, declared=0 if own.name in numbers else -1) for j, own in enumerate(source)}
        names = [column.name for column in columns.values()]
        if len(set(names)) < len(names):
            raise InputError("Two columns of the table have the same name. Rename one.")

        def taken(key: str) -> Column:
            if (j := find_column(key, names, "The table")) not in columns:
                raise InputError(f"{key!r} cannot be both the time and the group.")
            return columns.pop(j)

        if isinstance(groups, str):
            column = taken(groups)
            groups = np.ma.masked_array(column.values, column.gaps)
        members, is_lost = group_numbers(np.zeros(source.n_rows) if groups is None else groups, source.n_rows, "table")
        times = taken(time) if isinstance(time, str) else _times(table, time, list(columns.values()))
        notes: list[Note] = []
        rows = np.argsort(members, kind="stable")
        if times is not None:
            rows, notes = even_steps(times, members, longest_gap)
        is_absent = (rows < 0) | is_lost[rows]
        series = [
            _at(column, rows, is_absent)
            for column in _series([own for own in columns.values() if own is not times], notes)
        ]
        # A missing step stays in its series.
        members = np.maximum.accumulate(np.where(rows < 0, 0, members[rows]))
        return cls(series, members, None if times is None else times.name, tuple(notes))

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self.groups, self.groups)

    @cached_property
    def _steps(self) -> Ints:
        return np.arange(len(self.groups)) - self._starts

    def lagged(self, j: int, lag: int) -> Column:
        """What lies before the start of a series is a gap."""
        return _at(self.columns[j], np.maximum(np.arange(len(self.groups)) - lag, 0), self._steps < lag)

    def level(self, j: int) -> Column:
        """The mean of a series so far in its group. The whole group's mean would hold the future."""
        past = self.lagged(j, 1)
        values = standardised(np.where(past.gaps, np.median(past.values), past.values)[:, None])[:, 0]
        totals = np.cumsum(values * ~past.gaps)
        counts = np.cumsum(~past.gaps, dtype=np.int64)
        counts = counts - counts[self._starts]
        return Column("", (totals - totals[self._starts]) / np.maximum(counts, 1), counts == 0)

    def clocks(self) -> list[Column]:
        """The step, and the phase of each sharp cycle. Two series that share one would seem to drive each other."""
        frequencies: list[float] = []
        longest = self.groups == np.bincount(self.groups).argmax()
        found = (cycle for column in self.columns if not column.is_nominal for cycle in _cycles(column.at(longest)))
        for _, frequency in sorted(found, reverse=True):
            if len(frequencies) < _MOST_CYCLES and all(abs(frequency - own) > 1 / longest.sum() for own in frequencies):
                frequencies.append(frequency)
        phases = [(self._steps * frequency + 1e-9).round(6) % 1 for frequency in frequencies]
        return [Column("", values, np.zeros(len(values), bool)) for values in (1.0 * self._steps, *phases)]


def _at(column: Column, rows: Ints, is_absent: Bools) -> Column:
    return replace(column, values=column.values[rows], gaps=column.gaps[rows] | is_absent, cells=None)


def _is_date(column: Column) -> bool:
    return column.cells is not None and not column.is_label


def _times(table: Any, time: Any, columns: list[Column]) -> Column | None:
    """Those given, or else the only column of dates, or else an index of dates."""
    dates = list(filter(_is_date, columns))
    if time is None and len(dates) > 1:
        raise InputError("The table has several columns of dates. Name the one that orders the rows as the time.")
    if time is None and dates:
        return dates[0]
    if time is None and type(index := getattr(table, "index", None)).__name__ in ("DatetimeIndex", "PeriodIndex"):
        time = index
    if time is None:
        return None
    read_beside(time, "time", len(columns[0].values), "table")
    return replace(next(iter(Columns(time, "time"))), name=str(getattr(time, "name", None) or "time"))


def _series(columns: list[Column], notes: list[Note]) -> Iterator[Column]:
    for column in columns:
        values = column.values.astype(np.float64)
        if (is_infinite := np.isinf(values) & ~column.gaps).any():
            cause = f"{is_infinite.sum():,} infinite value(s), from row {is_infinite.argmax() + 1} on, count as gaps."
            notes.append(warning("infinite", cause).about(column.name))
        gaps = column.gaps | is_infinite
        present = replace(column, values=values, gaps=gaps).subset(~gaps)
        n_distinct = len(np.unique(present.values))
        if n_distinct < 2:
            notes.append(remark("constant", "It never changes, and was left out.").about(column.name))
        elif _is_date(column) or counts_rows(present) or (column.is_label and n_distinct == len(present.values)):
            notes.append(remark("counter", "It only counts or names the steps, and was left out.").about(column.name))
        else:
            yield replace(column, values=np.where(gaps, present.values[0], values), gaps=gaps)


def _cycles(column: Column) -> Iterator[tuple[float, float]]:
    """Lines in its spectrum that stand far above their surroundings: how far, and their cycles a step."""
    n_steps = len(column.values)
    if n_steps < 40 or column.gaps.all():
        return
    values: Floats = standardised(np.where(column.gaps, np.median(column.values), column.values)[:, None])[:, 0]
    # Padding finds a frequency well enough that the phase does not drift.
    power = np.abs(scipy.fft.rfft(scipy.signal.detrend(values) * np.hanning(n_steps), 64 * n_steps)) ** 2
    background = scipy.ndimage.median_filter(power[::64], 25, mode="mirror").repeat(64)[: len(power)]
    peaks = scipy.signal.find_peaks(np.r_[power, 0])[0]
    heights = power[peaks] / (background[peaks] + 1e-12 * power.max() + 1e-300)
    for peak, height in zip(peaks, heights, strict=True):
        if peak > 64 * 2.5 and height > 4 * math.log(n_steps):
            frequency = peak / 64 / n_steps
            whole = 1 / round(1 / frequency)
            yield float(power[peak]), whole if abs(frequency - whole) < 0.2 / n_steps else frequency
