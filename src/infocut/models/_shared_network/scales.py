"""Choosing each feature's `Levels`: the same for all where they are alike, as pixels are, and otherwise its own."""

import numpy as np

from infocut.data import Array, Bools, has_few_levels
from infocut.models._scale import Scale
from infocut.models._shared_network import unscramble
from infocut.models._shared_network.dependence import MOST_ROWS, linearity
from infocut.models._shared_network.levels import Levels

# Features are alike if the median one spans this share of the range of all, and in a table has this share of their
# levels.
_ALIKE_SPAN, _ALIKE_LEVELS = 0.25, 0.5
# Tuned on the built-in fields (benchmark chain-accuracy). Scores by rank, or unscrambled ones, must raise the linear
# dependence by these factors.
_RANK_GAIN, _UNSCRAMBLED_GAIN = 1.002, 1.15


def are_alike(samples: Array, pooled: Scale) -> bool:
    rows = samples.reshape(len(samples), -1)
    lowest = rows.min(axis=0).astype(np.float64)
    highest = rows.max(axis=0).astype(np.float64)
    varies = highest > lowest
    if not varies.any():
        return True
    if samples.ndim == 2:
        counts = 1 + np.count_nonzero(np.diff(np.sort(rows[:, varies], axis=0), axis=0), axis=0)
        return bool(len(pooled.levels) and np.median(counts) >= _ALIKE_LEVELS * len(pooled.levels))
    span = np.median((highest - lowest)[varies])
    return not pooled.is_ordered or bool(span >= _ALIKE_SPAN * (highest.max() - lowest.min()))


def most_linear(columns: Array, is_label: Bools, shared: list[Levels], may_reorder: bool) -> tuple[list[Levels], int]:
    """Of plain scores, scores by rank and unscrambled ones, those that make dependence most nearly linear.

    Scales that all columns might have in common, `shared`, are tried first. Also returns how many were unscrambled.
    """
    pairs = [(column, _scale_of(column, label)) for column, label in zip(columns, is_label.tolist(), strict=True)]
    ranked = [Levels.of(*pair, by_rank=True) for pair in pairs]
    best, best_merit = ranked, -np.inf
    for scales in [*([[each] for each in shared] or [[Levels.of(*pair) for pair in pairs]]), ranked]:
        scores = _scores(scales, columns[:, :MOST_ROWS])
        if (merit := linearity(scores)) > best_merit + (_RANK_GAIN - 1) * abs(merit):
            best, best_merit = scales, merit

    real = np.flatnonzero([each.is_real for each in ranked])
    if not may_reorder or not len(real) or not unscramble.is_curved(scores, real):
        return best, 0
    found = unscramble.find_places(_scores(ranked, columns), real)
    unscrambled = list(ranked)
    for j, places in found.items():
        unscrambled[j] = ranked[j].reordered(places[unscramble.bins_of(ranked[j].scores, len(places))])
    merit = linearity(_scores(unscrambled, columns[:, :MOST_ROWS]))
    if merit > _UNSCRAMBLED_GAIN * max(best_merit, 0) + 0.02:
        return unscrambled, len(found)
    return best, 0


def _scores(scales: list[Levels], columns: Array) -> Array:
    scores = np.empty(columns.shape, np.float32)
    for j, column in enumerate(columns):
        scale = scales[j % len(scales)]
        scores[j] = scale.scores[scale.codes(column)]
    return scores


def _scale_of(column: Array, is_label: bool) -> Scale:
    """A few levels gain nothing by their order."""
    distinct = np.unique(column).astype(np.float64)
    if is_label or len(distinct) <= 2 or has_few_levels(len(distinct), len(column)):
        return Scale(distinct, is_ordered=False)
    return Scale.of(column[:, None], labels=False)
