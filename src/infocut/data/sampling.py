"""How the rows were drawn: their weights, and the groups within which they are alike."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from infocut.data.arrays import Array, Floats, Ints, as_numeric
from infocut.data.copies import filled_share
from infocut.data.variables import dense_ranks
from infocut.runtime import InputError, remark

# Repeats are written out as rows up to this many.
MOST_REPEATED_ROWS = 5_000_000
REPEATS_NOTE = remark(
    "repeats",
    "The weights are whole numbers, and count as repeats of their rows. Survey weights would make the errors and "
    "p-values far too small.",
    "If they are survey weights, divide them by their mean.",
)
_ROWS_CHECKED = 2000


def split_off(rows: Array, share: float = 0.2, most: float = math.inf, axis: int = 0) -> list[Array]:
    """Of rows in a random order: the first `share` of them to hold out, and the rest."""
    return np.split(rows, [math.ceil(min(share * rows.shape[axis], most))], axis)


def read_weights(weights: Any, n_rows: int) -> Floats:
    values = as_numeric(weights, "weights").astype(np.float64)
    if values.shape != (n_rows,) or not np.isfinite(values).all() or (values < 0).any():
        raise InputError(f"weights must be {n_rows:,} finite numbers, one for each sample and none negative.")
    if not values.any():
        raise InputError("The weights are all zero, so no sample counts.")
    return values


def are_repeats(weights: Floats, columns: Iterable[Array]) -> bool:
    """Whole numbers count repeats, unless a column holds measurements so fine that no row could be met twice."""
    return not (weights % 1).any() and weights.sum() < 2**31 and not any(map(_is_measured, columns))


def _is_measured(column: Array) -> bool:
    first = column[:_ROWS_CHECKED]
    values = np.unique(first[np.isfinite(first)])
    return len(values) > max(20, np.isfinite(first).sum() / 2) and filled_share(values) < 0.5


def as_relative(weights: Floats) -> Floats:
    """Scaled to sum to their effective sample size (Kish)."""
    shares = weights / weights.max()
    return shares * shares.sum() / (shares @ shares)


def pair_share(groups: Ints) -> float:
    """The share of all pairs of rows that lie in one group."""
    sizes = np.bincount(groups)
    return float(sizes @ (sizes - 1)) / len(groups) ** 2


def likeness(codes: Ints, groups: Ints) -> float:
    """The sum of the correlations within groups of the codes' contrasts: from 0 up to the number of levels less 1.

    By chance alone, two variables share their product times half the `pair_share`, in nats, beyond what independent
    rows would (Rao and Scott, JASA 76, 221, 1981).
    """
    cells = dense_ranks(groups * (int(codes.max()) + 1) + codes)
    matches = (np.bincount(cells)[cells] - 1) / np.maximum(np.bincount(codes)[codes] - 1, 1)
    n_pairs = pair_share(groups) * len(groups) ** 2
    return max(float(matches.sum()) * (len(groups) - 1) / n_pairs - 1, 0.0) if n_pairs else 0.0
