"""Writing a file whole or not at all."""

import io
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from infocut.runtime.errors import InputError

PathLike = str | os.PathLike[str]
# This very object stands for it, so that a file can still be named `-`.
STANDARD_OUTPUT = Path("-")


@contextmanager
def whole_file(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose content takes the name `path` once it is all on the disk."""
    if path is STANDARD_OUTPUT:
        yield (content := io.BytesIO())
        sys.stdout.buffer.write(content.getbuffer())
        sys.stdout.buffer.flush()
        return
    target = Path(path).resolve()
    # A rename would replace a device or a pipe, such as /dev/null, and they cannot be left half written.
    in_place = Path(path).exists() and not Path(path).is_file()
    draft = Path(path) if in_place else target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as stream:
            yield stream
            if not in_place:
                stream.flush()
                os.fsync(stream.fileno())
        if not in_place:
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        if not in_place and draft.exists():
            draft.unlink()


def write_whole(path: PathLike, text: str) -> None:
    with whole_file(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))
