"""Measure mutual information, say how far each number can be trusted, and turn it into decisions."""

from infocut import cuts, estimators, exact, fields, io, losses, networks, report, selection
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.version import VERSION
from infocut.io._results import load
from infocut.measures import IndependenceTest, entropy, independence_test, mutual_information
from infocut.networks import design
from infocut.scaling import ScalingCurve, scan
from infocut.selection import rank_features

__version__ = VERSION
__all__ = [
    "Estimate",
    "IndependenceTest",
    "InputError",
    "ScalingCurve",
    "cuts",
    "design",
    "entropy",
    "estimators",
    "exact",
    "fields",
    "independence_test",
    "io",
    "load",
    "losses",
    "mutual_information",
    "networks",
    "rank_features",
    "report",
    "scan",
    "selection",
]
