"""Undoing one-to-one maps that are not monotone, by alternating conditional expectations (Breiman and Friedman, 1985).

Each feature is cut into equally likely bins, and the bins are sorted by what the related features predict in them.
Moving bins about is itself one-to-one, so the MI stays as it was.
"""

import math

import numpy as np
from scipy.special import ndtr

from infocut.data import Array, Ints
from infocut.models._shared_network.dependence import Dependence

# Tuned on the built-in fields (benchmark chain-accuracy).
_N_ROUNDS, _N_RELATED = 6, 6
# A feature is reordered only if that explains this many times as much as its own order does.
_LEAST_GAIN = 1.1
# It is tried only if curved dependence is this share of the linear.
_CURVED_SHARE = 0.1


def n_bins_for(n_rows: int) -> int:
    return int(np.clip(math.sqrt(n_rows) / 1.8, 8, 256))


def bins_of(scores: Array, n_bins: int) -> Array:
    return (ndtr(scores.clip(-5, 5)) * (n_bins - 1e-3)).astype(np.uint8)


def is_curved(scores: Array, features: Ints) -> bool:
    linear, curved = Dependence(scores).of(features[:: 1 + len(features) // 64])
    return bool(curved.sum() > _CURVED_SHARE * linear.sum())


def find_places(scores: Array, features: Ints) -> dict[int, Ints]:
    """The new place of each bin, for those of `features` that gain. `scores` are normal scores, a row a feature."""
    n_rows, n_bins = scores.shape[1], n_bins_for(scores.shape[1])
    dependence = Dependence(scores)
    related = {}
    for span in np.array_split(features, 1 + len(features) // 256):
        for j, affinity in zip(span.tolist(), np.add(*dependence.of(span)), strict=True):
            related[j] = [k for k in np.argsort(-affinity)[:_N_RELATED] if affinity[k] > 0]
    bins = {j: bins_of(scores[j], n_bins) for j in related if related[j]}
    counts = {j: np.maximum(np.bincount(own, minlength=n_bins), 1) for j, own in bins.items()}
    current, places = scores.copy(), {}
    for remaining in range(_N_ROUNDS, 0, -1):
        for j, own in bins.items():
            others = current[related[j]]
            gram = (others @ others.T).astype(np.float64) + np.eye(len(others))
            prediction = np.linalg.solve(gram, others @ current[j]).astype(np.float32) @ others
            table = np.bincount(own, prediction - prediction.mean(), n_bins) / counts[j]
            explained = counts[j] @ table**2 / n_rows
            current[j] = (table / math.sqrt(explained + 1e-30))[own]
            if remaining == 1:
                beyond_chance = explained - prediction.var() * (n_bins + 5 * math.sqrt(2 * n_bins)) / n_rows
                if beyond_chance > _LEAST_GAIN * (prediction @ scores[j] / n_rows) ** 2:
                    places[j] = np.argsort(np.argsort(table))
    return places
