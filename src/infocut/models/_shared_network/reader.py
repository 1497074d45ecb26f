"""What the network reads of a batch, in one order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from infocut.data import Array, Ints
from infocut.models._constraints.hints import Hints
from infocut.models._shared_network.arrays import HINTS, N_NUMBERS, PAIRS, Batch
from infocut.models._shared_network.bins import Bins
from infocut.models._shared_network.coding import Coding

_RIDGE = 0.1  # on sums of squares of standard scores
_MOST_RESIDUAL = 6
# As shares of the mean size of a residual: the least scale, and what is added to a size before its log is taken.
_LEAST_SCALE, _SIZE_SHIFT = 0.05, 0.1

# As a share of the usual spread: what is added to a feature's own, so that one that seldom varies stays small.
_SPREAD_SHIFT, _MOST_PRODUCT = 0.3, 4


@dataclass(frozen=True)
class Pairs:
    """Products of neighbours' standard scores, for the running sum.

    A hidden class often shows only in which neighbours agree, and a sum of single values cannot read that from a thin
    shell. What it missed there would pass for MI beyond the shell.
    """

    # Shape (pairs, features).
    sources: Ints
    means: Array
    gains: Array

    @classmethod
    def of(cls, scores: Array, sources: Ints, features: Ints) -> "Pairs":
        """For those `features`. The last row of `scores` is that of an absent source."""
        spreads = scores.std(axis=1)
        gains = np.zeros_like(spreads)
        gains[features] = 1 / (spreads[features] + _SPREAD_SHIFT * spreads.mean() + 1e-9)
        return cls(sources.T[: len(PAIRS)], scores.mean(axis=1, keepdims=True), gains[:, None])

    def products(self, coding: Coding, levels: Array, some: slice) -> Array:
        """Shape (pairs, features, rows)."""
        features = np.arange(self.sources.shape[1])[some]
        own, others = (
            (coding.scores.take(levels[each]) - self.means[each]) * self.gains[each]
            for each in (features, self.sources[:, features])
        )
        return (own * others).clip(-_MOST_PRODUCT, _MOST_PRODUCT)


class Reader:
    """Sets each number against a linear prediction from its patch, in units of how large the patch's residuals are.

    With z the scores, and w falling with the rank in the patch, feature j has::

        prediction = a_j + sum over the patch of b_ji z_i        residual r_j = z_j - prediction
        scale      = c_j + d_j sum over the patch of w_i |r_i|   precision = 1 / scale

    Neighbours are so alike in a photograph, and its contrast so uneven, that gradient steps on the values themselves
    converge slowly.
    """

    _hints: Hints | None = None
    _pairs: Pairs | None = None

    def __init__(
        self, coding: Coding, bins: Bins, codes: Array, sources: Ints, slots: Ints, hints: Hints | None, paired: Ints
    ) -> None:
        """`codes` are those of some training rows. The features of a slot share their regressions."""
        self._coding = coding
        self._bins = bins
        self._hints = hints
        if len(paired):
            self._pairs = Pairs.of(coding.scores.take(coding.levels(codes)), sources, paired)
        self._has_numbers = bool(coding.is_ordered.any())
        if self._has_numbers:
            scores = coding.scores.take(coding.levels(codes))
            self._means = _column(_slot_means(scores[:-1], slots), 0)
            scores -= self._means
            self._sources = sources
            self._slopes = _regress(scores, sources, slots)
            scores -= _sparse(self._slopes, sources) @ scores
            self._fit_scales(np.abs(scores, out=scores), sources, slots)

    def _fit_scales(self, sizes: Array, sources: Ints, slots: Ints) -> None:
        coding = self._coding
        usual = _slot_means(sizes[:-1], slots)
        # A pixel that is seldom lit has small residuals on average, but large ones when it is lit.
        units = np.full_like(usual, usual.mean()) if coding.is_shared else usual
        steps = np.array([np.ptp(each.scores) / len(each) for each in coding.scales])[coding.scale_of]
        least = np.maximum(_LEAST_SCALE * units, steps / 2) + 1e-6
        self._units = _column(np.maximum(units, least), 1)
        weights = (sources < len(slots)) / np.arange(1.5, 1 + sources.shape[1]) / self._units[sources, 0]
        around = (_sparse(weights, sources) @ sizes)[:-1]
        centres = _slot_means(around, slots)
        around -= centres[:, None].astype(np.float32)
        slopes = _slot_means(around * sizes[:-1], slots) / (_slot_means(around**2, slots) + 1e-9)
        slopes = slopes.clip(0, usual / (centres + 1e-9))
        self._scale_slopes = weights * slopes[:, None]
        self._floors = _column(np.maximum(usual - slopes * centres, least), 1)

    @cached_property
    def _matrices(self) -> tuple[csr_array, csr_array]:
        return _sparse(self._slopes, self._sources), _sparse(self._scale_slopes, self._sources)

    def batch(self, codes: Array) -> Batch:
        return self.open_batch(codes)[0]

    def open_batch(self, codes: Array) -> tuple[Batch, Array]:
        """Also the room in which `refresh` keeps each centred score and the size of each residual."""
        levels = self._coding.levels(codes)
        n_channels = N_NUMBERS + len(PAIRS) if self._pairs else N_NUMBERS * bool(self._has_numbers or self._hints)
        numbers = np.zeros((n_channels, *levels.shape), np.float32)
        stretches = np.empty((3 * self._has_numbers, *levels.shape), np.float32)
        room = np.empty((2 * self._has_numbers, *levels.shape), np.float32)
        batch = Batch(levels, np.empty_like(levels), np.empty(levels.shape, np.float32), numbers, stretches)
        self.refresh(batch, room, slice(None))
        numbers[:, -1] = 0
        # An absent source offers the lowest level to copy.
        levels[-1] = 0
        return batch, room

    def refresh(self, batch: Batch, room: Array, some: slice) -> None:
        """Work out what follows from the levels of some features."""
        coding = self._coding
        levels = batch.levels[some]
        batch.bins[some] = self._bins.numbers.take(levels)
        batch.within[some] = self._bins.within.take(levels)
        if self._hints:
            hints = batch.numbers[HINTS.start : HINTS.stop, :-1]
            hints[:, some] = self._hints.of(coding.points.take(batch.levels[:-1]), some)
        if self._pairs:
            products = self._pairs.products(coding, batch.levels, some)
            batch.numbers[PAIRS.start :, :-1][: len(products), some] = products
        if not self._has_numbers:
            return
        scores, predictions, precisions, log_scales, residuals, log_sizes = batch.numbers[:N_NUMBERS, some]
        centred, sizes = room
        slopes, scale_slopes = self._matrices
        coding.scores.take(levels, out=scores)
        np.subtract(scores, self._means[some], out=centred[some])
        predictions[:] = slopes[some] @ centred + self._means[some]
        np.subtract(scores, predictions, out=residuals)
        np.abs(residuals, out=sizes[some])
        np.reciprocal(scale_slopes[some] @ sizes + self._floors[some], out=precisions)
        log_scales[:] = -np.log(precisions * self._units[some])
        # The last term centres the logs of normal residuals.
        log_sizes[:] = np.log(sizes[some] / self._units[some] + _SIZE_SHIFT) + 0.3
        np.clip(residuals * precisions, -_MOST_RESIDUAL, _MOST_RESIDUAL, out=residuals)
        stretches = batch.stretches[:, some]
        for stretch, table in zip(stretches, (coding.lower, coding.upper, coding.widths), strict=True):
            table.take(levels, out=stretch)
        stretches[:2] -= predictions
        stretches *= precisions


def _column(values: Array, absent: float) -> Array:
    return np.append(values, absent).astype(np.float32)[:, None]


def _slot_means(values: Array, slots: Ints) -> Array:
    """For each feature, the mean over the rows and over all features of its slot."""
    return (np.bincount(slots, values.mean(axis=1, dtype=np.float64)) / np.bincount(slots))[slots]


def _sparse(weights: Array, sources: Ints) -> csr_array:
    """The matrix that sums each feature's sources with these weights."""
    n_features, size = sources.shape
    starts = (np.minimum(np.arange(n_features + 2), n_features) * size).astype(np.int32)
    return csr_array((weights.astype(np.float32).ravel(), sources.ravel(), starts), (n_features + 1,) * 2)


def _regress(scores: Array, sources: Ints, slots: Ints) -> Array:
    """The slopes of each feature on its sources."""
    n_features, size = sources.shape
    products = np.zeros((slots.max() + 1, size + 1, size + 1))
    for some in np.array_split(np.arange(n_features), min(n_features, 1 + scores.size // 2**15)):
        both = scores[np.column_stack([sources[some], some])]
        own, members = np.unique(slots[some], return_inverse=True)
        sums = (members == np.arange(len(own))[:, None]).astype(np.float32)
        products[own] += np.tensordot(sums, both @ both.transpose(0, 2, 1), 1)
    # The second term covers the rounding of float32 sums.
    gram = products[:, :-1, :-1] + (_RIDGE + 1e-5 * products[:, :-1, :-1]) * np.eye(size)
    return np.linalg.solve(gram, products[:, :-1, -1:])[slots, :, 0]
