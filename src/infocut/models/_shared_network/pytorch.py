"""The network in plain PyTorch, for any device. The compiled kernels are tested against it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from infocut.data import Array
from infocut.models._shared_network.arrays import (
    CLASS_SIZE,
    CUBICS,
    LEAST_LOG_SCALE,
    MOST_CONTRAST,
    MOST_DISTANCE,
    MOST_LOG_SCALE,
    N_CLASSES,
    N_NUMBERS,
    PRECISION,
    PREDICTION,
    SCORE,
)
from infocut.numerics.adam import BETAS

_PLACES_AT_ONCE = 1024


def log_likelihoods(batch: Any, layout: Any, w: Any, visits: Tensor) -> Tensor:
    """Shape (visits, rows). The arguments are a `Batch`, an `OrderLayout` and `Weights` of tensors."""
    features, slots, sources = (each[visits] for each in (layout.order, layout.slots, layout.sources))
    columns, channels = layout.reads.T
    inputs = _read(batch, layout, channels, sources[:, columns])
    if len(batch.numbers):
        contrasts = (inputs - batch.numbers[PREDICTION, features, None]) * batch.numbers[PRECISION, features, None]
        is_score = (channels == SCORE) & (sources[:, columns] < len(layout.order))
        inputs = torch.where(is_score[..., None], contrasts.clamp(-MOST_CONTRAST, MOST_CONTRAST) / 2, inputs)
    inputs = pad(inputs, (0, 0, 1, 0), value=1.0)

    shared = pad(w.patch[layout.key_rows[layout.keys[visits][:, columns], channels]], (0, 0, 1, 0))
    first = shared + pad(w.own_patch[slots], (0, 0, 0, shared.shape[1] - w.own_patch.shape[1]))
    sums = first.mT @ inputs + _running_sums(batch, layout, w, visits)
    hidden = torch.cat([CLASS_SIZE * sums[:, :N_CLASSES].softmax(dim=1), sums[:, N_CLASSES:].relu()], dim=1)
    gates, signals = (w.gates[1:].T @ hidden + (w.gates[0] + w.own_gates[slots]).mT).chunk(2, dim=1)
    units = torch.cat([inputs, hidden, gates.relu() * signals], dim=1)
    outputs = (w.readout[layout.patterns[visits]] + w.own_readout[slots]).mT @ units + layout.starts[slots, :, None]

    n_fixed = layout.n_bins + layout.n_copies
    n_smooth = (outputs.shape[1] - n_fixed) // 3
    logits, means, log_scales = outputs.split([n_fixed + n_smooth, n_smooth, n_smooth], dim=1)
    is_own_bin = (
        batch.bins[features, None] % layout.n_bins == torch.arange(layout.n_bins, device=visits.device)[:, None]
    )
    is_copy = batch.levels[sources[:, 1 : 1 + layout.n_copies]] == batch.levels[features, None]
    masses = [is_own_bin * batch.within[features, None], is_copy]
    if n_smooth:
        masses.append(_smooth_masses(means, log_scales, *batch.stretches[:, features, None]))
    return ((logits.softmax(dim=1) * torch.cat(masses, dim=1)).sum(dim=1) + 1e-35).log()


def _read(batch: Any, layout: Any, channels: Tensor, features: Tensor) -> Tensor:
    waves = layout.basis[(channels - N_NUMBERS).clamp(min=0)[:, None], batch.bins[features]]
    if not len(batch.numbers):
        return waves
    return torch.where(channels[:, None] < N_NUMBERS, batch.numbers[channels.clamp(max=N_NUMBERS - 1), features], waves)


def _running_sums(batch: Any, layout: Any, w: Any, visits: Tensor) -> Tensor:
    start, stop = int(visits[0]), int(visits[-1])
    features, slots = layout.order[:stop], layout.slots[:stop]
    values = _read(batch, layout, layout.summed, features[:, None]) - layout.centres.T[features, :, None]
    values = values * layout.gains[:, None]
    pooled = values.new_zeros(len(w.own_embedding), *values.shape[1:]).index_add(0, slots[:start], values[:start])
    before = torch.einsum("sch,scb->hb", w.own_embedding, pooled)
    terms = w.own_embedding[slots[start:]].mT @ values[start:]
    return torch.cat([before[None], terms]).cumsum(dim=0)[visits - start]


def _smooth_masses(means: Tensor, log_scales: Tensor, lower: Tensor, upper: Tensor, width: Tensor) -> Tensor:
    """sigmoid(g(upper)) - sigmoid(g(lower)), as a product that does not cancel."""
    precisions = (-log_scales.clamp(LEAST_LOG_SCALE, MOST_LOG_SCALE)).exp()
    cubics = means.new_tensor(CUBICS)[:, None]
    above, below = ((gap * precisions).clamp(-MOST_DISTANCE, MOST_DISTANCE) for gap in (upper - means, means - lower))
    gaps = (width * precisions).clamp(1e-12, 2 * MOST_DISTANCE) * (1 + cubics * (above**2 - above * below + below**2))
    return (logsigmoid(above + cubics * above**3) + logsigmoid(below + cubics * below**3)).exp() * -torch.expm1(-gaps)


class TorchEngine:
    """`CompiledEngine`'s methods, on tensors."""

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def load(self, arrays: Any) -> Any:
        def tensor(array: Array) -> Tensor:
            return torch.tensor(
                array, dtype=torch.float32 if array.dtype.kind == "f" else torch.int64, device=self.device
            )

        return type(arrays)(*(tensor(each) if isinstance(each, np.ndarray) else each for each in arrays))

    def unload(self, array: Tensor) -> Array:
        return array.cpu().numpy().copy()

    def score(self, batch: Any, layout: Any, weights: Any) -> Array:
        places = torch.arange(len(layout.order), device=self.device)
        parts = [log_likelihoods(batch, layout, weights, some) for some in places.split(_PLACES_AT_ONCE)]
        return self.unload(torch.cat(parts))

    def add_gradient(self, batch: Any, layout: Any, weights: Any, gradient: Any, visits: Array) -> None:
        leaves = type(weights)(*(each.detach().requires_grad_() for each in weights))
        loss = -log_likelihoods(batch, layout, leaves, torch.tensor(visits, device=self.device)).sum()
        for total, slope in zip(gradient, torch.autograd.grad(loss, leaves), strict=True):
            total += slope

    def descend(self, state: Any, slots: Array, rates: Array, factors: Array, prior: float, epsilon: float) -> Array:
        some = torch.tensor(slots, device=self.device)
        weights, gradient, means, squares = (each[some] for each in state)
        slopes = gradient + prior * weights
        state.means[some] = means = means.lerp(slopes, 1 - BETAS[0])
        state.squares[some] = squares = squares.lerp(slopes**2, 1 - BETAS[1])
        steps = weights.new_tensor(rates)[:, None] * means / (squares.sqrt() + epsilon)
        state.weights[some] = weights.new_tensor(factors)[:, None] * weights - steps
        state.gradient[some] = 0
        return self.unload((gradient * weights).sum(dim=(0, 2)))
