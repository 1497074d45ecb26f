"""Columns of numbers, text, categories or dates, from any container, as numbers with gaps marked."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from infocut.core.arrays import NUMERIC_KINDS, Array, Bools, as_numeric
from infocut.core.errors import InputError


@dataclass(frozen=True)
class Columns:
    # Shape (rows, columns). Labels are numbered in sorted order, so the order of the rows does not matter.
    values: Array
    is_label: Bools
    # For each row, whether any column lacks a value.
    is_missing: Bools


def read_columns(data: Any, name: str) -> Columns:
    if hasattr(data, "columns"):
        return join_columns([read_columns(data[key], f"Column {key!r} of {name}") for key in data.columns], name)
    is_missing = _declared_gaps(data)
    is_category = str(getattr(data, "dtype", "")).lower().startswith(("categ", "enum"))
    array = as_cells(data, name)
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{name} is empty or a single value. Pass one row for each sample.")
    array = array.reshape(len(array), -1)
    gaps = np.zeros(array.shape, dtype=bool) if is_missing is None else is_missing.reshape(array.shape)
    if array.dtype.kind in NUMERIC_KINDS and not is_category:
        return _numbers(array, gaps, name)
    columns = [_read_one(array[:, j], gaps[:, j], is_category, name) for j in range(array.shape[1])]
    return join_columns(columns, name)


def join_columns(parts: list[Columns], name: str) -> Columns:
    if not parts:
        raise InputError(f"{name} is empty: it has no columns.")
    if len(parts) == 1:
        return parts[0]
    return Columns(
        np.hstack([_fit_float(part.values) for part in parts]),
        np.concatenate([part.is_label for part in parts]),
        np.any([part.is_missing for part in parts], axis=0),
    )


def _declared_gaps(data: Any) -> Bools | None:
    if np.ma.isMaskedArray(data):
        return np.ma.getmaskarray(data)
    return np.asarray(data.isna()) if hasattr(data, "isna") else None


def as_cells(data: Any, name: str) -> Array:
    if hasattr(data, "detach"):
        return as_numeric(data, name)
    try:
        array = data.toarray() if sparse.issparse(data) else np.asarray(data)
    except ValueError:
        raise InputError(f"{name} is ragged. Give every sample the same shape.") from None
    # NumPy would turn the numbers and gaps in a list that also holds text into text.
    return np.array(data, dtype=object) if array.dtype.kind in "US" and isinstance(data, list | tuple) else array


def _fit_float(values: Array) -> Array:
    """Move integers too large for a float, such as IDs and nanosecond times, next to 0."""
    if values.dtype.kind in "iu" and values.max() > 2**53:
        return values - values.min(axis=0)
    return values


def _numbers(array: Array, gaps: Bools, name: str) -> Columns:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        if (infinite := np.isinf(array) & ~gaps).any():
            row, column = np.argwhere(infinite)[0]
            place = name if array.shape[1] == 1 else f"Column {column} of {name}"
            raise InputError(f"{place} holds an infinite value in row {row}. Replace it, or mark it missing with NaN.")
        gaps = gaps | np.isnan(array)
    values = array.view(np.uint8) if array.dtype.kind == "b" else _fit_float(array)
    return Columns(values, np.zeros(array.shape[1], dtype=bool), np.asarray(gaps.any(axis=1)))


def _read_one(column: Array, gaps: Bools, is_category: bool, name: str) -> Columns:
    if column.dtype.kind in "cV":
        raise InputError(f"{name} holds values of type {column.dtype}. Convert them to real numbers or labels.")
    if column.dtype == object:
        # Only a missing value differs from itself.
        gaps = gaps | [item is None or item != item for item in _comparable(column, name)]
        present = column[~gaps]
        if not is_category and all(isinstance(item, Real | Decimal) for item in present):
            return _numbers(np.where(gaps, 0, column).astype(np.float64)[:, None], gaps[:, None], name)
        if not is_category and all(hasattr(item, "toordinal") for item in present):
            days = [0 if gap else _days(item) for item, gap in zip(column, gaps, strict=True)]
            return _numbers(np.array(days, dtype=np.float64)[:, None], gaps[:, None], name)
    elif column.dtype.kind in "mM":
        gaps = gaps | np.isnat(column)
        ticks = column.astype(np.int64)
        return _numbers(np.where(gaps, ticks.max(), ticks)[:, None], gaps[:, None], name)
    labels = column.astype(str) if column.dtype == object else column
    return Columns(np.unique(labels, return_inverse=True)[1].reshape(-1, 1), np.ones(1, dtype=bool), gaps)


def _comparable(column: Array, name: str) -> list[Any]:
    if any(isinstance(item, list | tuple | np.ndarray) for item in column):
        raise InputError(f"{name} is ragged, or holds lists. Pass a 2-D array with one row for each sample.")
    return [None if type(item).__name__ == "NAType" else item for item in column]


def _days(moment: Any) -> float:
    return moment.timestamp() / 86400 if hasattr(moment, "timestamp") else moment.toordinal()
