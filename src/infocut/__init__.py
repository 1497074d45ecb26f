"""Measure mutual information, say how far each number can be trusted, and turn it into decisions."""

from infocut import cuts, estimators, fields, io, report
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.version import VERSION
from infocut.io._results import load
from infocut.scaling import ScalingCurve, scan

__version__ = VERSION
__all__ = [
    "Estimate",
    "InputError",
    "ScalingCurve",
    "cuts",
    "estimators",
    "fields",
    "io",
    "load",
    "report",
    "scan",
]
