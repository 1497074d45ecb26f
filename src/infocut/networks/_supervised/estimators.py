"""`MPSClassifier` and `MPSRegressor`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from infocut.data import NUMERIC_KINDS, Array, Columns, Floats, Ints, Samples, as_samples, wild_cells
from infocut.networks._cells import grid_columns, without_wild_cells
from infocut.networks._checkpoints import checkpoint_for
from infocut.networks._files import save_model, split_weights
from infocut.networks._supervised.features import ColumnSites
from infocut.networks._supervised.interactions import designed
from infocut.networks._supervised.network import TensorLayout
from infocut.networks._supervised.results import SupervisedTraining
from infocut.networks._supervised.structures import NAMED, resolve
from infocut.networks._supervised.summary import summarise
from infocut.networks._supervised.tasks import ClassificationTask, RegressionTask, Task, require_whole_target
from infocut.networks._supervised.training import EpochPlan, Examples, outputs_of, require_room, train
from infocut.runtime import (
    VERSION,
    InputError,
    Note,
    PathLike,
    Result,
    ShownWhenFitted,
    Stage,
    remark,
    seed_from,
    whole_number,
)


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """scikit-learn's checks give the messages that its users expect."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


class _SupervisedNetwork(ShownWhenFitted, BaseEstimator):  # type: ignore[misc]
    # scikit-learn would take this argument for data about the samples.
    __metadata_request__fit: ClassVar[dict[str, str]] = {"checkpoint": UNUSED}
    _shown = "training_"
    training_: SupervisedTraining | None
    loss_curve_: list[float]
    _features: ColumnSites
    _wiring: TensorLayout
    _weights: Array

    def _fit(self, X: Any, y: Any, checkpoint: PathLike | None, *, is_angular: bool) -> Self:
        bond, seed = whole_number(self.max_bond, "max_bond"), seed_from(self.random_state)
        schedule = EpochPlan.checked(self.n_epochs, self.learning_rate, self.shift, self.validation_fraction)
        with _as_input_errors():
            require_whole_target(y)
            y = validate_data(self, y=y)
        columns = self._columns(X, reset=True)
        if len(y) != columns.n_rows:
            raise InputError(f"X has {columns.n_rows:,} samples, and y has {len(y):,}.")
        columns, notes = without_wild_cells(columns)
        rows = self._tame_rows(y, notes)
        task, generator = self._task(y[rows]), np.random.default_rng(seed)
        # The matrices are too small to share among threads.
        with threadpool_limits(1):
            features, numbers = ColumnSites.fit(columns, self.pool, schedule.shift, self.degree, is_angular)
            examples = Examples(numbers[rows], features.sites, task)
            notes += features.remarks(self.pool)
            structure, tree = resolve(self.structure, features.shape, features.site_names)
            claim = self.get_params(deep=False) | {"structure": [structure, tree.children], "random_state": seed}
            store = checkpoint_for(checkpoint, type(self).__name__, [examples.numbers, task.targets], claim)
            sizes = features.sites.levels, bond, task.n_outputs, isinstance(task, ClassificationTask)
            require_room(TensorLayout.of(tree, *sizes), examples)
            if structure == "design":
                if (searched := designed(examples, generator)) is None:
                    notes.append(remark("no-interactions", "No two features clearly act together: the order was kept."))
                tree = searched or tree
            wiring = TensorLayout.of(tree, *sizes)
            with store.resumable():
                outcome = train(wiring, examples, schedule, generator, Stage(store, ["epochs"]))
        notes += store.notes()
        chosen = {"source": columns.source, "structure": structure, "random_state": seed, "version": VERSION}
        settings = self.get_params(deep=False) | asdict(schedule) | chosen
        training = summarise(outcome, task, tree, wiring, features.shape, features.site_names, notes, settings)
        self._features, self._wiring, self._weights = features, wiring, outcome.weights
        self.training_, self.loss_curve_ = training, training.history.tolist()
        return self

    def _task(self, y: Array) -> Task:
        raise NotImplementedError

    def _tame_rows(self, y: Array, notes: list[Note]) -> slice | Ints:
        return slice(None)

    def _columns(self, X: Any, *, reset: bool) -> Columns:
        if not (isinstance(X, Samples | Columns | np.ma.MaskedArray) or hasattr(X, "columns") or sparse.issparse(X)):
            with _as_input_errors():
                if (array := np.asarray(X)).dtype.kind in NUMERIC_KINDS + "c":
                    flat = array.reshape(len(array), -1) if array.ndim > 2 else array
                    validate_data(self, flat, reset=reset, ensure_all_finite="allow-nan")
                    return grid_columns(array)
        columns = grid_columns(X)
        if reset:
            described = X if columns.names else np.empty((0, len(columns)))
            validate_data(self, described, skip_check_array=True)
        elif len(columns) != self.n_features_in_ and not (self._features.names and columns.names):
            expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise InputError(f"X has {len(columns)} features, but {expected}.")
        return columns

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self, "training_")
        numbers = self._features.read(self._features.matched(self._columns(X, reset=False)))
        if self.training_ is None and np.isnan(numbers).any():
            raise InputError("X has gaps (NaN) or new categories, and this model is too old for them. Fit it again.")
        with threadpool_limits(1):
            return outputs_of(self._wiring, self._weights, self._features.sites, numbers).T

    @property
    def _kinds(self) -> dict[str, str]:
        """Each named column's type, as `read_table` takes it."""
        return self._features.kinds

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def save(self, path: PathLike) -> None:
        """Write the model with its scaling, as .npz without pickle. `infocut.load` reads it back."""
        check_is_fitted(self, "training_")
        structure = self.structure if isinstance(self.structure, str) else "custom"
        seed = self.random_state if isinstance(self.random_state, Integral) else None
        header = SupervisedFile(
            settings=self.get_params(deep=False) | {"structure": structure, "random_state": seed},
            features=self._features,
            wiring=self._wiring,
            classes=tuple(self.classes_.tolist()) if isinstance(self, MPSClassifier) else (),
            target_scale=self._target_scale if isinstance(self, MPSRegressor) else (),
            feature_names=tuple(getattr(self, "feature_names_in_", ())),
            n_features=self.n_features_in_,
            losses=tuple(self.loss_curve_),
            training=self.training_,
        )
        save_model(path, header, [self._weights])


