"""The Gaussian estimator's settings, and the results that it assembles."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy

from infocut.cuts import Cuts, feature_masks
from infocut.data import Array, Bools, Floats, Observations, Samples, as_samples, batch_rows, spell_shape
from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import Capabilities
from infocut.estimators._gaussian.copula import normal_scores, rank_ceiling
from infocut.estimators._gaussian.nested import NestedFit, fit_nested
from infocut.estimators._gaussian.normality import departure_from_gaussian, entropy_ceilings
from infocut.numerics.nesting import group_nested
from infocut.runtime import Estimate, InputError, Seed, require_few_features
from infocut.runtime.notes import Note, failure, first_few, has_kind, remark, warning

if TYPE_CHECKING:
    from infocut.models import Basis, Moments

# Past this share of the smaller side, what is left after dropping shared features means little.
_MOST_SHARED = 0.1
_SHARED_NOTE = warning(
    "shared-feature",
    "A dropped feature is a linear function of features across the cut, which makes a Gaussian's MI infinite. The "
    "value given is that of the remaining features.",
)
_NEAR_CEILING = 1.4
_RANKS_NOTE = failure("lower-bound", "The dependence is as tight as ranks can show, so this is only a lower bound.")
_IMPOSSIBLE_NOTE = failure(
    "impossible",
    "The Gaussian fit gives more than features with so few distinct values can hold, so it is certainly too high.",
    "Use the chain estimator.",
)


@dataclass(frozen=True, kw_only=True)
class Gaussian(BuiltIn):
    """The MI of the Gaussian that has the data's covariance C: I = ln(det C_A det C_B / det C) / 2 (eq. 34).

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
    capabilities: ClassVar[Capabilities] = Capabilities(families=True, streams=True, is_random=False)
    bias_correction: bool = True
    copula: bool = False

    def estimate_cuts(self, data: Any, cuts: Cuts, *, rng: Seed = 0) -> tuple[Estimate, ...]:
        """MI across each cut, from one pass over `data` of shape (samples, *grid[, channels])."""
        samples = as_samples(data)
        return self._estimate_masks(samples, feature_masks(cuts, samples.shape))

    def _least_samples(self, observed: Observations) -> int:
        return observed.n_columns + 2

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        x, y, z = (variable.as_numbers() for variable in observed.variables)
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
        n_narrower = min(x.shape[1], y.shape[1])
        if self.copula and estimate.nats > rank_ceiling(len(x), n_narrower) - _NEAR_CEILING * n_narrower:
            estimate = estimate._noting(_RANKS_NOTE)
        if estimate.reliable or not has_kind(estimate.notes, _SHARED_NOTE.kind):
            return estimate
        cause = "Part of y is an exact linear function of x, so the estimate is at its ceiling: infinity."
        return replace(estimate, nats=math.inf, stderr=None, notes=(failure("ceiling", cause),), details={})

    def _estimate_masks(self, samples: Samples, masks: Bools, n_given: int = 0) -> tuple[Estimate, ...]:
        from infocut.models import measure_moments

        require_gaussian_fit(samples, n_given)
        return self._read(measure_moments(normal_scores(samples) if self.copula else samples), masks, n_given)

    def _read(self, moments: "Moments", masks: Bools, n_given: int = 0) -> tuple[Estimate, ...]:
        """Without a probe, the data are taken to be Gaussian."""
        from infocut.models import choose_basis

        basis = choose_basis(moments)
        n_samples = moments.n_samples
        uncorrected, bias, variance, excess_error = np.zeros((4, len(masks)))
        departure, nll = None, 0.0
        if len(basis.kept):
            for nest in group_nested(masks[:, basis.kept]):
                fit = fit_nested(basis, nest, n_samples - n_given)
                # A side with nothing that varies holds exactly no information.
                split = (nest.lengths > 0) & (nest.lengths < len(basis.kept))
                at = nest.members[split]
                uncorrected[at], bias[at] = fit.uncorrected[split], fit.bias[split]
                variance[at], excess_error[at] = fit.variance[split], fit.excess_error[split]
            if len(basis.probe):
                nll = _left_out_nll(basis, fit, n_samples)
                departure = departure_from_gaussian(basis.probe, fit.distances, n_samples)
        stderr = np.sqrt(variance + excess_error if departure else variance)
        notes = self._notes(basis, departure, float(bias.max()))

        ceilings = entropy_ceilings(basis.probe) if departure else None
        nats = uncorrected - bias if self.bias_correction else uncorrected
        estimates = []
        for i, mask in enumerate(masks):
            details = {"uncorrected_nats": uncorrected[i], "bias_nats": bias[i]} | (
                {"held_out_nll": nll} if len(basis.probe) else {}
            )
            estimate = self._result(range(n_samples), nats[i], stderr[i], *notes, **details)
            estimate = replace(
                estimate, _bias=0.0 if self.bias_correction else bias[i], _model=self._name, _held_out_nll=nll
            )
            estimates.append(_flag(estimate, mask, basis, ceilings))
        return tuple(estimates)

    def _notes(self, basis: "Basis", departure: str | None, largest_bias: float) -> list[Note]:
        notes = []
        if departure:
            cause = (
                f"The data are plainly not Gaussian: {departure}. These values describe a Gaussian with the same "
                "correlations, and the true MI may be higher or lower."
            )
            notes.append(warning("not-gaussian", cause, "Compare with the chain estimator."))
        for features, what in (
            (basis.constant, "constant"),
            (basis.redundant, "a duplicate or an exact linear function of others"),
        ):
            if len(features):
                places = first_few(sorted(features))
                count = "1 feature that is" if len(features) == 1 else f"{len(features):,} features, each"
                notes.append(remark("features-dropped", f"Dropped {count} {what} (flat index {places})."))
        if not self.bias_correction:
            cause = f"Without the bias correction, chance alone adds up to {largest_bias:.2g} nats"
            notes.append(warning("uncorrected", f"{cause}, which the standard error leaves out."))
        return notes


