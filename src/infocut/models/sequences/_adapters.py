"""One kind of model in the place of another."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtr

from infocut.data import Array, Corpus, Ints, as_samples, head, split_off
from infocut.models._born.sites import draw_levels
from infocut.models._protocols import Abilities, AutoregressiveModel
from infocut.models.sequences._counts import SmoothedCounts
from infocut.models.sequences._protocols import SequenceLearner

_MOST_TRAINED, _MOST_HELD_OUT = 2**23, 2**18


class BinnedCounts:
    """`SmoothedCounts` for normal scores, in bins that are equally likely and the finer the more values there are."""

    def __init__(self) -> None:
        self._counts, self._n_bins = SmoothedCounts(), 0

    def fit(self, training: Corpus, held_out: Corpus, width: int, *, rng: int = 0) -> Self:
        self._n_bins = self._n_bins or max(round(len(training) ** (1 / 3) / 2), 2)
        codes = self._codes(training.symbols)
        parts = (replace(each, symbols=codes, n_labels=self._n_bins) for each in (training, held_out))
        self._counts = copy.copy(self._counts).fit(next(parts), next(parts), width)
        return self

    def log_probabilities(self, windows: Array) -> Array:
        return self._counts.log_probabilities(self._codes(windows)) + np.float32(math.log(self._n_bins))

    def _codes(self, scores: Array) -> Array:
        return np.minimum(ndtr(scores) * self._n_bins, self._n_bins - 1).astype(np.int32)


@dataclass
class InOrders:
    """A learner of sequences as an `AutoregressiveModel` of samples of labels: a copy of it reads each order."""

    streams: ClassVar[bool] = True
    # Counts know their training rows by heart, so only held-out rows tell the MI.
    memorises: ClassVar[bool] = True
    learner: SequenceLearner

    def fit(self, samples: Any, orders: Ints, *, rng: int = 0, held_out: Any = None) -> Self:
        self._orders, width = np.asarray(orders), np.shape(orders)[1]
        rows = head(as_samples(samples), _MOST_TRAINED // width).to_array().reshape(-1, width)
        if held_out is None:
            checked, rows = split_off(rows)
        else:
            checked = head(as_samples(held_out), _MOST_HELD_OUT // width + 1).to_array().reshape(-1, width)
        self._labels = np.unique(rows)
        parts = self._codes(rows), self._codes(checked)
        self._models = []
        for order in self._orders:
            training, check = (Corpus.of_rows(part[:, order], len(self._labels) + 1) for part in parts)
            self._models.append(copy.copy(self.learner).fit(training, check, width, rng=rng))
        return self

    def log_conditionals(self, samples: Any) -> Array:
        codes = self._codes(np.reshape(samples, (len(samples), -1)))
        logs = np.empty((len(self._orders), *codes.shape), np.float32)
        for own, model, order in zip(logs, self._models, self._orders, strict=True):
            own[:, order] = model.log_probabilities(codes[:, order])
        return logs

    def sample(self, n_samples: int, *, rng: int = 0) -> Array:
        """Each symbol in the first order is drawn from the scores of all the labels in its place."""
        generator = np.random.default_rng(rng)
        n_labels = len(self._labels)
        codes = np.zeros((n_samples, self._orders.shape[1]), np.int32)
        for rows in np.array_split(codes, min(n_samples, 1 + codes.size * n_labels // _MOST_TRAINED)):
            for length in range(codes.shape[1]):
                tried = np.c_[rows[:, :length].repeat(n_labels, axis=0), np.tile(np.arange(n_labels), len(rows))]
                chances = np.exp(self._models[0].log_probabilities(tried.astype(np.int32))[:, -1])
                rows[:, length] = draw_levels(chances.reshape(len(rows), -1), generator)
        return self._labels[codes[:, np.argsort(self._orders[0])]]

    def _codes(self, rows: Array) -> Array:
        """Labels that training never met share the last code."""
        places = np.searchsorted(self._labels, rows).clip(max=len(self._labels) - 1)
        return np.where(self._labels[places] == rows, places, len(self._labels)).astype(np.int32)


@dataclass
class OfWindows:
    """An `AutoregressiveModel` as a learner of sequences: its samples are windows of the longest length."""

    model: AutoregressiveModel

    def fit(self, training: Corpus, held_out: Corpus, width: int, *, rng: int = 0) -> Self:
        rows, self._width, self.model = training.sample(width, _MOST_TRAINED), width, copy.deepcopy(self.model)
        is_streamed = Abilities.of(self.model).streams
        extra = {"held_out": as_samples(held_out.sample(width, _MOST_HELD_OUT))} if is_streamed else {}
        self.model.fit(as_samples(rows) if is_streamed else rows, np.arange(width)[None], rng=rng, **extra)
        self._filler = rows[0]
        return self

    def log_probabilities(self, windows: Array) -> Array:
        logs, step = [], math.ceil(_MOST_HELD_OUT / self._width)
        for start in range(0, len(windows), step):
            # What follows a symbol cannot change its probability, so anything may fill the window.
            batch = windows[start : start + step]
            filled = np.hstack([batch, np.tile(self._filler[batch.shape[1] :], (len(batch), 1))])
            logs.append(np.asarray(self.model.log_conditionals(filled))[0, :, : batch.shape[1]])
        return np.concatenate(logs)
