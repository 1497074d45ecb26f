"""Running estimators over cuts and repeats, and pooling the repeats."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from infocut.cuts import Cuts, feature_masks
from infocut.data import Array, Bools, Floats, Samples, as_samples, subset
from infocut.estimators import LEAST_SAMPLES, Chain, Estimator, FromModel, Gaussian, capabilities_of
from infocut.runtime import Checkpoint, Estimate, InputError, Result, active_client, child_seed, parallel_map
from infocut.runtime.notes import failure, has_kind, remark
from infocut.scaling._bands import ModelFit
from infocut.scaling._checks import SampleChecks
from infocut.scaling._contenders import SHARED_NETWORK
from infocut.scaling._serial import LEAST_EFFECTIVE

# Data sets of more values than this are streamed to the estimators that can take a stream.
MOST_VALUES_HELD = 2**27
# Under this share of the Gaussian fit's value, a model's shortfall bends the curve more than the data do.
_LEAST_SHARE_FOUND = 0.75
# About a seventh of the samples are scored, so seven repeats have seen all that there is.
_MOST_FRESH_REPEATS = 7
_LEAST_ROWS_A_FEATURE = 4
_SYMMETRY_NOTE = remark("no-symmetries", "This estimator makes no use of symmetries. Auto and the chain estimator do.")
_SHORTFALL_NOTE = failure(
    "shortfall",
    f"The trained model found under {_LEAST_SHARE_FOUND:.0%} of what a Gaussian fit finds, so it has probably missed "
    "much of the MI.",
    "Use the chain or the Gaussian estimator, or more samples.",
)

Estimates = Sequence[Estimate]


@dataclass(frozen=True, eq=False)
class Fit(Result):
    """One piece of work in a checkpoint: a cut, or a whole family of them."""

    estimates: tuple[Estimate, ...]


@dataclass(frozen=True)
class Measured:
    # None stands for a race of models.
    estimator: Estimator | None
    estimates: Estimates
    models: tuple[ModelFit, ...] = ()
    # The lower limits of the MI across `own_cuts`, where `auto` measured them.
    on_own_cuts: Floats | None = None


@dataclass
class ScanRunner:
    samples: Samples
    # The same samples, for a whole pass in this process, on which the checks may listen in.
    checked_samples: Samples
    cuts: Cuts
    n_repeats: int
    seed: int
    n_jobs: int | None
    checkpoint: Checkpoint
    # Starts the name of each piece in the checkpoint.
    label: str
    # None where the samples are known to be independent.
    checks: SampleChecks | None = None

    def measure(self, estimator: Estimator, slot: int) -> Measured:
        """One estimate for each cut. Models hold out blocks of a Markov chain, and other estimators get it thinned."""
        if isinstance(estimator, FromModel):
            return self._measure(estimator, slot)
        if estimator == Gaussian():
            # The checks listen in, so independent samples are read only once.
            self.in_one_pass(estimator, f"{self.label}-gaussian")
        runner, widening = self.thinned()
        measured, notes = runner._measure(estimator, slot), [_SYMMETRY_NOTE] if self.samples._symmetries else []
        if runner is not self:
            cause = f"This estimator needs independent samples, so it got {len(runner.samples):,}, evenly spaced."
            notes.append(remark("thinned", cause))
        widened = (replace(each, stderr=each.stderr and each.stderr * widening) for each in measured.estimates)
        return replace(measured, estimates=[each._noting(*notes) for each in widened])

    def thinned(self) -> tuple["ScanRunner", float]:
        """With samples far enough apart, if that leaves enough; and what errors must still be multiplied by."""
        chain = self.checks and self.checks.autocorrelation
        # Sorted rows look like a chain that never forgets, and thinning would only lose them.
        if not chain or chain.n_effective < LEAST_EFFECTIVE:
            return self, 1.0
        fewest = max(LEAST_SAMPLES, _LEAST_ROWS_A_FEATURE * math.prod(self.samples.shape))
        step = max(1, min(math.ceil(2 * chain.time), len(self.samples) // fewest))
        samples = subset(self.samples, np.arange(0, len(self.samples), step))
        runner = replace(self, samples=samples, checked_samples=samples, label=f"{self.label}-thinned", checks=None)
        return runner, math.sqrt(max(1, 2 * chain.time / step))

    def _measure(self, estimator: Estimator, slot: int) -> Measured:
        name = f"{self.label}-gaussian" if estimator == Gaussian() else f"{self.label}{slot}"
        can = capabilities_of(estimator)
        if can.families and can.streams and not can.is_random:
            by_cut = [[each] for each in self.in_one_pass(estimator, name)]
        else:
            run = self._whole_families if can.families else self._cut_by_cut
            by_cut = run(estimator, name, range(self.n_repeats if can.is_random else 1))
        if not can.is_random and self.n_repeats > 1:
            note = remark("ran-once", "Nothing in this estimator is random, so it ran once.")
            by_cut = [[each._noting(note)] * self.n_repeats for (each,) in by_cut]
        pooled = [pool(repeats, _MOST_FRESH_REPEATS if can.is_learned_bound else 1) for repeats in by_cut]
        if "held_out_nll" not in pooled[0].details:
            return Measured(estimator, self._flag_shortfalls(pooled) if can.is_learned_bound else pooled)
        model, nll = getattr(estimator, "model", None), pooled[0].details["held_out_nll"]
        name = SHARED_NETWORK if isinstance(estimator, Chain) else pooled[0].estimator
        name = name if model is None else type(model).__name__
        fit = ModelFit(name=name, held_out_nll=nll, nats=np.array([each.nats for each in pooled]))
        return Measured(estimator, pooled, (fit,))

    def in_one_pass(self, estimator: Any, name: str) -> Estimates:
        # Release 0.1.0 saved notes without the kinds that `auto` goes by.
        if (fit := self.checkpoint.get(name, Fit)) is None or has_kind(fit.estimates[0].notes, ""):
            # An array that another estimator has needed is faster to read than a file or a field.
            samples = self.held_samples() if "_array" in vars(self) else self.checked_samples
            self.checkpoint.put(name, fit := _fit_family(estimator, samples, self.cuts, self.seed))
        return fit.estimates

    @cached_property
    def _array(self) -> Array:
        return self.checked_samples.to_array()

    def held_samples(self) -> Samples:
        if self.samples.n_values > MOST_VALUES_HELD and "_array" not in vars(self):
            return self.samples
        return replace(self.samples, _read=as_samples(self._array)._read)

    def modelled_samples(self) -> Samples:
        """A chain's come in blocks, and without near copies, by which a model would fail to see itself overfit."""
        samples = self.held_samples()
        if not (chain := self.checks and self.checks.autocorrelation):
            return samples
        step = 1 if chain.n_effective < LEAST_EFFECTIVE else int(min(*chain.times.values(), len(samples) / 1000))
        samples = subset(samples, np.arange(0, len(samples), step)) if step > 1 else samples
        return replace(samples, _block=chain.block(len(samples), max(step, 1)))

    def _whole_families(self, estimator: Estimator, name: str, repeats: range) -> list[list[Estimate]]:
        def prepare() -> Callable[..., Fit]:
            data = self.modelled_samples() if capabilities_of(estimator).streams else self._array
            return partial(_fit_family, estimator, data, self.cuts)

        tasks = {f"{name}-repeat{repeat}": (child_seed(self.seed, repeat),) for repeat in repeats}
        # One such fit keeps a machine's cores busy, and shows its own progress.
        fits = self._run(prepare, tasks, *((None, "Fitting") if active_client() else (1, None)))
        return list(map(list, zip(*(fit.estimates for fit in fits), strict=True)))

    def _cut_by_cut(self, estimator: Estimator, name: str, repeats: range) -> list[list[Estimate]]:
        def prepare() -> Callable[..., Fit]:
            if capabilities_of(estimator).streams and self.samples.n_values > MOST_VALUES_HELD:
                return partial(_fit_stream, estimator, self.samples)
            return partial(_fit_cut, estimator, self._array)

        # A cut's seed depends on its mask alone, so its value is the same whichever other cuts are scanned.
        tasks = {
            f"{name}-cut{index}-repeat{repeat}": (mask, child_seed(self.seed, repeat, zlib.crc32(mask.tobytes())))
            for index, mask in enumerate(feature_masks(self.cuts, self.samples.shape))
            for repeat in repeats
        }
        fits = [fit.estimates[0] for fit in self._run(prepare, tasks, self.n_jobs, "Estimating each cut")]
        return [fits[start : start + len(repeats)] for start in range(0, len(fits), len(repeats))]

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
            references = self.in_one_pass(Gaussian(), f"{self.label}-gaussian")
        except InputError:
            cause = "There are too few samples for so many features: the model may have missed most of the MI."
            return [each._noting(failure("few-samples", cause)) for each in estimates]
        checked = []
        for estimate, reference in zip(estimates, references, strict=True):
            most = estimate.nats + 2 * (estimate.stderr or 0.0)
            if most < _LEAST_SHARE_FOUND * (reference.nats - 4 * (reference.stderr or 0.0)):
                estimate = estimate._noting(_SHORTFALL_NOTE)
            checked.append(beside_gaussian(estimate, reference))
        return checked


