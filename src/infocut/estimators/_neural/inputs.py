"""Putting one part of the samples on a scale that a network can learn from."""

import numpy as np
import torch
from torch import Tensor

from infocut.core.arrays import Array, Ints
from infocut.core.samples import batch_rows

# Statistics come from the first rows of the shuffled order, which are all for training.
_ROWS_FOR_STATISTICS = 4096
_MOST_COMPONENTS = 32
# In units of one feature's variance.
_DOMINANT_VARIANCE = 4.0


def _gather(part: Array, order: Ints, centre: Array | float, scale: Array | float, extra: int = 0) -> Tensor:
    """Rows in `order` as float32, with `extra` spare columns. Centring comes first, to keep precision."""
    gathered = np.zeros((len(order), part.shape[1] + extra), dtype=np.float32)
    step = batch_rows(part.shape[1:])
    precision = np.result_type(part.dtype, np.float32)
    centre, factor = np.asarray(centre, precision), np.asarray(1 / scale, precision)
    for start in range(0, len(order), step):
        rows = part[order[start : start + step]]
        np.multiply(rows - centre, factor, out=gathered[start : start + step, : part.shape[1]])
    return torch.from_numpy(gathered)


def as_in_paper(x: Array, y: Array, order: Ints, n_training: int) -> tuple[Tensor, Tensor]:
    """Intensities scaled to [0, 1], and signed values as they are."""
    is_intensity = min(x.min(), y.min()) >= 0
    scale = max(float(x.max()), float(y.max()), 1.0) if is_intensity else 1.0
    return _gather(x, order, 0.0, scale), _gather(y, order, 0.0, scale)


def conditioned(x: Array, y: Array, order: Ints, n_training: int) -> tuple[Tensor, Tensor]:
    """Standardised features, with each dominant principal component moved to a feature of its own.

    A factor that all features share would otherwise swamp the gradients, and would need a dense
    set of weights where training favours sparse ones.
    """
    return _condition(x, order, n_training), _condition(y, order, n_training)


def _condition(part: Array, order: Ints, n_training: int) -> Tensor:
    known = part[order[: min(n_training, _ROWS_FOR_STATISTICS)]].astype(np.float64)
    centre, scale = known.mean(axis=0), _spread(known)
    directions, variances = _dominant_components(torch.from_numpy((known - centre) / scale).float())
    n_features = part.shape[1]
    features = _gather(part, order, centre, scale, extra=len(variances))
    if len(variances):
        for rows in features.split(_ROWS_FOR_STATISTICS):
            components = rows[:, :n_features] @ directions
            rows[:, :n_features].addmm_(components * (variances.rsqrt() - 1), directions.T)
            rows[:, n_features:] = components * variances.rsqrt()
    # A far outlier would decide a whole batch's gradient.
    return features.clamp_(-10, 10)


def _spread(rows: Array) -> Array:
    """Standard deviations, raised for features that seldom vary so that their spikes stay moderate."""
    spread = np.maximum(rows.std(axis=0), np.minimum(np.ptp(rows, axis=0) / 10, 5 * rows.std(axis=0)))
    return np.where(np.ptp(rows, axis=0) > 0, spread, np.inf)


def _dominant_components(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Leading principal directions and their variances, by subspace iteration."""
    n_rows, n_features = rows.shape
    basis = rows[:_MOST_COMPONENTS].T
    for _ in range(4):
        basis = torch.linalg.qr(rows.T @ (rows @ basis)).Q
    projected = rows @ basis
    variances, rotation = torch.linalg.eigh(projected.T @ projected / n_rows)
    # Independent features reach the Marchenko-Pastur edge by chance.
    noise_edge = (1 + (n_features / n_rows) ** 0.5) ** 2
    dominant = variances > max(_DOMINANT_VARIANCE, 1.2 * noise_edge)
    return basis @ rotation[:, dominant], variances[dominant]
