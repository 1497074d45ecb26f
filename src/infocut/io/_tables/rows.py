"""What a row of a table is: names, units, data or a remark. The columns below it are the evidence."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from infocut.io._tables.values import gap_spellings
from infocut.io._text import NUMBER

Kind = Literal["gap", "number", "date", "text"]
_DECORATION = re.compile(r"[\s$\u20ac\u00a3\u00a5%()'\u2019]|-$")
_DATE = re.compile(r"\d+[-/:]\d[-+/:.\d TZAPM]*|\d+[- ][A-Za-z]{3}[- ]\d+")
_UNIT = re.compile(
    r"[(\[].*|.*[/%^\u00b0\u00b2\u00b3].*|[kmcn\u00b5]?(m|g|s|l|L|Hz|V|W|Pa|N|J)|K|h|min|years?|days?|[A-Z]{3}"
)
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)
_YEARS = range(1800, 2200)
# Of a very wide table, the first columns say enough.
_COLUMNS_JUDGED = 100
_ROWS_JUDGED, _ROWS_ABOVE = 50, 5


def n_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _words_per_cell(cells: Sequence[str]) -> float:
    return sum(len(cell.split()) for cell in cells) / n_filled(cells)


def is_prose(cells: Sequence[str]) -> bool:
    return _words_per_cell(cells) >= 1.5


def _has_units(cells: Sequence[str], n_used: int) -> bool:
    return n_filled(cells) < n_used or any(_UNIT.fullmatch(cell.strip()) for cell in cells)


def is_title_of(cells: Sequence[str], below: Sequence[str]) -> bool:
    """Of two rows of words, whether the second is the header. Otherwise it gives units, types or descriptions."""
    return (
        not _has_units(below, n_filled(cells)) and is_prose(cells) and _words_per_cell(cells) > _words_per_cell(below)
    )


class Judge:
    """Knows what each column mostly holds, from the last of these rows."""

    def __init__(self, rows: Sequence[list[str]], missing: Sequence[str]) -> None:
        self._rows, self._gaps = rows, gap_spellings(missing)
        last = rows[len(rows) // 2 :][-_ROWS_JUDGED:] if len(rows) > 8 else rows[1:] or rows
        columns = zip(*(cells[:_COLUMNS_JUDGED] for cells in last), strict=False)
        counts = [Counter(kind for kind in map(self._kind, column) if kind != "gap") for column in columns]
        self._kinds = [max(count, key=lambda kind: (count[kind], kind != "text"), default="gap") for count in counts]

    def _kind(self, cell: str) -> Kind:
        if (cell := cell.strip()).lower() in self._gaps or cell == "None":
            return "gap"
        return "number" if NUMBER.fullmatch(_DECORATION.sub("", cell)) else "date" if _DATE.fullmatch(cell) else "text"

    def _over_values(self, cells: Sequence[str]) -> list[bool]:
        """For each filled cell in a column of numbers or dates, whether it is one too."""
        pairs = zip(map(self._kind, cells), self._kinds, strict=False)
        return [kind == usual for kind, usual in pairs if usual in ("number", "date") and kind != "gap"]

    def _recurs(self, cells: list[str]) -> list[bool]:
        """For each word in a column whose words repeat, whether it is one of them."""
        # A description may repeat the heading above it.
        below = self._rows[self._rows.index(cells) :] if cells in self._rows[:_ROWS_ABOVE] else self._rows
        others, found = [row for row in below if row != cells], []
        for j, cell in enumerate(cells[: len(self._kinds)]):
            column = [row[j] for row in others] if self._kind(cell) == "text" else []
            if cell in column or (self._kinds[j] == "text" and len(set(column)) < len(column)):
                found.append(cell in column)
        return found

    def is_data(self, cells: list[str]) -> bool | None:
        """None if nothing tells it from a header."""
        fits, recurs = self._over_values(cells), self._recurs(cells)
        numbers = [cell.strip() for cell in cells if NUMBER.fullmatch(cell.strip())]
        is_label = bool(recurs) and sum(recurs) > len(recurs) / 2
        if _is_numbering(numbers, may_start_anywhere=len(numbers) > 3) and not is_label:
            return False
        if len(numbers) > n_filled(cells) / 2:
            return True
        if fits:
            return all(fits) or (any(fits) and is_label)
        # A header may come again where files were joined, but not often.
        return self._rows.count(cells) > max(1, len(self._rows) / 10) or (is_label if recurs else None)

    def could_be_data(self, cells: list[str]) -> bool:
        """Of a header. Numbers are doubtful names, unless they are a long count such as pixels have."""
        numbers = [cell.strip() for cell in cells if NUMBER.fullmatch(cell.strip())]
        is_count = len(numbers) > 3 and numbers[0] in ("0", "1")
        return self.is_data(cells) is None or (any(self._over_values(cells)) and not is_count)

    def has_no_values(self, cells: list[str]) -> bool:
        """Words, and only words, where the columns hold numbers or dates."""
        fits = self._over_values(cells)
        return bool(fits) and not any(fits) and not any(self._recurs(cells))

    def has_only_values(self, cells: list[str]) -> bool:
        fits = self._over_values(cells)
        return bool(fits) and all(fits)

    def is_units(self, cells: list[str], n_used: int) -> bool:
        """One word among numbers may well be a value."""
        return self.has_no_values(cells) and (len(self._over_values(cells)) > 1 or _has_units(cells, n_used))

    def could_be_record(self, cells: list[str]) -> bool:
        """Such as a name with nothing known beside it."""
        first = next(filter(None, map(str.strip, cells)))
        return all(self._over_values(cells)) and ":" not in first and not _TOTAL.fullmatch(first)

    def is_footer(self, cells: list[str], width: int, n_used: int) -> bool:
        first = next(filter(None, map(str.strip, cells)))
        if _TOTAL.fullmatch(first):
            # "Average" may be one of a column's labels.
            is_label = any(row[0].strip() == first for row in self._rows[1:] if row is not cells)
            return not (is_label and n_filled(cells) == n_used)
        if self._kind(first) != "text":
            return False
        fits, has_words = self._over_values(cells), " " in first or first.endswith(":")
        if len(cells) < width or n_filled(cells[width:]):
            # A row that is cut short still has its numbers where they belong.
            return not all(fits) or (has_words and (":" in first or not fits))
        if n_filled(cells) == 1 and n_used > 2:
            return has_words
        if ":" in first:
            return has_words and bool(fits) and not fits[0]
        return has_words and self.has_no_values(cells) and (len(fits) > 1 or len(first.split()) > 2)


def _is_numbering(numbers: list[str], *, may_start_anywhere: bool) -> bool:
    """Rising whole numbers name columns by position or by year."""
    if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in numbers):
        return False
    first, *_ = wholes = list(map(int, numbers))
    is_run = wholes == list(range(first, first + len(wholes)))
    return is_run and (may_start_anywhere or first <= 1 or first in _YEARS)
