"""Predictions as a bound: I(x; y) is at least the mean of ln q(y | x) - ln q(y), with q(y) its average over x."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from infocut.data import Array, Floats, Ints, Observations, Variable, batch_rows, dense_ranks
from infocut.estimators._base import BuiltIn, by_chain_rule
from infocut.estimators._gaussian.copula import rank_ceiling
from infocut.estimators._predictor.ridge import held_out_predictions
from infocut.numerics.smoothing import mid_ranks, standardised
from infocut.runtime import Estimate, failure, warning

_MOST_ROWS, _MOST_TARGET_VALUES, _MOST_LABELS = 100_000, 20_000_000, 1000
_MOST_COMPONENTS, _MOST_CANDIDATES, _MOST_CONTRASTED = 64, 2000, 20_000
# Settings are chosen on the same held-out rows. On unrelated data that gains about this, over the number of rows.
_OPTIMISM = 1.0
# In nats. This close to its ceiling, InfoNCE has all but stopped rising with the MI.
_NEAR_CEILING = 1.5


@dataclass(frozen=True)
class Predictor(BuiltIn):
    """It predicts the narrower of x and y from the wider. `auto` runs it where neighbours cannot check a model."""

    _name: ClassVar[str] = "predictor"

    def _least_samples(self, observed: Observations) -> int:
        return 50

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        if observed.is_conditional:
            is_wider = observed.x.n_columns > observed.y.n_columns
            turned = Observations(observed.y, observed.x, observed.z, groups=observed.groups)
            return by_chain_rule(self, turned if is_wider else observed, seed)
        target, source = sorted((observed.x, observed.y), key=lambda each: (each.n_columns, not is_label(each)))
        inputs = source.as_numbers()
        units = _distinct_rows(inputs) if observed.groups is None else observed.groups
        # Copies of a row, and rows of a group, stay in one fold.
        generator = np.random.default_rng(seed)
        rows = np.lexsort([target.values[:, 0], units])[generator.permutation(len(units))][:_MOST_ROWS]
        folds = generator.permutation(int(units.max()) + 1)[units[rows]] % (10 if len(rows) < 3000 else 5)
        if is_label(target):
            terms, ceiling = _against_labels(inputs, rows, target.codes()[rows], folds), math.inf
        else:
            terms, ceiling = _against_numbers(inputs, rows, target.subset(rows), folds)
        by_unit = np.bincount(units[rows[: len(terms)]], terms - terms.mean())
        n_units = len(terms) if observed.groups is None else len(by_unit)
        stderr = math.hypot(np.linalg.norm(by_unit) / len(terms), 2 * _OPTIMISM / n_units)
        nats = terms.mean() - _OPTIMISM / n_units
        cause = "This is what a predictor finds on rows that it has not seen. It is a lower bound"
        if terms.mean() > ceiling - _NEAR_CEILING:
            note = failure("lower-bound", f"{cause} near its ceiling of {ceiling:.1f} nats, and so no estimate.")
        else:
            note = warning("lower-bound", f"{cause}. The true MI may be far higher.")
        return self._result(observed, nats, stderr, note)


def is_label(variable: Variable) -> bool:
    """Whether its rows fall into classes."""
    if variable.n_columns > 12 or not variable.is_discrete.all():
        return False
    return variable.n_columns == 1 or variable.codes().max() < len(variable.values) / 10


def _distinct_rows(inputs: Array) -> Ints:
    """Numbered by their content, so that the order of the rows does not matter."""
    step, low = batch_rows(inputs.shape[1:]), inputs.min(axis=0).astype(np.float64)
    spans = np.maximum(inputs.max(axis=0) - low, 1e-300)
    factors = np.random.default_rng(0).normal(size=inputs.shape[1]) / spans
    return dense_ranks(
        np.hstack([np.sum((inputs[i : i + step] - low) * factors, 1) for i in range(0, len(inputs), step)])
    )


def _against_labels(inputs: Array, rows: Ints, labels: Ints, folds: Ints) -> Floats:
    counts = np.bincount(labels)
    # Pooling the rarest labels can only lower the bound.
    labels = dense_ranks((labels + 1) * np.isin(labels, np.argsort(-counts, kind="stable")[:_MOST_LABELS]))
    kept = slice(_MOST_TARGET_VALUES // (int(labels.max()) + 1))
    labels = dense_ranks(labels[kept])
    shares, is_true = np.bincount(labels) / len(labels), np.equal.outer(labels, np.arange(labels.max() + 1))
    scores = held_out_predictions(inputs, rows[kept], is_true - shares, folds[kept])
    scores /= max(scores.std(), 1e-12)

    def logs(parameters: Floats) -> Floats:
        return scipy.special.log_softmax(parameters[0] * scores + parameters[1:], axis=1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        misses = np.exp(own := logs(parameters)) - is_true
        return -own[is_true].mean(), np.r_[np.vdot(misses, scores), misses.sum(axis=0)] / len(labels)

    # A fold's mean leans away from that of the others, which a negative slope would turn into information.
    bounds = [(0, None), *[(None, None)] * len(shares)]
    best = scipy.optimize.minimize(loss, np.r_[0, np.log(shares)], jac=True, bounds=bounds, options={"maxiter": 100})
    return logs(best.x)[is_true] - np.log(shares)[labels]


def _against_numbers(inputs: Array, rows: Ints, target: Variable, folds: Ints) -> tuple[Floats, float]:
    """InfoNCE with a Gaussian around each prediction, and the most that it could give."""
    components = _components(target)
    predictions = held_out_predictions(inputs, rows, components, folds)
    misses = components - predictions
    whitening = np.linalg.inv(np.linalg.cholesky(misses.T @ misses / len(misses) + 1e-9 * np.eye(misses.shape[1]))).T
    actual, predicted = (each[:_MOST_CONTRASTED] @ whitening for each in (components, predictions))
    # Only rows of one fold are rivals: the others were trained on.
    members = (np.flatnonzero(folds[: len(actual)] == fold) for fold in np.unique(folds[: len(actual)]))
    batches = [part for own in members for part in np.array_split(own, math.ceil(len(own) / _MOST_CANDIDATES))]
    terms = np.zeros((3, len(actual)))
    for part in batches:
        closeness = actual[part] @ predicted[part].T - np.sum(predicted[part] ** 2, axis=1) / 2
        closeness = np.maximum(closeness - closeness.max(axis=1, keepdims=True), -300)
        for own, power in zip(terms, (1, 0.5, 0.15), strict=True):
            own[part] = power * np.diag(closeness) - np.log(np.exp(power * closeness).mean(axis=1))
    return terms[terms.mean(axis=1).argmax()], min(
        math.log(len(actual) / len(batches)), rank_ceiling(len(rows), actual.shape[1])
    )


def _components(target: Variable) -> Floats:
    """The leading principal components, each with variance 1."""
    values = target.as_numbers()
    if values.shape[1] <= _MOST_COMPONENTS:
        values = np.column_stack([scipy.special.ndtri(mid_ranks(dense_ranks(column))) for column in values.T])
    values = np.clip(standardised(values), -4, 4)
    directions = np.linalg.svd(values[:2000], full_matrices=False)[2][: min(_MOST_COMPONENTS, len(values) // 25)]
    components = values @ directions.T
    return standardised(components[:, components.std(axis=0) >= 1e-6 * components[:, 0].std()])
