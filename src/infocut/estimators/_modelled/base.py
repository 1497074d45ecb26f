"""What both ways share: their input, and turning a reading into estimates with errors and notes."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from infocut.cuts import Cuts, feature_masks
from infocut.data import Bools, Floats, Observations, as_samples
from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import Capabilities
from infocut.estimators._modelled.holdout import Holdout, Midpoint
from infocut.runtime import Estimate, InputError, Note, Seed, as_seed, failure, remark, tidy, warning

LEAST_SAMPLES = 200
# Tuned on the built-in fields, so that the bands hold their truth (benchmark chain-accuracy).
_OPTIMISM_WEIGHT, _LEAST_RELATIVE_ERROR = 0.15, 0.015
# For more than a few features: under these many samples the values get a warning, and are not trusted.
_FEW_FEATURES, _SCARCE_SAMPLES, _TOO_FEW_SAMPLES = 16, 7000, 1000
_LEARNING_NOTE = remark(
    "model-bound", "These values hold only the dependence that the model learned. No error covers what it misses."
)
_OPTIMISM_NOTE = warning(
    "optimism",
    "The model fits its training samples much better than the held-out ones, and the value is the midpoint of the two.",
    "More samples would narrow the error.",
)
_NEGATIVE_NOTE = failure("negative", "The value is clearly negative, so the model has failed.", "Use more samples.")


def is_large(error: float, nats: float) -> bool:
    """Whether one part of an error deserves a note."""
    return error > max(0.05 * abs(nats), 0.02)


def notes_on_samples(n_samples: int, n_features: int) -> list[Note]:
    if n_samples >= (_SCARCE_SAMPLES if n_features > _FEW_FEATURES else LEAST_SAMPLES):
        return []
    cause = "With so few samples the models may miss subtle dependence, and the true MI may be far above the band."
    make = failure if n_samples < _TOO_FEW_SAMPLES else warning
    return [make("few-samples", cause, f"{_SCARCE_SAMPLES:,} samples or more make that less likely.")]


class FromModel(BuiltIn):
    capabilities: ClassVar[Capabilities] = Capabilities(families=True, streams=True)

    @abstractmethod
    def _estimate(self, holdout: Holdout, masks: Bools, given: Bools, is_label: Bools | None) -> list[Estimate]:
        """I(inner; outer | given) for each row of `masks`. No mask holds a feature that is given."""

    def estimate_cuts(self, data: Any, cuts: Cuts, *, rng: Seed = 0) -> tuple[Estimate, ...]:
        """MI across each cut of `data`, of shape (samples, *grid[, channels])."""
        self._require_runtime()
        samples = as_samples(data)
        if len(samples) < LEAST_SAMPLES:
            raise InputError(f"The {self._name} estimator needs at least {LEAST_SAMPLES} samples, not {len(samples)}.")
        return self._read_cuts(Holdout(samples, as_seed(rng)), cuts)

    def _read_cuts(self, holdout: Holdout, cuts: Cuts) -> tuple[Estimate, ...]:
        masks = feature_masks(cuts, holdout.samples.shape)
        holdout.samples = replace(holdout.samples, _has_channels=masks.shape[1] > math.prod(cuts.shape))
        return tuple(self._estimate(holdout, masks, np.zeros(masks.shape[1], bool), None))

    def _least_samples(self, observed: Observations) -> int:
        return LEAST_SAMPLES

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        joint = observed.z.joined(observed.x).joined(observed.y)
        owners = np.repeat([2, 0, 1], [observed.z.n_columns, observed.x.n_columns, observed.y.n_columns])
        holdout = Holdout(as_samples(joint.values), seed)
        return self._estimate(holdout, owners[None] == 0, owners == 2, joint.is_nominal)[0]

    def _read_out(
        self, model: Any, holdout: Holdout, masks: Bools, midpoint: Midpoint, errors: Floats, **details: Any
    ) -> list[Estimate]:
        """`errors` are what the way of reading adds to those of sampling and overfitting."""
        details |= {"training_nats": midpoint.training, "held_out_nats": midpoint.held_out}
        details["sampling_stderr"], estimates = midpoint.sampling_error, []
        for i, (nats, mask) in enumerate(zip(midpoint.nats, masks, strict=True)):
            values = {name: np.broadcast_to(own, len(masks))[i] for name, own in details.items()}
            optimism, notes = _OPTIMISM_WEIGHT * midpoint.optimism[i], [_LEARNING_NOTE, *getattr(model, "notes", ())]
            stderr = math.hypot(midpoint.sampling_error[i], optimism, errors[i], _LEAST_RELATIVE_ERROR * nats)
            if not (holdout.varies[mask].any() and holdout.varies[~mask].any()):
                # A side with nothing that varies holds exactly no information.
                nats = stderr = optimism = 0.0
                values = {name: own if name in ("held_out_nll", "gap_nats") else 0.0 for name, own in values.items()}
            if is_large(optimism, nats):
                notes.append(_OPTIMISM_NOTE)
            if nats < -4 * stderr - 1e-6:
                notes.append(_NEGATIVE_NOTE)
            estimate = self._result(holdout.samples, nats, stderr, *tidy(notes), **values)
            estimates.append(
                replace(estimate, _batch_errors=tuple(midpoint.batch_errors[i].tolist()) if len(masks) > 1 else ())
            )
        return estimates


def require_model(model: Any, protocol: type) -> None:
    if isinstance(model, type) or not isinstance(model, protocol):
        methods = ", ".join(name for name in vars(protocol) if not name.startswith("_"))
        raise InputError(f"model must be an object with the methods {methods}, and {model!r} is not.")
