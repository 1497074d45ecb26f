"""The one reader of columns: numbers, text, categories or dates, from any container, with gaps marked."""

import copy
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import scipy

from infocut.data.arrays import NUMERIC_KINDS, Array, Bools, Ints, as_array
from infocut.data.samples import Samples, batch_rows
from infocut.data.variables import Variable
from infocut.runtime import InputError

_ROWS_TURNED_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    # Labels are numbered in sorted order, so the order of the rows does not matter. A gap holds anything.
    values: Array
    gaps: Bools
    # Labels as they were given, or dates as datetime64.
    cells: Array | None = None
    is_label: bool = False
    # 1 if the user calls it discrete, 0 if continuous, and -1 to go by the data.
    declared: int = -1
    # What was taken from whole numbers that are too large for a float.
    origin: int = 0

    @cached_property
    def variable(self) -> Variable:
        """For a column without gaps."""
        return Variable(self.name, self.values[:, None], np.array([self.is_label]), np.array([self.declared]))

    @property
    def is_nominal(self) -> bool:
        return self.is_label or self.declared == 1

    def subset(self, rows: Bools) -> "Column":
        return self if rows.all() else self.at(rows)

    def at(self, rows: Bools | Ints) -> "Column":
        return replace(self, values=self.values[rows], gaps=self.gaps[rows], cells=None)


class Columns:
    """An array (masked, sparse or plain), list, tensor, series, frame or `Samples`, with samples on its first axis.

    Columns are read when they are asked for, so a table is never copied whole.

    Attributes
    ----------
    shape : of one sample
    names : a frame's columns, or nothing
    numbers : shape (rows, columns), if the data are one dense array of numbers. Only NaN marks a gap there.
    origin : the `Samples`, if that is what the data are
    """

    def __init__(self, data: Any, name: str = "", *, keeps_infinite: bool = False) -> None:
        self._keeps_infinite = keeps_infinite
        self._blanks: dict[str, Ints] = {}
        self._owner, name = name and f" of {name}", name or "data"
        self.name, self.origin = name, data if isinstance(data, Samples) else None
        self.names = tuple(map(str, data.columns)) if hasattr(data, "columns") else ()
        self.numbers: Array | None = None
        self._series = [data] if _is_series(data) else _series_of(data) if hasattr(data, "columns") else None
        cells = data if self._series is not None else _with_gaps(data.to_array() if self.origin else data, name)
        if not cells.shape or 0 in cells.shape:
            raise InputError(f"{name} is empty or a single value. It needs rows, and at least one column.")
        self.n_rows, self.shape = cells.shape[0], tuple(cells.shape[1:])
        if self._series is None:
            self._cells = cells.reshape(self.n_rows, -1)
            if _is_sparse(cells):
                self._cells = scipy.sparse.csc_array(self._cells)
            elif cells.dtype.kind in NUMERIC_KINDS:
                self.numbers = self._cells

    @property
    def source(self) -> str:
        return self.origin.source if self.origin else self.name

    def __len__(self) -> int:
        return math.prod(self.shape)

    def place(self, j: int) -> str:
        """How a message names a column."""
        if self.names:
            return f"Column {self.names[j]!r}{self._owner}"
        return self.name if len(self) == 1 else f"Column {j}{self._owner}"

    def picked(self, names: Sequence[str], optional: Collection[str] = ()) -> "Columns":
        """A frame's columns of these names, in their order. One that is `optional` is empty if the frame lacks it."""
        series = dict.fromkeys(optional, np.full(self.n_rows, np.nan))
        series |= dict(zip(self.names, self._series or (), strict=True))
        if absent := [name for name in names if name not in series]:
            raise InputError(f"The data have no column {absent[0]!r}, which was there in fitting.")
        picked = copy.copy(self)
        picked.names, picked.shape, picked._series = tuple(names), (len(names),), [series[name] for name in names]
        return picked

    def blanked(self, rows: Ints, places: Ints) -> "Columns":
        """With gaps in these cells."""
        blanked = copy.copy(self)
        blanked._blanks = {self._name(j): rows[places == j] for j in np.unique(places)}
        if self.numbers is not None:
            blanked.numbers = self.numbers.astype(np.result_type(self.numbers, np.float32))
            blanked.numbers[rows, places] = np.nan
        return blanked

    def _name(self, j: int) -> str:
        return self.names[j] if self.names else f"x{j}"

    def __iter__(self) -> Iterator[Column]:
        step = batch_rows((self.n_rows,))
        for start in range(0, len(self), step):
            yield from self.read(range(len(self))[start : start + step])

    def read(self, block: range) -> Iterator[Column]:
        part = slice(block.start, block.stop)
        if self._series is not None:
            columns: Any = self._series[part]
        else:
            columns = self._cells[:, part]
            columns = columns.T.toarray() if _is_sparse(columns) else transposed(columns)
        for j, cells in zip(block, columns, strict=True):
            column = _read_column(cells, self._name(j), self.place(j), self._keeps_infinite)
            if column.name in self._blanks:
                column = replace(column, gaps=column.gaps | np.isin(np.arange(self.n_rows), self._blanks[column.name]))
            yield column

    def stacked(self) -> tuple[Variable, Bools]:
        """All columns as one variable, and its gaps, in the shape of its values."""
        if self.numbers is not None and (self.numbers.dtype.kind != "f" or np.isfinite(self.numbers).all()):
            values, is_label = _comparable(self.numbers), np.zeros(len(self), bool)
            gaps = np.broadcast_to(False, values.shape)
        else:
            columns = list(self)
            values = np.column_stack([column.values for column in columns])
            is_label, gaps = np.array([c.is_label for c in columns]), np.column_stack([c.gaps for c in columns])
        return Variable(self.name, values, is_label, np.full(len(self), -1)), gaps


