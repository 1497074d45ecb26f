"""Which model to believe at each length of context."""

import numpy as np

from infocut.data import Floats, Ints
from infocut.numerics.gains import is_clear_gain

# A model takes over only if it leads by this many standard errors, and then gives way only if it trails by as many. A
# change of model that noise decides would put the two models' difference into the MI, once for every symbol.
_LEAD = 2.0


def context_edges(longest: int) -> Ints:
    """0, 1, 2, 3, 4, 6, 8, 12, and so on to `longest`."""
    powers = 2 ** np.arange(longest.bit_length())
    return np.unique(np.minimum(np.r_[0, powers, 3 * powers, longest], longest))


def choose(sums: Floats) -> Ints:
    """A model for each range of context, from held-out ln p of shape (models, ranges, blocks). Ties go to the first."""
    n_models, n_ranges, _ = sums.shape
    choices = np.zeros(n_ranges, np.int64)
    for _ in range(n_models):
        gains = sums - sums[choices, np.arange(n_ranges)]
        running = np.cumsum(np.pad(gains.sum(axis=2), ((0, 0), (1, 0))), axis=1)
        spans = np.triu(running[:, None, :] - running[:, :, None])
        model, low, high = np.unravel_index(spans.argmax(), spans.shape)
        if not _is_clear(gains[model, low:high].sum(axis=0)):
            break
        choices[low : high if _is_clear(-gains[model, high:].sum(axis=0)) else None] = model
    return choices


def _is_clear(by_block: Floats) -> bool:
    return is_clear_gain(by_block[by_block != 0], _LEAD)
