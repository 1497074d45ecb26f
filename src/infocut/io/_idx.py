"""IDX, the format of MNIST and Fashion-MNIST: a big-endian header, then the values in C order."""

import gzip
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array, Samples, require_samples
from infocut.io._streams import Stream, naming, read_exactly, read_rows, require_plausible, watched
from infocut.runtime import InputError

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def open_idx(path: Path, *, is_gzipped: bool) -> Samples:
    name = str(path)

    def open_stream() -> Stream:
        return gzip.open(path) if is_gzipped else path.open("rb")

    with naming(name), open_stream() as stream:
        dtype, shape = _read_header(stream, name)
    require_samples(shape, name)
    require_plausible(shape, name)

    def read() -> Iterator[Array]:
        with naming(name), open_stream() as stream:
            _read_header(stream, name)
            yield from read_rows(stream, dtype, shape, name)

    return Samples(watched(read, path), shape[0], shape[1:], source=name)


def _read_header(stream: Stream, name: str) -> tuple[np.dtype[Any], tuple[int, ...]]:
    zero, type_code, n_axes = struct.unpack(">HBB", read_exactly(stream, 4))
    if zero != 0 or type_code not in _TYPES:
        raise InputError(
            f"{name} does not hold IDX data. Unpack an archive, and save a .mat file as version 5 or later."
        )
    return np.dtype(_TYPES[type_code]), struct.unpack(f">{n_axes}I", read_exactly(stream, 4 * n_axes))
