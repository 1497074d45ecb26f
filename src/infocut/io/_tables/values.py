"""Columns of text as numbers, dates or categories. What could be read two ways is refused, not guessed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from unicodedata import normalize

import polars as pl

from infocut.runtime import InputError, Note, remark, warning

_MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "nil", "nat", "<na>", "missing", "?", ".", "\\n"),
    *("-", "--", "\N{EN DASH}", "\N{EM DASH}", "#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!"),
)
_NUMBER_PATTERNS = {
    ".": r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)(e[-+]?\d+)?$|^[-+]?inf(inity)?$",
    ",": r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[-+]?\d+)?$|^[-+]?inf(inity)?$",
}
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z")
_PLAIN_DATES = ("%Y %m %d", "%d %B %y", "%d %B %Y", "%B %d %Y", "%a %d %B %Y", "%A %B %d %Y")
_ORDERED_DATES = {"day-first": ("%d %m %y", "%d %m %Y"), "month-first": ("%m %d %y", "%m %d %Y")}
# A column in which this share of the values are numbers or dates was meant to hold only those.
_MOSTLY = 0.8


class CellError(InputError):
    """A cell that does not fit its column. The remedy depends on what the table is for."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause


def gap_spellings(further: Sequence[str]) -> list[str]:
    return [*_MISSING, *(spelling.strip().lower() for spelling in further)]


@dataclass(frozen=True)
class Conventions:
    decimal: str | None
    date_order: str | None
    # Spellings of a missing value beyond the usual ones.
    missing: Sequence[str]
    separator: str | None


