"""Many training rows from a few, by the smoothed bootstrap (Silverman, Density Estimation, 1986).

A network has far more parameters than a small table has rows. So each row's normal scores z are redrawn as
m + sqrt(1 - h^2) (z - m) + h e, where m is their mean given the row's labels, and e is normal with their covariance.
That keeps the means and the covariances. With h = 1 it is a Gaussian copula, and with h = 0 the rows themselves.
"""

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from infocut.data import Array, Floats
from infocut.models import fill_at_random
from infocut.networks._encoding import Encoding

# Tuned on scikit-learn's wine table, and on drawn Gaussians.
_MOST_ROWS, _N_DRAWN, _MOST_FEATURES = 4000, 18_000, 200
_WIDTHS = np.geomspace(0.04, 1, 12)
_N_ROWS_JUDGED, _N_GIBBS_SWEEPS = 500, 12


def can_blur(encoding: Encoding, n_rows: int) -> bool:
    """Images share one distribution, and are too far from normal to gain."""
    return encoding._has_own_spreads and len(encoding.spreads) <= _MOST_FEATURES and 2 < n_rows <= _MOST_ROWS


def blurred(encoding: Encoding, codes: Array, generator: np.random.Generator) -> tuple[Array, float]:
    """New codes, and the h whose leave-one-out likelihood is greatest."""
    real = encoding._real
    bounds = [spread.bounds(encoding.features[j].edges) for j, spread in zip(real, encoding.spreads, strict=True)]
    filled, n_rows = fill_at_random(codes, generator), codes.shape[1]
    shares = [
        own[filled[j]] + generator.random(n_rows) * np.diff(own)[filled[j]] for j, own in zip(real, bounds, strict=True)
    ]
    scores = ndtri(np.column_stack(shares).clip(0.1 / n_rows, 1 - 0.1 / n_rows))
    others = np.setdiff1d(range(len(codes)), real)
    labels = np.hstack([np.empty((n_rows, 0)), *(np.eye(encoding.levels[j])[filled[j]] for j in others)])
    labels -= labels.mean(axis=0)
    projection = np.linalg.solve(labels.T @ labels + np.eye(labels.shape[1]), labels.T)
    for _ in range(_N_GIBBS_SWEEPS if (codes[real] < 0).any() else 1):
        means = scores.mean(axis=0) + labels @ (projection @ scores)
        rests = scores - means
        # A little of independent features keeps the covariance from being singular.
        covariance = (rests.T @ rests + np.eye(len(real)) * max(1, len(real) ** 2 / n_rows)) / n_rows
        for i, precisions in enumerate(np.linalg.inv(covariance)):
            gaps = codes[real[i]] < 0
            pull = rests[gaps] @ precisions - np.sqrt(precisions[i]) * generator.standard_normal(gaps.sum())
            rests[gaps, i] -= pull / precisions[i]
        scores = means + rests
    root = np.linalg.cholesky(covariance)
    width = _best_width(np.linalg.solve(root, rests.T).T)
    rows = generator.permutation(_N_DRAWN) % n_rows
    noise = generator.standard_normal((_N_DRAWN, len(real))) @ root.T
    drawn, result = ndtr(means[rows] + np.sqrt(1 - width**2) * rests[rows] + width * noise), codes[:, rows]
    result[real] = [np.searchsorted(own[1:-1], column) for own, column in zip(bounds, drawn.T, strict=True)]
    return result, width


def _best_width(white: Floats) -> float:
    judged, lengths = white[:_N_ROWS_JUDGED], np.square(white).sum(axis=1)
    products = judged @ white.T
    is_same = np.eye(len(judged), len(white), dtype=bool)

    def likelihood(width: float) -> float:
        kept = np.sqrt(1 - width**2)
        distances = lengths[: len(judged), None] + kept**2 * lengths - 2 * kept * products
        logs = logsumexp(np.where(is_same, -np.inf, -distances / (2 * width**2)), axis=1)
        return float(logs.mean() - white.shape[1] * np.log(width))

    return float(max(_WIDTHS, key=likelihood))
