"""A Born machine in a file. The weights are each network's tensors in turn, and then the real features' bases."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocut import graphs
from infocut.data import Array
from infocut.models import BornMixture, BornState, LoopedState, TensorTree, plain_bases, tensor_shapes
from infocut.networks._born.linear import LinearFill
from infocut.networks._born.structures import DEFAULT_BONDS, LOOPED
from infocut.networks._encoding import Encoding
from infocut.networks._files import split_weights
from infocut.networks._results import Candidate, Training
from infocut.runtime import Result


def weights_of(mixture: BornMixture, encoding: Encoding) -> list[Array]:
    bases = [mixture.states[0].bases[j] for j in encoding._real]
    return [*(tensor for state in mixture.states for tensor in state.tensors), *bases]


@dataclass(frozen=True, eq=False, kw_only=True)
class BornFile(Result):
    encoding: Encoding
    training: Training
    n_functions: int = 0
    linear: LinearFill | None = None

    def mixture(self, weights: Array) -> BornMixture:
        encoding, training, kind = self.encoding, self.training, self.training.kind
        members: Any = training.members or [training]
        sizes = encoding._dimensions(self.n_functions)
        shapes: list[Any]
        if kind in LOOPED:
            graph = LOOPED[kind](encoding._grid)
            shapes = [tensor_shapes(graph, member.bonds, sizes) for member in members]
        else:
            trees = [graphs.from_merges(member.merges) for member in members]
            shapes = [tree.shapes(member.bonds, sizes) for tree, member in zip(trees, members, strict=True)]
        of_bases = [(len(encoding.features[j]), sizes[j]) for j in encoding._real]
        parts = iter(split_weights(weights, [*(shape for own in shapes for shape in own), *of_bases]))
        tensors, bases = [[next(parts) for _ in own] for own in shapes], plain_bases(sizes)
        if any(tensor.size and not tensor.any() for own in tensors for tensor in own):
            raise ValueError("a tensor holds only zeros")
        for j in encoding._real:
            bases[j] = next(parts)
        states: list[BornState] = [
            LoopedState(graph, encoding._grid, bases, own) if kind in LOOPED else TensorTree(trees[k], bases, own)
            for k, own in enumerate(tensors)
        ]
        return BornMixture(states, np.array([member.weight for member in training.members] or [1.0]))

    def structure(self) -> Any:
        """An argument that trains the same network again."""
        training, name = self.training, self.training.settings["structure"]
        if name in DEFAULT_BONDS:
            return name
        shapes = training.tree.shapes(training.allowed_bonds, self.encoding._dimensions(self.n_functions))
        return Candidate(
            name=name,
            merges=training.merges,
            bonds=training.allowed_bonds,
            nats=training.nats,
            n_parameters=int(shapes.prod(axis=1).sum()),
            predicted_loss=math.nan,
            names=training.names,
            levels=training.settings["levels"],
            density=bool(self.encoding.spreads),
        )
