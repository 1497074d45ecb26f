"""Bytes as text, for every reader of text."""

import codecs
import gzip
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from infocut.io._formats import storage_of
from infocut.io._streams import naming
from infocut.runtime import InputError, Note, remark, warning

MAX_TEXT_BYTES = 2**32
# Finding an encoding takes the whole file, several times over in memory. A larger file that is streamed is UTF-8.
MOST_DECODED_BYTES = 2**25
COMMENT_MARKS = ("#", "%")
# What looks like a number, in telling what a file or a row holds. Tables' values have stricter patterns.
NUMBER = re.compile(r"[-+\u2212]?((\d[\d.,]*|[.,]\d+)([de][-+]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
# Comments above JSON make it invalid, but do not make it prose or a table.
ABOVE_JSON = re.compile(r"(\s*+(//|#|```).*\n)*+\s*+")
_NAMES = {"cp1252": "Windows-1252", "utf-16": "UTF-16"}
_REMEDY = "Give its --encoding, such as cp1251, shift_jis, utf-16-le or latin-1, which takes any byte."


@contextmanager
def open_text(path: Path, encoding: str | None, notes: list[Note], *, is_held: bool = False) -> Iterator[TextIO]:
    """Lines end in a line feed, whatever the file has."""
    is_gzipped = storage_of(path) == "gzipped text"
    with naming(str(path)), gzip.open(path) if is_gzipped else path.open("rb") as stream:
        most = MAX_TEXT_BYTES if is_held else MOST_DECODED_BYTES
        # A gzipped stream finds its end without keeping what it passes.
        is_large = (stream.seek(most + 1) if is_gzipped else path.stat().st_size) > most
        if is_large and is_held:
            raise InputError(f"{path} holds more than 4 GB of text. Convert it to Parquet.")
        stream.seek(0)
        codec = _codec(encoding or ("utf-8" if is_large else _find_encoding(stream.read(), path)))
        stream.seek(0)
        name = _NAMES.get(codec, codec.upper())
        if codec != "utf-8":
            kind = warning if codec == "cp1252" and not encoding else remark
            remedies = () if encoding else ("If it is not, pass encoding.", "If it is not, give --encoding.")
            notes.append(kind("encoding", f"Text was read as {name}.", *remedies))
        try:
            yield io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec)
        except UnicodeError:
            raise InputError(f"{path} is not {name} text. {_REMEDY}") from None


def read_text(path: Path, encoding: str | None, notes: list[Note]) -> str:
    with open_text(path, encoding, notes, is_held=True) as stream:
        return composed(stream.read().removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}"))


def composed(text: str) -> str:
    """An accent is one character with its letter, however the file spells it."""
    return unicodedata.normalize("NFC", text)


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"{encoding!r} is not an encoding. Try utf-8, cp1252, cp1251 or shift_jis.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _find_encoding(content: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1, preemptive_behaviour=False)
    # Nearly any bytes are valid Windows-1252, so it comes last.
    best = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if best is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {_REMEDY}")
    if (place := str(best).find("\0")) >= 0:
        line = str(best).count("\n", 0, place) + 1
        raise InputError(
            f"{path} has a NUL character in line {line:,}. Remove it, or give the file's --encoding, such as utf-16-le."
        )
    return best.encoding
