"""When to sweep, on how many samples, how far to let the bonds grow, and when to stop."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.graphs import Tree
from infocut.models._born.sites import Bases, dimensions, fill_at_random
from infocut.models._born.state import TensorTree
from infocut.models._born.totals import Total
from infocut.runtime import Stage, progress_bar, require_memory

# Tuned on MNIST, NLTCS and bars and stripes.
_FIRST_ROWS, _GROWTH = 4000, 1.6
_PATIENCE = 2
# A full bond is stuck with the directions that it first took. So when the training NLL is all that counts, bonds
# overgrow by this factor for a few sweeps, and then keep their strongest.
_OVERGROWTH, _N_OVERGROWN_SWEEPS = 1.3, 4
# In units of chance: how hard every sweep prunes, and then the last ones. A shot in a random basis tells less.
_PRUNING, _SHOT_PRUNING = (0.2, 0.5, 1.5), (4, 9, 20)
# Each shot has a likelihood of 0 at some phase, which traps a phase that few shots see. So the first sweeps blur that.
_SOFTNESS, _N_SOFT_SWEEPS = 0.3, 10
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
    *,
    weights: Floats | None = None,
    total: Total | None = None,
    start: list[Array] | None = None,
    guide: Array | None = None,
    stage: Stage | None = None,
) -> TrainedTree:
    """The held-out samples say when to stop and what to prune, unless there are rows to `guide` that instead.

    Training goes on from the tensors of `start`, if there are any. It is complex if those or the bases are.
    """
    from infocut.models._born.sweeps import Sweeper, product_state

    n_rows, is_checked, levels = training.shape[1], held_out.shape[1] > 0, dimensions(bases)
    weights = np.ones(n_rows) if weights is None else weights
    gaps, filled = training < 0, fill_at_random(training, generator)
    is_warm = start is not None
    start = start or product_state(tree, bases, filled, generator)
    start = total.projected(tree, start, filled) if total else start
    start = [tensor.astype(np.result_type(tensor, *start[-1:], bases[0])) for tensor in start]
    is_measured = np.iscomplexobj(bases[0])
    wide = sizes if is_checked or is_warm else tree.usable(np.ceil(_OVERGROWTH * sizes).astype(np.int64), levels)
    n_growing = math.ceil(math.log(wide.max() / 2, _GROWTH))
    n_wide = min(n_growing + _N_OVERGROWN_SWEEPS, max_sweeps // 2) * bool((wide > sizes).any())
    n_soft = min(_N_SOFT_SWEEPS, max_sweeps // 2) * is_measured
    strengths = _SHOT_PRUNING if is_measured else _PRUNING
    first_sizes = TensorTree(tree, bases, start).sizes
    _require_room(tree, np.maximum(wide, first_sizes), levels, n_rows, start[-1].itemsize)
    amplitude = math.sqrt(_SMOOTHING / n_rows if is_checked else _LEAST_SMOOTHING / float(levels @ levels))
    # Shots in several bases are never impossible, and their state is wanted as it is.
    amplitude *= not is_measured

    def smoothed(tensors: list[Array], factor: float = 1) -> TensorTree:
        return TensorTree(tree, bases, tensors).smoothed(factor * amplitude, total)

    def watched(state: TensorTree) -> float:
        if is_checked:
            return -float(state.log_probabilities(held_out).mean())
        return -float(np.average(state.log_probabilities(training), weights=weights))

    def loss(state: TensorTree) -> float:
        return watched(state) if guide is None else -float(state.log_probabilities(guide).mean())

    def sweeper_of(tensors: list[Array], n_used: int) -> Sweeper:
        return Sweeper(tree, bases, tensors, filled[:, :n_used], gaps[:, :n_used], generator, weights[:n_used], total)

    # Rows that joined late would bring gaps that no model had drawn.
    first_rows = _FIRST_ROWS if is_checked and not gaps.any() and not is_warm else n_rows
    first_cap = max(2, first_sizes.max(initial=2))
    # A start whose bonds are too large cannot be the outcome.
    least = loss(smoothed(start)) if (first_sizes <= sizes).all() or total else math.inf
    stage, sweeper = stage or Stage(), None
    loop = stage.resume(generator, tensors=start, best=start, least=least, n_stalled=0, history=[], drawn=filled[gaps])
    history = loop.history
    if gaps.any():
        filled[gaps] = loop.drawn
    tolerance = _HELD_OUT_TOLERANCE if is_checked else _TRAINING_TOLERANCE
    with progress_bar("Training", 2 * len(sizes) * max_sweeps) as advance:
        advance(2 * len(sizes) * len(history))
        while len(history) < max_sweeps and loop.n_stalled < _PATIENCE:
            # Small bonds need few samples. Both grow, and reach their limits well before the last sweep allowed.
            pace = min(len(history), 40) if 2 * len(history) < max_sweeps - 1 else 40
            cap, wanted = math.ceil(first_cap * _GROWTH**pace), min(n_rows, first_rows * 2**pace)
            if sweeper is None or sweeper.n_rows != wanted:
                del sweeper
                sweeper = sweeper_of(loop.tensors, wanted)
            limits = np.minimum(wide if len(history) < n_wide else sizes, cap)
            sweeper.sweep(
                limits, advance, pruning=strengths[0] * is_checked, softness=_SOFTNESS * (len(history) < n_soft)
            )
            loop.tensors = list(sweeper.tensors)
            if gaps.any():
                filled[gaps] = loop.drawn = sweeper.codes[gaps]
            state = smoothed(loop.tensors)
            nll = loss(state)
            history.append(nll if guide is None else watched(state))
            if len(history) > max(n_wide, n_soft):
                has_gained = nll < loop.least * (1 - tolerance) - 1e-5
                is_early = wanted < n_rows or (cap < sizes.max() and (not is_checked or cap < 6))
                loop.n_stalled = 0 if has_gained or is_early else loop.n_stalled + 1
                if nll < loop.least:
                    loop.best, loop.least = loop.tensors, nll
            stage.keep(generator, loop)
    del sweeper
    if not is_checked:
        return TrainedTree(smoothed(loop.best), history, loop.n_stalled > 0)
    sweeper = sweeper_of(loop.best, n_rows)
    best = _pruned(sweeper, strengths, loop.least, sizes, lambda own: loss(smoothed(own)))
    return TrainedTree(
        min((smoothed(best, factor) for factor in (0.25, 1, 2.5)), key=loss), history, loop.n_stalled > 0
    )


def _require_room(tree: Tree, sizes: Ints, levels: Ints, n_rows: int, n_bytes: int) -> None:
    """Messages have half the tensors' `n_bytes` a value."""
    entries = tree.shapes(sizes, levels).astype(float).prod(axis=1)
    require_memory(
        n_bytes * (max(n_rows, 256) * float(sizes.sum() / 2 + 2 * sizes.max()) + 5 * entries.sum() + 8 * entries.max()),
        f"Training {entries.sum():,.0f} parameters on {n_rows:,} samples",
        "Lower max_bond, or use fewer samples.",
    )


