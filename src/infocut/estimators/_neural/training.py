"""The training loop that every neural estimator shares."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from infocut.estimators._neural.critics import Critic

Pair = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Plan:
    """A critic and how to train it."""

    critic: Critic
    # Maps the scores of joint and of mismatched pairs to the value to minimise.
    loss: Callable[[Tensor, Tensor], Tensor]
    # Moves the weights once the gradients are in place.
    step: Callable[[], object]
    batch_size: int
    max_epochs: int
    # Epochs without a better validation loss before training stops.
    patience: int


def train(plan: Plan, training: Pair, validation: Pair, generator: torch.Generator) -> None:
    """Leave the critic with the weights that had the least validation loss."""
    critic, (a, b) = plan.critic, training
    best_loss, best_epoch, best_weights = math.inf, 0, copy.deepcopy(critic.state_dict())
    for epoch in range(plan.max_epochs):
        order = torch.randperm(len(a), generator=generator).to(a.device)
        for rows in order[: len(a) - len(a) % plan.batch_size].split(plan.batch_size):
            critic.zero_grad()
            plan.loss(*critic(a.index_select(0, rows), b.index_select(0, rows), 1)).backward()
            plan.step()
        loss = plan.loss(*score(critic, validation, block_rows=256, n_negatives=1)).item()
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, copy.deepcopy(critic.state_dict())
        elif epoch - best_epoch >= plan.patience:
            break
    critic.load_state_dict(best_weights)


@torch.no_grad()
def score(critic: Critic, pair: Pair, *, block_rows: int, n_negatives: int) -> tuple[Tensor, Tensor]:
    """Scores of every joint pair, and of mismatched pairs drawn within blocks, both flat."""
    n_blocks = math.ceil(len(pair[0]) / block_rows)
    blocks = zip(*(part.tensor_split(n_blocks) for part in pair), strict=True)
    joint, mismatched = zip(*(critic(a, b, n_negatives) for a, b in blocks), strict=True)
    return torch.cat(joint), torch.cat([scores.reshape(-1) for scores in mismatched])
