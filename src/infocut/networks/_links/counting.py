"""Compiled counts over codes of shape (features, samples)."""

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.runtime.jit import kernel


@kernel()
def _weighed(count: int) -> float:
    return count * np.log(count) if count > 1 else 0.0


@kernel()
def gains(codes: Array, levels: Ints, others: Ints, patterns: Array, n_contexts: int, n_levels: int) -> Floats:
    """For each of `others`: its counted MI with a target given a context, and the degrees of freedom.

    A sample's pattern is ``context * n_levels + target``.
    """
    nats = np.zeros((2, len(others)))
    for index, other in enumerate(others):
        width, own = np.uint32(levels[other]), codes[other]
        # Four tables in turn, so that a run of equal samples does not wait on one cell.
        tables = np.zeros((4, n_contexts * n_levels * width), np.int32)
        for row in range(len(patterns)):
            tables[row & 3, np.uint32(patterns[row] * width + np.uint32(own[row]))] += 1
        for table in (tables[0] + tables[1] + tables[2] + tables[3]).reshape(n_contexts, n_levels, -1):
            total = n_rows = n_columns = 0
            for i in range(n_levels):
                count = table[i].sum()
                total, n_rows = total + count, n_rows + (count > 0)
                nats[0, index] -= _weighed(count)
            for j in range(width):
                count = 0
                for i in range(n_levels):
                    count += table[i, j]
                    nats[0, index] += _weighed(table[i, j])
                n_columns += count > 0
                nats[0, index] -= _weighed(count)
            nats[0, index] += _weighed(total)
            nats[1, index] += max(n_rows - 1, 0) * max(n_columns - 1, 0)
    nats[0] /= len(patterns)
    return nats


@kernel()
def block_entropies(codes: Array, levels: Ints) -> Floats:
    """The counted entropy of the first 1, 2, ... features, up to where every sample is alone in its pattern."""
    n_rows, n_patterns = codes.shape[1], 1
    rows, patterns, entropies = np.arange(n_rows), np.zeros(n_rows, np.int64), np.zeros(len(codes))
    for j in range(len(codes)):
        counts = np.zeros(n_patterns * levels[j], np.int64)
        for i in range(len(rows)):
            patterns[i] = patterns[i] * levels[j] + codes[j, rows[i]]
            counts[patterns[i]] += 1
        total, n_patterns, n_kept = 0.0, 0, 0
        for cell in range(len(counts)):
            total += _weighed(counts[cell])
            n_patterns += counts[cell] > 1
            counts[cell] = n_patterns - 1 if counts[cell] > 1 else -1
        entropies[j] = np.log(n_rows) - total / n_rows
        for i in range(len(rows)):
            if counts[patterns[i]] >= 0:
                rows[n_kept], patterns[n_kept] = rows[i], counts[patterns[i]]
                n_kept += 1
        if n_kept == 0:
            return entropies[: j + 1]
        rows = rows[:n_kept]
    return entropies
