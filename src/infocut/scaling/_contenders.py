"""The models that `auto` may fit, and the data that each one suits."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from infocut.data import FEW_LEVELS, Periodic, Samples, long_axes
from infocut.estimators import Chain, FromModel, Marginals
from infocut.models import (
    MOST_TREE_FEATURES,
    BornChain,
    EllipticalMixture,
    HiddenTree,
    Scale,
    SharedNetwork,
)
from infocut.models.sequences import InOrders, RecurrentModel, SmoothedCounts

# A Born machine earns its time on short strings of few levels, where it finds parities that no other model does.
_MOST_BORN_FEATURES, _MOST_BORN_LEVELS = 32, 4
_MOST_LABELS = 256


@dataclass(frozen=True)
class Brief:
    """What a contender is told before a fit."""

    effort: float
    labels: bool | None
    periodic: Periodic
    device: str


@dataclass(frozen=True)
class Contender:
    build: Callable[[Brief], FromModel]
    suits: Callable[[Scale, int], bool]
    # The most values, among training samples and again among held-out ones, on which its last fit is read.
    scored_values: float
    # The most values that it is trained on, for a given effort.
    trained_values: Callable[[float], float] = lambda effort: 2**27
    # More work than this changes nothing.
    most_effort: float = math.inf
    # It learns in jumps and then stops, so only a fit with half the work says whether it has more to learn.
    settles: bool = True
    # The limits reach this share of the distance between its training and held-out readings. Their midpoint is right
    # for a model at its optimum, but one that is stopped early gains more on the first than it loses on the second.
    optimism_share: float = 1 / 4
    # It takes each sample for a window of one long sequence of tokens.
    is_for_text: bool = False
    needs_torch: bool = False
    # Raised when its fits change, so that a checkpoint's older ones are not set beside them.
    revision: int = 0


def _has_few_labels(scale: Scale) -> bool:
    return scale.is_ordered or len(scale.levels) <= _MOST_LABELS


def is_running_text(samples: Samples, scale: Scale) -> bool:
    """One axis of tokens: text, or labels that are too many to be anything else."""
    is_line = len(long_axes(samples.shape)) == 1 and not samples._has_channels
    return is_line and not scale.is_ordered and (samples._is_text or len(scale.levels) > FEW_LEVELS)


def contenders_for(samples: Samples, scale: Scale) -> list[str]:
    is_text, n_features = is_running_text(samples, scale), math.prod(samples.shape)
    return [name for name, each in CONTENDERS.items() if each.suits(scale, n_features) and each.is_for_text <= is_text]


SHARED_NETWORK = "shared-network"
CONTENDERS = {
    SHARED_NETWORK: Contender(
        lambda brief: Chain(
            model=SharedNetwork(effort=brief.effort, labels=brief.labels, periodic=brief.periodic, device=brief.device)
        ),
        lambda scale, n_features: True,
        scored_values=2**24,
        trained_values=lambda effort: math.inf,
        settles=False,
        optimism_share=1 / 2,
        revision=1,
    ),
    "hidden-tree": Contender(
        lambda brief: Marginals(HiddenTree(effort=brief.effort, labels=brief.labels)),
        lambda scale, n_features: n_features <= MOST_TREE_FEATURES and _has_few_labels(scale),
        scored_values=2**25,
    ),
    "mixture": Contender(
        lambda brief: Marginals(EllipticalMixture(effort=brief.effort)),
        lambda scale, n_features: scale.is_ordered,
        scored_values=2**26,
        revision=1,
    ),
    "born-machine": Contender(
        lambda brief: Marginals(BornChain(effort=brief.effort)),
        lambda scale, n_features: n_features <= _MOST_BORN_FEATURES and 0 < len(scale.levels) <= _MOST_BORN_LEVELS,
        scored_values=2**18,
        trained_values=lambda effort: 2**20 * effort ** (1 / 3),
    ),
    "counts": Contender(
        lambda brief: Chain(model=InOrders(SmoothedCounts())),
        lambda scale, n_features: True,
        scored_values=2**21,
        trained_values=lambda effort: 2**23 * min(effort, 1) ** (1 / 3),
        most_effort=1.0,
        settles=False,
        is_for_text=True,
    ),
    "recurrent": Contender(
        lambda brief: Chain(model=InOrders(RecurrentModel(effort=brief.effort, device=brief.device))),
        lambda scale, n_features: True,
        scored_values=2**20,
        settles=False,
        is_for_text=True,
        needs_torch=True,
    ),
}
