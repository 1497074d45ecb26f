"""Each feature replaced by the normal score of its rank."""

import math

import numpy as np
import scipy

from infocut.data import Array, Floats, RowPicker, Samples, map_batches
from infocut.runtime import progress_bar

# Ranks are exact up to this many samples. Beyond it they are ranks among this many, to bound memory.
_REFERENCE_ROWS = 100_000


def rank_ceiling(n_samples: int, n_columns: int) -> float:
    """About the most MI that normal scores can show. Each is off by about one over the root of the samples."""
    return n_columns * math.log(n_samples) / 2


def normal_scores(samples: Samples) -> Samples:
    """Read the samples once for their ranks. Tied values share the score of their mean rank."""
    picker = RowPicker(samples.n_samples, _REFERENCE_ROWS)
    with progress_bar("Ranking", samples.n_samples) as advance:
        for batch in samples.batches():
            picker.add(batch)
            advance(len(batch))
    reference = picker.rows().T.copy()
    reference.sort(axis=1)
    n_features, n_reference = reference.shape
    # Indexed by the count of smaller values plus the count of values that are not larger.
    score_of = scipy.special.ndtri((np.arange(2 * n_reference + 1) + 1) / (2 * n_reference + 2))

    def transform(batch: Array) -> Floats:
        columns = batch.reshape(len(batch), n_features).T.copy()
        scores = np.empty(columns.shape)
        for known, column, out in zip(reference, columns, scores, strict=True):
            # Sorted, distinct keys make the searches few and kind to the cache.
            values, places = np.unique(column, return_inverse=True)
            out[:] = score_of[known.searchsorted(values, "left") + known.searchsorted(values, "right")][places]
        return scores.T

    return map_batches(samples, transform, (math.prod(samples.shape),))
