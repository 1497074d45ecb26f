"""An array in a file of any format, and its samples along any axis."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from infocut.data import Array, Ints, Samples, batch_rows, require_finite, require_numeric, require_samples, spell_shape
from infocut.io._streams import MAX_STORED_VALUES, require_plausible, watched
from infocut.runtime import InputError, Note, remark, warning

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
    # Where each chunk that was written starts, if some were not. Shape (chunks, axes).
    written: Ints | None = None
    # The axis of samples, where the file says or shows which it is.
    known_axis: int | None = None
    # What the last axis holds, where the file says.
    channels: Literal["colours", "others"] | None = None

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
            return self.known_axis or 0

        def plausibility(axis: int) -> tuple[bool, bool, bool, int]:
            grid = _without(self.shape, axis)
            return math.prod(grid) == n_sites, len(set(grid)) == 1, axis == self.known_axis, self.shape[axis]

        return max((0, len(self.shape) - 1), key=plausibility)

    def samples(self, axis: int, *, is_guess: bool = False, shape: tuple[int, ...] | None = None) -> Samples:
        """MATLAB and Julia fill a `shape` by columns."""
        # Opening comes first, since an array that cannot be read says why there.
        with self.open():
            require_numeric(self.dtype, self.name)
        require_samples(self.shape, self.name)
        n_samples, grid = self.shape[axis], _without(self.shape, axis)
        require_plausible((n_samples, *grid), self.name)
        spans, notes = self._written_spans(axis)
        n_samples = sum(map(len, spans))
        is_reshaped = self.custom == "either end" and shape is not None and math.prod(shape) == math.prod(grid)
        grid = shape if shape and is_reshaped else grid
        step = stride = batch_rows(grid)
        if self.chunks:
            # A read that ends within a chunk would have it unpacked again by the next.
            stride = max(step, min(step + -step % self.chunks[axis], MAX_STORED_VALUES // math.prod(grid)))

        def read() -> Iterator[Array]:
            if self.written is not None and not len(self.written):
                raise InputError(f"{self.name} was never written, as when a run stops early.")
            with self.open() as take:
                for start, end in ((start, span.stop) for span in spans for start in span[::stride]):
                    block = np.moveaxis(take((*[slice(None)] * axis, slice(start, min(start + stride, end)))), axis, 0)
                    require_finite(block, self.name, start, allows_gaps=True)
                    block = block.reshape(len(block), *grid, order="F") if is_reshaped else block
                    yield from np.split(block, range(step, len(block), step))

        if is_guess and self.custom != "first":
            cause = (
                f"{self.name} is {spell_shape(self.shape)}. Axis {axis}, counted from 0, was taken to hold the "
                f"samples: {n_samples:,} of {spell_shape(grid)}."
            )
            remedies = "If another does, pass sample_axis.", "If another does, give --sample-axis."
            notes += (remark("sample-axis", cause, *remedies),)
        return Samples(
            watched(read, self.file) if self.file else read,
            n_samples,
            grid,
            source=self.name,
            notes=(*self.notes, *notes),
            _has_channels=self.channels is not None,
            _keeps_channels=self.channels == "others",
            _may_have_gaps=True,
        )

    def _written_spans(self, axis: int) -> tuple[list[range], tuple[Note, ...]]:
        """The samples all of whose chunks were written. If there are none, the writer may have skipped blank chunks."""
        length = self.shape[axis]
        if self.written is None or not len(self.written):
            return [range(length)], ()
        starts, counts = np.unique(self.written[:, axis], return_counts=True)
        n_across = math.prod(
            -(-whole // part) for whole, part in _without(tuple(zip(self.shape, self.chunks, strict=True)), axis)
        )
        whole = starts[counts == n_across].tolist()
        spans = [range(start, min(start + self.chunks[axis], length)) for start in whole]
        cause = f"Part of {self.name} was never written, as when a run stops early"
        if not spans:
            return [range(length)], (warning("unwritten", f"{cause}, and reads as its fill value."),)
        cause += f", and {length - sum(map(len, spans)):,} samples were left out. The last that remain may be blank."
        return spans, (warning("unwritten", cause),)

    def entry(self, axis: int, position: int) -> "StoredArray":
        """What lies at one position of an axis."""

        @contextmanager
        def open_entry() -> Iterator[Take]:
            with self.open() as take:
                yield lambda index: take((*index[:axis], *[slice(None)] * (axis - len(index)), position, *index[axis:]))

        written = self.written
        if written is not None:
            written = np.delete(written[written[:, axis] == position - position % self.chunks[axis]], axis, axis=1)
        shape, chunks = _without(self.shape, axis), _without(self.chunks, axis)
        return replace(self, shape=shape, chunks=chunks, written=written, open=open_entry)


def _without(lengths: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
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
