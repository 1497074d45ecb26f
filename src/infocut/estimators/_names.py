"""The table of estimator names."""

from typing import Any

from infocut.core.errors import InputError
from infocut.estimators._contract import Estimator
from infocut.estimators._gaussian.estimator import Gaussian
from infocut.estimators._neural.classifier import Classifier

BY_NAME: dict[str, type[Any]] = {
    "gaussian": Gaussian,
    "classifier": Classifier,
}


def find_estimator(estimator: object, auto: Estimator) -> Estimator:
    """Turn a name or a configured object into an estimator. `auto` is what "auto" stands for."""
    if isinstance(estimator, str):
        name = estimator.strip().lower()
        if name == "auto":
            return auto
        if name in BY_NAME:
            return BY_NAME[name]()
    elif isinstance(estimator, Estimator) and not isinstance(estimator, type):
        return estimator
    raise InputError(
        f"{estimator!r} is not an estimator. Choose from auto, {', '.join(BY_NAME)}, "
        "or pass an object such as Gaussian(copula=True)."
    )
