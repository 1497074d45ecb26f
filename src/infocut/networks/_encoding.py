"""Orthonormal feature maps (eq. 18): each value becomes one of a few levels, and each level a basis vector."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut.core.arrays import Array, Floats, Ints, spell_shape
from infocut.core.errors import InputError, whole_number
from infocut.core.saving import Record
from infocut.networks._cells import DATES, Cells

if TYPE_CHECKING:
    import polars as pl

MISSING = -1
MOST_LEVELS = 256
_MOST_KEPT_BY_DEFAULT = 32
_DAY = 86_400_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Feature(Record):
    """One feature's levels: the bins between `edges`, each with the value that stands for it; or its categories."""

    edges: Floats
    values: Floats
    categories: tuple[str, ...] = ()
    # Some bin held several values.
    is_binned: bool = False
    # The values are all that the feature can take.
    is_exact: bool = False
    # The edges and values are milliseconds since 1970.
    is_date: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.categories and len(self.edges) != len(self.values) - 1:
            raise ValueError("a feature needs an edge between each two of its values")

    def __len__(self) -> int:
        return len(self.categories or self.values)

    @property
    def table(self) -> Array:
        """What stands for each level."""
        if self.is_date:
            return self.values.astype(np.int64).astype(DATES)
        return np.array(self.categories, dtype=object) if self.categories else self.values


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Encoding(Record):
    """How values become levels, and levels values. Make one with `Encoding.fit`.

    Attributes
    ----------
    shape : tuple of int
        Of one sample.
    names : tuple of str
        A table's columns, or nothing for an array.
    notes : tuple of str
    """

    shape: tuple[int, ...]
    names: tuple[str, ...]
    features: tuple[Feature, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def fit(cls, data: Any, levels: int | None = 2) -> "Encoding":
        """Categories keep a level each, and so do numbers that take at most `levels` values. Others are binned.

        Intensities (an array of bytes, or within [0, 1]) get bins of equal width, and other numbers bins of equal
        count. With ``levels=None``, up to 32 whole numbers are kept, and anything else is split in two.

        >>> Encoding.fit([[0, "u"], [7, "v"], [9, "u"], [2, "w"]]).encode([[8, "w"]]).tolist()
        [[1, 2]]
        """
        if levels is not None and whole_number(levels, "levels", minimum=2) > MOST_LEVELS:
            raise InputError(f"levels can be at most {MOST_LEVELS}, not {levels}.")
        cells = Cells.of(data)
        levels = MOST_LEVELS if cells.is_text else levels
        shared = None if cells.array is None else _shared_feature(cells.array, levels)
        if 0 < len(cells.alphabet) <= MOST_LEVELS:
            shared = Feature(edges=np.zeros(0), values=np.zeros(0), categories=cells.alphabet)
        features = [shared or _own_feature(*cells.column(j), levels, cells.name(j)) for j in range(cells.n_features)]
        notes = []
        if binned := [each for each in features if each.is_binned]:
            how = f"at {', '.join(f'{edge:.4g}' for edge in shared.edges[:7])}" if shared else "of equal count"
            notes.append(
                f"{len(binned):,} of {len(features):,} features were put in up to {max(map(len, binned))} bins {how}. "
                "All values concern the binned data. Raise levels to keep more."
            )
        if cells.is_text and notes:
            raise InputError(f"The data have more than {MOST_LEVELS} different tokens. Merge the rare ones.")
        return cls(shape=cells.shape, names=cells.names, features=tuple(features), notes=tuple(notes))

    def __repr__(self) -> str:
        return f"Encoding({spell_shape(self.shape)} features, up to {self.levels.max()} levels)"

    @property
    def levels(self) -> Ints:
        """The number of levels of each feature."""
        return np.array([len(feature) for feature in self.features])

    def encode(self, data: Any) -> Array:
        """Levels of shape (n_samples, *shape), with -1 where a value is missing."""
        return self._codes(data).T.reshape(-1, *self.shape)

    def decode(self, codes: Any) -> "Array | pl.DataFrame":
        """The value that stands for each level: an array, or a polars frame for a table."""
        codes = np.asarray(codes).reshape(-1, len(self.features))
        if codes.dtype.kind not in "iu" or (codes < 0).any() or (codes >= self.levels).any():
            raise InputError("Codes must be whole numbers from 0 to each feature's number of levels less 1.")
        tables = [each.table for each in self.features]
        is_whole = [table.dtype.kind == "f" and not (table % 1).any() and abs(table).max() < 2**53 for table in tables]
        if self.names or all(is_whole):
            tables = [table.astype(np.int64) if whole else table for table, whole in zip(tables, is_whole, strict=True)]
        columns = [table[own] for table, own in zip(tables, codes.T, strict=True)]
        return self._joined(columns)

    def _joined(self, columns: list[Array]) -> "Array | pl.DataFrame":
        if not self.names:
            if len({column.dtype == DATES for column in columns}) > 1:
                columns = [column.astype(object) for column in columns]
            return np.stack(columns, axis=1).reshape(-1, *self.shape)
        import polars as pl

        return pl.DataFrame({name: column.tolist() for name, column in zip(self.names, columns, strict=True)})

    def _filled(self, cells: Cells, codes: Array) -> "Array | pl.DataFrame":
        """The cells as they are, with the value that stands for its code in each gap."""
        columns = []
        for j, feature in enumerate(self.features):
            values, gaps = cells.column(j)
            drawn = feature.table[codes[j]]
            columns.append(drawn if gaps.all() else np.where(gaps, drawn, values))
        return self._joined(columns)

    @property
    def _has_words(self) -> bool:
        return bool(self.names) or any(feature.categories for feature in self.features)

    def _spell(self, j: int, code: int) -> str:
        feature = self.features[j]
        if feature.is_date:
            return str(np.datetime_as_string(feature.table[code], "auto"))
        return feature.categories[code] if feature.categories else f"{feature.values[code]:.4g}"

    def _codes(self, data: Any, *, whole: bool = False) -> Array:
        """Shape (features, samples)."""
        cells = Cells.of(data).like(self.shape, self.names)
        codes = np.empty((len(self.features), cells.n_rows), dtype=np.int16)
        for j, feature in enumerate(self.features):
            values, gaps = cells.column(j)
            codes[j] = _levels_of(feature, values, gaps, cells.name(j))
            if gaps.any():
                if whole:
                    raise InputError(f"{cells.name(j)} has no value in row {gaps.argmax()}. Drop such rows for this.")
                codes[j, gaps] = MISSING
        return codes


def _kept(distinct: Array, levels: int | None) -> bool:
    return len(distinct) <= (levels or 2) or (
        levels is None and len(distinct) <= _MOST_KEPT_BY_DEFAULT and not (distinct % 1).any()
    )


def _exact(distinct: Array, *, is_exact: bool) -> Feature:
    values = distinct.astype(np.float64)
    return Feature(edges=(values[1:] + values[:-1]) / 2, values=values, is_exact=is_exact)


def _shared_feature(array: Array, levels: int | None) -> Feature | None:
    """A pixel that is never lit in these samples is still on the scale of the others."""
    array = array.view(np.uint8) if array.dtype == bool else array
    if len(np.unique(array[:, :64])) <= MOST_LEVELS + 1:
        distinct = np.unique(np.concatenate([np.unique(column) for column in array]))
        if _kept(distinct := distinct[np.isfinite(distinct)], levels) and len(distinct):
            return _exact(distinct, is_exact=True)
    low, high = float(np.fmin.reduce(array, axis=None)), float(np.fmax.reduce(array, axis=None))
    is_intensity = (array.dtype == np.uint8 and high > _MOST_KEPT_BY_DEFAULT) or 0 <= low < high <= 1
    if not is_intensity:
        return None
    return Feature(
        edges=np.linspace(low, high, (levels or 2) + 1)[1:-1],
        values=np.linspace(low, high, levels or 2),
        is_binned=True,
    )


def _own_feature(values: Array, gaps: Array, levels: int | None, name: str) -> Feature:
    if values.dtype == DATES:
        feature = _own_feature(values.view(np.int64), gaps, levels, name)
        # A bin's mean would give whole days a time of day.
        step = 1000 if (values.view(np.int64)[~gaps] % _DAY).any() else _DAY
        return replace(
            feature,
            values=(feature.values / step).round() * step if feature.is_binned else feature.values,
            is_date=True,
        )
    distinct, counts = np.unique(values[~gaps], return_counts=True)
    if not len(distinct):
        raise InputError(f"{name} has no values. Leave it out.")
    if values.dtype.kind == "U":
        if len(distinct) > MOST_LEVELS:
            raise InputError(
                f"{name} has {len(distinct):,} categories, past the limit of {MOST_LEVELS}. Merge or drop it."
            )
        return Feature(edges=np.zeros(0), values=np.zeros(0), categories=tuple(distinct.tolist()))
    if _kept(distinct, levels):
        return _exact(distinct, is_exact=False)
    distinct, below = distinct.astype(np.float64), counts.cumsum()[:-1] / counts.sum()
    # The gap between values that is nearest to each quantile, so that ties cannot leave one bin with everything.
    starts = 1 + np.unique([np.abs(below - share).argmin() for share in np.arange(1, levels or 2) / (levels or 2)])
    means = np.add.reduceat(distinct * counts, np.r_[0, starts]) / np.add.reduceat(counts, np.r_[0, starts])
    return Feature(edges=(distinct[starts - 1] + distinct[starts]) / 2, values=means, is_binned=True)


def _levels_of(feature: Feature, values: Array, gaps: Array, name: str) -> Array:
    if gaps.all():
        return np.zeros(len(values), dtype=np.int16)
    if feature.is_date != (values.dtype == DATES):
        raise InputError(f"{name} must hold dates if it did in fitting, and only then.")
    values = values.view(np.int64) if feature.is_date else values
    if feature.categories:
        known, values = np.array(feature.categories), values.astype(str)
        codes = np.searchsorted(known, values).clip(max=len(known) - 1)
    elif values.dtype.kind == "U":
        raise InputError(f"{name} holds text, and held numbers in fitting.")
    elif values.dtype == np.uint8:
        known, codes = feature.values, np.searchsorted(feature.edges, np.arange(256)).astype(np.int16).take(values)
    else:
        known, codes = feature.values, np.searchsorted(feature.edges, values)
    if (feature.categories or feature.is_exact) and (is_new := (known[codes] != values) & ~gaps).any():
        raise InputError(
            f"{name} holds {values[is_new][0].item()!r}, which was never seen in fitting and has no level."
        )
    return codes
