"""Parquet files."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from infocut.io._streams import require_holdable
from infocut.io._tables.layout import Body, require_few_columns
from infocut.runtime import InputError, Note, warning


def read_parquet(path: Path, notes: list[Note]) -> Body:
    try:
        # An open file keeps polars from taking the name for a pattern or an address.
        with path.open("rb") as stream:
            lazy = pl.scan_parquet(stream)
            require_few_columns(n_columns := len(lazy.collect_schema()), str(path))
            require_holdable(lazy.select(pl.len()).collect().item() * n_columns, str(path), "Save fewer rows.")
            frame = lazy.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(f"{path} is truncated or damaged. Copy or save it again.") from None
    if frame.is_empty():
        raise InputError(f"{path} has no rows.")
    columns = []
    for column in map(_as_text_if_utf8, frame):
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            notes.append(warning("left-out", f"Left out, since it holds {column.dtype}.").about(column.name))
        else:
            columns.append(column)
    return Body(columns, [])


def _as_text_if_utf8(column: pl.Series) -> pl.Series:
    """Hive and Impala store text as plain bytes."""
    with suppress(pl.exceptions.PolarsError):
        return column.cast(pl.String) if column.dtype == pl.Binary else column
    return column
