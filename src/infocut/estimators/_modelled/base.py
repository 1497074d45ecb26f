"""What the estimators that wrap a model share: their input."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from infocut.cuts import Cuts, feature_masks
from infocut.data import Bools, Observations, Samples, as_samples
from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import Capabilities
from infocut.runtime import LEAST_SAMPLES, Estimate, InputError, Seed, as_seed

if TYPE_CHECKING:
    from infocut.fitting import Question, Split


class FromModel(BuiltIn):
    capabilities: ClassVar[Capabilities] = Capabilities(families=True, streams=True, _holds_out_blocks=True)

    @abstractmethod
    def _answer(self, question: "Question", split: "Split", is_label: Bools | None) -> list[Estimate]:
        """`is_label` is known for the columns of a table, and not for a grid."""

    def estimate_cuts(self, data: Any, cuts: Cuts, *, rng: Seed = 0) -> tuple[Estimate, ...]:
        """MI across each cut of `data`, of shape (samples, *grid[, channels])."""
        from infocut.fitting import Question, Split

        self._require_runtime()
        samples = as_samples(data)
        if len(samples) < LEAST_SAMPLES:
            raise InputError(f"The {self._name} estimator needs at least {LEAST_SAMPLES} samples, not {len(samples)}.")
        masks = feature_masks(cuts, samples.shape)
        samples = replace(samples, _has_channels=masks.shape[1] > math.prod(cuts.shape))
        return tuple(self._answer(Question.across(masks), Split(samples, as_seed(rng)), None))

    def _least_samples(self, observed: Observations) -> int:
        return LEAST_SAMPLES

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        from infocut.fitting import Split

        samples, question, is_label = as_question(observed)
        return self._answer(question, Split(samples, seed), is_label)[0]


def as_question(observed: Observations) -> tuple[Samples, "Question", Bools]:
    """The columns as one table, I(x; y | z) as a question about it, and which columns are labels."""
    from infocut.fitting import Question

    joint = observed.z.joined(observed.x).joined(observed.y)
    owners = np.repeat([2, 0, 1], [observed.z.n_columns, observed.x.n_columns, observed.y.n_columns])
    return as_samples(joint.values), Question(owners[None] == 0, owners < 2, owners == 2), joint.is_nominal


def require_model(model: Any, protocol: type) -> None:
    if isinstance(model, type) or not isinstance(model, protocol):
        methods = ", ".join(name for name in vars(protocol) if not name.startswith("_"))
        raise InputError(f"model must be an object with the methods {methods}, and {model!r} is not.")
