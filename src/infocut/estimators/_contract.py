"""What an estimator must offer."""

import math
from typing import Any, Protocol, runtime_checkable

import numpy as np

from infocut.core.arrays import Bools, spell_shape
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.grids import long_axes
from infocut.core.seeds import Seed
from infocut.cuts import Cuts


@runtime_checkable
class Estimator(Protocol):
    def estimate(self, x: Any, y: Any, *, rng: Seed) -> Estimate: ...


@runtime_checkable
class FamilyEstimator(Protocol):
    """One fit answers a whole family of cuts."""

    def estimate_cuts(self, data: Any, cuts: Cuts, *, rng: Seed) -> tuple[Estimate, ...]: ...


def feature_masks(cuts: Cuts, sample_shape: tuple[int, ...]) -> Bools:
    """Masks of shape (cuts, features) over flattened samples. A site's channels stay on its side."""
    if long_axes(cuts.shape) not in (long_axes(sample_shape), long_axes(sample_shape[:-1])):
        raise InputError(
            f"The cuts are of a {spell_shape(cuts.shape)} grid, but the samples are {spell_shape(sample_shape)}."
        )
    n_channels = math.prod(sample_shape) // math.prod(cuts.shape)
    return np.array([cut.mask.ravel() for cut in cuts]).repeat(n_channels, axis=1)
