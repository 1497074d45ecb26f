"""`RecurrentModel`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from infocut.data import FEW_LEVELS, Array, Corpus
from infocut.runtime import find_device, progress_bar, repeatable_fit

# Tuned on hidden Markov chains with seeds of their own, and on the Python standard library's source.
_TRAINED_SYMBOLS, _BATCH_SYMBOLS, _N_HIDDEN, _LEARNING_RATE = 2**21, 2**10, 32, 0.03
_MOST_PASSES, _LEAST_STEPS, _MOST_WIDTH = 6, 60, 512
_N_CHECKS, _CHECKED_SYMBOLS, _SYMBOLS_AT_ONCE = 4, 2**15, 2**13


@dataclass(kw_only=True)
class RecurrentModel:
    """A small LSTM (Hochreiter and Schmidhuber, 1997), for any number of labels or for a series. It needs PyTorch.

    It is trained from an empty state on windows of all lengths, so it knows how little a short context tells.
    """

    effort: float = 1.0
    device: str = "cpu"

    def fit(self, training: Corpus, held_out: Corpus, width: int, *, rng: int = 0) -> Self:
        vars(self).pop("_network", None)
        self._ranks = None
        if training.n_labels:
            counts = np.bincount(training.flattened()[0], minlength=training.n_labels)
            self._ranks = np.argsort(np.argsort(-counts, kind="stable"))
        n_hidden = _N_HIDDEN * (1 + (training.n_labels > FEW_LEVELS)) * (1 + (self.effort > 1))
        width = min(width, _MOST_WIDTH)
        self._arguments = training.n_labels, n_hidden, width, rng
        self._weights: dict[str, Array] = {}
        with repeatable_fit(self._device):
            self._train(training, held_out.sample(width, _CHECKED_SYMBOLS), np.random.default_rng(rng))
        del self._network
        return self

    @cached_property
    def _device(self) -> Any:
        return find_device(self.device)

    @cached_property
    def _network(self) -> Any:
        """Built on use, so that a file need hold only the weights."""
        import torch

        from infocut.models.sequences._network import RecurrentNetwork

        network = RecurrentNetwork(*self._arguments).to(self._device)
        network.load_state_dict({name: torch.tensor(own) for name, own in self._weights.items()}, strict=False)
        return network

    def log_probabilities(self, windows: Array) -> Array:
        import torch

        batches = np.array_split(windows, min(math.ceil(windows.size / _SYMBOLS_AT_ONCE), len(windows)))
        with repeatable_fit(self._device), torch.no_grad():
            return np.concatenate([self._forward(batch).cpu().numpy() for batch in batches])

    def _forward(self, windows: Array) -> Any:
        import torch

        symbols = windows.astype(np.float32) if self._ranks is None else self._ranks[windows]
        return self._network(torch.as_tensor(symbols, device=self._device))

    def _train(self, training: Corpus, checked: Array, generator: np.random.Generator) -> None:
        """Adam at a rate that falls to 0. Of a few checks on the way, the weights of the best are kept."""
        import torch

        n_symbols = min(_TRAINED_SYMBOLS * self.effort, _MOST_PASSES * max(self.effort, 1) * len(training))
        n_steps, width = max(round(n_symbols / _BATCH_SYMBOLS), _LEAST_STEPS), checked.shape[1]
        optimiser = torch.optim.Adam(self._network.parameters(), betas=(0.9, 0.99), fused=True)
        # PyTorch prepares its kernels anew for each shape, so there are only a few.
        widths = [width, *(each for each in (width // 2, width // 4, width // 8) if each >= 8)]
        checks = {n_steps * (i + 1) // _N_CHECKS for i in range(_N_CHECKS)}
        best_score = -math.inf
        edges, lengths = np.cumsum(training.lengths), training.lengths
        with progress_bar("Training", n_steps) as advance:
            for step in range(1, n_steps + 1):
                own = widths[step % len(widths)]
                owners = edges.searchsorted(generator.integers(edges[-1], size=_BATCH_SYMBOLS // own), side="right")
                starts = training.starts[owners] + generator.integers(lengths[owners] - own + 1)
                optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(step / 10, (1 - step / (n_steps + 1)) ** 2)
                optimiser.zero_grad()
                self._forward(training.windows(starts, own)).mean().neg().backward()
                torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
                optimiser.step()
                advance(1)
                # A later check wins a near tie, since its weights are less noisy.
                if (
                    step in checks
                    and (score := self.log_probabilities(checked).mean() + step / n_steps * 0.01) > best_score
                ):
                    self._weights = {name: own.cpu().numpy().copy() for name, own in self._network.state_dict().items()}
                    best_score = score
