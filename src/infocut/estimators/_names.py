"""The table of estimator names."""

from typing import Any, TypeVar

from infocut.estimators._contract import Estimator
from infocut.estimators._counting import Counts, Histogram
from infocut.estimators._gaussian.estimator import Gaussian
from infocut.estimators._kde import KDE
from infocut.estimators._ksg import KSG
from infocut.estimators._mixture import Mixture
from infocut.estimators._modelled.chain import Chain
from infocut.estimators._neural.bounds import MINE, InfoNCE
from infocut.estimators._neural.classifier import Classifier
from infocut.runtime import InputError

T = TypeVar("T")
BY_NAME: dict[str, type[Any]] = {
    kind._name: kind for kind in (Gaussian, Chain, Classifier, Counts, Histogram, KDE, KSG, Mixture, MINE, InfoNCE)
}


def find_estimator(estimator: object, auto: T) -> Estimator | T:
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
