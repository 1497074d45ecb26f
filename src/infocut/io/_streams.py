"""What the binary readers share: rows from a byte stream, and one-line errors."""

import gzip
import math
import platform
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from infocut.data import Array, batch_rows, require_finite
from infocut.runtime import MAX_VALUES_IN_MEMORY, InputError

T = TypeVar("T")
Stream = IO[bytes] | BufferedIOBase
# Past this, one stored sample is no image that a crop could make use of.
MAX_STORED_VALUES = 2**27
# Fifty times the paper's largest data set. A compressed file can declare far more than it weighs.
MAX_DECLARED_VALUES = 2**38
_DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, ValueError, NotImplementedError)


@contextmanager
def naming(name: str, *also: type[Exception]) -> Iterator[None]:
    """Turn whatever a damaged file raises into an `InputError` that names it.

    A library that raises anything at all on damage needs `also`.
    """
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except InputError:
        raise
    except EOFError:
        raise InputError(f"{name} is truncated. Copy or download it again.") from None
    except damage as error:
        cause = str(error).splitlines()[0][:120] if str(error) else type(error).__name__
        raise InputError(f"{name} is truncated or damaged ({cause}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None


def watched(read: Callable[[], Iterator[T]], path: Path) -> Callable[[], Iterator[T]]:
    """`read`, which stops with an error once the file is no longer as it is now."""
    require_unchanged = watch(path)

    def read_unchanged() -> Iterator[T]:
        try:
            for item in read():
                require_unchanged()
                yield item
        except InputError:
            # A change is the likelier cause of any damage.
            require_unchanged()
            raise

    return read_unchanged


def watch(path: Path) -> Callable[[], None]:
    """A check that the file has the size and the time of writing that it has now."""

    def state() -> tuple[int, int]:
        with naming(str(path)):
            status = path.stat()
        return status.st_size, status.st_mtime_ns

    # Each machine of a cluster may have a copy of its own.
    opened = {platform.node(): state()}

    def require_unchanged() -> None:
        if opened.setdefault(platform.node(), now := state()) != now:
            raise InputError(f"{path} changed while it was being read. Run again once it is written, or use a copy.")

    return require_unchanged


def read_exactly(stream: Stream, n_bytes: int) -> bytes:
    content = stream.read(n_bytes)
    if len(content) < n_bytes:
        raise EOFError
    return content


def require_plausible(shape: tuple[int, ...], name: str) -> None:
    if math.prod(shape[1:]) > MAX_STORED_VALUES:
        raise InputError(f"{name} declares samples of {shape[1:]}, past the limit of {MAX_STORED_VALUES:,} values.")
    if math.prod(shape) > MAX_DECLARED_VALUES:
        raise InputError(f"{name} declares {math.prod(shape):,} values, past the limit of {MAX_DECLARED_VALUES:,}.")


def require_holdable(n_values: int, name: str, remedy: str) -> None:
    if n_values > MAX_VALUES_IN_MEMORY:
        raise InputError(f"{name} holds {n_values:,} values, past the limit of {MAX_VALUES_IN_MEMORY:,}. {remedy}")


def read_rows(stream: Stream, dtype: np.dtype[Any], shape: tuple[int, ...], name: str) -> Iterator[Array]:
    """Yield the batches of a C-ordered array that fills the rest of the stream."""
    step, row_bytes = batch_rows(shape[1:]), math.prod(shape[1:]) * dtype.itemsize
    for start in range(0, shape[0], step):
        content = read_exactly(stream, min(step, shape[0] - start) * row_bytes)
        batch = np.frombuffer(content, dtype).reshape(-1, *shape[1:])
        require_finite(batch, name, start, allows_gaps=True)
        yield batch
    # Reading to the end is also what makes gzip and zip verify their checksums.
    if stream.read(1):
        raise InputError(f"{name} holds more data than its header declares. Were two files joined?")
