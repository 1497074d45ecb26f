"""The chain estimator's settings."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from infocut.core.errors import InputError, whole_number
from infocut.core.estimate import Estimate
from infocut.core.limits import require_few_features
from infocut.core.observations import Observations
from infocut.core.samples import as_samples
from infocut.core.seeds import Seed, as_seed
from infocut.cuts import Cuts
from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import feature_masks
from infocut.estimators._neural.runtime import find_device, repeatable_fit

if TYPE_CHECKING:
    from infocut.estimators._chain.results import Job

LEAST_SAMPLES = 200


@dataclass(frozen=True, kw_only=True)
class Chain(BuiltIn):
    """MI by the chain rule, from two autoregressive models in opposite orders. It needs PyTorch.

    It has no ceiling at ln(n_samples), and two fits answer a whole nested family of cuts. Features may be binary,
    categorical, 8-bit or continuous. A result's `details` hold ``training_nats`` and ``held_out_nats``, whose
    midpoint is the estimate, and ``gap_nats``, by which the two models' total likelihoods differ.

    Parameters
    ----------
    labels : bool, optional
        Whether the values are labels without an order, such as tokens. By default that is found from the data.
    n_epochs : int, optional
        Passes over the samples. By default, 3 for 70,000 samples and more for fewer.
    device : str
        A PyTorch device.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000))
    >>> round(Chain().estimate(x, 0.8 * x + 0.6 * noise).nats, 1)
    0.5
    """

    _name: ClassVar[str] = "chain"
    labels: bool | None = None
    n_epochs: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.n_epochs is not None:
            whole_number(self.n_epochs, "n_epochs")
        if self.labels not in (None, True, False):
            raise InputError(f"labels must be True, False or None, not {self.labels!r}.")

    def estimate_cuts(self, data: Any, cuts: Cuts, *, rng: Seed = 0) -> tuple[Estimate, ...]:
        """MI across each cut of `data`, of shape (samples, *grid[, channels]), with two fits for each nested family."""
        self._require_runtime()
        from infocut.estimators._chain.results import Job

        samples = as_samples(data)
        masks = feature_masks(cuts, samples.shape)
        if len(samples) < LEAST_SAMPLES:
            raise InputError(f"The chain estimator needs at least {LEAST_SAMPLES} samples, and has {len(samples)}.")
        sites = np.indices(cuts.shape).reshape(len(cuts.shape), -1).T
        places = sites.repeat(masks.shape[1] // math.prod(cuts.shape), axis=0)
        is_label = np.full(len(places), samples._is_text if self.labels is None else self.labels)
        return self._estimate(Job(samples, masks, places, is_label, find_tokens=self.labels is None), as_seed(rng))

    def _least_samples(self, found: Observations) -> int:
        return LEAST_SAMPLES

    def _require_runtime(self) -> None:
        find_device(self.device)

    def _measure(self, found: Observations, seed: int) -> Estimate:
        from infocut.estimators._chain.results import Job

        joint = found.z.joined(found.x).joined(found.y)
        mask = np.arange(found.x.n_columns + found.y.n_columns) < found.x.n_columns
        is_label = joint.is_nominal | bool(self.labels)
        places = np.arange(joint.n_columns)[:, None]
        job = Job(as_samples(joint.values), mask[None], places, is_label, False, found.z.n_columns)
        return self._estimate(job, seed)[0]

    def _estimate(self, job: "Job", seed: int) -> tuple[Estimate, ...]:
        import torch
        from threadpoolctl import threadpool_limits

        from infocut.estimators._chain.results import estimate_masks

        require_few_features(len(job.places), job.samples.source)
        with repeatable_fit(), torch.no_grad(), threadpool_limits(1):
            return estimate_masks(job, self.n_epochs, find_device(self.device), seed)
