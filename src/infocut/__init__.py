"""Measure mutual information, say how far each number can be trusted, and turn it into decisions."""

from infocut import cuts, estimators, exact, fields, io, losses, report, selection
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.version import VERSION
from infocut.io._results import load
from infocut.measures import IndependenceTest, entropy, independence_test, mutual_information
from infocut.scaling import ScalingCurve, scan
from infocut.selection import rank_features

__version__ = VERSION
__all__ = [
    "Estimate",
    "IndependenceTest",
    "InputError",
    "ScalingCurve",
    "cuts",
    "entropy",
    "estimators",
    "exact",
    "fields",
    "independence_test",
    "io",
    "load",
    "losses",
    "mutual_information",
    "rank_features",
    "report",
    "scan",
    "selection",
]
