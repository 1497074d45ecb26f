"""Compiled loops over a table's columns."""

import math

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.numerics.table_kernels import summarise
from infocut.runtime.jit import kernel


@kernel(fastmath={"reassoc"})
def correlation(first: Floats, second: Floats) -> float:
    """Pearson's, or NaN when either is constant."""
    # A few values give each one's unit, in which squares neither overflow nor vanish.
    unit_a = unit_b = 0.0
    for i in range(len(first)):
        unit_a, unit_b = max(unit_a, abs(first[i] - first[0])), max(unit_b, abs(second[i] - second[0]))
        if i > 16 and min(unit_a, unit_b) > 0:
            break
    scale_a, scale_b = 1 / max(unit_a, 1e-307), 1 / max(unit_b, 1e-307)
    n, sum_a, sum_b, sum_aa, sum_bb, sum_ab = len(first), 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(n):
        # Measuring from one sample keeps a large offset from costing precision.
        a, b = (first[i] - first[0]) * scale_a, (second[i] - second[0]) * scale_b
        sum_a, sum_b, sum_aa, sum_bb, sum_ab = sum_a + a, sum_b + b, sum_aa + a * a, sum_bb + b * b, sum_ab + a * b
    spread = math.sqrt(max(sum_aa - sum_a**2 / n, 0.0)) * math.sqrt(max(sum_bb - sum_b**2 / n, 0.0))
    return (sum_ab - sum_a * sum_b / n) / spread if 0 < spread < math.inf else math.nan


@kernel()
def summarise_pair(psi: Floats, counts_in_x: Ints, counts_in_y: Ints, by_y: Ints) -> Floats:
    """The mean and spread of KSG's terms, and the mean steps of y's rank along x and of x's along y.

    Each set of counts is in its own variable's order, and `by_y` holds the ranks in x in the order of y.
    """
    n = len(by_y)
    rank_in_y, found = np.empty(n), np.empty(4)
    total = squares = along_x = along_y = 0.0
    for i in range(n):
        term = psi[counts_in_x[by_y[i]]] + psi[counts_in_y[i]]
        total, squares, rank_in_y[by_y[i]] = total + term, squares + term * term, i
    for i in range(1, n):
        along_x += abs(rank_in_y[i] - rank_in_y[i - 1])
        along_y += abs(by_y[i] - by_y[i - 1])
    found[0], found[1] = total / n, abs(squares / n - (total / n) ** 2) ** 0.5
    found[2], found[3] = along_x / (n - 1), along_y / (n - 1)
    return found


@kernel()
def tabulate_whole_numbers(values: Floats, classes: Ints, n_classes: int, most_span: int) -> Ints:
    """Counts[class, value - least value]. The table is empty unless values are whole and close."""
    least, greatest, n_fractions = 2**62, -(2**62), 0
    for i in range(len(values) if values[0] == np.floor(values[0]) else 0):
        whole = int(min(max(values[i], -1e15), 1e15))
        least, greatest, n_fractions = min(least, whole), max(greatest, whole), n_fractions + (whole != values[i])
    if n_fractions or least > greatest or greatest - least >= most_span:
        return np.zeros((0, 0), dtype=np.int64)
    table = np.zeros((n_classes, greatest - least + 1), dtype=np.int64)
    for i in range(len(values)):
        table[np.uint64(classes[i]), np.uint64(int(values[i]) - least)] += 1
    return table


@kernel()
def summarise_columns(
    codes: Array,
    n_levels: Ints,
    unusual: tuple[Array, Array, Ints, Ints],
    chosen: Ints,
    other: Array,
    shape: tuple[int, int],
) -> Floats:
    """`summarise` for some rows of `codes` against other = stratum * shape[1] + code, as an array (6, chosen).

    A code one past the last level, in either, marks a sample to leave out. For columns that are mostly one code,
    `unusual` lists the other samples and their codes, where each column's list starts, and that code (or -1).
    """
    samples, values, starts, modes = unusual
    n_cells = shape[0] * shape[1]
    totals, summaries = np.zeros(n_cells + 1, dtype=np.int64), np.empty((6, len(chosen)))
    for cell in other:
        totals[cell] += 1
    for place in range(len(chosen)):
        j = chosen[place]
        counts = np.zeros((n_cells + 1, n_levels[j] + 1), dtype=np.int64)
        if modes[j] < 0:
            column = codes[j]
            for i in range(len(column)):
                counts[other[i], column[i]] += 1
        else:
            rows, column = samples[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]]
            for i in range(len(column)):
                counts[other[rows[i]], column[i]] += 1
        table = np.empty((shape[0], shape[1], n_levels[j]), dtype=np.int64)
        for cell in range(n_cells):
            rest = totals[cell] - counts[cell, n_levels[j]]
            for level in range(n_levels[j]):
                table[cell // shape[1], cell % shape[1], level] = counts[cell, level]
                rest -= counts[cell, level]
            if 0 <= modes[j] < n_levels[j]:
                table[cell // shape[1], cell % shape[1], modes[j]] = rest
        for row, value in enumerate(summarise(table)):
            summaries[row, place] = value
    return summaries
