"""Ways to estimate MI from samples.

Each holds settings only, and has ``estimate(x, y, *, rng)`` and ``estimate_conditional(x, y, given, *, rng)``.
"""

from infocut.estimators._chain.estimator import Chain
from infocut.estimators._counting.estimators import Counts, Histogram
from infocut.estimators._gaussian.estimator import Gaussian
from infocut.estimators._kde import KDE
from infocut.estimators._mixture.estimator import Mixture
from infocut.estimators._neighbours.ksg import KSG
from infocut.estimators._neural.bounds import MINE, InfoNCE
from infocut.estimators._neural.classifier import Classifier

__all__ = ["KDE", "KSG", "MINE", "Chain", "Classifier", "Counts", "Gaussian", "Histogram", "InfoNCE", "Mixture"]
