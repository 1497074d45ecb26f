"""The one scale that all features of a grid share, on which models' likelihoods can be compared."""

from dataclasses import dataclass

import numpy as np

from infocut.data import Array, Floats, has_few_levels, level_of

_MOST_LEVELS, _VALUES_SEEN = 1024, 2**22


@dataclass(frozen=True)
class Scale:
    # Rising. There are none for continuous values.
    levels: Floats
    is_ordered: bool

    @classmethod
    def of(cls, samples: Array, labels: bool | None = None) -> "Scale":
        """Values have levels if they repeat. Whole numbers in order also get the levels between those seen."""
        step = 1 + _VALUES_SEEN // samples[0].size
        levels = np.unique(samples[:step])
        for start in range(step, len(samples), step):
            if len(levels) > _MOST_LEVELS and not labels:
                break
            block = samples[start : start + step].ravel()
            levels = np.union1d(levels, np.flatnonzero(np.bincount(block)) if block.dtype == np.uint8 else block)
        levels = levels.astype(np.float64)
        is_whole = not (levels % 1).any()
        if not labels and len(levels) > min(_MOST_LEVELS, samples.size / (2 if is_whole else 8)):
            return cls(np.zeros(0), True)
        if labels is None and is_whole and not has_few_levels(len(levels), samples.size):
            labels = looks_unordered(samples[:step].reshape(-1, samples[0].size).T, levels)
        is_ordered = not has_few_levels(len(levels), samples.size) if labels is None else not labels
        if is_ordered and is_whole and np.ptp(levels) < 2 * len(levels):
            levels = np.arange(levels[0], levels[-1] + 1)
        return cls(levels, is_ordered)

    def codes(self, samples: Array) -> Array:
        """Shape (n, features): the place of the nearest level."""
        return level_of((self.levels[1:] + self.levels[:-1]) / 2, np.reshape(samples, (len(samples), -1)))

    def values(self, codes: Array) -> Floats:
        return self.levels[codes]


def looks_unordered(columns: Array, scale: Floats) -> bool:
    """Next to an intensity of 100 lies much what lies next to 101. Token 100 says nothing of token 101."""
    codes = np.searchsorted(scale, columns[:, : 2**21 // len(columns)])
    here, counts = codes[:-1].ravel(), np.bincount(codes[:-1].ravel(), minlength=len(scale))
    following = ((np.cumsum(counts) - counts / 2) / counts.sum() - 0.5)[codes[1:].ravel()]
    seen = counts > 0
    means, noise = np.bincount(here, following, len(scale))[seen] / counts[seen], following.var() / counts[seen]
    signal = np.average((means - following.mean()) ** 2 - noise, weights=counts[seen])
    pair_noise = noise[1:] + noise[:-1]
    roughness = np.average(np.diff(means) ** 2 - pair_noise, weights=1 / pair_noise)
    return bool(signal > 2 * np.average(noise, weights=counts[seen]) and roughness > 0.5 * signal)
