"""The best fit to some samples: a Gaussian where one will do, and otherwise the choice among models.

A Gaussian's answers have a closed form with a known bias, so it holds out no samples and needs no limits of its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.data import Array, Floats, Samples, head, map_batches, split_off
from infocut.estimators._gaussian.estimator import Gaussian, require_gaussian_fit
from infocut.fitting import (
    EFFORTS,
    Fitter,
    ModelChoice,
    ModelFit,
    Question,
    Split,
    SuccessiveHalving,
    Trial,
    notes_on_samples,
)
from infocut.models import EllipticalMixture, Moments, MultivariateNormal, NormalScores, Scale, measure_moments
from infocut.numerics.gains import is_clear_gain
from infocut.runtime import Checkpoint, Estimate, InputError, Note, has_kind, remark

GAUSSIAN, COPULA = "gaussian", "gaussian-copula"
# For the mixture that checks a Gaussian fit.
_MOST_MIXED_FEATURES, _LEAST_MIXED_ROWS, _MOST_MIXED_ROWS = 128, 5000, 30_000
# The held-out values on which a copula is set beside a network, and the rows in a block of scores.
_COMPARED_VALUES, _SCORED_ROWS = 2**20, 8192
# Those that set the scores of a copula that has no network.
_CODED_VALUES = 2**25
_LINEAR_NOTE = remark("linear", "A Gaussian copula predicts as well as any model, so the values are its own.")


@dataclass(frozen=True)
class GaussianFit:
    """A Gaussian of the values, or of their `normal_scores`. It answers what a `ModelChoice` does."""

    moments: Moments
    shape: tuple[int, ...]
    normal_scores: NormalScores | None
    question: Question
    estimates: list[Estimate]
    models: tuple[ModelFit, ...]
    # For samples that are not independent: what errors are multiplied by.
    widening: float = 1.0
    # Those that hold for any question.
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, samples: Samples, question: Question, normal_scores: NormalScores | None = None) -> "GaussianFit":
        require_gaussian_fit(samples)
        scores = samples
        if normal_scores:
            blocks = replace(samples, _read=lambda: samples._blocks(_SCORED_ROWS))
            scores = map_batches(blocks, normal_scores.scores, samples.shape)
        moments = measure_moments(scores)
        # The probe shows whether the data are Gaussian. It is rows of the data, so it is not kept.
        estimates = list(Gaussian()._read(moments, question.inner))
        notes = tuple(note for note in estimates[0].notes if note.kind == "not-gaussian")
        moments = replace(moments, probe=np.zeros((0, len(moments.mean))))
        fit = cls(moments, samples.shape, normal_scores, question, estimates, (), notes=notes)
        estimates = estimates if question.asked.all() else fit.answer(question, lambda: samples)
        nats = np.array([each.nats for each in estimates])
        model = ModelFit(
            name=COPULA if normal_scores else GAUSSIAN, held_out_nll=estimates[0]._held_out_nll or 0.0, nats=nats
        )
        return replace(fit, estimates=estimates, models=(model,))

    @property
    def is_plausible(self) -> bool:
        return not has_kind(self.notes, "not-gaussian")

    def noting(self, *notes: Note, widening: float = 1.0) -> "GaussianFit":
        estimates = [each._widened(widening)._noting(*notes) for each in self.estimates]
        return replace(self, estimates=estimates, widening=widening, notes=(*self.notes, *notes))

    def with_nll(self, nll: float, *rivals: ModelFit) -> "GaussianFit":
        """That of the values, in place of their scores'. The `details` become those of any other model."""
        estimates = []
        for each in self.estimates:
            details = {"training_nats": each.nats, "held_out_nats": each.nats, "held_out_nll": nll, "gap_nats": 0.0}
            estimates.append(replace(each, details=details, _model=self.models[0].name, _held_out_nll=nll))
        return replace(self, estimates=estimates, models=(replace(self.models[0], held_out_nll=nll), *rivals))

    def answer(
        self,
        question: Question,
        samples: Callable[[], Samples],
        others: Samples | None = None,
        *,
        rough_share: float = 0,
    ) -> list[Estimate]:
        """Other samples get a Gaussian of their own, which takes no longer than reading them would."""
        if others is not None:
            return self.of(others, question, self.normal_scores).noting(widening=self.widening).estimates
        moments, n_given = self.moments.of(question.asked, question.given)
        estimates = Gaussian()._read(moments, question.inner[:, question.asked], n_given)
        return [each._widened(self.widening)._noting(*self.notes) for each in estimates]

    @cached_property
    def _normal(self) -> MultivariateNormal:
        return MultivariateNormal()._with_moments(self.moments, self.shape)

    def score_samples(self, rows: Array) -> Floats:
        whole = np.ones((1, rows[0].size), bool)
        if not (copula := self.normal_scores):
            return self._normal.log_marginals(rows, whole)[0]
        return self._normal.log_marginals(copula.scores(rows), whole)[0] + copula.log_jacobians(rows)

    def sample(self, n_samples: int, seed: int) -> Array:
        generator = np.random.default_rng(seed)
        draws = self._normal.sample(n_samples, rng=generator)
        return self.normal_scores.values(draws.reshape(n_samples, -1), generator) if self.normal_scores else draws

    def without_rows(self) -> "GaussianFit":
        return self


