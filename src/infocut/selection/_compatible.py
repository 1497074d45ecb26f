"""Functions with scikit-learn's names and arguments."""

from typing import Any

import numpy as np

from infocut.data import Floats
from infocut.runtime import InputError, seed_from, whole_number
from infocut.selection._problem import read_problem
from infocut.selection._ranking import score_features


def mutual_info_classif(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """Each column's MI with the classes y, in nats: scikit-learn's function of this name, without its faults.

    Values are not clipped at 0. X is never changed, whatever `copy` is, and the default seed is fixed.
    `rank_features` gives errors and notes as well.
    """
    return _scores(X, y, True, discrete_features, n_neighbors, random_state, n_jobs)


def mutual_info_regression(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """Each column's MI with the numbers y, in nats. See `mutual_info_classif`."""
    return _scores(X, y, "auto", discrete_features, n_neighbors, random_state, n_jobs)


def _scores(
    X: Any, y: Any, discrete_target: Any, discrete: Any, k: int, random_state: Any, n_jobs: int | None
) -> Floats:
    problem = read_problem(X, y, discrete, discrete_target)
    if len(problem.targets) > 1:
        raise InputError(f"y must be one column, and has {len(problem.targets)}. rank_features takes several.")
    seed, k = seed_from(random_state), whole_number(k, "n_neighbors")
    scores = score_features(problem, problem.targets[0], seed, n_jobs, k=k)[0]
    return np.array([score.nats for score in scores], dtype=np.float64)
