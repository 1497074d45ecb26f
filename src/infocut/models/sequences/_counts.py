"""`SmoothedCounts`."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from infocut.data import Array, Bools, Corpus, Floats
from infocut.models.sequences._grams import GramCounts, GramIndex, Smoothed, as_contexts
from infocut.models.sequences._repeats import LEAST_GAIN, Repeats

_MOST_ORDER, _MOST_STRINGS = 24, 2**23
_TUNING_SYMBOLS, _SYMBOLS_AT_ONCE = 2**17, 2**15
# Tuned on Markov chains, the Python standard library's source and licence texts. While the typical context has been
# seen this often, a longer one is tried even if the last gained nothing, as with a parity. After that, each must gain
# this many nats a symbol.
_WELL_SEEN, _LEAST_SPARSE_GAIN = 24, 5e-4
# The discounts for strings seen once and more often, ln(prior), and the share of Kneser-Ney in the coarser p.
_FIRST_GUESS, _BOUNDS = (0.5, 1.0, 1.0, 0.3), ((0.01, 1), (0.01, 2), (-5, 16), (0, 1))


@dataclass
class _Order:
    """What a context of one length adds. Without `counts`, it predicts no better than a shorter one."""

    index: GramIndex
    counts: Smoothed | None = None
    kneser_ney_share: float = 0.0
    # Counts of the different symbols that precede each string, which the longest order has no use for.
    continuations: Smoothed | None = None


class _ContextWalk:
    """Predictions for a run of symbols, as their contexts grow by one symbol at a time."""

    def __init__(self, symbols: Array, is_first: Bools, n_labels: int) -> None:
        self._symbols, self._is_first = symbols, is_first
        self.best = self.kneser_ney = np.full(len(symbols), 1 / n_labels)
        self._last: _Order | None = None

    def enter(self, order: _Order) -> None:
        if self._last is None:
            self.contexts = np.zeros(len(self._symbols), np.int32)
        else:
            if self._last.continuations is not None:
                self.kneser_ney = self._last.continuations.over(self.kneser_ney, self.grams, self.contexts)
            self.contexts = as_contexts(self.grams, self._is_first)
        self.grams: Array = order.index.find(self.contexts, self._symbols)
        self._last = order

    def predict(self, order: _Order) -> None:
        if order.counts is not None:
            coarser = self.best + (self.kneser_ney - self.best) * (order.kneser_ney_share * (self.contexts >= 0))
            self.best = order.counts.over(coarser, self.grams, self.contexts)


class SmoothedCounts:
    """Interpolated n-gram counts for any number of labels, which also learn from the window itself.

    Each length of context has its own discounts and prior (Teh, 2006), and falls back on a blend of the shorter
    context's prediction with Kneser and Ney's (1995). Held-out symbols choose these, the longest context, and the
    weights of `Repeats`.
    """

    def __init__(self) -> None:
        self._settings: tuple[Floats | None, ...] | None = None

    def fit(self, training: Corpus, held_out: Corpus, width: int, *, rng: int = 0) -> Self:
        self._n_labels, (symbols, is_first) = training.n_labels, training.flattened()
        shares = np.bincount(symbols, minlength=self._n_labels) / len(symbols)
        if self._settings is not None:
            self._count(symbols, is_first, None, len(self._settings))
            self._repeats: Repeats = replace(self._repeats, shares=shares)
            return self
        windows = held_out.sample(width, _TUNING_SYMBOLS)
        check = self._descent(windows)
        self._count(symbols, is_first, check, min(width, _MOST_ORDER + 1))
        self._repeats = Repeats.fitted(shares, windows, check.best.reshape(windows.shape))
        return self

    def log_probabilities(self, windows: Array) -> Array:
        logs, step = np.empty(windows.shape, np.float32), math.ceil(_SYMBOLS_AT_ONCE / windows.shape[1])
        for start in range(0, len(windows), step):
            descent = self._descent(batch := windows[start : start + step])
            for order in self._orders[: windows.shape[1]]:
                descent.enter(order)
                descent.predict(order)
            logs[start : start + step] = np.log(self._repeats.over(descent.best.reshape(batch.shape), batch))
        return logs

    def without_repeats(self) -> Self:
        plain = copy.copy(self)
        plain._repeats = replace(self._repeats, weights=None)
        return plain

    def _descent(self, windows: Array) -> _ContextWalk:
        is_first = np.zeros(windows.shape, bool)
        is_first[:, 0] = True
        return _ContextWalk(windows.ravel(), is_first.ravel(), self._n_labels)

    def _count(self, symbols: Array, is_first: Bools, check: _ContextWalk | None, n_orders: int) -> None:
        """With a `check`, the settings are chosen on it."""
        orders, settings = list[_Order](), list(self._settings or ())
        contexts = shorter = np.zeros(len(symbols), np.int32)
        for length in range(n_orders):
            order = _Order(GramIndex(self._n_labels, len(orders[-1].index) if orders else 1))
            grams = order.index.learn(contexts, symbols)
            counts = GramCounts(np.bincount(grams + 1, minlength=1)[1:], order.index)
            if orders:
                orders[-1].continuations = _continuations(grams, shorter, order.index, orders[-1].index)
            orders.append(order)
            if check is not None:
                check.enter(order)
                setting, gain = _tune(counts, check)
                settings.append(setting if gain > LEAST_GAIN or not length else None)
            if (own := settings[length]) is not None:
                order.counts, order.kneser_ney_share = counts.smoothed(own[0], own[1], math.exp(own[2])), own[3]
            if check is not None:
                check.predict(order)
                has_gained = gain > max(LEAST_GAIN, _LEAST_SPARSE_GAIN * len(check.best)) or not length
                seen = counts.totals[check.contexts[check.contexts >= 0]]
                is_sparse = not len(seen) or np.median(seen) < _WELL_SEEN
                if (is_sparse and not has_gained) or sum(len(each.index) for each in orders) > _MOST_STRINGS:
                    break
            contexts, shorter = as_contexts(grams, is_first), grams
        while settings[-1] is None:
            settings.pop()
        self._orders, self._settings = orders[: len(settings)], tuple(settings)


def _continuations(grams: Array, suffixes: Array, index: GramIndex, shorter: GramIndex) -> Smoothed:
    suffix_of = np.zeros(len(index) + 1, np.int32)
    suffix_of[grams] = suffixes
    counts = GramCounts(np.bincount(suffix_of[:-1], minlength=len(shorter)), shorter)
    return counts.smoothed(*counts.usual_discounts(), prior=1.0)


def _tune(counts: GramCounts, check: _ContextWalk) -> tuple[Floats, float]:
    """The settings with the best likelihood, and the nats that they gain over the shorter context."""
    known = np.flatnonzero(check.contexts >= 0)
    if not len(known):
        return np.array(_FIRST_GUESS), 0.0
    count = counts.counts[check.grams[known]].astype(np.float64)
    total, n_once, n_often = (
        each[check.contexts[known]].astype(np.float64) for each in (counts.totals, counts.n_once, counts.n_often)
    )
    best, lean = check.best[known], (check.kneser_ney - check.best)[known]
    is_once, is_often = (count == 1).astype(np.float64), (count > 1).astype(np.float64)
    before = np.log(best).sum()

    def loss(setting: Floats) -> tuple[float, Floats]:
        once, often, prior, share = setting[0], setting[1], math.exp(setting[2]), setting[3]
        coarser, rest, whole = best + share * lean, prior + once * n_once + often * n_often, total + prior
        inverse = 1 / (count - once * is_once - often * is_often + rest * coarser)
        part = coarser * inverse
        slopes = (
            part @ n_once - inverse @ is_once,
            part @ n_often - inverse @ is_often,
            prior * (part.sum() - (1 / whole).sum()),
            (rest * lean) @ inverse,
        )
        return before + np.log(inverse * whole).sum(), -np.array(slopes)

    optimum = scipy.optimize.minimize(
        loss, _FIRST_GUESS, jac=True, bounds=_BOUNDS, options={"ftol": 1e-4, "maxfun": 40}
    )
    return optimum.x, -float(optimum.fun)
