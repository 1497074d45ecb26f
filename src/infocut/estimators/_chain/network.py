"""A small network for each of several features, trained side by side."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from infocut.core.arrays import Floats, Ints
from infocut.estimators._chain import kernels
from infocut.estimators._chain.heads import Head
from infocut.estimators._chain.table import Window

BATCH_ROWS = kernels.B
_PRIOR_PRECISION = 4.0
_WHITENING_RIDGE = 3e-3


class Networks:
    """One hidden layer of ReLUs beside a direct path, which starts as a linear regression. It runs on any device.

    Inputs are a constant, the scores of the predecessors, the context, and indicators of the first few labels.
    """

    def __init__(self, features: Tensor, rows: Tensor, label_rows: Tensor, n_labels: int, head: Head) -> None:
        self.features, self.head = features, head
        self._rows, self._label_rows, self._n_labels = rows.contiguous(), label_rows.contiguous(), n_labels

    def start(
        self, window: Window, context: Tensor, n_hidden: int, n_training: int, generator: torch.Generator
    ) -> None:
        products = self._sums_of_products(window, context) / window.n_training
        gram, shared = products[:, :-1, :-1], products[:, :-1, -1]
        n_features, n_inputs = shared.shape
        identity = torch.eye(n_inputs).to(gram)
        regression = torch.linalg.solve(gram + (1e-6 + 1 / n_training) * identity, shared)
        deviations = (products[:, -1, -1] - (regression * shared).sum(dim=1)).clamp(min=1e-5).sqrt()
        direct = self.head.start(regression.float(), deviations[:, None].float())
        self._offsets = torch.cat([direct.new_zeros(n_features, n_hidden, n_inputs), direct], dim=1)

        # Neighbouring pixels are nearly equal, and what matters is in their differences. Whitening is applied to
        # the weights, which are far fewer than the inputs.
        means = gram[:, 1:, :1]
        variances, axes = torch.linalg.eigh(gram[:, 1:, 1:] - means @ means.mT)
        ridge = _WHITENING_RIDGE + n_inputs / n_training + 0.1 * (self._n_labels > 1)
        whiteners = identity.repeat(n_features, 1, 1)
        whiteners[:, 1:, 1:] = axes * (variances.clamp(min=0) + ridge).rsqrt()[:, None] @ axes.mT
        whiteners[:, 1:, :1] = -whiteners[:, 1:, 1:] @ means
        self._whiteners = whiteners.float().contiguous()

        # The second axis holds the weights and Adam's two averages.
        self._first = direct.new_zeros(n_features, 3, *self._offsets.shape[1:])
        self._second = direct.new_zeros(n_features, 3, direct.shape[1], n_hidden)
        # Most units start on the first few predecessors, where they find interactions such as parity far sooner.
        reach = torch.tensor([4, 5, 6, n_inputs])[torch.arange(n_hidden) % 4, None]
        scales = torch.where(torch.arange(n_inputs) < reach, 1.0, 0.02)
        scales /= scales.norm(dim=1, keepdim=True)
        self._first[:, 0, :n_hidden] = scales * torch.randn(n_features, n_hidden, n_inputs, generator=generator)
        self._second[:, 0] = 0.02 * torch.randn(self._second[:, 0].shape, generator=generator)
        self._decay = _PRIOR_PRECISION / n_training

    def train(self, window: Window, context: Tensor, starts: Ints, steps: Ints, rates: Floats) -> None:
        """One step of Adam on the batch at each of `starts`."""
        corrections = np.sqrt(1 - kernels.BETAS[1] ** (steps + 1)) / (1 - kernels.BETAS[0] ** (steps + 1))
        self._descend(window, context, starts, rates * corrections)

    def likelihoods(self, window: Window, context: Tensor) -> Tensor:
        blocks = (slice(start, start + 8 * BATCH_ROWS) for start in range(0, context.shape[2], 8 * BATCH_ROWS))
        weights = self._first[:, 0], self._second[:, 0]
        return torch.cat([self._log_likelihoods(window, context, rows, *weights) for rows in blocks], dim=1).exp()

    def _inputs(self, window: Window, context: Tensor, rows: slice) -> Tensor:
        labels = window.codes[:, rows][self._label_rows]
        indicators = [labels == label for label in range(1, self._n_labels)]
        return torch.cat([window.scores[:, rows][self._rows], context[..., rows].transpose(0, 1), *indicators], dim=1)

    def _sums_of_products(self, window: Window, context: Tensor) -> Tensor:
        sums = context.new_zeros((), dtype=torch.float64)
        for start in range(0, window.n_training, 8 * BATCH_ROWS):
            rows = slice(start, min(start + 8 * BATCH_ROWS, window.n_training))
            both = torch.cat([self._inputs(window, context, rows), window.scores[self.features, None, rows]], dim=1)
            sums = sums + (both @ both.mT).double()
        return sums

    def _log_likelihoods(self, window: Window, context: Tensor, rows: slice, first: Tensor, second: Tensor) -> Tensor:
        layer = (first @ self._whiteners + self._offsets) @ self._inputs(window, context, rows)
        hidden, direct = layer.tensor_split([second.shape[2]], dim=1)
        return self.head.log_likelihood(direct + second @ hidden.relu(), window, rows)

    def _descend(self, window: Window, context: Tensor, starts: Ints, rates: Floats) -> None:
        for start, rate in zip(starts.tolist(), rates.tolist(), strict=True):
            rows = slice(start, min(start + BATCH_ROWS, window.n_training))
            with torch.enable_grad():
                leaves = [state[:, 0].clone().requires_grad_() for state in (self._first, self._second)]
                gradients = torch.autograd.grad(-self._log_likelihoods(window, context, rows, *leaves).sum(), leaves)
            for state, gradient in zip((self._first, self._second), gradients, strict=True):
                weights, momentum, energy = state.unbind(dim=1)
                gradient = gradient + self._decay * (rows.stop - start) * weights
                momentum.lerp_(gradient, 1 - kernels.BETAS[0])
                energy.lerp_(gradient**2, 1 - kernels.BETAS[1])
                weights.addcdiv_(momentum, energy.sqrt() + kernels.EPSILON, value=-rate)


class CompiledNetworks(Networks):
    """The same on a CPU, several times as fast."""

    def likelihoods(self, window: Window, context: Tensor) -> Tensor:
        found = torch.from_numpy(kernels.likelihoods(self._data(window, context), *self._model()))
        return found.mul_(self.head.targets) if self.head.kind == kernels.CONTINUOUS else found

    def _data(self, window: Window, context: Tensor) -> Any:
        parts = (window.scores, window.codes, context, self._rows, self._label_rows, self.features)
        return tuple(part.numpy() for part in parts)

    def _model(self) -> tuple[int, Any, Any]:
        parts = (self._first, self._second, self._whiteners, self._offsets)
        return self.head.kind, self.head.targets.numpy(), tuple(part.numpy() for part in parts)

    def _sums_of_products(self, window: Window, context: Tensor) -> Tensor:
        n_inputs = self._rows.shape[1] + len(context) + self._label_rows.shape[1] * (self._n_labels - 1)
        return torch.from_numpy(kernels.sums_of_products(self._data(window, context), n_inputs, window.n_training))

    def _descend(self, window: Window, context: Tensor, starts: Ints, rates: Floats) -> None:
        data = self._data(window, context)
        kernels.train(data, *self._model(), window.n_training, starts, rates.astype(np.float32), self._decay)