class MPSClassifier(ClassifierMixin, _SupervisedNetwork):  # type: ignore[misc]
    """A classifier whose weights are an MPS or a tree over the product of local feature maps (eq. 4).

    The score of class l is W_l . (phi(x_1) x ... x phi(x_n)), as in Stoudenmire and Schwab (NeurIPS 2016), times a
    positive number for each sample. Training starts from logistic regression, and lowers the cross-entropy.

    It takes rows, images of shape (n_samples, height, width), or a data frame of numbers, categories and dates. Each
    column is a site. Any of them may have gaps, and a category that was never seen in fitting counts as one.

    Parameters
    ----------
    max_bond : int
    structure : "mps", "tree", "design", Design, Candidate, Tree or order
        "mps" keeps the given order, "tree" halves the grid again and again, and "design" searches for an order in
        which features that tell of the target together lie close. A candidate gives its shape, and not its bonds.
    feature_map : "cos-sin" or "linear"
    degree : int, optional
        The highest power of each number in its phi. By default 3 for a table of up to 128 columns, and otherwise 1.
    pool : int
        Average square blocks of pixels of this side first. Flat rows are taken to be square images.
    shift : int
        In training, move each image at random by up to this many pixels along each axis.
    n_epochs : int
        Passes over the samples. Small data sets get more, up to 1,000 steps, while held-out samples gain by it.
    learning_rate : float
        A multiple of a rate that is scaled to the network's size.
    validation_fraction : float
        The share of samples, up to 5,000 of them, that is held out to choose the epoch to keep. If that is under 500,
        up to five folds choose it, and the model is trained on every sample. With 0, the last epoch is kept.
    random_state : int or None

    Attributes
    ----------
    classes_ : array
    training_ : SupervisedTraining
        The held-out figures beside a linear model's, the network and notes. None in a file from release 0.1.0.
    loss_curve_ : list of float
        The mean cross-entropy of each epoch.

    Examples
    --------
    >>> rows = [["red", 0], ["red", 1], ["blue", 0], ["blue", 1]]
    >>> MPSClassifier().fit(rows * 50, ["no", "yes", "yes", "no"] * 50).predict(rows).tolist()
    ['no', 'yes', 'yes', 'no']
    """

    classes_: Array

    def __init__(
        self,
        max_bond: int = 20,
        *,
        structure: Any = "mps",
        feature_map: str = "cos-sin",
        degree: int | None = None,
        pool: int = 1,
        shift: int = 0,
        n_epochs: int = 30,
        learning_rate: float = 1.0,
        validation_fraction: float = 0.1,
        random_state: Any = 0,
    ) -> None:
        self.max_bond = max_bond
        self.structure = structure
        self.feature_map = feature_map
        self.degree = degree
        self.pool = pool
        self.shift = shift
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, checkpoint: PathLike | None = None) -> Self:
        """Train on samples and their classes. With a `checkpoint` folder, the same call resumes."""
        if self.feature_map not in ("cos-sin", "linear"):
            raise InputError(f'feature_map must be "cos-sin" or "linear", not {self.feature_map!r}.')
        return self._fit(X, y, checkpoint, is_angular=self.feature_map == "cos-sin")

    def _task(self, y: Array) -> Task:
        task, self.classes_ = ClassificationTask.of(y)
        return task

    def predict_proba(self, X: Any) -> Floats:
        """Shape (n_samples, n_classes). A frame's columns are found by name."""
        return softmax(self._outputs(X), axis=1)

    def predict(self, X: Any) -> Array:
        """The likeliest class of each sample."""
        chosen = self._outputs(X).argmax(axis=1)
        return self.classes_[chosen]


