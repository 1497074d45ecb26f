"""From a trained critic to MI: eq. 29, eq. 30 and their sampling errors."""

import math
from dataclasses import dataclass

import torch

from infocut.estimators._neural.critics import Critic
from infocut.estimators._neural.training import Pair, score

_BLOCK_ROWS = 1000
_NEGATIVES_PER_SAMPLE = 64


@dataclass(frozen=True)
class Readout:
    direct_nats: float
    direct_stderr: float
    dv_nats: float
    dv_stderr: float
    n_mismatched: int


def score_cap(critic: Critic, validation: Pair, n_test: int) -> float:
    """A limit on scores that keeps a few wild mismatched pairs from deciding eq. 30.

    The capped critic is just another critic, so eq. 30 stays a lower bound.
    """
    joint, _ = score(critic, validation, block_rows=256, n_negatives=1)
    n_mismatched = n_test * min(n_test / 2, _BLOCK_ROWS)
    # At the second limit, one mismatched pair moves eq. 30 by about exp(-2).
    return min(joint.quantile(0.99).item(), math.log(n_mismatched) - 2)


@torch.no_grad()
def read_out(critic: Critic, test: Pair, cap: float) -> Readout:
    """Score untouched samples. Eq. 30 leaves out i = j, which would hold it under ln M."""
    n_blocks = max(2, math.ceil(len(test[0]) / _BLOCK_ROWS))
    joint_scores, log_means, n_mismatched = [], [], 0
    for a, b in zip(*(part.tensor_split(n_blocks) for part in test), strict=True):
        joint, mismatched = critic(a, b, _NEGATIVES_PER_SAMPLE)
        joint_scores.append(joint)
        log_means.append(mismatched.clamp_(max=cap).logsumexp(dim=1) - math.log(mismatched.shape[1]))
        n_mismatched += mismatched.numel()
    joint, log_mean = torch.cat(joint_scores).cpu().double(), torch.cat(log_means).cpu().double()
    n, capped = len(joint), joint.clamp(max=cap)
    log_normaliser = log_mean.logsumexp(dim=0) - math.log(n)
    # The delta method. A sample is part of mismatched pairs both as a and as b, hence the 2.
    dv_variance = capped.var() + 2 * (log_mean - log_normaliser).exp().var()
    return Readout(
        direct_nats=joint.mean().item(),
        direct_stderr=math.sqrt(joint.var().item() / n),
        dv_nats=(capped.mean() - log_normaliser).item(),
        dv_stderr=math.sqrt(dv_variance.item() / n),
        n_mismatched=n_mismatched,
    )
