"""The features and the target of a ranking or a selection, with what the user says of their kinds."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from infocut.data import Column, Columns, Ints, find_column
from infocut.runtime import InputError, parallel_map, require_job_count

T = TypeVar("T")
_VALUES_PER_BLOCK, _MOST_TARGETS = 2**22, 1000


def _as_feature(column: Column, declared: int) -> Column:
    """In the one type that the compiled loops take."""
    if column.is_label and declared == 0:
        raise InputError(f"Column {column.name!r} holds text or categories, which cannot be continuous.")
    return replace(column, values=column.values.astype(np.float64, copy=False), declared=declared)


def read_targets(y: Any, n_rows: int, discrete: Any) -> list[Column]:
    if not isinstance(discrete, bool | np.bool_) and discrete != "auto":
        raise InputError(f"discrete_target must be 'auto', True or False, not {discrete!r}.")
    if y is None or isinstance(y, str):
        raise InputError(f"y must hold the target's values, one for each row, not {y!r}.")
    name = getattr(y, "name", None)
    columns = Columns(y, "y" if name in (None, "") else str(name))
    if columns.n_rows != n_rows:
        raise InputError(f"X has {n_rows:,} rows and y has {columns.n_rows:,}. They must match.")
    if len(columns) > _MOST_TARGETS:
        raise InputError(f"y has {len(columns):,} columns, and the limit is {_MOST_TARGETS:,} targets.")
    names = [columns.name] if len(columns) == 1 else columns.names or [f"y{j}" for j in range(len(columns))]
    declared = -1 if discrete == "auto" else int(discrete)
    return [_checked(_as_feature(replace(own, name=name), declared)) for own, name in zip(columns, names, strict=True)]


def _checked(target: Column) -> Column:
    present = target.values[~target.gaps]
    if len(present) < 2:
        raise InputError(f"The target {target.name!r} has {len(present)} sample(s) with a value, and needs at least 2.")
    if target.is_nominal and len(np.unique(present)) == len(present):
        raise InputError(
            f"Every label of the target {target.name!r} is unique, as in an ID, so no column can predict it. "
            "Choose another target, or pass numbers as continuous."
        )
    return target


def positions(keys: Any, names: Sequence[str]) -> list[int]:
    """Where these names or numbers are, each once."""
    listed = keys if np.iterable(keys) and not isinstance(keys, str) else [] if keys is None else [keys]
    return list(dict.fromkeys(_position(key, names) for key in listed))


def _position(key: Any, names: Sequence[str]) -> int:
    if isinstance(key, int | np.integer) and -len(names) <= key < len(names):
        return int(key) % len(names)
    return find_column(str(key), names, "X")


class Features:
    def __init__(self, data: Any, discrete: Any = "auto") -> None:
        self._columns = columns = Columns(data)
        if len(columns.shape) != 1:
            shape = (columns.n_rows, *columns.shape)
            raise InputError(f"X has shape {shape}. It needs a row for each sample and at least one column.")
        self.names = columns.names = columns.names or tuple(f"x{j}" for j in range(len(columns)))
        self.n_rows = columns.n_rows
        self._declared = self._declare(discrete)
        self._rows: Ints | None = None

    def at(self, rows: Ints) -> "Features":
        chosen = copy.copy(self)
        chosen._rows = rows if self._rows is None else self._rows[rows]
        chosen.n_rows = len(rows)
        return chosen

    def read(self, block: range) -> Iterator[Column]:
        for column, declared in zip(self._columns.read(block), self._declared[block], strict=True):
            yield _as_feature(column if self._rows is None else column.at(self._rows), declared)

    def __iter__(self) -> Iterator[Column]:
        return (column for block in self._blocks() for column in self.read(block))

    def _blocks(self) -> list[range]:
        width = int(np.clip(min(_VALUES_PER_BLOCK // self.n_rows, len(self) // 8), 1, 256))
        return [range(len(self))[start : start + width] for start in range(0, len(self), width)]

    def __getitem__(self, j: int) -> Column:
        return next(self.read(range(j, j + 1)))

    def __len__(self) -> int:
        return len(self.names)

    def _declare(self, discrete: Any) -> Ints:
        declared = np.full(len(self), -1)
        if isinstance(discrete, dict):
            declared[[_position(key, self.names) for key in discrete]] = [bool(value) for value in discrete.values()]
        elif isinstance(discrete, str):
            if discrete != "auto":
                raise InputError(f"discrete must be 'auto', a bool, a mask or a list of columns, not {discrete!r}.")
        elif np.asarray(discrete).dtype != bool:
            declared[positions(discrete, self.names)] = 1
        elif np.shape(discrete) in ((), (len(self),)):
            declared[:] = discrete
        else:
            raise InputError(f"The mask of discrete columns has {len(discrete)} entries, and X {len(self)} columns.")
        return declared

    def map(self, function: Callable[[Column], T], n_jobs: int | None, description: str) -> list[T]:
        """Apply `function` to every column, on a thread for each core unless `n_jobs` says otherwise."""
        require_job_count(n_jobs)
        blocks = list(zip(self._blocks()))

        def apply(block: range) -> list[T]:
            return list(map(function, self.read(block)))

        results = parallel_map(apply, blocks, n_jobs=n_jobs or -1, description=description, threads=True)
        return [item for block in results for item in block]
