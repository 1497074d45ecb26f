"""Compiled loops of training. A message holds a vector for each sample, in blocks: shape (blocks, size, B).

A block's products stay in the cache between the outer product and the matrix product that uses it.
"""

import numpy as np

from infocut.data import Array
from infocut.numerics.scalar_kernels import compiled
from infocut.numerics.tree_kernels import column_products, merge, outer

B = 256


@compiled
def looked_up(codes: Array, table: Array) -> Array:
    """The message that holds each sample's column of `table`."""
    message = np.empty((len(codes) // B, len(table), B), np.float32)
    for block in range(len(message)):
        own = codes[block * B :]
        for i in range(len(table)):
            row, entries = message[block, i], table[i]
            for k in range(B):
                row[k] = entries[np.uint16(own[k])]
    return message


@compiled
def contract(matrix: Array, a: Array, b: Array, normalise: bool) -> Array:
    """The message `matrix @ (a x b)`."""
    message = np.empty((len(a), len(matrix), B), np.float32)
    both, scales = np.empty((matrix.shape[1], B), np.float32), np.empty(B, np.float32)
    for block in range(len(a)):
        merge(matrix, a[block], b[block], both, message[block], scales, normalise)
    return message


@compiled
def amplitudes(matrix: Array, a: Array, b: Array, c: Array) -> Array:
    """`c @ matrix @ (a x b)` for each sample."""
    psi = np.empty((len(a), B), np.float32)
    both, product = np.empty((matrix.shape[1], B), np.float32), np.empty((len(matrix), B), np.float32)
    for block in range(len(a)):
        np.dot(matrix, outer(a[block], b[block], both), product)
        column_products(product, c[block], psi[block])
    return psi


@compiled
def weighted_sum(weights: Array, a: Array, b: Array, c: Array) -> Array:
    """The sum over samples of weight times `c x (a x b)`, as a matrix."""
    total = np.zeros((c.shape[1], a.shape[1] * b.shape[1]))
    both, scaled = np.empty((total.shape[1], B), np.float32), np.empty((len(total), B), np.float32)
    product = np.empty(total.shape, np.float32)
    flat, added = total.reshape(-1), product.reshape(-1)
    for block in range(len(a)):
        outer(a[block], b[block], both)
        outer(c[block], weights[block : block + 1], scaled)
        np.dot(scaled, both.T, product)
        for i in range(len(flat)):
            flat[i] += added[i]
    return total


@compiled
def slopes(psi: Array, change: Array, shares: Array, step: float, floor: float) -> tuple[float, float]:
    """The slope and, negated, the curvature in `step` of the mean log amplitude, which is a line below `floor`."""
    first, second, length, least = 0.0, 0.0, np.float32(step), np.float32(floor)
    for block in range(len(psi)):
        now, by, share = psi[block], change[block], shares[block]
        total = squares = np.float32(0)
        for k in range(B):
            value = now[k] + length * by[k]
            ratio = by[k] / max(value, least)
            total += share[k] * ratio
            squares += share[k] * ratio * ratio * np.float32(value > least)
        first, second = first + np.float64(total), second + np.float64(squares)
    return first, second
