"""Compiled loops of training. A message holds a vector for each sample, in blocks: shape (blocks, size, B).

Its values are float32 or complex64. A block's products stay in the cache until they are used.
"""

import numpy as np

from infocut.data import Array
from infocut.numerics.scalar_kernels import compiled, f, inlined
from infocut.numerics.tree_kernels import column_products

B = 256


@compiled
def looked_up(codes: Array, table: Array) -> Array:
    """The message that holds each sample's column of `table`."""
    message = np.empty((len(codes) // B, len(table), B), table.dtype)
    for block in range(len(message)):
        own = codes[block * B :]
        for i in range(len(table)):
            row, entries = message[block, i], table[i]
            for k in range(B):
                row[k] = entries[np.uint16(own[k])]
    return message


@inlined
def _merge(matrix: Array, a: Array, b: Array, room: Array, up: Array) -> None:
    """Write one block of `contract` into `up`. BLAS would spend half its time on copying the product `a x b`."""
    np.dot(matrix, b, room)
    up[:] = 0
    for h in range(len(up)):
        for i in range(len(a)):
            row = h * len(a) + i
            for k in range(B):
                up[h, k] += room[row, k] * a[i, k]


@compiled
def contract(matrix: Array, a: Array, b: Array, normalise: bool) -> Array:
    """The message `T (a x b)`. The `matrix` is T, with a column for each index of `b`."""
    message = np.empty((len(a), len(matrix) // a.shape[1], B), a.dtype)
    room = np.empty((len(matrix), B), a.dtype)
    scales = np.empty(B, np.float32)
    for block in range(len(a)):
        up = message[block]
        _merge(matrix, a[block], b[block], room, up)
        if normalise:
            scales[:] = 1e-30
            for i in range(len(up)):
                for k in range(B):
                    scales[k] += up[i, k].real * up[i, k].real + up[i, k].imag * up[i, k].imag
            for k in range(B):
                scales[k] = f(1) / np.sqrt(scales[k])
            for i in range(len(up)):
                for k in range(B):
                    up[i, k] *= scales[k]
    return message


@compiled
def amplitudes(matrix: Array, c: Array, a: Array, b: Array) -> Array:
    """`c T (a x b)` for each sample."""
    psi = np.empty((len(a), B), a.dtype)
    room = np.empty((len(matrix), B), a.dtype)
    up = np.empty((c.shape[1], B), a.dtype)
    for block in range(len(a)):
        _merge(matrix, a[block], b[block], room, up)
        column_products(up, c[block], psi[block])
    return psi


@compiled
def weighted_sum(weights: Array, c: Array, a: Array, b: Array) -> Array:
    """The sum over samples of weight times `c x a x b`.

    Eight entries are summed at once, in registers. That is twice as fast as BLAS for bonds under 20.
    """
    n_a, n_b = a.shape[1], b.shape[1]
    total = np.zeros((c.shape[1], n_a + 1, n_b + 3), a.dtype)
    scaled = np.empty((2, B), a.dtype)
    zero = total[0, 0, 0]
    for n in range(len(a)):
        for h in range(len(total)):
            for i in range(0, n_a, 2):
                # Past the end, the last index is used again, and its sums are thrown away.
                i1 = min(i + 1, n_a - 1)
                for k in range(B):
                    weight = weights[n, k] * c[n, h, k]
                    scaled[0, k] = weight * a[n, i, k]
                    scaled[1, k] = weight * a[n, i1, k]
                for j in range(0, n_b, 4):
                    j1, j2, j3 = min(j + 1, n_b - 1), min(j + 2, n_b - 1), min(j + 3, n_b - 1)
                    p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = zero
                    for k in range(B):
                        x, y = scaled[0, k], scaled[1, k]
                        b0, b1, b2, b3 = b[n, j, k], b[n, j1, k], b[n, j2, k], b[n, j3, k]
                        p0, p1, p2, p3 = p0 + x * b0, p1 + x * b1, p2 + x * b2, p3 + x * b3
                        q0, q1, q2, q3 = q0 + y * b0, q1 + y * b1, q2 + y * b2, q3 + y * b3
                    for place, (p, q) in enumerate(((p0, q0), (p1, q1), (p2, q2), (p3, q3))):
                        total[h, i, j + place] += p
                        total[h, i + 1, j + place] += q
    return total[:, :n_a, :n_b].copy()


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


@compiled
def complex_slopes(psi: Array, change: Array, shares: Array, step: float, floor: float) -> tuple[float, float]:
    """The slope of half the mean of ln(|psi|^2 + floor^2). Its curvature is 0 on average."""
    first, length, least = 0.0, np.float32(step), np.float32(floor**2)
    for block in range(len(psi)):
        now, by, share = psi[block], change[block], shares[block]
        total = np.float32(0)
        for k in range(B):
            real = now[k].real + length * by[k].real
            imaginary = now[k].imag + length * by[k].imag
            total += share[k] * (real * by[k].real + imaginary * by[k].imag) / (real**2 + imaginary**2 + least)
        first += np.float64(total)
    return first, 0.0
