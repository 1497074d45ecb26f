"""Weighted rows as repeated ones, so that a weight means the same to every step of training."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from infocut.data import Bools, Columns, Floats, Ints, read_weights
from infocut.networks._cells import grid_columns

# Repeats may reach so many rows and values, or so many times the rows given. More are scaled down to that.
_MOST_ROWS, _MOST_VALUES, _MOST_COPIES = 2**18, 2**25, 4


def repeated(data: Any, columns: Columns, sample_weight: Any) -> tuple[Columns, Ints, Floats]:
    """The copies, the row that each is of, and the share of a row, up to 1, that each counts for.

    Whole numbers count repeats. Other weights are taken in units of their mean.
    """
    if sample_weight is None:
        return columns, np.arange(columns.n_rows), np.ones(columns.n_rows)
    weights = read_weights(sample_weight, columns.n_rows)
    most = max(_MOST_COPIES * len(weights), min(_MOST_ROWS, _MOST_VALUES // len(columns)))
    weights = weights / (weights[weights > 0].mean() if (weights % 1).any() else max(weights.sum() / most, 1))
    counts = np.ceil(weights * (1 - 1e-12)).astype(np.int64)
    rows = np.arange(len(weights)).repeat(counts)
    whole = data if columns.names or columns.numbers is None else columns.numbers.reshape(-1, *columns.shape)
    whole = whole.tocsr() if hasattr(whole, "tocsr") else whole
    return grid_columns(_safe_indexing(whole, rows)), rows, weights[rows] / counts[rows]


def drawn(shares: Floats) -> Bools:
    """Rows in proportion to their shares, for the steps that take no weights."""
    return np.diff(np.floor(np.r_[0, shares.cumsum()] + 0.5)) > 0
