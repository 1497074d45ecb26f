"""Sets of sites that constraints tie together. Each has p(x) = f(x) times the product of its sites' `weights`.

`factors` gives the mean of f over the sites outside each mask, which is what their marginal needs. Codes have shape
(sites, samples), and masks (masks, sites).
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from infocut.data import Array, Bools, Floats, Ints, distinct_rows
from infocut.models._born.sites import draw_levels

_N_SCALINGS = 12


@dataclass(frozen=True)
class ParityBlock:
    """Bits that are uniform given their syndrome. The last checks are noisy, and `noise` is a table of their failures.

    A region sees the sums of checks that lie within it. For m of them, f is 2 ** m times their syndrome's chance.
    """

    sites: Ints
    weights: Floats
    # Shape (2, sites): the codes of 0 and of 1.
    levels: Ints
    checks: Array
    parities: Array
    noise: Floats

    @classmethod
    def fit(
        cls, sites: Ints, codes: Array, n_levels: int, checks: Array, parities: Array, n_noisy: int
    ) -> "ParityBlock":
        levels = np.array([codes.min(axis=1), codes.max(axis=1)], np.int64)
        weights = np.eye(n_levels)[levels].mean(axis=0)
        block = cls(sites, weights, levels, checks, parities, np.zeros(2**n_noisy))
        patterns = block._patterns()[len(checks) - n_noisy :]
        failed = block._syndromes(codes)[len(checks) - n_noisy :]
        rates = failed.mean(axis=1, keepdims=True)
        # The counts are drawn towards checks that fail independently.
        prior = np.where(patterns, rates, 1 - rates).prod(axis=0) * 2**n_noisy
        counts = np.bincount(2 ** np.arange(n_noisy) @ failed, minlength=2**n_noisy) + prior
        block.noise[:] = counts / counts.sum()
        return block

    def log_factors(self, codes: Array, masks: Bools) -> Floats:
        from infocut.models._constraints.elimination import null_space, product

        syndromes = self._syndromes(codes)
        firsts, kinds = distinct_rows(syndromes.T)
        cases = np.hstack([self._patterns(), syndromes[:, firsts]])
        logs = []
        for mask in masks:
            sums = null_space(self.checks[:, ~mask])
            seen = distinct_rows(product(sums, cases).T)[1] if len(sums) else np.zeros(cases.shape[1], np.int64)
            chances = np.bincount(seen[: len(self.noise)], self.noise, len(seen))[seen[len(self.noise) :]]
            with np.errstate(divide="ignore"):
                logs.append(len(sums) * np.log(2) + np.log(chances))
        return np.array(logs)[:, kinds]

    def draw(self, n_samples: int, generator: np.random.Generator) -> Array:
        from infocut.models._constraints.elimination import eliminate, product

        n_sites = len(self.sites)
        syndromes = self._patterns()[:, generator.choice(len(self.noise), n_samples, p=self.noise)]
        # Each equation has the bits and then the checks' parities, and is solved for its pivot.
        equations = np.hstack([self.checks, np.eye(len(self.checks), dtype=np.uint8)])
        values = np.vstack(
            [generator.integers(2, size=(n_sites, n_samples), dtype=np.uint8), syndromes ^ self.parities[:, None]]
        )
        for site, row in reversed(list(enumerate(eliminate(equations, np.arange(n_sites))))):
            if row >= 0:
                values[site] ^= product(equations[row : row + 1], values)[0]
        return np.where(values[:n_sites], self.levels[1, :, None], self.levels[0, :, None])

    def _syndromes(self, codes: Array) -> Array:
        from infocut.models._constraints.elimination import product

        bits = np.ascontiguousarray(codes == self.levels[1, :, None]).view(np.uint8)
        return product(self.checks, bits) ^ self.parities[:, None]

    def _patterns(self) -> Array:
        """The syndrome of each entry of `noise`, as columns."""
        n_noisy = len(self.noise).bit_length() - 1
        failed = np.arange(len(self.noise)) >> np.arange(n_noisy)[:, None] & 1
        return np.pad(failed.astype(np.uint8), [(len(self.checks) - n_noisy, 0), (0, 0)])


@dataclass(frozen=True)
class TotalBlock:
    """Independent sites, given that their `steps` add up to the `total` (Chen, Dempster and Liu, 1994).

    f is the chance that the sites outside a region make up the rest, over the chance that all make up the total.
    """

    sites: Ints
    weights: Floats
    # Shape (sites, levels): whole numbers from 0.
    steps: Ints
    total: int

    @classmethod
    def fit(cls, sites: Ints, codes: Array, frequencies: Floats, steps: Ints) -> "TotalBlock":
        """By iterative scaling, towards the frequency of each site's levels."""
        total = int(np.median(np.take_along_axis(steps, codes, axis=1).sum(axis=0)))
        block = cls(sites, frequencies.copy(), steps, total)
        for _ in range(_N_SCALINGS):
            later = block._later()
            earlier = np.ones(1)
            for site, own in enumerate(block.weights):
                rest = block._completing(later[site + 1], steps[site, :, None] + np.arange(len(earlier))) @ earlier
                own[:] = frequencies[site] * (rest > 0) / (rest + 1e-300)
                own /= own.sum()
                earlier = block._with(earlier, site)
        return block

    def log_factors(self, codes: Array, masks: Bools) -> Floats:
        sums = np.rint(masks.astype(float) @ np.take_along_axis(self.steps, codes, axis=1)).astype(np.int64)
        rests = (reduce(self._with, np.flatnonzero(~mask).tolist(), np.ones(1)) for mask in masks)
        chances = np.array(list(map(self._completing, rests, sums)))
        with np.errstate(divide="ignore"):
            return np.log(chances) - np.log(self._later()[0][self.total])

    def draw(self, n_samples: int, generator: np.random.Generator) -> Array:
        codes = np.empty((len(self.sites), n_samples), np.int64)
        sums = np.zeros(n_samples, np.int64)
        for site, later in enumerate(self._later()[1:]):
            odds = self.weights[site] * self._completing(later, sums[:, None] + self.steps[site])
            codes[site] = draw_levels(odds, generator)
            sums += self.steps[site, codes[site]]
        return codes

    def _with(self, chances: Floats, site: int) -> Floats:
        """The distribution of a sum, up to the total, after one more site."""
        return np.convolve(chances, np.bincount(self.steps[site], self.weights[site]))[: self.total + 1]

    def _later(self) -> list[Floats]:
        """That of the sum of the sites from each one on."""
        chances = [np.ones(1)]
        for site in reversed(range(len(self.sites))):
            chances.append(self._with(chances[-1], site))
        return chances[::-1]

    def _completing(self, chances: Floats, sums: Ints) -> Floats:
        """The chance of what each sum lacks of the total."""
        return np.pad(chances, 1).take(self.total - sums + 1, mode="clip")
