"""Ways to estimate MI from samples. Each holds settings only, and has ``estimate(x, y, *, rng)``."""

from infocut.estimators._gaussian.estimator import Gaussian
from infocut.estimators._neural.classifier import Classifier

__all__ = ["Classifier", "Gaussian"]
