"""New values for a column, written as its other cells are."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import polars as pl

_N_EXAMPLES = 200
_NUMBER = re.compile(r"\d(?:[\d.,'\u2019\s]*\d)?|[.,]\d+")
# A minus comes first to drop the leading zero.
_DATE_PARTS = ("Y", "m", "d", "-m", "-d", "y", "B", "b", "A", "a", "H", "-H", "I", "-I", "M", "S", "f", "p")


def with_gaps_filled(stored: pl.Series, typed: pl.Series, fills: pl.Series) -> pl.Series:
    """`stored` is a column as its file holds it, and `typed` as it was read. `fills` are for the nulls of `typed`."""
    if stored.dtype == pl.String:
        is_known = typed.is_not_null()
        texts, values = (
            each.filter(is_known).head(_N_EXAMPLES).to_list() for each in (stored.str.strip_chars(), typed)
        )
        spell = _date_writer if typed.dtype.is_temporal() else _number_writer if typed.dtype.is_numeric() else None
        write = spell(texts, values) if spell else str
        fills = pl.Series([None if value is None else write(value) for value in fills], dtype=pl.String)
    elif stored.dtype == pl.Boolean:
        fills = fills.cast(pl.String).str.to_lowercase().is_in(["true", "1", "1.0"])
    elif not (stored.dtype.is_float() or stored.dtype.is_decimal()) and fills.dtype.is_float():
        fills = fills.round().cast(pl.Int64)
    places = typed.is_null().cum_sum().cast(pl.Int64) - 1
    fills = fills.cast(stored.dtype).gather(places.clip(0))
    return stored.zip_with(typed.is_not_null() | fills.is_null(), fills)


def _number_writer(texts: Sequence[str], values: Sequence[float]) -> Callable[[Any], str]:
    """With the column's decimal mark, its number of decimals, and any unit before or after."""
    matches = [match for text in texts if (match := _NUMBER.search(text))]
    tails = [re.findall(r"[.,]\d+$", match[0]) for match, value in zip(matches, values, strict=False) if value % 1]
    fractions = [tail[0] for tail in tails if tail]
    mark = fractions[0][0] if fractions else "."
    if not matches or any(re.search(r"\d[de][-+]?\d", text.lower()) for text in texts):
        return lambda value: f"{value:.12g}".replace(".", mark)
    text, digits = matches[0].string, max((len(fraction) - 1 for fraction in fractions), default=0)
    before, after = (
        re.sub(r"[-+()\u2212\u2013]", "", part) for part in (text[: matches[0].start()], text[matches[0].end() :])
    )

    def write(value: float) -> str:
        sign = "-" if round(value, digits) < 0 else ""
        return f"{sign}{before}{f'{abs(value):.{digits}f}'.replace('.', mark)}{after}"

    return write


def _date_writer(texts: Sequence[str], dates: Sequence[datetime]) -> Callable[[Any], str]:
    """In the pattern that spells every example, or else as ISO 8601."""
    split = [re.findall(r"\d+|[^\W\d]+|\W+", text) for text in texts]
    pattern: list[tuple[str, str]] = []
    for words in zip(*split, strict=False):
        used = {part[-1:] for part, _ in pattern}
        fits = (p for p in _DATE_PARTS if p[-1] not in used and tuple(_part(date, p) for date in dates) == words)
        pattern.append((next(fits, ""), words[0]))

    def write(date: datetime) -> str:
        return "".join(_part(date, part) if part else word for part, word in pattern)

    return write if any(part.endswith("d") for part, _ in pattern) and list(map(write, dates)) == texts else _iso_date


def _part(date: datetime, part: str) -> str:
    text = date.strftime(f"%{part[-1]}")
    return text.lstrip("0") or "0" if part[0] == "-" else text


def _iso_date(date: datetime) -> str:
    return str(date).removesuffix(" 00:00:00")
