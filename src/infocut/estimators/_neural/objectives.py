"""What a critic is trained to minimise, from its scores of joint pairs (rows,) and mismatched ones (rows, k)."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import softplus

Loss = Callable[[Tensor, Tensor], Tensor]


def cross_entropy(joint: Tensor, mismatched: Tensor, odds: float = 1.0) -> Tensor:
    """The loss of a classifier whose mismatched class is `odds` times as common as the joint one.

    The prior's term of eq. 27 is taken out, so the best scores are the log density ratio at any odds.
    """
    prior = math.log(odds)
    return softplus(prior - joint).mean() + odds * softplus(mismatched - prior).mean()


def at_long_odds(batch_size: int) -> Loss:
    """Long odds keep the loss sensitive after even odds would have told the classes apart."""
    return partial(cross_entropy, odds=batch_size / 4)


def contrastive(joint: Tensor, mismatched: Tensor) -> Tensor:
    """InfoNCE: the cross-entropy of picking each row's own partner."""
    return softplus(mismatched.logsumexp(dim=1) - joint).mean()


class DonskerVaradhan:
    """MINE's objective. A running mean stands in for the gradient's denominator, which one batch would bias."""

    _MEMORY = 0.9

    def __init__(self) -> None:
        self._log_running: Tensor | None = None

    def __call__(self, joint: Tensor, mismatched: Tensor) -> Tensor:
        log_mean = mismatched.logsumexp(dim=(0, 1)) - math.log(mismatched.numel())
        if not log_mean.requires_grad:
            return log_mean - joint.mean()
        now = log_mean.detach()
        before = now if self._log_running is None else self._log_running
        self._log_running = torch.logaddexp(before + math.log(self._MEMORY), now + math.log(1 - self._MEMORY))
        # The bound ignores a constant added to all scores. The square stops that constant from drifting.
        return (log_mean - self._log_running).exp() - joint.mean() + 0.1 * log_mean**2
