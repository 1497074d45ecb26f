"""Compiled loops over contingency tables, in memory proportional to the samples."""

import math

import numba
import numpy as np

from infocut.core.arrays import Floats, Ints


@numba.njit(cache=True, nogil=True)
def cell_totals(first: Ints, second: Ints, weights: Floats) -> Floats:
    """For each sample, the weight of its cell in the table of two dense codes. The table is never built."""
    n_rows = first.max() + 1
    starts = np.zeros(n_rows + 2, dtype=np.int64)
    for row in first:
        starts[row + 2] += 1
    for row in range(n_rows):
        starts[row + 2] += starts[row + 1]
    by_row = np.empty(len(first), dtype=np.int64)
    for i in range(len(first)):
        by_row[starts[first[i] + 1]] = i
        starts[first[i] + 1] += 1
    one_row, totals = np.zeros(second.max() + 1), np.empty(len(first))
    for row in range(n_rows):
        members = by_row[starts[row] : starts[row + 1]]
        for i in members:
            one_row[second[i]] += weights[i]
        for i in members:
            totals[i] = one_row[second[i]]
        for i in members:
            one_row[second[i]] = 0.0
    return totals


@numba.njit(cache=True, nogil=True)
def chance_information(rows: Ints, columns: Ints, stratum_sizes: Ints) -> float:
    """n times the mean plug-in MI over all shuffles within strata: a sum over hypergeometric cells.

    Each row of `rows` and `columns` is (stratum, a marginal count, how many labels have it), sorted by stratum.
    """
    total, first_column = 0.0, 0
    for i in range(len(rows)):
        stratum, a, n = rows[i, 0], rows[i, 1], stratum_sizes[rows[i, 0]]
        while first_column < len(columns) and columns[first_column, 0] < stratum:
            first_column += 1
        for j in range(first_column, len(columns)):
            if columns[j, 0] != stratum:
                break
            b = columns[j, 1]
            mean = a * b / n
            reach = 12 + 8 * math.sqrt(mean)
            low, high = max(0, a + b - n, int(mean - reach)), min(a, b, int(mean + reach))
            # Chances relative to that of the lowest count, by their recurrence, and normalised at the end.
            chance, mass, cell_sum = 1.0, 0.0, 0.0
            for count in range(low, high + 1):
                mass += chance
                if count:
                    cell_sum += chance * count * math.log(count / mean)
                chance *= (a - count) * (b - count) / ((count + 1.0) * (n - a - b + count + 1.0))
                if chance > 1e200:
                    chance, mass, cell_sum = chance / 1e200, mass / 1e200, cell_sum / 1e200
            total += rows[i, 2] * columns[j, 2] * cell_sum / mass
    return total
