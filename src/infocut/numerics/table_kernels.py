"""Compiled loops over contingency tables, in memory proportional to the samples."""

import math

import numpy as np

from infocut.data import Floats, Ints
from infocut.numerics import count_bias as plain
from infocut.runtime.jit import kernel


@kernel()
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


@kernel()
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
            total += rows[i, 2] * columns[j, 2] * cell_chance(a, columns[j, 1], n)
    return total


@kernel()
def cell_chance(a: int, b: int, n: int) -> float:
    """The mean of c ln(c / mean c) for a cell with margins a and b, over all shuffles of n samples."""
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
        elif chance < 1e-13 * mass:
            break
    return cell_sum / mass


count_bias = kernel()(plain.count_bias)


@kernel()
def summarise(table: Ints) -> tuple[float, float, float, float, float, float]:
    """For counts[stratum, a, b], the fields of a `TableFit`."""
    n = plug_in = squares = chance = entropy_a = entropy_b = 0.0
    all_rows = np.zeros((len(table), table.shape[1]), dtype=np.int64)
    all_columns = np.zeros((len(table), table.shape[2]), dtype=np.int64)
    sizes = np.zeros(len(table), dtype=np.int64)
    for s in range(len(table)):
        rows, columns = all_rows[s], all_columns[s]
        for i in range(len(rows)):
            for j in range(len(columns)):
                rows[i] += table[s, i, j]
                columns[j] += table[s, i, j]
            sizes[s] += rows[i]
        n, size = n + sizes[s], sizes[s]
        for b in columns:
            entropy_b += b * math.log(size / b) if b else 0.0
        for i in range(len(rows)):
            a = rows[i]
            entropy_a += a * math.log(size / a) if a else 0.0
            for j in range(len(columns) if a else 0):
                b = columns[j]
                if b == 0:
                    continue
                mean, freedom = a * b / size, (1 - a / size) * (1 - b / size)
                # A well-filled cell is normal to within 1% of its small share, and needs no sum.
                chance += freedom / 2 if mean * freedom > 30 else cell_chance(a, b, size)
                if table[s, i, j]:
                    pointwise = math.log(table[s, i, j] / mean)
                    plug_in += table[s, i, j] * pointwise
                    squares += table[s, i, j] * pointwise**2
    total = max(n, 1.0)
    bias = (
        count_bias(table.ravel()) - count_bias(all_rows.ravel()) - count_bias(all_columns.ravel()) + count_bias(sizes)
    )
    mean = plug_in / total
    return n, mean, chance / total, min(entropy_a, entropy_b) / total, squares / total - mean**2, bias / total
