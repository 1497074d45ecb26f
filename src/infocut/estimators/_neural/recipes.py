"""How critics are trained: the paper's way, and the tuned one under each objective."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch.nn.functional import softshrink

from infocut.data import Array, Ints
from infocut.estimators._neural import inputs, objectives
from infocut.estimators._neural.critics import DenseCritic, DistanceCritic
from infocut.estimators._neural.sources import CriticRows
from infocut.estimators._neural.training import Plan

# Tuned on the paper's six fields (benchmark classifier-fields).
_PEAK_RATE, _WARM_UP_SHARE, _N_CODE, _N_HIDDEN, _SHRINKAGE = 6e-3, 0.15, 96, 64, 1.8
# Five epochs, or as many as keep the number of steps in this range.
_USUAL_EPOCHS, _LEAST_STEPS, _ENOUGH_STEPS = 5, 1000, 7000


@dataclass(frozen=True)
class Recipe:
    validation_share: float
    test_share: float
    prepare: Callable[[Array, Array, Ints], tuple[inputs.Scaler, inputs.Scaler]]
    plan: Callable[[CriticRows, torch.device, torch.Generator], Plan]
    caps_scores: bool


def _paper_plan(split: CriticRows, device: torch.device, generator: torch.Generator) -> Plan:
    critic = DenseCritic(*split.widths, 256, generator).to(device)
    # alpha and eps are Keras's defaults, which the authors used.
    optimizer = torch.optim.RMSprop(critic.parameters(), lr=1e-3, alpha=0.9, eps=1e-7)
    batch_size = min(64, split.n_training)
    return Plan(critic, objectives.cross_entropy, optimizer.step, batch_size, max_epochs=1000, patience=20)


def _tuned_plan(
    make_loss: Callable[[int], objectives.Loss], split: CriticRows, device: torch.device, generator: torch.Generator
) -> Plan:
    critic = DistanceCritic(*split.widths, _N_CODE, _N_HIDDEN, generator).to(device)
    batch_size = min(256, max(16, split.n_training // 16))
    steps_per_epoch = split.n_training // batch_size
    n_epochs = math.ceil(min(max(_USUAL_EPOCHS * steps_per_epoch, _LEAST_STEPS), _ENOUGH_STEPS) / steps_per_epoch)
    # Codes agree closely only once their rate has fallen, so the weights on their distance keep the peak rate.
    scheduled = [*critic.encoder_a.parameters(), *critic.encoder_b.parameters()]
    groups = [{"params": scheduled}, {"params": [critic.log_weight]}]
    optimizer = torch.optim.Adam(groups, lr=_PEAK_RATE, betas=(0.9, 0.98), fused=True)
    done = (torch.arange(n_epochs * steps_per_epoch) + 0.5) / (n_epochs * steps_per_epoch)
    rates = iter((_PEAK_RATE * torch.minimum(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))).tolist())
    # Adam moves a weight that only fits noise by about rate / sqrt(steps_per_epoch) a step. Shrinking
    # faster than that holds such weights at 0, which is what finds weak, sparse dependence.
    shrinkage = _SHRINKAGE / math.sqrt(steps_per_epoch)

    @torch.no_grad()
    def step() -> None:
        rate = optimizer.param_groups[0]["lr"] = next(rates)
        optimizer.step()
        for weights in critic.input_weights():
            weights.copy_(softshrink(weights, shrinkage * rate))

    return Plan(critic, make_loss(batch_size), step, batch_size, max_epochs=n_epochs, patience=n_epochs)


def _tuned(make_loss: Callable[[int], objectives.Loss]) -> Recipe:
    return Recipe(1 / 14, 1 / 7, inputs.conditioned, partial(_tuned_plan, make_loss), caps_scores=True)


RECIPES = {
    # The authors hold out a seventh. Half of it stops the training, and the other half is reported on.
    "paper": Recipe(1 / 14, 1 / 14, inputs.as_in_paper, _paper_plan, caps_scores=False),
    "tuned": _tuned(objectives.at_long_odds),
    "mine": _tuned(lambda _: objectives.DonskerVaradhan()),
    "infonce": _tuned(lambda _: objectives.contrastive),
}
