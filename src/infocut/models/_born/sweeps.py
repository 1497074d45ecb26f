"""Training a tree of tensors one tensor at a time, with every other tensor an isometry that points to it.

With the others fixed, a sample's amplitude is linear in that tensor T. So long as no amplitude changes sign,
|T|^2 / 2 - mean ln|amplitude| is convex, and is least where T has unit norm and the greatest likelihood.

Gaps are summed out by Monte Carlo EM: the gradient of ln p(known) is the mean gradient of ln p(known, gaps) over the
gaps' own distribution, and a site's gaps are drawn again, given all else, each time that its tensor is reached.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg

from infocut.data import Array, Bools, Floats, Ints
from infocut.graphs import NOTHING, Tree
from infocut.models._born import kernels
from infocut.models._born.sites import Bases, draw_levels

UP = 2
_N_STEPS, _N_NEWTON_STEPS = 3, 4
# A sample on its own earns an amplitude of 1 / sqrt(n). Below this share of that its pull stops growing, so that one
# sample can neither stall a step nor be trapped at a negative amplitude.
_FLOOR = 0.3
# A sample this many floors under 0 has its sign from some other tensor. Pulling on it here would wreck this one, and
# the likelihood does not see the sign, so it keeps it.
_FAR = 4
_NEGLIGIBLE_WEIGHT, _NEGLIGIBLE_GRADIENT = 1e-11, 1e-5


def product_state(tree: Tree, bases: Bases, codes: Array) -> list[Floats]:
    """Independent features, with bonds of size 1."""
    counts = (np.bincount(own, minlength=len(basis)) + 1e-3 for own, basis in zip(codes, bases, strict=True))
    roots = [np.sqrt(own / own.sum()) @ basis for own, basis in zip(counts, bases, strict=True)]
    vectors = roots + [np.ones(1)] * len(tree.children)
    return [np.outer(vectors[left], vectors[right])[..., None] for left, right in tree.children]


def _as_matrix(tensor: Floats, leg: int) -> Floats:
    return np.moveaxis(tensor, leg, 0).reshape(tensor.shape[leg], -1)


def _single(matrix: Floats) -> Array:
    return np.ascontiguousarray(matrix, dtype=np.float32)


def _as_tensor(matrix: Floats, like: Floats, leg: int) -> Floats:
    return np.moveaxis(matrix.reshape(len(matrix), *np.delete(like.shape, leg)), 0, leg)


class Sweeper:
    """Between sweeps, every tensor but the root is an isometry from its children to its parent."""

    def __init__(
        self, tree: Tree, bases: Bases, tensors: list[Floats], codes: Array, gaps: Bools, generator: np.random.Generator
    ) -> None:
        """`codes` must hold some level in each of the `gaps`."""
        self._tree, self._bases, self.tensors, self._generator = tree, bases, list(tensors), generator
        self.n_rows, self._gaps = codes.shape[1], [np.flatnonzero(own) for own in gaps]
        self._codes = np.pad(codes, ((0, 0), (0, -self.n_rows % kernels.B)), mode="edge")
        self._tables = [_single(basis.T / (np.linalg.norm(basis, axis=1) + 1e-30)) for basis in bases]
        is_sample = np.arange(self._codes.shape[1]).reshape(-1, kernels.B) < self.n_rows
        self._shares = is_sample.astype(np.float32) / np.float32(self.n_rows)
        self._floor = _FLOOR / math.sqrt(self.n_rows)
        self._ones = np.ones((len(self._shares), 1, kernels.B), np.float32)
        # One for each bond, which points to the tensor being trained.
        self._messages: list[Array] = []
        for merge, tensor in enumerate(self.tensors[:-1]):
            self._messages.append(kernels.contract(_single(_as_matrix(tensor, UP)), *self._others(merge, UP), True))

    @property
    def codes(self) -> Array:
        """With the gaps as they were last drawn."""
        return self._codes[:, : self.n_rows]

    def sweep(self, sizes: Ints, advance: Callable[[int], None], *, pruning: float = 0.0) -> None:
        """Train each tensor and bring each bond towards `sizes`; or, with `pruning`, drop what chance explains."""
        for here, there in self._tree.tour():
            self._redraw_gaps(here)
            self._move(here, there, int(sizes[min(here, there)]), self._train(here), pruning)
            advance(1)
        self._train(len(self.tensors) - 1)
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

    def _redraw_gaps(self, merge: int) -> None:
        for leg, site in enumerate(self._tree.children[merge].tolist()):
            if 0 <= site < self._tree.n_sites and len(rows := self._gaps[site]):
                message = kernels.contract(
                    _single(_as_matrix(self.tensors[merge], leg)), *self._others(merge, leg), True
                )
                amplitudes = message[rows // kernels.B, :, rows % kernels.B] @ self._bases[site].T
                self._codes[site, rows] = draw_levels(amplitudes**2, self._generator)

    def _train(self, merge: int) -> Array:
        """A few steps of conjugate gradients. Returns each sample's weight in the gradient."""
        leg = int(np.argmax(self.tensors[merge].shape))
        matrix, messages = _as_matrix(self.tensors[merge], leg), (*self._others(merge, leg), self._message(merge, leg))
        psi = kernels.amplitudes(_single(matrix), *messages)
        signs = np.where(psi < -_FAR * self._floor, np.float32(-1), np.float32(1))
        psi, shares = psi * signs, self._shares * signs
        direction = before = np.zeros_like(matrix)
        for _ in range(_N_STEPS):
            descent = kernels.weighted_sum(shares / np.maximum(psi, self._floor), *messages) - matrix
            if np.vdot(descent, descent) < 1e-11:
                break
            turn = float(np.vdot(descent, descent - before))
            momentum = max(turn / float(np.vdot(before, before)), 0) if before.any() else 0
            direction, before = descent + momentum * direction, descent
            change = signs * kernels.amplitudes(_single(direction), *messages)
            step = self._line_search(psi, change, *(float(np.vdot(own, direction)) for own in (matrix, direction)))
            matrix = matrix + step * direction
            psi += np.float32(step) * change
        self.tensors[merge] = _as_tensor(matrix / np.linalg.norm(matrix), self.tensors[merge], leg)
        return shares / np.maximum(psi, self._floor)

    def _line_search(self, psi: Array, change: Array, overlap: float, length: float) -> float:
        """Newton's method, kept inside a bracket."""
        step, low, high, first = 0.0, 0.0, math.inf, 0.0
        for _ in range(4 * _N_NEWTON_STEPS):
            pull, stiffness = kernels.slopes(psi, change, self._shares, step, self._floor)
            slope = overlap + step * length - pull
            first = first or abs(slope)
            if abs(slope) <= 0.05 * first:
                return step
            low, high = (step, high) if slope < 0 else (low, step)
            step -= slope / (length + stiffness)
            step = step if low < step < high else (low + high) / 2
        return low

    def _move(self, here: int, there: int, size: int, weights: Array, pruning: float) -> None:
        lower, upper = sorted((here, there))
        downward = int(self._tree.children[upper, 1] == self._tree.n_sites + lower)
        out, into = (UP, downward) if here == lower else (downward, UP)
        matrix, onward = _as_matrix(self.tensors[here], out), _as_matrix(self.tensors[there], into)
        left, values, basis = linalg.svd(matrix, full_matrices=False, check_finite=False, lapack_driver="gesvd")
        # The weight that noise alone gives the strongest of the directions left out.
        chance = (math.sqrt(matrix.shape[1]) + math.sqrt(onward.shape[1])) ** 2 / (4 * self.n_rows)
        n_kept = int(np.clip(np.count_nonzero(values**2 > max(pruning * chance, _NEGLIGIBLE_WEIGHT)), 1, size))
        basis, onward = basis[:n_kept], (left[:, :n_kept] * values[:n_kept]).T @ onward
        near = self._others(here, out)
        if (n_new := min(size, matrix.shape[1]) - n_kept) > 0 and not pruning:
            # Where the gradient asks for nothing, as beside a constant feature, carry on what the samples hold.
            for far in (self._others(there, into), near):
                if len(basis) < n_kept + n_new:
                    new = self._new_directions(basis, n_kept + n_new - len(basis), weights, near, far)
                    basis = np.vstack([basis, new])
            onward = np.pad(onward, ((0, len(basis) - n_kept), (0, 0)))
        self.tensors[here] = _as_tensor(basis, self.tensors[here], out)
        self.tensors[there] = _as_tensor(onward, self.tensors[there], into)
        self._messages[lower] = kernels.contract(_single(basis), *near, True)

    def _new_directions(
        self, basis: Floats, count: int, weights: Array, near: tuple[Array, Array], far: tuple[Array, Array]
    ) -> Floats:
        """Where the gradient of both tensors together leaves `basis`. They join it with no weight."""

        def sketch(probes: Floats, source: tuple[Array, Array], target: tuple[Array, Array]) -> Floats:
            return kernels.weighted_sum(weights, *target, kernels.contract(_single(probes), *source, False))

        def outside(rows: Floats) -> Floats:
            return rows - rows @ basis.T @ basis

        n_far = far[0].shape[1] * far[1].shape[1]
        if n_far <= 3 * (count + 2):
            gradient = outside(sketch(np.eye(n_far), far, near))
        else:
            rough = outside(sketch(self._generator.standard_normal((count + 2, n_far)), far, near))
            back = sketch(np.linalg.qr(rough.T)[0].T, near, far)
            gradient = outside(sketch(np.linalg.qr(back.T)[0].T, far, near))
        _, strengths, directions = linalg.svd(gradient, full_matrices=False, check_finite=False, lapack_driver="gesvd")
        return directions[: min(count, int(np.count_nonzero(strengths > _NEGLIGIBLE_GRADIENT)))]
