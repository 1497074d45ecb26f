"""Kernel ridge regression on a few of the rows as centres, which predicts each fold from the others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from infocut.data import Array, Floats, Ints
from infocut.runtime import progress_bar

# Tuned on Fashion-MNIST and scikit-learn's digits. Widths are shares of the mean squared distance between rows.
_WIDTHS, _RIDGES = (0.1, 0.4, 1.6, 16.0), (0.003, 0.1, 3.0, 100.0)
_TUNING_ROWS, _TUNING_CENTRES, _MOST_CENTRES = 2000, 300, 1500
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class _Similarity:
    centres: Array
    width: float
    ridges: tuple[float, ...]

    def __call__(self, points: Array) -> Floats:
        """A Gaussian bump, plus the product that gives straight lines."""
        products = points @ self.centres.T
        lengths = [np.einsum("ij,ij->i", each, each) for each in (points, self.centres)]
        bumps = np.exp(np.clip((2 * products - lengths[0][:, None] - lengths[1]) / np.float32(self.width), -30, 0))
        return (bumps + products / 4).astype(np.float64)


def held_out_predictions(inputs: Array, rows: Ints, targets: Floats, folds: Ints) -> Floats:
    """For `inputs[rows]`, which must be in random order, and `targets` of mean 0."""
    first = inputs[rows[:_TUNING_ROWS]].astype(np.float64)
    trials = []
    for scaling in _scalings(first):
        points = scaling(first)
        for width in _WIDTHS:
            kernel = _Similarity(points[:_TUNING_CENTRES], width, _RIDGES)
            error, ridge, _ = _cross_predict(kernel, points, targets[: len(first)], folds[: len(first)] % 3, None)
            trials.append((error, ridge, width, scaling))
    _, ridge, width, scaling = min(trials, key=lambda trial: trial[0])
    points = np.vstack([scaling(inputs[part]) for part in _batches(rows)])
    n_centres = int(np.clip(10 * math.sqrt(len(rows)), 600, _MOST_CENTRES))
    kernel = _Similarity(points[:n_centres], width, (ridge / 6, ridge, ridge * 6))
    return _cross_predict(kernel, points, targets, folds, "Predicting")[2]


@dataclass(frozen=True)
class _Scaling:
    middle: Floats
    factors: Floats
    most: float

    def __call__(self, values: Array) -> Array:
        return np.clip((values - self.middle) * self.factors, -self.most, self.most).astype(np.float32)


def _scalings(rows: Floats) -> Iterator[_Scaling]:
    """Pixels are best measured by their range, and a table's columns by their spread. Rows end up about 1 apart."""
    varies = np.ptp(rows, axis=0) > 0
    ranges = np.where(varies, np.ptp(rows, axis=0), 1)
    middle, spreads = rows.mean(axis=0), (rows / ranges).std(axis=0)
    each = 1 / math.sqrt(2 * max(varies.sum(), 1))
    yield _Scaling(middle, varies / ranges / max(math.sqrt(2 * spreads @ spreads), 1e-300), 4.0)
    yield _Scaling(middle, each * varies / ranges / np.where(varies, spreads, 1), 4 * each)


def _batches(rows: Ints) -> list[Ints]:
    return np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)


def _cross_predict(
    kernel: _Similarity, points: Array, targets: Floats, folds: Ints, description: str | None
) -> tuple[float, float, Floats]:
    """The least squared error among the kernel's ridges, that ridge, and its predictions."""
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    penalty = kernel(kernel.centres) + 1e-4 * np.eye(len(kernel.centres))
    grams = np.zeros((len(members), *penalty.shape))
    overlaps = np.zeros((len(members), len(penalty), targets.shape[1]))
    predictions = np.zeros((len(kernel.ridges), *targets.shape))
    with progress_bar(description, 2 * len(points)) as advance:
        for gram, overlap, rows in zip(grams, overlaps, members, strict=True):
            for part in _batches(rows):
                features = kernel(points[part])
                gram += features.T @ features
                overlap += features.T @ targets[part]
                advance(len(part))
        for gram, overlap, rows in zip(
            grams.sum(axis=0) - grams, overlaps.sum(axis=0) - overlaps, members, strict=True
        ):
            factors = (scipy.linalg.cho_factor(gram + ridge * penalty, check_finite=False) for ridge in kernel.ridges)
            coefficients = np.array([scipy.linalg.cho_solve(each, overlap, check_finite=False) for each in factors])
            for part in _batches(rows):
                predictions[:, part] = kernel(points[part]) @ coefficients
                advance(len(part))
    errors = [np.mean((each - targets) ** 2) for each in predictions]
    best = int(np.argmin(errors))
    return float(errors[best]), kernel.ridges[best], predictions[best]
