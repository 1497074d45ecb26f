"""Finding the header and the body among titles, blank rows, comments, units and totals."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile

import polars as pl

from infocut.io._tables.cells import Row
from infocut.io._tables.rows import Judge, is_prose, is_title_of, n_filled
from infocut.io._tables.table import unnamed
from infocut.io._text import COMMENT_MARKS, NUMBER
from infocut.runtime import InputError, Note, first_few, remark, warning

# The largest sample that can be scanned, and some labels.
MAX_COLUMNS = 200_000
_ROWS_SNIFFED = 200
_CELLS_PER_CHUNK = 2_000_000
_MOST_UNIT_ROWS, _MOST_FOOTER_ROWS, _MOST_FULL_FOOTER_ROWS = 3, 30, 5
_HEADER_REMEDIES = "If that is wrong, pass header_row.", "If that is wrong, give --header-row."


@dataclass(frozen=True)
class Body:
    # Named columns, as the file holds them.
    columns: list[pl.Series]
    row_numbers: list[int]


def require_few_columns(n_columns: int, name: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {n_columns:,} columns, past the limit of {MAX_COLUMNS:,}. Put each sample on a row of its own."
        )


def read_body(
    rows: Iterator[Row], name: str, header_row: int | None, missing: Sequence[str], notes: list[Note], keep_rows: bool
) -> Body:
    empty: list[Row] = []
    filled = _filled_rows(rows, header_row or 0, name, empty if keep_rows else None)
    opening = list(islice(filled, _ROWS_SNIFFED))
    if not opening:
        raise InputError(f"{name} is empty" + (f" from row {header_row} on." if header_row else "."))
    if len(opening) == 1 and header_row != 0:
        raise InputError(f"{name} has one line, of {len(opening[0][1]):,} field(s), and no rows below it.")
    width = max(Counter(len(cells) for _, cells in opening).items(), key=lambda item: (item[1], item[0]))[0]
    n_used = sum(any(len(cells) > j and cells[j].strip() for _, cells in opening) for j in range(width))
    judge = Judge([cells for _, cells in opening if len(cells) == width], missing)
    layout = _Layout(name, opening, width, n_used, judge, notes, keep_rows)
    header, start = layout.find_header(header_row)
    chunks, cells, numbers = [], [], []
    for number, row in layout.data_rows(chain(opening[start:], filled), header):
        cells += row
        numbers.append(number)
        if len(cells) >= _CELLS_PER_CHUNK:
            chunks.append(pl.Series(cells, dtype=pl.String))
            cells = []
    if not numbers:
        raise InputError(f"{name} has a header but no rows.")
    flat = pl.concat([*chunks, pl.Series(cells, dtype=pl.String)], rechunk=True)
    columns = [flat.gather_every(width, j).alias(heading) for j, heading in enumerate(header)]
    top = opening[start - 1][0] if start and any(header) else numbers[0] if start else 0
    # A line of spaces is blank, unless the table has only one column.
    if kept := [number for number, cells in empty if top < number < numbers[-1] and len(cells) >= min(width, 2)]:
        order = pl.Series(numbers + kept).arg_sort()
        columns = [unnamed(own).extend_constant("", len(kept)).gather(order).alias(own.name) for own in columns]
        numbers = sorted(numbers + kept)
    # A margin of the sheet, or a separator at the end of each row, is no column.
    return Body([c for c in columns if c.name or (c.str.strip_chars() != "").any()], numbers)


def _filled_rows(rows: Iterator[Row], first: int, name: str, empty: list[Row] | None) -> Iterator[Row]:
    """The others are added to `empty`."""
    for row in rows:
        if row[0] >= first and any(map(str.strip, row[1])):
            require_few_columns(len(row[1]), name)
            yield row
        elif empty is not None and row[0] >= first:
            empty.append(row)


@dataclass(frozen=True)
class _Layout:
    name: str
    opening: list[Row]
    # The cells in most rows, and the columns that hold anything.
    width: int
    n_used: int
    judge: Judge
    notes: list[Note]
    keeps_rows: bool

    def find_header(self, header_row: int | None) -> tuple[list[str], int]:
        """A heading for each column, and the index of the first row of data."""
        n_comments, names = self._comments_above() if header_row != 0 else (0, [])
        start = n_comments - 1 if names else self._below_titles(n_comments) if header_row is None else 0
        if start:
            self.notes.append(remark("title-rows", f"Passed over {start} row(s) above the table.", *_HEADER_REMEDIES))
        number, cells = self.opening[start]
        if header_row == 0 or (header_row is None and not names and self.judge.is_data(cells)):
            remedies = "If there is one, pass header_row.", "If there is one, give --header-row."
            self.notes.append(warning("no-header", "There is no header, so columns are named by number.", *remedies))
            return [""] * self.width, start
        header = names or [cell.strip() for cell in cells]
        if header_row is None and not names and self.judge.could_be_data(cells):
            remedies = "If it is data, pass header_row=0.", "If it is data, give --header-row 0."
            self.notes.append(remark("header", f"Row {number} was taken for the header.", *remedies))
        return self._fitted_header(number, header, start + 1), self._below_units(start + 1)

    def _comments_above(self) -> tuple[int, list[str]]:
        """The rows up to the last opening comment that is wider than the table, and the names if it gives them.

        Between spaces, the mark before the names of `numpy.savetxt` or COMSOL is a cell of its own.
        """
        comments = [cells for _, cells in takewhile(lambda row: row[1][0].startswith(COMMENT_MARKS), self.opening[:-1])]
        wide = [i for i, cells in enumerate(comments) if n_filled(cells) > self.width]
        naming = [i for i in wide if comments[i][0] in COMMENT_MARKS and len(comments[i]) == self.width + 1]
        if naming and any(NUMBER.fullmatch(cell.strip()) for cell in self.opening[len(comments)][1]):
            return naming[-1] + 1, [cell.strip().rstrip(",") for cell in comments[naming[-1]][1:]]
        # A header that comes first is no comment, whatever follows it.
        has_header = any(len(cells) == self.width for cells in comments[: wide[0]]) if wide else True
        return 0 if has_header else wide[-1] + 1, []

    def _has_width(self, cells: list[str]) -> bool:
        return len(cells) >= self.width and not any(map(str.strip, cells[self.width :]))

    def _is_sparse(self, cells: list[str]) -> bool:
        n_used = self.n_used
        lacks_only_a_corner = len(cells) == n_used and not cells[0].strip() and n_filled(cells) == n_used - 1
        is_comment = cells[0].startswith(COMMENT_MARKS) and len(cells) < n_used
        return is_comment or (not lacks_only_a_corner and n_filled(cells) < min(n_used, max(2, 0.6 * n_used)))

    def _below_titles(self, first: int) -> int:
        """The header, or the first row of data if there is none."""
        rows, judge = [cells for _, cells in self.opening], self.judge

        def begins_table(i: int) -> bool:
            # In a table that is mostly gaps, no row need be full.
            is_body = all(self._has_width(cells) and judge.is_data(cells) for cells in rows[i : i + 3])
            return self._has_width(rows[i]) and (is_body or not self._is_sparse(rows[i]))

        start = next(filter(begins_table, range(first, len(rows))), first)
        # Rows of words above the first numbers may be titles or settings. A blank line ends those.
        words = list(takewhile(lambda i: judge.is_data(rows[i]) is False, range(start, len(rows) - 1)))
        for i in words[1:]:
            is_apart = self.opening[i][0] - self.opening[i - 1][0] > self.opening[i + 1][0] - self.opening[i][0]
            is_heading = self._has_width(rows[i]) and not self._is_sparse(rows[i]) and judge.has_no_values(rows[i])
            if is_heading and (is_apart or is_title_of(rows[start], rows[i])):
                start = i
        while start > first and self._belongs_above(rows[start - 1], rows[start]):
            start -= 1
        return start

    def _belongs_above(self, cells: list[str], below: list[str]) -> bool:
        """Whether a row that has blank cells or another width is part of the table, and no title."""
        is_data = self.judge.is_data(below)
        # A first row that happens to count 1, 2, 3 looks like a header.
        is_header = is_data is False and not self.judge.has_only_values(below)
        if is_header or (cells[0].startswith(COMMENT_MARKS) and len(cells) < self.n_used):
            return False
        if self._has_width(cells):
            signs_of_names = n_filled(cells) > 1, not is_prose(cells)
            return self.judge.is_data(cells) or (any if is_data else all)(signs_of_names)
        lacks_one = len(cells) == self.width - 1
        return not self._is_sparse(cells) and (bool(lacks_one and is_data) or not is_prose(cells))

    def _below_units(self, start: int) -> int:
        rows = self.opening[start:-1][: _MOST_UNIT_ROWS + 1]
        units = list(takewhile(lambda row: self._has_width(row[1]) and self.judge.is_units(row[1], self.n_used), rows))
        if not 0 < len(units) <= _MOST_UNIT_ROWS:
            return start
        shown = first_few([repr(cell[:20]) for cell in units[0][1] if cell.strip()], 3)
        cause = f"Passed over {len(units)} row(s) of units or other words under the header: {shown}."
        self.notes.append(remark("unit-rows", cause))
        return start + len(units)

    def _fitted_header(self, number: int, header: list[str], start: int) -> list[str]:
        if len(header) == self.width - 1:
            # R leaves out the heading of its row names. Other writers end each row but the header with a separator.
            ends_empty = not any(cells[-1].strip() for _, cells in self.opening[start:] if len(cells) == self.width)
            return [*header, ""] if ends_empty else ["", *header]
        if not self._has_width(header):
            raise InputError(
                f"{self.name} has {len(header)} headings in row {number}, but {self.width} fields in most rows. "
                "Check --separator and --header-row."
            )
        return header[: self.width]

    def data_rows(self, rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
        """Rows of the header's width. The last few wait, since they may be a footer."""
        waiting, n_skipped = deque[Row](), 0
        for row in rows:
            cells = row[1]
            if (cells[0].strip() == header[0] and [cell.strip() for cell in cells] == header) or (
                len(cells) != self.width and cells[0].startswith(COMMENT_MARKS)
            ):
                n_skipped += 1
                continue
            waiting.append(row)
            if len(waiting) > _MOST_FOOTER_ROWS:
                yield self._fitted(waiting.popleft())
        if n_skipped:
            cause = f"Passed over {n_skipped} comment line(s) or repeats of the header."
            self.notes.append(remark("comment-rows", cause))
        footer = list(takewhile(self._is_footer, reversed(waiting)))
        if len(footer) > _MOST_FULL_FOOTER_ROWS and all(self._has_width(cells) for _, cells in footer):
            footer = []
        yield from map(self._fitted, islice(waiting, len(waiting) - len(footer)))
        if footer:
            cause = f"Passed over {len(footer)} row(s) of totals or remarks at the end, from row {footer[-1][0]}."
            self.notes.append(remark("footer-rows", cause))

    def _is_footer(self, row: Row) -> bool:
        is_kept = self.keeps_rows and self._has_width(row[1]) and self.judge.could_be_record(row[1])
        return not is_kept and self.judge.is_footer(row[1], self.width, self.n_used)

    def _fitted(self, row: Row) -> Row:
        number, cells = row
        if len(cells) == self.width:
            return row
        if not self._has_width(cells):
            raise InputError(
                f"{self.name} has {len(cells)} field(s) in line {number}, where other rows have {self.width}. "
                "The line is cut short, or holds a separator outside quotes. Or give the right one with --separator."
            )
        return number, cells[: self.width]
