"""scikit-learn transformers."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from infocut.data import Bools, Ints
from infocut.runtime import InputError, ShownWhenFitted, seed_from, whole_number
from infocut.selection._features import positions
from infocut.selection._ranking import rank_features
from infocut.selection._select import select_features


def _as_array(frame: Any, n_rows: int) -> Any:
    """polars would turn dates beside numbers into numbers, and numbers beside text into text."""
    if not len(frame.columns):
        return np.empty((n_rows, 0))
    if hasattr(frame, "iloc") or len(set(frame.dtypes)) == 1 or all(each.is_numeric() for each in frame.dtypes):
        return np.asarray(frame)
    return np.array(frame.rows(), dtype=object)


class _Selector(ShownWhenFitted, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    def _validate(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Frames and series keep their column types, which scikit-learn's check would flatten."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if hasattr(X, "columns"):
            return validate_data(self, X, skip_check_array=True), y
        options = {"accept_sparse": ("csc", "csr"), "dtype": None, "ensure_all_finite": False, "ensure_min_samples": 2}
        return validate_data(self, X, **options), y

    def _keep(self, columns: Ints) -> Self:
        self.support_: Bools = np.isin(np.arange(self.n_features_in_), columns)
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns. Those of a frame are picked before any is converted, so the rest may be of any type."""
        if not hasattr(X, "columns"):
            return super().transform(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        columns = self.get_support(indices=True).tolist()
        chosen = X.iloc[:, columns] if hasattr(X, "iloc") else X[:, columns]
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        return chosen if wanted != "default" else _as_array(chosen, len(X))

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class MISelector(_Selector):
    """Keep the columns that have the most MI with the target, for classification or regression.

    Parameters
    ----------
    k : int, "all" or "auto"
        "auto" keeps those that are significant at the false-discovery rate `fdr`.
    fdr : float
    include : list of names or positions
        Columns to keep whatever they score. They count towards k.
    discrete_features, discrete_target, missing
        `rank_features`' `discrete`, `discrete_target` and `missing`.
    random_state : int, optional
    n_jobs : int, optional

    Attributes
    ----------
    scores_ : array of shape (n_features_in_,)
        In nats.
    ranking_ : Ranking
        With its errors and notes.
    """

    _shown = "ranking_"

    def __init__(
        self,
        k: int | str = 10,
        *,
        fdr: float = 0.05,
        include: Any = (),
        missing: str = "keep",
        discrete_features: Any = "auto",
        discrete_target: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.fdr = fdr
        self.include = include
        self.missing = missing
        self.discrete_features = discrete_features
        self.discrete_target = discrete_target
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """y may have a column for each of several targets. `groups` and the weights are those of `rank_features`."""
        count = None if self.k in ("all", "auto") else whole_number(self.k, "k")
        if not (isinstance(self.fdr, Real) and 0 < self.fdr < 1):
            raise InputError(f"fdr must lie between 0 and 1, not {self.fdr!r}.")
        ranking = self.ranking_ = rank_features(
            *self._validate(X, y),
            discrete=self.discrete_features,
            discrete_target=self.discrete_target,
            missing=self.missing,
            weights=sample_weight,
            groups=groups,
            pvalues=self.k == "auto",
            rng=seed_from(self.random_state),
            n_jobs=self.n_jobs,
        )
        self.scores_ = ranking.nats[np.argsort(ranking.columns)]
        names = [ranking.names[place] for place in np.argsort(ranking.columns)]
        forced = positions(self.include, names)
        whole_number(count or len(names), "k", minimum=len(forced))
        best = ranking.columns if ranking.qvalues is None else ranking.columns[ranking.qvalues <= self.fdr]
        return self._keep(np.array(list(dict.fromkeys([*forced, *best.tolist()]))[:count], np.int64))


class MRMRSelector(_Selector):
    """Keep columns that say much about the target and little of the same, by `select_features`.

    Parameters
    ----------
    k : int or "auto"
    criterion : {"mrmr", "mrmr-quotient", "jmi", "cmim", "cmi"}
    include, missing, discrete_features, discrete_target, n_jobs
        As for `MISelector`.

    Attributes
    ----------
    selection_ : Selection
        The columns in the order chosen, with each step's relevance, redundancy and score.
    """

    _shown = "selection_"

    def __init__(
        self,
        k: int | str = 10,
        *,
        criterion: str = "mrmr",
        include: Any = (),
        missing: str = "keep",
        discrete_features: Any = "auto",
        discrete_target: Any = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.criterion = criterion
        self.include = include
        self.missing = missing
        self.discrete_features = discrete_features
        self.discrete_target = discrete_target
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """As for `MISelector`."""
        self.selection_ = select_features(
            *self._validate(X, y),
            k=self.k,  # type: ignore[arg-type]
            criterion=self.criterion,
            include=self.include,
            missing=self.missing,  # type: ignore[arg-type]
            weights=sample_weight,
            groups=groups,
            discrete=self.discrete_features,
            discrete_target=self.discrete_target,
            n_jobs=self.n_jobs,
        )
        return self._keep(self.selection_.columns)
