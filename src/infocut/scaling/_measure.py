"""Running estimators over cuts and repeats, and pooling the repeats."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from infocut.cuts import Cuts, feature_masks
from infocut.data import Array, Bools, Floats, Samples
from infocut.estimators import Estimator, Gaussian, capabilities_of
from infocut.estimators.best_fit import BestFit
from infocut.fitting import ModelFit
from infocut.runtime import Checkpoint, Estimate, InputError, Result, active_client, child_seed, parallel_map
from infocut.runtime.notes import failure, remark
from infocut.scaling._data import ScanData
from infocut.scaling._shells import Shells

# Under this share of the Gaussian fit's value, a model's shortfall bends the curve more than the data do.
_LEAST_SHARE_FOUND = 0.75
# About a seventh of the samples are scored, so seven repeats have seen all that there is.
_MOST_FRESH_REPEATS = 7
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
    # None stands for "auto".
    estimator: Estimator | None
    estimates: Estimates
    models: tuple[ModelFit, ...] = ()
    fit: BestFit | None = None
    # The assured MI across `own_cuts`, where `auto` measured them.
    on_own_cuts: Floats | None = None
    shells: Shells | None = None


@dataclass
class ScanRunner:
    data: ScanData
    cuts: Cuts
    n_repeats: int
    seed: int
    n_jobs: int | None
    checkpoint: Checkpoint
    # Starts the name of each piece in the checkpoint.
    label: str

    def measure(self, estimator: Estimator, slot: int) -> Measured:
        """One estimate for each cut. Models hold out blocks of a Markov chain, and other estimators get it thinned."""
        if capabilities_of(estimator)._holds_out_blocks:
            return self._measure(estimator, slot)
        if estimator == Gaussian():
            # The checks listen in, so independent samples are read only once.
            self._in_one_pass(estimator, f"{self.label}-gaussian")
        spaced = self.data.thinned()
        runner = self if spaced is self.data else replace(self, data=spaced, label=f"{self.label}-thinned")
        measured = runner._measure(estimator, slot)
        notes = [*spaced.notes, *[_SYMMETRY_NOTE] * bool(spaced.samples._symmetries)]
        return replace(
            measured, estimates=[each._widened(spaced.widening)._noting(*notes) for each in measured.estimates]
        )

    def _measure(self, estimator: Estimator, slot: int) -> Measured:
        name = f"{self.label}-gaussian" if estimator == Gaussian() else f"{self.label}{slot}"
        can = capabilities_of(estimator)
        if can.families and can.streams and not can.is_random:
            estimates = self._in_one_pass(estimator, name)
        else:
            run = self._whole_families if can.families else self._cut_by_cut
            by_cut = run(estimator, name, range(self.n_repeats if can.is_random else 1))
            estimates = [pool(repeats, _MOST_FRESH_REPEATS if can.is_learned_bound else 1) for repeats in by_cut]
        estimates = estimates if can.is_random else ran_once(estimates, self.n_repeats)
        return Measured(
            estimator, self._flag_shortfalls(estimates) if can.is_learned_bound else estimates, models_behind(estimates)
        )

    def _in_one_pass(self, estimator: Any, name: str) -> Estimates:
        if (fit := self.checkpoint.get(name, Fit)) is None:
            self.checkpoint.put(name, fit := _fit_family(estimator, self.data.checked, self.cuts, self.seed))
        return fit.estimates

    def _whole_families(self, estimator: Estimator, name: str, repeats: range) -> list[list[Estimate]]:
        def prepare() -> Callable[..., Fit]:
            data = self.data.for_models if capabilities_of(estimator).streams else self.data.array
            return partial(_fit_family, estimator, data, self.cuts)

        tasks = {f"{name}-repeat{repeat}": (child_seed(self.seed, repeat),) for repeat in repeats}
        # One such fit keeps a machine's cores busy, and shows its own progress.
        fits = self._run(prepare, tasks, *((None, "Fitting") if active_client() else (1, None)))
        return list(map(list, zip(*(fit.estimates for fit in fits), strict=True)))

    def _cut_by_cut(self, estimator: Estimator, name: str, repeats: range) -> list[list[Estimate]]:
        def prepare() -> Callable[..., Fit]:
            if capabilities_of(estimator).streams and self.data.is_large:
                return partial(_fit_stream, estimator, self.data.samples)
            return partial(_fit_cut, estimator, self.data.array)

        # A cut's seed depends on its mask alone, so its value is the same whichever other cuts are scanned.
        tasks = {
            f"{name}-cut{index}-repeat{repeat}": (mask, child_seed(self.seed, repeat, zlib.crc32(mask.tobytes())))
            for index, mask in enumerate(feature_masks(self.cuts, self.data.samples.shape))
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
            references = self._in_one_pass(Gaussian(), f"{self.label}-gaussian")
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


def models_behind(estimates: Estimates) -> tuple[ModelFit, ...]:
    if (nll := estimates[0]._held_out_nll) is None:
        return ()
    return (ModelFit(name=estimates[0]._model, held_out_nll=nll, nats=np.array([each.nats for each in estimates])),)


def ran_once(estimates: Estimates, n_repeats: int) -> Estimates:
    note = remark("ran-once", "Nothing in this estimator is random, so it ran once.")
    return [pool([each._noting(note)] * n_repeats) for each in estimates] if n_repeats > 1 else estimates


def pool(repeats: Estimates, most_fresh: int = 1) -> Estimate:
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
        _skew=float(np.mean([each._skew for each in repeats])),
    )
