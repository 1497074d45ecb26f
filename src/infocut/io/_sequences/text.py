"""Text files, whole or a line at a time, and JSON lines."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, TextIO

import numpy as np

from infocut.data import PIECE_LENGTH, Document, Piece, pieces_of
from infocut.io._text import composed
from infocut.runtime import InputError, Note, first_few, remark, warning

_LONGEST_RECORD = 2**28


def whole_pieces(stream: TextIO) -> Iterator[Piece]:
    for index, piece in enumerate(iter(partial(stream.read, PIECE_LENGTH), "")):
        yield index > 0, composed(piece)


def line_pieces(stream: TextIO) -> Iterator[Piece]:
    goes_on = False
    for piece in iter(partial(stream.readline, PIECE_LENGTH), ""):
        if not piece.isspace():
            yield goes_on, composed(piece.removesuffix("\n"))
        goes_on = not piece.endswith("\n")


def json_pieces(stream: TextIO, field: str | None, name: str, notes: list[Note]) -> Iterator[Piece]:
    """Each line is an object whose `field` holds a text, or a list of tokens or values."""
    n_lacking, n_found, fields = 0, 0, dict[str, None]()
    for number, line in enumerate(iter(partial(stream.readline, _LONGEST_RECORD), ""), 1):
        if line.isspace():
            continue
        record = _parsed(line, f"{name}, line {number:,},")
        if field is None and (field := _only_field(record, name)) is not None:
            notes.append(remark("field", f"The field {field!r} was read."))
        if field is None or record.get(field) is None:
            n_lacking += 1
            fields |= dict.fromkeys(record) if n_lacking < 100 else {}
            continue
        n_found += 1
        yield from pieces_of(_as_content(record[field], f"{name}, line {number:,}: field {field!r}"))
    if n_lacking and not n_found:
        lack = "no text or list in any field" if field is None else f"nothing in a field {field!r}"
        raise InputError(f"{name} has {lack}. Its fields are {first_few(list(map(repr, fields)))}.")
    if n_lacking:
        notes.append(warning("no-field", f"{n_lacking:,} lines of {name} have no {field!r}, and were passed over."))


def _parsed(line: str, place: str) -> dict[str, Any]:
    if len(line) == _LONGEST_RECORD:
        raise InputError(f"{place} is past the limit of {_LONGEST_RECORD:,} characters.")
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place} is not JSON ({str(error).split(':')[0]}). Put one whole object on each line."
        ) from None
    if not isinstance(record, dict):
        raise InputError(f"{place} is not a JSON object. Put one whole object on each line.")
    return record


def _only_field(record: dict[str, Any], name: str) -> str | None:
    """None if this line has a gap there."""
    if "text" in record:
        return "text"
    fields = [key for key, value in record.items() if isinstance(value, str | list)]
    if len(fields) > 1:
        raise InputError(f"{name} has the fields {first_few(list(map(repr, record)))}. Name one with --field.")
    return fields[0] if fields else None


def _as_content(value: Any, place: str) -> Document:
    if isinstance(value, str):
        return composed(value.replace("\r\n", "\n"))
    if isinstance(value, list):
        kinds = set(map(type, value))
        if kinds <= {str}:
            return np.array(value, dtype=np.str_)
        if kinds <= {int, float, bool, type(None)}:
            try:
                return np.array(value, dtype=np.int64 if kinds <= {int} else np.float64)
            except OverflowError:
                raise InputError(f"{place} holds a number that is too large.") from None
    raise InputError(f"{place} must hold a text, or a list of numbers or of labels.")
