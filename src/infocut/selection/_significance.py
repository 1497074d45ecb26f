"""A p-value for each column, without resampling, so that it can be far below 1 / columns."""

import numpy as np
import scipy

from infocut.data import Array, Column, Floats
from infocut.selection._bins import Coded, encode

# Rarer labels are pooled, since their chance meetings have a longer tail than the gamma curve below.
_LEAST_COUNT = 5


def encode_for_test(column: Column) -> Coded:
    """Few bins make a more powerful test than many."""
    n_bins = int(np.clip(len(column.values) ** 0.25, 2, 12))
    return encode(column, n_bins, least_count=_LEAST_COUNT, is_target=True)


def table_pvalue(first: Coded, second: Coded) -> float:
    """Pearson's chi-square, against the gamma curve that has its exact mean and variance over all shuffles."""
    cells = first.codes.astype(np.int64) * second.n_levels + second.codes
    table = np.bincount(cells, minlength=first.n_levels * second.n_levels).reshape(first.n_levels, -1)
    n = len(cells)
    if min(table.shape) < 2 or n < 4:
        return 1.0
    rows, columns = table.sum(axis=1).astype(np.float64), table.sum(axis=0).astype(np.float64)
    statistic = n * (np.sum(table**2.0 / np.outer(rows, columns)) - 1)
    mean, variance = chi_square_moments(rows, columns)
    return (
        float(scipy.special.gammaincc(mean**2 / variance, max(statistic, 0) * mean / variance))
        if variance > 1e-9
        else 1.0
    )


def chi_square_moments(rows: Array, columns: Array) -> tuple[float, float]:
    """Haldane's and Dawson's formulae."""
    n = float(rows.sum())
    free = [(len(margin) - 1) * (n - len(margin)) / (n - 1) for margin in (rows, columns)]
    uneven = [(n * np.sum(1 / margin) - len(margin) ** 2) / (n - 2) for margin in (rows, columns)]
    variance = 2 * n / (n - 3) * (free[0] - uneven[0]) * (free[1] - uneven[1]) + n**2 / (n - 1) * np.prod(uneven)
    return (len(rows) - 1) * (len(columns) - 1) * n / (n - 1), float(variance)


def false_discovery_rates(pvalues: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p-values."""
    from scipy.stats import false_discovery_control

    return false_discovery_control(pvalues)
