"""Ways to estimate MI from samples.

Each holds settings only, and has ``estimate(x, y, *, rng)`` and ``estimate_conditional(x, y, given, *, rng)``.
"""

from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import Capabilities, Estimator, capabilities_of
from infocut.estimators._counting import Counts, Histogram
from infocut.estimators._gaussian.estimator import Gaussian
from infocut.estimators._kde import KDE
from infocut.estimators._ksg import KSG, SHARED_NEIGHBOURS, StretchedKSG, too_many_dimensions
from infocut.estimators._mixture import Mixture
from infocut.estimators._modelled.base import as_question
from infocut.estimators._modelled.chain import Chain
from infocut.estimators._modelled.marginals import Marginals
from infocut.estimators._names import BY_NAME, find_estimator
from infocut.estimators._neural.bounds import MINE, InfoNCE
from infocut.estimators._neural.classifier import Classifier
from infocut.estimators._predictor.bound import Predictor, is_label

__all__ = [
    "KDE",
    "KSG",
    "MINE",
    "Capabilities",
    "Chain",
    "Classifier",
    "Counts",
    "Gaussian",
    "Histogram",
    "InfoNCE",
    "Marginals",
    "Mixture",
]
