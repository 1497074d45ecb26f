"""Writing a file whole or not at all."""

import io
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from infocut.runtime.errors import InputError

PathLike = str | os.PathLike[str]
# This very object stands for it, so that a file can still be named `-`.
STANDARD_OUTPUT = Path("-")


@contextmanager
def whole_file(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose content takes the name `path` once it is all on the disk, with the permissions it had."""
    if path is STANDARD_OUTPUT:
        yield (content := io.BytesIO())
        sys.stdout.buffer.write(content.getbuffer())
        sys.stdout.buffer.flush()
        return
    with _explained(path):
        if _is_device(path):
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        with _draft_of(target) as (draft, stream):
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            stream.close()
            draft.replace(target)


def require_creatable(path: PathLike) -> None:
    """Only trying can tell: permissions say nothing of a read-only disk, and do not bind root."""
    with _explained(path):
        if not _is_device(path):
            with _draft_of(Path(path).resolve()):
                pass


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _is_device(path: PathLike) -> bool:
    """A rename would replace a device or a pipe, such as /dev/null, and they cannot be left half written."""
    return Path(path).exists() and not Path(path).is_file()


@contextmanager
def _draft_of(target: Path) -> Iterator[tuple[Path, BinaryIO]]:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    old = target.stat() if target.exists() else None
    with open(draft, "wb", opener=partial(os.open, mode=0o600 if old else 0o666)) as stream:
        try:
            # Not every system or disk has owners and modes, and only root may give a file away.
            for owner in (-1, old.st_uid) if old else ():
                with suppress(OSError, AttributeError):
                    os.chown(draft, owner, target.stat().st_gid)
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield draft, stream
        finally:
            with suppress(OSError):
                stream.close()
            draft.unlink(missing_ok=True)


def write_whole(path: PathLike, text: str) -> None:
    with whole_file(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))