def require_gaussian_fit(samples: Samples, n_given: int = 0) -> None:
    n_features = math.prod(samples.shape)
    require_few_features(n_features, samples.source)
    if len(samples) < n_features + n_given + 2:
        raise InputError(
            f"A Gaussian fit of {n_features:,} features ({spell_shape(samples.shape)}) needs at least "
            f"{n_features + n_given + 2:,} samples, and {samples.source} has {len(samples):,}. "
            "Add samples, or crop to fewer features."
        )


def _left_out_nll(basis: "Basis", fit: NestedFit, n_samples: int) -> float:
    """The mean NLL of each probe sample under the fit to all other samples, by the rank-one update of a covariance."""
    kept, n_features = np.maximum(1 - fit.distances / (n_samples - 1), 1e-12), len(basis.kept)
    log_volume = fit.log_determinant + 2 * np.log(basis.deviations).sum() + np.log(kept)
    log_volume += n_features * math.log(2 * math.pi * n_samples / (n_samples - 1))
    return float(np.mean(log_volume + fit.distances / kept * n_samples / (n_samples - 1))) / 2


def _flag(estimate: Estimate, mask: Bools, basis: "Basis", ceilings: Floats | None) -> Estimate:
    """Mark the two ways in which a Gaussian fit can be seen to fail at one cut."""
    inner = mask[basis.kept]
    if n_shared := basis.n_shared(mask):
        is_minor = bool(n_shared <= _MOST_SHARED * min(inner.sum(), (~inner).sum()))
        estimate = estimate._noting(_SHARED_NOTE if is_minor else _SHARED_NOTE.changed(severity="failure"))
    if ceilings is not None and estimate.nats > min(ceilings[inner].sum(), ceilings[~inner].sum()):
        estimate = estimate._noting(_IMPOSSIBLE_NOTE)
    return estimate


def regress_out(given: Array, *parts: Array) -> tuple[list[Floats], int]:
    """What no linear function of `given` explains in each part, and the rank of `given`."""
    from infocut.models import RESIDUAL_SHARE

    def centred(values: Array) -> Floats:
        shifted = values - values[0].astype(np.float64)
        return shifted - shifted.mean(axis=0)

    design = centred(given)
    norms = np.linalg.norm(design, axis=0)
    directions = scipy.linalg.orth(design / np.where(norms > 0, norms, 1), rcond=RESIDUAL_SHARE**0.5)
    residuals = []
    for part in map(centred, parts):
        residual = part - directions @ (directions.T @ part)
        # Rounding error must not pass for a variable.
        residual[:, np.sum(residual**2, axis=0) < RESIDUAL_SHARE * np.sum(part**2, axis=0)] = 0
        residuals.append(residual)
    return residuals, directions.shape[1]