def _fit_family(estimator: Any, data: Array | Samples, cuts: Cuts, seed: int) -> Fit:
    return Fit(tuple(estimator.estimate_cuts(data, cuts, rng=seed)))


def _fit_cut(estimator: Estimator, data: Array, mask: Bools, seed: int) -> Fit:
    rows = np.asarray(data).reshape(len(data), -1)
    return Fit((estimator.estimate(rows.compress(mask, axis=1), rows.compress(~mask, axis=1), rng=seed),))


def _fit_stream(estimator: Any, samples: Samples, mask: Bools, seed: int) -> Fit:
    return Fit((estimator.estimate_stream(samples, mask, rng=seed),))


def beside_gaussian(estimate: Estimate, reference: Estimate) -> Estimate:
    return replace(estimate, details={**estimate.details, "gaussian_nats": reference.nats})


def pool(repeats: Estimates, most_fresh: int) -> Estimate:
    """Repeats share their samples, so the sampling error shrinks only while each is read on fresh ones."""
    first, count = repeats[0], len(repeats)
    if count == 1:
        return first
    spread = float(np.std([each.nats for each in repeats], ddof=1))
    errors = [each.stderr for each in repeats if each.stderr is not None]
    sampling = float(np.mean(np.square(errors))) / min(count, most_fresh) if errors else None
    details = {
        name: float(np.mean([each.details[name] for each in repeats]))
        for name in first.details
        if all(name in each.details for each in repeats)
    }
    return replace(
        first,
        nats=float(np.mean([each.nats for each in repeats])),
        stderr=None if sampling is None else math.sqrt(spread**2 / count + sampling),
        notes=tuple({note.kind or note: note for each in repeats for note in each.notes}.values()),
        reliable=all(each.reliable for each in repeats),
        details={**details, "spread_nats": spread},
    )
