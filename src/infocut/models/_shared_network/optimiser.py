"""Moving the weights: Muon on the shared matrices, and Adam on the rest."""

import math
from typing import Any

import numpy as np

from infocut.data import Array, Ints
from infocut.models._shared_network.architecture import Architecture
from infocut.models._shared_network.arrays import N_SHARED, Weights
from infocut.numerics.adam import Adam

# Tuned with the network's sizes.
_MATRIX_RATE, _READOUT_RATE, _OWN_RATE = 0.007, 0.008, 0.006
_MOMENTUM, _DECAY = 0.9, 0.2
_GAIN_RATE, _LEAST_GAIN, _MOST_GAIN, _GAIN_MEMORY = 0.05, 0.02, 3.0, 30
# Adam's, for gradients that are sums over a batch.
_EPSILON = 1e-3


class Optimiser:
    """Holds `weights` and `gradients` for each order, where the engine keeps its arrays. A pace scales all rates."""

    def __init__(self, network: Architecture, engine: Any, generator: np.random.Generator) -> None:
        self._network = network
        self._engine = engine
        self.weights = self.zeros()
        self.gradients = [engine.load(network.zeros()) for _ in network.layouts]
        self._means = self.zeros()
        self._squares = self.zeros()
        self.gains = [_RowGains(shape[1]) for shape in network.shapes[N_SHARED:]]
        first = network.zeros()
        first.patch[:] = generator.normal(0, 0.7 / math.sqrt(1 + len(network.layouts[0].reads)), first.patch.shape)
        first.gates[:] = generator.normal(0, 1 / math.sqrt(first.patch.shape[1]), first.gates.shape)
        self.weights[0].patch[:], self.weights[0].gates[:] = engine.load(first)[:2]

    def resume(self, weights: list[Weights], gains: list[Array]) -> None:
        """Start from these in place of random ones."""
        for own, given in zip(self.weights, weights, strict=True):
            for array, start in zip(own, self._engine.load(given), strict=True):
                array[:] = start
        for own_gains, values in zip(self.gains, gains, strict=True):
            own_gains.values[: len(values)] = values[: len(own_gains.values)]

    def zeros(self) -> list[Any]:
        """Weights for each order, of which the shared arrays are the same objects."""
        own = [self._engine.load(self._network.zeros()) for _ in self._network.layouts]
        return [Weights(*own[0][:N_SHARED], *each[N_SHARED:]) for each in own]

    def step_own(self, which: int, visited: Ints, pace: float, prior: float, n_windows: int) -> list[Array]:
        """Move one order's own weights, and return the slopes of their gains.

        `prior` is the precision that pulls them to 0 in a step. A slot is visited in one step of `n_windows`, but every
        step reaches its embedding.
        """
        slopes = []
        for part, gains in enumerate(self.gains, N_SHARED):
            is_embedding = Weights._fields[part] == "own_embedding"
            slots = np.arange(self._network.shapes[part][0]) if is_embedding else visited
            rates = np.float32(pace * _OWN_RATE) * gains.values
            pull = prior if is_embedding else prior * n_windows
            slopes.append(self._engine.descend(self._adam(which, part), slots, rates, gains.factors, pull, _EPSILON))
        return slopes

    def probe(self, which: int) -> list[Array]:
        """The slopes of the gains in one order's gradient, which is then thrown away."""
        pairs = list(zip(self.weights[which], self.gradients[which], strict=True))
        slopes = [self._engine.unload((own * gradient).sum((0, 2))) for own, gradient in pairs[N_SHARED:]]
        for _, gradient in pairs:
            gradient[:] = 0
        return slopes

    def step_gains(self, slopes: list[list[Array]], pace: float) -> None:
        """Given each order's slopes on rows that it has not learnt from. Without any, the gains stay as they are."""
        for part, gains in enumerate(self.gains):
            gains.factors[:] = 1
            if slopes:
                gains.update(np.sum([own[part] for own in slopes], axis=0), pace)

    def step_shared(self, pace: float) -> None:
        for gradient in self.gradients[1:]:
            for total, part in zip(self.gradients[0][:N_SHARED], gradient, strict=False):
                total += part
                part[:] = 0
        for array, gradient, mean in zip(self.weights[0][:2], self.gradients[0], self._means[0], strict=False):
            mean[:] = _MOMENTUM * mean + gradient
            array -= pace * _MATRIX_RATE * (_orthogonalised(gradient + _MOMENTUM * mean) + _DECAY * array)
            gradient[:] = 0
        part = Weights._fields.index("readout")
        n_patterns, n_units, _ = self._network.shapes[part]
        ones = np.ones(n_units, np.float32)
        self._engine.descend(
            self._adam(0, part), np.arange(n_patterns), ones * (pace * _READOUT_RATE), ones, 0.0, _EPSILON
        )

    def _adam(self, which: int, part: int) -> Adam:
        return Adam(*(each[which][part] for each in (self.weights, self.gradients, self._means, self._squares)))


class _RowGains:
    """How fast each row of the slots' own weights learns, and how large it is.

    Where slots do not differ, their own weights gather only noise. The loss on a fresh batch then falls if they shrink:
    its slope by the log of their size, the sum of weight times gradient, is positive. So each row has a gain that all
    slots share, and that descends this slope.
    """

    def __init__(self, n_rows: int) -> None:
        self.values = np.ones(n_rows, np.float32)
        # By how much the last update changed them.
        self.factors = np.ones(n_rows, np.float32)
        self._squares = np.zeros(n_rows)
        self._n_updates = 0

    def update(self, slopes: Array, pace: float) -> None:
        self._n_updates += 1
        self._squares += (np.square(slopes, dtype=float) - self._squares) / min(self._n_updates, _GAIN_MEMORY)
        values = self.values * np.exp(-pace * _GAIN_RATE * slopes / np.sqrt(self._squares + 1e-20))
        values = values.clip(_LEAST_GAIN, _MOST_GAIN).astype(np.float32)
        self.factors = values / self.values
        self.values = values


def _orthogonalised(gradient: Any) -> Any:
    """With nearly equal singular values, and entries near 1: the Newton-Schulz steps of Jordan's Muon (2024)."""
    matrix = gradient / ((gradient * gradient).sum() ** 0.5 + 1e-12)
    is_tall = len(matrix) > matrix.shape[1]
    matrix = matrix.T if is_tall else matrix
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return (matrix.T if is_tall else matrix) * math.sqrt(matrix.shape[1])
