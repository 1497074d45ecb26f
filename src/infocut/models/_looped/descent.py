"""Steps of Adam (Kingma and Ba, 2015) on ln Z - mean ln psi(x)^2.

The NLL is infinite wherever a sample's amplitude is zero, so plain descent never mends a wrong sign, and the signs
that noise gives to rare samples trap it. Here the gradient of ln |psi| is taken as d psi / |psi|, which is the same
where psi is positive and leads any other sample back through zero. The tensors themselves take either sign, but
the sites' negative amplitudes decay: without that, wrong signs spread through 100 sites faster than they mend.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from infocut import graphs
from infocut.data import Array, Floats, Ints
from infocut.models._looped.choice import Contraction
from infocut.models._looped.layers import Layers
from infocut.models._looped.start import typical_entry
from infocut.numerics.adam import BETAS, Adam, descend_flat

# A gradient is cut to this many times the usual norm.
_MOST_GRADIENT = 2
# The share of a negative amplitude that a step removes, in rates. Tuned on 10x10 digits, against none and all of it.
_DECAY = 1.6


class Descent:
    def __init__(self, graph: graphs.Network, sizes: Ints, bases: Sequence[Floats], first: list[Floats]) -> None:
        self._graph, self._sizes, self._bases, self._first = graph, sizes, bases, first
        self.weights = np.concatenate([tensor.ravel() for tensor in first])
        self._scales = np.concatenate([np.full(tensor.size, typical_entry(tensor)) for tensor in first])
        # Its own weights are one step's moves, in units of `_scales`.
        self._adam = Adam(*np.zeros((4, len(self.weights))))
        self._usual_norm, self.n_steps = np.inf, 0

    def tensors(self, weights: Floats) -> list[Floats]:
        parts = np.split(weights, np.cumsum([tensor.size for tensor in self._first[:-1]], dtype=np.int64))
        return [part.reshape(tensor.shape) for part, tensor in zip(parts, self._first, strict=True)]

    @property
    def state(self) -> list[Any]:
        """All that a step changes."""
        return [self.weights, self._adam.means, self._adam.squares, self._usual_norm, self.n_steps]

    @state.setter
    def state(self, state: list[Any]) -> None:
        self.weights, self._adam.means[:], self._adam.squares[:], self._usual_norm, self.n_steps = state

    def return_to(self, tensors: list[Floats]) -> None:
        self.weights = np.concatenate([tensor.ravel() for tensor in tensors])
        self._adam.means[:] = 0

    def redrawn(
        self, ways: tuple[Contraction, Contraction], codes: Array, gaps: Array, generator: np.random.Generator
    ) -> Array:
        """Complete codes, after one sweep of Gibbs sampling over their gaps."""
        return Layers(self._graph, self._sizes, self._bases, self.tensors(self.weights), ways).draw(
            codes, gaps, generator
        )

    def step(self, ways: tuple[Contraction, Contraction], codes: Array, rate: float) -> None:
        """`rate` is a share of each tensor's typical entry."""
        flat = torch.tensor(self.weights, requires_grad=True)
        parts = zip(flat.split([tensor.size for tensor in self._first]), self._first, strict=True)
        layers = Layers(self._graph, self._sizes, self._bases, [part.reshape(like.shape) for part, like in parts], ways)
        gradient = torch.autograd.grad(layers.log_norm - layers.log_weights(codes).mean(), flat)[0]
        norm, self.n_steps = float(gradient.norm()), self.n_steps + 1
        if not 0 < norm < np.inf:
            return
        allowed = min(norm, _MOST_GRADIENT * self._usual_norm)
        self._usual_norm = (
            allowed if np.isinf(self._usual_norm) else BETAS[0] * self._usual_norm + (1 - BETAS[0]) * allowed
        )
        self._adam.weights[:] = 0
        self._adam.gradient[:] = gradient.numpy() * allowed / norm
        # The means keep their start at 0, which warms the rate up.
        correction = (1 - BETAS[1] ** self.n_steps) ** 0.5
        descend_flat(self._adam, slice(None), rate * correction, 1e-8 * correction)
        self.weights += self._scales * self._adam.weights
        for basis, tensor in zip(self._bases, self.tensors(self.weights), strict=False):
            if tensor.size:
                tensor -= _DECAY * rate * np.tensordot(basis.T, np.tensordot(basis, tensor, 1).clip(max=0), 1)
