"""The models to choose among, and the data that each one suits."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from infocut.data import Bools, Periodic
from infocut.fitting._query import ByMarginals, ByOrders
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
# Tuned on chains and small lattices: the network takes a whole standard fit only for samples of this many bits or more.
_FULL_BITS, _LEAST_SHARE = 80, 3 / 16


@dataclass(frozen=True)
class ModelOptions:
    """What a candidate is told before a fit."""

    effort: float
    # Whether all values are labels, and which features are known to be.
    labels: bool | None
    is_label: Bools | None
    periodic: Periodic
    device: str
    # The most that a sample can hold.
    n_bits: float


@dataclass(frozen=True)
class CandidateModel:
    build: Callable[[ModelOptions], ByMarginals | ByOrders]
    suits: Callable[[Scale, int], bool]
    # The most values, among training samples and again among held-out ones, on which its last fit is read.
    scored_values: float
    # The most values that it is trained on, for a given effort.
    trained_values: Callable[[float], float] = lambda effort: 2**27
    # More work than this changes nothing.
    most_effort: float = math.inf
    # It learns in jumps and then stops, so only a fit with half the work says whether it has more to learn.
    settles: bool = True
    is_exact: bool = True
    # It takes each sample for a window of one long sequence of tokens.
    is_for_text: bool = False
    needs_torch: bool = False
    # Its weights are strings of the data, so no file keeps it.
    holds_rows: bool = False


def _has_few_labels(scale: Scale) -> bool:
    return scale.is_ordered or len(scale.levels) <= _MOST_LABELS


def _network(options: ModelOptions) -> ByOrders:
    share = 1 if options.effort < 1 else min(max(options.n_bits / _FULL_BITS, _LEAST_SHARE), 1)
    labels = options.is_label if options.is_label is not None and options.is_label.any() else options.labels
    return ByOrders(
        SharedNetwork(effort=share * options.effort, labels=labels, periodic=options.periodic, device=options.device)
    )


SHARED_NETWORK = "shared-network"
CANDIDATES = {
    SHARED_NETWORK: CandidateModel(
        _network,
        lambda scale, n_features: True,
        scored_values=2**24,
        trained_values=lambda effort: math.inf,
        settles=False,
        is_exact=False,
    ),
    "hidden-tree": CandidateModel(
        lambda options: ByMarginals(HiddenTree(effort=options.effort, labels=options.labels)),
        lambda scale, n_features: n_features <= MOST_TREE_FEATURES and _has_few_labels(scale),
        scored_values=2**25,
    ),
    "mixture": CandidateModel(
        lambda options: ByMarginals(EllipticalMixture(effort=options.effort)),
        lambda scale, n_features: scale.is_ordered,
        scored_values=2**26,
    ),
    "born-machine": CandidateModel(
        lambda options: ByMarginals(BornChain(effort=options.effort)),
        lambda scale, n_features: n_features <= _MOST_BORN_FEATURES and 0 < len(scale.levels) <= _MOST_BORN_LEVELS,
        scored_values=2**18,
        trained_values=lambda effort: 2**20 * effort ** (1 / 3),
    ),
    "counts": CandidateModel(
        lambda options: ByOrders(InOrders(SmoothedCounts())),
        lambda scale, n_features: True,
        scored_values=2**21,
        trained_values=lambda effort: 2**23 * min(effort, 1) ** (1 / 3),
        most_effort=1.0,
        settles=False,
        is_exact=False,
        is_for_text=True,
        holds_rows=True,
    ),
    "recurrent": CandidateModel(
        lambda options: ByOrders(InOrders(RecurrentModel(effort=options.effort, device=options.device))),
        lambda scale, n_features: True,
        scored_values=2**20,
        settles=False,
        is_exact=False,
        is_for_text=True,
        needs_torch=True,
    ),
}
