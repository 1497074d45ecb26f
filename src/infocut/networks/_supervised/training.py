"""Training by Adam from a linear model, with held-out samples choosing the epoch to keep."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.networks._supervised.network import Contraction, TensorLayout
from infocut.networks._supervised.sites import SiteMap, shifted
from infocut.networks._supervised.tasks import Task
from infocut.numerics.adam import Adam, descend_flat
from infocut.numerics.gains import is_clear_gain
from infocut.runtime import InputError, Stage, progress_bar, require_memory, whole_number

# Tuned on digits, Friedman's second and third problems, make_classification, make_regression, and the last 10,000 of
# MNIST's training images.
_LEAST_STEPS, _WARM_UP_STEPS, _PATIENT_STEPS = 1000, 100, 300
_RATE, _ROOT_RATE, _EPSILON = 0.015, 0.03, 1e-5
_LEAST_BATCH, _MOST_BATCH, _LEAST_BATCHES = 32, 128, 16
_STANDARD_ERRORS = 2
# These bound time and memory.
_MOST_FOLDS, _ENOUGH_HELD_OUT, _MOST_HELD_OUT = 5, 500, 5000
_LINEAR_VALUES, _LEAST_LINEAR_ROWS, _ROWS_AT_ONCE = 4_000_000, 2000, 2048


@dataclass(frozen=True)
class Examples:
    numbers: Array
    sites: SiteMap
    task: Task

    def terms(self, rows: Ints) -> Array:
        return self.sites.terms(self.numbers[rows])

    def affordable(self, rows: Ints) -> Ints:
        """As many of the first rows as a linear model takes in a few seconds."""
        return rows[: max(_LINEAR_VALUES // len(self.sites.columns), _LEAST_LINEAR_ROWS, len(self.task.needed_rows))]


@dataclass(frozen=True)
class EpochPlan:
    n_epochs: int
    learning_rate: float
    shift: int
    validation_fraction: float

    @classmethod
    def checked(cls, n_epochs: int, rate: float, shift: int, fraction: float) -> "EpochPlan":
        if not isinstance(rate, Real) or not 0 < rate < math.inf:
            raise InputError(f"learning_rate must be a positive number, not {rate!r}.")
        if not isinstance(fraction, Real) or not 0 <= fraction < 1:
            raise InputError(f"validation_fraction must be at least 0 and under 1, not {fraction!r}.")
        return cls(whole_number(n_epochs, "n_epochs"), float(rate), whole_number(shift, "shift", 0), float(fraction))


@dataclass(frozen=True)
class Outcome:
    weights: Array
    history: list[float]
    held_out_history: list[float]
    # 0 is the linear model that training starts from.
    kept_epoch: int
    # The held-out rows, and the outputs for them of the "network", the "linear" model and the "constant" one.
    rows: Ints
    outputs: dict[str, Floats]


def outputs_of(wiring: TensorLayout, weights: Array, sites: SiteMap, numbers: Array) -> Floats:
    """Shape (outputs, samples)."""
    parts = np.split(numbers, range(_ROWS_AT_ONCE, len(numbers), _ROWS_AT_ONCE))
    return np.hstack([wiring.outputs(weights, sites.terms(part)) for part in parts])


def shuffled_rows(task: Task, generator: np.random.Generator) -> Ints:
    """With those that training needs first."""
    return np.r_[task.needed_rows, generator.permutation(np.delete(np.arange(len(task.targets)), task.needed_rows))]


def _splits(task: Task, fraction: float, generator: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """Rows to train on and to hold out. A small data set gets several folds, and last a split that trains on all."""
    rows = shuffled_rows(task, generator)
    n_free = len(rows) - max(len(task.needed_rows), 2)
    if (size := min(int(fraction * len(rows)), _MOST_HELD_OUT, n_free)) < 1:
        return [(rows, rows[:0])]
    n_folds = min(math.ceil(_ENOUGH_HELD_OUT / size), _MOST_FOLDS, n_free // size)
    folds = np.arange(len(rows) - n_folds * size, len(rows)).reshape(n_folds, size)
    return [(np.delete(rows, fold), rows[fold]) for fold in folds] + [(rows, rows[:0])] * (n_folds > 1)


class _AdamRun:
    """One network in training."""

    def __init__(self, wiring: TensorLayout, examples: Examples, rows: Ints, generator: np.random.Generator) -> None:
        self.examples, self.rows, self.generator = examples, rows, generator
        few, is_linear = examples.affordable(rows), examples.sites.is_linear
        self.slopes = np.zeros((len(is_linear), examples.task.n_outputs))
        self.slopes[is_linear], self.intercepts = examples.task.linear(examples.terms(few)[is_linear], few)
        self.weights = wiring.linear_weights(self.slopes, self.intercepts, generator)
        self.adam = Adam(self.weights, *np.zeros((3, len(self.weights)), np.float32))
        self.n_batches = max(len(rows) // int(np.clip(len(rows) // _LEAST_BATCHES, _LEAST_BATCH, _MOST_BATCH)), 1)
        self.size = min(len(rows) // self.n_batches, _MOST_BATCH)
        self.contraction = Contraction(wiring, self.size)
        n_inner, bond = int(wiring.shapes[:-1].prod(axis=1).sum()), wiring.shapes[-1, 1:].max()
        # A step in every tensor adds up on the way to the root.
        inner_rate = _RATE / math.sqrt(bond) / wiring.n_sites**0.25
        self.rates = (slice(n_inner), inner_rate), (slice(n_inner, None), _ROOT_RATE)

    def run_epoch(self, epoch: int, n_epochs: int, schedule: EpochPlan) -> float:
        """Epochs count from 1. Returns the mean loss."""
        examples, generator, loss = self.examples, self.generator, 0.0
        batches = generator.permutation(self.rows)[: self.n_batches * self.size].reshape(self.n_batches, -1)
        for step, batch in enumerate(batches, (epoch - 1) * self.n_batches + 1):
            numbers = examples.numbers[batch]
            if schedule.shift:
                numbers = shifted(numbers, examples.sites.picture, schedule.shift, generator)
            terms = examples.sites.terms(numbers)
            losses, errors = examples.task.errors(self.contraction.forward(self.weights, terms), batch)
            self.contraction.backward(self.weights, errors / self.size, self.adam.gradient)
            fall = (1 + math.cos(math.pi * step / (n_epochs * self.n_batches))) / 2
            pace = schedule.learning_rate * min(step / _WARM_UP_STEPS, 1) * fall
            for part, rate in self.rates:
                descend_flat(self.adam, part, pace * rate, _EPSILON)
            loss += float(losses.mean())
        return loss / self.n_batches


def require_room(wiring: TensorLayout, examples: Examples) -> None:
    widest, n_outputs = wiring.shapes[:, 1:].astype(float).prod(axis=1).max(), examples.task.n_outputs
    a_fold = 5.0 * wiring.n_parameters + _MOST_BATCH * (2.0 * wiring.sizes.sum() + widest)
    linear = (
        8.0 * len(examples.affordable(np.arange(len(examples.numbers)))) * (len(examples.sites.columns) + n_outputs)
    )
    job = f"A network of {wiring.n_parameters:,} parameters over {wiring.n_sites:,} sites"
    remedy = "Lower the largest bond, or use fewer features" + (" or classes." if n_outputs > 2 else ".")
    require_memory(4 * ((1 + _MOST_FOLDS) * a_fold + linear), job, remedy)


def is_clearly_less(first: Floats, second: Floats) -> bool:
    """For two models' losses on the same samples."""
    return is_clear_gain(second - first, _STANDARD_ERRORS)


