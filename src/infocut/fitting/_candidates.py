"""The models to choose among, and the data that each one suits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from infocut.data import FEW_LEVELS, Bools, Periodic, long_axes
from infocut.fitting._query import ByMarginals, ByOrders
from infocut.models import (
    MOST_TREE_FEATURES,
    BornChain,
    ConstrainedSites,
    Constraints,
    EllipticalMixture,
    HiddenTree,
    Scale,
    SharedNetwork,
)
from infocut.models.sequences import InOrders, RecurrentModel, SmoothedCounts

# A Born machine earns its time on small grids and short chains of few levels.
_MOST_BORN_FEATURES, _MOST_BORN_CHAIN, _MOST_BORN_LEVELS = 32, 64, 4
_MOST_LABELS = 256
# Tuned on chains and small lattices: the network takes a whole standard fit only for samples of this many bits or more.
_FULL_BITS, _LEAST_SHARE = 80, 3 / 16


@dataclass(frozen=True)
class DataKind:
    """What the candidates are told of the data."""

    scale: Scale
    shape: tuple[int, ...]
    # Whether all values are labels, and which features are known to be.
    labels: bool | None
    is_label: Bools | None
    periodic: Periodic
    # One axis of tokens.
    is_text: bool
    constraints: Constraints | None

    @property
    def n_features(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class CandidateModel:
    # From the data, the effort and the device.
    build: Callable[[DataKind, float, str], ByMarginals | ByOrders]
    suits: Callable[[DataKind], bool]
    # The most values, among training samples and again among held-out ones, on which its last fit is read.
    scored_values: float
    # The most values that it is trained on, for a given effort.
    trained_values: Callable[[float], float] = lambda effort: 2**27
    # More work than this changes nothing.
    most_effort: float = math.inf
    is_exact: bool = True
    needs_torch: bool = False
    # Its weights are strings of the data, so no file keeps it.
    holds_rows: bool = False


def _suits_tree(data: DataKind) -> bool:
    return data.n_features <= MOST_TREE_FEATURES and (data.scale.is_ordered or len(data.scale.levels) <= _MOST_LABELS)


def _suits_born_machine(data: DataKind) -> bool:
    most_features = _MOST_BORN_CHAIN if len(long_axes(data.shape)) == 1 else _MOST_BORN_FEATURES
    return data.n_features <= most_features and 0 < len(data.scale.levels) <= _MOST_BORN_LEVELS


def _network(data: DataKind, effort: float, device: str) -> ByOrders:
    n_bits = data.n_features * math.log2(len(data.scale.levels) or math.inf)
    share = 1 if effort < 1 else min(max(n_bits / _FULL_BITS, _LEAST_SHARE), 1)
    labels = data.is_label if data.is_label is not None and data.is_label.any() else data.labels
    network = SharedNetwork(effort=share * effort, labels=labels, periodic=data.periodic, device=device)
    network.constraints = data.constraints
    return ByOrders(network)


SHARED_NETWORK = "shared-network"
CANDIDATES = {
    SHARED_NETWORK: CandidateModel(
        _network,
        lambda data: True,
        scored_values=2**24,
        trained_values=lambda effort: math.inf,
        is_exact=False,
    ),
    "hidden-tree": CandidateModel(
        lambda data, effort, device: ByMarginals(HiddenTree(effort=effort, labels=data.labels)),
        _suits_tree,
        scored_values=2**25,
    ),
    "mixture": CandidateModel(
        lambda data, effort, device: ByMarginals(EllipticalMixture(effort=effort)),
        lambda data: data.scale.is_ordered,
        scored_values=2**26,
    ),
    "born-machine": CandidateModel(
        lambda data, effort, device: ByMarginals(BornChain(effort=effort)),
        _suits_born_machine,
        scored_values=2**18,
        trained_values=lambda effort: 2**20 * effort ** (1 / 3),
    ),
    "constraints": CandidateModel(
        lambda data, effort, device: ByMarginals(ConstrainedSites(cast(Constraints, data.constraints))),
        lambda data: data.constraints is not None and 0 < len(data.scale.levels) <= FEW_LEVELS,
        scored_values=2**24,
    ),
    "counts": CandidateModel(
        lambda data, effort, device: ByOrders(InOrders(SmoothedCounts())),
        lambda data: data.is_text,
        scored_values=2**21,
        trained_values=lambda effort: 2**23 * min(effort, 1) ** (1 / 3),
        most_effort=1.0,
        is_exact=False,
        holds_rows=True,
    ),
    "recurrent": CandidateModel(
        lambda data, effort, device: ByOrders(InOrders(RecurrentModel(effort=effort, device=device))),
        lambda data: data.is_text,
        scored_values=2**20,
        is_exact=False,
        needs_torch=True,
    ),
}
