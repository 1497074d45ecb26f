"""A sum that every sample has, kept by the structure of the tensors (Lopez-Piqueres, Chen and Perdomo-Ortiz, 2023).

Each level has a charge, and so does each index of a bond: the sum of those below it. An entry is 0 unless its
children's charges add up to its parent's, and the root's one index has the total.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from infocut.data import Array, Bools, Floats, Ints
from infocut.graphs import Tree
from infocut.runtime import InputError

# The log of the likelihood ratio by which a total must beat independent sites.
_LEAST_EVIDENCE = 20
# Each partial sum takes an index. Past so many, an MPS and a tree would be too large to train.
_MOST_CHARGES = {True: 256, False: 64}
# A solver leaves errors of about this size outside its sector.
_NEGLIGIBLE_SHARE = 1e-3


@dataclass(frozen=True)
class Total:
    # Each site's levels, from 0 up and without a common factor.
    levels: Sequence[Ints]
    charge: int

    @classmethod
    def of(cls, values: Sequence[Floats], total: float) -> "Total":
        """From each site's whole values, in rising order, and their sum."""
        steps = [(own - own[0]).astype(np.int64) for own in values]
        unit = max(int(np.gcd.reduce(np.concatenate(steps))), 1)
        return cls([own // unit for own in steps], round(total - sum(own[0] for own in values)) // unit)

    def is_evident(self, codes: Array) -> bool:
        """Whether independent sites would hardly have given all these samples one sum."""
        sums = np.ones(1)
        for levels, own in zip(self.levels, codes, strict=True):
            sums = np.convolve(sums, np.bincount(levels[own]) / len(own))[: self.charge + 1]
        return -codes.shape[1] * math.log(sums[self.charge] + 1e-300) > _LEAST_EVIDENCE

    def fits(self, tree: Tree) -> bool:
        return max(map(len, self._reachable(tree))) <= _MOST_CHARGES[tree.is_mps]

    def allows(self, codes: Array) -> Bools:
        """Whether each sample has the total, or its gaps can make it up."""
        known = sum(np.where(own < 0, 0, levels[own]) for levels, own in zip(self.levels, codes, strict=True))
        lacking = self.charge - np.asarray(known)
        # Bit k of a row's number says that its gaps can add up to k.
        sums = np.ones(codes.shape[1], object)
        for levels, gaps in zip(self.levels, codes < 0, strict=True):
            sums[gaps] = np.bitwise_or.reduce(sums[gaps, None] << levels.astype(object), axis=1)
        return (lacking >= 0) & (sums >> lacking.clip(min=0).astype(object) & 1).astype(bool)

    def charges(self, tree: Tree, tensors: Sequence[Array]) -> list[Ints]:
        """Those of each item's indices, read off the entries. The last is for an MPS's empty first leg."""
        charges = [*self.levels, *[np.zeros(1, np.int64)] * (len(tensors) + 1)]
        for item, tensor, (left, right) in _merges(tree, tensors):
            largest = np.abs(tensor).reshape(-1, tensor.shape[2]).argmax(axis=0)
            charges[item] = np.add.outer(charges[left], charges[right]).ravel()[largest]
        return charges

    def projected(self, tree: Tree, tensors: Sequence[Array], codes: Array) -> list[Array]:
        """The part of any state whose partial sums are among those of the samples."""
        sums = dict(enumerate(levels[own] for levels, own in zip(self.levels, codes, strict=True)))
        charges = [*self.levels, *[np.zeros(1, np.int64)] * (len(tensors) + 1)]
        carried: dict[int, Array] = {}
        projected = []
        for item, tensor, pair in _merges(tree, tensors):
            tensor = absorbed(tensor, pair, carried)
            sums[item] = sums.pop(pair[0], 0) + sums.pop(pair[1])
            columns = np.add.outer(charges[pair[0]], charges[pair[1]]).ravel()
            matrix = tensor.reshape(-1, tensor.shape[2]).T * np.isin(columns, sums[item])
            values, rows, own = leading_rows(matrix, columns)
            if not len(values):
                raise InputError("The state to start from has no part with these samples' total. Leave warm_start off.")
            is_kept = values > _NEGLIGIBLE_SHARE * values[(own[:, None] == own).argmax(axis=1)]
            charges[item] = own[is_kept]
            carried[item] = rows[is_kept].conj() @ matrix.T / values[0]
            projected.append(rows[is_kept].T.reshape(*tensor.shape[:2], -1))
        return projected

    def lent(self, tree: Tree, tensors: Sequence[Array], chances: Sequence[Floats], amplitude: float) -> list[Array]:
        """With an index for every possible partial sum, and at least this amplitude between the first of each.

        `chances` are those of each tensor's upper indices. An entry's amplitude is its size times the root of that.
        """
        charges = self.charges(tree, tensors)
        reachable = self._reachable(tree)
        lent = []
        for item, tensor, pair in _merges(tree, tensors):
            charges[item] = np.r_[charges[item], np.setdiff1d(reachable[item], charges[item])]
            legs = [charges[leg] for leg in (*pair, item)]
            tensor = np.pad(tensor, [(0, len(own) - size) for own, size in zip(legs, tensor.shape, strict=True)])
            (a, lefts), (b, rights), (c, ups) = (np.unique(own, return_index=True) for own in legs)
            i, j, k = np.nonzero(np.add.outer(a, b)[..., None] == c)
            entries = lefts[i], rights[j], ups[k]
            own = np.pad(chances[item - tree.n_sites].clip(min=0), (0, len(legs[2])))[ups[k]]
            least = amplitude / np.sqrt(own + 4 * amplitude**2)
            signs = np.where(tensor[entries].real < 0, -1, 1)
            tensor[entries] = np.where(np.abs(tensor[entries]) < least, signs * least, tensor[entries])
            lent.append(tensor)
        return lent

    def _reachable(self, tree: Tree) -> list[Ints]:
        """For each item, the sums below it that leave the others able to make up the total."""
        most = sum(int(levels[-1]) for levels in self.levels)
        sums = [*self.levels, *[np.zeros(1, np.int64)] * (len(tree.children) + 1)]
        tops = [int(own[-1]) for own in sums]
        for item, (left, right) in enumerate(tree.children.tolist(), tree.n_sites):
            tops[item] = tops[left] + tops[right]
            own = np.unique(np.add.outer(sums[left], sums[right]))
            sums[item] = own[(own <= self.charge) & (own >= self.charge - most + tops[item])]
        return sums


def _merges(tree: Tree, tensors: Sequence[Array]) -> Iterator[tuple[int, Array, list[int]]]:
    return zip(range(tree.n_sites, tree.n_sites + len(tensors)), tensors, tree.children.tolist(), strict=True)


def absorbed(tensor: Array, pair: Sequence[int], carried: dict[int, Array]) -> Array:
    """Times the matrices that its children pass up, which are taken out of `carried`."""
    for leg, child in enumerate(pair):
        if child in carried:
            tensor = np.moveaxis(np.tensordot(carried.pop(child), tensor, (1, leg)), 0, leg)
    return tensor


def leading_rows(matrix: Array, columns: Ints) -> tuple[Floats, Array, Ints]:
    """Singular values from the largest down, their right vectors, and the one charge of each vector's `columns`."""
    values, rows, charges = [np.zeros(0)], [matrix[:0]], [columns[:0]]
    for charge in np.unique(columns[matrix.any(axis=0)]):
        block = matrix[:, columns == charge]
        _, own, vectors = linalg.svd(block[block.any(axis=1)], False, check_finite=False, lapack_driver="gesvd")
        values.append(own)
        rows.append(np.zeros((len(own), len(columns)), matrix.dtype))
        rows[-1][:, columns == charge] = vectors
        charges.append(np.full(len(own), charge))
    order = np.argsort(-np.concatenate(values), kind="stable")
    return np.concatenate(values)[order], np.concatenate(rows)[order], np.concatenate(charges)[order]
