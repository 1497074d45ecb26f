"""`read_table`, which loads polars only when it is called."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from infocut.data import Samples, as_samples
from infocut.io._paths import input_path
from infocut.io._tables.table import Table
from infocut.runtime import InputError, PathLike, tidy, warning, whole_number


def read_table(
    path: PathLike,
    *,
    types: Mapping[str, str] | None = None,
    columns: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
    missing: Sequence[str] = (),
    header_row: int | None = None,
    sheet: str | None = None,
    keep_cells: bool = False,
    encoding: str | None = None,
    keep_rows: bool = False,
) -> Table:
    """Read a CSV or TSV (gzipped or not), Parquet or XLSX file, and type its columns.

    Each option overrules what would be found from the file. What could be read two ways raises `InputError`.

    Parameters
    ----------
    path : a file, or "-" for standard input
    types : mapping from column to "number", "category" or "date"
    columns, drop : lists of columns to keep, or to leave out
    separator : one character
    decimal : "." or ","
    date_order : "day-first" or "month-first"
    missing : further spellings of a missing value, such as "-999"
    header_row : the header's row, counted from 1, or 0 if there is none
    sheet : a workbook's sheet. By default, the largest.
    keep_cells : also return every column as the file holds it, to write it back
    encoding : that of a text file, such as "cp1251". By default UTF-8, UTF-16 or Windows-1252, whichever fits.
    keep_rows : keep the rows of empty cells that lie among the others, and last rows that only look like remarks

    Returns
    -------
    Table
        With `frame` (polars), `kinds` and `notes`.
    """
    from infocut.io._tables.reader import KINDS, load_table
    from infocut.io._tables.values import Conventions

    if not set((types or {}).values()) <= set(KINDS):
        raise InputError(f"A column's type must be one of {', '.join(KINDS)}.")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"The separator must be one character, not {separator!r}.")
    if decimal not in (None, ".", ",") or date_order not in (None, "day-first", "month-first"):
        raise InputError("decimal must be '.' or ',', and date_order 'day-first' or 'month-first'.")
    return load_table(
        input_path(path),
        types=types or {},
        columns=[columns] if isinstance(columns, str) else columns,
        drop=[drop] if isinstance(drop, str) else drop,
        sheet=sheet,
        keep_cells=keep_cells,
        keep_rows=keep_rows,
        encoding=encoding,
        header_row=None if header_row is None else whole_number(header_row, "header_row", minimum=0),
        conventions=Conventions(decimal, date_order, [missing] if isinstance(missing, str) else missing, separator),
    )


def read_numbers(path: PathLike, options: Mapping[str, Any]) -> Table:
    """For a scan, which has no use for a column of another type."""
    from infocut.io._tables.values import CellError

    try:
        return read_table(path, **options)
    except CellError as error:
        remedies = "Correct it, give --decimal, name it with --missing, or leave its column out with --drop."
        raise InputError(f"{error.cause} {remedies}") from None


def table_samples(table: Table) -> Samples:
    """Each row as a sample. Every column must be a number without gaps."""
    if min(table.frame.shape) < 2:
        raise InputError(
            f"{table.source} is not an array, an image, or a table with a row of numbers for each sample. "
            "For running text, give --window."
        )
    for column in table.frame:
        if table.kinds[column.name] != "number":
            raise InputError(f"{table.source}: column {column.name!r} does not hold numbers. Leave it out with --drop.")
        if (is_bad := ~np.isfinite(column.to_numpy())).any():
            raise InputError(
                f"{table.source}: column {column.name!r} has a missing or non-finite value in data row "
                f"{is_bad.argmax() + 1}. Fill it, or leave the column out with --drop."
            )
    notes = table.notes
    remedies = 'If it is a label, pass table_options={"drop": [name]}.', "If it is a label, leave it out with --drop."
    suspect = warning("label-as-site", "It was scanned as a site.", *remedies)
    suspects = [name for name in table.frame.columns if name.lower() in ("label", "class", "target", "id", "index")]
    notes += tidy(map(suspect.about, suspects))
    rows = table.frame.to_numpy(order="c").astype(np.float64, copy=False)
    return replace(as_samples(rows), source=table.source, notes=notes)
