"""Encoded rows made ready for a network: the links among the features, and the functions that each enters through."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.models import Bases, fill_at_random, plain_bases
from infocut.networks._encoding import Encoding

if TYPE_CHECKING:
    from infocut.networks._links.links import Links

# For each real feature, by default. Tuned on 8x8 crops of MNIST, against 3 and 10.
N_FUNCTIONS = 6
# Real values are linked in this many groups. A basis comes from this many neighbours together, and from the
# strongest alone in finer groups.
_N_GROUPS, _N_NEIGHBOURS, _N_FINE_GROUPS = 4, 3, 12
# Functions that neighbours ask for with less than this weight give way to polynomials, which fall off at this rate.
_POLYNOMIAL_WEIGHT, _POLYNOMIAL_DECAY = 0.004, 0.5


@dataclass(frozen=True)
class Sites:
    """`codes` have shape (features, samples), are in random order, and may have gaps."""

    encoding: Encoding
    codes: Array
    n_functions: int
    seed: int

    @cached_property
    def filled(self) -> Array:
        return fill_at_random(self.codes, np.random.default_rng(self.seed))

    @cached_property
    def grouped(self) -> Array:
        """With the many bins of each real value joined into a few."""
        grouped = self.filled.copy() if self.encoding.spreads else self.filled
        for j in self.encoding._real:
            grouped[j] = _in_groups(grouped[j], min(_N_GROUPS, self.dimensions[j]))
        return grouped

    @cached_property
    def dimensions(self) -> Ints:
        return self.encoding._dimensions(self.n_functions)

    @cached_property
    def links(self) -> "Links":
        from infocut.networks._links.links import find_links

        return replace(find_links(self.grouped, self.grouped.max(axis=1) + np.int64(1)), levels=self.dimensions)

    @cached_property
    def bases(self) -> Bases:
        bases = plain_bases(self.dimensions)
        for j in self.encoding._real:
            weights = self.links.weights[[j]].toarray()[0]
            strongest = np.argsort(-weights, kind="stable")[: min(_N_NEIGHBOURS, np.count_nonzero(weights))]
            contexts = [np.zeros(self.codes.shape[1], np.int64)]
            for other in strongest:
                contexts[0] = _N_GROUPS * contexts[0] + _in_groups(self.filled[other], _N_GROUPS)
            contexts += [_in_groups(self.filled[other], _N_FINE_GROUPS) for other in strongest[:1]]
            feature = self.encoding.features[j]
            masses = np.diff(self.encoding.spreads[feature.spread or 0].bounds(feature.edges))
            bases[j] = _basis(self.filled[j], masses, contexts, self.dimensions[j])
        return bases


def _in_groups(codes: Array, n_groups: int) -> Array:
    """Runs of levels with equal counts. A level that holds more than its share leaves the rest to the others."""
    counts = np.bincount(codes)
    groups, group, taken, left = np.zeros(len(counts), np.int16), 0, 0, len(codes)
    for level, count in enumerate(counts.tolist()):
        if taken and group < n_groups - 1 and taken + count / 2 > left / (n_groups - group):
            group, taken, left = group + 1, 0, left - taken
        groups[level], taken = group, taken + count
    return groups[codes]


def _basis(codes: Array, masses: Floats, contexts: list[Array], size: int) -> Floats:
    """The root of the feature's own distribution, and then the leading Schmidt vectors of sqrt p(bin, context)."""
    chances = (np.bincount(codes, minlength=len(masses)) + len(masses) * masses) / (len(codes) + len(masses))
    middles = 2 * chances.cumsum() - chances - 1
    polynomials = np.linalg.qr(np.sqrt(chances)[:, None] * np.polynomial.legendre.legvander(middles, size - 1))[0]
    parts = [polynomials * np.sqrt(_POLYNOMIAL_WEIGHT * _POLYNOMIAL_DECAY ** np.arange(size))]
    for context in contexts:
        counts = np.bincount(context * np.int64(len(masses)) + codes, minlength=len(masses) * (context.max() + 1))
        parts.append(np.sqrt(counts.reshape(-1, len(masses)).T / len(codes) / len(contexts)))
    root, wanted = np.sqrt(chances)[:, None], np.hstack(parts)
    others = np.linalg.svd(wanted - root @ (root.T @ wanted), full_matrices=False)[0]
    return np.hstack([root, others[:, : size - 1]])
