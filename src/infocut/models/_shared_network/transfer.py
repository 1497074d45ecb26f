"""Starting a network in new orders from the weights that it learnt in others."""

from collections.abc import Sequence

import numpy as np

from infocut.data import Array, Ints
from infocut.models._shared_network.architecture import Architecture
from infocut.models._shared_network.arrays import N_SHARED, OrderLayout, Weights
from infocut.models._shared_network.fitted import FittedNetwork


def carried_over(fitted: FittedNetwork, network: Architecture) -> list[Weights]:
    """The weights of each order of `network`.

    Shared weights keep their meaning, since they belong to a source's place beside the feature. Each slot takes its own
    weights from the old order that gave it the most of the same sources, and those of a source that is new start at 0.
    """
    old = fitted.network
    patch, gates, readout = fitted.weights[0][:N_SHARED]
    n_keys = min(len(old.has_row), len(network.has_row))
    in_both = old.has_row[:n_keys] & network.has_row[:n_keys]
    new_patch = np.zeros(network.shapes[0], np.float32)
    new_patch[network.layouts[0].key_rows[:n_keys][in_both]] = patch[old.layouts[0].key_rows[:n_keys][in_both]]
    differing = network.patterns[:, None] ^ old.patterns
    likest = np.unpackbits(differing[..., None].view(np.uint8), axis=-1).sum(axis=-1).argmin(axis=1)
    return [
        Weights(new_patch, gates, readout[likest], *_own_weights(fitted, layout, network.shapes[N_SHARED:]))
        for layout in network.layouts
    ]


def _own_weights(fitted: FittedNetwork, layout: OrderLayout, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    features = layout.order[np.unique(layout.slots, return_index=True)[1]]
    inputs = _inputs(layout, features)
    matches = [
        (inputs[:, :, None] == _inputs(old, features)[:, None]).astype(np.float32) for old in fitted.network.layouts
    ]
    # The first sources tell the most.
    ranks = 1 / np.arange(1, 1 + inputs.shape[1])
    donors = np.argmax([each @ ranks @ ranks for each in matches], axis=0)
    carried = [np.empty(shape, np.float32) for shape in shapes]
    for k, (old, weights) in enumerate(zip(fitted.network.layouts, fitted.weights, strict=True)):
        is_same = matches[k][donors == k]
        slots = old.slots[np.argsort(old.order)[features[donors == k]]]
        patch, gates, readout, embedding = (each[slots] for each in weights[N_SHARED:])
        readout[:, : inputs.shape[1]] = is_same @ readout[:, : inputs.shape[1]]
        patch = is_same[:, : shapes[0][1], : patch.shape[1]] @ patch
        embedding = np.pad(embedding, [(0, 0), (0, shapes[3][1]), (0, 0)])[:, : shapes[3][1]]
        for new, own in zip(carried, (patch, gates, readout, embedding), strict=True):
            new[donors == k] = own
    return carried


def _inputs(layout: OrderLayout, features: Ints) -> Ints:
    """For each feature, a number for the bias, and for each pair of a source and a channel that it reads."""
    columns, channels = layout.reads.T
    sources = layout.sources[np.argsort(layout.order)[features]][:, columns].astype(np.int64)
    # Absent sources are all alike, so they are told apart by their columns.
    sources += columns * (sources == len(layout.order))
    return np.pad(sources * layout.key_rows.shape[1] + channels, [(0, 0), (1, 0)], constant_values=-1)
