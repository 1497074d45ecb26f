"""The Gaussian estimator's settings, and the results that it assembles."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from infocut.core.arrays import Array, Bools, Floats, spell_shape
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.limits import require_few_features
from infocut.core.nesting import find_nests
from infocut.core.observations import Observations
from infocut.core.samples import Samples, as_samples, batch_rows
from infocut.core.seeds import Seed
from infocut.cuts import Cuts
from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import feature_masks
from infocut.estimators._gaussian.basis import Basis, choose_basis, regress_out
from infocut.estimators._gaussian.copula import normal_scores
from infocut.estimators._gaussian.moments import measure_moments
from infocut.estimators._gaussian.nested import fit_nest
from infocut.estimators._gaussian.normality import departure_from_gaussian, entropy_ceilings

# Past this share of the smaller side, what is left after dropping shared features means little.
_MOST_SHARED = 0.1
_SHARED_NOTE = (
    "A dropped feature is a linear function of features across the cut, which makes a Gaussian's MI "
    "infinite. The value given is that of the remaining features."
)
_IMPOSSIBLE_NOTE = (
    "The Gaussian fit gives more than features with so few distinct values can hold, so it is certainly too high. "
    "Use the chain estimator."
)
_NOT_GAUSSIAN = "The data are plainly not Gaussian"


def is_not_gaussian(estimate: Estimate) -> bool:
    return any(note.startswith(_NOT_GAUSSIAN) for note in estimate.notes)


@dataclass(frozen=True, kw_only=True)
class Gaussian(BuiltIn):
    """The MI of the Gaussian that has the data's covariance (eq. 34).

    It is right for Gaussian data at any MI. For other data it sees only pairwise correlation, and
    may fall on either side of the truth. Constant and redundant features are left out, with a note.

    Parameters
    ----------
    bias_correction : bool
        Subtract the bias of a sample covariance, about ``|A| |B| / 2n``. False gives the paper's form.
    copula : bool
        First replace each feature by the normal score of its rank, so that no increasing map of a
        feature changes the result.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    >>> round(Gaussian().estimate(x, 0.8 * x + 0.6 * noise).nats, 2)
    0.51
    """

    _name: ClassVar[str] = "gaussian"
    bias_correction: bool = True
    copula: bool = False

    def estimate_cuts(self, data: Any, cuts: Cuts, *, rng: Seed = 0) -> tuple[Estimate, ...]:
        """MI across each cut, from one pass over `data` of shape (samples, *grid[, channels])."""
        samples = as_samples(data)
        return self._estimate_masks(samples, feature_masks(cuts, samples.shape))

    def _least_samples(self, found: Observations) -> int:
        return sum(variable.n_columns for variable in found.variables) + 2

    def _measure(self, found: Observations, seed: int) -> Estimate:
        x, y, z = (variable.as_numbers() for variable in found.variables)
        fitter, n_given = self, 0
        if z.size:
            x, y, z = (normal_scores(as_samples(part)).to_array() if self.copula else part for part in (x, y, z))
            (x, y), n_given = regress_out(z, x, y)
            fitter = replace(self, copula=False)
        n_features = x.shape[1] + y.shape[1]
        step = batch_rows((n_features,))

        def join(start: int) -> Array:
            return np.hstack([x[start : start + step], y[start : start + step]])

        joint = Samples(lambda: map(join, range(0, len(x), step)), len(x), (n_features,), "the pair")
        (estimate,) = fitter._estimate_masks(joint, np.arange(n_features)[None] < x.shape[1], n_given)
        if estimate.reliable or _SHARED_NOTE not in estimate.notes:
            return estimate
        note = "Part of y is an exact linear function of x, so the estimate is at its ceiling: infinity."
        return replace(estimate, nats=math.inf, stderr=None, notes=(note,), details={})

    def _estimate_masks(self, samples: Samples, masks: Bools, n_given: int = 0) -> tuple[Estimate, ...]:
        n_samples, n_features = samples.n_samples, masks.shape[1]
        require_few_features(n_features, samples.source)
        if n_samples < n_features + n_given + 2:
            raise InputError(
                f"A Gaussian fit of {n_features:,} features ({spell_shape(samples.shape)}) needs at least "
                f"{n_features + n_given + 2:,} samples, and {samples.source} has {n_samples:,}. "
                "Add samples, or crop to fewer features."
            )
        basis = choose_basis(measure_moments(normal_scores(samples) if self.copula else samples))
        uncorrected, bias, variance, excess_error = np.zeros((4, len(masks)))
        departure = None
        if len(basis.kept):
            for nest in find_nests(masks[:, basis.kept]):
                fit = fit_nest(basis, nest, n_samples - n_given)
                # A side with nothing that varies holds exactly no information.
                split = (nest.lengths > 0) & (nest.lengths < len(basis.kept))
                at = nest.members[split]
                uncorrected[at], bias[at] = fit.uncorrected[split], fit.bias[split]
                variance[at], excess_error[at] = fit.variance[split], fit.excess_error[split]
            departure = departure_from_gaussian(basis.probe, fit.distances, n_samples)
        stderr = np.sqrt(variance + excess_error if departure else variance)
        notes = self._notes(basis, departure, float(bias.max()))

        ceilings = entropy_ceilings(basis.probe) if departure else None
        estimates = (
            Estimate(
                nats=float(uncorrected[i] - bias[i] if self.bias_correction else uncorrected[i]),
                stderr=float(stderr[i]),
                n_samples=n_samples,
                estimator="gaussian",
                notes=notes,
                details={"uncorrected_nats": float(uncorrected[i]), "bias_nats": float(bias[i])},
            )
            for i in range(len(masks))
        )
        return tuple(_flag(each, mask, basis, ceilings) for each, mask in zip(estimates, masks, strict=True))

    def _notes(self, basis: Basis, departure: str | None, largest_bias: float) -> tuple[str, ...]:
        notes = []
        if departure:
            remedy = "the chain estimator" if self.copula else "the copula option and the chain estimator"
            notes.append(
                f"{_NOT_GAUSSIAN}: {departure}. These values describe a Gaussian with the "
                f"same correlations, and the true MI may be higher or lower. Compare with {remedy}."
            )
        for features, what in (
            (basis.constant, "constant"),
            (basis.redundant, "a duplicate or an exact linear function of others"),
        ):
            if len(features):
                places = ", ".join(map(str, np.sort(features)[:5])) + (", ..." if len(features) > 5 else "")
                count = "1 feature that is" if len(features) == 1 else f"{len(features):,} features, each"
                notes.append(f"Dropped {count} {what} (flat index {places}).")
        if not self.bias_correction:
            notes.append(
                f"Without the bias correction, chance alone adds up to {largest_bias:.2g} nats, which the "
                "standard error leaves out."
            )
        return tuple(notes)


def _flag(estimate: Estimate, mask: Bools, basis: Basis, ceilings: Floats | None) -> Estimate:
    """Mark the two ways in which a Gaussian fit can be seen to fail at one cut."""
    inner = mask[basis.kept]
    if n_shared := basis.n_shared(mask):
        is_minor = bool(n_shared <= _MOST_SHARED * min(inner.sum(), (~inner).sum()))
        estimate = replace(estimate, notes=(*estimate.notes, _SHARED_NOTE), reliable=is_minor)
    if ceilings is not None and estimate.nats > min(ceilings[inner].sum(), ceilings[~inner].sum()):
        estimate = replace(estimate, notes=(*estimate.notes, _IMPOSSIBLE_NOTE), reliable=False)
    return estimate
