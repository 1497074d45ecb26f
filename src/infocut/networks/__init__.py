"""Designing and training tensor networks, and the entanglement that links them to MI."""

from typing import TYPE_CHECKING

from infocut.graphs import Network, Tree, grid_tree, mera, mps, peps, tree
from infocut.networks._born.floor import nll_floor
from infocut.networks._design.design import design
from infocut.networks._encoding import Encoding
from infocut.networks._entanglement import (
    entanglement_entropy,
    sample_entanglement,
    schmidt_values,
    sqrt_state,
    tensor_train,
)
from infocut.networks._loading import load_network
from infocut.networks._results import Candidate, Design, Training
from infocut.networks._supervised.maps import cos_sin_map, linear_map
from infocut.networks._supervised.results import SupervisedTraining
from infocut.runtime.lazy import on_first_use

if TYPE_CHECKING:
    from infocut.networks._born.machine import BornMachine
    from infocut.networks._supervised.estimators import MPSClassifier, MPSRegressor

__all__ = [
    "BornMachine",
    "Candidate",
    "Design",
    "Encoding",
    "MPSClassifier",
    "MPSRegressor",
    "Network",
    "SupervisedTraining",
    "Training",
    "Tree",
    "cos_sin_map",
    "design",
    "entanglement_entropy",
    "grid_tree",
    "linear_map",
    "mera",
    "mps",
    "nll_floor",
    "peps",
    "sample_entanglement",
    "schmidt_values",
    "sqrt_state",
    "tensor_train",
    "tree",
]
# The models need scikit-learn and numba, which take seconds to import.
__getattr__ = on_first_use(
    __name__, {"_born.machine": ["BornMachine"], "_supervised.estimators": ["MPSClassifier", "MPSRegressor"]}
)
