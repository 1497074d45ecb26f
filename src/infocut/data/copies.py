"""Rows that repeat: copies, as after a bootstrap, which look like dependence; or values that recur, which are data."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from infocut.data.arrays import Array, Bools, Ints
from infocut.data.variables import dense_ranks, joint_codes
from infocut.runtime import Note, warning

# A column with fewer values is no measurement. Fewer repeats than this share of the rows do no harm.
_LEAST_VALUES, _LEAST_SHARE = 20, 0.01
RECURRING_NOTE = warning(
    "recurring",
    "Whole sets of values recur, and were taken as data. If they recur because rows share a patient, a site or the "
    "like, most of this MI can be chance.",
    "Name those with groups=.",
    "Name those with --group.",
)


def heavy_count(n_samples: int) -> float:
    """A value this common is a point mass: two such values would meet in a few rows by chance."""
    return 2 * math.sqrt(n_samples)


def repeated_rows(numbers: Iterable[Array], every: Iterable[Array]) -> Ints | None:
    """Numbers for the distinct rows, if a few columns of `numbers` decide whole rows as chance would not have them do.

    `every` is all the columns. It is read only if the numbers leave the matter open.
    """
    levels = []
    for column in numbers:
        ranks = dense_ranks(column)
        if ranks.max() + 1 > (1 - _LEAST_SHARE) * len(ranks):
            return None
        if ranks.max() >= _LEAST_VALUES:
            levels.append((ranks, column))
    if not levels:
        return None
    levels.sort(key=lambda level: -level[0].max())
    measured = [ranks for ranks, _ in levels]
    n_rows = len(measured[0])
    rows = joint_codes(measured, n_rows)
    if _decides(measured, rows, levels[0][1]):
        for column in every:
            rows = joint_codes([rows, dense_ranks(column)], n_rows)
        return rows if _decides(measured, rows, levels[0][1]) else None
    return None


def are_recurring(rows: Ints) -> bool:
    """Few rows that each recur often: more times than the square root of their number."""
    return bool(rows.max() + 1 <= len(rows) ** (2 / 3))


def originals(rows: Ints) -> tuple[Bools, Note]:
    """The first of each set of copies, and all of a row so common that it is a default."""
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    kept = counts[rows] >= heavy_count(len(rows))
    kept[first] = True
    cause = f"Dropped {(~kept).sum():,} of {len(rows):,} rows that repeat another row, as copies look like dependence."
    remedy = "If they are distinct cases, name each one's ID with "
    return kept, warning("copies", cause, f"{remedy}groups=.", f"{remedy}--group.")


def _decides(measured: Sequence[Ints], rows: Ints, finest: Array) -> bool:
    """Whether rows that agree in the finest column, or in up to half of them, agree in all, and not by chance."""
    n_distinct = int(rows.max()) + 1
    counts = np.bincount(rows)
    n_copies = len(rows) - n_distinct if are_recurring(rows) else np.sum(counts[counts < heavy_count(len(rows))] - 1)
    if n_copies < _LEAST_SHARE * len(rows):
        return False
    for count in range(1, max(1, len(measured) // 2) + 1):
        if n_distinct - joint_codes(list(measured[:count]), len(rows)).max() - 1 <= 0.1 * min(n_copies, n_distinct):
            if count == 1:
                return not _repeats_by_nature(finest, has_second=_has_second(measured))
            by_chance = math.prod(np.sum(np.bincount(ranks) ** 2.0) / len(rows) ** 2 for ranks in measured[:count])
            return bool(by_chance * len(rows) ** 2 < 0.3 * counts @ (counts - 1))
    return False


def _has_second(measured: Sequence[Ints]) -> bool:
    return any(abs(np.corrcoef(measured[0], ranks)[0, 1]) < 0.99 for ranks in measured[1:])


def _repeats_by_nature(column: Array, *, has_second: bool) -> bool:
    """Prices in even steps repeat by themselves, as does a default value. A second measurement that agrees too is
    evidence of copies, unless the steps are well filled, as those of codes are."""
    values, counts = np.unique(column, return_counts=True)
    return (np.count_nonzero(counts > 1) <= 3 and not has_second) or filled_share(values) > (0.5 if has_second else 0.1)


def filled_share(values: Array) -> float:
    """For distinct, rising values: about the share of even steps that they fill, in any unit. It is 2 for all."""
    # Ratios survive a smooth change of scale. Between random values, one in a hundred is this close to 1.
    steps = np.log(np.maximum(np.diff(values.astype(np.float64)), 1e-320))
    n_even = sum(np.count_nonzero(np.abs(steps[lag:] - steps[:-lag]) < 0.02) for lag in (1, 2))
    return float(n_even - 4) / max(len(steps), 1)
