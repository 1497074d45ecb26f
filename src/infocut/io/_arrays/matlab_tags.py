"""Checking the tags of a .mat file. SciPy's compiled reader trusts them, and crashes on one that is damaged."""

import math
import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from infocut.io._streams import read_exactly

_HEADER_BYTES, _MATRIX, _COMPRESSED = 128, 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
# The classes that hold other matrices are cell, struct and object. Those from char to uint64 hold values.
_NESTING_CLASSES, _SPARSE, _VALUE_CLASSES = range(1, 4), 5, range(4, 16)
_IS_COMPLEX = 0x800
# An element's type, and where its content starts and ends.
Element = tuple[int, int, int]


def require_sound(stream: BinaryIO) -> None:
    """Raise `ValueError` or `EOFError` unless every variable is whole."""
    stream.seek(_HEADER_BYTES - 2)
    order = "<" if read_exactly(stream, 2) == b"IM" else ">"
    for kind, start, end in _elements(stream, order, _HEADER_BYTES, stream.seek(0, os.SEEK_END)):
        if kind == _COMPRESSED:
            _require_checksum(stream, start, end)
        else:
            _require_matrix(stream, order, start, end)


def _elements(stream: BinaryIO, order: str, start: int, end: int) -> Iterator[Element]:
    while start < end:
        stream.seek(start)
        kind, n_bytes = struct.unpack(f"{order}II", read_exactly(stream, 8))
        # Up to four bytes are packed into the tag itself.
        first, kind, n_bytes = (start + 4, kind & 0xFFFF, kind >> 16) if kind >> 16 else (start + 8, kind, n_bytes)
        if first + n_bytes > end:
            raise ValueError("an element is longer than what holds it")
        yield kind, first, first + n_bytes
        start = first + n_bytes + (0 if kind == _COMPRESSED else -(first + n_bytes - start) % 8)


def _require_matrix(stream: BinaryIO, order: str, start: int, end: int) -> None:
    if not (parts := list(_elements(stream, order, start, end))):
        return
    stream.seek(parts[0][1])
    (flags,) = struct.unpack(f"{order}I", read_exactly(stream, 4))
    matrix_class, n_values = flags & 0xFF, sum(kind in _VALUE_TYPES for kind, _, _ in parts)
    nested = [part for part in parts if part[0] == _MATRIX]
    is_sound = parts[0][2] - parts[0][1] == 8 and len(parts) == n_values + len(nested) > 2
    if is_sound and matrix_class in _VALUE_CLASSES:
        is_sound = len(parts) == n_values == (6 if matrix_class == _SPARSE else 4) + bool(flags & _IS_COMPLEX)
    elif is_sound and matrix_class in _NESTING_CLASSES:
        stream.seek(parts[1][1])
        n_axes = min((parts[1][2] - parts[1][1]) // 4, 32)
        is_sound = math.prod(struct.unpack(f"{order}{n_axes}I", read_exactly(stream, 4 * n_axes))) <= len(parts)
    if not is_sound:
        raise ValueError("a variable's parts do not fit its kind")
    for _, first, last in nested:
        _require_matrix(stream, order, first, last)


def _require_checksum(stream: BinaryIO, start: int, end: int) -> None:
    """SciPy parses what it unpacks before it reaches the checksum."""
    stream.seek(start)
    unpacker = zlib.decompressobj()
    for place in range(start, end, 2**16):
        unpacker.decompress(read_exactly(stream, min(2**16, end - place)))
    if not unpacker.eof:
        raise EOFError
