"""Choosing an encoding, and training the networks of each order on it."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from infocut.data import Array, Bools, Ints
from infocut.models._site_networks.classes import find_classes
from infocut.models._site_networks.context import FarContext
from infocut.models._site_networks.direction import OrderedNetworks, Schedule
from infocut.models._site_networks.encoding import LOG_UNSEEN, Continuous, FeatureCoding, candidate_encodings
from infocut.models._site_networks.network import BATCH_ROWS
from infocut.models._site_networks.predecessors import choose_predecessors, dependence
from infocut.models._site_networks.unscramble import find_places
from infocut.models._site_networks.windows import WINDOW_ROWS, EncodedSamples, Pools, Window, encode
from infocut.runtime import child_seed, n_own_threads, progress_bar, repeatable_fit

T = TypeVar("T")
_PROBE_ROWS = 12_000
FEW_FEATURES = 16
# Tuned on the built-in fields (benchmark chain-accuracy). An encoding by rank, or an unscrambled one, must raise the
# linear dependence by these factors. The second is tried only if curved dependence is this share of the linear.
_RANK_GAIN, _UNSCRAMBLED_GAIN, _CURVED_SHARE = 1.002, 1.15, 0.1


class FittedOrders:
    """The networks of every order, on one encoding of the rows `features` of the pools."""

    def __init__(self, table: EncodedSamples, orders: Ints, places: Ints, n_epochs: int | None, seed: int) -> None:
        self.encodings, self._features, self._device, self._seed = table.encodings, table.features, table.device, seed
        self._first_row = table.pools.first[:, :1].copy()
        products, self.drift = table.moments()
        # What follows needs float64 and factorisations, which Apple's mps lacks, so only training uses the device.
        self.linear, self.curved = (each.cpu() for each in dependence(table.first.scores[:-2, :_PROBE_ROWS]))
        means = products[-1, :-2] / products[-1, -1]
        covariance = products[:-2, :-2] / products[-1, -1] - means[:, None] * means
        self.orders: list[OrderedNetworks] = []
        for index, order in enumerate(torch.as_tensor(orders)):
            inputs = choose_predecessors(order, covariance, self.curved, places, table.n_samples)
            if index == 0:
                by_class = find_classes(table.first.scores.cpu(), products, order, inputs, seed)
            context = FarContext(order, inputs, products, by_class, table.device)
            moved = order.to(table.device), inputs.to(table.device)
            self.orders.append(OrderedNetworks(table, *moved, context, child_seed(seed, 2, index)))
        schedule, stop = _schedule(table, n_epochs), threading.Event()
        n_passes, n_visits = (schedule.n_epochs, 1) if table.is_one_window else (1, schedule.n_epochs)
        with progress_bar("Fitting", len(orders) * table.n_features * schedule.n_epochs * table.n_samples) as bar:

            def advance(steps: int) -> None:
                if stop.is_set():
                    raise CancelledError
                bar(steps)

            for window in itertools.chain.from_iterable(table.windows() for _ in range(n_visits)):
                self._each(OrderedNetworks.train, window, n_passes, schedule, advance, on_error=stop.set)

    def window(self, columns: Array) -> Window:
        return encode(columns, self._features, self.encodings, self._device, child_seed(self._seed, 3))

    def log_conditionals(self, columns: Array) -> Array:
        """Shape (orders, all features, rows). A feature that was constant in training is all but certain."""
        logs = np.tile(np.float32(LOG_UNSEEN) * (columns != self._first_row), (len(self.orders), 1, 1))
        for own, modelled in zip(logs, self._each(OrderedNetworks.log_likelihoods, self.window(columns)), strict=True):
            own[self._features] = modelled
        for j, encoding in zip(self._features, self.encodings, strict=True):
            to_values = encoding.log_slopes if isinstance(encoding, Continuous) else encoding.log_given_code
            logs[:, j] += to_values(columns[j])
        return logs

    def linear_lead(self, columns: Array) -> float:
        """The nats a row by which the linear predictions alone beat the networks."""
        window = self.window(columns)
        networks = np.mean([each.sum(dtype=np.float64) for each in self._each(OrderedNetworks.log_likelihoods, window)])
        with repeatable_fit(self._device):
            return -self.orders[0].context.linear_nll(window) - float(networks) / len(window)

    def _each(self, method: Callable[..., T], *arguments: Any, on_error: Callable[[], None] = lambda: None) -> list[T]:
        """Each order on a thread of its own."""

        def alone(networks: OrderedNetworks) -> T:
            with repeatable_fit(self._device), torch.no_grad():
                return method(networks, *arguments)

        with repeatable_fit(self._device), threadpool_limits(1), ThreadPoolExecutor(n_own_threads()) as threads:
            try:
                return list(threads.map(alone, self.orders))
            except BaseException:
                on_error()
                raise


def _schedule(table: EncodedSamples, n_epochs: int | None) -> Schedule:
    steps_per_epoch = math.ceil(table.n_samples / BATCH_ROWS)
    # With few features a step costs little, so they get more.
    least_steps = int(np.clip(40_000 / table.n_features, 600, 1500))
    # More passes than these learn the samples by heart, but fewer than 48 steps learn next to nothing.
    most_epochs = max(12 if table.n_features > FEW_FEATURES else 50, math.ceil(48 / steps_per_epoch))
    n_epochs = n_epochs or min(math.ceil(least_steps / steps_per_epoch), most_epochs)
    n_hidden = int(np.clip(4 * round(math.sqrt(table.n_samples) / 40), 8, 24))
    return Schedule(n_hidden, n_epochs, n_epochs * steps_per_epoch)


def fit_encodings(
    pools: Pools,
    features: Ints,
    is_label: Bools | None,
    device: torch.device,
    seed: int,
    fit: Callable[..., FittedOrders],
) -> Iterator[FittedOrders]:
    """The plain encoding, and then an unscrambled one if that makes dependence clearly more linear."""
    columns = pools.first if len(features) == len(pools.first) else pools.first[features]
    raw, ranked = map(list, zip(*candidate_encodings(columns, is_label), strict=True))

    def linearity(encodings: list[FeatureCoding]) -> float:
        """The total correlation of a Gaussian fit, which is greatest where dependence is most nearly linear."""
        scores = encode(pools.first[:, :_PROBE_ROWS], features, encodings, device, seed).scores[:-2]
        scores -= scores.mean(dim=1, keepdim=True)
        scores /= scores.norm(dim=1, keepdim=True).clamp(min=1e-6)
        gram, ridge = (scores @ scores.T).cpu().double(), 1e-5 + (len(scores) / scores.shape[1]) ** 2
        gram.fill_diagonal_(1 + ridge)
        chance = len(scores) ** 2 / (4 * scores.shape[1] * (1 + ridge) ** 2)
        return -0.5 * float(torch.logdet(gram / (1 + ridge))) - chance

    is_choice = any(one is not other for one, other in zip(raw, ranked, strict=True))
    plain = ranked if is_choice and linearity(ranked) > _RANK_GAIN * linearity(raw) else raw
    yield (first := fit(EncodedSamples(pools, features, plain, device, seed)))

    continuous = np.flatnonzero([isinstance(encoding, Continuous) for encoding in ranked])
    if not len(continuous) or first.curved[continuous].sum() <= _CURVED_SHARE * first.linear[continuous].sum():
        return
    scores = encode(pools.first[:, :WINDOW_ROWS], features, ranked, torch.device("cpu"), seed).scores.numpy()
    unscrambled = list(ranked)
    for j, places in find_places(scores, (first.linear + first.curved).numpy(), continuous).items():
        unscrambled[j] = replace(ranked[j], places=places)
    del scores
    if linearity(unscrambled) > _UNSCRAMBLED_GAIN * max(linearity(plain), 0) + 0.02:
        yield fit(EncodedSamples(pools, features, unscrambled, device, seed))
