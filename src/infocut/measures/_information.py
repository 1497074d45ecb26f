"""`infocut.mutual_information`."""

from dataclasses import replace
from typing import Any, Literal

from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.observations import Observations, observe
from infocut.core.seeds import Seed, as_seed
from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import Estimator
from infocut.estimators._names import find_estimator
from infocut.measures._auto import Auto


def mutual_information(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    estimator: str | Estimator = "auto",
    discrete: Any = "auto",
    missing: Literal["drop", "raise"] = "drop",
    weights: Any = None,
    rng: Seed = 0,
) -> Estimate:
    """Estimate I(x; y), or I(x; y | given), from samples.

    Parameters
    ----------
    x, y, given : array, list, series, data frame or CPU tensor
        One row for each sample, matched by position, and any number of columns: numbers, text, categories or dates.
    estimator : str or estimator
        A lower-case name such as "ksg", or an object from `infocut.estimators`. What "auto" picks may change
        between releases; the result names it.
    discrete : "auto", bool, or a tuple or dict with one for each of x, y and given
        Which variables are labels. Each entry may also be a boolean for each column. "auto" takes text,
        categories and numbers with few distinct values as discrete.
    missing : {"drop", "raise"}
        What to do with a row that has a NaN, None or NaT.
    weights : array, optional
        For counts and histograms. Whole numbers count as repeats of a row; other values are relative.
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
    method = find_estimator(estimator, auto=Auto())
    data = {"x": x, "y": y} if given is None else {"x": x, "y": y, "given": given}
    return run(method, observe(data, discrete=discrete, missing=missing, weights=weights), as_seed(rng))


def run(method: Estimator, found: Observations, seed: int) -> Estimate:
    if isinstance(method, BuiltIn):
        return method._run(found, seed)
    if found.weights is not None or (found.is_conditional and not hasattr(method, "estimate_conditional")):
        raise InputError(f"{method!r} takes no weights, and needs an estimate_conditional method for given.")
    x, y, z = (variable.values for variable in found.variables)
    estimate: Estimate = (
        method.estimate_conditional(x, y, z, rng=seed)  # type: ignore[attr-defined]
        if found.is_conditional
        else method.estimate(x, y, rng=seed)
    )
    return replace(estimate, notes=(*found.notes, *estimate.notes))
