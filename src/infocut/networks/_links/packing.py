"""How much of each link gets through a tree whose bonds have limited room."""

import numpy as np

from infocut.data import Floats, Ints
from infocut.runtime.jit import kernel


@kernel()
def _path(first: int, second: int, parents: Ints, n_sites: int, bonds: Ints) -> Ints:
    """The bonds between two sites. A merge has a higher number than any below it."""
    count, lower, upper = 0, parents[first], parents[second]
    while lower != upper:
        lower, upper = min(lower, upper), max(lower, upper)
        bonds[count], lower, count = lower, parents[n_sites + lower], count + 1
    return bonds[:count]


@kernel(fastmath=True)
def pack(ends: Ints, needs: Floats, prices: Floats, parents: Ints, tightness: Floats) -> Floats:
    """The share of each link that is kept, when the cheapest to carry go first.

    A link `needs` room on each bond of its path. `tightness` is 1 / room, and a bond fills along a tanh.
    """
    n_sites, bonds = len(parents) - len(tightness) - 1, np.empty(len(tightness), np.int64)
    costs, shares, filled = np.zeros(len(ends)), np.ones(len(ends)), np.zeros(len(tightness))
    for link in range(len(ends)):
        for bond in _path(ends[link, 0], ends[link, 1], parents, n_sites, bonds):
            costs[link] += prices[link] * tightness[bond]
    for link in np.argsort(costs, kind="mergesort"):
        path = _path(ends[link, 0], ends[link, 1], parents, n_sites, bonds)
        for bond in path:
            step, full = needs[link] * tightness[bond], filled[bond]
            # The mean slope of tanh over this step, by the addition formula.
            shares[link] = min(shares[link], (1 - full**2) / (np.sqrt(1 + 2 * step**2 / 3) + full * step))
        for bond in path:
            filled[bond] = min(filled[bond] + shares[link] * needs[link] * tightness[bond], 1.0)
    return shares
