"""Training the network: how many steps it takes, what each one predicts, and when to stop."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.models._shared_network.architecture import Architecture
from infocut.models._shared_network.arrays import N_SHARED, Batch, Weights
from infocut.models._shared_network.engines import Map
from infocut.models._shared_network.fitted import FittedNetwork
from infocut.models._shared_network.optimiser import Optimiser
from infocut.models._shared_network.rows import TrainingRows
from infocut.models._shared_network.transfer import carried_over

# Tuned with the network's sizes.
_WORK = 1.6e10  # at effort 1: the weights that one row meets, summed over the steps
_BATCH = 64  # rows a step
_WARM_STEPS, _BRISK_STEPS = 30, 500  # runs longer than the second take smaller steps
_PRIOR, _MOST_PRIOR = 30_000, 400  # over the root of the number of rows, the precision of the slots' own weights
_QUIET, _MIN_CHANCE = 0.1, 0.05  # a feature that differs less often than this between rows is predicted in fewer steps

# Bounds on memory and time.
_WINDOW = 1024  # features that a step predicts in each order
_MAX_PASSES, _MAX_STEPS = 40, 5000  # the second at effort 1
_CHECKED_PASSES, _CHECK_SHARE, _MAX_CHECK_ROWS = 4, 1 / 16, 384  # longer runs check when to stop
_WINDOWS_A_USE = 6  # a batch serves one more step for this many windows
_N_CHECKS, _PATIENCE = 20, 3
_PROBE_STEPS = 6  # steps between those that try the gains on the rows set aside


class TrainingRun:
    """A step takes one batch of rows, and in each order one window of features.

    Each order has a gradient of its own, so the result does not depend on the number of cores.
    """

    def __init__(
        self, network: Architecture, rows: TrainingRows, engine: Any, each: Map, generator: np.random.Generator
    ) -> None:
        self._network = network
        self._rows = rows
        self._engine = engine
        self._each = each
        self._layouts = [engine.load(layout) for layout in network.layouts]
        self._orders = range(len(self._layouts))
        self._optimiser = Optimiser(network, engine, generator)
        self._generators = generator.spawn(len(self._layouts))
        self._batches: dict[int, Batch] = {}
        self._chances = np.clip(network.unrest / _QUIET, _MIN_CHANCE, 1)
        self._windows = np.array_split(np.arange(len(self._chances)), -(-len(self._chances) // _WINDOW))
        # Preparing a batch costs in proportion to the whole grid, so on a large one it serves several steps.
        self._n_uses = -(-len(self._windows) // _WINDOWS_A_USE)
        self._steps_a_pass = rows.n_distinct * len(self._windows) / _BATCH

    def count_steps(self, effort: float, n_epochs: int | None) -> int:
        if n_epochs:
            return max(int(n_epochs * self._steps_a_pass), _WARM_STEPS)
        patch, gates, readout = self._network.shapes[:N_SHARED]
        n_features = len(self._chances)
        # The last term stands for the work that is not in products of matrices.
        cost = patch[1] * (1 + len(self._layouts[0].reads) + gates[1]) + 2 * math.prod(readout[1:]) + 4000
        n_visits = (self._chances.sum() + 0.1 * n_features) / len(self._windows)
        step_cost = cost * n_visits + n_features * (20 + 280 / self._n_uses)
        n_steps = min(effort * _WORK / step_cost, _MAX_PASSES * self._steps_a_pass, _MAX_STEPS * effort)
        return max(int(n_steps), _WARM_STEPS, len(self._windows) // 2)

    def run(self, n_steps: int, advance: Callable[[float], None], start: FittedNetwork | None = None) -> FittedNetwork:
        """A run from a trained `start` has no fresh rows. So it keeps that run's gains, and is never stopped early."""
        n_passes = n_steps / self._steps_a_pass
        aside = self._rows.set_aside(_CHECK_SHARE * (n_passes > 1 and not start), _MAX_CHECK_ROWS)
        if start:
            self._optimiser.resume(carried_over(start, self._network), start.gains)
        feed = self._rows.batches(_BATCH)
        averages = self._optimiser.zeros() if len(aside) and n_passes > _CHECKED_PASSES else []
        interval = max(8, int(min(n_steps / _N_CHECKS, 2 * self._steps_a_pass)))
        scores: list[float] = []
        best: list[Weights] = []
        for step in range(n_steps):
            # The root corrects the bias of Adam's squares.
            pace = min((step + 1) / _WARM_STEPS, 1 - step / n_steps) * math.sqrt(1 - 0.99 ** (step + 1))
            pace *= min(1, _BRISK_STEPS / n_steps) ** 0.25
            learn = partial(self._learn, None if step % self._n_uses else next(feed), pace)
            slopes = list(self._each(learn, self._orders))
            self._optimiser.step_shared(pace)
            # After one pass, only the rows set aside are fresh.
            if not start and step < self._steps_a_pass - len(aside) / _BATCH:
                self._optimiser.step_gains(slopes, pace)
            elif len(aside) and step % _PROBE_STEPS == 0:
                probe = partial(self._probe, self._generators[0].permutation(aside)[:_BATCH])
                self._optimiser.step_gains(list(self._each(probe, self._orders)), _PROBE_STEPS**0.5 * pace)
            else:
                self._optimiser.step_gains([], pace)
            advance(1 / n_steps)
            # Counting from the end makes the last step a check.
            left = n_steps - 1 - step
            if averages and left % 4 == 0:
                self._average(averages, 1 / max(1, min(step, interval) / 8))
            if averages and left % interval == 0:
                scores.append(sum(self._each(partial(self._score, aside, averages), self._orders)))
                if scores[-1] == max(scores):
                    best = self._unloaded(averages)
                elif max(scores[-_PATIENCE:]) < max(scores):
                    advance(left / n_steps)
                    break
        weights = best or self._unloaded(self._optimiser.weights)
        return FittedNetwork(self._network, weights, [each.values for each in self._optimiser.gains], step + 1)

    def _learn(self, codes: Array | None, pace: float, which: int) -> list[Array]:
        if codes is not None:
            self._batches.pop(which, None)  # frees its memory before the next is made
            self._batches[which] = self._batch(codes, which)
        visited = self._add_gradient(self._batches[which], which)
        prior = min(_PRIOR / math.sqrt(self._rows.n_distinct), _MOST_PRIOR) / self._steps_a_pass
        return self._optimiser.step_own(which, visited, pace, prior, len(self._windows))

    def _probe(self, codes: Array, which: int) -> list[Array]:
        self._add_gradient(self._batch(codes, which), which)
        return self._optimiser.probe(which)

    def _batch(self, codes: Array, which: int) -> Batch:
        return self._engine.load(self._network.readers[which].batch(codes))

    def _add_gradient(self, batch: Batch, which: int) -> Array:
        """That of some features in a random window. Returns their slots."""
        layout = self._network.layouts[which]
        generator = self._generators[which]
        window = self._windows[generator.integers(len(self._windows))]
        is_visited = generator.random(len(window)) < self._chances[layout.order[window]]
        is_visited[-1] = True
        visits = window[is_visited]
        arrays = self._layouts[which], self._optimiser.weights[which], self._optimiser.gradients[which]
        self._engine.add_gradient(batch, *arrays, visits)
        return np.unique(layout.slots[visits])

    def _average(self, averages: list[Any], rate: float) -> None:
        for which in self._orders:
            pairs = list(zip(averages[which], self._optimiser.weights[which], strict=True))
            for average, array in pairs[N_SHARED if which else 0 :]:
                average += rate * (array - average)

    def _score(self, codes: Array, weights: list[Weights], which: int) -> float:
        batch = self._batch(codes, which)
        return self._engine.score(batch, self._layouts[which], weights[which]).sum(dtype=float)

    def _unloaded(self, weights: list[Weights]) -> list[Weights]:
        return [Weights(*map(self._engine.unload, own)) for own in weights]
