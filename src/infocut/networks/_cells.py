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

MOST_LEVELS = 256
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


def categories_of(distinct: Array, name: str) -> tuple[str, ...]:
    if len(distinct) > MOST_LEVELS:
        raise InputError(
            f"{name} has {len(distinct):,} categories, past the limit of {MOST_LEVELS}. Merge some, or leave it out."
        )
    return tuple(distinct.tolist())


def as_fitted(values: Array, name: str, categories: tuple[str, ...], *, is_date: bool) -> Array:
    """Numbers and dates as numbers. A category becomes its place among those of fitting, or -1 if it is new.

    Another file may spell a category in another case, and a gap makes pandas spell 1 as 1.0.
    """
    if is_date != (values.dtype == DATES):
        raise InputError(f"{name} must hold dates if it did in fitting, and only then.")
    if not categories:
        if values.dtype.kind == "U":
            raise InputError(f"{name} holds text, and held numbers in fitting.")
        return as_numbers(values)
    plain = [_plain(word) for word in categories]
    places = {word: place for place, word in enumerate(plain) if plain.count(word) == 1}
    exact = {word: place for place, word in enumerate(categories)}
    distinct, which = np.unique(values.astype(str), return_inverse=True)
    return np.array([exact.get(word, places.get(_plain(word), -1)) for word in distinct])[which]


def _plain(word: str) -> str:
    return word.lower().removesuffix(".0")


def as_numbers(values: Array) -> Array:
    return values.view(np.int64) if values.dtype == DATES else values
