"""When to sweep, on how many samples, how far to let the bonds grow, and when to stop."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocut.data import Array, Ints
from infocut.graphs import Tree
from infocut.models._born.sites import Bases, dimensions, fill_at_random
from infocut.models._born.state import TensorTree
from infocut.runtime import Stage, progress_bar, require_memory

# Tuned on MNIST, NLTCS and bars and stripes.
_FIRST_ROWS, _GROWTH = 4000, 1.6
_PATIENCE = 2
# A full bond is stuck with the directions that it first took. So when the training NLL is all that counts, bonds
# overgrow by this factor for a few sweeps, and then keep their strongest.
_OVERGROWTH, _N_OVERGROWN_SWEEPS = 1.3, 4
# Gains under this share of the NLL are not worth another sweep.
_HELD_OUT_TOLERANCE, _TRAINING_TOLERANCE = 5e-4, 1e-3
# Without held-out samples, smoothing costs only about this many nats.
_LEAST_SMOOTHING = 1e-4
# With them, a level that was never seen counts as this many samples.
_SMOOTHING = 0.5


@dataclass(frozen=True)
class TrainedTree:
    state: TensorTree
    # After each sweep: the NLL of the held-out samples, or else of the training ones.
    history: list[float]
    has_converged: bool


def train_tree(
    tree: Tree,
    bases: Bases,
    sizes: Ints,
    training: Array,
    held_out: Array,
    max_sweeps: int,
    generator: np.random.Generator,
    guide: Array | None = None,
    stage: Stage | None = None,
) -> TrainedTree:
    """The held-out samples say when to stop and what to prune, unless there are rows to `guide` that instead."""
    from infocut.models._born.sweeps import Sweeper, product_state

    n_rows, is_checked, levels = training.shape[1], held_out.shape[1] > 0, dimensions(bases)
    wide = sizes if is_checked else tree.usable(np.ceil(_OVERGROWTH * sizes).astype(np.int64), levels)
    n_growing = math.ceil(math.log(wide.max() / 2, _GROWTH))
    n_wide = min(n_growing + _N_OVERGROWN_SWEEPS, max_sweeps // 2) * bool((wide > sizes).any())
    entries = tree.shapes(wide, levels).astype(float).prod(axis=1)
    require_memory(
        4 * max(n_rows, 256) * float(wide.sum() + 4 * wide.max()) + 8 * (5 * entries.sum() + 8 * entries.max()),
        f"Training {entries.sum():,.0f} parameters on {n_rows:,} samples",
        "Lower max_bond, or use fewer samples.",
    )
    amplitude = math.sqrt(_SMOOTHING / n_rows if is_checked else _LEAST_SMOOTHING / float(levels @ levels))

    watched = held_out if is_checked else training

    def loss(state: TensorTree, rows: Array = watched if guide is None else guide) -> float:
        return -float(state.log_probabilities(rows).mean())

    def judged(tensors: list[Array]) -> float:
        return loss(TensorTree(tree, bases, tensors).smoothed(amplitude))

    gaps, filled = training < 0, fill_at_random(training, generator)
    # Rows that joined late would bring gaps that no model had drawn.
    first_rows = _FIRST_ROWS if is_checked and not gaps.any() else n_rows
    start, stage, sweeper = product_state(tree, bases, filled), stage or Stage(), None
    loop = stage.resume(
        generator, tensors=start, best=start, least=judged(start), n_stalled=0, history=[], drawn=filled[gaps]
    )
    history = loop.history
    if gaps.any():
        filled[gaps] = loop.drawn
    tolerance = _HELD_OUT_TOLERANCE if is_checked else _TRAINING_TOLERANCE
    with progress_bar("Training", 2 * len(sizes) * max_sweeps) as advance:
        advance(2 * len(sizes) * len(history))
        while len(history) < max_sweeps and loop.n_stalled < _PATIENCE:
            # Small bonds need few samples. Both grow, and reach their limits well before the last sweep allowed.
            pace = min(len(history), 40) if 2 * len(history) < max_sweeps - 1 else 40
            cap, wanted = math.ceil(2 * _GROWTH**pace), min(n_rows, first_rows * 2**pace)
            if sweeper is None or sweeper.n_rows != wanted:
                del sweeper
                sweeper = Sweeper(tree, bases, loop.tensors, filled[:, :wanted], gaps[:, :wanted], generator)
            sweeper.sweep(np.minimum(wide if len(history) < n_wide else sizes, cap), advance)
            loop.tensors = list(sweeper.tensors)
            if gaps.any():
                filled[gaps] = loop.drawn = sweeper.codes[gaps]
            state = TensorTree(tree, bases, loop.tensors).smoothed(amplitude)
            nll = loss(state)
            history.append(nll if guide is None else loss(state, watched))
            if len(history) > n_wide:
                has_gained = nll < loop.least * (1 - tolerance) - 1e-5
                is_early = wanted < n_rows or (cap < sizes.max() and (not is_checked or cap < 6))
                loop.n_stalled = 0 if has_gained or is_early else loop.n_stalled + 1
                if nll < loop.least:
                    loop.best, loop.least = loop.tensors, nll
            stage.keep(generator, loop)
    del sweeper
    if not is_checked:
        return TrainedTree(TensorTree(tree, bases, loop.best).smoothed(amplitude), history, loop.n_stalled > 0)
    best = _pruned(Sweeper(tree, bases, loop.best, filled, gaps, generator), loop.best, loop.least, sizes, judged)
    candidates = (TensorTree(tree, bases, best).smoothed(amplitude * factor) for factor in (0.25, 1, 2.5))
    return TrainedTree(min(candidates, key=loss), history, loop.n_stalled > 0)


class ShortRun:
    """Training that goes on only when it is asked to, on rows without gaps."""

    def __init__(self, tree: Tree, bases: Bases, training: Array, seed: int) -> None:
        from infocut.models._born.sweeps import product_state

        self._tree, self._bases, self._training = tree, bases, training
        self.tensors, self.generator = product_state(tree, bases, training), np.random.default_rng(seed)

    def extend(self, schedule: Sequence[Ints], n_rows: int) -> Iterator[TensorTree]:
        """The state after one sweep for each array of sizes."""
        from infocut.models._born.sweeps import Sweeper

        rows = self._training[:, :n_rows]
        sweeper = Sweeper(self._tree, self._bases, self.tensors, rows, rows < 0, self.generator)
        for sizes in schedule:
            sweeper.sweep(sizes, lambda steps: None)
            self.tensors = sweeper.tensors
            yield TensorTree(self._tree, self._bases, self.tensors).smoothed(math.sqrt(_SMOOTHING / rows.shape[1]))


def _pruned(sweeper: Any, best: list[Array], least: float, sizes: Ints, judged: Callable[..., float]) -> list[Array]:
    """Shrink the bonds, harder each time, while the held-out samples agree."""
    strengths = (0.1, 0.5, 1.5)
    with progress_bar("Pruning", 2 * len(sizes) * len(strengths)) as advance:
        for strength in strengths:
            sweeper.sweep(sizes, advance, pruning=strength)
            nll = judged(sweeper.tensors)
            if nll <= least * (1 + _HELD_OUT_TOLERANCE / 5):
                best, least = list(sweeper.tensors), min(nll, least)
            elif nll > least * (1 + 4 * _HELD_OUT_TOLERANCE):
                break
    return best