BestFit = GaussianFit | ModelChoice


def best_fit(fitter: Fitter, checkpoint: Checkpoint, label: str) -> BestFit:
    """Among other models, a copula is tried only on the scores of a network that has won."""
    names = fitter.settings.models
    if set(names) <= {GAUSSIAN, COPULA} and COPULA in names:
        return _forced_copula(fitter.samples, fitter.question)
    halving = SuccessiveHalving(fitter, checkpoint, label)
    halving.run()
    split = Split(fitter.samples, fitter.settings.seed)
    best = halving.standings[0].model
    scores = best.abilities.normal_scores if best and (COPULA in names or not names) else None
    copula = gaussian_copula(halving.standings, split, fitter.question, scores)
    return copula.noting(*halving.notes) if copula else halving.checked()


def _forced_copula(samples: Samples, question: Question) -> GaussianFit:
    rows = Split(samples, 0, most_trained=_CODED_VALUES // len(question.asked)).training().to_array()
    if (scores := NormalScores.fit(rows)) is None:
        raise InputError(f"{COPULA} needs real values throughout. Choose another model.")
    fit = GaussianFit.of(samples, question, scores)
    nll = _overfit(samples) * 2 - float(fit.score_samples(rows[: 1 + _COMPARED_VALUES // rows[0].size]).mean())
    return fit.with_nll(nll)


def _overfit(samples: Samples) -> float:
    """What a Gaussian gains over the true one on the rows that it was fitted to. On others it loses as much."""
    n_features = math.prod(samples.shape)
    return n_features * (n_features + 3) / (4 * len(samples))


def gaussian_copula(
    standings: list[Trial], split: Split, question: Question, normal_scores: NormalScores | None
) -> GaussianFit | None:
    """A Gaussian of the network's scores, if there are any, and it does as well as the best of the models."""
    best = standings[0]
    samples = split.samples
    if not normal_scores or samples._block > 1 or samples._symmetries:
        return None
    fit = GaussianFit.of(samples, question, normal_scores)
    n_features = len(question.asked)
    rows = head(split.held_out(), 1 + _COMPARED_VALUES // n_features).to_array()
    overfit = _overfit(samples)
    gains = best.model.score_samples(rows) - fit.score_samples(rows) + overfit
    # Any model that finds more, beyond noise, has seen something, even if that has not paid for its weights.
    pairs = (pair for trial in standings for pair in zip(trial.estimates, fit.estimates, strict=True))
    is_outdone = any(own.nats > linear.nats + 3 * (own.stderr or 0) or not linear.reliable for own, linear in pairs)
    if is_outdone or is_clear_gain(gains, 2) or not fit.is_plausible:
        return None
    fit = fit.with_nll(best.nll + float(gains.mean()) + overfit, *map(ModelFit._of, standings))
    return fit.noting(_LINEAR_NOTE, *notes_on_samples(len(samples), n_features))


def hides_classes(samples: Samples) -> bool:
    """On a small grid a faint hidden class passes every test of moments, but a mixture predicts it better."""
    n_features = math.prod(samples.shape)
    if n_features > _MOST_MIXED_FEATURES or len(samples) < _LEAST_MIXED_ROWS:
        return False
    held_out, training = split_off(np.random.default_rng(0).permutation(head(samples, _MOST_MIXED_ROWS).to_array()))
    with threadpool_limits(1):
        mixture = EllipticalMixture(effort=EFFORTS["quick"][-1]).fit(training)
    if len(mixture.components) == 1 or len(Scale.of(training).levels):
        return False
    whole = np.ones((1, n_features), bool)
    gains = mixture.log_marginals(held_out, whole) - MultivariateNormal().fit(training).log_marginals(held_out, whole)
    # The mixture shrinks its covariances, which alone can win back what the Gaussian's parameters cost it.
    return is_clear_gain(gains[0] - n_features**2 / (4 * len(training)), 3)
