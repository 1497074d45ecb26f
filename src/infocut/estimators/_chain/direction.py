"""One autoregressive model: every feature given those before it in one order."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from infocut.core.arrays import Floats, Ints
from infocut.estimators._chain.context import Context
from infocut.estimators._chain.encoding import Discrete
from infocut.estimators._chain.heads import kind_of, make_head
from infocut.estimators._chain.network import BATCH_ROWS, CompiledNetworks, Networks
from infocut.estimators._chain.table import Table, Window

# Features handled at once. A GPU needs many to be busy.
_CPU_SPAN, _GPU_SPAN = 48, 512
_MOST_INDICATORS, _MOST_LABEL_INPUTS = 192, 4
_PEAK_RATE, _WARM_UP_SHARE = 0.02, 0.05


@dataclass(frozen=True)
class Schedule:
    n_hidden: int
    n_epochs: int
    n_steps: int

    def rates(self, steps: Ints) -> Floats:
        done = np.minimum((steps + 0.5) / self.n_steps, 0.999)
        return _PEAK_RATE * np.minimum(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))


class Direction:
    """`losses` has shape (3, 2, features): sums of negative log-likelihood under the networks, the marginals and
    the linear-Gaussian model, over training and held-out rows."""

    def __init__(
        self,
        table: Table,
        order: Tensor,
        n_given: int,
        predecessors: Tensor,
        context: Context,
        schedule: Schedule,
        seed: int,
    ) -> None:
        self._table, self._order, self._context, self._schedule = table, order, context, schedule
        self._generator, self._shuffler = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
        width, self._kind = (_CPU_SPAN, CompiledNetworks) if order.is_cpu else (_GPU_SPAN, Networks)
        self._spans = [slice(start, start + width) for start in range(0, len(order), width)]
        self._groups = [self._group(span, n_given, predecessors[span]) for span in self._spans]
        self._n_steps = 0
        self.losses = torch.zeros(3, 2, len(order), dtype=torch.float64, device=order.device)

    def _group(self, span: slice, n_given: int, predecessors: Tensor) -> list[tuple[Tensor, Networks]]:
        """Networks for each kind of feature in a span, with their places in it."""
        encodings, features = self._table.encodings, self._order[span]
        places_of: dict[tuple[int, int], list[int]] = {}
        for place, feature in enumerate(features.tolist()):
            if span.start + place >= n_given:
                places_of.setdefault(kind_of(encodings[feature]), []).append(place)
        # Two labels are already an indicator, and the last entry is for the input that is not there.
        sizes = [len(each.shares) if isinstance(each, Discrete) and not len(each.edges) else 0 for each in encodings]
        n_labels_of = features.new_tensor([size * (size > 2) for size in (*sizes, 0)])
        groups = []
        for listed in places_of.values():
            places = features.new_tensor(listed)
            rows, n_labels = predecessors[places], int(n_labels_of[predecessors[places]].max())
            label_rows = torch.where(n_labels_of[rows] > 0, rows, len(encodings))
            label_rows = label_rows.gather(1, (label_rows == len(encodings)).byte().argsort(dim=1, stable=True))
            label_rows = label_rows[:, : min(_MOST_LABEL_INPUTS, _MOST_INDICATORS // n_labels) if n_labels else 0]
            rows = torch.cat([torch.full_like(rows[:, :1], len(encodings) + 1), rows], dim=1)
            head = make_head(features[places], [encodings[feature] for feature in features[places].tolist()])
            groups.append((places, self._kind(features[places], rows, label_rows, max(n_labels, 1), head)))
        return groups

    def visit(self, window: Window, n_passes: int, sides: Tensor | None, advance: Callable[[int], None]) -> Tensor:
        """Train on a window. Given `sides` (sets, features), also score it, and return each row's loss on each set."""
        batches = np.arange(0, window.n_training, BATCH_ROWS)
        starts = self._shuffler.permuted(np.tile(batches, (n_passes, 1)), axis=1).ravel()
        steps, carried = self._n_steps + np.arange(len(starts)), self._context.start(window)
        totals = window.scores.new_zeros(0 if sides is None else len(sides), window.scores.shape[1])
        for span, groups in zip(self._spans, self._groups, strict=True):
            inputs, fitted = self._context.advance(window, span, carried)
            for places, networks in groups:
                context = inputs if len(places) == len(fitted) else inputs[:, places].contiguous()
                if self._n_steps == 0:
                    networks.start(window, context, self._schedule.n_hidden, self._table.n_training, self._generator)
                networks.train(window, context, starts, steps, self._schedule.rates(steps))
                if sides is not None:
                    context[0] = fitted[places]
                    scored = self._score(networks, window, context, self._context.deviations[span][places])
                    totals.addmm_(sides[:, networks.features], scored, alpha=-1)
            advance(len(fitted) * window.n_training * (n_passes + (sides is not None)))
        self._n_steps += len(steps)
        return totals

    def _score(self, networks: Networks, window: Window, context: Tensor, deviations: Tensor) -> Tensor:
        marginal = networks.head.log_marginal(window)
        # A little of the marginal keeps one wild row from deciding the mean.
        modelled = networks.likelihoods(window, context).add_(marginal.exp(), alpha=1 / self._table.n_training)
        modelled.add_(1e-37).log_()
        linear = window.scores[networks.features].sub_(context[0]).square_().mul_(-0.5 / deviations**2)
        linear -= (deviations * math.sqrt(2 * math.pi)).log()
        for model, logs in enumerate((modelled, marginal, linear)):
            for part, rows in enumerate(logs.tensor_split([window.n_training], dim=1)):
                self.losses[model, part, networks.features] -= rows.sum(dim=1)
        return modelled
