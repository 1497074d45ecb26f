"""Running estimators over cuts and repeats, and pooling the repeats."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from infocut.core.arrays import Array, Bools
from infocut.core.checkpoint import Checkpoint
from infocut.core.cluster import active_client
from infocut.core.errors import InputError, MissingExtraError
from infocut.core.estimate import Estimate
from infocut.core.parallel import parallel_map
from infocut.core.samples import Samples, as_samples
from infocut.core.saving import Result
from infocut.core.seeds import child_seed
from infocut.cuts import Cuts
from infocut.estimators import Chain, Gaussian
from infocut.estimators._chain.estimator import LEAST_SAMPLES
from infocut.estimators._contract import Estimator, FamilyEstimator, feature_masks
from infocut.estimators._gaussian.estimator import is_not_gaussian
from infocut.estimators._neural.base import Learning
from infocut.estimators._neural.sources import Streamed

# Data sets of more values than this are streamed to the estimators that can take a stream.
MOST_VALUES_HELD = 2**27
# Under this share of the Gaussian fit's value, a model's shortfall bends the curve more than the data do.
_LEAST_SHARE_FOUND = 0.75
# About a seventh of the samples are scored, so seven repeats have seen all that there is.
_MOST_FRESH_REPEATS = 7
_NO_TORCH_NOTE = (
    "Do not rely on these values: the data are not Gaussian, and the chain estimator that they call for needs "
    "PyTorch, which is not installed. This is only the Gaussian fit. Run `pip install torch`, and scan again."
)

Estimates = Sequence[Estimate]


@dataclass(frozen=True, eq=False)
class Fit(Result):
    """One piece of work in a checkpoint: a cut, or a whole family of them."""

    estimates: tuple[Estimate, ...]


@dataclass
class Measurer:
    samples: Samples
    # The same samples, for a whole pass in this process, on which a survey may listen in.
    surveyed: Samples
    cuts: Cuts
    n_repeats: int
    seed: int
    n_jobs: int | None
    checkpoint: Checkpoint
    # Starts the name of each piece in the checkpoint.
    label: str

    def measure(self, estimator: Estimator | None, slot: int) -> tuple[Estimator, Estimates]:
        """The estimator used, and one estimate for each cut. None stands for "auto"."""
        name = f"{self.label}{slot}"
        if estimator is None:
            return self._choose(slot)
        if isinstance(estimator, Gaussian):
            note = ("Nothing in the Gaussian estimator is random, so it ran once.",) * (self.n_repeats > 1)
            return estimator, [replace(each, notes=each.notes + note) for each in self._gaussian(estimator, name)]
        if isinstance(estimator, FamilyEstimator):
            return estimator, self._whole_families(estimator, name)
        pooled = self._cut_by_cut(estimator, name)
        return estimator, self._flag_shortfalls(pooled) if isinstance(estimator, Learning) else pooled

    def _choose(self, slot: int) -> tuple[Estimator, Estimates]:
        if self.samples._is_text:
            return self.measure(Chain(), slot)
        gaussian, references = self.measure(Gaussian(), slot)
        if len(self.samples) < LEAST_SAMPLES or not is_not_gaussian(references[0]):
            return gaussian, references
        try:
            if not active_client():
                Chain()._require_runtime()
            chain, estimates = self.measure(Chain(), slot)
        except MissingExtraError:
            return gaussian, [replace(each, notes=(_NO_TORCH_NOTE, *each.notes)) for each in references]
        return chain, list(map(_beside_gaussian, estimates, references))

    def _gaussian(self, estimator: Gaussian, name: str) -> Estimates:
        name = f"{self.label}-gaussian" if estimator == Gaussian() else name
        if (fit := self.checkpoint.get(name, Fit)) is None:
            # An array that another estimator has needed is faster to read than a file or a field.
            samples = self._as_samples() if "_array" in vars(self) else self.surveyed
            self.checkpoint.put(name, fit := Fit(estimator.estimate_cuts(samples, self.cuts)))
        return fit.estimates

    @cached_property
    def _array(self) -> Array:
        return self.surveyed.to_array()

    def _as_samples(self) -> Samples:
        if self.samples.n_values > MOST_VALUES_HELD and "_array" not in vars(self):
            return self.samples
        return replace(self.samples, _read=as_samples(self._array)._read)

    def _whole_families(self, estimator: FamilyEstimator, name: str) -> Estimates:
        def prepare() -> Callable[..., Fit]:
            data = self._as_samples() if isinstance(estimator, Chain) else self._array
            return partial(_fit_family, estimator, data, self.cuts)

        tasks = {f"{name}-repeat{repeat}": (child_seed(self.seed, repeat),) for repeat in range(self.n_repeats)}
        # One such fit keeps a machine's cores busy, and shows its own progress.
        fits = self._run(prepare, tasks, *((None, "Fitting") if active_client() else (1, None)))
        return [_pool(repeats) for repeats in zip(*(fit.estimates for fit in fits), strict=True)]

    def _cut_by_cut(self, estimator: Estimator, name: str) -> Estimates:
        def prepare() -> Callable[..., Fit]:
            if isinstance(estimator, Learning) and estimator._can_stream and self.samples.n_values > MOST_VALUES_HELD:
                return partial(_fit_stream, estimator, self.samples)
            return partial(_fit_cut, estimator, self._array)

        # A cut's seed depends on its mask alone, so its value is the same whichever other cuts are scanned.
        tasks = {
            f"{name}-cut{index}-repeat{repeat}": (mask, child_seed(self.seed, repeat, zlib.crc32(mask.tobytes())))
            for index, mask in enumerate(feature_masks(self.cuts, self.samples.shape))
            for repeat in range(self.n_repeats)
        }
        fits = [fit.estimates[0] for fit in self._run(prepare, tasks, self.n_jobs, "Estimating each cut")]
        return [_pool(fits[start : start + self.n_repeats]) for start in range(0, len(fits), self.n_repeats)]

    def _run(
        self,
        prepare: Callable[[], Callable[..., Fit]],
        tasks: dict[str, tuple[Any, ...]],
        n_jobs: int | None,
        description: str | None,
    ) -> list[Fit]:
        """Do the tasks that the checkpoint lacks, and store each as it finishes."""
        fits = {name: fit for name in tasks if (fit := self.checkpoint.get(name, Fit))}
        if names := [name for name in tasks if name not in fits]:
            done = parallel_map(
                prepare(),
                [tasks[name] for name in names],
                n_jobs=n_jobs,
                description=description,
                on_result=lambda index, fit: self.checkpoint.put(names[index], fit),
            )
            fits.update(zip(names, done, strict=True))
        return [fits[name] for name in tasks]

    def _flag_shortfalls(self, estimates: Estimates) -> Estimates:
        """A trained model that misses dependence gives no sign of it, so a Gaussian fit is the second opinion."""
        try:
            references = self._gaussian(Gaussian(), "")
        except InputError:
            doubt = (
                "There are too few samples for so many features, and the trained model may have missed most of the MI."
            )
            return [replace(each, reliable=False, notes=(*each.notes, doubt)) for each in estimates]
        note = (
            f"The trained model found under {_LEAST_SHARE_FOUND:.0%} of what a Gaussian fit finds, so it has probably "
            "missed much of the MI. Use the chain or the Gaussian estimator, or more samples."
        )
        checked = []
        for estimate, reference in zip(estimates, references, strict=True):
            found = estimate.nats + 2 * (estimate.stderr or 0.0)
            if found < _LEAST_SHARE_FOUND * (reference.nats - 4 * (reference.stderr or 0.0)):
                estimate = replace(estimate, reliable=False, notes=(*estimate.notes, note))
            checked.append(_beside_gaussian(estimate, reference))
        return checked


def _fit_family(estimator: FamilyEstimator, data: Array | Samples, cuts: Cuts, seed: int) -> Fit:
    return Fit(tuple(estimator.estimate_cuts(data, cuts, rng=seed)))


def _fit_cut(estimator: Estimator, data: Array, mask: Bools, seed: int) -> Fit:
    rows = np.asarray(data).reshape(len(data), -1)
    return Fit((estimator.estimate(rows.compress(mask, axis=1), rows.compress(~mask, axis=1), rng=seed),))


def _fit_stream(estimator: Learning, samples: Samples, mask: Bools, seed: int) -> Fit:
    return Fit((estimator._learn(Streamed(samples, mask), seed),))


def _beside_gaussian(estimate: Estimate, reference: Estimate) -> Estimate:
    return replace(estimate, details={**estimate.details, "gaussian_nats": reference.nats})


def _pool(repeats: Estimates) -> Estimate:
    first, count = repeats[0], len(repeats)
    if count == 1:
        return first
    spread = float(np.std([each.nats for each in repeats], ddof=1))
    # Repeats share their samples, so their spread alone would understate the error. Each repeat of the chain
    # estimator scores all of them, with the same kind of model, so its own error does not shrink.
    n_fresh = 1 if first.estimator == Chain._name else min(count, _MOST_FRESH_REPEATS)
    sampling = float(np.mean([(each.stderr or 0.0) ** 2 for each in repeats])) / n_fresh
    details = {name: float(np.mean([each.details[name] for each in repeats])) for name in first.details}
    return replace(
        first,
        nats=float(np.mean([each.nats for each in repeats])),
        stderr=math.sqrt(spread**2 / count + sampling),
        notes=tuple(dict.fromkeys(note for each in repeats for note in each.notes)),
        reliable=all(each.reliable for each in repeats),
        details={**details, "spread_nats": spread},
    )
