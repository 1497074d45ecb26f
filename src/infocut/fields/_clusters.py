"""Cluster moves for the Ising model (Swendsen and Wang, Phys. Rev. Lett. 58, 86, 1987). Importing this needs numba."""

import numpy as np

from infocut.data import Array, Ints
from infocut.runtime.jit import kernel

# From the ordered start, in gaps between samples.
_N_BURNED = 10


@kernel(inline="always")
def _root(parents: Ints, site: int) -> int:
    while parents[site] != site:
        parents[site] = parents[parents[site]]
        site = parents[site]
    return site


@kernel()
def swendsen_wang(
    pairs: Ints, n_sites: int, beta: float, n: int, n_sweeps: int, generator: np.random.Generator
) -> Array:
    """Rows of spins, `n_sweeps` apart. A sweep joins equal neighbours at random, and redraws each cluster's sign."""
    drawn, spins, joining = np.empty((n, n_sites), np.int8), np.ones(n_sites, np.int8), 1 - np.exp(-2 * beta)
    for row in range(-_N_BURNED, n):
        for _ in range(n_sweeps):
            parents = np.arange(n_sites)
            for k in range(len(pairs)):
                if spins[pairs[k, 0]] == spins[pairs[k, 1]] and generator.random() < joining:
                    first, second = _root(parents, pairs[k, 0]), _root(parents, pairs[k, 1])
                    parents[max(first, second)] = min(first, second)
            # A parent comes before its children, so it already has its sign.
            for site in range(n_sites):
                spins[site] = spins[parents[site]] if parents[site] != site else 2 * (generator.random() < 0.5) - 1
        for site in range(n_sites):
            drawn[max(row, 0), site] = spins[site]
    return drawn
