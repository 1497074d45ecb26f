"""Exact contraction of a closed network for many rows at once, in the order that cotengra finds.

Each tensor is flat, of shape (rows or 1, entries). Work is counted in multiplications, of about 0.1 ns each.
"""

import math
import string
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

import cotengra
import torch
from torch import Tensor

from infocut.data import Floats
from infocut.models._looped.rows import TINY

Legs = tuple[int, ...]
Path = Sequence[Sequence[int]]
# Takes a tensor's number and its environment, and returns the tensor to stand there from now on.
Visitor = Callable[[int, Tensor], Tensor]

# What it costs to write an entry, and to handle one row of one tensor. Timed on PEPS of 8x8 to 14x14 and on MERA.
_WORK_AN_ENTRY, _WORK_A_TENSOR = 64, 3000
# Each stage of the search: about the most that is left to gain, and its length. Measured on the same networks.
_ANNEALING, _MOST_FULLY_ANNEALED = ((1000, 6), (10, 20)), 250
# A product of this many tensors is far from the ends of float64.
_MOST_UNSCALED = 4


class Exact:
    """`path` lists pairs to join. The tensors are numbered first, and each join takes the next number."""

    bond = None
    gauges: Sequence[Floats] = ()

    def __init__(self, legs: Sequence[Legs], shapes: Sequence[Sequence[int]], path: Path) -> None:
        self._legs, self._shapes, self._path = list(legs), shapes, path
        sizes = {
            leg: size for own, shape in zip(legs, shapes, strict=True) for leg, size in zip(own, shape, strict=True)
        }
        # For one row: the entries written, and the work.
        self.entries, self.work = sum(map(math.prod, shapes)), _WORK_A_TENSOR * len(legs)
        for left, right in path:
            both = self._legs[left] + self._legs[right]
            self._legs.append(tuple(leg for leg in both if both.count(leg) == 1))
            self.entries += math.prod(sizes[leg] for leg in self._legs[-1])
            self.work += math.prod(sizes[leg] for leg in set(both))
        self.work += _WORK_AN_ENTRY * self.entries

    def finer(self) -> "Exact":
        return self

    def log_value(self, tensors: Sequence[Tensor]) -> Tensor:
        """ln |value| for each row. Its gradient is d value / |value|, which leads a negative value up through zero."""
        values = {item: (value, 1) for item, value in enumerate(self._shaped(tensors))}
        logs = tensors[0].new_zeros(1)
        for item, (left, right) in enumerate(self._path, len(tensors)):
            (first, n_first), (second, n_second) = values.pop(left), values.pop(right)
            value, n_unscaled = self._join(first, left, second, right, item), n_first + n_second
            if n_unscaled > _MOST_UNSCALED:
                (value, scale), n_unscaled = rescaled(value), 0
                logs = logs + scale.log()
            values[item] = value, n_unscaled
        value = values.popitem()[1][0]
        size = value.detach().abs() + TINY
        return logs + size.log() + (value - value.detach()) / size

    def visit(self, tensors: Sequence[Tensor], wanted: Collection[int], visitor: Visitor) -> None:
        """Show each wanted tensor its environment, up to a factor, with all earlier replacements in it.

        One walk round the tree of joins does that for the cost of four contractions.
        """
        values, is_wanted = self._shaped(tensors), [item in wanted for item in range(len(tensors))]
        for item, (left, right) in enumerate(self._path, len(tensors)):
            values.append(rescaled(self._join(values[left], left, values[right], right, item))[0])
            is_wanted.append(is_wanted[left] or is_wanted[right])
        pending = [(len(values) - 1, tensors[0].new_ones(1), 0)]
        while pending:
            item, around, n_done = pending.pop()
            if item < len(tensors):
                values[item] = visitor(item, around.reshape(len(around), -1)).reshape(-1, *self._shapes[item])
                continue
            left, right = pair = self._path[item - len(tensors)]
            if n_done == 2:
                values[item] = rescaled(self._join(values[left], left, values[right], right, item))[0]
                continue
            pending.append((item, around, n_done + 1))
            if is_wanted[child := pair[n_done]]:
                other = pair[1 - n_done]
                pending.append((child, rescaled(self._join(around, item, values[other], other, child))[0], 0))

    def _shaped(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return [tensor.reshape(-1, *shape) for tensor, shape in zip(tensors, self._shapes, strict=True)]

    def _join(self, first: Tensor, first_item: int, second: Tensor, second_item: int, item: int) -> Tensor:
        return torch.einsum(_equation(self._legs[first_item], self._legs[second_item], self._legs[item]), first, second)


def rescaled(value: Tensor) -> tuple[Tensor, Tensor]:
    """Each row at unit norm, and the norms, which gradients take for constants."""
    norms = torch.linalg.vector_norm(value.detach()[..., None], dim=tuple(range(1, value.ndim + 1))) + TINY
    return value / norms.reshape(-1, *[1] * (value.ndim - 1)), norms


@lru_cache(16)
def planned(legs: tuple[Legs, ...], sizes: tuple[int, ...], most_work: float) -> Exact | None:
    """The cheapest contraction that a short, seeded search finds, unless it takes more than `most_work`."""
    legs = tuple(tuple(leg for leg in own if sizes[leg] > 1) for own in legs)
    inputs = [tuple(map(cotengra.get_symbol, own)) for own in legs]
    size_of = {cotengra.get_symbol(leg): size for leg, size in enumerate(sizes)}
    try:
        # The optional Rust backend would give another order.
        path = cotengra.GreedyOptimizer(accel=False).ssa_path(inputs, (), size_of)
    except OverflowError:
        return None
    tree = cotengra.ContractionTree.from_path(inputs, (), size_of, ssa_path=path)
    for most_gain, n_steps in _ANNEALING:
        if tree.total_flops() > most_gain * most_work:
            return None
        # Below this, no order saves much.
        if tree.total_flops() > _WORK_A_TENSOR * len(legs) / 10:
            n_rounds = min(n_steps, math.ceil(n_steps * _MOST_FULLY_ANNEALED / len(legs)))
            tree.simulated_anneal_(tsteps=n_steps, numiter=n_rounds, minimize=f"combo-{_WORK_AN_ENTRY}", seed=0)
    exact = Exact(legs, [[sizes[leg] for leg in own] for own in legs], tree.get_ssa_path())
    return exact if exact.work <= most_work else None


@lru_cache(2**15)
def _equation(first: Legs, second: Legs, result: Legs) -> str:
    letters = dict(zip(dict.fromkeys(first + second), string.ascii_letters[1:], strict=False))
    return "a{},a{}->a{}".format(*("".join(letters[leg] for leg in legs) for legs in (first, second, result)))