class _Snapshot(NamedTuple):
    epoch: int
    weights: Array
    # For each held-out sample.
    outputs: Floats
    losses: Floats
    squared_errors: Floats


def train(
    wiring: TensorLayout, examples: Examples, schedule: EpochPlan, generator: np.random.Generator, stage: Stage
) -> Outcome:
    """The folds advance together, and the last of them is the model."""
    task, splits = examples.task, _splits(examples.task, schedule.validation_fraction, generator)
    descents = [_AdamRun(wiring, examples, rows, generator) for rows, _ in splits]
    judged = [(descent, rows) for descent, (_, rows) in zip(descents, splits, strict=True) if len(rows)]
    model, held_out = descents[-1], np.concatenate([rows for _, rows in splits])
    n_epochs = max(schedule.n_epochs, math.ceil(_LEAST_STEPS / model.n_batches))

    def snapshot(epoch: int) -> _Snapshot:
        parts = [outputs_of(wiring, each.weights, examples.sites, examples.numbers[rows]) for each, rows in judged]
        losses, errors = task.errors(outputs := np.hstack(parts), held_out)
        return _Snapshot(epoch, model.weights.copy(), outputs, losses, np.square(errors).sum(axis=0))

    def is_over() -> bool:
        is_stalled = best and (len(history) - best.epoch) * model.n_batches >= _PATIENT_STEPS
        return len(history) >= (schedule.n_epochs if is_stalled else n_epochs)

    start = snapshot(0) if judged else None
    arrays = [array for descent in descents for array in descent.adam]
    loop = stage.resume(generator, history=[], held_out_history=[], best=start and tuple(start), arrays=arrays)
    for array, kept_array in zip(arrays, loop.arrays, strict=True):
        array[:] = kept_array
    history, held_out_history, best = loop.history, loop.held_out_history, loop.best and _Snapshot(*loop.best)
    with progress_bar("Training", n_epochs) as advance, np.errstate(over="ignore", invalid="ignore"):
        advance(len(history))
        while not is_over():
            losses = [descent.run_epoch(len(history) + 1, n_epochs, schedule) for descent in descents]
            if not np.isfinite(model.weights).all():
                raise InputError("Training diverged. Lower the learning rate.")
            history.append(losses[-1])
            advance(1)
            if best:
                latest = snapshot(len(history))
                held_out_history.append(float(latest.losses.mean()))
                # Cross-entropy would stop a classifier for a few confident mistakes, while its accuracy still rises.
                best = min(best, latest, key=lambda each: each.squared_errors.mean())
            loop.arrays, loop.best = arrays, best and tuple(best)
            stage.keep(generator, loop)
    if not (start and best):
        return Outcome(model.weights, history, [], len(history), held_out, {})
    # The best of many epochs is a little ahead by luck alone.
    kept = best if is_clearly_less(best.squared_errors, start.squared_errors) else start
    outputs = {
        "network": kept.outputs,
        "linear": np.vstack([examples.terms(rows).T @ each.slopes + each.intercepts for each, rows in judged]).T,
        "constant": np.vstack([np.tile(task.constant(each.rows), (len(rows), 1)) for each, rows in judged]).T,
    }
    return Outcome(kept.weights, history, held_out_history, kept.epoch, held_out, outputs)
