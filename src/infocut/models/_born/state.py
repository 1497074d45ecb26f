"""Exact questions to a trained tree of tensors. Codes have shape (features, samples), with -1 for unknown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import entr

from infocut.data import Array, Bools, Floats, Ints
from infocut.graphs import Tree
from infocut.models._born.sites import Bases, draw_levels, squared
from infocut.models._born.totals import Total, absorbed

_BATCH_VALUES = 2**24


@dataclass(frozen=True)
class TensorTree:
    """Tensors have legs (left, right, up). The root has unit norm, and every other is an isometry to its parent."""

    # Every contraction is exact.
    truncation_nats: ClassVar[float] = 0.0
    tree: Tree
    bases: Bases
    # Real or complex.
    tensors: list[Array]

    @classmethod
    def of(cls, tree: Tree, bases: Bases, tensors: Sequence[Array]) -> "TensorTree":
        """The same state, from tensors in any gauge."""
        carried: dict[int, Array] = {}
        isometries = []
        for item, (tensor, pair) in enumerate(zip(tensors, tree.children.tolist(), strict=True), tree.n_sites):
            tensor = absorbed(tensor, pair, carried)
            matrix = tensor.reshape(-1, tensor.shape[2])
            isometry, rest = np.linalg.qr(matrix)
            carried[item] = rest / np.linalg.norm(rest)
            isometries.append(isometry.reshape(*tensor.shape[:2], -1))
        isometries[-1] = isometries[-1] * carried.popitem()[1]
        return cls(tree, bases, isometries)

    @property
    def sizes(self) -> Ints:
        return np.array([tensor.shape[2] for tensor in self.tensors[:-1]], dtype=np.int64)

    def smoothed(self, amplitude: float, total: Total | None = None) -> "TensorTree":
        """Each level lends this much amplitude to its site's others, so that only a broken `total` is impossible."""
        if total:
            chances = [density.diagonal().real for density in self._densities()]
            return self.of(self.tree, self.bases, total.lent(self.tree, self.tensors, chances, amplitude))
        tensors = list(self.tensors)
        for site, (merge, basis) in enumerate(zip(self.tree.parents, self.bases, strict=False)):
            leg = int(self.tree.children[merge, 1] == site)
            n_levels, size = basis.shape
            sums = np.expand_dims(basis.sum(axis=0), (1 - leg, 2))
            # A real value's many bins share one loan.
            loan = amplitude / (n_levels if size < n_levels else 1)
            tensor = tensors[merge]
            tensors[merge] = tensor + loan * (sums * (sums * tensor).sum(axis=leg, keepdims=True) - tensor)
        return self.of(self.tree, self.bases, tensors)

    def with_matrices(self, matrices: Mapping[int, Array]) -> "TensorTree":
        """With a unitary matrix on each of these sites."""
        pending = dict(matrices)
        pairs = zip(self.tensors, self.tree.children.tolist(), strict=True)
        return TensorTree(self.tree, self.bases, [absorbed(tensor, pair, pending) for tensor, pair in pairs])

    def fidelity(self, other: "TensorTree") -> float:
        """The squared overlap with a state on the same tree."""
        carried: dict[int, Array] = {}
        merges = zip(self.tensors, other.tensors, self.tree.children.tolist(), strict=True)
        for item, (own, theirs, pair) in enumerate(merges, self.tree.n_sites):
            carried[item] = np.tensordot(own.conj(), absorbed(theirs, pair, carried), ([0, 1], [0, 1]))
        return float(squared(carried.popitem()[1]).item())

    def entanglement(self) -> Floats:
        """The entropy across each bond."""
        return np.array([entr(np.linalg.eigvalsh(density).clip(0, 1)).sum() for density in self._densities()[:-1]])

    def bond_information(self, codes: Array) -> Floats:
        """For each bond, the mean of ln p(below, above) / p(below) p(above): its MI, if the codes are the state's.

        With v the amplitudes of what lies below, and u of the rest, those chances are |u v|^2, v rho v* and |u|^2.
        """
        n_sites = self.tree.n_sites
        inside = self._climb(codes, keep=True)[0]
        densities = self._densities()
        outside = {len(self.tensors) - 1: np.ones((1, 1, 1))}
        nats = np.zeros(len(self.tensors))
        for merge in reversed(range(len(self.tensors))):
            above = outside.pop(merge)
            below = inside[n_sites + merge][:, 0]
            joint = squared((above[:, 0] * below).sum(axis=1))
            nats[merge] = np.log(joint / (below @ densities[merge] * below.conj()).sum(axis=1).real).mean()
            pair = self.tree.children[merge].tolist()
            for leg, child in enumerate(pair):
                if child >= n_sites:
                    joined = _join(self.tensors[merge].transpose(2, 1 - leg, leg), above, inside[pair[1 - leg]])
                    outside[child - n_sites] = _compact(joined)[0]
        return nats[:-1]

    def _densities(self) -> list[Array]:
        """The reduced density matrix on each merge's upper leg."""
        densities = [np.ones((1, 1))] * len(self.tensors)
        for merge, tensor in reversed(list(enumerate(self.tensors))):
            for leg, item in enumerate(self.tree.children[merge].tolist()):
                if item >= self.tree.n_sites:
                    others = [1 - leg, 2]
                    densities[item - self.tree.n_sites] = np.tensordot(
                        tensor @ densities[merge], tensor.conj(), (others, others)
                    )
        return densities

    def log_probabilities(self, codes: Array) -> Floats:
        """Of what is known, with the rest summed out."""
        return np.concatenate([self._climb(batch, keep=False)[1] for batch in self._batches(codes, keep=False)])

    def completed(self, codes: Array, generator: np.random.Generator) -> Array:
        """With what is unknown drawn from its exact distribution, given what is known.

        A code of -2 - k is drawn among the k-th pair of levels, which must be a measurement in itself.
        """
        return np.hstack([self._descend(batch, generator) for batch in self._batches(codes, keep=True)])

    def conditionals(self, codes: Array) -> Iterator[tuple[int, Floats]]:
        """Each site that has a gap, with its probabilities of shape (samples, levels), given what else is known."""
        has_gap = codes.min(axis=1) < 0
        parts = [dict(self._surround(batch, has_gap)) for batch in self._batches(codes, keep=True)]
        return ((site, np.vstack([part[site] for part in parts])) for site in parts[0])

    def _batches(self, codes: Array, keep: bool) -> Iterator[Array]:
        is_partial = (codes < 0).any() and not (codes < 0).all()
        widest = max(tensor.size if is_partial else tensor.size // tensor.shape[0] for tensor in self.tensors)
        held = int((self.sizes ** (1 + is_partial)).sum()) // 2 if keep else 0
        step = int(np.clip(_BATCH_VALUES // (widest + held), 1, 2048))
        return (codes[:, start : start + step] for start in range(0, codes.shape[1], step))

    def _climb(self, codes: Array, keep: bool) -> tuple[dict[int, Floats], Floats]:
        """For each item, F of shape (samples or 1, rank, size), where F'F is the density of what is known below it."""
        factors: dict[int, Floats] = {}
        logs, is_blank = np.zeros(codes.shape[1]), set()
        for item, (tensor, pair) in enumerate(zip(self.tensors, self.tree.children.tolist(), strict=True), len(codes)):
            for child, size in zip(pair, tensor.shape, strict=False):
                if child < 0 or (child < len(codes) and (codes[child] < 0).all()):
                    factors[child] = np.eye(size)[None]
                    is_blank.add(child)
                elif child < len(codes):
                    factors[child] = _site_factor(codes[child], self.bases[child])
            left, right = (factors[child] if keep else factors.pop(child) for child in pair)
            if is_blank.issuperset(pair):
                factors[item] = np.eye(tensor.shape[2])[None]
                is_blank.add(item)
                continue
            factors[item], weights = _compact(_join(tensor, left, right))
            logs += np.log(weights)
        return factors, logs

    def _surround(self, codes: Array, is_wanted: Bools) -> Iterator[tuple[int, Floats]]:
        """Carry the factor of all that lies outside an item down to the wanted sites."""
        factors, (n_sites, n_rows) = self._climb(codes, keep=True)[0], codes.shape
        n_wanted_before = np.r_[0, is_wanted[self.tree.order].cumsum()]
        leads_to_one = np.diff(n_wanted_before[self.tree.spans])[:, 0] > 0
        pending = [(n_sites + len(self.tensors) - 1, np.ones((1, 1, 1)))]
        while pending:
            item, outside = pending.pop()
            if item < n_sites:
                weights = squared(outside @ self.bases[item].T).sum(axis=1) + 1e-300
                yield item, np.broadcast_to(weights / weights.sum(axis=1, keepdims=True), (n_rows, weights.shape[1]))
                continue
            tensor, pair = self.tensors[item - n_sites], self.tree.children[item - n_sites].tolist()
            for leg, child in enumerate(pair):
                if child >= 0 and leads_to_one[child]:
                    joined = _join(tensor.transpose(2, 1 - leg, leg), outside, factors[pair[1 - leg]])
                    pending.append((child, _compact(joined)[0]))

    def _descend(self, codes: Array, generator: np.random.Generator) -> Array:
        """Each subtree is drawn from a pure state: what is still undrawn beside it is first measured, in any basis."""
        factors, (n_sites, n_rows) = self._climb(codes, keep=True)[0], codes.shape
        drawn, rows = codes.copy(), np.arange(n_rows)

        # `vector` is the state on an item's upper leg on the way down, and its drawn amplitudes on the way up.
        vector = np.ones((n_rows, 1))
        pending: list[tuple[int, Floats | None, Floats | None]] = [(n_sites + len(self.tensors) - 1, None, None)]
        while pending:
            item, above, left_vector = pending.pop()
            if item < 0:
                vector = np.ones((n_rows, 1))
                continue
            vector = vector / (np.linalg.norm(vector, axis=1, keepdims=True) + 1e-300)
            if item < n_sites:
                weights = squared(vector @ self.bases[item].T)
                pairs = -2 - codes[item, :, None]
                levels = draw_levels(weights * ((pairs < 0) | (pairs == np.arange(weights.shape[1]) // 2)), generator)
                drawn[item] = np.where(codes[item] < 0, levels, codes[item])
                vector = self.bases[item][drawn[item]]
                continue
            tensor, (left, right) = self.tensors[item - n_sites], self.tree.children[item - n_sites].tolist()
            if above is None:
                pending += [(item, vector, None), (left, None, None)]
                options = np.tensordot(vector, tensor, (1, 2)) @ factors[right].swapaxes(1, 2)
                vector = options[rows, :, draw_levels(squared(factors[left] @ options).sum(axis=1), generator)]
            elif left_vector is None:
                pending += [(item, above, vector), (right, None, None)]
                vector = np.einsum("nru,nu->nr", np.tensordot(vector, tensor, 1), above)
            else:
                vector = _join(tensor, left_vector[:, None], vector[:, None])[:, 0]
        return drawn


def _site_factor(codes: Array, basis: Floats) -> Floats:
    if (codes >= 0).all():
        return basis[codes, None]
    identity = np.eye(basis.shape[1])
    return np.where(codes[:, None, None] < 0, identity, identity[:, :1] * basis[codes, None])


def _compact(factor: Floats) -> tuple[Floats, Floats]:
    """With unit norm and no more rows than columns; and the squared norm that it had."""
    weights = np.einsum("nru,nru->n", factor.conj(), factor).real + 1e-300
    if factor.shape[1] <= factor.shape[2]:
        return factor / np.sqrt(weights)[:, None, None], weights
    # Several times faster than QR. The ridge lets a density of low rank through.
    density = factor.conj().swapaxes(1, 2) @ factor / weights[:, None, None] + 1e-14 * np.eye(factor.shape[2])
    return np.linalg.cholesky(density).conj().swapaxes(1, 2), weights


def _join(tensor: Floats, left: Floats, right: Floats) -> Floats:
    half = np.tensordot(left, tensor, 1)
    joined = np.einsum("nbr,naru->nabu", right, half) if right.shape[1] == 1 else right[:, None] @ half
    return joined.reshape(len(joined), -1, tensor.shape[2])
