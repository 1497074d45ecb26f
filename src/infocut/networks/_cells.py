"""The columns of the data that a network is given, as numbers, dates or text."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from infocut.data import (
    Array,
    Columns,
    Samples,
    require_samples,
)
from infocut.data.arrays import allowing_gaps
from infocut.runtime import InputError, require_few_features

DATES = np.dtype("datetime64[ms]")


def grid_columns(data: Any) -> Columns:
    """Data whose samples are a grid or a row of named features."""
    if isinstance(data, Samples):
        require_few_features(math.prod(data.shape), data.source)
    with allowing_gaps():
        columns = data if isinstance(data, Columns) else Columns(data)
    require_samples((columns.n_rows, *columns.shape), "data")
    require_few_features(len(columns), "data")
    if len(set(columns.names)) < len(columns.names):
        raise InputError(f"Two columns are named {max(columns.names, key=columns.names.count)!r}. Rename one.")
    return columns


def cells_of(columns: Columns) -> Iterator[tuple[Array, Array, str]]:
    """For each column: its numbers, dates or text, where they are missing, and how a message names it."""
    alphabet = np.array(columns.origin._alphabet if columns.origin else ())
    for j, column in enumerate(columns):
        cells = alphabet[column.values] if len(alphabet) else column.values
        if column.cells is not None:
            # Libraries count time in different units, and a model must read them all alike.
            cells = column.cells.astype(str if column.is_label else DATES)
        yield cells, column.gaps, columns.place(j)


def as_numbers(values: Array) -> Array:
    return values.view(np.int64) if values.dtype == DATES else values