def transposed(block: Array) -> Array:
    """Turning a few rows at a time keeps both sides in the cache."""
    turned = np.empty(block.shape[::-1], dtype=block.dtype)
    for start in range(0, len(block), _ROWS_TURNED_AT_ONCE):
        turned[:, start : start + _ROWS_TURNED_AT_ONCE] = block[start : start + _ROWS_TURNED_AT_ONCE].T
    return turned


def _is_sparse(data: Any) -> bool:
    # Asking SciPy would load it.
    return hasattr(type(data), "tocsc")


def _is_series(data: Any) -> bool:
    return hasattr(data, "to_list") and len(getattr(data, "shape", ())) == 1


def _series_of(frame: Any) -> list[Any]:
    # By position where that is possible, since pandas lets two columns share a name.
    return [each for _, each in frame.items()] if hasattr(frame, "items") else [frame[name] for name in frame.columns]


def _with_gaps(data: Any, name: str) -> Any:
    if _is_sparse(data):
        return data
    array = as_array(data, name)
    if np.ma.is_masked(data):
        if array.dtype.kind in NUMERIC_KINDS:
            return np.where(data.mask, np.nan, _comparable(array))
        return np.where(data.mask, np.array("NaT", array.dtype) if array.dtype.kind in "mM" else np.array(None), array)
    # NumPy would turn the numbers and gaps in a list that also holds text into text.
    return np.array(data, dtype=object) if array.dtype.kind in "US" and isinstance(data, list | tuple) else array


def _comparable(values: Array) -> Array:
    """Booleans as bytes, and integers too large for a float, such as IDs and nanosecond times, moved next to 0."""
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8 and max(int(values.max()), -int(values.min())) > 2**53:
        return values - values.min(axis=0)
    return values.view(np.uint8) if values.dtype.kind == "b" else values


def _read_column(data: Any, name: str, place: str, keeps_infinite: bool) -> Column:
    cells, dates = np.asarray(data), None
    gaps = np.asarray(data.isna()) if hasattr(data, "isna") else np.zeros(len(cells), bool)
    if str(data.dtype) in ("Int64", "UInt64") and cells.dtype.kind in "fO":
        # NumPy would round long whole numbers that have gaps among them.
        is_pandas = hasattr(data, "isna")
        gaps = gaps if is_pandas else np.isnan(cells)
        if not gaps.all():
            cells = np.asarray(data.fillna(data.max()) if is_pandas else data.alias("").fill_null(data.max()))
    # NumPy has no type for labels, and is slow to spell its own.
    is_label = not isinstance(data.dtype, np.dtype) and str(data.dtype).lower().startswith(("categ", "enum"))
    if cells.dtype.kind in "cV":
        raise InputError(f"{place} holds values of type {cells.dtype}. Convert them to real numbers or labels.")
    if cells.ndim > 1 or (cells.dtype == object and any(isinstance(cell, list | tuple | np.ndarray) for cell in cells)):
        raise InputError(f"{place} is ragged, or holds lists. Pass a 2-D array with one row for each sample.")
    if cells.dtype == object:
        # Only a missing value differs from itself.
        gaps = gaps | [cell is None or type(cell).__name__ == "NAType" or cell != cell for cell in cells]
        if not is_label and all(isinstance(cell, Real | Decimal) for cell in cells[~gaps]):
            cells = np.where(gaps, 0, cells).astype(np.float64)
        elif not is_label and all(isinstance(cell, date) or hasattr(cell, "start_time") for cell in cells[~gaps]):
            dates = np.array([None if gap else _in_utc(cell) for cell, gap in zip(cells, gaps, strict=True)], "M8[us]")
            cells = (dates - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        else:
            cells = cells.astype(str)
    elif cells.dtype.kind in "mM" and not is_label:
        gaps, dates, ticks = gaps | np.isnat(cells), cells if cells.dtype.kind == "M" else None, cells.astype(np.int64)
        cells = np.where(gaps, ticks.max(), ticks)
    if is_label or cells.dtype.kind not in NUMERIC_KINDS:
        return Column(name, np.unique(cells, return_inverse=True)[1], gaps, cells, is_label=True)
    if cells.dtype.kind == "f" and not np.isfinite(cells).all():
        if not keeps_infinite and (infinite := np.isinf(cells)).any():
            row = infinite.argmax()
            raise InputError(f"{place} holds an infinite value in row {row}. Replace it, or mark it missing with NaN.")
        gaps = gaps | np.isnan(cells)
    values = _comparable(cells)
    return Column(name, values, gaps, dates, origin=int(cells[0]) - int(values[0]) if cells.dtype.kind in "iu" else 0)


def _in_utc(moment: Any) -> Any:
    # A period, such as a quarter, counts from its start.
    moment = getattr(moment, "start_time", moment)
    return moment.astimezone(UTC).replace(tzinfo=None) if getattr(moment, "tzinfo", None) else moment