@dataclass
class TextColumn:
    name: str
    raw: pl.Series
    conventions: Conventions
    # Says where a position in the column is, for an error.
    locate: Callable[[int], str]
    notes: list[Note] = field(default_factory=list)

    @cached_property
    def text(self) -> pl.Series:
        """Trimmed, with gaps as nulls."""
        text = self.raw.str.strip_chars()
        spellings = gap_spellings(self.conventions.missing)
        # "None" is Python's gap, but "none" is often a real answer.
        return text.set((text.str.to_lowercase().is_in(spellings) | (text == "None")).fill_null(True), None)

    @cached_property
    def _plain_numbers(self) -> pl.Series | None:
        """The quick way, for numbers as a program writes them."""
        numbers = self.raw.cast(pl.Float64, strict=False)
        is_plain = numbers.null_count() == (self.raw == "").sum() + self.raw.null_count()
        return numbers.fill_nan(None) if is_plain and not self.conventions.missing else None

    @cached_property
    def _digits(self) -> pl.Series:
        """Without currency signs, percent signs and the spaces or apostrophes that group thousands."""
        digits = (
            self.text.str.to_lowercase().str.replace_all(r"\s*[\p{Sc}%]\s*", "").str.replace("^[\u2212\u2013]", "-")
        )
        # Fortran's exponent. Without a point, 3d6 is more likely a code.
        digits = digits.str.replace(r"(\.\d*)d([-+]?\d+)$", "${1}e${2}")
        digits = digits.str.replace(r"^\((.+)\)$|^(.*\d)-$", "-$1$2").str.replace_all("[\\s'\u2019](\\d{3})", "$1")
        return digits.set((digits == "none").fill_null(False), None)

    @cached_property
    def _fits(self) -> dict[str, pl.Series]:
        # The digits of other scripts cannot be converted.
        return {mark: self._digits.str.contains(f"(?-u){pattern}") for mark, pattern in _NUMBER_PATTERNS.items()}

    def decimal_evidence(self) -> str | None:
        """The mark, if only one of them reads the whole column."""
        marks = [mark for mark, fits in self._fits.items() if fits.all()]
        return marks[0] if len(marks) == 1 else None

    def as_numbers(self, table_mark: Callable[[], str | None], *, is_required: bool) -> pl.Series | None:
        chosen = self.conventions.decimal
        if self._plain_numbers is not None and chosen != ",":
            # Only three decimals throughout could also be grouped thousands.
            is_certain = chosen or self.conventions.separator == "," or not self.raw.str.contains(r"\.\d{3}$").any()
            if is_certain or not self._fits[","].all():
                return self._plain_numbers
        marks = [mark for mark in chosen or ".," if self._fits[mark].all()]
        if not marks:
            nearest = max((self._fits[mark] for mark in chosen or ".,"), key=pl.Series.sum)
            is_either = self._fits["."] | self._fits[","]
            has_many = self._digits.filter(is_either).n_unique() > 10
            if is_required or (_is_mostly(is_either) and has_many):
                raise self._stray(nearest, "number", "--decimal", is_required)
            if has_many:
                cause = f"It holds numbers, but also {self.text.filter(~is_either)[0][:40]!r}, so it is a category."
                remedies = "If that is a gap, name it in missing=.", "If that is a gap, name it with --missing."
                self.notes.append(warning("numbers-as-labels", cause, *remedies).about(self.name))
            return None
        readings = [self._read_numbers(mark) for mark in marks]
        if len(readings) == 1 or readings[0].equals(readings[1]):
            return readings[0]
        if (mark := table_mark() or ("." if self.conventions.separator in (",", None) else None)) is not None:
            return readings[marks.index(mark)]
        if readings[0].rank().equals(readings[1].rank()):
            return readings[0]
        at = int((readings[0] != readings[1]).arg_max() or 0)
        raise InputError(
            f"{self.locate(at)}: {self.text[at]!r} may be {readings[0][at]:g} or {readings[1][at]:g}. "
            "Give --decimal . or --decimal ,"
        )

    def _read_numbers(self, mark: str) -> pl.Series:
        digits = self._digits.str.replace_all("," if mark == "." else ".", "", literal=True)
        return digits.str.replace(",", ".", literal=True).cast(pl.Float64)

    def as_dates(self, *, is_required: bool) -> pl.Series | None:
        if not is_required and not _is_mostly(self.text.str.contains(r"\d.*[\WQq].*\d")):
            return None
        distinct = self.text.drop_nulls().unique()
        if not is_required and all(map(_is_season, distinct)):
            return None
        # Every way of separating a date's three parts becomes a space.
        words = distinct
        for quarter in range(1, 5):
            pattern = rf"(?i)^(?:(\d{{4}})\W?Q{quarter}|Q{quarter}\W?(\d{{4}}))$"
            words = words.str.replace(pattern, f"${{1}}${{2}}-{3 * quarter - 2:02}-01")
        words = words.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
        words = words.str.replace(r"^(\w+)[-./, ]+(\w+)[-./, ]+(\w+),?", "$1 $2 $3").str.replace(r"\s*(Z|UTC)$", "")
        words = words.str.replace(r"(:\d\d) ([-+]\d)", "$1$2").str.replace(r"^(\d{4})[-/](\d\d)$", "$1 $2 01")
        starts_with_year = words.str.contains(r"^\d{4} ")
        plain = _parse(words.set(~starts_with_year, None), _PLAIN_DATES[:1]).fill_null(_parse(words, _PLAIN_DATES[1:]))
        orders = [self.conventions.date_order] if self.conventions.date_order else list(_ORDERED_DATES)
        readings = [plain.fill_null(_parse(words, _ORDERED_DATES[order])) for order in orders]
        readings = [self.text.replace_strict(distinct, own, default=None, return_dtype=own.dtype) for own in readings]
        whole = [each for each in readings if each.null_count() == self.text.null_count()]
        if not whole:
            fits = min(readings, key=pl.Series.null_count).is_not_null().set(self.text.is_null(), None)
            if is_required or _is_mostly(fits):
                raise self._stray(fits, "date", "--date-order", is_required)
            return None
        # No one writes the month first with dots.
        if len(whole) == 1 or whole[0].equals(whole[1]) or self.text.str.contains(r"^\d+\.\d+\.").all():
            return whole[0]
        at = int((whole[0] != whole[1]).arg_max() or 0)
        raise CellError(
            f"{self.locate(at)}: {self.text[at]!r} may put the day or the month first.", "Give --date-order."
        )

    def as_categories(self) -> pl.Series:
        # Text pasted from elsewhere has no-break spaces, full-width letters or accents apart from their letters.
        unusual = self.text.filter(self.text.str.contains(r"[^\x00-\x7f]")).unique()
        plain = self.text.replace(unusual, pl.Series([normalize("NFKC", each) for each in unusual], dtype=pl.String))
        lower = plain.str.to_lowercase()
        # Case can matter in short codes, such as the genotypes Aa and aa.
        merged = lower.zip_with((self.text.str.len_chars() > 2) | lower.is_in(["no", "y", "n"]), plain)
        if self.text.n_unique() > merged.n_unique():
            cause = "Merged labels that differ only in letter case or Unicode form."
            self.notes.append(remark("case", cause).about(self.name))
        # The commonest spelling stands for the others.
        counted = pl.DataFrame({"key": merged, "label": self.text}).drop_nulls().group_by("key", "label").len()
        chosen = counted.sort(["len", "label"], descending=True).unique("key", keep="first")
        return merged.replace(chosen["key"], chosen["label"])

    def _stray(self, fits: pl.Series, kind: str, flag: str, is_required: bool) -> InputError:
        at = int((~fits).fill_null(False).arg_max() or 0)
        others = "or name it with --missing" if is_required else "name it with --missing, or give --type NAME=category"
        cause = f"{self.locate(at)}: {self.text[at][:40]!r} is not a {kind} like the others."
        return CellError(cause, f"Correct it, give {flag}, {others}.")


def _is_season(text: str) -> bool:
    """Such as 2003-04, which on its own could be a month."""
    years = re.fullmatch(r"([0-9]{4})[-/]([0-9]{2})", text)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _is_mostly(fits: pl.Series) -> bool:
    return bool(fits.sum() >= _MOSTLY * max(fits.count(), 1))


def _parse(words: pl.Series, dates: Sequence[str]) -> pl.Series:
    parsed = pl.repeat(None, len(words), dtype=pl.Datetime("us"), eager=True)
    for date in dates:
        for time in _TIMES if words.str.contains(":", literal=True).any() else _TIMES[:1]:
            if parsed.has_nulls():
                attempt = words.str.to_datetime(date + time, time_unit="us", strict=False)
                parsed = parsed.fill_null(attempt.dt.replace_time_zone(None))
    return parsed
