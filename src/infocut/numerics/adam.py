"""Adam (Kingma and Ba, 2015), for gradients that are NumPy arrays. Importing this needs numba."""

from typing import NamedTuple

import numpy as np

from infocut.data import Array
from infocut.numerics.scalar_kernels import compiled, f

BETAS = (0.9, 0.99)


class Adam(NamedTuple):
    """Some weights and what Adam keeps of them, each of shape (slots, rows, columns)."""

    weights: Array
    gradient: Array
    means: Array
    squares: Array


@compiled
def descend(state: Adam, slots: Array, rates: Array, factors: Array, prior: float, epsilon: float) -> Array:
    """A step on `slots`, which clears their gradient. Each row has its own rate, and is scaled by its factor.

    The caller corrects the rates for the averages' start at 0, or warms them up. Returns each row's sum of weight times
    gradient. The weights may be too many for the cache, so all this is done in one pass over them.
    """
    pull, fast, slow = f(prior), f(1 - BETAS[0]), f(1 - BETAS[1])
    alignments = np.zeros(len(rates), f)
    weights, gradient, means, squares = state
    for slot in slots:
        for row in range(len(rates)):
            alignment, rate, factor = f(0), rates[row], factors[row]
            for i in range(weights.shape[2]):
                at = slot, row, i
                weight = weights[at]
                alignment += gradient[at] * weight
                slope = gradient[at] + pull * weight
                gradient[at] = 0
                # Without the small terms, a weight that gets no gradient would sink into slow, subnormal numbers.
                means[at] = mean = means[at] + fast * (slope - means[at]) + f(1e-25)
                squares[at] = square = squares[at] + slow * (slope * slope - squares[at]) + f(1e-25)
                weights[at] = factor * weight - rate * mean / (np.sqrt(square) + f(epsilon))
            alignments[row] += alignment
    return alignments


def descend_flat(state: Adam, part: slice, rate: float, epsilon: float) -> None:
    """For arrays with one axis."""
    one = np.ones(1, f)
    descend(Adam(*(each[None, None, part] for each in state)), np.zeros(1, int), one * f(rate), one, 0.0, epsilon)
