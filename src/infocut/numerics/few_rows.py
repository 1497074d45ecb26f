"""NumPy's forms of three kernels, for so few rows that loading numba would take longer than all the work."""

import numpy as np

from infocut.data import Floats, Ints, joint_codes

MOST_ROWS = 200


def search_all_pairs(columns: Floats, owners: Ints, ks: Ints, rows: Ints) -> Floats:
    distances = np.zeros((3, len(rows), columns.shape[1]))
    for owner, column in zip(owners, columns, strict=True):
        np.maximum(distances[owner], np.abs(column[rows, None] - column), out=distances[owner])
    radii = np.sort(distances.max(axis=0))[np.arange(len(rows)), ks[rows]]
    is_near = distances < radii[:, None]
    return np.vstack([radii, (is_near & is_near[2]).sum(axis=2, dtype=np.float64)])


def cell_totals(first: Ints, second: Ints, weights: Floats) -> Floats:
    cells = joint_codes([first, second], len(first))
    return np.asarray(np.bincount(cells, weights)[cells], np.float64)


def chance_information(rows: Ints, columns: Ints, stratum_sizes: Ints) -> float:
    i, j = np.nonzero(rows[:, :1] == columns[:, 0])
    a, b, n = rows[i, 1], columns[j, 1], stratum_sizes[rows[i, 0]]
    counts = np.arange(stratum_sizes.max() + 1)
    cell, count = np.nonzero((counts >= np.maximum(a + b - n, 1)[:, None]) & (counts <= np.minimum(a, b)[:, None]))
    a, b, n, repeats = a[cell], b[cell], n[cell], (rows[i, 2] * columns[j, 2])[cell]
    log_factorials = np.log(np.maximum(counts, 1)).cumsum()
    margins, cells = [a, b, n - a, n - b], [n, count, a - count, b - count, n - a - b + count]
    chances = np.exp(log_factorials[np.array(margins)].sum(axis=0) - log_factorials[np.array(cells)].sum(axis=0))
    return float(np.sum(repeats * chances * count * np.log(count * n / (a * b))))
