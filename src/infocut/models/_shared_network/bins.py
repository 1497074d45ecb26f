"""The coarse bins that group a scale's levels. The network can give each any probability."""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from infocut.data import Array, Bools, Floats, Ints, transposed
from infocut.models._shared_network.coding import POOLED_VALUES, Coding, as_table
from infocut.runtime.jit import kernel

# Every feature has as many outputs as the one with most, so a wide table's columns keep fewer labels.
_MOST_LABELS, _LEAST_LABELS, _TABLE_LABELS = 256, 32, 2**17
_LEAST_BINS = 6
# Bins start as up to this many cells, and their partners' values are told apart in as many.
_MOST_CELLS = 256
# Among merges that lose about as much information, these favour those of rare cells, and more so with few rows.
_EVENNESS, _EVENNESS_ROWS = 0.003, 100


class Bins:
    """Bins are numbered through all scales, with `count` numbers for each. Tables are indexed as the coding's are.

    Attributes
    ----------
    numbers, within : each level's bin, and its probability given that bin
    shares : for each scale, how often each of its bins is met
    merged_share : the largest share of a scale's values that are labels without a bin of their own
    """

    def __init__(self, coding: Coding, codes: Array, partners: Ints, n_bins: int) -> None:
        """`codes` are some rows', and each row of `partners` has a feature that each one depends on."""
        columns = transposed(codes[: 32 + POOLED_VALUES // partners.shape[1]] if coding.is_shared else codes)
        bins, within = [], []
        self.shares: list[Floats] = []
        self.merged_share = 0.0
        most_labels = int(np.clip(_TABLE_LABELS // len(coding.scales), _LEAST_LABELS, _MOST_LABELS))
        for index, scale in enumerate(coding.scales):
            members = np.flatnonzero(coding.scale_of == index)
            column = columns[members].ravel()
            counts = np.bincount(column, minlength=len(scale))
            if scale.is_ordered:
                others = [columns[each].ravel() for each in partners[:, members]]
                own = _informative_bins(column, others, len(scale), n_bins)
            else:
                own = _label_bins(counts, most_labels)
            bins.append(own)
            within.append(_shares_within(counts, own))
            self.shares.append(np.bincount(own, counts) / len(column))
            if not scale.is_ordered and len(scale) > most_labels:
                self.merged_share = max(self.merged_share, self.shares[-1][-1])
        self.count = max(map(len, self.shares))
        numbered = [index * self.count + own for index, own in enumerate(bins)]
        self.numbers = np.concatenate([*numbered, [len(bins) * self.count]], dtype=np.int32)
        self.within = as_table(within)

    def waves(self, n_waves: int) -> Array:
        """Shape (waves, numbered bins): standardised cosines, which span the indicators of a few bins."""
        table = np.zeros((n_waves, len(self.shares) * self.count + 1), np.float32)
        for index, shares in enumerate(self.shares):
            n = len(shares)
            waves = np.cos(np.outer(np.arange(1, min(n_waves + 1, n)), np.arange(n) + 0.5) * math.pi / n)
            waves -= (waves @ shares)[:, None]
            waves /= np.sqrt(waves**2 @ shares + 1e-3)[:, None]
            table[: len(waves), index * self.count :][:, :n] = waves
        return table


def _label_bins(counts: Ints, most: int) -> Ints:
    """Each label is a bin, but the rarest of very many share one."""
    if len(counts) <= most:
        return np.arange(len(counts))
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most - 1)


def _even_bins(counts: Ints, n_bins: int) -> Ints:
    """Runs of levels with about equal counts. A level that would fill a bin has one to itself."""
    if len(counts) <= n_bins:
        return np.arange(len(counts))
    is_spike = counts > counts.sum() / n_bins
    rest = np.where(is_spike, 0, counts) + 1e-9
    slices = ((rest.cumsum() - rest / 2) / rest.sum() * (n_bins - is_spike.sum())).astype(int)
    return np.r_[0, np.cumsum((np.diff(slices) > 0) | is_spike[1:] | is_spike[:-1])]


def _informative_bins(codes: Ints, partners: list[Ints], n_levels: int, n_bins: int) -> Ints:
    """Runs of levels that keep most of the MI between a value and its partners, so that edges fall on steps."""
    n = len(codes)
    cells = _even_bins(np.bincount(codes, minlength=n_levels), int(np.clip(1.5 * math.sqrt(n), n_bins, _MOST_CELLS)))
    n_cells = int(cells[-1]) + 1
    tables = []
    for other in partners:
        groups = _even_bins(np.bincount(other), int(np.clip(math.sqrt(n) / 5, 4, _MOST_CELLS)))
        n_groups = int(groups[-1]) + 1
        tables.append(
            np.bincount(cells[codes] * n_groups + groups[other], minlength=n_cells * n_groups).reshape(n_cells, -1)
        )
    starts = _merge_adjacent(np.hstack(tables).astype(np.float64), _LEAST_BINS, n_bins, _EVENNESS + _EVENNESS_ROWS / n)
    return (starts.cumsum() - 1)[cells]


@kernel()
def _merge_adjacent(table: Floats, least: int, most: int, evenness: float) -> Bools:
    """Which rows of counts start a bin, after merging again and again the two adjacent ones that lose least MI.

    This is the agglomerative information bottleneck (Slonim and Tishby, 1999). From `most` bins down to `least`, it
    goes on only while the loss could be chance.
    """

    def loss(first: int, second: int, extra: float) -> float:
        total = 0.0
        for k in range(table.shape[1]):
            total -= _mixing(table[first, k], table[second, k])
        return total + (1 + extra) * _mixing(table[first].sum(), table[second].sum())

    starts = list(range(len(table)))
    losses = [loss(i, i + 1, evenness) for i in range(len(table) - 1)]
    # Half of a chi-squared, three deviations above its mean.
    n_free = np.count_nonzero(table.sum(axis=0))
    chance = (n_free + 3 * math.sqrt(2 * n_free)) / 2
    while len(starts) > least:
        i = losses.index(min(losses))
        if len(starts) <= most:
            plain = [loss(starts[k], starts[k + 1], 0.0) for k in range(len(losses))]
            if min(plain) > chance:
                break
            i = plain.index(min(plain))
        table[starts[i]] += table[starts.pop(i + 1)]
        losses.pop(i)
        for near in range(max(i - 1, 0), min(i + 1, len(losses))):
            losses[near] = loss(starts[near], starts[near + 1], evenness)
    is_start = np.zeros(len(table), np.bool_)
    for start in starts:
        is_start[start] = True
    return is_start


@kernel()
def _mixing(one: float, other: float) -> float:
    """The entropy of which of two counts a case belongs to, summed over the cases."""
    return one * math.log1p(other / one) + other * math.log1p(one / other) if one and other else 0.0


def _shares_within(counts: Ints, bins: Ints) -> Floats:
    """Each level's probability given its bin. Counts are smoothed, except where they stand out."""
    smooth = uniform_filter1d(counts.astype(np.float64), 1 + 2 * (len(counts) // 64))
    weights = np.where(np.abs(counts - smooth) > 4 * np.sqrt(np.abs(smooth) + 1), counts, smooth) + 8 / len(counts)
    return weights / np.bincount(bins, weights)[bins]
