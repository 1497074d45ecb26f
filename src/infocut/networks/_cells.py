"""The columns of the data that a network is given, as numbers, dates or text."""

import math
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from infocut.data import (
    Array,
    Columns,
    Samples,
    as_samples,
    long_axes,
    require_samples,
    spell_shape,
    wild_cells,
)
from infocut.runtime import InputError, Note, require_few_features, tidy, warning, without_controls

MOST_LEVELS = 256
DATES = np.dtype("datetime64[ms]")
IDENTIFIER_NOTE = warning(
    "identifier", "Its labels hardly repeat, as names do, so the model neither uses nor keeps them."
)
EMPTY_NOTE = warning("empty-column", "It has no value in any of these rows, though the model uses it.")
_LEAST_IDENTIFIERS = 5


def grid_columns(data: Any) -> Columns:
    """Data whose samples are a grid or a row of named features."""
    if isinstance(data, Samples):
        require_few_features(math.prod(data.shape), data.source)
    columns = data if isinstance(data, Columns) else Columns(data)
    require_samples((columns.n_rows, *columns.shape), "data")
    require_few_features(len(columns), "data")
    if len(set(columns.names)) < len(columns.names):
        raise InputError(f"Two columns are named {max(columns.names, key=columns.names.count)!r}. Rename one.")
    return columns


def as_in_fitting(columns: Columns, names: Sequence[str], shape: tuple[int, ...], ignored: Collection[str]) -> Columns:
    """A frame's columns by name. A flat row stands for any grid of its size, and a grid only for itself."""
    if names and columns.names:
        return columns.picked(names, ignored)
    given, fitted = long_axes(columns.shape), long_axes(shape)
    if len(columns) != math.prod(shape) or (given != fitted and min(len(given), len(fitted)) > 1):
        raise InputError(f"The samples are {spell_shape(columns.shape)}, and were {spell_shape(shape)} in fitting.")
    return columns


def without_wild_cells(columns: Columns) -> tuple[Columns, list[Note]]:
    """With gaps in their place, and a note."""
    numbers, blank = columns.numbers, np.full(columns.n_rows, np.nan)
    if numbers is None:
        own = (blank if each.is_label else np.where(each.gaps, np.nan, each.values) for each in columns)
        numbers = np.array(list(own)).T
    if numbers.itemsize == 1 or (columns.origin and columns.origin._is_text) or np.isinf(numbers).any():
        return columns, []
    if not (wild := wild_cells(as_samples(numbers, allows_gaps=True))):
        return columns, []
    j = int(wild.features[0])
    dates = next(columns.read(range(j, j + 1))).cells
    note = wild.note(columns.place(j), "Training takes it for a gap.", None if dates is None else dates[wild.rows[0]])
    return columns.blanked(wild.rows, wild.features), [note]


def warn_of(notes: list[Note]) -> None:
    for note in tidy(notes):
        warnings.warn(note, stacklevel=3)


def cells_of(columns: Columns) -> Iterator[tuple[Array, Array, str]]:
    """For each column: its numbers, dates or text, where they are missing, and how a message names it."""
    alphabet = np.array(columns.origin._alphabet if columns.origin else ())
    for j, column in enumerate(columns):
        cells = alphabet[column.values] if len(alphabet) else column.values
        cells = cells + column.origin if column.origin else cells
        if column.cells is not None:
            # Libraries count time in different units, and a model must read them all alike.
            cells = column.cells.astype(str if column.is_label else DATES)
        yield cells, column.gaps, columns.place(j)


def is_identifier(values: Array, n_distinct: int, n_known: int) -> bool:
    """A model could only learn such labels by heart, and would give them away."""
    return values.dtype.kind == "U" and n_distinct >= max(_LEAST_IDENTIFIERS, n_known / 2)


def origin_of(values: Array, gaps: Array) -> int:
    """Whole numbers that a float cannot tell apart count from the least of them."""
    known = values[~gaps] if values.dtype.kind in "iu" else ()
    return int(np.min(known)) if len(known) and max(int(np.max(known)), -int(np.min(known))) > 2**53 else 0


def categories_of(distinct: Array, name: str) -> tuple[str, ...]:
    if len(distinct) > MOST_LEVELS:
        raise InputError(
            f"{name} has {len(distinct):,} categories, past the limit of {MOST_LEVELS}. Merge some, or leave it out."
        )
    return tuple(distinct.tolist())


def as_fitted(values: Array, name: str, categories: tuple[str, ...], *, is_date: bool, origin: int) -> Array:
    """Numbers and dates as numbers. A category becomes its place among those of fitting, or -1 if it is new."""
    if is_date != (values.dtype == DATES):
        raise InputError(f"{name} must hold dates if it did in fitting, and only then.")
    if not categories:
        if values.dtype.kind == "U":
            raise InputError(f"{name} holds text, and held numbers in fitting.")
        return as_numbers(values, origin)
    plain = list(map(plain_label, categories))
    places = {word: place for place, word in enumerate(plain) if plain.count(word) == 1}
    exact = {word: place for place, word in enumerate(categories)}
    distinct, which = np.unique(values.astype(str), return_inverse=True)
    return np.array([exact.get(word, places.get(plain_label(word), -1)) for word in distinct])[which]


def plain_label(word: str) -> str:
    """What survives a file: another may have another case, and a gap makes pandas spell 1 as 1.0."""
    return without_controls(word).strip().lstrip("'").lower().removesuffix(".0")


def as_numbers(values: Array, origin: int = 0) -> Array:
    if origin:
        return (values.astype(object) - origin).astype(np.float64)
    return values.view(np.int64) if values.dtype == DATES else values
