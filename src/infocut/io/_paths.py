"""The files that a user names. A dash is standard input."""

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, TextIO

from infocut.runtime import InputError, PathLike


class _StandardInput(type(Path())):  # type: ignore[misc]
    """Opens as the copy on disk, and prints as what the user gave."""

    def __fspath__(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return "standard input"


class _AnchoredPath(type(Path())):  # type: ignore[misc]
    """Prints as the user gave it, and opens the same file from any working folder, such as a worker's."""

    folder = ""

    def __fspath__(self) -> str:
        return os.path.join(self.folder, str(self))  # noqa: PTH118

    def __reduce__(self) -> tuple[Any, ...]:
        return _anchored, (str(self), self.folder)


def _anchored(name: str, folder: str) -> Path:
    path = _AnchoredPath(name)
    path.folder = folder
    return path


def input_path(path: PathLike) -> Path:
    if isinstance(path, _StandardInput | _AnchoredPath):
        return path
    if path == "-":
        return _copy_of(sys.stdin)
    given = Path(path).expanduser()
    return given if given.is_absolute() else _anchored(str(given), os.fspath(Path.cwd()))


def input_paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    given = [input_path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not given:
        raise InputError("No files were given.")
    return given


@cache
def _copy_of(stream: TextIO | None) -> Path:
    """Readers seek and make several passes, which a pipe does not allow."""
    if stream is None or stream.isatty():
        raise InputError("- stands for standard input, and nothing is piped into it. Pipe a file in, or name one.")
    try:
        with tempfile.NamedTemporaryFile(prefix="infocut-", delete=False) as copy:
            atexit.register(Path(copy.name).unlink, missing_ok=True)
            shutil.copyfileobj(stream.buffer, copy)
    except OSError as error:
        raise InputError(f"Standard input cannot be copied to a temporary file: {error}. Name a file.") from None
    return _StandardInput(copy.name)
