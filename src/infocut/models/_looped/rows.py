"""Linear algebra on a small tensor for each of many rows. The last axis is the row, or has length 1 if all share one.

BLAS and LAPACK take the rows one at a time, and spend most of it on the call. These loops take several rows in each
instruction.
"""

import math
from functools import lru_cache

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.numerics.scalar_kernels import compiled

TINY = 1e-300
# Past this many multiplications a row, or under this many rows, the libraries are quicker.
_MOST_LOOPED_WORK, _LEAST_LOOPED_ROWS = 2**13, 8
_N_POWER_STEPS = 3


def join(equation: str, first: Floats, second: Floats) -> Floats:
    """`numpy.einsum` for each row. Each index is in just two of the three terms."""
    firsts, seconds, places, shape = _plan(equation, first.shape[:-1], second.shape[:-1])
    n_rows = max(first.shape[-1], second.shape[-1])
    first, second = (each.reshape(-1, each.shape[-1]) for each in (first, second))
    result = np.empty((places.size, n_rows))
    if n_rows < _LEAST_LOOPED_ROWS or firsts.size * seconds.shape[1] > _MOST_LOOPED_WORK:
        result.T[:, places] = first.T[:, firsts] @ second.T[:, seconds]
    else:
        first, second = (
            np.ascontiguousarray(own.repeat(n_rows, 1) if own.shape[1] == 1 else own) for own in (first, second)
        )
        _multiply(first, second, firsts, seconds, places, result)
    return result.reshape(*shape, n_rows)


def rescaled(value: Floats) -> tuple[Floats, Floats]:
    """Each row at unit norm, and the norms."""
    flat = value.reshape(-1, value.shape[-1])
    norms = np.sqrt(np.einsum("in,in->n", flat, flat)) + TINY
    return value / norms, norms


def leading_vectors(density: Floats, count: int) -> Floats:
    """Orthonormal columns that span each row's leading eigenvectors. Those past its rank may be 0."""
    side, _, n_rows = density.shape
    if count == side:
        return np.eye(side)[..., None]
    if n_rows < _LEAST_LOOPED_ROWS or count * side**2 > _MOST_LOOPED_WORK:
        return np.linalg.eigh(density.T)[1][..., -count:].transpose(1, 2, 0)
    vectors = _probes(side, count)
    for _ in range(_N_POWER_STEPS):
        _orthonormalise(vectors := join("ab,bk->ak", density, vectors))
    return vectors


@lru_cache(2**12)
def _plan(equation: str, *shapes: tuple[int, ...]) -> tuple[Ints, Ints, Ints, tuple[int, ...]]:
    """The flat places of the entries of two matrices and of their product, and the result's shape."""
    first, second, result = equation.replace("->", ",").split(",")
    sizes = dict(zip(first + second, shapes[0] + shapes[1], strict=True))
    left, inner, right = (
        [own for own in a if own in b] for a, b in ((first, result), (first, second), (second, result))
    )

    def places(term: str, rows: list[str], columns: list[str]) -> Ints:
        flat = np.arange(math.prod(map(sizes.__getitem__, term))).reshape([sizes[own] for own in term])
        ordered = flat.transpose([term.index(own) for own in rows + columns])
        return ordered.reshape(math.prod(map(sizes.__getitem__, rows)), -1).copy()

    shape = tuple(sizes[own] for own in result)
    return places(first, left, inner), places(second, inner, right), places(result, left, right), shape


@lru_cache(2**8)
def _probes(side: int, count: int) -> Floats:
    return np.random.default_rng(0).standard_normal((side, count, 1))


@compiled
def _multiply(first: Array, second: Array, firsts: Array, seconds: Array, places: Array, result: Array) -> None:
    n_inner = len(seconds)
    for i in range(len(firsts)):
        for j in range(seconds.shape[1]):
            place = places[i, j]
            a, b = firsts[i, -1], seconds[-1, j]
            for row in range(result.shape[1]):
                result[place, row] = first[a, row] * second[b, row] * (n_inner % 2)
            for k in range(0, n_inner - 1, 2):
                a, b, c, d = firsts[i, k], seconds[k, j], firsts[i, k + 1], seconds[k + 1, j]
                for row in range(result.shape[1]):
                    result[place, row] += first[a, row] * second[b, row] + first[c, row] * second[d, row]


@compiled
def _orthonormalise(vectors: Array) -> None:
    """Gram-Schmidt in place, twice over, since a column may be nearly all made of those before it."""
    side, count, n_rows = vectors.shape
    dots = np.empty(n_rows)
    for column in range(count):
        for _ in range(2):
            for other in range(column + 1):
                dots[:] = 0
                for i in range(side):
                    for row in range(n_rows):
                        dots[row] += vectors[i, other, row] * vectors[i, column, row]
                if other == column:
                    for row in range(n_rows):
                        dots[row] = 1 / np.sqrt(dots[row] + TINY)
                for i in range(side):
                    if other == column:
                        for row in range(n_rows):
                            vectors[i, column, row] *= dots[row]
                    else:
                        for row in range(n_rows):
                            vectors[i, column, row] -= dots[row] * vectors[i, other, row]
