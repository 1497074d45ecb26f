"""Distributions fitted to data. A model knows nothing of cuts or MI, and meets one of two protocols.

`infocut.estimators.Marginals` reads a curve from a `MarginalModel`, and `Chain` from an `AutoregressiveModel`.
"""

from infocut.models._born.mixture import BornMixture, BornState
from infocut.models._born.model import BornChain
from infocut.models._born.sites import PAULI, Bases, dimensions, fill_at_random, plain_bases
from infocut.models._born.state import TensorTree
from infocut.models._born.totals import Total
from infocut.models._born.training import ShortRun, TrainedTree, train_tree
from infocut.models._constraints.model import ConstrainedSites
from infocut.models._constraints.search import Constraints
from infocut.models._elliptical.model import EllipticalMixture
from infocut.models._gaussian.basis import Basis, choose_basis
from infocut.models._gaussian.moments import RESIDUAL_SHARE, Moments, measure_moments
from infocut.models._gaussian.normal import MultivariateNormal
from infocut.models._hidden_tree.model import MOST_TREE_FEATURES, HiddenTree
from infocut.models._looped.layout import tensor_shapes
from infocut.models._looped.state import LoopedState
from infocut.models._looped.training import train_looped
from infocut.models._mixture.model import CopulaMixture
from infocut.models._protocols import Abilities, AutoregressiveModel, MarginalModel
from infocut.models._scale import Scale
from infocut.models._shared_network.model import SharedNetwork
from infocut.models._shared_network.scores import NormalScores
from infocut.models._stored import model_classes

__all__ = [
    "AutoregressiveModel",
    "EllipticalMixture",
    "HiddenTree",
    "MarginalModel",
    "MultivariateNormal",
    "SharedNetwork",
]
