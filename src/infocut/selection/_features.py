"""The columns of an array, a sparse matrix or a frame, a few at a time, so that the table is never copied whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from infocut.core.arrays import NUMERIC_KINDS, Array, Bools, Floats, Ints, as_numeric, require_numeric
from infocut.core.columns import read_columns
from infocut.core.errors import InputError
from infocut.core.names import find_column
from infocut.core.parallel import parallel_map, require_job_count
from infocut.core.screening import is_row_number
from infocut.core.variables import Variable

T = TypeVar("T")
_VALUES_PER_BLOCK = 2**22


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    # NaN marks a gap. Labels are numbered.
    values: Floats
    is_label: bool = False
    # 1 if the user calls it discrete, 0 if continuous, and -1 to go by the data.
    declared: int = -1

    @cached_property
    def gaps(self) -> Bools | None:
        is_finite = np.isfinite(self.values)
        if is_finite.all():
            return None
        if (infinite := np.isinf(self.values)).any():
            raise InputError(f"Column {self.name!r} holds an infinite value in row {infinite.argmax()}. Replace it.")
        return ~is_finite

    @cached_property
    def variable(self) -> Variable:
        """For a column without gaps."""
        return Variable(self.name, self.values[:, None], np.array([self.is_label]), np.array([self.declared]))

    @property
    def is_nominal(self) -> bool:
        return self.is_label or self.declared == 1

    @property
    def is_row_number(self) -> bool:
        """For a column without gaps."""
        return self.declared != 0 and not self.is_label and is_row_number(self.values)

    def subset(self, rows: Bools) -> "Column":
        return replace(self, values=self.values[rows])


def read_column(data: Any, name: str, declared: int = -1) -> Column:
    read = read_columns(data, f"Column {name!r}")
    if read.values.shape[1] != 1:
        raise InputError(f"{name!r} must be one column, and has {read.values.shape[1]}.")
    if read.is_label[0] and declared == 0:
        raise InputError(f"Column {name!r} holds text or categories, which cannot be continuous.")
    return Column(
        name, np.where(read.is_missing, np.nan, read.values[:, 0].astype(np.float64)), read.is_label[0], declared
    )


def read_target(y: Any, n_rows: int, discrete: Any) -> Column:
    if not isinstance(discrete, bool | np.bool_) and discrete != "auto":
        raise InputError(f"discrete_target must be 'auto', True or False, not {discrete!r}.")
    if y is None or isinstance(y, str):
        raise InputError(f"y must hold the target's values, one for each row, not {y!r}.")
    name = getattr(y, "name", None)
    target = read_column(y, "y" if name in (None, "") else str(name), -1 if discrete == "auto" else int(discrete))
    if len(target.values) != n_rows:
        raise InputError(f"X has {n_rows:,} rows and y has {len(target.values):,}. They must match.")
    present = target.values[~np.isnan(target.values)]
    if len(present) < 2:
        raise InputError(f"The target {target.name!r} has {len(present)} sample(s) with a value, and needs at least 2.")
    if target.is_nominal and len(np.unique(present)) == len(present):
        raise InputError(
            f"Every label of the target {target.name!r} is unique, as in an ID, so no column can predict it. "
            "Choose another target, or pass numbers as continuous."
        )
    return target


class Features:
    def __init__(self, data: Any, discrete: Any = "auto") -> None:
        self._is_frame = hasattr(data, "columns")
        if sparse.issparse(data):
            require_numeric(data.dtype, "X")
            data = sparse.csc_array(data) if data.ndim == 2 else data
        elif not self._is_frame:
            data = _as_table(data)
        if len(data.shape) != 2 or 0 in data.shape:
            raise InputError(f"X has shape {data.shape}. It needs a row for each sample and at least one column.")
        self._data = data
        self.n_rows, n_columns = data.shape
        self.names = [str(name) for name in data.columns] if self._is_frame else [f"x{j}" for j in range(n_columns)]
        self._declared = self._declare(discrete)

    def __len__(self) -> int:
        return len(self.names)

    def index(self, key: Any) -> int:
        if isinstance(key, int | np.integer) and -len(self) <= key < len(self):
            return int(key) % len(self)
        return find_column(str(key), self.names, "X")

    def _declare(self, discrete: Any) -> Ints:
        declared = np.full(len(self), -1)
        if isinstance(discrete, dict):
            declared[[self.index(key) for key in discrete]] = [bool(value) for value in discrete.values()]
        elif isinstance(discrete, str):
            if discrete != "auto":
                raise InputError(
                    f"Which columns are discrete must be 'auto', a bool, a mask or a list, not {discrete!r}."
                )
        elif np.asarray(discrete).dtype != bool:
            declared[[self.index(key) for key in discrete]] = 1
        elif np.shape(discrete) in ((), (len(self),)):
            declared[:] = discrete
        else:
            raise InputError(
                f"The mask of discrete columns has {len(discrete)} entries, and X has {len(self)} columns."
            )
        return declared

    def map(self, function: Callable[[Column], T], n_jobs: int | None, description: str) -> list[T]:
        """Apply `function` to every column, on a thread for each core unless `n_jobs` says otherwise."""
        require_job_count(n_jobs)
        width = int(np.clip(min(_VALUES_PER_BLOCK // self.n_rows, len(self) // 8), 1, 256))
        blocks = [(range(len(self))[start : start + width],) for start in range(0, len(self), width)]
        found = parallel_map(
            lambda block: [function(column) for column in self._columns(block)],
            blocks,
            n_jobs=n_jobs or -1,
            description=description,
            threads=True,
        )
        return [item for block in found for item in block]

    def _columns(self, block: range) -> Iterator[Column]:
        data, part = self._data, slice(block.start, block.stop)
        if not self._is_frame and data.dtype.kind in NUMERIC_KINDS and not np.ma.isMaskedArray(data):
            rows = data[:, part].T.toarray() if sparse.issparse(data) else _transposed(data[:, part])
            for j, values in zip(block, rows, strict=True):
                if values.dtype.kind in "iu" and values.dtype.itemsize == 8 and values.max() > 2**53:
                    values = values - values.min()
                yield Column(self.names[j], values.astype(np.float64, copy=False), False, self._declared[j])
            return
        for j in block:
            if self._is_frame:
                values = data.iloc[:, j] if hasattr(data, "iloc") else data[data.columns[j]]
            else:
                values = data[:, j]
            yield read_column(values, self.names[j], self._declared[j])


def _as_table(data: Any) -> Array:
    if hasattr(data, "detach"):
        return as_numeric(data, "X")
    try:
        array = data if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError:
        raise InputError("X is ragged. Give every row the same length.") from None
    return np.array(data, dtype=object) if array.dtype.kind in "US" and isinstance(data, list | tuple) else array


def _transposed(block: Array) -> Array:
    """Turning a few thousand rows at a time keeps both sides in the cache."""
    turned = np.empty(block.shape[::-1], dtype=block.dtype)
    for start in range(0, len(block), 512):
        turned[:, start : start + 512] = block[start : start + 512].T
    return turned
