"""What a model must offer.

Samples have shape (n, *grid[, channels]), and features are numbered as in a flattened sample. Logs are natural, and of
a probability for discrete values or a density for continuous ones. `fit` changes the model, so estimators copy it.
docs/contributing.md has an example of each protocol, and what else a model may offer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, runtime_checkable

from infocut.data import Array, Bools, Floats, Ints
from infocut.runtime import Note


@runtime_checkable
class MarginalModel(Protocol):
    """A model in which any features can be summed out exactly."""

    def fit(self, samples: Any, /, *, rng: int) -> Any:
        """Learn from samples of shape (n, *grid[, channels])."""

    def log_marginals(self, samples: Any, masks: Bools, /) -> Array:
        """Shape (masks, n): ln p of the features that each row of `masks` marks, with the rest summed out."""

    def sample(self, n_samples: int, /, *, rng: int) -> Any:
        """Independent draws, shaped like the samples."""


@runtime_checkable
class AutoregressiveModel(Protocol):
    """A model of each feature given those before it."""

    def fit(self, samples: Any, orders: Ints, /, *, rng: int) -> Any:
        """Learn to predict in each row of `orders`, which is a permutation of the features."""

    def log_conditionals(self, samples: Any, /) -> Array:
        """Shape (orders, n, features): entry [k, i, j] is ln p(feature j of sample i | those before j in order k)."""


@dataclass(frozen=True)
class Abilities:
    """What a model declares, each by an attribute of that name. This is the only place that looks for them."""

    # Its `fit` takes `Samples`, and also `held_out=`.
    streams: bool = False
    # It has an attribute `symmetries`, and moves its own batches by them.
    moves_samples: bool = False
    # It knows its training rows by heart, so only held-out rows tell the MI.
    memorises: bool = False
    # Training ends short of the optimum.
    stops_early: bool = False
    # It has `in_new_orders`, which goes on from its weights.
    learns_new_orders: bool = False
    # Its `log_probabilities` is slow, and takes the `first` symbol that is wanted.
    skips_context: bool = False

    # The rest are known after a fit.
    notes: Sequence[Note] = ()
    # Its logs are probabilities if the values have levels, and densities throughout if they do not.
    gives_probabilities: bool = True
    gives_densities: bool = True
    # What its coding costs: the share of the MI that may be lost, and the NLL under which a feature is all but fixed.
    lost_share: float = 0.0
    least_nll: Floats | float = -float("inf")
    # Its `NormalScores`, if a Gaussian copula could stand in for it.
    normal_scores: Any = None

    @classmethod
    def of(cls, model: object) -> "Abilities":
        declared = {each.name: getattr(model, each.name, each.default) for each in fields(cls)}
        return cls(**declared | {"moves_samples": hasattr(model, "symmetries")})  # type: ignore[arg-type]
