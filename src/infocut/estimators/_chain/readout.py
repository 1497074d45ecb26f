"""From the two models' losses to the MI across each cut, and its error."""

from dataclasses import dataclass

import numpy as np

from infocut.core.arrays import Bools, Floats, Ints

NETWORKS, MARGINALS, LINEAR = range(3)
# Weights of the terms of the standard error, set so that the bands hold the truth on fields where it is known.
_GAP_WEIGHT, _OPTIMISM_WEIGHT, _SCATTER_WEIGHT, _LEAST_RELATIVE_ERROR = 0.5, 0.15, 0.5, 0.015


@dataclass(frozen=True)
class Losses:
    # Shape (cuts, features): each cut's inner part.
    inner: Bools
    # Mean negative log-likelihoods. The axes are forward or backward, the model, training or held out, and features.
    means: Floats
    # Forward less backward loss of some rows, on each inner part and last on all features.
    differences: Floats
    # Training and held-out rows.
    counts: Ints

    def held_out_gain(self, model: int) -> float:
        """Nats saved beside the marginals, which no one-to-one map of a feature changes."""
        return float((self.means[:, MARGINALS, 1] - self.means[:, model, 1]).sum() / 2)


@dataclass(frozen=True)
class Readout:
    nats: Floats
    stderr: Floats
    training_nats: Floats
    held_out_nats: Floats
    # Forward less backward loss over all features. Two perfect models would agree.
    gap: float
    # The parts of `stderr` that come from that gap, and from the difference between training and held-out rows.
    gap_error: Floats
    optimism_error: Floats


def read_out(losses: Losses) -> Readout:
    networks, inner = losses.means[:, NETWORKS], losses.inner.astype(np.float64)
    by_feature = networks[0] - networks[1]
    optimism = np.maximum((networks[:, 1] - networks[:, 0]).mean(axis=0), 0)
    # A model errs where it has something to learn, so each feature takes a share of the gap by what it gained.
    weights = np.maximum((losses.means[:, MARGINALS] - networks).mean(axis=(0, 1)), 0) + optimism + 1e-9
    shares = inner @ weights / weights.sum()
    signs = inner - shares[:, None]
    training, held_out = by_feature @ signs.T
    # Training rows read high and held-out rows low, by about as much.
    nats, gap = (training + held_out) / 2, float(by_feature.mean(axis=0).sum())

    per_row = losses.differences[:-1] - shares[:, None] * losses.differences[-1]
    sampling = per_row.var(axis=1) * np.sum(1 / losses.counts) / 4
    gap_error = _GAP_WEIGHT * abs(gap) * np.sqrt(shares * (1 - shares))
    optimism_error = np.hypot(
        _OPTIMISM_WEIGHT * (training - held_out), _SCATTER_WEIGHT * np.sqrt(signs**2 @ optimism**2)
    )
    variance = sampling + gap_error**2 + optimism_error**2 + (_LEAST_RELATIVE_ERROR * nats) ** 2
    return Readout(nats, np.sqrt(variance), training, held_out, gap, gap_error, optimism_error)
