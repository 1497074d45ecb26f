"""The estimator of Kraskov, Stoegbauer and Grassberger, and its forms for labels, point masses and conditions."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import digamma

from infocut.core.errors import whole_number
from infocut.core.estimate import Estimate
from infocut.core.observations import Observations
from infocut.estimators._base import CEILING_NOTE, BuiltIn
from infocut.estimators._neighbours.spaces import embed

# Neighbours are no longer near once there are fewer samples than this along each axis.
_LEAST_SAMPLES_PER_AXIS = 5
# Close samples share neighbours, so the terms vary together more than independent ones would.
SHARED_NEIGHBOURS = 1.15
_THINNING = 8


@dataclass(frozen=True, kw_only=True)
class KSG(BuiltIn):
    """MI from the distances to nearest neighbours, for a few dimensions of any mix of types.

    Discrete columns and point masses split the samples into strata, and neighbours are sought within those.
    Other ties are broken at random, which leaves the true MI unchanged.

    Parameters
    ----------
    k : int
        Neighbours. More lowers the noise, and lowers the estimate of sharp dependence.
    ranks : bool
        Make each column normal by its ranks, which helps with skew and heavy tails.
        By default columns are only scaled to unit variance, as in scikit-learn.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000))
    >>> round(KSG().estimate(x, 0.8 * x + 0.6 * noise).nats, 1)
    0.5
    """

    _name: ClassVar[str] = "ksg"
    k: int = 3
    ranks: bool = False

    def __post_init__(self) -> None:
        whole_number(self.k, "k")

    def _least_samples(self, found: Observations) -> int:
        return self.k + 2

    def _measure(self, found: Observations, seed: int) -> Estimate:
        from infocut.estimators._neighbours.search import find_neighbourhoods

        x, y, z = embed(found, seed, use_ranks=self.ranks)
        near = find_neighbourhoods(x, y, z, int(self.k))
        psi = digamma(np.arange(1, len(found) + 1))
        pointwise = psi[near.n_joint - 1] + psi[near.n_z - 1] - psi[near.n_xz - 1] - psi[near.n_yz - 1]
        pointwise[near.is_alone] = 0

        failures = []
        n_dimensions = sum(len(space.coordinates) for space in (x, y, z))
        if too_many_dimensions(len(found), n_dimensions):
            failures.append(
                f"{len(found):,} samples are too few for nearest neighbours in {n_dimensions} dimensions, where KSG "
                "can read far too low. Use the auto or the mixture estimator."
            )
        if near.is_alone.mean() > 0.1:
            failures.append(
                f"{near.is_alone.mean():.0%} of samples share their labels with no other and count as 0, so the "
                "estimate may be far too low. Merge rare labels."
            )
        # Counts cannot fall below k, so when both come close to it the estimate has no room left.
        is_squeezed = (np.maximum(near.n_xz, near.n_yz) <= 2 * self.k) & (near.n_z > 6 * self.k) & (near.radii > 0)
        if np.mean(is_squeezed & (x.n_active > 0) & (y.n_active > 0)) > 0.25:
            failures.append(CEILING_NOTE)
        # When the neighbours are a fair share of their stratum, they blur the dependence by about that share.
        blur = np.mean(np.minimum(self.k / z.stratum_sizes, 1) * (x.n_active > 0) * (y.n_active > 0))
        if blur > 0.1 and not failures:
            failures.append(
                f"{self.k} neighbours are a large share of the samples that have the same given labels, or of all "
                "samples, so the estimate may be far too low. Use a smaller k, or more samples."
            )
        stderr = math.hypot(SHARED_NEIGHBOURS * pointwise.std() / math.sqrt(len(found)), blur)
        return self._result(found, pointwise.mean(), stderr, failures=tuple(failures))

    def _review(self, estimate: Estimate, found: Observations, seed: int) -> Estimate:
        """Real dependence survives thinning the samples. That of clumps of near copies does not."""
        if not 400 <= len(found) <= 200_000 or found.is_discrete or estimate.nats < 0.1:
            return estimate
        finest = max((ranks for variable in found.variables for ranks in variable.ranks), key=np.max)
        kept = np.zeros(len(found), dtype=bool)
        kept[np.argsort(finest)[::_THINNING]] = True
        thinned = self._measure(found.subset(kept, None), seed)
        if not thinned.reliable or thinned.nats + 2 * (thinned.stderr or 0) > estimate.nats / 2:
            return estimate
        note = (
            f"On one sample in {_THINNING}, the estimate falls to {thinned.nats:.2g} nats, so it rests on very fine "
            "detail. That happens when rows are repeated or nearly so, or follow a slow series: if so, it is too high."
        )
        return replace(estimate, reliable=False, notes=(*estimate.notes, note))


def too_many_dimensions(n_samples: int, n_dimensions: int) -> bool:
    return n_dimensions > 2 and n_samples ** (1 / n_dimensions) < _LEAST_SAMPLES_PER_AXIS
