"""Writing fills into the user's own frame, whose other cells, columns, types and index stay as they are."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date
from typing import Any

import numpy as np

from infocut.data import Array, Bools
from infocut.networks._cells import DATES, plain_label


def with_fills(frame: Any, fills: Mapping[int, tuple[Bools, Array]]) -> Any:
    """`fills` maps a column's place to its gaps, and to a value for every row."""
    if not hasattr(frame, "iloc"):
        return frame.with_columns([_in_polars(frame.to_series(j), *own) for j, own in fills.items()])
    filled = frame.copy()
    for j, own in fills.items():
        filled.isetitem(j, _in_pandas(frame.iloc[:, j], *own))
    return filled


def _in_polars(column: Any, gaps: Bools, values: Array) -> Any:
    import polars as pl

    stored, kind = column.alias(""), column.dtype
    fills = pl.Series(values.tolist() if values.dtype == object else values)
    if getattr(kind, "time_zone", None):
        fills = fills.dt.replace_time_zone("UTC")
    if values.dtype.kind == "f" and kind in (pl.Boolean, pl.Duration):
        fills = fills.round().cast(pl.Int64)
    cast = fills.cast(kind, strict=False)
    is_rounded = kind.is_integer() and not cast.cast(fills.dtype).filter(gaps).equals(fills.filter(gaps))
    if kind == pl.Null or is_rounded or cast.filter(gaps).has_nulls():
        stored, cast = stored.cast(fills.dtype, strict=False), fills
    return cast.zip_with(pl.Series(gaps), stored).alias(column.name)


def _in_pandas(column: Any, gaps: Bools, values: Array) -> Any:
    kind = column.dtype
    if isinstance(kind, np.dtype) and kind.kind + values.dtype.kind in ("ff", "fi", "fu", "MM", "mf"):
        return np.where(gaps, values.astype(kind), column.to_numpy())
    cells, categories = column.to_numpy(object, copy=True), list(getattr(kind, "categories", ()))
    fills = _like([*categories, *cells[~gaps]], values[gaps], kind)
    cells[gaps] = fills
    filled = type(column)(cells, index=column.index, dtype=object)
    if str(kind) == "category":
        kind = type(kind)(list(dict.fromkeys([*categories, *fills])), kind.ordered)
    with suppress(TypeError, ValueError):
        return filled.astype(kind)
    return filled.infer_objects()


def _like(known: Iterable[Any], values: Array, kind: Any) -> list[Any]:
    """As the objects that the column's other cells are."""
    if values.dtype == object:
        labels = {spell(str(each)): each for spell in (plain_label, str) for each in set(known)}
        return [labels.get(word, labels.get(plain_label(word), word)) for word in values]
    types = set(map(type, known))
    if values.dtype == DATES:
        zone = UTC if getattr(kind, "tz", None) else None
        return [each.date() if types == {date} else each.replace(tzinfo=zone) for each in values.tolist()]
    return (values > 0.5 if types == {bool} or str(kind) == "boolean" else values).tolist()
