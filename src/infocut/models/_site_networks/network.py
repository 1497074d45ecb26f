"""A small network for each of several features, trained side by side."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from infocut.data import Floats, Ints
from infocut.models._scalar_kernels import CONTINUOUS
from infocut.models._site_networks import kernels
from infocut.models._site_networks.heads import Head
from infocut.models._site_networks.windows import Window
from infocut.numerics.adam import BETAS

BATCH_ROWS = kernels.B
# Tuned on the built-in fields (benchmark chain-accuracy).
_PRIOR_PRECISION, _WHITENING_RIDGE = 4.0, 3e-3


class Networks:
    """One hidden layer of ReLUs beside a direct path, which starts as a linear regression. It runs on any device.

    Inputs are a constant, the scores of the predecessors, the context, and indicators of the first few labels.
    """

    def __init__(self, features: Tensor, rows: Tensor, label_rows: Tensor, n_labels: int, head: Head) -> None:
        self.features, self.head = features, head
        self._rows, self._label_rows, self._n_labels = rows.contiguous(), label_rows.contiguous(), n_labels

    def start(self, window: Window, context: Tensor, n_hidden: int, n_rows: int, generator: torch.Generator) -> None:
        products = self._sums_of_products(window, context) / len(window)
        gram, shared = products[:, :-1, :-1], products[:, :-1, -1]
        n_features, n_inputs = shared.shape
        identity = torch.eye(n_inputs).to(gram)
        regression = torch.linalg.solve(gram + (1e-6 + 1 / n_rows) * identity, shared)
        deviations = (products[:, -1, -1] - (regression * shared).sum(dim=1)).clamp(min=1e-5).sqrt()
        direct = self.head.start(*(each.float().to(context.device) for each in (regression, deviations[:, None])))
        self._offsets = torch.cat([direct.new_zeros(n_features, n_hidden, n_inputs), direct], dim=1)

        # Neighbouring pixels are nearly equal, and what matters is in their differences. Whitening is applied to
        # the weights, which are far fewer than the inputs.
        means = gram[:, 1:, :1]
        variances, axes = torch.linalg.eigh(gram[:, 1:, 1:] - means @ means.mT)
        ridge = _WHITENING_RIDGE + n_inputs / n_rows + 0.1 * (self._n_labels > 1)
        whiteners = identity.repeat(n_features, 1, 1)
        whiteners[:, 1:, 1:] = axes * (variances.clamp(min=0) + ridge).rsqrt()[:, None] @ axes.mT
        whiteners[:, 1:, :1] = -whiteners[:, 1:, 1:] @ means
        self._whiteners = whiteners.float().to(context.device).contiguous()

        # The second axis holds the weights and Adam's two averages.
        self._first = direct.new_zeros(n_features, 3, *self._offsets.shape[1:])
        self._second = direct.new_zeros(n_features, 3, direct.shape[1], n_hidden)
        # Most units start on the first few predecessors, where they find interactions such as parity far sooner.
        reach = torch.tensor([4, 5, 6, n_inputs])[torch.arange(n_hidden) % 4, None]
        scales = torch.where(torch.arange(n_inputs) < reach, 1.0, 0.02)
        scales /= scales.norm(dim=1, keepdim=True)
        self._first[:, 0, :n_hidden] = scales * torch.randn(n_features, n_hidden, n_inputs, generator=generator)
        self._second[:, 0] = 0.02 * torch.randn(self._second[:, 0].shape, generator=generator)
        self._decay = _PRIOR_PRECISION / n_rows

    def train(self, window: Window, context: Tensor, starts: Ints, steps: Ints, rates: Floats) -> None:
        """One step of Adam on the batch at each of `starts`."""
        for start, step, rate in zip(starts.tolist(), steps.tolist(), rates.tolist(), strict=True):
            rows = slice(start, min(start + BATCH_ROWS, len(window)))
            # The kernels add epsilon before the averages are corrected, and PyTorch after.
            epsilon = kernels.EPSILON / math.sqrt(1 - BETAS[1] ** (step + 1))
            self._adam.param_groups[0].update(lr=rate, eps=epsilon, weight_decay=self._decay * (rows.stop - start))
            self._adam.zero_grad()
            with torch.enable_grad():
                (-self._log_likelihoods(window, context, rows, *self._adam.param_groups[0]["params"]).sum()).backward()
            self._adam.step()

    @cached_property
    def _adam(self) -> torch.optim.Adam:
        return torch.optim.Adam([own[:, 0].requires_grad_() for own in (self._first, self._second)], betas=BETAS)

    def likelihoods(self, window: Window, context: Tensor) -> Tensor:
        blocks = (slice(start, start + 8 * BATCH_ROWS) for start in range(0, context.shape[2], 8 * BATCH_ROWS))
        weights = self._first[:, 0], self._second[:, 0]
        return torch.cat([self._log_likelihoods(window, context, rows, *weights) for rows in blocks], dim=1).exp()

    def _inputs(self, window: Window, context: Tensor, rows: slice) -> Tensor:
        labels = window.codes[:, rows][self._label_rows]
        indicators = [labels == label for label in range(1, self._n_labels)]
        return torch.cat([window.scores[:, rows][self._rows], context[..., rows].transpose(0, 1), *indicators], dim=1)

    def _sums_of_products(self, window: Window, context: Tensor) -> Tensor:
        sums = torch.zeros((), dtype=torch.float64)
        for start in range(0, len(window), 8 * BATCH_ROWS):
            rows = slice(start, min(start + 8 * BATCH_ROWS, len(window)))
            both = torch.cat([self._inputs(window, context, rows), window.scores[self.features, None, rows]], dim=1)
            sums = sums + (both @ both.mT).cpu().double()
        return sums

    def _log_likelihoods(self, window: Window, context: Tensor, rows: slice, first: Tensor, second: Tensor) -> Tensor:
        layer = (first @ self._whiteners + self._offsets) @ self._inputs(window, context, rows)
        hidden, direct = layer.tensor_split([second.shape[2]], dim=1)
        return self.head.log_likelihood(direct + second @ hidden.relu(), window, rows)


class CompiledNetworks(Networks):
    """The same on a CPU, several times as fast."""

    def likelihoods(self, window: Window, context: Tensor) -> Tensor:
        chances = torch.from_numpy(kernels.likelihoods(self._data(window, context), *self._model()))
        return chances.mul_(self.head.targets) if self.head.kind == CONTINUOUS else chances

    def _data(self, window: Window, context: Tensor) -> Any:
        parts = (window.scores, window.codes, context, self._rows, self._label_rows, self.features)
        return tuple(part.numpy() for part in parts)

    def _model(self) -> tuple[int, Any, Any]:
        parts = (self._first, self._second, self._whiteners, self._offsets)
        return self.head.kind, self.head.targets.numpy(), tuple(part.numpy() for part in parts)

    def _sums_of_products(self, window: Window, context: Tensor) -> Tensor:
        n_inputs = self._rows.shape[1] + len(context) + self._label_rows.shape[1] * (self._n_labels - 1)
        return torch.from_numpy(kernels.sums_of_products(self._data(window, context), n_inputs, len(window)))

    def train(self, window: Window, context: Tensor, starts: Ints, steps: Ints, rates: Floats) -> None:
        rates = rates * np.sqrt(1 - BETAS[1] ** (steps + 1)) / (1 - BETAS[0] ** (steps + 1))
        data = self._data(window, context)
        kernels.train(data, *self._model(), len(window), starts, rates.astype(np.float32), self._decay)
