"""`ConstrainedSites`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from infocut.data import Array, Bools, Floats, distinct_rows
from infocut.models._born.sites import draw_levels
from infocut.models._constraints.blocks import ParityBlock, TotalBlock
from infocut.models._constraints.search import Constraints
from infocut.models._scale import Scale
from infocut.runtime import Seed

# A block's table of failures has 2 to the power of the first. A site adds at most the second to a total.
_MOST_NOISY_CHECKS, _MOST_STEP = 10, 128
_RANKED_ROWS = 512

Block = ParityBlock | TotalBlock


@dataclass
class ConstrainedSites:
    """A `MarginalModel` of sites that are independent but for their constraints.

    Those form blocks, of which it keeps the most telling that share no site. For the shots of a stabiliser state it is
    exact: a region's entropy is ln 2 times its size less the number of independent parities within it.
    """

    constraints: Constraints

    def fit(self, samples: Array, *, rng: Seed = 0) -> Self:
        self._shape = samples.shape[1:]
        self._scale = Scale.of(samples, True)
        codes = self._scale.codes(samples).T
        n_levels = len(self._scale.levels)
        # No sample is impossible: a level may be new at its site, and a block's constraints may be off.
        self._slack = 0.5 / len(samples)
        self._weights = np.array([np.bincount(own, minlength=n_levels) for own in codes]) / len(samples)
        some = codes[:, :_RANKED_ROWS]
        candidates: list[Block] = [*self._parity_blocks(codes), *self._total_blocks(some)]
        self._blocks: list[Block] = []
        is_taken = np.zeros(len(codes), bool)
        for block in sorted(candidates, key=lambda own: -self._gain(own, some[own.sites])):
            if not is_taken[block.sites].any():
                self._blocks.append(block)
                self._weights[block.sites] = block.weights
                is_taken[block.sites] = True
        return self

    def log_marginals(self, samples: Array, masks: Bools) -> Floats:
        codes = self._scale.codes(samples).T
        logs = masks.astype(float) @ self._log_weights(self._weights, codes)
        for block in self._blocks:
            own = masks[:, block.sites]
            firsts, kinds = distinct_rows(own)
            logs += self._log_factors(block, codes[block.sites], own[firsts])[kinds]
        return logs

    def sample(self, n_samples: int, *, rng: Seed = 0) -> Array:
        generator = np.random.default_rng(rng)
        codes = np.array([draw_levels(np.tile(own, (n_samples, 1)), generator) for own in self._weights])
        for block in self._blocks:
            codes[block.sites] = block.draw(n_samples, generator)
        return self._scale.values(codes.T).reshape(-1, *self._shape)

    def _log_weights(self, weights: Floats, codes: Array) -> Floats:
        return np.take_along_axis(np.log(np.where(weights > 0, weights, self._slack)), codes, axis=1)

    def _log_factors(self, block: Block, codes: Array, masks: Bools) -> Floats:
        return np.logaddexp(block.log_factors(codes, masks) + np.log1p(-self._slack), np.log(self._slack))

    def _gain(self, block: Block, codes: Array) -> float:
        """In likelihood, over independent sites."""
        logs = self._log_weights(block.weights, codes) - self._log_weights(self._weights[block.sites], codes)
        return float((logs.sum(axis=0) + self._log_factors(block, codes, np.ones((1, len(codes)), bool))).mean())

    def _parity_blocks(self, codes: Array) -> Iterator[ParityBlock]:
        found = self.constraints
        members = sparse.csr_array(found.checks)
        labels = connected_components(sparse.block_array([[None, members], [members.T, None]]))[1][: len(found.checks)]
        for label in np.unique(labels):
            own = np.flatnonzero(labels == label)
            n_exact = int(np.count_nonzero(found.failures[own] == 0))
            own = own[: n_exact + _MOST_NOISY_CHECKS]
            sites = np.flatnonzero(found.checks[own].any(axis=0))
            checks = found.checks[np.ix_(own, sites)]
            yield ParityBlock.fit(
                sites, codes[sites], self._weights.shape[1], checks, found.parities[own], len(own) - n_exact
            )

    def _total_blocks(self, codes: Array) -> Iterator[TotalBlock]:
        for coefficients in self.constraints.totals:
            sites = np.flatnonzero(coefficients)
            terms = np.outer(coefficients[sites], self._scale.levels)
            terms -= terms.min(axis=1, keepdims=True)
            steps = terms / np.abs(np.diff(terms)).min()
            if steps.max() <= _MOST_STEP and np.allclose(steps, steps.round(), atol=1e-3):
                yield TotalBlock.fit(sites, codes[sites], self._weights[sites], steps.round().astype(np.int64))
