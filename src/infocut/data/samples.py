"""A data set that is read a batch at a time, so that nothing has to hold all of it."""

import hashlib
import math
import mmap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from infocut.data.arrays import Array, Bools, Floats, as_numeric, require_finite, spell_shape
from infocut.data.symmetries import Symmetries
from infocut.runtime import MAX_VALUES_IN_MEMORY, InputError, Note, progress_bar

_VALUES_PER_BATCH = 2**20


def batch_rows(shape: tuple[int, ...]) -> int:
    """Samples in a batch: few enough to stay near the cache, enough to keep BLAS busy."""
    n_features = math.prod(shape)
    return max(_VALUES_PER_BATCH // n_features, min(512, 16 * _VALUES_PER_BATCH // n_features), 1)


@dataclass(frozen=True)
class Samples:
    """Samples from files, a field or an array. Pass them to `infocut.scan`, or call `to_array`."""

    # Each call starts again, and yields the same values in one dtype.
    _read: Callable[[], Iterator[Array]] = field(repr=False)
    n_samples: int
    shape: tuple[int, ...]
    source: str
    notes: tuple[Note, ...] = ()
    # The call that made these samples, for a result to record.
    _call: str | None = field(default=None, repr=False)
    # The last axis holds channels, which are no part of the grid.
    _has_channels: bool = field(default=False, repr=False)
    # The values are tokens, whose numbers have no order.
    _is_text: bool = field(default=False, repr=False)
    # For text, the character that each token stands for.
    _alphabet: tuple[str, ...] = field(default=(), repr=False)
    # For a field's samples: maps cuts to their true MI, where that is known.
    _truth: Callable[[Any], Floats | None] | None = field(default=None, repr=False)
    _symmetries: Symmetries | None = field(default=None, repr=False)
    # Runs of this many samples are independent of each other, where single samples are not.
    _block: int = field(default=1, repr=False)
    # NaN may mark a gap. Otherwise all values are finite.
    _may_have_gaps: bool = field(default=False, repr=False)
    # The features that never had a value, and now hold one constant.
    _absent: Bools | None = field(default=None, repr=False)
    # Where gaps were drawn: how many whole samples each one is worth.
    _worth: float = field(default=1.0, repr=False)
    # The channels are no colours, however many they are.
    _keeps_channels: bool = field(default=False, repr=False)

    def __len__(self) -> int:
        return self.n_samples

    @property
    def n_values(self) -> int:
        return self.n_samples * math.prod(self.shape)

    def batches(self) -> Iterator[Array]:
        """Yield the samples in order, as arrays of shape (rows, *shape)."""
        return self._read()

    def _blocks(self, n_rows: int) -> Iterator[Array]:
        """Batches joined until they hold at least this many samples."""
        pending: list[Array] = []
        for batch in self.batches():
            pending.append(batch)
            if sum(map(len, pending)) >= n_rows:
                yield np.concatenate(pending)
                pending = []
        if sum(map(len, pending)):
            yield np.concatenate(pending)

    def to_array(self) -> Array:
        """Read every sample into one array of shape (n_samples, *shape). A gap is NaN."""
        if self.n_values > MAX_VALUES_IN_MEMORY:
            raise InputError(
                f"{self.source} has {self.n_samples:,} samples of {spell_shape(self.shape)}, more than the "
                f"{MAX_VALUES_IN_MEMORY:,} values that can be held at once. Use fewer samples, or the "
                "Gaussian, classifier or chain estimator, which stream them."
            )
        array, filled = np.empty(0), 0
        with progress_bar("Reading", self.n_samples) as advance:
            for batch in self.batches():
                if filled == 0:
                    array = np.empty((self.n_samples, *self.shape), batch.dtype)
                array[filled : filled + len(batch)] = batch
                filled += len(batch)
                advance(len(batch))
        return array


def map_batches(samples: Samples, transform: Callable[[Array], Array], shape: tuple[int, ...]) -> Samples:
    """Apply `transform`, which gives each sample the new `shape`, as batches are read."""
    return replace(samples, _read=lambda: map(transform, samples.batches()), shape=shape)


def with_channels_last(samples: Samples, channel_axis: int) -> Samples:
    """Mark an axis as channels. It counts as in the whole array, where axis 0 holds the samples."""
    n_axes = len(samples.shape) + 1
    if not isinstance(channel_axis, int | np.integer) or not 0 < abs(channel_axis) < n_axes or n_axes < 3:
        raise InputError(
            f"channel_axis={channel_axis!r} does not fit {samples.source}, whose samples are "
            f"{spell_shape(samples.shape)}. Axis 0 holds the samples, and one axis must be left for the grid."
        )
    grid = list(samples.shape)
    n_channels = grid.pop(channel_axis % n_axes - 1)
    moved = map_batches(samples, lambda batch: np.moveaxis(batch, channel_axis, -1), (*grid, n_channels))
    return replace(moved, _has_channels=True)


def require_samples(shape: tuple[int, ...], name: str) -> None:
    """Check that an array of this shape holds samples on its first axis and a grid on the rest."""
    if math.prod(shape) <= 0:
        raise InputError(f"{name} is empty: its shape is {shape}.")
    if len(shape) < 2:
        raise InputError(
            f"{name} has shape {shape}, as a list of labels has. A scan needs samples on the first axis "
            "and a grid on the rest."
        )


def as_samples(data: Any, *, allows_gaps: bool = False) -> Samples:
    """Only code that takes NaN for a gap may allow one."""
    if isinstance(data, Samples):
        return data if allows_gaps or not data._may_have_gaps else _refusing_gaps(data)
    if allows_gaps and np.ma.is_masked(data):
        data = data.astype(np.result_type(data.dtype, np.float32)).filled(np.nan)
    array = as_numeric(data, "data")
    require_samples(array.shape, "data")
    reader = _ArrayReader(array, allows_gaps)
    return Samples(reader, len(array), array.shape[1:], source="array", _may_have_gaps=allows_gaps)


def _refusing_gaps(samples: Samples) -> Samples:
    def read() -> Iterator[Array]:
        start = 0
        for batch in samples.batches():
            require_finite(batch, samples.source, start)
            start += len(batch)
            yield batch

    return replace(samples, _read=read, _may_have_gaps=False)


@dataclass(frozen=True, eq=False)
class _ArrayReader:
    array: Array
    allows_gaps: bool

    def __call__(self) -> Iterator[Array]:
        step = batch_rows(self.array.shape[1:])
        for start in range(0, len(self.array), step):
            batch = self.array[start : start + step]
            require_finite(batch, "data", start, allows_gaps=self.allows_gaps)
            yield batch

    def __reduce__(self) -> tuple[Any, ...]:
        """A memory map goes to another process as the name of its file."""
        array = root = self.array
        while isinstance(root.base, np.ndarray):
            root = root.base
        is_mapped = isinstance(root, np.memmap) and isinstance(root.base, mmap.mmap) and root.mode != "c"
        if not (isinstance(root, np.memmap) and is_mapped and root.filename and array.flags.c_contiguous):
            return _ArrayReader, (array, self.allows_gaps)
        offset = root.offset + array.ctypes.data - root.ctypes.data
        return _map_again, (root.filename, array.dtype, offset, array.shape, self.allows_gaps)


def _map_again(path: str, dtype: np.dtype[Any], offset: int, shape: tuple[int, ...], allows_gaps: bool) -> _ArrayReader:
    return _ArrayReader(np.memmap(path, dtype, "r", offset, shape), allows_gaps)


class RowPicker:
    """Keeps up to `count` evenly spread samples of a stream, as flat rows."""

    def __init__(self, n_samples: int, count: int) -> None:
        count = min(count, n_samples)
        # One row from each stretch, at a random place, so that no period in the data can hide.
        stretch = n_samples // count
        self._wanted = np.arange(count, dtype=np.int64) * n_samples // count
        self._wanted += np.random.default_rng(0).integers(stretch, size=count)
        self._seen = 0
        self._rows: list[Array] = []

    def add(self, batch: Array) -> None:
        first, last = np.searchsorted(self._wanted, [self._seen, self._seen + len(batch)])
        if last > first:
            self._rows.append(batch[self._wanted[first:last] - self._seen].reshape(last - first, -1))
        self._seen += len(batch)

    def rows(self) -> Array:
        return np.concatenate(self._rows)


def fingerprint(samples: Samples) -> str:
    """A digest of the values, wherever they are stored and however they are batched."""
    digest = hashlib.sha256(f"{samples.n_samples} {samples.shape} {samples._is_text}".encode())
    for batch in samples.batches():
        if samples._truth is not None:
            # A field's first draws fix the rest. Their last bits vary between machines.
            digest.update(np.rint(1000.0 * batch[:256]).astype("<i8", order="C").data)
            break
        digest.update(np.ascontiguousarray(batch, dtype=batch.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def subset(samples: Samples, chosen: Array) -> Samples:
    """The samples at these rising indices."""

    def read() -> Iterator[Array]:
        start = 0
        for batch in samples.batches():
            first, last = np.searchsorted(chosen, [start, start + len(batch)])
            yield batch[chosen[first:last] - start]
            start += len(batch)

    thinned = replace(samples, _read=read, n_samples=len(chosen))
    return replace(thinned, _read=lambda: thinned._blocks(batch_rows(samples.shape)))


def orbits(samples: Samples, chosen: Array, n_copies: int) -> Samples:
    """The chosen samples several times over, each time under another of their symmetries, if they have any."""
    picked, symmetries = subset(samples, chosen), samples._symmetries
    if symmetries is None:
        return picked

    def read() -> Iterator[Array]:
        for copy in range(n_copies):
            start = 0
            for batch in picked.batches():
                yield symmetries.moved(batch, chosen[start : (start := start + len(batch))] + copy)

    return replace(picked, _read=read, n_samples=n_copies * len(chosen), _symmetries=None)


def head(samples: Samples, most: int) -> Samples:
    """The first samples, without reading the rest."""

    def read() -> Iterator[Array]:
        n_left = most
        for batch in samples.batches():
            yield batch[:n_left]
            if (n_left := n_left - len(batch)) <= 0:
                return

    return samples if len(samples) <= most else replace(samples, _read=read, n_samples=most)
