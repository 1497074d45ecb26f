"""Measure mutual information, say how far each number can be trusted, and turn it into decisions."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

__all__ = [
    "Density",
    "Estimate",
    "IndependenceTest",
    "InputError",
    "LagGraph",
    "ScalingCurve",
    "TransferEntropy",
    "compare",
    "cuts",
    "design",
    "entropy",
    "estimators",
    "exact",
    "fields",
    "fit_density",
    "independence_test",
    "io",
    "lag_graph",
    "load",
    "losses",
    "models",
    "mutual_information",
    "networks",
    "rank_features",
    "report",
    "scan",
    "scan_sequence",
    "selection",
    "transfer_entropy",
]
# Where the names come from, the quickest to import first. None is loaded until it is used, so `--help` starts at once.
_PACKAGES = ("runtime", "measures", "io", "scaling", "selection", "networks")

if TYPE_CHECKING:
    from infocut import cuts, estimators, exact, fields, io, losses, models, networks, report, selection
    from infocut.io import load
    from infocut.measures import (
        IndependenceTest,
        TransferEntropy,
        entropy,
        independence_test,
        mutual_information,
        transfer_entropy,
    )
    from infocut.networks import design
    from infocut.runtime import VERSION, Estimate, InputError
    from infocut.scaling import Density, ScalingCurve, compare, fit_density, scan, scan_sequence
    from infocut.selection import LagGraph, lag_graph, rank_features

    __version__ = VERSION
else:

    def __getattr__(name: str) -> Any:
        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        if name in ("__version__", "VERSION"):
            return import_module(f"{__name__}.runtime").VERSION
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        packages = (import_module(f"{__name__}.{package}") for package in _PACKAGES)
        return globals().setdefault(name, next(getattr(each, name) for each in packages if hasattr(each, name)))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
