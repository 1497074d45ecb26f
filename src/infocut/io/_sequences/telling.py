"""Telling prose, FASTA, JSON lines, lattices and counts from tables, whole or damaged."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from infocut.io._arrays.counts import is_counts
from infocut.io._folders import list_files
from infocut.io._formats import storage_of
from infocut.io._images import is_image_name
from infocut.io._lattices import is_lattices
from infocut.io._named import named_set
from infocut.io._numpy import npy_shape
from infocut.io._paths import input_path
from infocut.io._text import ABOVE_JSON, NUMBER, open_text
from infocut.runtime import InputError, PathLike

TEXT_FORMATS = ("text", "gzipped text")
Layout = Literal["fasta", "json", "prose", "column", "unclear"]
_SUFFIXES = "txt text md rst tex jsonl ndjson fa fasta fna faa ffn fas"
_SEQUENCE_NAME = re.compile(rf"\.({'|'.join(_SUFFIXES.split())})(\.gz)?$", re.IGNORECASE)
_TABLE_NAME = re.compile(r"\.(csv|tsv|tab|psv)(\.gz)?$", re.IGNORECASE)
_OPENING, _FILES_JUDGED, _FEW_LINES, _LONGEST_LABEL = 2**17, 20, 5, 40
# Room for a few of the largest lattices, in full precision.
_LONG_OPENING = 2**24
# Prose puts a space after a comma or semicolon, except within a number, and has no tabs or bars between words.
_SEPARATOR = re.compile(r"""[,;](?!\d{3}\b)(?=["']?[\w,;+.-])|\S\t|\|""")
# Tuned on licence texts, this project's manual, and its tests' tables. These are shares of characters, words and lines.
_LEAST_LETTERS, _MOST_SEPARATORS, _MOST_ROWS, _MOST_NUMERIC_ROWS, _MOST_ALIKE = 0.7, 0.03, 0.3, 0.1, 0.7


def format_of(path: Path, encoding: str | None = None) -> str:
    """As `storage_of`, but text that is "counts" or "lattices" is called so."""
    kind = storage_of(path)
    if kind not in TEXT_FORMATS:
        return kind
    try:
        with open_text(path, encoding, []) as stream:
            opening = stream.read(_LONG_OPENING)
    except InputError:
        # The reader of tables has the last word on a file that is not text, or is damaged.
        return kind
    return "counts" if is_counts(opening) else "lattices" if is_lattices(opening) else kind


def holds_sequences(paths: Sequence[PathLike], encoding: str | None = None) -> bool:
    """Whether these are plainly prose, FASTA, JSON lines or arrays of one axis, which `read_samples` would refuse."""
    return all(_is_sequence(input_path(path), encoding) for path in paths[:_FILES_JUDGED])


def holds_text(paths: Sequence[PathLike]) -> bool:
    """Whether the first is a text file, or a folder with some."""
    path = input_path(paths[0])
    return bool(sequence_files(path)[0]) if path.is_dir() else path.is_file() and format_of(path) in TEXT_FORMATS


def sequence_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's text, JSON-lines and FASTA files, by their names, and its others."""
    files = list_files(folder)
    return [p for p in files if _SEQUENCE_NAME.search(p.name)], [p for p in files if not _SEQUENCE_NAME.search(p.name)]


def files_read(path: Path) -> list[Path]:
    """The file itself, or those of a folder that a reader may take."""
    if not path.is_dir():
        return [path]
    sequences, others = sequence_files(path)
    return [*sequences, *filter(is_image_name, others)]


def _is_sequence(path: Path, encoding: str | None) -> bool:
    kind = named_set(path) or format_of(path, encoding)
    if kind == "folder":
        files, others = sequence_files(path)
        if any(map(is_image_name, others)):
            return False
        judged = [each for each in files[:_FILES_JUDGED] if each.is_file() and each.stat().st_size]
        # A short note among books need not look like prose.
        n_bytes = {each: each.stat().st_size for each in judged}
        return sum(n_bytes[each] for each in judged if _is_sequence(each, encoding)) > 0.9 * sum(n_bytes.values())
    if kind == "npy":
        return len(npy_shape(path)) == 1
    try:
        return kind in TEXT_FORMATS and layout_of(path, encoding) in ("fasta", "json", "prose")
    except InputError:
        return False


def layout_of(path: Path, encoding: str | None) -> Layout:
    """From the file's opening. A column is numbers, one to a line, under at most a heading."""
    with open_text(path, encoding, []) as stream:
        opening = stream.read(_OPENING)
    lines = [line.strip() for line in opening.split("\n") if line.strip()]
    lines = lines[:-1] if len(opening) == _OPENING and len(lines) > _FEW_LINES else lines
    if not lines:
        return "unclear"
    if _is_fasta(lines):
        return "fasta"
    if re.match(ABOVE_JSON.pattern + r'(\[\s*)?\{\s*"', opening):
        return "json"
    if sum(_is_number(line.rstrip(",;")) and line.count(",") < 3 for line in lines) > max(0.9 * len(lines) - 2, 1):
        return "column"
    return "prose" if not _TABLE_NAME.search(path.name) and _is_prose(lines) else "unclear"


def _is_fasta(lines: list[str]) -> bool:
    """A quotation also opens with >, but the lines after it are short words."""
    lines = [line for line in lines if not line.startswith(("#", ";"))]
    words = [word for line in lines if not line.startswith(">") for word in line.split() if not word.isdecimal()]
    n_letters = sum(len(word) for word in words if len(word) >= 10 and re.fullmatch(r"[A-Za-z*.-]+", word))
    return any(line.startswith(">") for line in lines[:3]) and n_letters > 0.5 * sum(map(len, words)) > 0


def _is_prose(lines: list[str]) -> bool:
    characters = Counter("".join("".join(lines).split()))
    n_letters = sum(count for char, count in characters.items() if unicodedata.category(char)[0] in "LM")
    separators = [len(_SEPARATOR.findall(line)) for line in lines]
    n_words = max(sum(len(line.split()) for line in lines), n_letters / 8)
    if n_letters < _LEAST_LETTERS * characters.total() or sum(separators) > _MOST_SEPARATORS * n_words + 2:
        return False
    if len(lines) < _FEW_LINES:
        return sum(map(_is_numeric_row, lines)) < 2
    if sum(map(bool, separators)) > _MOST_ROWS * len(lines) or sum(
        map(_is_numeric_row, lines)
    ) > _MOST_NUMERIC_ROWS * len(lines):
        return False
    # Columns give most lines the same number of commas, semicolons or words.
    shapes = [[line.count(mark) for line in lines if mark in line] for mark in ",;"]
    shapes.append([len(line.split()) for line in lines if not _is_unspaced(line)])
    return all(max(Counter(each).values(), default=0) <= _MOST_ALIKE * len(lines) for each in shapes)


def _is_unspaced(line: str) -> bool:
    """Too long for a label, as in a bare genome or a script without spaces."""
    return " " not in line and len(line.encode()) > _LONGEST_LABEL


def _is_numeric_row(line: str) -> bool:
    cells = re.split(r"[\s,;|]+", line, maxsplit=50)
    return sum(map(_is_number, cells)) > max(len(cells) / 2, 1)


def _is_number(cell: str) -> bool:
    return cell.upper() == "NA" or bool(NUMBER.fullmatch(cell.strip("\"'")))
