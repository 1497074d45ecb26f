"""Writing a file whole or not at all."""

import os
import uuid
from pathlib import Path

from infocut.core.errors import InputError

PathLike = str | os.PathLike[str]


def write_whole(path: PathLike, text: str) -> None:
    target = Path(path).resolve()
    # A rename would replace a device or a pipe, such as /dev/null, and they cannot be left half written.
    in_place = Path(path).exists() and not Path(path).is_file()
    draft = Path(path) if in_place else target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
        if not in_place:
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        if not in_place and draft.exists():
            draft.unlink()
