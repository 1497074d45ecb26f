"""NumPy's .npy and .npz files. Nothing is unpickled."""

import itertools
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from io import BufferedReader
from pathlib import Path
from tokenize import TokenError
from typing import Any, cast

import numpy as np

from infocut.data import PIECE_LENGTH, Array, Piece, pieces_of, require_numeric, require_samples
from infocut.io._arrays.stored import Index, StoredArray, Take, refused_array
from infocut.io._streams import Stream, naming, read_exactly, require_holdable, require_plausible
from infocut.runtime import InputError

_PAGE_BYTES = 2**12
_PICKLED = (
    "holds pickled Python objects, as a ragged array does, and infocut never unpickles. "
    "Save samples of one shape as a numeric array."
)


@dataclass(frozen=True)
class _Header:
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]

    @property
    def n_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def pages(self) -> tuple[int, ...]:
        """How much of each axis is worth a seek. The outermost needs none."""
        order = -1 if self.is_fortran else 1
        stored = self.shape[::order]
        strides = [math.prod(stored[axis + 1 :]) * self.dtype.itemsize for axis in range(1, len(stored))]
        return (1, *(-(-_PAGE_BYTES // stride) for stride in strides))[::order]

    def require_usable(self, name: str) -> None:
        if self.dtype.hasobject:
            raise InputError(f"{name} {_PICKLED}")
        require_numeric(self.dtype, name)
        require_samples(self.shape, name)
        require_plausible(self.shape, name)

    def require_stored(self, n_stored: int, name: str) -> None:
        if n_stored < self.n_bytes:
            raise InputError(f"{name} is truncated: it holds {n_stored:,} of {self.n_bytes:,} bytes of data.")
        if n_stored > self.n_bytes:
            raise InputError(f"{name} holds more data than its header declares. Save one array to each file.")


def _read_header(stream: Stream) -> _Header:
    npy = np.lib.format
    # Version 3 differs from 2 only in the encoding of field names, which numeric arrays lack.
    read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    try:
        header = _Header(*read(stream))
    except (SyntaxError, TokenError, TypeError):
        raise ValueError("its header cannot be parsed") from None
    if min(header.shape, default=0) < 0:
        raise ValueError("its shape is negative")
    return header


def npy_array(path: Path, window: int | None = None) -> StoredArray:
    """With a `window`, the file holds one long sequence, and each stretch of that length is a sample."""
    name = str(path)
    with naming(name), path.open("rb") as stream:
        header = stored = _read_header(stream)
        if window is not None:
            if len(stored.shape) != 1 or stored.shape[0] < window:
                raise InputError(f"{name} has shape {stored.shape}. Windows need one axis of {window:,} or more.")
            header = replace(stored, shape=(stored.shape[0] // window, window), is_fortran=False)
        header.require_usable(name)
        offset = stream.tell()
        stored.require_stored(path.stat().st_size - offset, name)

    @contextmanager
    def open_file() -> Iterator[Take]:
        # Not a memory map: reading one whose file was cut short stops the process.
        with naming(name), path.open("rb") as stream:
            yield partial(_read_slab, stream, offset, header)

    return StoredArray(name, header.shape, header.dtype, open_file, chunks=header.pages, file=path)


def _read_slab(stream: BufferedReader, offset: int, header: _Header, index: Index) -> Array:
    """`index` takes the whole of each axis before its last, and a stretch of that one."""
    axis, order = len(index) - 1, -1 if header.is_fortran else 1
    wanted = range(*cast(slice, index[-1]).indices(header.shape[axis]))
    outer, inner = (header.shape[:axis], header.shape[axis + 1 :])[::order]
    runs = np.empty((math.prod(outer), len(wanted) * math.prod(inner)), header.dtype)
    for position, run in enumerate(runs.view(np.uint8)):
        stream.seek(offset + (position * header.shape[axis] + wanted.start) * math.prod(inner) * runs.itemsize)
        if stream.readinto(run) < len(run):
            raise EOFError
    slab = runs.reshape(*outer[::order], len(wanted), *inner[::order])
    return slab.T if header.is_fortran else slab


def npy_shape(path: Path) -> tuple[int, ...]:
    with naming(str(path)), path.open("rb") as stream:
        return _read_header(stream).shape


def npy_pieces(path: Path) -> Iterator[Piece]:
    """One axis, or one column, is one sequence. Otherwise each row is a document."""
    name = str(path)
    with naming(name), path.open("rb") as stream:
        header = _read_header(stream)
        if len(header.shape) not in (1, 2):
            raise InputError(f"{name} has shape {header.shape}. A sequence has one axis, and documents are rows.")
        replace(header, shape=(math.prod(header.shape), 1)).require_usable(name)
        header.require_stored(path.stat().st_size - stream.tell(), name)
        n_rows, length = header.shape if header.shape[1:] > (1,) else (1, header.shape[0])
        if header.is_fortran and n_rows > 1:
            require_holdable(n_rows * length, name, "In Fortran order it cannot be streamed. Save it in C order.")
            yield from (piece for row in np.load(path) for piece in pieces_of(row))
            return
        for _, start in itertools.product(range(n_rows), range(0, length, PIECE_LENGTH)):
            content = read_exactly(stream, min(PIECE_LENGTH, length - start) * header.dtype.itemsize)
            yield start > 0, np.frombuffer(content, header.dtype)


def npz_arrays(path: Path) -> dict[str, StoredArray]:
    arrays = {}
    with naming(str(path)), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                if member.flag_bits & 1:
                    raise InputError(f"{path} is encrypted. Unpack it first.")
                with archive.open(member.filename) as stream:
                    key, header = member.filename.removesuffix(".npy"), _read_header(stream)
                name = f"{path}[{key}]"
                array = StoredArray(
                    name, header.shape, header.dtype, partial(_open_member, path, key, header), file=path
                )
                arrays[key] = refused_array(name, _PICKLED, header.shape) if header.dtype.hasobject else array
    if not arrays:
        raise InputError(f"{path} holds no NumPy arrays. If it is an archive of images, unpack it first.")
    return arrays


@contextmanager
def _open_member(path: Path, key: str, header: _Header) -> Iterator[Take]:
    name = f"{path}[{key}]"
    with naming(name), zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as stream:
        _read_header(stream)
        offset = stream.tell()

        def read(first: int, shape: tuple[int, ...]) -> Array:
            header.require_stored(archive.getinfo(f"{key}.npy").file_size - offset, name)
            stream.seek(offset + first * header.dtype.itemsize)
            content = read_exactly(stream, math.prod(shape) * header.dtype.itemsize)
            return np.frombuffer(content, header.dtype).reshape(shape, order="F" if header.is_fortran else "C")

        @cache
        def whole() -> Array:
            require_holdable(math.prod(header.shape), name, "In this order it cannot be streamed. Save it as .npy.")
            return read(0, header.shape)

        def take(index: Index) -> Array:
            entries = [each for each in index[:-1] if isinstance(each, int)]
            if header.is_fortran or len(entries) != len(index) - 1 or not isinstance(index[-1], slice):
                # Each sample is spread over the whole member.
                return whole()[index]
            rows, grid = range(header.shape[len(entries)])[index[-1]], header.shape[len(index) :]
            first = np.ravel_multi_index((*entries, rows.start), header.shape[: len(index)])
            return read(int(first) * math.prod(grid), (len(rows), *grid))

        yield take
