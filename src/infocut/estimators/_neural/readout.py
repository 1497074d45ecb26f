"""From scores to MI: eq. 29, eq. 30 and their sampling errors."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy

from infocut.data import Array
from infocut.runtime import Note, failure, remark

# Share of ln n from which a trained critic has been seen to fall far behind the truth.
_SATURATION = 0.5
LEARNING_NOTE = remark(
    "model-bound",
    "A trained model finds only the dependence that it can learn from these samples, so the true MI may be far "
    "higher. The standard error leaves that out.",
)
_WILD_PAIRS_NOTE = failure(
    "wild-pairs",
    "A few mismatched pairs with high scores pull eq. 30 well below eq. 29.",
    "Repeat the fit, or use the classifier's direct readout.",
)
_NEGATIVE_NOTE = failure(
    "negative",
    "Eq. 30 is clearly negative, so the model does worse than guessing: it has overfitted, or is too confident.",
    "Regularise it more.",
)

# Scores of joint pairs, shape (rows,), and of each row's mismatched pairs, shape (rows, k).
Block = tuple[Array, Array]


@dataclass(frozen=True)
class CriticValues:
    direct_nats: float
    direct_stderr: float
    dv_nats: float
    dv_stderr: float
    n_mismatched: int

    def failures(self, is_dv: bool, n_samples: int) -> list[Note]:
        notes = saturation(max(self.direct_nats, self.dv_nats), n_samples)
        if is_dv and self.dv_nats > (most := math.log(self.n_mismatched)):
            cause = f"Eq. 30 is past {most:.1f} nats, the log of the pairs scored, and is no longer a lower bound."
            notes.append(failure("overshoot", cause))
        if is_dv and self.direct_nats - self.dv_nats > max(1.0, self.direct_nats / 4):
            notes.append(_WILD_PAIRS_NOTE)
        if self.dv_nats < -0.05 - 3 * self.dv_stderr:
            notes.append(_NEGATIVE_NOTE)
        return notes


def saturation(nats: float, n_samples: int) -> list[Note]:
    if nats <= _SATURATION * math.log(n_samples):
        return []
    cause = f"The estimate is near a trained model's ceiling of about ln n = {math.log(n_samples):.1f} nats, where it "
    return [failure("ceiling", cause + "stops following the true MI.", "Compare with the chain estimator.")]


def read_out(blocks: Iterable[Block], cap: float = math.inf) -> CriticValues:
    """Eq. 30 leaves out i = j, which would hold it under ln M, and treats scores above `cap` as `cap`."""
    joint_scores, log_means, n_mismatched = [], [], 0
    for joint, mismatched in blocks:
        joint_scores.append(joint)
        scores = np.minimum(mismatched, cap)
        largest = scores.max(axis=1)
        log_means.append(largest + np.log(np.exp(scores - largest[:, None]).mean(axis=1)))
        n_mismatched += mismatched.size
    joint, log_mean = (np.concatenate(each).astype(np.float64) for each in (joint_scores, log_means))
    n, capped = len(joint), np.minimum(joint, cap)
    log_normaliser = scipy.special.logsumexp(log_mean) - math.log(n)
    # The delta method. A sample is part of mismatched pairs both as a and as b, hence the 2.
    dv_variance = capped.var(ddof=1) + 2 * np.exp(log_mean - log_normaliser).var(ddof=1)
    return CriticValues(
        direct_nats=float(joint.mean()),
        direct_stderr=math.sqrt(joint.var(ddof=1) / n),
        dv_nats=float(capped.mean() - log_normaliser),
        dv_stderr=math.sqrt(dv_variance / n),
        n_mismatched=n_mismatched,
    )
