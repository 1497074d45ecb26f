"""What a supervised model knows of its data's columns: how each is read, and which sites they make."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from infocut.data import Array, Columns, long_axes
from infocut.networks._cells import EMPTY_NOTE, IDENTIFIER_NOTE, as_in_fitting, cells_of, warn_of
from infocut.networks._supervised.reading import ColumnReader
from infocut.networks._supervised.sites import SiteMap, picture_shape
from infocut.runtime import InputError, Note, Record, first_few, remark, require_memory, warning, whole_number

# Wider data seldom have the samples to bend every feature, and each power costs as much time as the first.
_TABLE_DEGREE, _MOST_CURVED_SITES = 3, 128
# Past this, powers of a number in [0, 1] are alike in float32.
_MOST_DEGREE = 8
# A value is far outside its range when it passes it by this share.
_FAR_SHARE = 0.25


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnSites(Record):
    # A frame's columns.
    names: tuple[str, ...]
    # One for each column, or none if all are plain numbers.
    readings: tuple[ColumnReader, ...]
    sites: SiteMap
    # Of the grid of sites.
    shape: tuple[int, ...]

    @classmethod
    def fit(
        cls, columns: Columns, pool: int, shift: int, degree: int | None, is_angular: bool
    ) -> tuple["ColumnSites", Array]:
        """With the numbers that `read` would give for the same columns."""
        pool, shape = whole_number(pool, "pool"), columns.shape
        if degree is not None and whole_number(degree, "degree") > _MOST_DEGREE:
            raise InputError(f"degree can be at most {_MOST_DEGREE}, not {degree}.")
        _require_room(columns)
        is_picture = len(shape) > 1 or pool > 1 or shift > 0
        is_plain = is_picture and columns.numbers is not None
        readings = () if is_plain else tuple(ColumnReader.fit(*cells) for cells in cells_of(columns))
        picture: tuple[int, ...] = ()
        if is_picture and not any(each.categories or each.is_date for each in readings):
            picture, readings = picture_shape(shape), ()
            if picture[0] % pool or picture[1] % pool or shift >= min(picture[:2]):
                raise InputError(
                    f"Images of {picture[0]}x{picture[1]} need sides that are multiples of pool={pool}, and longer "
                    f"than shift={shift}."
                )
            shape = (picture[0] // pool, picture[1] // pool, *shape[2:])
        elif shift:
            raise InputError("shift needs images, and these data hold categories or dates.")
        degree = degree or (1 if picture or len(columns) > _MOST_CURVED_SITES else _TABLE_DEGREE)
        numbers, n_categories = (
            _straightened(_numbers(columns, readings, []), readings),
            [len(each.categories) for each in readings],
        )
        sites = SiteMap.fit(numbers, n_categories, picture, pool if picture else 1, degree, is_angular)
        return cls(names=columns.names, readings=readings, sites=sites, shape=shape), numbers

    @property
    def site_names(self) -> tuple[str, ...]:
        return self.names if self.sites.pool == 1 else ()

    @property
    def kinds(self) -> dict[str, str]:
        readings = self.readings or [ColumnReader()] * len(self.names)
        return {
            name: "category" if each.categories else "date" if each.is_date else "number"
            for name, each in zip(self.names, readings, strict=False)
            if not each.is_empty
        }

    def matched(self, columns: Columns) -> Columns:
        ignored = set(self.names) - self.kinds.keys()
        if picture := self.sites.picture:
            # Channels were stored as one axis.
            is_same = len(columns.shape) > 2 and picture_shape(columns.shape) == picture
            return as_in_fitting(columns, self.names, columns.shape if is_same else long_axes(picture), ignored)
        return as_in_fitting(columns, self.names, self.shape, ignored)

    def read(self, columns: Columns) -> Array:
        """Shape (samples, columns), with NaN in the gaps. It warns of what the model cannot use."""
        _require_room(columns)
        notes: list[Note] = []
        numbers = _numbers(columns, self.readings, notes)
        warn_of(notes if self.sites.picture else [*notes, *self._doubts(numbers)])
        return _straightened(numbers, self.readings)

    def _doubts(self, numbers: Array) -> Iterator[Note]:
        is_far, places = np.zeros(len(numbers), bool), []
        for j, (reading, own) in enumerate(zip(self.readings, numbers.T, strict=False)):
            name, term = self.names[j] if self.names else f"x{j}", self.sites.columns.searchsorted(j)
            if len(own) > 1 and not reading.is_empty and np.isnan(own).all():
                yield EMPTY_NOTE.about(name)
            low, high = (
                reading.knots[[0, -1]] if len(reading.knots) else (self.sites.lows[term], self.sites.highs[term])
            )
            if not reading.categories and high > low:
                beyond = np.maximum(low - own, own - high) > _FAR_SHARE * (high - low)
                is_far |= beyond
                places += [repr(name)] * bool(beyond.any())
        if places:
            cause = (
                f"{is_far.sum():,} of {len(numbers):,} rows lie far outside the range seen in fitting, in "
                f"{first_few(places)}. They are predicted as if at its end."
            )
            yield warning("outside-range", cause)

    def remarks(self, pool: int) -> list[Note]:
        notes = []
        for j, reading in enumerate(self.readings):
            name = self.names[j] if self.names else f"x{j}"
            if reading.is_identifier:
                notes.append(IDENTIFIER_NOTE.about(name))
            elif reading.is_empty:
                notes.append(warning("empty-column", "No values, so the model ignores it.").about(name))
            elif len(reading.knots):
                notes.append(remark("long-tail", "Skewed or with outliers, so scaled by rank.").about(name))
        if pool != self.sites.pool:
            notes.append(warning("not-pooled", "Nothing was pooled, because the data hold categories or dates."))
        return notes


def _require_room(columns: Columns) -> None:
    # Images of numbers are used as they are.
    if columns.numbers is None or len(columns.shape) == 1:
        job = f"Reading {columns.n_rows:,} samples of {len(columns):,} features"
        require_memory(8.0 * columns.n_rows * len(columns), job, "Use fewer at once.")


def _numbers(columns: Columns, readings: tuple[ColumnReader, ...], notes: list[Note]) -> Array:
    if columns.numbers is not None and not readings and not np.isinf(columns.numbers).any():
        return columns.numbers
    numbers = np.empty((columns.n_rows, len(columns)))
    for own, reading, cells in zip(
        numbers.T, readings or [ColumnReader()] * len(columns), cells_of(columns), strict=True
    ):
        own[:] = reading.read(*cells, notes)
    return numbers


def _straightened(numbers: Array, readings: tuple[ColumnReader, ...]) -> Array:
    """In place, since with readings the numbers are a copy."""
    for own, reading in zip(numbers.T, readings, strict=False):
        own[:] = reading.straightened(own)
    return numbers
