"""Which earlier features each one reads: its neighbours on the grid, or those that the data show to matter."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infocut.data import Array, Ints
from infocut.models._shared_network.dependence import Dependence

# A feature is off the grid if more than this share of what predicts it lies past its nearest few predecessors. All
# features are searched only if, in a probe, such ones hold this share of the dependence.
_FAR_SHARE, _OFF_GRID_SHARE, _N_PROBED = 0.2, 0.1, 64


@dataclass
class Patches:
    """The first axis of each array is the order, and the second the feature."""

    # The predecessors read, the most telling first. Feature number `n_features` stands for one that is absent.
    sources: Array
    # What weights each source meets: those of its place relative to the feature, or of its rank among the data's picks.
    keys: Array
    # A bit for each adjacent feature: whether it is a predecessor.
    patterns: Array
    # The keys of the data's picks start here, whatever the orders are.
    n_grid_keys: int
    is_on_grid: bool = True

    def with_own_place(self) -> tuple[Array, Array]:
        """The sources and the keys, after a first column for the feature itself."""
        own = np.broadcast_to(np.arange(self.sources.shape[1], dtype=np.int32)[:, None], self.sources[..., :1].shape)
        return np.concatenate([own, self.sources], axis=2), np.pad(self.keys + 1, [(0, 0), (0, 0), (1, 0)])

    def follow(self, dependence: Dependence, orders: Ints, n_near: int) -> None:
        """Put first the predecessors that the data pick, for each feature whose `n_near` nearest do not serve."""
        features = np.arange(orders.shape[1])

        def off_grid(some: Ints) -> tuple[Ints, Array, Array]:
            picks, gains = dependence.predictors(some, orders)
            is_far = (picks[..., None] != self.sources[:, some, None, :n_near]).all(axis=-1)
            return picks, gains, (gains * is_far).sum(axis=-1) > _FAR_SHARE * gains.sum(axis=-1)

        if len(features) > 4 * _N_PROBED:
            probe = np.random.default_rng(0).choice(features, _N_PROBED, replace=False)
            _, gains, is_off = off_grid(probe)
            if gains[is_off].sum() <= _OFF_GRID_SHARE * gains.sum():
                return
        for some in np.array_split(features, 1 + len(features) // 256):
            picks, gains, is_off = off_grid(some)
            for k, i in np.argwhere(is_off):
                own = picks[k, i][gains[k, i] > 0]
                sources = self.sources[k, some[i]]
                keys = self.keys[k, some[i]]
                is_kept = ~np.isin(sources, own)
                keys[:] = np.r_[self.n_grid_keys + np.arange(len(own)), keys[is_kept]][: len(keys)]
                sources[:] = np.r_[own, sources[is_kept]][: len(sources)]
                self.is_on_grid = False


def slots_of(grid: tuple[int, ...], channels: int, limit: int) -> Array:
    """A slot for each feature, or for each channel of a block of sites if that would make more than `limit`."""
    side = next(s for s in itertools.count(1) if np.prod(-(-np.array(grid) // s)) <= max(1, limit // channels))
    blocks = np.indices(grid).reshape(len(grid), -1) // side
    places = np.ravel_multi_index(tuple(blocks), blocks.max(axis=1) + 1)
    return np.add.outer(places * channels, np.arange(channels)).ravel()


def nearest(
    grid: tuple[int, ...],
    channels: int,
    orders: Ints,
    size: int,
    periodic: Sequence[bool],
) -> Patches:
    """Give each feature its `size` nearest predecessors, out of about four times as many neighbours."""
    n_features = len(orders[0])
    wraps = np.flatnonzero(periodic).tolist()
    reach = [min(length // 2 if axis in wraps else length - 1, 2 * size) for axis, length in enumerate(grid)]
    shifts = np.indices([2 * r + 1 for r in reach]).reshape(len(grid), -1).T - reach
    # Halfway round a ring is one site, whichever way.
    shifts = shifts[(2 * shifts[:, wraps] > -np.array(grid)[wraps]).all(axis=1)]
    shifts = shifts[np.argsort((shifts**2).sum(axis=1), kind="stable")[: 1 + 4 * size // channels]]
    reach = np.abs(shifts).max(axis=0).tolist()
    padded = np.arange(n_features).reshape(*grid, channels)
    for axis, r in enumerate(reach):
        widths = [(r, r) if other == axis else (0, 0) for other in range(padded.ndim)]
        padded = np.pad(padded, widths, "wrap") if axis in wraps else np.pad(padded, widths, constant_values=n_features)
    channel = np.arange(n_features) % channels
    sources = np.full((len(orders), n_features, size), n_features, np.int32)
    keys, patterns = np.zeros_like(sources), np.tile(channel, (len(orders), 1))
    for i, order in enumerate(orders):
        ranks, counts = np.append(np.argsort(order), n_features), np.zeros(n_features, int)
        for key, (shift, turn) in enumerate(itertools.product(shifts + reach, range(channels))):
            window = padded[tuple(slice(start, start + length) for start, length in zip(shift, grid, strict=True))]
            neighbours = np.roll(window, turn, axis=-1).ravel()
            is_earlier = ranks[neighbours] < ranks[:-1]
            if key < 9 * channels:
                patterns[i] = 2 * patterns[i] + is_earlier
            taken = np.flatnonzero(is_earlier & (counts < size))
            sources[i, taken, counts[taken]] = neighbours[taken]
            keys[i, taken, counts[taken]] = key * channels + channel[taken]
            counts[taken] += 1
    return Patches(sources, keys, patterns, len(shifts) * channels**2)
