"""Results as JSON: a `format` number, a `kind`, and the dataclass's own field names."""

import dataclasses
import json
import math
import os
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from infocut.runtime.errors import InputError
from infocut.runtime.files import PathLike, write_whole
from infocut.runtime.notebook import Shown
from infocut.runtime.notes import Note, tidy

FORMAT = 1


class Record:
    """Base of the frozen dataclasses in results: read-only contents, tidy notes, and equality by value."""

    def __post_init__(self) -> None:
        if "notes" in vars(self):
            vars(self)["notes"] = tidy(vars(self)["notes"])
        for value in vars(self).values():
            for item in value.values() if isinstance(value, Mapping) else (value,):
                if isinstance(item, np.ndarray):
                    item.setflags(write=False)

    def _with_notes(self, *lines: str) -> str:
        return "\n  ".join([*lines, *(f"Note: {note}" for note in vars(self)["notes"])])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and for_json(self) == for_json(other)


class Result(Record, Shown):
    """A record that can be saved on its own."""

    _suffix: typing.ClassVar[str] = ".json"

    @classmethod
    def _load(cls, path: Path) -> Any:
        return load_result(path, (cls,))

    def to_json(self) -> str:
        """The saved format, as text."""
        return json.dumps({"format": FORMAT, "kind": type(self).__name__, **for_json(self)}, allow_nan=False)

    def save(self, path: PathLike) -> None:
        """Write the result as JSON, whole or not at all. `infocut.load` reads it back."""
        write_whole(path, self.to_json() + "\n")


def load_result(path: PathLike, kinds: tuple[type[Result], ...]) -> Any:
    try:
        return parse_result(Path(os.fspath(path)).read_bytes(), path, kinds)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def parse_result(text: bytes, path: PathLike, kinds: tuple[type[Result], ...]) -> Any:
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a saved infocut result: it is not complete JSON.") from None
    if not isinstance(saved, dict) or not isinstance(saved.get("format"), int) or not saved.get("kind"):
        raise InputError(f"{path} is not a saved infocut result: it has no format number, or no kind.")
    kind = next((kind for kind in kinds if kind.__name__ == saved.get("kind")), None)
    require_known(saved, path, kind is not None)
    try:
        with np.errstate(all="ignore"):
            result = _decode(saved, kind)
        # Fields that disagree would otherwise fail later, when the result is shown.
        repr(result)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    return result


def require_known(saved: dict[str, Any], path: PathLike, is_known_kind: bool) -> None:
    if saved["format"] > FORMAT or not is_known_kind:
        raise InputError(
            f"{path} holds a {saved.get('kind')!r} in format {saved['format']}, which this release cannot "
            "read. Upgrade infocut."
        )


def for_json(value: Any) -> Any:
    if isinstance(value, Record):
        parts, notes = dict(vars(value)), vars(value).get("notes", ())
        # The notes themselves stay a list of sentences, for programs that read the file.
        if any(note.kind for note in notes):
            parts["note_details"] = [vars(note) for note in notes]
        return for_json(parts)
    if isinstance(value, Mapping):
        return {key: for_json(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else for_json(value.tolist())
    if isinstance(value, list | tuple):
        return [for_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no such number; float() reads the word back.
    return value


def _decode(value: Any, hint: Any) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return value
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _decode(value, arguments[0])
    if origin is tuple:
        hints = arguments[:1] * len(_expect(value, list)) if ... in arguments else arguments
        return tuple(_decode(item, own) for item, own in zip(_expect(value, list), hints, strict=True))
    if origin is Mapping:
        return {key: _decode(item, arguments[1]) for key, item in _expect(value, dict).items()}
    if origin is not None:
        # NDArray[T] is an alias of ndarray[shape, dtype[T]], which NumPy may or may not have expanded.
        scalar = arguments[-1]
        return np.array(_expect(value, list), dtype=(typing.get_args(scalar) or (scalar,))[0])
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        known = typing.get_type_hints(hint)
        parts = {name: _decode(item, known[name]) for name, item in value.items() if name in known}
        if "note_details" in value:
            parts["notes"] = [Note(**details) for details in value["note_details"]]
        return hint(**parts)
    return float(value) if hint is float else _expect(value, str if hint is Note else hint)


def _expect(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"found {type(value).__name__} where {kind.__name__} belongs")
    return value
