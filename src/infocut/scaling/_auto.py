"""What `estimator="auto"` does in a scan: a Gaussian if the data look like one, or else the best of the models."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.cuts import feature_masks
from infocut.estimators import Gaussian
from infocut.estimators.best_fit import COPULA, GAUSSIAN, GaussianFit, best_fit, hides_classes
from infocut.fitting import CANDIDATES, FitSettings, Fitter, Question
from infocut.models import Scale
from infocut.runtime import LEAST_SAMPLES, MAX_PAIRED_FEATURES, Estimate, InputError, child_seed
from infocut.scaling._bonds import assured_nats, own_cuts
from infocut.scaling._measure import Measured, ScanRunner, beside_gaussian, pool, ran_once
from infocut.scaling._migration import stored_auto
from infocut.scaling._shells import Shells, Surroundings

_MODELS = (GAUSSIAN, COPULA, *CANDIDATES)
LEAST_FITTED_SAMPLES = 20
_SHELL_WIDTHS = (1, 2, 4)
# Of the fit's work: for the networks' own cuts, and for each shell.
_BONDS_SHARE, _SHELL_SHARE = 1 / 8, 1 / 16


def model_names(models: str | Iterable[str] | None) -> tuple[str, ...]:
    """In one order, and none for no limit."""
    if models is None:
        return ()
    listed = models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
    names = {word for each in listed for word in str(each).lower().replace(",", " ").replace("_", "-").split()}
    if not names or not names <= set(_MODELS):
        raise InputError(
            f"There is no model named {min(names - set(_MODELS), default='')!r}. Choose from {', '.join(_MODELS)}."
        )
    return tuple(name for name in _MODELS if name in names)


def measure_auto(
    runner: ScanRunner, slot: int, settings: FitSettings, *, judges_networks: bool, keeps_fit: bool
) -> Measured:
    """With `keeps_fit`, an old checkpoint's values will not do, since it has no models."""
    data = runner.data
    question = Question.across(feature_masks(runner.cuts, data.samples.shape))
    gaussian, is_enough = _fit_gaussian(runner, question, settings.models)
    labels = [f"{runner.label}{slot}-repeat{repeat}" for repeat in range(runner.n_repeats)]

    def fitter(repeat: int) -> Fitter:
        return Fitter(data.for_models, question, replace(settings, seed=child_seed(runner.seed, repeat)))

    if stored := stored_auto(
        runner.checkpoint, labels, fitter, judges_networks=judges_networks, may_finish=not keeps_fit
    ):
        measured = stored
    elif gaussian and is_enough:
        measured = Measured(Gaussian(), ran_once(gaussian.estimates, runner.n_repeats), gaussian.models, gaussian)
        gaussian = None
    elif len(data.samples) < LEAST_FITTED_SAMPLES:
        raise InputError(f"A scan needs at least {LEAST_FITTED_SAMPLES} samples, and there are {len(data.samples)}.")
    else:
        fit = best_fit(fitter(0), runner.checkpoint, labels[0])
        others = [best_fit(fitter(i), runner.checkpoint, labels[i]).estimates for i in range(1, len(labels))]
        measured = Measured(None, list(map(pool, zip(fit.estimates, *others, strict=True))), fit.models, fit)
    if gaussian:
        measured = replace(measured, estimates=list(map(beside_gaussian, measured.estimates, gaussian.estimates)))
    if not (judges_networks and measured.fit):
        return measured
    bonds = Question.across(feature_masks(own_cuts(runner.cuts), data.samples.shape))
    answers = measured.fit.answer(bonds, lambda: data.for_models, rough_share=_BONDS_SHARE)
    on_own_cuts = np.array(list(map(assured_nats, answers)))
    return replace(measured, on_own_cuts=on_own_cuts, shells=_middle_shells(measured, runner))


def _middle_shells(measured: Measured, runner: ScanRunner) -> Shells | None:
    """Of the middle cut, if its value is reliable and there is room round it."""
    middle = len(runner.cuts) // 2
    around = Surroundings.of(runner.cuts[middle].mask, runner.cuts.periodic)
    widths = around.fitting(_SHELL_WIDTHS)
    if not (widths and measured.estimates[middle].reliable):
        return None

    def ask(question: Question) -> Estimate:
        assert measured.fit
        if not question.given.any():
            return measured.estimates[middle]
        return measured.fit.answer(question, lambda: runner.data.for_models, rough_share=_SHELL_SHARE)[0]

    samples = runner.data.samples
    # A Gaussian's many small factorisations are quicker on one thread.
    with threadpool_limits(1):
        return around.shells(widths, math.prod(samples.shape), ask, {"source": samples.source})


def _fit_gaussian(runner: ScanRunner, question: Question, models: tuple[str, ...]) -> tuple[GaussianFit | None, bool]:
    """The fit, if there can be one, and whether it is enough."""
    data = runner.data
    samples = data.samples
    n_features = math.prod(samples.shape)
    is_forced = models == (GAUSSIAN,)
    if not is_forced and (samples._is_text or n_features > min(len(samples) - 2, MAX_PAIRED_FEATURES)):
        return None, False
    # The checks listen in, so independent samples are read only once.
    fit = GaussianFit.of(data.checked, question)
    if (spaced := data.thinned()) is not data:
        fit = GaussianFit.of(spaced.samples, question).noting(*spaced.notes, widening=spaced.widening)
    if is_forced or samples._symmetries or (models and GAUSSIAN not in models):
        return fit, is_forced
    # A Gaussian knows nothing of the entropy of labels, however few the samples.
    if not Scale.of(next(samples.batches())).is_ordered:
        return fit, len(samples) < LEAST_FITTED_SAMPLES
    return fit, len(samples) < LEAST_SAMPLES or (fit.is_plausible and not hides_classes(spaced.samples))
