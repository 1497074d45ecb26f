"""Training a tree of tensors one tensor at a time, with every other tensor an isometry that points to it.

With the others fixed, a sample's amplitude is linear in that tensor T. So long as no amplitude changes sign,
|T|^2 / 2 - mean ln|amplitude| is convex, and is least where T has unit norm and the greatest likelihood.
Complex amplitudes have no sign to keep, and the same steps then find a local least.

Gaps are summed out by Monte Carlo EM: the gradient of ln p(known) is the mean gradient of ln p(known, gaps) over the
gaps' own distribution, and a site's gaps are drawn again, given all else, each time that its tensor is reached.
"""

import math
from collections.abc import Callable

import numpy as np

from infocut.data import Array, Bools, Floats, Ints, distinct_rows
from infocut.graphs import NOTHING, Tree
from infocut.models._born import kernels
from infocut.models._born.sites import Bases, draw_levels, squared
from infocut.models._born.totals import Total, leading_rows

UP = 2
# Steps at each visit. With so many distinct rows, one step and more sweeps do as well in less time (tuned on MNIST).
_N_STEPS, _MANY_ROWS, _N_NEWTON_STEPS = 3, 20_000, 4
# A bond that is pruned as it goes tries this share of new directions, and at least this many.
_NEW_SHARE, _LEAST_NEW = 0.3, 2
# A sample on its own earns an amplitude of 1 / sqrt(n). Below this share of that its pull stops growing, so that one
# sample can neither stall a step nor be trapped at a negative amplitude.
_FLOOR = 0.3
# A sample this many floors under 0 has its sign from some other tensor. Pulling on it here would wreck this one, and
# the likelihood does not see the sign, so it keeps it.
_FAR = 4
_NEGLIGIBLE_WEIGHT, _NEGLIGIBLE_GRADIENT = 1e-11, 1e-5


def product_state(tree: Tree, bases: Bases, codes: Array, generator: np.random.Generator) -> list[Array]:
    """Independent features, with bonds of size 1. Complex ones are random, since any symmetry would be kept."""
    if np.iscomplexobj(bases[0]):
        roots = [generator.standard_normal((basis.shape[1], 2)) @ [1, 1j] for basis in bases]
        roots = [own / np.linalg.norm(own) for own in roots]
    else:
        counts = (np.bincount(own, minlength=len(basis)) + 1e-3 for own, basis in zip(codes, bases, strict=True))
        roots = [np.sqrt(own / own.sum()) @ basis for own, basis in zip(counts, bases, strict=True)]
    vectors = roots + [np.ones(1, roots[0].dtype)] * len(tree.children)
    return [np.outer(vectors[left], vectors[right])[..., None] for left, right in tree.children]


def _as_matrix(tensor: Floats, leg: int) -> Floats:
    return np.moveaxis(tensor, leg, 0).reshape(tensor.shape[leg], -1)


def _as_tensor(matrix: Floats, like: Floats, leg: int) -> Floats:
    return np.moveaxis(matrix.reshape(len(matrix), *np.delete(like.shape, leg)), 0, leg)


