"""Linear algebra over GF(2), with a byte for each bit. Importing this needs numba."""

import numpy as np

from infocut.data import Array, Ints
from infocut.runtime.jit import kernel

# With k spare rows, a false parity of fair bits survives a trial with chance 2 ** -k.
SPARE_ROWS = 4
# A find is kept if it fails in under a quarter of so many rows.
_SCREENED_ROWS = 256


@kernel()
def eliminate(matrix: Array, columns: Ints) -> Ints:
    """Forward elimination in place, in the order of `columns`. Returns each one's pivot row, or -1.

    The lightest row is the pivot, since a parity of fewer bits gathers less noise.
    """
    weights = matrix.sum(axis=1)
    free = np.arange(len(matrix))
    holding = np.empty(len(matrix), np.int64)
    pivots = np.full(len(columns), -1)
    n_free = len(free)
    for k, column in enumerate(columns):
        count = 0
        for place in range(n_free):
            holding[count] = place
            count += matrix[free[place], column]
        if count == 0:
            continue
        lightest = holding[0]
        for place in holding[:count]:
            if weights[free[place]] < weights[free[lightest]]:
                lightest = place
        pivots[k] = free[lightest]
        pivot = matrix[pivots[k]].copy()
        for place in holding[:count]:
            if place != lightest:
                row = matrix[free[place]]
                weight = np.uint16(0)
                for j in range(len(row)):
                    row[j] ^= pivot[j]
                    weight = np.uint16(weight + row[j])
                weights[free[place]] = weight
        n_free -= 1
        free[lightest] = free[n_free]
    return pivots


@kernel()
def null_space(matrix: Array) -> Array:
    """A basis of the sets of rows that add up to 0."""
    n_rows, n_columns = matrix.shape
    both = np.zeros((n_rows, n_columns + n_rows), np.uint8)
    for i in range(n_rows):
        for j in range(n_columns):
            both[i, j] = matrix[i, j]
        both[i, n_columns + i] = 1
    is_left = np.ones(n_rows + 1, np.bool_)
    is_left[eliminate(both, np.arange(n_columns))] = False
    return both[is_left[:-1], n_columns:]


@kernel()
def product(checks: Array, bits: Array) -> Array:
    """The parity of each check's bits, which have shape (sites, samples)."""
    sums = np.zeros((len(checks), bits.shape[1]), np.uint8)
    for k in range(len(checks)):
        for site in range(len(bits)):
            if checks[k, site]:
                for i in range(bits.shape[1]):
                    sums[k, i] ^= bits[site, i]
    return sums


@kernel()
def noisy_parities(bits: Array, n_trials: int, generator: np.random.Generator) -> Array:
    """Those that hold in a few random samples, and then in most: information-set decoding (Prange, 1962).

    A parity that fails in a share e of the samples survives m of them with chance (1 - e) ** m.
    """
    n_sites, n_samples = bits.shape
    screened = np.ascontiguousarray(bits[:, :_SCREENED_ROWS])
    differences = np.empty((n_sites, n_sites + SPARE_ROWS), np.uint8)
    found = np.empty((4 * n_sites, n_sites), np.uint8)
    salts = generator.integers(0, 2**62, n_sites)
    samples = np.arange(n_samples)
    seen = {0}
    for _ in range(n_trials):
        for k in range(differences.shape[1] + 1):
            other = k + int(generator.random() * (n_samples - k))
            samples[k], samples[other] = samples[other], samples[k]
        for site in range(n_sites):
            for k in range(differences.shape[1]):
                differences[site, k] = bits[site, samples[k + 1]] ^ bits[site, samples[0]]
        checks = null_space(differences)
        for k, sums in enumerate(product(checks, screened)):
            if abs(sums.sum() / len(sums) - 0.5) > 0.25 and len(seen) <= len(found):
                key = (salts * checks[k]).sum()
                if key not in seen:
                    found[len(seen) - 1] = checks[k]
                    seen.add(key)
    return found[: len(seen) - 1]
