"""The training loop that every neural estimator shares."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from infocut.estimators._neural.critics import Critic
from infocut.estimators._neural.inputs import Pair
from infocut.estimators._neural.objectives import Loss
from infocut.estimators._neural.sources import CriticRows


@dataclass(frozen=True)
class Plan:
    """A critic and how to train it."""

    critic: Critic
    loss: Loss
    # Moves the weights once the gradients are in place.
    step: Callable[[], object]
    batch_size: int
    max_epochs: int
    # Epochs without a better validation loss before training stops.
    patience: int


def train(plan: Plan, split: CriticRows, device: torch.device, generator: torch.Generator) -> None:
    """Leave the critic with the weights that had the least validation loss."""
    critic = plan.critic
    best_loss, best_epoch, best_weights = math.inf, 0, copy.deepcopy(critic.state_dict())
    for epoch in range(plan.max_epochs):
        for piece in split.training():
            a, b = moved(piece, device)
            order = torch.randperm(len(a), generator=generator).to(device)
            for rows in order[: len(a) - len(a) % plan.batch_size].view(-1, plan.batch_size):
                critic.zero_grad()
                plan.loss(*critic(a.index_select(0, rows), b.index_select(0, rows), 1)).backward()
                plan.step()
        validation = moved(split.held_out()[0], device)
        loss = sum(plan.loss(*scores).item() for scores in score_blocks(critic, validation, 256, 1))
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, copy.deepcopy(critic.state_dict())
        elif epoch - best_epoch >= plan.patience:
            break
    critic.load_state_dict(best_weights)


def moved(pair: Pair, device: torch.device) -> Pair:
    return pair[0].to(device), pair[1].to(device)


@torch.no_grad()
def score_blocks(critic: Critic, pair: Pair, block_rows: int, n_negatives: int) -> Iterator[tuple[Tensor, Tensor]]:
    """The critic's scores on near-equal blocks of up to `block_rows`, with mismatched pairs drawn within each."""
    n_blocks = math.ceil(len(pair[0]) / block_rows)
    for a, b in zip(*(part.tensor_split(n_blocks) for part in pair), strict=True):
        if len(a) > 1:
            yield critic(a, b, n_negatives)