class MPSRegressor(RegressorMixin, _SupervisedNetwork):  # type: ignore[misc]
    """A regressor whose weights are an MPS or a tree over the product of local feature maps (eq. 4).

    The prediction is W . (phi(x_1) x ... x phi(x_n)), where phi(x) spans 1, x, ..., x^degree (Novikov, Trofimov and
    Oseledets, Exponential Machines, 2016). Training starts from ridge regression, and lowers the squared error. A gap
    gives the mean prediction over that feature's values in training.

    The data and the parameters are as for `MPSClassifier`.

    Attributes
    ----------
    training_ : SupervisedTraining
    loss_curve_ : list of float
        The mean squared error of each epoch.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    >>> MPSRegressor().fit(X, X[:, 0] * X[:, 1] ** 2).predict([[0.8, 0.5]]).round(1).tolist()
    [0.2]
    """

    # The target's mean and standard deviation.
    _target_scale: tuple[float, ...]

    def __init__(
        self,
        max_bond: int = 20,
        *,
        structure: Any = "mps",
        degree: int | None = None,
        pool: int = 1,
        shift: int = 0,
        n_epochs: int = 30,
        learning_rate: float = 1.0,
        validation_fraction: float = 0.1,
        random_state: Any = 0,
    ) -> None:
        self.max_bond = max_bond
        self.structure = structure
        self.degree = degree
        self.pool = pool
        self.shift = shift
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, checkpoint: PathLike | None = None) -> Self:
        """Train on samples and a number for each. With a `checkpoint` folder, the same call resumes."""
        return self._fit(X, y, checkpoint, is_angular=False)

    def _tame_rows(self, y: Array, notes: list[Note]) -> slice | Ints:
        if y.dtype.kind not in "iuf" or not (wild := wild_cells(as_samples(y[:, None]))):
            return slice(None)
        notes.append(wild.note("The target", "Training leaves such a row out."))
        return np.delete(np.arange(len(y)), wild.rows)

    def _task(self, y: Array) -> Task:
        task, self._target_scale = RegressionTask.of(y)
        return task

    def predict(self, X: Any) -> Floats:
        """A number for each sample. A frame's columns are found by name."""
        outputs, (mean, deviation) = self._outputs(X)[:, 0], self._target_scale
        return mean + deviation * outputs


@dataclass(frozen=True, eq=False, kw_only=True)
class SupervisedFile(Result):
    settings: Mapping[str, Any]
    features: ColumnSites
    wiring: TensorLayout
    # A classifier has the first, and a regressor the second.
    classes: tuple[Any, ...]
    target_scale: tuple[float, ...]
    feature_names: tuple[str, ...]
    n_features: int
    losses: tuple[float, ...]
    training: SupervisedTraining | None

    def restore(self, weights: Array) -> MPSClassifier | MPSRegressor:
        split_weights(weights, self.wiring.shapes)
        ends = np.r_[self.wiring.sizes[: self.wiring.n_sites], self.wiring.sizes[-1]]
        if not np.array_equal(ends, np.r_[self.features.sites.levels, len(self.classes) or 1]):
            raise ValueError("its network does not fit its features and its target")
        model: Any = MPSClassifier() if self.classes else MPSRegressor()
        model.set_params(**self.settings)
        if self.training and model.structure.lower() not in NAMED:
            model.structure = self.training.tree
        if self.classes:
            model.classes_ = np.array(self.classes)
        else:
            model._target_scale = self.target_scale
        if self.feature_names:
            model.feature_names_in_ = np.array(self.feature_names, dtype=object)
        model.n_features_in_, model.training_, model.loss_curve_ = self.n_features, self.training, list(self.losses)
        model._features, model._wiring, model._weights = self.features, self.wiring, weights.astype(np.float32)
        return model
