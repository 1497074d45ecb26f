"""Samples from any container, a feature at a time."""

import math
from dataclasses import dataclass
from datetime import UTC, date
from typing import Any

import numpy as np

from infocut.core.arrays import NUMERIC_KINDS, Array, spell_shape
from infocut.core.columns import as_cells, read_columns
from infocut.core.errors import InputError
from infocut.core.limits import require_few_features
from infocut.core.samples import Samples, require_samples

DATES = np.dtype("datetime64[ms]")


@dataclass(frozen=True)
class Cells:
    shape: tuple[int, ...]
    names: tuple[str, ...]
    n_rows: int
    columns: Any
    # Shape (features, samples), if the data are one array of numbers.
    array: Array | None = None
    is_text: bool = False
    source: str = "data"
    # For text, the character that each number in `array` stands for.
    alphabet: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Any) -> "Cells":
        if isinstance(data, Cells):
            return data
        if hasattr(data, "columns"):
            names, n_rows = tuple(map(str, data.columns)), len(data)
            require_samples((n_rows, len(names)), "data")
            return cls((len(names),), names, n_rows, [data[key] for key in data.columns])
        if isinstance(data, Samples):
            require_few_features(math.prod(data.shape), data.source)
        array = as_cells(data.to_array() if isinstance(data, Samples) else data, "data")
        if np.ma.is_masked(data):
            array = np.where(data.mask, np.nan if array.dtype.kind in NUMERIC_KINDS else np.array(None), array)
        require_samples(array.shape, "data")
        require_few_features(math.prod(array.shape[1:]), "data")
        columns = np.ascontiguousarray(array.reshape(len(array), -1).T)
        numbers = columns if array.dtype.kind in NUMERIC_KINDS else None
        origin = (data._is_text, data.source, data._alphabet) if isinstance(data, Samples) else (False, "data", ())
        return cls(array.shape[1:], (), len(array), columns, numbers, *origin)

    @property
    def n_features(self) -> int:
        return math.prod(self.shape)

    def name(self, j: int) -> str:
        return f"Column {self.names[j]!r}" if self.names else f"Feature {j}"

    def like(self, shape: tuple[int, ...], names: tuple[str, ...]) -> "Cells":
        """With a table's columns in the order of `names`."""
        if names and self.names:
            if absent := [name for name in names if name not in self.names]:
                raise InputError(f"The data have no column {absent[0]!r}, which was there in fitting.")
            return Cells(shape, names, self.n_rows, [self.columns[self.names.index(name)] for name in names])
        if self.n_features != math.prod(shape):
            raise InputError(f"The samples are {spell_shape(self.shape)}, and were {spell_shape(shape)} in fitting.")
        return self

    def column(self, j: int) -> tuple[Array, Array]:
        """Numbers, dates or text, and where they are missing."""
        if self.alphabet:
            return np.array(self.alphabet)[self.columns[j]], np.zeros(self.n_rows, bool)
        found = read_columns(self.columns[j], self.name(j))
        cells, gaps = np.asarray(self.columns[j]), found.is_missing
        if found.is_label[0]:
            return cells.astype(str), gaps
        # Libraries count time in different units, and a model must read them all alike.
        if isinstance(cells[gaps.argmin()], date) and not gaps.all():
            cells = np.array([None if gap else _in_utc(cell) for cell, gap in zip(cells, gaps, strict=True)], DATES)
        return cells.astype(DATES) if cells.dtype.kind == "M" else found.values[:, 0], gaps


def _in_utc(moment: Any) -> Any:
    return moment.astimezone(UTC).replace(tzinfo=None) if getattr(moment, "tzinfo", None) else moment
