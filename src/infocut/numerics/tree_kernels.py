"""One merge of a tree of tensors, for supervised networks and in part for Born machines. Importing this needs numba.

A leg's vectors have shape (size, samples).
"""

import numpy as np

from infocut.data import Array
from infocut.numerics.scalar_kernels import compiled, f


@compiled
def outer(a: Array, b: Array, room: Array) -> Array:
    """Each sample's `a x b`, in the first rows of `room`."""
    for i in range(len(a)):
        for j in range(len(b)):
            row = i * len(b) + j
            for k in range(room.shape[1]):
                room[row, k] = a[i, k] * b[j, k]
    return room[: len(a) * len(b)]


@compiled
def column_products(a: Array, b: Array, out: Array) -> None:
    out[:] = 0
    for i in range(len(a)):
        for k in range(len(out)):
            out[k] += a[i, k] * b[i, k]


@compiled
def merge(matrix: Array, a: Array, b: Array, room: Array, up: Array, scales: Array, is_normalised: bool) -> None:
    """Write `matrix @ (a x b)` into `up`. If `is_normalised`, it is brought to unit length, by the factors `scales`."""
    np.dot(matrix, outer(a, b, room), up)
    if is_normalised:
        column_products(up, up, scales)
        for k in range(len(scales)):
            scales[k] = f(1) / np.sqrt(scales[k] + f(1e-30))
        for i in range(len(up)):
            for k in range(len(scales)):
                up[i, k] *= scales[k]
