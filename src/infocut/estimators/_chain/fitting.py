"""Choosing an encoding, and fitting the two models of one nested family of cuts."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from infocut.core.arrays import Bools, Ints
from infocut.core.cluster import is_cluster_task
from infocut.core.nesting import Nest
from infocut.core.progress import progress_bar
from infocut.core.seeds import child_seed
from infocut.estimators._chain.classes import find_classes
from infocut.estimators._chain.context import Context
from infocut.estimators._chain.direction import Direction, Schedule
from infocut.estimators._chain.encoding import Continuous, Encoding, candidate_encodings
from infocut.estimators._chain.network import BATCH_ROWS
from infocut.estimators._chain.predecessors import choose_predecessors, dependence
from infocut.estimators._chain.readout import Losses
from infocut.estimators._chain.table import Pools, Table, encode
from infocut.estimators._chain.unscramble import find_places
from infocut.estimators._neural.runtime import repeatable_fit

_PROBE_ROWS = 12_000
FEW_FEATURES = 16


class Fitter:
    """What the fits of one encoded table share."""

    def __init__(self, table: Table, seed: int) -> None:
        self.table, self._seed = table, seed
        self._products, self.drift = table.moments()
        self.linear, self.curved = dependence(table.first.training[:-2, :_PROBE_ROWS])

    def fit(self, nest: Nest, places: Ints, n_given: int, n_epochs: int | None) -> Losses:
        """`nest` orders all features but the first `n_given`, which come first in both models."""
        table, given = self.table, np.arange(n_given)
        orders = [torch.as_tensor(np.r_[given, n_given + nest.order[::step]], device=table.device) for step in (1, -1)]
        means = self._products[-1, :-2] / self._products[-1, -1]
        covariance = self._products[:-2, :-2] / self._products[-1, -1] - means[:, None] * means
        inputs = [choose_predecessors(order, covariance, self.curved, places, table.n_training) for order in orders]
        by_class = find_classes(table.first.training, self._products, orders[0], inputs[0], self._seed)
        schedule = _schedule(table, n_epochs)
        directions = [
            Direction(
                table,
                order,
                n_given,
                predecessors,
                Context(order, predecessors, self._products, by_class),
                schedule,
                child_seed(self._seed, 2, index),
            )
            for index, (order, predecessors) in enumerate(zip(orders, inputs, strict=True))
        ]
        # The last set is everything.
        sides = np.zeros((len(nest.lengths) + 1, table.n_features), dtype=bool)
        sides[:, n_given + nest.order] = np.arange(len(nest.order)) < np.r_[nest.lengths, len(nest.order)][:, None]
        differences, counts = self._run(directions, schedule, torch.as_tensor(sides, device=table.device).float())
        means_by_part = np.array([each.losses.cpu().numpy() for each in directions]) / counts[:, None]
        return Losses(sides[:-1, n_given:], means_by_part[..., n_given:], differences, counts)

    def _run(self, directions: list[Direction], schedule: Schedule, sides: torch.Tensor) -> tuple[np.ndarray, Ints]:
        """Train and score, each direction on a thread of its own."""
        table, stop = self.table, threading.Event()
        visits = [(schedule.n_epochs, sides)] if table.is_one_window else [(1, None)] * schedule.n_epochs + [(0, sides)]
        work = 2 * table.n_features * (schedule.n_epochs + 1) * table.n_training
        counts = np.zeros(2, dtype=np.int64)
        with (
            progress_bar("Fitting two models", work) as bar,
            ThreadPoolExecutor(1 if is_cluster_task() else 2) as threads,
        ):

            def advance(steps: int) -> None:
                if stop.is_set():
                    raise CancelledError
                bar(steps)

            try:
                for n_passes, scored in visits:
                    for window in table.windows():
                        jobs = [
                            threads.submit(_alone, each.visit, window, n_passes, scored, advance) for each in directions
                        ]
                        forward, backward = (job.result() for job in jobs)
                        if scored is not None:
                            counts += [window.n_training, window.scores.shape[1] - window.n_training]
            finally:
                stop.set()
        return (forward - backward).double().cpu().numpy(), counts


def _alone(visit: Callable[..., torch.Tensor], *arguments: object) -> torch.Tensor:
    with repeatable_fit(), torch.no_grad():
        return visit(*arguments)


def _schedule(table: Table, n_epochs: int | None) -> Schedule:
    steps_per_epoch = math.ceil(table.n_training / BATCH_ROWS)
    # With few features a step costs little, so they get more.
    least_steps = int(np.clip(40_000 / table.n_features, 600, 1500))
    # More passes than these learn the samples by heart, but fewer than 48 steps learn next to nothing.
    most_epochs = max(12 if table.n_features > FEW_FEATURES else 50, math.ceil(48 / steps_per_epoch))
    n_epochs = n_epochs or min(math.ceil(least_steps / steps_per_epoch), most_epochs)
    n_hidden = int(np.clip(4 * round(math.sqrt(table.n_training) / 40), 8, 24))
    return Schedule(n_hidden, n_epochs, n_epochs * steps_per_epoch)


def candidate_fitters(
    pools: Pools, features: Ints, is_label: Bools, find_tokens: bool, device: torch.device, seed: int
) -> Iterator[Fitter]:
    """The plain encoding, and then an unscrambled one if that makes dependence clearly more linear."""
    columns = pools.first if len(features) == len(pools.first) else pools.first[features]
    raw, ranked = map(list, zip(*candidate_encodings(columns, is_label, find_tokens=find_tokens), strict=True))

    def linearity(encodings: list[Encoding]) -> float:
        """The total correlation of a Gaussian fit, which is greatest where dependence is most nearly linear."""
        scores = torch.from_numpy(encode(pools.first[:, :_PROBE_ROWS], features, encodings, seed)[0][:-2]).to(device)
        scores -= scores.mean(dim=1, keepdim=True)
        scores /= scores.norm(dim=1, keepdim=True).clamp(min=1e-6)
        gram, ridge = (scores @ scores.T).double(), 1e-5 + (len(scores) / scores.shape[1]) ** 2
        gram.fill_diagonal_(1 + ridge)
        return -0.5 * float(torch.logdet(gram / (1 + ridge))) - len(scores) ** 2 / (
            4 * scores.shape[1] * (1 + ridge) ** 2
        )

    is_choice = any(one is not other for one, other in zip(raw, ranked, strict=True))
    plain = ranked if is_choice and linearity(ranked) > 1.002 * linearity(raw) else raw
    fitter = Fitter(Table(pools, features, plain, device, seed), seed)
    yield fitter

    continuous = np.flatnonzero([isinstance(encoding, Continuous) for encoding in ranked])
    if not len(continuous) or fitter.curved[continuous].sum() <= 0.1 * fitter.linear[continuous].sum():
        return
    affinity = (fitter.linear + fitter.curved).cpu().numpy()
    n_rows = fitter.table.first.n_training
    del fitter
    unscrambled = list(ranked)
    for j, places in find_places(
        encode(pools.first[:, :n_rows], features, ranked, seed)[0], affinity, continuous
    ).items():
        unscrambled[j] = replace(ranked[j], places=places)
    if linearity(unscrambled) > 1.15 * max(linearity(plain), 0) + 0.02:
        yield Fitter(Table(pools, features, unscrambled, device, seed), seed)