class Sweeper:
    """Between sweeps, every tensor but the root is an isometry from its children to its parent."""

    def __init__(
        self,
        tree: Tree,
        bases: Bases,
        tensors: list[Array],
        codes: Array,
        gaps: Bools,
        generator: np.random.Generator,
        weights: Floats | None = None,
        total: Total | None = None,
    ) -> None:
        """`codes` must hold some level in each of the `gaps`. The tensors must keep the `total`, and go on to."""
        self._tree = tree
        self._bases = bases
        self._generator = generator
        self.tensors = list(tensors)
        self.n_rows = codes.shape[1]
        self._gaps = [np.flatnonzero(own) for own in gaps]
        self._is_complex = np.iscomplexobj(tensors[-1])
        weights = np.ones(self.n_rows) if weights is None else weights
        self._n_effective = weights.sum() ** 2 / (weights @ weights)
        if not gaps.any():
            firsts, patterns = distinct_rows(codes.T)
            codes = codes[:, firsts]
            weights = np.bincount(patterns, weights).astype(np.float64)
        padding = 0, -len(weights) % kernels.B
        self._codes = np.pad(codes, ((0, 0), padding), mode="edge")
        self._shares = np.pad(weights / weights.sum(), padding).astype(np.float32).reshape(-1, kernels.B)
        self._tables = [self._single(basis.T / (np.linalg.norm(basis, axis=1) + 1e-30)) for basis in bases]
        self._floor = _FLOOR / math.sqrt(self._n_effective)
        self._n_steps = 1 if len(weights) > _MANY_ROWS and not self._is_complex else _N_STEPS
        self._ones = self._single(np.ones((len(self._shares), 1, kernels.B)))
        total = total or Total([np.zeros(basis.shape[1], np.int64) for basis in bases], 0)
        self._charges = total.charges(tree, tensors)
        # One for each bond, which points to the tensor being trained.
        self._messages: list[Array] = []
        for merge, tensor in enumerate(self.tensors[:-1]):
            self._messages.append(self._contract(_as_matrix(tensor, UP), self._others(merge, UP)))

    @property
    def codes(self) -> Array:
        """With the gaps as they were last drawn, if there are any."""
        return self._codes[:, : self.n_rows]

    def sweep(
        self,
        sizes: Ints,
        advance: Callable[[int], None],
        *,
        pruning: float = 0,
        grows: bool = True,
        softness: float = 0,
    ) -> None:
        """Train each tensor, and bring each bond towards `sizes`.

        Directions are dropped that weigh less than `pruning` times what chance gives. Complex amplitudes get a floor of
        `softness` times their usual size.
        """
        for here, there in self._tree.tour():
            self._redraw_gaps(here)
            self._move(here, there, int(sizes[min(here, there)]), self._train(here, softness), pruning, grows)
            advance(1)
        self._train(len(self.tensors) - 1, softness)
        # Rounding depends on the layout in memory, which a checkpoint does not keep.
        self.tensors = list(map(np.ascontiguousarray, self.tensors))

    def _message(self, merge: int, leg: int) -> Array:
        n_sites = self._tree.n_sites
        item = n_sites + merge if leg == UP else self._tree.children[merge, leg]
        if item in (NOTHING, n_sites + len(self.tensors) - 1):
            return self._ones
        if item < n_sites:
            return kernels.looked_up(self._codes[item], self._tables[item])
        return self._messages[item - n_sites]

    def _others(self, merge: int, leg: int) -> tuple[Array, Array]:
        first, second = (self._message(merge, other) for other in range(3) if other != leg)
        return first, second

    def _single(self, matrix: Array) -> Array:
        return np.ascontiguousarray(matrix, np.complex64 if self._is_complex else np.float32)

    def _contract(self, matrix: Array, messages: tuple[Array, Array], *, normalise: bool = True) -> Array:
        a, b = messages
        tensor = matrix.reshape(len(matrix), a.shape[1], b.shape[1])
        # The kernels are quickest with the longest leg last.
        if a.shape[1] > b.shape[1]:
            a, b, tensor = b, a, tensor.swapaxes(1, 2)
        return kernels.contract(self._single(tensor.reshape(-1, b.shape[1])), a, b, normalise)

    def _redraw_gaps(self, merge: int) -> None:
        for leg, site in enumerate(self._tree.children[merge].tolist()):
            if 0 <= site < self._tree.n_sites and len(rows := self._gaps[site]):
                message = self._contract(_as_matrix(self.tensors[merge], leg), self._others(merge, leg))
                amplitudes = message[rows // kernels.B, :, rows % kernels.B] @ self._bases[site].T
                self._codes[site, rows] = draw_levels(squared(amplitudes), self._generator)

    def _train(self, merge: int, softness: float) -> Array:
        """Steps of conjugate gradients. Returns each sample's weight in the gradient."""
        legs = np.argsort(self.tensors[merge].shape, kind="stable")
        tensor = self.tensors[merge].transpose(legs)
        messages = [self._message(merge, leg) for leg in legs]

        def amplitudes(own: Array) -> Array:
            return kernels.amplitudes(self._single(own.reshape(-1, own.shape[2])), *messages)

        psi = amplitudes(tensor)
        floor = max(softness * math.sqrt(np.vdot(self._shares, squared(psi))), self._floor) if softness else self._floor
        signs = np.where((psi.real < -_FAR * floor) & (not self._is_complex), np.float32(-1), np.float32(1))
        psi *= signs
        direction = before = np.zeros_like(tensor)
        for _ in range(self._n_steps):
            descent = kernels.weighted_sum(signs * self._pulls(psi, floor), *messages).conj() - tensor
            if _dot(descent, descent) < 1e-11:
                break
            momentum = max(_dot(descent, descent - before) / _dot(before, before), 0) if before.any() else 0
            direction, before = descent + momentum * direction, descent
            change = signs * amplitudes(direction)
            step = self._line_search(psi, change, floor, _dot(tensor, direction), _dot(direction, direction))
            tensor = tensor + step * direction
            psi += np.float32(step) * change
        self.tensors[merge] = tensor.transpose(np.argsort(legs)) / np.linalg.norm(tensor)
        return signs * self._pulls(psi, floor)

    def _pulls(self, psi: Array, floor: float) -> Array:
        """Each sample's share over its amplitude, but for the floor."""
        if self._is_complex:
            return psi.conj() * (self._shares / (squared(psi) + np.float32(floor**2)))
        return self._shares / np.maximum(psi, np.float32(floor))

    def _line_search(self, psi: Array, change: Array, floor: float, overlap: float, length: float) -> float:
        """Newton's method, kept inside a bracket."""
        slopes = kernels.complex_slopes if self._is_complex else kernels.slopes
        step, low, high, first = 0.0, 0.0, math.inf, 0.0
        for _ in range(4 * _N_NEWTON_STEPS):
            pull, stiffness = slopes(psi, change, self._shares, step, floor)
            slope = overlap + step * length - pull
            first = first or abs(slope)
            if abs(slope) <= 0.05 * first:
                return step
            low, high = (step, high) if slope < 0 else (low, step)
            step -= slope / (length + stiffness)
            step = step if low < step < high else (low + high) / 2
        return low

    def _move(self, here: int, there: int, size: int, weights: Array, pruning: float, grows: bool) -> None:
        """Each charge keeps its strongest direction, whatever the `size`, so that no sample is shut out."""
        lower, upper = sorted((here, there))
        n_sites = self._tree.n_sites
        downward = int(self._tree.children[upper, 1] == n_sites + lower)
        out, into = (UP, downward) if here == lower else (downward, UP)
        matrix, onward = _as_matrix(self.tensors[here], out), _as_matrix(self.tensors[there], into)
        columns = self._column_charges(here, out)
        values, basis, charges = leading_rows(matrix, columns)
        # The weight that noise alone gives the strongest of the directions left out.
        n_near, n_far = ((charges[:, None] == own).sum(axis=1) for own in (columns, self._column_charges(there, into)))
        chance = (np.sqrt(n_near) + np.sqrt(n_far)) ** 2 / (4 * self._n_effective)
        is_kept = (values**2 > np.maximum(pruning * chance, _NEGLIGIBLE_WEIGHT)) & (np.arange(len(values)) < size)
        strongest = np.unique(charges, return_index=True)[1]
        size += int(np.count_nonzero(~is_kept[strongest[strongest > 0]]))
        is_kept[strongest] = True
        basis, charges = basis[is_kept], charges[is_kept]
        onward = basis.conj() @ matrix.T @ onward
        near = self._others(here, out)
        if pruning:
            size = min(size, len(basis) + max(_LEAST_NEW, int(_NEW_SHARE * len(basis))))
        # Where the gradient asks for nothing, as beside a constant feature, carry on what the samples hold.
        for far in (self._others(there, into), near)[: 2 * grows]:
            if (count := min(size, len(columns)) - len(basis)) > 0:
                strengths, new, own = leading_rows(self._outer_gradient(basis, count, weights, near, far), columns)
                count = min(count, int(np.count_nonzero(strengths > _NEGLIGIBLE_GRADIENT)))
                basis, charges = np.vstack([basis, new[:count]]), np.r_[charges, own[:count]]
        # New directions join with no weight.
        onward = np.pad(onward, ((0, len(basis) - len(onward)), (0, 0)))
        self.tensors[here] = _as_tensor(basis, self.tensors[here], out)
        self.tensors[there] = _as_tensor(onward, self.tensors[there], into)
        self._charges[n_sites + lower] = charges
        self._messages[lower] = self._contract(basis, near)

    def _column_charges(self, merge: int, leg: int) -> Ints:
        """For each pair of indices of the other legs, the charge that this leg must have."""
        left, right = (self._charges[child] for child in self._tree.children[merge])
        if leg == UP:
            return np.add.outer(left, right).ravel()
        return np.add.outer(-(left if leg else right), self._charges[self._tree.n_sites + merge]).ravel()

    def _outer_gradient(
        self, basis: Array, count: int, weights: Array, near: tuple[Array, Array], far: tuple[Array, Array]
    ) -> Array:
        """Rows that span the `count` main directions in which the gradient of both tensors together leaves `basis`."""

        def sketch(probes: Array, source: tuple[Array, Array], target: tuple[Array, Array]) -> Array:
            sums = kernels.weighted_sum(weights, self._contract(probes, source, normalise=False), *target)
            return sums.reshape(len(probes), -1).conj().astype(basis.dtype)

        def outside(rows: Array) -> Array:
            return rows - rows @ basis.conj().T @ basis

        n_far = far[0].shape[1] * far[1].shape[1]
        if n_far <= 3 * (count + 2):
            return outside(sketch(np.eye(n_far), far, near))
        rough = outside(sketch(self._generator.standard_normal((count + 2, n_far)), far, near))
        back = sketch(np.linalg.qr(rough.T)[0].T, near, far)
        return outside(sketch(np.linalg.qr(back.T)[0].T, far, near))


def _dot(a: Array, b: Array) -> float:
    return float(np.vdot(a, b).real)
