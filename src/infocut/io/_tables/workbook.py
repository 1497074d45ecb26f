"""Rows of text cells from a sheet of a workbook."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl

from infocut.io import _text
from infocut.io._streams import naming
from infocut.io._tables.cells import Row
from infocut.runtime import InputError, Note, remark

# The reader allocates every cell of a sheet's rectangle, and stops the process if it cannot.
_MOST_SPARSE_CELLS, _LEAST_FILLED = 2**23, 0.02
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>\s*<[^/]""")
# From Excel 97 on, text in an .xls file is UTF-16 whatever code page it names. The reader believes the code page.
_CODE_PAGE = re.compile(rb"(\x09\x08.\x00\x00\x06\x05\x00.{0,400}?\x42\x00\x02\x00)..", re.DOTALL)
_UTF_16 = (1200).to_bytes(2, "little")


def sheet_rows(path: Path, sheet: str | None, notes: list[Note]) -> Iterator[Row]:
    """The sheet named, or else the largest."""
    import fastexcel

    with naming(str(path), RuntimeError):
        if is_zipped := zipfile.is_zipfile(path):
            _require_compact(path)
        content = path.read_bytes()
    try:
        book = fastexcel.read_excel(content if is_zipped else _CODE_PAGE.sub(lambda m: m[1] + _UTF_16, content, 1))
        names = [
            name for name in book.sheet_names if sheet is None or name.strip().casefold() == sheet.strip().casefold()
        ]
        if not names:
            raise InputError(f"{path} has no sheet {sheet!r}. It has {', '.join(map(repr, book.sheet_names))}.")
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
        largest = max(sheets, key=lambda each: each.height * each.width)
        as_text = largest.to_polars()
        as_numbers = book.load_sheet(largest.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except BaseException as error:
        # The class of a Rust panic cannot be imported.
        if not isinstance(error, fastexcel.FastExcelError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{path} is damaged, locked or too large, or is no workbook. Save it as XLSX or CSV."
        ) from None
    columns = []
    for text, number in zip(as_text, as_numbers, strict=True):
        if text.null_count() == len(text):
            continue
        # As text, a number is rounded to nine decimals.
        is_rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(is_rounded, text.str.replace_all("\0", "")).fill_null(""))
    if (n_filled := sum(each.height > 0 for each in sheets)) > 1:
        cause = f"Read sheet {largest.name!r}, the largest of {n_filled}."
        notes.append(remark("sheet", cause, "Choose with sheet=.", "Choose another with --sheet."))
    if not columns:
        return iter(())
    cells = pl.DataFrame(columns)
    filled = cells.select(pl.any_horizontal(pl.all() != "")).to_series().arg_true()
    return enumerate(map(list, cells.head(filled[-1] + 1 if len(filled) else 0).iter_rows()), 1)


def _require_compact(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _text.MAX_TEXT_BYTES:
            raise InputError(f"{path} unpacks to more than 4 GB. Convert it to Parquet.")
        for member in archive.infolist():
            with archive.open(member) as stream:
                column, n_rows, n_filled = _extent(stream)
            n_columns = sum(26**place * (ord(letter) - ord("@")) for place, letter in enumerate(reversed(column)))
            if n_rows * n_columns > max(_MOST_SPARSE_CELLS, n_filled / _LEAST_FILLED):
                raise InputError(
                    f"{path} has {n_filled:,} filled cells in {Path(member.filename).stem}, but they reach row "
                    f"{n_rows:,} and column {column}, past the limit of {_MOST_SPARSE_CELLS:,} cells for a sheet "
                    "that is nearly empty. Delete the stray cells, or save the table as CSV."
                )


def _extent(stream: IO[bytes]) -> tuple[str, int, int]:
    """The last column and row that hold a value, and the count of values. A sheet's stated size may be wrong."""
    columns, n_rows, n_filled, tail = {b""}, 0, 0, b""
    while piece := stream.read(2**22):
        # The pieces overlap by more than a tag's length.
        if cells := _FILLED_CELL.findall(tail + piece):
            letters, numbers = zip(*cells, strict=True)
            columns.update(letters)
            n_rows, n_filled = max(n_rows, *map(int, set(numbers))), n_filled + len(cells)
        tail = piece[-256:]
    return max(columns, key=lambda letters: (len(letters), letters)).decode(), n_rows, n_filled
