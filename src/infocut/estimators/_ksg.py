"""The estimator of Kraskov, Stoegbauer and Grassberger, and its forms for labels, point masses and conditions."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from infocut.data import Observations
from infocut.estimators._base import USE_AUTO, BuiltIn
from infocut.numerics.spaces import Space, embed
from infocut.runtime import CEILING_NOTE, Estimate, failure, whole_number

# Tuned on the cases of the benchmark coverage.
# Neighbours are no longer near once there are fewer samples than this along each axis.
_LEAST_SAMPLES_PER_AXIS = 5
# Close samples share neighbours, so the terms vary together more than independent ones would.
SHARED_NEIGHBOURS = 1.15
_THINNING = 8


@dataclass(frozen=True, kw_only=True)
class KSG(BuiltIn):
    """MI from the distances to nearest neighbours, for a few dimensions of any mix of types.

    I = psi(k) + psi(n) - mean of psi(n_x) + psi(n_y), where n_x and n_y count the samples within the distance of the
    k-th joint neighbour (Kraskov, Stoegbauer and Grassberger, Phys. Rev. E 69, 066138, 2004).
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

    def _least_samples(self, observed: Observations) -> int:
        return self.k + 2

    def _spaces(self, observed: Observations, seed: int) -> list[Space]:
        return embed(observed, seed, use_ranks=self.ranks)

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        from infocut.numerics.neighbours import find_neighbourhoods

        x, y, z = self._spaces(observed, seed)
        near = find_neighbourhoods(x, y, z, int(self.k))
        psi = np.r_[0, np.cumsum(1 / np.arange(1, len(observed)))]  # Less its value at 1, which cancels.
        pointwise = psi[near.n_joint - 1] + psi[near.n_z - 1] - psi[near.n_xz - 1] - psi[near.n_yz - 1]
        pointwise[near.is_alone] = 0

        notes, n_dimensions = [], sum(len(space.coordinates) for space in (x, y, z))
        if too_many_dimensions(len(observed), n_dimensions):
            cause = f"{len(observed):,} samples are too few for nearest neighbours in {n_dimensions} dimensions"
            notes.append(failure("many-dimensions", f"{cause}, where KSG can read far too low.", USE_AUTO))
        if (alone := near.is_alone.mean()) > 0.1:
            cause = f"{alone:.0%} of samples share their labels with no other and count as 0, so this reads low."
            notes.append(failure("lone-labels", cause, "Merge rare labels."))
        # Counts cannot fall below k, so when both come close to it the estimate has no room left.
        is_squeezed = (np.maximum(near.n_xz, near.n_yz) <= 2 * self.k) & (near.n_z > 6 * self.k) & (near.radii > 0)
        if np.mean(is_squeezed & (x.n_active > 0) & (y.n_active > 0)) > 0.25:
            notes.append(CEILING_NOTE)
        # When the neighbours are a fair share of their stratum, they blur the dependence by about that share.
        blur = np.mean(np.minimum(self.k / z.stratum_sizes, 1) * (x.n_active > 0) * (y.n_active > 0))
        if blur > 0.1 and not notes:
            cause = (
                f"{self.k} neighbours are a large share of the samples that have the same given labels, or of all "
                "samples, so the estimate may be far too low."
            )
            notes.append(failure("few-samples", cause, "Use a smaller k, or more samples.", "Use more samples."))
        stderr = math.hypot(SHARED_NEIGHBOURS * pointwise.std() / math.sqrt(len(observed)), blur)
        return self._result(observed, pointwise.mean(), stderr, *notes)

    def _review(self, estimate: Estimate, observed: Observations, seed: int) -> Estimate:
        """Real dependence survives thinning the samples. That of clumps of near copies does not."""
        if not 400 <= len(observed) <= 200_000 or observed.is_discrete or estimate.nats < 0.1:
            return estimate
        finest = max((ranks for variable in observed.variables for ranks in variable.ranks), key=np.max)
        kept = np.zeros(len(observed), dtype=bool)
        kept[np.argsort(finest)[::_THINNING]] = True
        thinned = self._measure(observed.subset(kept), seed)
        if not thinned.reliable or thinned.nats + 2 * (thinned.stderr or 0) > estimate.nats / 2:
            return estimate
        cause = (
            f"On one sample in {_THINNING}, the estimate falls to {thinned.nats:.2g} nats, so it rests on very fine "
            "detail. That happens when rows are repeated or nearly so, or follow a slow series: if so, it is too high."
        )
        return estimate._noting(failure("fine-detail", cause))


@dataclass(frozen=True, kw_only=True)
class StretchedKSG(KSG):
    """With neighbourhoods `stretch` times as narrow in x as in y, to resolve a y that changes quickly with x."""

    stretch: float

    def _spaces(self, observed: Observations, seed: int) -> list[Space]:
        x, y, z = super()._spaces(observed, seed)
        return [replace(x, coordinates=[self.stretch * each for each in x.coordinates]), y, z]


def too_many_dimensions(n_samples: int, n_dimensions: int) -> bool:
    return n_dimensions > 2 and n_samples ** (1 / n_dimensions) < _LEAST_SAMPLES_PER_AXIS
