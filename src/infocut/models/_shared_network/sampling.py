"""Drawing from the network, a feature at a time."""

import numpy as np
from scipy.special import softmax

from infocut.data import Array, Ints
from infocut.models._shared_network import kernels
from infocut.models._shared_network.architecture import Architecture
from infocut.models._shared_network.arrays import (
    CLASS_SIZE,
    CUBICS,
    LEAST_LOG_SCALE,
    MOST_LOG_SCALE,
    N_CLASSES,
    PRECISION,
    PREDICTION,
    Batch,
    OrderLayout,
    Weights,
)
from infocut.models._shared_network.fitted import FittedNetwork

_VALUES_AT_ONCE = 2**21


def draw_codes(fitted: FittedNetwork, n_samples: int, generator: np.random.Generator) -> Ints:
    step = 1 + _VALUES_AT_ONCE // (100 + len(fitted.network.coding.offsets))
    return np.vstack([_draw(fitted, min(step, n_samples - start), generator) for start in range(0, n_samples, step)])


def _draw(fitted: FittedNetwork, n_rows: int, generator: np.random.Generator) -> Ints:
    network = fitted.network
    offsets = network.coding.offsets
    reader = network.readers[0]
    layout = network.layouts[0]
    w = fitted.weights[0]
    batch, room = reader.open_batch(np.zeros((n_rows, len(offsets)), int))
    running = np.zeros((w.patch.shape[1], n_rows), np.float32)
    latest = np.empty((len(layout.summed), n_rows), np.float32)
    for place, j in enumerate(layout.order):
        reader.refresh(batch, room, slice(j, j + 1))
        outputs = _outputs(batch, layout, w, place, running)
        batch.levels[j] = offsets[j] + _draw_feature(network, batch, place, outputs, generator)
        reader.refresh(batch, room, slice(j, j + 1))
        for row, channel in enumerate(layout.summed):
            kernels.read_channel(batch.numbers, batch.bins, layout.basis, channel, j, latest, row)
        running += w.own_embedding[layout.slots[place]].T * layout.gains @ (latest - layout.centres[:, j, None])
    return batch.levels.T - offsets


def _outputs(batch: Batch, layout: OrderLayout, w: Weights, place: int, running: Array) -> Array:
    slot = layout.slots[place]
    patch = np.ones((1 + len(layout.reads), running.shape[1]), np.float32)
    first = np.empty((len(patch), len(running)), np.float32)
    kernels.first_layer(batch, layout, w, place, patch, first, np.empty(len(patch), np.int64))
    sums = first.T @ patch + running
    hidden = np.vstack([CLASS_SIZE * softmax(sums[:N_CLASSES], axis=0), sums[N_CLASSES:].clip(min=0)])
    gates, signals = np.split(w.gates[1:].T @ hidden + (w.gates[0] + w.own_gates[slot]).T, 2)
    units = np.vstack([patch, hidden, gates.clip(min=0) * signals])
    return (w.readout[layout.patterns[place]] + w.own_readout[slot]).T @ units + layout.starts[slot, :, None]


def _draw_feature(
    network: Architecture, batch: Batch, place: int, outputs: Array, generator: np.random.Generator
) -> Ints:
    """A code from each component of the mixture, of which the weights choose one."""
    layout = network.layouts[0]
    j = layout.order[place]
    scale = network.coding.scales[network.coding.scale_of[j]]
    n_fixed = layout.n_bins + layout.n_copies
    logits, means, log_scales = np.split(outputs, n_fixed + (len(outputs) - n_fixed) // 3 * np.array([1, 2]))
    chosen = (logits + generator.gumbel(size=logits.shape)).argmax(axis=0)

    # The chances within each bin sum to 1, so bin b spans (b, b + 1) of their running sum.
    levels = network.coding.offsets[j] + np.arange(len(scale))
    by_bin = np.argsort(network.bins.numbers[levels], kind="stable")
    edges = network.bins.within[levels[by_bin[:-1]]].cumsum(dtype=np.float64)
    options = [by_bin[edges.searchsorted(chosen + generator.random(len(chosen)))]]
    options += list(batch.levels[layout.sources[place, 1 : 1 + layout.n_copies]])
    for mean, log_scale, cubic in zip(means, log_scales, CUBICS, strict=False):
        t = generator.logistic(size=len(mean))
        if cubic:
            # The real root of t + c t ** 3.
            t = 2 * np.sinh(np.arcsinh(1.5 * t * (3 * cubic) ** 0.5) / 3) / (3 * cubic) ** 0.5
        distances = mean + t * np.exp(log_scale.clip(LEAST_LOG_SCALE, MOST_LOG_SCALE))
        options.append(scale.codes_at(batch.numbers[PREDICTION, j] + distances / batch.numbers[PRECISION, j]))
    return np.choose((chosen - layout.n_bins + 1).clip(min=0), options)
