"""One feature's levels: how they are chosen from its values, and which of them a value falls in."""

import math
from dataclasses import dataclass, replace

import numpy as np

from infocut.data import (
    FEW_LEVELS,
    Array,
    Columns,
    Floats,
    has_few_levels,
    level_of,
    long_axes,
)
from infocut.networks._cells import (
    DATES,
    MOST_LEVELS,
    as_fitted,
    as_numbers,
    categories_of,
    cells_of,
    is_identifier,
    origin_of,
)
from infocut.networks._spread import Spread
from infocut.runtime import InputError, Record

MISSING = -1
_DAY = 86_400_000
# A flat array of this many columns from 0 to 255 is taken for images, and not for a table.
_LEAST_PIXELS = 64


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
    # The least and the greatest value in fitting, where a value past them would pass for the nearest level.
    seen: tuple[float, ...] = ()
    # Its place in the encoding's `spreads`, if it has a density.
    spread: int | None = None
    # If not 0, the values that `seen` is of: one past them is then as unlikely as that count makes it.
    n_seen: int = 0
    # Every value in fitting was a whole number, so every draw is one.
    is_whole: bool = False
    # The edges and values count from here.
    origin: int = 0
    # It has one level, whatever it holds.
    is_ignored: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.categories and len(self.edges) != len(self.values) - 1:
            raise ValueError("a feature needs an edge between each two of its values")

    def __len__(self) -> int:
        return len(self.categories or self.values)

    @property
    def table(self) -> Array:
        """What stands for each level."""
        if self.categories or self.is_ignored:
            return np.array(self.categories or [None], dtype=object)
        return self.drawn(self.values)

    def drawn(self, numbers: Array) -> Array:
        return self.typed(numbers.round() if self.is_whole else numbers)

    def log_tail(self, numbers: Array) -> Floats:
        """A new value passes n others with chance 1 / (n + 1), and lies d steps out with a chance like 1 / d^2."""
        low, high = self.seen
        steps = np.maximum(low - numbers, numbers - high) / ((high - low) / max(len(self) - 1, 1) or abs(low) or 1)
        return np.where(steps > 0.5, -math.log(self.n_seen + 1) - 2 * np.log(steps.clip(min=1)), 0)

    def typed(self, numbers: Array) -> Array:
        """Dates as dates, and whole days if the feature has no others."""
        if self.origin:
            limits = np.iinfo(np.int64 if self.origin + self.values[-1] < 2**63 else np.uint64)
            wholes = (min(max(self.origin + round(each), limits.min), limits.max) for each in numbers.tolist())
            return np.fromiter(wholes, limits.dtype)
        if not self.is_date:
            return numbers
        step = next(step for step in (_DAY, 1000, 1) if step == 1 or not (self.values % step).any())
        return ((numbers / step).round().astype(np.int64) * step).astype(DATES)


def _kept(distinct: Array, levels: int | None) -> bool:
    is_coded = levels is None and has_few_levels(len(distinct)) and not (distinct % 1).any()
    return is_coded or len(distinct) <= (levels or 2)


def _exact(distinct: Array, *, is_exact: bool) -> Feature:
    values = distinct.astype(np.float64)
    return Feature(
        edges=(values[1:] + values[:-1]) / 2, values=values, is_exact=is_exact, seen=() if is_exact else _ends(values)
    )


def _ends(distinct: Array) -> tuple[float, float]:
    return float(distinct[0]), float(distinct[-1])


