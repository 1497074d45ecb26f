"""Signs that data are plainly not Gaussian. Each must be both large and far beyond chance."""

import math

import numpy as np

from infocut.data import Bools, Floats

_SIGMAS = 6
_COARSE_LEVELS = 16
_MOST_PAIRED, _N_DIRECTIONS = 512, 4


def departure_from_gaussian(probe: Floats, distances: Floats, n_samples: int) -> str | None:
    """Describe what is not Gaussian about standardised samples, or return None."""
    n_rows, n_features = probe.shape
    n_odd = int(_is_far_from_normal(probe).sum())
    if n_odd >= 0.05 * n_features:
        return f"{n_odd:,} of {n_features:,} features are far from bell-shaped"

    # Within its own sample, a Gaussian's squared distance is a scaled beta variable (Mardia's test).
    expected = 2 * n_features * (n_samples - n_features - 1) / (n_samples + 1)
    ratio = float(np.mean((distances - n_features) ** 2)) / expected
    if abs(ratio - 1) > max(0.25, _SIGMAS * math.sqrt((2 + 12 / n_features) / n_rows)):
        return f"the samples' distances from the mean vary {ratio:.2g} times as much as a Gaussian's"
    if n_rows >= 8 * _COARSE_LEVELS and entropy_ceilings(probe) is not None:
        return f"no feature takes more than {_COARSE_LEVELS} values"
    if _is_far_from_normal(_leading_scores(probe)).any():
        return "the samples fall into groups, or along a line that is far from bell-shaped"
    return "some features depend on others in a curved way" if _has_curved_pairs(probe) else None


def _is_far_from_normal(probe: Floats) -> Bools:
    """For each column, whose mean must be near 0."""
    n_rows = len(probe)
    squares = probe * probe
    variance = np.maximum(squares.mean(axis=0), 1e-12)
    skew = np.einsum("ij,ij->j", squares, probe) / n_rows / variance**1.5
    kurtosis = np.einsum("ij,ij->j", squares, squares) / n_rows / variance**2 - 3
    skewed = np.abs(skew) > max(0.4, _SIGMAS * math.sqrt(6 / n_rows))
    # Sample kurtosis has a long upper tail, and a short lower one.
    kurtosis_error = math.sqrt(24 / n_rows)
    tailed = (kurtosis > max(1.0, 1.5 * _SIGMAS * kurtosis_error)) | (kurtosis < -max(0.6, 4 * kurtosis_error))
    return skewed | tailed


def _leading_scores(probe: Floats) -> Floats:
    """Hidden classes can leave each feature bell-shaped, and show only along the strongest directions."""
    from scipy.linalg import qr
    from scipy.linalg.blas import sgemm

    rows = np.asfortranarray(probe, np.float32)
    scores = rows[:, :: 1 + rows.shape[1] // _N_DIRECTIONS]
    for _ in range(4):
        scores = qr(sgemm(1, rows, sgemm(1, rows, scores, trans_a=1)), mode="economic")[0]
    return (scores - scores.mean(axis=0)).astype(np.float64) * math.sqrt(len(rows))


def _has_curved_pairs(probe: Floats) -> bool:
    """Whether a feature's magnitude follows another feature, or follows its magnitude, as no Gaussian's would."""
    from scipy.linalg.blas import sgemm

    start = max(0, (probe.shape[1] - _MOST_PAIRED) // 2)
    chosen = probe[:, start : start + _MOST_PAIRED].astype(np.float32)
    centred = (part - part.mean(axis=0) for part in (chosen, np.abs(chosen)))
    values, sizes = (part / np.maximum(np.linalg.norm(part, axis=0), 1e-12) for part in centred)
    linear = sgemm(1, values, values, trans_a=1).clip(-1, 1)
    expected = (linear * np.arcsin(linear) + np.sqrt(1 - linear**2) - 1) / (np.pi / 2 - 1)
    odd, even = sgemm(1, values, sizes, trans_a=1), sgemm(1, sizes, sizes, trans_a=1) - expected
    is_curved = np.maximum(np.abs(odd), np.abs(even)) > 9 / math.sqrt(len(probe))
    return bool(is_curved.any(axis=0).mean() >= 0.05)


def entropy_ceilings(probe: Floats) -> Floats | None:
    """The most nats that each feature can hold, if all take only a few values."""
    # A glance at a few rows spares continuous data the sort.
    for rows in (probe[: 4 * _COARSE_LEVELS], probe):
        n_levels = 1 + np.count_nonzero(np.diff(np.sort(rows, axis=0), axis=0), axis=0)
        if n_levels.max() > _COARSE_LEVELS:
            return None
    return np.log(np.maximum(n_levels, 2))
