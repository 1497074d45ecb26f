"""What a model gives the second half of each window, alone and after the first."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from infocut.data import Array, Bools, Floats, Ints, as_numeric
from infocut.models import Abilities
from infocut.models.sequences import SequenceModel
from infocut.runtime import InputError
from infocut.scaling._sequences.blocks import CutPlan

# Between steps of the progress bar.
_SYMBOLS_AT_ONCE, _PRETRAINED_AT_ONCE = 2**17, 2**11


@dataclass(frozen=True)
class HalfScores:
    """For each length 2m, arrays of shape (cuts, m): ln p of each symbol with k, and with m + k, symbols before it."""

    plan: CutPlan
    alone: list[Array]
    given: list[Array]

    @classmethod
    def empty(cls, plan: CutPlan) -> "HalfScores":
        shapes = list(zip(plan.counts, plan.lengths // 2, strict=True))
        return cls(plan, *([np.zeros(shape, np.float32) for shape in shapes] for _ in range(2)))

    def fill(self, model: SequenceModel, symbols: Array, is_wanted: Bools, advance: Callable[[float], None]) -> None:
        """Score the cuts that are wanted. `advance` is told of the symbols read, of which there are `cost` in all."""
        plan = self.plan
        for j in reversed(range(len(plan.lengths))):
            half, cuts = int(plan.lengths[j] // 2), np.flatnonzero(is_wanted[: plan.counts[j]])
            self.given[j][cuts] = _score(model, symbols, plan.places[cuts] - half, 2 * half, half, advance)
            # A second half alone is the start of a longer one, wherever there is one.
            n_longer = 0 if j + 1 == len(plan.lengths) else plan.counts[j + 1]
            shared, own = cuts[cuts < n_longer], cuts[cuts >= n_longer]
            self.alone[j][own] = _score(model, symbols, plan.places[own], half, 0, advance)
            if n_longer:
                self.alone[j][shared] = self.alone[j + 1][shared, :half]

    def pointwise(self) -> list[Floats]:
        """For each length, ln p(second half | first half) - ln p(second half) at each cut. Its mean is the MI."""
        return [(one - other).sum(axis=1, dtype=np.float64) for one, other in zip(self.given, self.alone, strict=True)]

    def by_context(self, edges: Ints, n_blocks: int) -> tuple[Floats, Floats]:
        """The summed ln p and the number of symbols, of shape (ranges of context between `edges`, blocks)."""
        sums, counts = np.zeros((2, len(edges) - 1, n_blocks))
        for j, half in enumerate(self.plan.lengths // 2):
            owners = self.plan.owners_at(j)
            for logs, first in ((self.alone[j], 0), (self.given[j], half)):
                for i, (low, high) in enumerate(
                    zip(*np.clip([edges[:-1] - first, edges[1:] - first], 0, half), strict=True)
                ):
                    if high > low:
                        sums[i] += np.bincount(owners, logs[:, low:high].sum(axis=1, dtype=np.float64), n_blocks)
                        counts[i] += np.bincount(owners, minlength=n_blocks) * (high - low)
        return sums, counts


def cost(plan: CutPlan) -> float:
    return float(plan.counts @ plan.lengths - np.diff(plan.counts, append=0) @ (plan.lengths // 2))


def spliced(candidates: list[HalfScores], choices: Ints) -> HalfScores:
    """The scores of the model that, after k symbols, predicts as candidate `choices[k]` does."""
    joined = HalfScores.empty(candidates[0].plan)
    for j, half in enumerate(joined.plan.lengths // 2):
        for index, each in enumerate(candidates):
            np.copyto(joined.alone[j], each.alone[j], where=choices[:half] == index)
            np.copyto(joined.given[j], each.given[j], where=choices[half : 2 * half] == index)
    return joined


def _score(model: Any, symbols: Array, starts: Ints, width: int, first: int, advance: Callable[[float], None]) -> Array:
    logs = np.empty((len(starts), width - first), np.float32)
    skips_context = Abilities.of(model).skips_context
    step = math.ceil((_PRETRAINED_AT_ONCE if skips_context else _SYMBOLS_AT_ONCE) / width)
    for start in range(0, len(starts), step):
        windows = sliding_window_view(symbols, width)[starts[start : start + step]]
        if skips_context:
            logs[start : start + step] = model.log_probabilities(windows, first)
        else:
            own = as_numeric(model.log_probabilities(windows), "log_probabilities")
            if own.shape != windows.shape:
                raise InputError(f"log_probabilities must return shape {windows.shape} here, not {own.shape}.")
            logs[start : start + step] = own[:, first:]
        if not np.isfinite(logs[start : start + step]).all():
            raise InputError("The model's log-probabilities are not finite. Smooth it, so that nothing is impossible.")
        advance(windows.size)
    return logs
