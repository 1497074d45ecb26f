"""Text with a sample in each block of lines, or in each line of bits or signs."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from infocut.data import Array, Samples, as_samples, require_finite, spell_shape
from infocut.io._text import COMMENT_MARKS, NUMBER, read_text
from infocut.runtime import InputError, remark

# A row's number as an editor shows it, and its text.
Line = tuple[int, str]
_PADDING = " \t\f\x1a,;\"'"
_CHARACTERS = re.compile(r"[01]+|[-+][-+ \t,]*")
_CELL = re.compile(rf"[^{_PADDING}#%]+")
_PLAIN = str.maketrans("dD,;\"'", "ee    ")
_MOST_TITLE_LINES, _ROWS_JUDGED, _MOST_ASPECT = 10, 20, 4
# Room for a few blocks of the tallest lattices.
_LINES_JUDGED = 2**13
_CELLS_JUDGED = 1000
_AS_TABLE = "If each line is a sample, give --header-row 0."


@dataclass(frozen=True)
class _TextBlocks:
    """The runs of rows between blank lines, without comments."""

    runs: list[list[Line]]
    # The last line above the first row.
    heading: str
    n_titles: int

    @property
    def has_characters(self) -> bool:
        rows = [row for run in self.runs[:_ROWS_JUDGED] for _, row in run[:_ROWS_JUDGED]]
        return sum(len(row) > 1 and bool(_CHARACTERS.fullmatch(row)) for row in rows) > len(rows) / 2

    @property
    def height(self) -> int:
        """The rows in a sample. It is 1 for what looks more like a table with some blank lines."""
        height, n_alike = Counter(map(len, self.runs)).most_common(1)[0]
        rows = [run[0][1] for run in self.runs[:_ROWS_JUDGED]]
        if not self.has_characters and sum(map(_is_numbers, rows)) <= len(rows) / 2:
            return 1
        width = max(len(row) if self.has_characters else len(_CELL.findall(row)) for row in rows)
        is_regular = n_alike >= max(2, 0.75 * (len(self.runs) - 1))
        is_lattice = width > 1 and (height <= _MOST_ASPECT * width or height <= n_alike)
        # A comment may have as many words as a square lattice has columns.
        is_comment = self.heading.startswith(COMMENT_MARKS) and height == width
        has_header = len(_CELL.findall(self.heading)) == width and not (is_comment or self.has_characters)
        return height if is_regular and is_lattice and not has_header else 1


def _is_numbers(row: str) -> bool:
    return all(NUMBER.fullmatch(cell[0]) for cell in islice(_CELL.finditer(row), _CELLS_JUDGED))


def _split(lines: Iterable[str]) -> _TextBlocks | None:
    runs: list[list[Line]] = [[]]
    heading, n_titles = "", 0
    for number, line in enumerate(lines, start=1):
        row, has_begun = line.strip(_PADDING), bool(runs[0])
        if not row:
            runs += [[]] if runs[-1] else []
        elif not row.startswith(COMMENT_MARKS) and (has_begun or _CHARACTERS.fullmatch(row) or _is_numbers(row)):
            runs[-1].append((number, row))
        elif not has_begun:
            heading, n_titles = row, n_titles + (not row.startswith(COMMENT_MARKS))
            if n_titles > _MOST_TITLE_LINES:
                return None
    return _TextBlocks([run for run in runs if run], heading, n_titles) if runs[0] else None


def is_lattices(opening: str) -> bool:
    blocks = _split(opening.split("\n", _LINES_JUDGED)[:_LINES_JUDGED])
    return blocks is not None and (blocks.has_characters or blocks.height > 1)


def open_lattices(path: Path, n_sites: int | None, encoding: str | None) -> Samples:
    """If `n_sites` is the length of a row, each row is a sample."""
    blocks = _split(read_text(path, encoding, []).split("\n"))
    if blocks is None:
        raise InputError(f"{path} holds no rows of numbers.")
    height, lines = blocks.height, [line for run in blocks.runs for line in run]
    for run in blocks.runs if height > 1 else ():
        if len(run) != height:
            raise InputError(
                f"{path} has a block of {len(run)} row(s) from line {run[0][0]}, where others have {height}. "
                + ("Correct or remove it." if blocks.has_characters else f"Correct or remove it. {_AS_TABLE}")
            )
    rows = _characters(lines, path) if blocks.has_characters else _numbers(lines, path)
    height = 1 if rows.shape[1] == n_sites else height
    values = rows.reshape(-1, height, rows.shape[1]) if height > 1 else rows
    require_finite(values, str(path), allows_gaps=True)
    if height > 1:
        cause = f"Each block of lines was read as one sample of {spell_shape(values.shape[1:])}."
        remedies = 'If each line is a sample, pass table_options={"header_row": 0}.', _AS_TABLE
        note = remark("blocks", cause, *(() if blocks.has_characters else remedies))
    else:
        note = remark("bit-strings", "Each line was read as one sample. Site 0 is its leftmost value.")
    titles = [remark("title-rows", f"Passed over {blocks.n_titles} line(s) above the first sample.")]
    return replace(
        as_samples(values, allows_gaps=True), source=str(path), notes=(note, *(titles if blocks.n_titles else ()))
    )


def _characters(lines: list[Line], path: Path) -> Array:
    rows = [row.replace(" ", "").replace("\t", "").replace(",", "") for _, row in lines]
    alphabet = "+-" if rows[0][0] in "+-" else "01"
    _require_one_width(lines, list(map(len, rows)), path)
    for (number, _), row in zip(lines, rows, strict=True):
        if stray := row.strip(alphabet):
            raise InputError(f"{path} has {stray[0]!r} in line {number}, among rows of {' and '.join(alphabet)}.")
    codes = np.frombuffer("".join(rows).encode(), np.uint8).reshape(len(rows), -1)
    return codes - ord("0") if alphabet == "01" else np.where(codes == ord("+"), np.int8(1), np.int8(-1))


def _numbers(lines: list[Line], path: Path) -> Array:
    # Where something else separates the numbers, a comma is a decimal mark.
    comma = "." if re.search(r'\d"?[;\s]+"?[-+\d]', lines[0][1]) else " "
    rows = [row.replace(",", comma).replace("\N{MINUS SIGN}", "-").translate(_PLAIN) for _, row in lines]
    try:
        return np.loadtxt(rows, ndmin=2)
    except ValueError:
        pass
    _require_one_width(lines, [len(row.split()) for row in rows], path)
    for (number, _), row in zip(lines, rows, strict=True):
        for cell in row.split():
            if not NUMBER.fullmatch(cell) or cell.count(".") > 1:
                raise InputError(f"{path} has {cell[:40]!r} in line {number}, which is not a number. Correct it.")
    raise InputError(f"{path} holds rows that are not numbers. Correct them.")


def _require_one_width(lines: list[Line], widths: list[int], path: Path) -> None:
    usual = Counter(widths).most_common(1)[0][0]
    for (number, _), width in zip(lines, widths, strict=True):
        if width != usual:
            raise InputError(
                f"{path} has {width} value(s) in line {number}, where other rows have {usual}. "
                "The line is cut short, or has lost a value or its leading zeros."
            )
