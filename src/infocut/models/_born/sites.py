"""How a feature's levels enter a Born machine. Codes have shape (features, samples), with -1 for unknown.

A basis has shape (levels, dimension) and orthonormal columns. Level k enters as its row k, so summing a feature out is
the identity. Labels have the identity for a basis, and the many bins of a real value share a few functions.
"""

from collections.abc import Sequence

import numpy as np

from infocut.data import Array, Floats, Ints

Bases = Sequence[Array]
# Level 2 b + k is outcome k of the b-th of X, Y and Z, whose eigenvalue is +1 for k = 0. A row is the conjugate of
# that eigenvector, over the root of 3: the basis is a measurement in one of the three, chosen at random.
PAULI = np.array([[1, 1], [1, -1], [1, -1j], [1, 1j], [2**0.5, 0], [0, 2**0.5]]) / 6**0.5


def plain_bases(levels: Ints) -> list[Floats]:
    identities = {n: np.eye(n) for n in set(levels.tolist())}
    return [identities[n] for n in levels.tolist()]


def dimensions(bases: Bases) -> Ints:
    return np.array([basis.shape[1] for basis in bases])


def squared(amplitudes: Array) -> Floats:
    return (amplitudes * amplitudes.conj()).real


def draw_levels(weights: Floats, generator: np.random.Generator) -> Ints:
    """One level for each row, in proportion to its weights."""
    below = (weights + 1e-300).cumsum(axis=1)
    return (below < below[:, -1:] * (1 - generator.random((len(weights), 1)))).sum(axis=1)


def fill_at_random(codes: Array, generator: np.random.Generator) -> Array:
    """With each gap given one of its feature's known levels."""
    if codes.min(initial=0) >= 0:
        return codes
    filled = codes.copy()
    for own in filled:
        known = own[own >= 0]
        own[own < 0] = generator.choice(known, len(own) - len(known)) if len(known) else 0
    return filled
