"""A file to typed columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path

import polars as pl

from infocut.io._formats import storage_of
from infocut.io._tables import cells, layout
from infocut.io._tables.parquet import read_parquet
from infocut.io._tables.table import Table, find_heading, unnamed
from infocut.io._tables.values import Conventions, TextColumn
from infocut.io._tables.workbook import sheet_rows
from infocut.io._text import read_text
from infocut.runtime import FORMULA_START, InputError, Note, remark, tidy

KINDS = ("number", "category", "date")
# What pandas calls an index without a name: in Parquet, and after reading its own CSV back.
_INDEX_NAME = re.compile(r"__index_level_\d+__|Unnamed: 0(\.\d+)?")
_MARKUP = re.compile(r'\s*((\[\s*)?\{\s*"|<(\?xml|!doctype|html|table)\b)', re.IGNORECASE)
_INDEX_NOTE = remark(
    "index",
    "Left out, since it is the index that pandas or R saves with a table.",
    "To keep it, name it in types=.",
    "To keep it, give it a heading.",
)


def load_table(
    path: Path,
    *,
    types: Mapping[str, str],
    columns: Sequence[str] | None,
    drop: Sequence[str],
    sheet: str | None,
    header_row: int | None,
    conventions: Conventions,
    keep_cells: bool,
    keep_rows: bool,
    encoding: str | None,
) -> Table:
    notes: list[Note] = []
    body, conventions = _read_columns(path, sheet, header_row, encoding, conventions, notes, keep_rows)
    names = _distinct_names([column.name for column in body.columns], notes)
    find = partial(find_heading, names=names, place=str(path))
    declared = {find(name): kind for name, kind in types.items()}
    wanted = range(len(names)) if columns is None else dict.fromkeys(map(find, columns))
    dropped = set(map(find, drop))
    if columns is None:
        indices = sorted(_indices(body.columns) - dropped - declared.keys())
        notes += [_INDEX_NOTE.about(names[j]) for j in indices]
        dropped.update(indices)
    if any(column.name for column in body.columns):
        blank = [names[j] for j in wanted if j not in dropped and not body.columns[j].name]
        notes += map(remark("unnamed", "It has no heading, so it is numbered.").about, blank)

    def locate(name: str, position: int) -> str:
        return f"{path}, column {name!r}, row {body.row_numbers[position] if body.row_numbers else position + 1}"

    def as_text(j: int) -> TextColumn:
        return TextColumn(names[j], unnamed(body.columns[j]), conventions, partial(locate, names[j]), notes)

    @cache
    def table_mark() -> str | None:
        marks = {as_text(j).decimal_evidence() for j, column in enumerate(body.columns) if column.dtype == pl.String}
        return marks.pop() if len(marks := marks - {None}) == 1 else None

    typed = []
    for j in (j for j in wanted if j not in dropped):
        column, kind = _plain(unnamed(body.columns[j])), declared.get(j)
        if column.dtype == pl.String:
            text = as_text(j)
            parsed = text.as_numbers(table_mark, is_required=bool(kind)) if kind in (None, "number") else None
            if parsed is None and kind in (None, "date"):
                parsed = text.as_dates(is_required=bool(kind))
            column = text.as_categories() if parsed is None else parsed
        elif kind not in (None, _kind_of(column)):
            column = column.cast(pl.String) if kind == "category" else _refuse_type(path, names[j], column, kind)
        typed.append(column.alias(names[j]))
    if not typed:
        raise InputError(f"{path} has no columns left.")
    kinds = {column.name: _kind_of(column) for column in typed}
    stored = pl.DataFrame(list(map(pl.Series.alias, body.columns, names))) if keep_cells else None
    return Table(pl.DataFrame(typed), kinds, tidy(notes), str(path), stored, conventions.separator)


def _read_columns(
    path: Path,
    sheet: str | None,
    header_row: int | None,
    encoding: str | None,
    conventions: Conventions,
    notes: list[Note],
    keep_rows: bool,
) -> tuple[layout.Body, Conventions]:
    file_format = storage_of(path)
    if file_format == "parquet":
        return read_parquet(path, notes), conventions
    if file_format == "workbook":
        rows = sheet_rows(path, sheet, notes)
    elif file_format in ("text", "gzipped text"):
        text = read_text(path, encoding, notes)
        if _MARKUP.match(text):
            raise InputError(f"{path} holds JSON, HTML or XML, and not rows of a table. Save it as CSV or Parquet.")
        separator = conventions.separator or cells.find_separator(text)
        rows, conventions = cells.split_rows(text, separator, str(path)), replace(conventions, separator=separator)
    else:
        raise InputError(f"{path} is not a CSV, TSV, Parquet or XLSX file. If it is an archive, unpack it first.")
    body = layout.read_body(rows, str(path), header_row, conventions.missing, notes, keep_rows)
    return replace(body, columns=list(map(_unescaped, body.columns))), conventions


def _unescaped(column: pl.Series) -> pl.Series:
    """Without the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    cells = unnamed(column)
    cells = cells.str.replace(f"^'({FORMULA_START})", "$1") if cells.str.starts_with("'").any() else cells
    return cells.alias(re.sub(f"^'(?={FORMULA_START})", "", column.name))


def _indices(columns: list[pl.Series]) -> set[int]:
    found = {j for j, column in enumerate(columns) if _INDEX_NAME.fullmatch(column.name)}
    blank = list(takewhile(lambda column: not column.name, columns))
    if 0 < len(blank) < len(columns) and (_is_grouped if len(blank) > 1 else _labels_rows)(columns[0]):
        found.update(range(len(blank)))
    return found if len(found) < len(columns) else set()


def _is_grouped(column: pl.Series) -> bool:
    """The outer level of an index has each label in one run of rows. A workbook shows it only once."""
    labels = column.filter(column.cast(pl.String) != "")
    return bool(labels.rle().len() == labels.n_unique() <= len(column) / 2)


def _labels_rows(column: pl.Series) -> bool:
    """Counting up, as in frames that were joined, or distinct without being measurements."""
    numbers = column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        return bool(column.is_unique().all()) and numbers.null_count() == len(column)
    is_counting = (numbers.diff() == 1).sum() > 0.7 * (len(column) - 1)
    return is_counting or bool(numbers.is_unique().all() and (numbers.is_sorted() or (numbers % 1 == 0).all()))


def _plain(column: pl.Series) -> pl.Series:
    """Parquet's many types as text, categories, dates or numbers."""
    if column.dtype in (pl.Categorical, pl.Enum, pl.Boolean):
        return column.cast(pl.String).cast(pl.Categorical)
    if column.dtype in (pl.Date, pl.Datetime, pl.String):
        return column
    numbers = column.to_physical() if column.dtype.is_temporal() else column
    return numbers if numbers.dtype.is_integer() else numbers.cast(pl.Float64).fill_nan(None)


def _distinct_names(headings: list[str], notes: list[Note]) -> list[str]:
    names = [" ".join(heading.split()) or f"column {j + 1}" for j, heading in enumerate(headings)]
    taken, seen = set(names), Counter[str]()
    for j, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[j] = f"{name} ({seen[name]})"
            taken.add(names[j])
            notes.append(remark("renamed", "Another column has the same name, so it is numbered.").about(names[j]))
    return names


def _kind_of(column: pl.Series) -> str:
    return "number" if column.dtype.is_numeric() else "date" if column.dtype.is_temporal() else "category"


def _refuse_type(path: Path, name: str, column: pl.Series, kind: str) -> pl.Series:
    raise InputError(f"{path} stores column {name!r} as {column.dtype}, which cannot be read as a {kind}.")
