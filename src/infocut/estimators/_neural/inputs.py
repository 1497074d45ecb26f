"""Putting one part of the samples on a scale that a network can learn from."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from infocut.core.arrays import Array, Ints
from infocut.core.samples import batch_rows

_ROWS_FOR_STATISTICS = 4096
_MOST_COMPONENTS = 32
# In units of one feature's variance.
_DOMINANT_VARIANCE = 4.0


@dataclass(frozen=True)
class Scaler:
    centre: Array
    scale: Array
    # Dominant principal directions and their variances, if the features are to be conditioned.
    components: tuple[Tensor, Tensor] | None = None

    @property
    def width(self) -> int:
        return len(self.centre) + (len(self.components[1]) if self.components else 0)

    def __call__(self, part: Array, order: Ints) -> Tensor:
        """Rows in `order` as float32. Centring comes first, to keep precision."""
        n_features, step = part.shape[1], batch_rows(part.shape[1:])
        gathered = np.zeros((len(order), self.width), dtype=np.float32)
        precision = np.result_type(part.dtype, np.float32)
        centre, factor = self.centre.astype(precision), (1 / self.scale).astype(precision)
        for start in range(0, len(order), step):
            np.multiply(
                part[order[start : start + step]] - centre, factor, out=gathered[start : start + step, :n_features]
            )
        features = torch.from_numpy(gathered)
        if self.components is None:
            return features
        directions, variances = self.components
        if len(variances):
            for rows in features.split(_ROWS_FOR_STATISTICS):
                components = rows[:, :n_features] @ directions
                rows[:, :n_features].addmm_(components * (variances.rsqrt() - 1), directions.T)
                rows[:, n_features:] = components * variances.rsqrt()
        # A far outlier would decide a whole batch's gradient.
        return features.clamp_(-10, 10)


def as_in_paper(x: Array, y: Array, training_rows: Ints) -> tuple[Scaler, Scaler]:
    """Intensities scaled to [0, 1], and signed values as they are."""
    is_intensity = min(x.min(), y.min()) >= 0
    scale = np.array(max(float(x.max()), float(y.max()), 1.0) if is_intensity else 1.0)
    return Scaler(np.zeros(x.shape[1]), scale), Scaler(np.zeros(y.shape[1]), scale)


def conditioned(x: Array, y: Array, training_rows: Ints) -> tuple[Scaler, Scaler]:
    """Standardised features, with each dominant principal component moved to a feature of its own.

    A factor that all features share would otherwise swamp the gradients, and would need a dense
    set of weights where training favours sparse ones.
    """
    rows = training_rows[:_ROWS_FOR_STATISTICS]
    return _condition(x[rows].astype(np.float64)), _condition(y[rows].astype(np.float64))


def _condition(known: Array) -> Scaler:
    centre, scale = known.mean(axis=0), _spread(known)
    return Scaler(centre, scale, _dominant_components(torch.from_numpy((known - centre) / scale).float()))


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
