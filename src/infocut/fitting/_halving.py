"""Successive halving (Jamieson and Talwalkar, 2016): more and more work, for the models that have not fallen behind."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.fitting._candidates import CANDIDATES, SHARED_NETWORK
from infocut.fitting._choice import ModelChoice
from infocut.fitting._misfit import Misfit
from infocut.fitting._trial import EFFORTS, Fitter, Trial, ranked
from infocut.runtime import (
    LEAST_SAMPLES,
    Checkpoint,
    InputError,
    MissingExtraError,
    Note,
    active_client,
    parallel_map,
    progress_bar,
    reporting_to,
    require_torch,
    warning,
)

# Tuned on the built-in fields, and on twins of MNIST and CIFAR-10 with seeds of their own. A model stays in while it
# trails by less than so many times the largest MI found, plus so many nats a feature for its overfitting.
_FIRST_MARGIN, _LATER_MARGIN, _MOST_FINALISTS = (1.5, 0.02), (0.75, 0.01), 3
# A model whose NLL trails by this many times the largest MI is too unlike the data to make their twin.
_TWIN_REACH = 10
# Of the time of one fit.
_SHARES_OF_TIME = {"Fitting": 0.8, "Training": 0.8, "Scoring": 0.2}

Fit = Callable[[str, float], Trial]


def trial_key(label: str, name: str, effort: float, purpose: str = "fit") -> str:
    return f"{label}-{purpose}-{name}-{effort:.3g}"


class SuccessiveHalving:
    """`rounds` holds each model's trials so far. Each goes into the checkpoint under `label` as it finishes."""

    def __init__(self, fitter: Fitter, checkpoint: Checkpoint, label: str) -> None:
        self._fitter = fitter
        self._checkpoint = checkpoint
        self._label = label
        self._errors: dict[str, Exception] = {}
        self.rounds: dict[str, list[Trial]] = {}
        self.notes: list[Note] = []

    def run(self) -> None:
        efforts = EFFORTS[self._fitter.settings.effort]
        names = self._entrants()
        # Early rounds have more models, so they take more of the time than their effort says.
        weights = np.array(efforts) ** 0.75
        with progress_bar("Fitting models", weights.sum()) as advance:
            for effort, weight in zip(efforts, weights, strict=True):
                trials = self._round(self._fitter.trial, names, effort, advance, weight)
                is_first = not self.rounds
                if is_first and not trials:
                    raise next(iter(self._errors.values()))
                trials = comparable(trials, self._fitter) if is_first else trials
                for trial in trials:
                    earlier = self.rounds.get(trial.name, [])
                    self.rounds[trial.name] = [*(own for own in earlier if own is not trial), trial]
                names = _survivors(trials, self._fitter.n_features, is_first=is_first) if trials else []

    @property
    def standings(self) -> list[Trial]:
        """Each model's last round, from the best to the worst."""
        return ranked([trials[-1] for trials in self.rounds.values()])

    def checked(self) -> ModelChoice:
        """The best model, once it is tested against the data.

        A pilot fit is repeated on a twin, drawn from the best model with exact marginals. The pilot is the winner's
        own, or the network's if the winner made the twin.
        """
        fitter = self._fitter
        standings = self.standings
        best = standings[0]
        efforts = EFFORTS[fitter.settings.effort]
        effort = efforts[len(efforts) > 2]
        reach = best.nll + _TWIN_REACH * max(best.nats.max(), 1)
        exact = [own for own in standings if CANDIDATES[own.name].is_exact and not own.has_failed and own.nll < reach]
        # A checkpoint may hold a trial without its model.
        standings[0] = replace(best, model=fitter.model_of(best))
        pilot = twin = None
        if CANDIDATES[best.name].is_exact:
            pilot = self._check(fitter.trial, SHARED_NETWORK, effort)
            source = standings[0]
        elif exact and best.effort >= 1:
            pilot = self._check(fitter.trial, best.name, effort)
            source = self._check(fitter.trial, exact[0].name, effort) or exact[0]
        if pilot:
            twin = self._check(partial(fitter.on_twin, source), pilot.name, effort, "twin")
        misfit = Misfit.of(self.rounds[best.name], standings[1:], pilot, twin)
        return ModelChoice.of(fitter, standings, misfit, self.notes, pilot)

    def _entrants(self) -> list[str]:
        fitter = self._fitter
        wanted = fitter.settings.models
        suited = [name for name, each in CANDIDATES.items() if each.suits(fitter.data)]
        if not (names := [name for name in suited if name in wanted or not wanted]):
            raise InputError(f"These data do not suit {' or '.join(wanted)}. Choose from {', '.join(suited)}.")
        plain = [name for name in names if not CANDIDATES[name].needs_torch]
        try:
            if plain != names and not active_client():
                require_torch()
        except MissingExtraError:
            if not plain:
                raise
            cause = "PyTorch is not installed, so the recurrent network was left out. It is the best on some text."
            self.notes.append(warning("no-torch", cause, "Run `pip install torch`, and scan again."))
            return plain
        return plain if plain and len(fitter.samples) < LEAST_SAMPLES else names

    def _check(self, fit: Fit, name: str, effort: float, purpose: str = "fit") -> Trial | None:
        with progress_bar("Checking the best model", 1) as advance:
            return next(iter(self._round(fit, [name], effort, advance, 1, purpose)), None)

    def _round(
        self,
        fit: Fit,
        names: list[str],
        effort: float,
        advance: Callable[[float], None],
        weight: float,
        purpose: str = "fit",
    ) -> list[Trial]:
        """The trials that did not fail."""
        keys = {
            name: trial_key(self._label, name, min(effort, CANDIDATES[name].most_effort), purpose) for name in names
        }
        missing = [name for name in names if self._checkpoint.get(keys[name], Trial) is None]
        advance(weight * (1 - len(missing) / max(len(names), 1)))
        is_over = threading.Event()

        def listen(description: str, share: float) -> None:
            if is_over.is_set():
                raise CancelledError
            advance(weight * share * _SHARES_OF_TIME.get(description, 0) / len(names))

        def keep(index: int, outcome: Trial | Exception) -> None:
            name = missing[index]
            if isinstance(outcome, Trial):
                self._checkpoint.put(keys[name], outcome)
                return
            self._errors[name] = outcome
            cause = f"A fit of {name} failed, and was left out ({type(outcome).__name__}: {outcome})."
            self.notes.append(warning("model-failed", f"{cause} It might have found more than the others."))

        try:
            # One BLAS thread a fit keeps results the same on any number of cores. The cores go to separate fits.
            with threadpool_limits(1):
                parallel_map(
                    partial(_attempt, fit, None if active_client() else listen),
                    [(name, effort) for name in missing],
                    n_jobs=self._fitter.settings.n_jobs or -1,
                    threads=True,
                    may_leave=bool(active_client()),
                    on_result=keep,
                )
        finally:
            is_over.set()
        return [trial for name in names if (trial := self._checkpoint.get(keys[name], Trial))]


def _attempt(fit: Fit, listen: Callable[[str, float], None] | None, name: str, effort: float) -> Trial | Exception:
    try:
        with reporting_to(listen):
            return fit(name, effort)
    except Exception as error:
        return error


def comparable(trials: list[Trial], fitter: Fitter) -> list[Trial]:
    """Only the network takes continuous values beside discrete ones, so such data are left to it."""
    if all(trial.is_comparable for trial in trials) or len(trials) == 1:
        return trials
    return [trial for trial in trials if trial.is_comparable == bool(len(fitter.data.scale.levels))]


def _survivors(trials: list[Trial], n_features: int, *, is_first: bool) -> list[str]:
    """A model's MI is off by about as much as its NLL, so the largest MI found is the scale of what matters."""
    trials = ranked(trials)
    peaks, nats_a_feature = _FIRST_MARGIN if is_first else _LATER_MARGIN
    reach = trials[0].nll + peaks * max(1.0, *(trial.nats.max() for trial in trials[:2])) + nats_a_feature * n_features
    return [trial.name for trial in trials[: None if is_first else _MOST_FINALISTS] if trial.nll <= reach]
