"""Shapes of tensor networks on a grid, and their minimum cuts (eq. 13). Private."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from infocut.core.arrays import Bools, Ints
from infocut.core.grids import neighbour_pairs


@dataclass(frozen=True, eq=False)
class Network:
    """Tensors 0 to n_sites - 1 carry the sites, in raster order. Any others are internal."""

    n_sites: int
    n_tensors: int
    # Pairs of tensors, of shape (n_bonds, 2).
    bonds: Ints

    def min_cut(self, inner: Bools) -> int:
        """The fewest bonds whose removal parts the inner sites from the outer ones."""
        inner = inner.ravel()
        if self.n_tensors == self.n_sites:
            return int(np.count_nonzero(inner[self.bonds[:, 0]] != inner[self.bonds[:, 1]]))
        # Merge the inner sites into node 0 and the outer into node 1. Internal tensors may fall either way.
        node = np.concatenate([np.where(inner, 0, 1), 2 + np.arange(self.n_tensors - self.n_sites)])
        ends = node[self.bonds].astype(np.int32)
        ends = ends[ends[:, 0] != ends[:, 1]]
        side = self.n_tensors - self.n_sites + 2
        ones = np.ones(2 * len(ends), dtype=np.int32)
        capacity = sparse.csr_array((ones, (ends.ravel(), ends[:, ::-1].ravel())), shape=(side, side))
        return int(maximum_flow(capacity, 0, 1).flow_value)


def mps(grid: tuple[int, ...]) -> Network:
    """A path through the sites in raster order."""
    return peps((math.prod(grid),))


def peps(grid: tuple[int, ...]) -> Network:
    """A bond between every two nearest neighbours."""
    return Network(math.prod(grid), math.prod(grid), neighbour_pairs(grid))


def tree(grid: tuple[int, ...]) -> Network:
    """A balanced binary tree that halves each block along its longest axis. The sites are its leaves."""
    n_sites = math.prod(grid)
    bonds: list[tuple[int, int]] = []

    def root_of(block: Ints) -> int:
        if block.size == 1:
            return block.item()
        axis = block.shape.index(max(block.shape))
        block_first = block.swapaxes(0, axis)
        middle = (len(block_first) + 1) // 2
        children = [root_of(half.swapaxes(0, axis)) for half in (block_first[:middle], block_first[middle:])]
        parent = n_sites + len(bonds) // 2
        bonds.extend((parent, child) for child in children)
        return parent

    root_of(np.arange(n_sites).reshape(grid))
    return Network(n_sites, 2 * n_sites - 1, np.array(bonds))
