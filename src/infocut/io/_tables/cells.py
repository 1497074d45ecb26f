"""Rows of text cells, from delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from infocut.runtime import InputError

# The row's number as an editor or a spreadsheet shows it, and its cells.
Row = tuple[int, list[str]]
_SEPARATORS = "\t;|, "
_ROWS_SNIFFED = 200
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# The most that the csv module takes on every system.
_LONGEST_FIELD = 2**31 - 1


def split_rows(text: str, separator: str, name: str) -> Iterator[Row]:
    lines = (match.group() for match in _LINE.finditer(text))
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    first_line, usual_limit = 1, csv.field_size_limit(_LONGEST_FIELD)
    try:
        for cells in reader:
            yield first_line, cells
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name} cannot be split from line {first_line} on ({error}). Check its quotes.") from None
    finally:
        csv.field_size_limit(usual_limit)


def find_separator(text: str) -> str:
    """The first that splits nearly all rows alike. A comma comes late, since it is also a decimal mark."""
    agreement = {}
    for separator in _SEPARATORS:
        widths: Counter[int] = Counter()
        try:
            for _, cells in islice(split_rows(text, separator, ""), _ROWS_SNIFFED):
                widths[len(cells)] += any(cells)
        except InputError:
            pass
        agreement[separator] = max((count for width, count in widths.items() if width > 1), default=0)
    # Spaces separate words in text too, so they count only when nothing else does.
    if max(agreement[separator] for separator in _SEPARATORS[:-1]) > agreement[" "] / 2:
        del agreement[" "]
    return next(separator for separator, count in agreement.items() if count >= 0.9 * max(agreement.values()))
