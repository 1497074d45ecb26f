"""Compiled passes over a tree of tensors, for a batch of samples.

`vectors` has a row for each entry of each leg, and a column for each sample. `legs[merge]` has the start and end
of the rows of its left, right and upper legs, and its tensor starts at `offsets[merge]` with shape (up, right, left).
"""

import numpy as np

from infocut.data import Array, Ints
from infocut.runtime.jit import kernel


@kernel(fastmath=True)
def _outer(left: Array, right: Array, room: Array) -> Array:
    for j in range(len(right)):
        for i in range(len(left)):
            for row in range(room.shape[1]):
                room[j * len(left) + i, row] = left[i, row] * right[j, row]
    return room[: len(left) * len(right)]


@kernel(fastmath=True, error_model="numpy")
def forward(
    weights: Array, offsets: Ints, legs: Ints, vectors: Array, scales: Array, room: Array, is_normalised: bool
) -> None:
    """Fill in the vector above each merge. If `is_normalised`, all but the root's are scaled to unit length."""
    for merge in range(len(legs)):
        left, right = vectors[legs[merge, 0] : legs[merge, 1]], vectors[legs[merge, 2] : legs[merge, 3]]
        up, scale = vectors[legs[merge, 4] : legs[merge, 5]], scales[merge]
        np.dot(weights[offsets[merge] : offsets[merge + 1]].reshape(len(up), -1), _outer(left, right, room), up)
        if is_normalised and merge < len(legs) - 1:
            scale[:] = 1e-30
            for i in range(len(up)):
                for row in range(len(scale)):
                    scale[row] += up[i, row] * up[i, row]
            for row in range(len(scale)):
                scale[row] = np.float32(1) / np.sqrt(scale[row])
            for i in range(len(up)):
                for row in range(len(scale)):
                    up[i, row] *= scale[row]


@kernel(fastmath=True)
def backward(
    weights: Array,
    offsets: Ints,
    legs: Ints,
    vectors: Array,
    scales: Array,
    room: Array,
    is_normalised: bool,
    pulls: Array,
    gradient: Array,
) -> None:
    """`pulls` is laid out as `vectors` is, and comes with the loss's gradient in the root's vector."""
    n_rows = vectors.shape[1]
    along = np.empty(n_rows, np.float32)
    for merge in range(len(legs) - 1, -1, -1):
        left, to_left = vectors[legs[merge, 0] : legs[merge, 1]], pulls[legs[merge, 0] : legs[merge, 1]]
        right, to_right = vectors[legs[merge, 2] : legs[merge, 3]], pulls[legs[merge, 2] : legs[merge, 3]]
        up, pull = vectors[legs[merge, 4] : legs[merge, 5]], pulls[legs[merge, 4] : legs[merge, 5]]
        if is_normalised and merge < len(legs) - 1:
            along[:], scale = 0, scales[merge]
            for i in range(len(up)):
                for row in range(n_rows):
                    along[row] += up[i, row] * pull[i, row]
            for i in range(len(up)):
                for row in range(n_rows):
                    pull[i, row] = (pull[i, row] - along[row] * up[i, row]) * scale[row]
        own, products = slice(offsets[merge], offsets[merge + 1]), _outer(left, right, room)
        np.dot(pull, products.T, gradient[own].reshape(len(up), -1))
        np.dot(weights[own].reshape(len(up), -1).T, pull, products)
        to_left.fill(0)
        to_right.fill(0)
        for j in range(len(right)):
            for i in range(len(left)):
                for row in range(n_rows):
                    to_left[i, row] += products[j * len(left) + i, row] * right[j, row]
                for row in range(n_rows):
                    to_right[j, row] += products[j * len(left) + i, row] * left[i, row]
