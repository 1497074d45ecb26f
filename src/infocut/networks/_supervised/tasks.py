"""What classifying and regressing do differently: the target, the loss, the score and the linear model."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV

from infocut.data import FEW_LEVELS, Array, Columns, Floats, Ints
from infocut.runtime import InputError

_PENALTIES = np.geomspace(1e-3, 1e5, 17)


def require_whole_target(y: Any) -> None:
    if y is None or np.iscomplexobj(np.asarray(y)):
        return  # scikit-learn has its own words for these.
    for column in Columns(y, "y"):
        if column.gaps.any():
            count, first = np.count_nonzero(column.gaps), column.gaps.argmax()
            raise InputError(f"y has no value (NaN) in {count:,} of its rows, first in row {first}. Drop those rows.")


def _is_continuous(distinct: Array, counts: Ints) -> bool:
    """Whole numbers are amounts if there are many, they skip some, and a good share of them occur only once."""
    if distinct.dtype.kind not in "iuf":
        return False
    is_scattered = len(distinct) > FEW_LEVELS and (np.diff(distinct) > 1).any() and np.mean(counts == 1) > 0.25
    return bool(is_scattered or (distinct % 1).any())


@dataclass(frozen=True)
class ClassificationTask:
    """Outputs have shape (classes, samples), and are log-probabilities up to a constant."""

    name: ClassVar = "classification"
    loss_name: ClassVar = "cross-entropy (nats)"
    score_name: ClassVar = "accuracy"
    linear_name: ClassVar = "Logistic regression"
    loss_unit: ClassVar = 1.0

    targets: Ints
    n_outputs: int

    @classmethod
    def of(cls, y: Array) -> tuple["ClassificationTask", Array]:
        """With the classes."""
        try:
            classes, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        except TypeError:
            raise InputError("y mixes text with other values. Give its classes one type.") from None
        if _is_continuous(np.array(classes.tolist()), counts):
            raise InputError(
                f"y is continuous, with {len(classes):,} different values, and a classifier needs classes. Use "
                "regression (MPSRegressor), or give the classes as text."
            )
        if len(classes) < 2:
            raise InputError("y has only one class, and a classifier needs two or more.")
        return cls(labels, len(classes)), classes

    @property
    def needed_rows(self) -> Ints:
        """Those that are never held out, so that training sees every class."""
        return np.unique(self.targets, return_index=True)[1]

    def errors(self, outputs: Array, rows: Ints) -> tuple[Array, Array]:
        """Each sample's loss, and its predictions less the truth, which is the loss's gradient in the outputs."""
        # The floor keeps subnormal numbers, which are slow, out of the gradient.
        logs, chosen = outputs - outputs.max(axis=0), (self.targets[rows], np.arange(len(rows)))
        errors = np.exp(np.maximum(logs, -30))
        errors /= (totals := errors.sum(axis=0))
        errors[chosen] -= 1
        return np.log(totals) - logs[chosen], errors

    def score(self, outputs: Array, rows: Ints) -> float:
        return float(np.mean(outputs.argmax(axis=0) == self.targets[rows]))

    def constant(self, rows: Ints) -> Floats:
        return np.log(np.bincount(self.targets[rows], minlength=self.n_outputs) / len(rows))

    def linear(self, inputs: Array, rows: Ints) -> tuple[Floats, Floats]:
        """Slopes of shape (inputs, outputs), and intercepts."""
        with warnings.catch_warnings():
            # Its steps are limited to keep it cheap.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = LogisticRegression().fit(inputs.T, self.targets[rows])
        spread = np.array([[-0.5, 0.5]]) if self.n_outputs == 2 else np.eye(self.n_outputs) - 1 / self.n_outputs
        return model.coef_.T @ spread, model.intercept_ @ spread


@dataclass(frozen=True)
class RegressionTask:
    """Targets and outputs are in standard deviations from the mean. `loss_unit` is the variance."""

    name: ClassVar = "regression"
    loss_name: ClassVar = "mean squared error"
    score_name: ClassVar = "R²"
    linear_name: ClassVar = "Ridge regression"
    n_outputs: ClassVar = 1
    needed_rows: ClassVar = np.zeros(0, np.int64)

    targets: Floats
    loss_unit: float

    @classmethod
    def of(cls, y: Array) -> tuple["RegressionTask", tuple[float, float]]:
        """With the target's mean and standard deviation."""
        if y.dtype.kind in "mM" or next(iter(Columns(y, "y"))).is_label:
            raise InputError("y holds text or times, and a regressor needs numbers. For classes, use MPSClassifier.")
        if len(y) < 2:
            raise InputError("X has only 1 sample, and a regressor needs two or more.")
        values = y.astype(np.float64)
        mean, deviation = float(values.mean()), float(values.std())
        return cls((values - mean) / (deviation or 1), deviation**2), (mean, deviation)

    def errors(self, outputs: Array, rows: Ints) -> tuple[Array, Array]:
        """Each sample's loss, and its prediction less the truth, which is half the loss's gradient."""
        errors = outputs - self.targets[rows]
        return np.square(errors[0]), errors

    def score(self, outputs: Array, rows: Ints) -> float:
        variance = self.targets[rows].var()
        return float(1 - self.errors(outputs, rows)[0].mean() / variance) if variance else 0.0

    def constant(self, rows: Ints) -> Floats:
        return self.targets[rows].mean(keepdims=True)

    def linear(self, inputs: Array, rows: Ints) -> tuple[Floats, Floats]:
        model = RidgeCV(_PENALTIES).fit(inputs.T.astype(np.float64), self.targets[rows])
        return model.coef_.reshape(-1, 1), np.atleast_1d(model.intercept_)


Task = ClassificationTask | RegressionTask
