"""`infocut.mutual_information`."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

from infocut.data import MOST_REPEATED_ROWS, Observations, observe
from infocut.estimators import BuiltIn, Estimator, capabilities_of, find_estimator
from infocut.measures._auto import Auto, is_wide
from infocut.measures._draws import by_groups, by_weights
from infocut.runtime import Estimate, InputError, Seed, as_seed


def mutual_information(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    estimator: str | Estimator = "auto",
    discrete: Any = "auto",
    missing: Literal["drop", "raise", "keep"] = "drop",
    weights: Any = None,
    groups: Any = None,
    rng: Seed = 0,
) -> Estimate:
    """Estimate I(x; y), or I(x; y | given), from samples.

    Parameters
    ----------
    x, y, given : array, list, series, data frame or CPU tensor
        One row for each sample, matched by position, and any number of columns: numbers, text, categories or dates.
    estimator : str or estimator
        A lower-case name such as "ksg", or an object from `infocut.estimators`. What "auto" picks may change
        between releases; the result names it. For two vectors of many columns that are not Gaussian, it is the fit of
        `infocut.fit_density`.
    discrete : "auto", bool, or a tuple or dict with one for each of x, y and given
        Which variables are labels. Each entry may also be a boolean for each column. "auto" takes text,
        categories and numbers with few distinct values as discrete.
    missing : {"drop", "raise", "keep"}
        What to do with a row that has a NaN, None or NaT. "keep" counts a gap as a value of its own.
    weights : array, optional
        For auto, counts and histograms. Whole numbers count as repeats of a row; other values are relative.
    groups : array, optional
        Each row's patient, school, site or the like. Only rows of different groups are taken as independent.
    rng : int, Generator or None

    Returns
    -------
    Estimate
        Read its `notes`: they say when to distrust the number.

    Examples
    --------
    >>> import numpy as np
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 5000))
    >>> round(mutual_information(z + a, z + b).nats, 1)
    0.1
    >>> abs(mutual_information(z + a, z + b, given=z).nats) < 0.01
    True
    """
    method = find_estimator(estimator, auto=Auto(may_fit=weights is None and groups is None))
    observed = observe(x, y=y, given=given, discrete=discrete, missing=missing, weights=weights, groups=groups)
    return run(method, observed, as_seed(rng))


def run(method: Any, observed: Observations, seed: int) -> Estimate:
    can = capabilities_of(method)
    name = f"The {method._name} estimator" if isinstance(method, BuiltIn) else repr(method)
    if observed.weights is not None and not can.weights:
        raise InputError(f"{name} takes no weights. Use auto, counts or histogram.")
    if observed.is_conditional and not can.conditions:
        raise InputError(f"{name} needs an estimate_conditional method for given.")
    if isinstance(method, Auto) and observed.weights is None and is_wide(observed):
        # Its predictor holds out whole groups.
        return method._run(observed, seed)
    return by_groups(partial(_run_on_independent_rows, method), observed, seed)


def _run_on_independent_rows(method: Any, observed: Observations, seed: int) -> Estimate:
    if isinstance(method, Auto) and observed.weights is not None and not observed.is_discrete:
        if not observed.has_repeats:
            return by_weights(method._run, observed, seed)
        observed = observed.repeated() if observed.weights.sum() <= MOST_REPEATED_ROWS else observed
    if isinstance(method, BuiltIn):
        return method._run(observed, seed)
    x, y, z = (variable.values for variable in observed.variables)
    options = {"rng": seed} if observed.weights is None else {"rng": seed, "weights": observed.weights}
    estimate = method.estimate_conditional(x, y, z, **options) if z.size else method.estimate(x, y, **options)
    return replace(estimate, notes=(*observed.notes, *estimate.notes))
