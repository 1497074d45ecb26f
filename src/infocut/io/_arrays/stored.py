"""An array in a file of any format, and its samples along any axis."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from infocut.data import Array, Samples, batch_rows, require_finite, require_numeric, require_samples, spell_shape
from infocut.io._streams import MAX_STORED_VALUES, require_plausible, watched
from infocut.runtime import InputError, Note, remark

Index = tuple[int | slice, ...]
Take = Callable[[Index], Array]
# Where a format's users keep their samples. Those of MATLAB and Julia use either end.
Custom = Literal["first", "mostly first", "either end"]


@dataclass(frozen=True)
class StoredArray:
    name: str
    # As the program that saved it saw it.
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    open: Callable[[], AbstractContextManager[Take]]
    custom: Custom = "first"
    # The blocks that are unpacked whole, if there are any.
    chunks: tuple[int, ...] = ()
    notes: tuple[Note, ...] = ()
    # The file that the values are still to be read from.
    file: Path | None = None

    @property
    def n_axes(self) -> int:
        """MATLAB gives even a number two axes."""
        return sum(length > 1 for length in self.shape) if self.custom == "either end" else len(self.shape)

    def sample_axis(self, given: int | None, n_sites: int | None = None) -> int:
        if given is not None:
            if not isinstance(given, int | np.integer) or not -len(self.shape) <= given < len(self.shape):
                raise InputError(f"{self.name} has shape {self.shape}, so it has no axis {given!r} to hold samples.")
            return given % len(self.shape)
        if self.custom != "either end" or not self.shape:
            return 0

        def plausibility(axis: int) -> tuple[bool, bool, int]:
            grid = _without(self.shape, axis)
            return math.prod(grid) == n_sites, len(set(grid)) == 1, self.shape[axis]

        return max((0, len(self.shape) - 1), key=plausibility)

    def samples(self, axis: int, *, is_guess: bool = False) -> Samples:
        # Opening comes first, since an array that cannot be read says why there.
        with self.open():
            require_numeric(self.dtype, self.name)
        require_samples(self.shape, self.name)
        n_samples, grid = self.shape[axis], _without(self.shape, axis)
        require_plausible((n_samples, *grid), self.name)
        step = stride = batch_rows(grid)
        if self.chunks:
            # A read that ends within a chunk would have it unpacked again by the next.
            stride = max(step, min(step + -step % self.chunks[axis], MAX_STORED_VALUES // math.prod(grid)))

        def read() -> Iterator[Array]:
            with self.open() as take:
                for start in range(0, n_samples, stride):
                    block = np.moveaxis(take((*[slice(None)] * axis, slice(start, start + stride))), axis, 0)
                    require_finite(block, self.name, start)
                    yield from np.split(block, range(step, len(block), step))

        notes = self.notes
        if is_guess and self.custom != "first":
            cause = (
                f"{self.name} is {spell_shape(self.shape)}. Axis {axis}, counted from 0, was taken to hold the "
                f"samples: {n_samples:,} of {spell_shape(grid)}."
            )
            remedies = "If another does, pass sample_axis.", "If another does, give --sample-axis."
            notes += (remark("sample-axis", cause, *remedies),)
        return Samples(watched(read, self.file) if self.file else read, n_samples, grid, source=self.name, notes=notes)

    def entry(self, axis: int, position: int) -> "StoredArray":
        """What lies at one position of an axis."""

        @contextmanager
        def open_entry() -> Iterator[Take]:
            with self.open() as take:
                yield lambda index: take((*index[:axis], *[slice(None)] * (axis - len(index)), position, *index[axis:]))

        return replace(self, shape=_without(self.shape, axis), chunks=_without(self.chunks, axis), open=open_entry)


def _without(lengths: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return lengths[:axis] + lengths[axis + 1 :]


def held_array(name: str, values: Array) -> StoredArray:
    return StoredArray(name, values.shape, values.dtype, lambda: nullcontext(values.__getitem__))


def deferred_array(
    name: str, shape: tuple[int, ...], dtype: np.dtype[Any], load: Callable[[], Array], file: Path
) -> StoredArray:
    """It is loaded whole, but not before its values are used: its shape alone may be refused."""
    return StoredArray(name, shape, dtype, _Deferred(load).open, file=file)


@dataclass
class _Deferred:
    load: Callable[[], Array]

    @cached_property
    def values(self) -> Array:
        return self.load()

    def open(self) -> AbstractContextManager[Take]:
        return nullcontext(lambda index: self.values[index])


def refused_array(name: str, cause: str, shape: tuple[int, ...] = ()) -> StoredArray:
    """It is listed, and may be chosen, so that no other array is scanned in its place without a word."""

    def refuse() -> AbstractContextManager[Take]:
        raise InputError(f"{name} {cause}")

    return StoredArray(name, shape, np.dtype(object), refuse)
