"""Values to levels and back (eq. 18). For a density, a level is a narrow bin, within which a `Spread` rules."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut.data import (
    Array,
    Columns,
    Floats,
    Ints,
    long_axes,
    spell_shape,
)
from infocut.networks._cells import (
    DATES,
    IDENTIFIER_NOTE,
    MOST_LEVELS,
    as_in_fitting,
    as_numbers,
    cells_of,
    grid_columns,
    without_wild_cells,
)
from infocut.networks._levels import (
    MISSING,
    Feature,
    is_table,
    levels_of,
    own_feature,
    real_features,
    shared_feature,
)
from infocut.networks._spread import Spread
from infocut.runtime import InputError, Note, Record, Shown, ShownTable, first_few, warning, whole_number

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Encoding(Record, Shown):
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
    notes: tuple[Note, ...] = ()
    spreads: tuple[Spread, ...] = ()

    @classmethod
    def fit(cls, data: Any, levels: int | None = 2, *, density: bool = False) -> "Encoding":
        """Categories keep a level each, and so do numbers that take at most `levels` values. Others are binned.

        Intensities (an array of bytes, or within [0, 1]) get bins of equal width, and other numbers bins of equal
        count. With ``levels=None``, up to 32 whole numbers are kept, and anything else is split in two. With `density`,
        numbers that take more than a few values get narrow bins, and a distribution within each. A column of
        names, whose labels hardly repeat, gets one level.

        >>> Encoding.fit([[0, "u"], [7, "v"], [9, "u"], [2, "w"]]).encode([[8, "w"]]).tolist()
        [[1, 2]]
        """
        if levels is not None and whole_number(levels, "levels", minimum=2) > MOST_LEVELS:
            raise InputError(f"levels can be at most {MOST_LEVELS}, not {levels}.")
        columns = grid_columns(data)
        is_text, alphabet = (columns.origin._is_text, columns.origin._alphabet) if columns.origin else (False, ())
        levels = MOST_LEVELS if is_text else levels
        if density and not is_text:
            features, spreads = real_features(columns)
            return cls._of(columns, features, [], spreads)
        shared = None if columns.numbers is None else shared_feature(columns.numbers, levels)
        if 0 < len(alphabet) <= MOST_LEVELS:
            shared = Feature(edges=np.zeros(0), values=np.zeros(0), categories=alphabet)
        features = [shared] * len(columns) if shared else [own_feature(*each, levels) for each in cells_of(columns)]
        notes = []
        if binned := [each for each in features if each.is_binned]:
            how = f"at {', '.join(f'{edge:.4g}' for edge in shared.edges[:7])}" if shared else "of equal count"
            cause = f"{len(binned):,} of {len(columns):,} features were put in up to {max(map(len, binned))} bins"
            cause += f" {how}. All values concern the binned data."
            remedies = "Raise levels, or give a Born machine density=True.", "Raise --levels, or train with --density."
            notes.append(warning("binned", cause, *remedies))
        if is_text and notes:
            raise InputError(f"The data have more than {MOST_LEVELS} different tokens. Merge the rare ones.")
        return cls._of(columns, features, notes, [])

    @classmethod
    def _of_levels(cls, shape: tuple[int, ...], names: tuple[str, ...], levels: Iterable[int]) -> "Encoding":
        """Each feature takes the whole numbers from 0 up to its number of levels, and no others."""
        features = tuple(
            Feature(edges=np.linspace(0.5, n - 1.5, n - 1), values=np.arange(float(n)), is_exact=True) for n in levels
        )
        return cls(shape=shape, names=names, features=features)

    @classmethod
    def _of(cls, columns: Columns, features: list[Feature], notes: list[Note], spreads: list[Spread]) -> "Encoding":
        ignored = [columns.names[j] if columns.names else f"x{j}" for j, own in enumerate(features) if own.is_ignored]
        if len(ignored) == len(features):
            raise InputError("Every column holds labels that hardly repeat, as names do, so there is nothing to learn.")
        notes = [*notes, *map(IDENTIFIER_NOTE.about, ignored)]
        return cls(
            shape=columns.shape,
            names=columns.names,
            features=tuple(features),
            notes=tuple(notes),
            spreads=tuple(spreads),
        )

    def __repr__(self) -> str:
        return f"Encoding({spell_shape(self.shape)} features, up to {self.levels.max()} levels)"

    def _shown_table(self) -> ShownTable:
        return ("Feature", "Levels"), zip(self.names or range(len(self.features)), self.levels, strict=True)

    @property
    def levels(self) -> Ints:
        """The number of levels of each feature."""
        return np.array([len(feature) for feature in self.features])

    @property
    def _grid(self) -> tuple[int, ...]:
        return grid if len(grid := long_axes(self.shape)) <= 3 else (len(self.features),)

    @property
    def _kinds(self) -> dict[str, str]:
        """Each named column's type, as `read_table` takes it."""
        kinds = ("category" if each.categories else "date" if each.is_date else "number" for each in self.features)
        listed = zip(self.names, kinds, self.features, strict=False)
        return {name: kind for name, kind, feature in listed if not feature.is_ignored}

    @property
    def _ignored(self) -> set[str]:
        return {name for name, feature in zip(self.names, self.features, strict=False) if feature.is_ignored}

    @property
    def _has_own_spreads(self) -> bool:
        """The pixels of images share one."""
        return 0 < len(self._real) == len(self.spreads)

    @property
    def _real(self) -> list[int]:
        """The features that have a density."""
        return [j for j, feature in enumerate(self.features) if feature.spread is not None]

    def _dimensions(self, n_functions: int) -> Ints:
        """The size of each feature's leg."""
        return np.array([len(each) if each.spread is None else min(len(each), n_functions) for each in self.features])

    def encode(self, data: Any) -> Array:
        """Levels of shape (n_samples, *shape), with -1 where a value is missing."""
        return self._codes(data).T.reshape(-1, *self.shape)

    def decode(self, codes: Any) -> "Array | pl.DataFrame":
        """The value that stands for each level: an array, or a polars frame for a table."""
        codes = np.asarray(codes).reshape(-1, len(self.features))
        if codes.dtype.kind not in "iu" or (codes < 0).any() or (codes >= self.levels).any():
            raise InputError("Codes must be whole numbers from 0 to each feature's number of levels less 1.")
        return self._decoded(codes.T, None)

    def _decoded(self, codes: Array, generator: np.random.Generator | None) -> "Array | pl.DataFrame":
        columns = [self._values(j, own, generator) for j, own in enumerate(codes)]
        is_whole = [self._is_whole(feature) for feature in self.features]
        if self.names or all(is_whole):
            columns = [own.astype(np.int64) if whole else own for own, whole in zip(columns, is_whole, strict=True)]
        return self._joined(columns)

    def _values(self, j: int, codes: Array, generator: np.random.Generator | None) -> Array:
        """With a generator, a feature that has a density is drawn within its bins."""
        feature = self.features[j]
        if generator is None or feature.spread is None:
            return feature.table[codes]
        return feature.drawn(self.spreads[feature.spread].within(feature.edges, codes, generator.random(len(codes))))

    def _mode(self, j: int, chances: Floats) -> Array:
        """The likeliest value for each row of probabilities."""
        feature = self.features[j]
        if feature.spread is None:
            return feature.table[chances.argmax(axis=1)]
        spread = self.spreads[feature.spread]
        middles = spread.within(feature.edges, np.arange(len(feature)), 0.5)
        heights = np.exp(spread.log_density(middles)) / np.diff(spread.bounds(feature.edges))
        return feature.drawn(middles[(chances * heights).argmax(axis=1)])

    def _is_whole(self, feature: Feature) -> bool:
        """Whether its draws are to be cast to integers."""
        if feature.table.dtype.kind != "f" or abs(feature.values).max() >= 2**53:
            return False
        if feature.spread is None:
            return not (feature.table % 1).any()
        return feature.is_whole or self.spreads[feature.spread].step == 1

    def _joined(self, columns: list[Array]) -> "Array | pl.DataFrame":
        if not self.names:
            if len({column.dtype == DATES for column in columns}) > 1:
                columns = [column.astype(object) for column in columns]
            return np.stack(columns, axis=1).reshape(-1, *self.shape)
        import polars as pl

        return pl.DataFrame({name: column.tolist() for name, column in zip(self.names, columns, strict=True)})

    def _filled(self, data: Any, fills: Mapping[int, Array]) -> "Array | pl.DataFrame":
        """The cells as they are, but for the gaps. `fills` has a value for every row of each column to fill."""
        columns = [
            values if not gaps.any() else _merged(values, gaps, fills.get(j, np.full(len(gaps), None)))
            for j, (values, gaps, _) in enumerate(cells_of(self._matched(data)))
        ]
        return self._joined([1.0 * own if own.dtype.kind in "iub" else own for own in columns])

    @property
    def _has_words(self) -> bool:
        return bool(self.names) or any(feature.categories for feature in self.features)

    def _spelled(self, j: int, codes: Array, generator: np.random.Generator) -> list[str]:
        feature, values = self.features[j], self._values(j, codes, generator)
        if feature.is_date:
            return np.datetime_as_string(values, "auto").tolist()
        if feature.is_ignored:
            return [""] * len(codes)
        style = "" if values.dtype.kind != "f" else ".0f" if self._is_whole(feature) else ".4g"
        return [format(value, style) for value in values]

    def _matched(self, data: Any) -> Columns:
        """With a table's columns in the order that they had in fitting."""
        return as_in_fitting(grid_columns(data), self.names, self.shape, self._ignored)

    def _codes(self, data: Any, *, whole: bool = False, drops_unseen: bool = False) -> Array:
        """Shape (features, samples). With `whole`, a gap is an error."""
        columns = self._matched(data)
        codes = np.empty((len(columns), columns.n_rows), dtype=np.int16)
        for own, feature, (values, gaps, name) in zip(codes, self.features, cells_of(columns), strict=True):
            if whole and gaps.any() and not feature.is_ignored:
                raise InputError(f"{name} has no value in row {gaps.argmax()}. Drop such rows for this.")
            own[:] = levels_of(feature, values, gaps, name, drops_unseen=drops_unseen)
            own[gaps] = 0 if feature.is_ignored else MISSING
        return codes

    def _within_bins(self, data: Any, codes: Array) -> Iterator[tuple[int, Floats]]:
        """For each feature with a density or with tails, ln p(value | its level) in each row, and 0 in a gap."""
        if not (self.spreads or any(feature.n_seen for feature in self.features)):
            return
        for j, (values, gaps, _) in enumerate(cells_of(self._matched(data))):
            if (feature := self.features[j]).n_seen and not gaps.all():
                yield j, np.where(gaps, 0, feature.log_tail(1.0 * as_numbers(values, feature.origin)))
            elif feature.spread is not None and not gaps.all():
                spread = self.spreads[feature.spread]
                if values.dtype == np.uint8 and not feature.origin:
                    logs = spread.log_density(np.arange(256.0))[values]
                else:
                    logs = spread.log_density(np.where(gaps, 0.0, as_numbers(values, feature.origin)))
                yield j, np.where(gaps, 0, logs - np.log(np.diff(spread.bounds(feature.edges)))[codes[j]])

    def _outside(self, data: Any) -> Note | None:
        """A warning of values that pass for the nearest level, however far from it they lie."""
        columns = self._matched(data)
        is_outside, names = np.zeros(columns.n_rows, bool), []
        for j, (feature, (values, gaps, _)) in enumerate(zip(self.features, cells_of(columns), strict=True)):
            if feature.seen and not feature.n_seen and not gaps.all():
                numbers = as_numbers(values, feature.origin)
                own = ((numbers < feature.seen[0]) | (numbers > feature.seen[1])) & ~gaps
                is_outside |= own
                if own.any():
                    names.append(self.names[j] if self.names else j)
        cause = (
            f"{is_outside.sum():,} of {len(is_outside):,} samples hold a value outside the range seen in fitting "
            f"(features {first_few(names)}). It is scored as the nearest level, however far out it lies."
        )
        remedies = (
            () if self.spreads else ("For anomalies, fit with density=True.", "For anomalies, train with --density.")
        )
        return warning("outside-range", cause, *remedies) if names else None


def for_training(columns: Columns, levels: int | None, density: bool | None) -> tuple[Columns, Encoding]:
    """The columns without their wild cells, and their encoding. A table's real values are binned only on request."""
    columns, notes = without_wild_cells(columns)
    encoding = Encoding.fit(
        columns, levels, density=levels is None and is_table(columns) if density is None else density
    )
    return columns, replace(encoding, notes=(*encoding.notes, *notes))


def _merged(values: Array, gaps: Array, fills: Array) -> Array:
    return fills if gaps.all() else np.where(gaps, fills, values)
