"""Compiled passes over a tree of tensors, for a batch of samples.

`vectors` has a row for each entry of each leg, and a column for each sample. `legs[merge]` has the start and end
of the rows of its left, right and upper legs, and its tensor starts at `offsets[merge]` with shape (up, right, left).
"""

import numpy as np

from infocut.data import Array, Ints
from infocut.numerics import tree_kernels
from infocut.numerics.scalar_kernels import compiled


@compiled
def forward(
    weights: Array, offsets: Ints, legs: Ints, vectors: Array, scales: Array, room: Array, is_normalised: bool
) -> None:
    """Fill in the vector above each merge. If `is_normalised`, all but the root's are scaled to unit length."""
    for merge in range(len(legs)):
        left, right = vectors[legs[merge, 0] : legs[merge, 1]], vectors[legs[merge, 2] : legs[merge, 3]]
        up = vectors[legs[merge, 4] : legs[merge, 5]]
        matrix = weights[offsets[merge] : offsets[merge + 1]].reshape(len(up), -1)
        tree_kernels.merge(matrix, right, left, room, up, scales[merge], is_normalised and merge < len(legs) - 1)


@compiled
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
            scale = scales[merge]
            tree_kernels.column_products(up, pull, along)
            for i in range(len(up)):
                for row in range(n_rows):
                    pull[i, row] = (pull[i, row] - along[row] * up[i, row]) * scale[row]
        own, products = slice(offsets[merge], offsets[merge + 1]), tree_kernels.outer(right, left, room)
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