def shared_feature(array: Array, levels: int | None) -> Feature | None:
    """A pixel that is never lit in these samples is still on the scale of the others."""
    array = array.view(np.uint8) if array.dtype == bool else array
    if len(np.unique(array[:64])) <= MOST_LEVELS + 1:
        distinct = np.unique(np.hstack([np.unique(rows) for rows in np.array_split(array, 1 + array.size // 2**20)]))
        if _kept(distinct := distinct[np.isfinite(distinct)], levels) and len(distinct):
            return _exact(distinct, is_exact=True)
    low, high = float(np.fmin.reduce(array, axis=None)), float(np.fmax.reduce(array, axis=None))
    is_intensity = (array.dtype == np.uint8 and high > FEW_LEVELS) or 0 <= low < high <= 1
    if not is_intensity:
        return None
    edges = np.linspace(low, high, (levels or 2) + 1)[1:-1]
    return Feature(
        edges=edges,
        values=np.linspace(low, high, levels or 2),
        is_binned=True,
        seen=(low, high),
        is_whole=array.dtype.kind in "iu",
    )


def own_feature(values: Array, gaps: Array, name: str, levels: int | None) -> Feature:
    if values.dtype == DATES:
        feature = own_feature(values.view(np.int64), gaps, name, levels)
        # A bin's mean would give whole days a time of day.
        step = 1000 if (values.view(np.int64)[~gaps] % _DAY).any() else _DAY
        rounded = (feature.values / step).round() * step if feature.is_binned else feature.values
        return replace(feature, values=rounded, is_date=True)
    if origin := origin_of(values, gaps):
        return replace(own_feature(as_numbers(values, origin), gaps, name, levels), origin=origin)
    distinct, counts = np.unique(values[~gaps], return_counts=True)
    if not len(distinct):
        raise InputError(f"{name} has no values. Leave it out.")
    if is_identifier(values, len(distinct), counts.sum()):
        return Feature(edges=np.zeros(0), values=np.zeros(1), is_ignored=True)
    if values.dtype.kind == "U":
        return Feature(edges=np.zeros(0), values=np.zeros(0), categories=categories_of(distinct, name))
    if _kept(distinct, levels):
        return _exact(distinct, is_exact=False)
    distinct, below = distinct.astype(np.float64), counts.cumsum()[:-1] / counts.sum()
    # The gap between values that is nearest to each quantile, so that ties cannot leave one bin with everything.
    starts = 1 + np.unique([np.abs(below - share).argmin() for share in np.arange(1, levels or 2) / (levels or 2)])
    means = np.add.reduceat(distinct * counts, np.r_[0, starts]) / np.add.reduceat(counts, np.r_[0, starts])
    return Feature(
        edges=(distinct[starts - 1] + distinct[starts]) / 2,
        values=means,
        is_binned=True,
        seen=_ends(distinct),
        is_whole=not (distinct % 1).any(),
    )


def is_table(columns: Columns) -> bool:
    """Not a grid, nor the flat rows of one: many intensities, which are bytes or fill a square."""
    n_sites = len(columns)
    if len(long_axes(columns.shape)) > 1:
        return False
    if columns.numbers is None or n_sites < _LEAST_PIXELS or shared_feature(columns.numbers, 2) is None:
        return True
    return columns.numbers.dtype != np.uint8 and all(math.sqrt(n_sites / n_channels) % 1 for n_channels in (1, 3))


def real_features(columns: Columns) -> tuple[list[Feature], list[Spread]]:
    """The features, and the distributions of those that take more than a few values."""
    spreads: list[Spread] = []

    def binned(spread: Spread, *, is_date: bool = False) -> Feature:
        edges, means = spread.edges(), spread.means(spread.edges())
        spreads.append(spread)
        means = (means / spread.step).round() * spread.step if is_date else means
        return Feature(edges=edges, values=means, is_date=is_date, spread=len(spreads) - 1)

    if columns.numbers is not None:
        if (shared := shared_feature(columns.numbers, None)) and shared.is_exact:
            return [shared] * len(columns), []
        if bytes_spread := _as_bytes(columns.numbers, is_image=len(columns.shape) > 1 or len(columns) >= _LEAST_PIXELS):
            return [binned(bytes_spread)] * len(columns), spreads
    features = []
    for values, gaps, name in cells_of(columns):
        origin, is_date = origin_of(values, gaps), values.dtype == DATES
        distinct, counts = np.unique(as_numbers(values, origin)[~gaps], return_counts=True)
        if values.dtype.kind == "U" or len(distinct) <= 2 or has_few_levels(len(distinct), counts.sum()):
            feature = own_feature(values, gaps, name, MOST_LEVELS)
            features.append(replace(feature, n_seen=int(counts.sum()) if feature.seen else 0))
            continue
        distinct = distinct.astype(np.float64)
        steps = (_DAY, 1000, 1) if is_date else (1,) if abs(distinct).max() < 2**40 else ()
        step = next((step for step in steps if not (distinct % step).any()), 0)
        least = -math.inf if is_date or origin + distinct[0] < 0 else float(-origin)
        feature = binned(Spread.fit(distinct, counts, float(step), least), is_date=is_date)
        features.append(replace(feature, is_whole=not (distinct % 1).any(), origin=origin))
    return features, spreads


def _as_bytes(array: Array, *, is_image: bool) -> Spread | None:
    """One distribution for all pixels, if they are 8-bit values, as they are or divided by 255."""
    low, high = float(np.fmin.reduce(array, axis=None)), float(np.fmax.reduce(array, axis=None))
    if not (is_image or array.dtype == np.uint8) or not 0 <= low < high <= 255:
        return None
    step, counts = 1.0 if high > 1 else 1 / 255, np.zeros(256)
    for rows in np.array_split(array, 1 + array.size // 2**20):
        shades = rows[np.isfinite(rows)] / step
        if np.abs(shades - shades.round()).max(initial=0) > 1e-3:
            return None
        counts += np.bincount(shades.round().astype(np.intp), minlength=256)
    return Spread.of_bytes(counts, step)


def levels_of(feature: Feature, values: Array, gaps: Array, name: str, *, drops_unseen: bool) -> Array:
    if gaps.all() or feature.is_ignored:
        return np.zeros(len(values), dtype=np.int16)
    numbers = as_fitted(values, name, feature.categories, is_date=feature.is_date, origin=feature.origin)
    codes = numbers if feature.categories else level_of(feature.edges, numbers)
    is_new = codes < 0 if not feature.is_exact else feature.values[codes] != numbers
    if (is_new := is_new & ~gaps).any():
        if not drops_unseen:
            raise InputError(f"{name} holds {values[is_new].tolist()[0]!r}, which was never seen in fitting.")
        codes[is_new] = MISSING
    return codes
