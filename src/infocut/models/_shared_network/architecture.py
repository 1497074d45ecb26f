"""Putting a network together for some data: its sizes, and how it reads each order."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from infocut.data import Array, Ints
from infocut.models._constraints.hints import Hints
from infocut.models._constraints.search import Constraints
from infocut.models._shared_network.arrays import (
    CUBICS,
    HINTS,
    LOG_SCALE,
    N_NUMBERS,
    PAIRS,
    PREDICTION,
    RESIDUAL,
    SCORE,
    SIZE,
    Batch,
    OrderLayout,
    Weights,
)
from infocut.models._shared_network.bins import Bins
from infocut.models._shared_network.coding import Coding
from infocut.models._shared_network.dependence import MOST_ROWS, Dependence
from infocut.models._shared_network.engines import Map
from infocut.models._shared_network.reader import Reader
from infocut.models._shared_network.wiring import Patches, nearest, slots_of
from infocut.runtime import MAX_PAIRED_FEATURES

# Tuned on MNIST, on gray CIFAR-10, on forests of hidden trees with seeds of their own, and on the built-in fields.
_WIDTH, _WIDTH_POWER = 112, 0.25  # hidden units at effort 1, and how they grow with effort
_PATCH = 28  # predecessors read on a grid of bits
_N_OUTPUTS = 32  # for numbers: the bins get what the other components leave
_N_COPIES = 4  # predecessors whose level a feature may repeat exactly
_LABEL_WAVES = 12  # the most inputs that stand for one label
_WAVES, _SUMMED_WAVES = (8, 8, 4, 4), 4  # those for the bin of each of the first numbers in a patch, and in the sum
_N_RESIDUALS = 6  # the first sources, whose residuals are read with their signs
_OWN_SOURCES, _OWN_INPUTS = 4, 12  # on a grid, at least so many also meet a slot's own weights
_N_NEAR = 8  # a predecessor this near needs no search of the data
_GAIN = 2.0  # of the inputs to the running sum

# Bounds on memory and time.
_MOST_OWN_WEIGHTS = 12_000_000  # in each order, if features share a scale
_OFF_GRID_FACTOR = 4  # features that follow no grid lose more by sharing a slot
_SEEN_VALUES = 2**24  # at effort 1, for all that is fitted before training


class Architecture:
    """All but the weights: a `Reader` and an `OrderLayout` for each order, and the weights' `shapes`."""

    def __init__(
        self,
        coding: Coding,
        codes: Array,
        orders: Ints,
        grid: tuple[int, ...],
        periodic: Sequence[bool],
        effort: float,
        each: Map,
        constraints: Constraints | None,
        bins: Bins | None,
    ) -> None:
        """`codes` are those of training rows, in a random order. `bins` are an earlier network's, to keep."""
        self.coding = coding
        n_features = orders.shape[1]
        codes = codes[: 32 + int(_SEEN_VALUES * min(effort, 1) ** 0.5 / n_features)]
        # How often each feature differs between two rows.
        self.unrest = (codes[1:, :-1] != codes[:-1, :-1]).mean(axis=0)
        has_numbers = bool(coding.is_ordered.any())
        constraints = None if has_numbers else constraints
        n_labels = max(map(len, coding.scales))
        depth = 3 if has_numbers else int(np.clip(n_labels - 1, 1, _LABEL_WAVES))
        patches = _patches(coding, codes, orders, grid, periodic, depth)
        size = patches.sources.shape[2]

        n_copies = min(_N_COPIES, size) * (coding.is_shared and n_labels > 2)
        n_others = n_copies + 3 * len(CUBICS) * has_numbers
        self.bins = bins or Bins(coding, codes, patches.sources[..., 0], _N_OUTPUTS - n_others)
        waves = N_NUMBERS + np.arange(np.clip(self.bins.count - 1, 1, _LABEL_WAVES))
        reads = _reads(size, waves, has_numbers, HINTS if constraints else ())
        summed = np.r_[RESIDUAL, SIZE, waves[:_SUMMED_WAVES]] if has_numbers else waves
        # The features with which all orders start are given.
        given = orders[0][: (orders == orders[0]).all(axis=0).argmin()]
        summed = np.r_[summed, PAIRS] if len(given) else summed

        is_regular = coding.is_shared and patches.is_on_grid
        n_own = max(_OWN_SOURCES, _OWN_INPUTS // depth) if is_regular else size
        width = 16 * int(np.clip(round(_WIDTH * effort**_WIDTH_POWER / 16), 3, 1 + n_features))
        n_gates = 16 * round(width / 32)
        readout = 1 + len(reads) + width + n_gates // 2, self.bins.count + n_others
        n_near = 1 + int(np.count_nonzero(reads[:, 0] <= n_own))
        own = [(n_near, width), (1, n_gates), readout, (len(summed), width)]
        most_weights = _MOST_OWN_WEIGHTS if is_regular else _OFF_GRID_FACTOR * _MOST_OWN_WEIGHTS
        most_slots = most_weights // sum(map(math.prod, own)) if coding.is_shared else n_features
        slots = slots_of(grid, n_features // math.prod(grid), most_slots)

        sources, keys = patches.with_own_place()
        self.has_row = np.zeros((keys.max() + 1, N_NUMBERS + len(waves)), bool)
        for column, channel in reads:
            self.has_row[keys[..., column], channel] = True
        key_rows = self.has_row.cumsum().reshape(self.has_row.shape) - 1
        self.patterns = np.unique(patches.patterns)
        patterns = self.patterns.searchsorted(patches.patterns)
        self.shapes = [(int(self.has_row.sum()), width), (1 + width, n_gates), (len(self.patterns), *readout)]
        self.shapes += [(int(slots.max()) + 1, *shape) for shape in own]

        basis = self.bins.waves(len(waves))
        starts = self._starts(codes, slots, n_copies, readout[1])

        def reader(k: int) -> Reader:
            hints = (
                Hints(constraints, orders[k], coding.points.take(coding.levels(codes)[:-1])) if constraints else None
            )
            return Reader(coding, self.bins, codes, patches.sources[k], slots, hints, given)

        self.readers = list(each(reader, range(len(orders))))
        self.layouts = []
        for k, order in enumerate(orders):
            by_place = (each[order] for each in (sources[k], keys[k], patterns[k], slots))
            batch = self.readers[k].batch(codes[: 32 + 2**20 // n_features])
            sums = summed, *_standardisers(batch, basis, summed, slots)
            layout = OrderLayout(order, *by_place, reads, key_rows, basis, *sums, starts, self.bins.count, n_copies)  # type: ignore[call-arg]
            self.layouts.append(layout)

    def zeros(self) -> Weights:
        return Weights(*(np.zeros(shape, np.float32) for shape in self.shapes))

    def _starts(self, codes: Array, slots: Ints, n_copies: int, n_outputs: int) -> Array:
        """The outputs before any training. Components that a feature cannot use get no weight."""
        n_slots = slots.max() + 1
        n_bins = self.bins.count
        bins = self.bins.numbers.take(self.coding.levels(codes[: 32 + 2**22 // len(slots)])[:-1]) % n_bins
        counts = np.bincount((slots[:, None] * n_bins + bins).ravel(), minlength=n_slots * n_bins) + 0.5
        shares = counts.reshape(n_slots, n_bins) / counts.reshape(n_slots, n_bins).sum(axis=1, keepdims=True)
        members = np.unique(slots, return_index=True)[1]
        n_own_bins = np.array(list(map(len, self.bins.shares)))[self.coding.scale_of[members]]
        starts = np.zeros((n_slots, n_outputs), np.float32)
        starts[:, :n_bins] = np.where(np.arange(n_bins) < n_own_bins[:, None], np.log(shares), -1e4)
        starts[:, n_bins : n_bins + n_copies] = -3
        if n_outputs > n_bins + n_copies:
            logits, _, log_scales = np.split(starts[:, n_bins + n_copies :], 3, axis=1)
            logits[:] = np.where(self.coding.is_ordered[members], np.log(1.001 - shares.max(axis=1)), -1e4)[:, None]
            # Components must differ to begin with, or they would stay the same. The last fits normal residuals.
            log_scales[:] = (-0.6, -0.2, -0.24)
        return starts


def _patches(
    coding: Coding, codes: Array, orders: Ints, grid: tuple[int, ...], periodic: Sequence[bool], depth: int
) -> Patches:
    n_features = orders.shape[1]
    channels = n_features // math.prod(grid)
    size = min(max(6, _PATCH * (1 + channels) // (1 + depth)), max(n_features - 1, 1))
    patches = nearest(grid, channels, orders, size, periodic)
    if n_features <= MAX_PAIRED_FEATURES:
        dependence = Dependence(coding.scores.take(coding.levels(codes[:MOST_ROWS])[:-1]))
        patches.follow(dependence, orders, _N_NEAR * channels)
    return patches


def _reads(size: int, waves: Ints, has_numbers: bool, hints: Sequence[int]) -> Ints:
    """Each input's column of the sources, and its channel. Column 0 is the feature itself."""
    if not has_numbers:
        return np.array([*((0, hint) for hint in hints), *itertools.product(range(1, size + 1), waves)])
    reads = [(0, PREDICTION), (0, LOG_SCALE)]
    for rank, n_waves in zip(range(size), (*_WAVES, *[0] * size), strict=False):
        channels = [SCORE, SIZE, *[RESIDUAL] * (rank < _N_RESIDUALS), *waves[:n_waves]]
        reads += [(1 + rank, channel) for channel in channels]
    return np.array(reads)


def _standardisers(batch: Batch, basis: Array, summed: Ints, slots: Ints) -> tuple[Array, Array]:
    """The centres and the gains of the running sum's inputs."""
    centres, variances = [], []
    for channel in summed:
        values = (batch.numbers[channel] if channel < N_NUMBERS else basis[channel - N_NUMBERS][batch.bins])[:-1]
        centres.append(values.mean(axis=1))
        variances.append(values.sum(axis=0).var())
    n_slots = slots.max() + 1
    # Features that rise and fall together would move the running sum too fast.
    gains = _GAIN * np.sqrt(n_slots / np.maximum(variances, len(slots)))
    # A large grid trains on few distinct rows, which a strong running sum would learn by heart.
    return np.array(centres), (gains * n_slots / len(slots)).astype(np.float32)
