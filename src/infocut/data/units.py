"""Units in which squares neither overflow nor vanish. No MI depends on them."""

import numpy as np

from infocut.data.arrays import Array, Ints

# As a power of two. Single precision can square any spread within it.
_SAFE_RANGE = 60


def unit_exponents(rows: Array) -> Ints:
    """For each feature, the power of two to divide by: 0 unless its spread is extreme. The division is exact."""
    if rows.dtype.kind != "f" or rows.dtype.itemsize < 4:
        return np.zeros(rows.shape[1:], np.int64)
    exponents = np.frexp(rows.max(axis=0) / 2 - rows.min(axis=0) / 2)[1].astype(np.int64)
    return exponents * (np.abs(exponents) > _SAFE_RANGE)


def in_units(rows: Array, exponents: Ints) -> Array:
    return np.ldexp(rows, -exponents.astype(np.int32)) if exponents.any() else rows