class ShortRun:
    """Training that goes on only when it is asked to, on rows without gaps."""

    def __init__(self, tree: Tree, bases: Bases, training: Array, seed: int) -> None:
        from infocut.models._born.sweeps import product_state

        self._tree, self._bases, self._training = tree, bases, training
        self.generator = np.random.default_rng(seed)
        self.tensors = product_state(tree, bases, training, self.generator)

    def extend(self, schedule: Sequence[Ints], n_rows: int) -> Iterator[TensorTree]:
        """The state after one sweep for each array of sizes."""
        from infocut.models._born.sweeps import Sweeper

        rows = self._training[:, :n_rows]
        sweeper = Sweeper(self._tree, self._bases, self.tensors, rows, rows < 0, self.generator)
        for sizes in schedule:
            sweeper.sweep(sizes, lambda steps: None)
            self.tensors = sweeper.tensors
            yield TensorTree(self._tree, self._bases, self.tensors).smoothed(math.sqrt(_SMOOTHING / rows.shape[1]))


def _pruned(
    sweeper: Any, strengths: Sequence[float], least: float, sizes: Ints, judged: Callable[..., float]
) -> list[Array]:
    """Shrink the bonds, harder each time, while the held-out samples agree."""
    best = list(sweeper.tensors)
    with progress_bar("Pruning", 2 * len(sizes) * len(strengths)) as advance:
        for strength in strengths:
            sweeper.sweep(sizes, advance, pruning=strength, grows=False)
            nll = judged(sweeper.tensors)
            if nll <= least * (1 + _HELD_OUT_TOLERANCE / 5):
                best, least = list(sweeper.tensors), min(nll, least)
            elif nll > least * (1 + 4 * _HELD_OUT_TOLERANCE):
                break
    return best
