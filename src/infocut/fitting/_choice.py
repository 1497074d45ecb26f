"""The model that was chosen, and its answers, with limits that allow for what it still misses.

The limits are judged on the first question, by its `Misfit` and by what other good models read. Later questions take
both as shares of their own values.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.data import Array, Floats, Samples, head
from infocut.fitting._candidates import CANDIDATES
from infocut.fitting._misfit import Misfit, total_nats
from infocut.fitting._question import Question
from infocut.fitting._reading import notes_on_samples, read
from infocut.fitting._trial import FitSettings, Fitter, Trial, ranked
from infocut.runtime import Z_95, Estimate, InputError, Note, Record, failure, remark, warning

# A rival's reading counts less by e for each this share of the largest MI by which its NLL trails.
_RIVAL_REACH = 0.1
# A model that may miss the first share of the MI gets a warning, and the second is not trusted.
_NOTABLE_SHARE, _GRAVE_SHARE = 0.1, 0.5
_LEAST_NATS, _MOST_OVERFIT = 0.02, 0.15
# A rough answer is read on this many rows of each kind.
_ROUGH_ROWS = 4096
# Given some sites, a network reads too much by what it fails to take from them: at most this share of its misfit.
_UNREAD_SHARE = 0.5
# Other samples are unlike the first if the mean log-likelihood of so many differs by so many standard errors.
_CHECKED_ROWS, _UNLIKE_ERRORS = 2000, 5
_LOG_NEW_VALUE = math.log(1e-5)
_BOUND_NOTE = remark("model-bound", "No band covers dependence that all the models miss, however long they train.")
_QUICK_NOTE = warning(
    "quick",
    "Quick fits can miss a hidden class or a subtle pattern altogether, and the band does not allow for that.",
    'Check with effort="standard".',
    "Check with --effort standard.",
)
_REACH_NOTE = failure(
    "reach",
    "The models of this text are still learning, so the curve shows their reach and not the data's.",
    "infocut.scan_sequence finds the lengths that can be trusted, and takes a language model.",
    "Without --window, the scan finds the lengths that can be trusted, and takes a language model.",
)
_MISFIT_NOTE = failure(
    "misfit",
    "The best model fails its test against the data: it may miss half as much MI again as it reads, or more.",
    'More samples, more models or effort="thorough" may find it.',
    "More samples, more models or --effort thorough may find it.",
)
_HIDDEN_NOTE = failure(
    "hidden", "There are fewer samples than features, and more MI could hide than was found.", "Use more samples."
)
_APART_NOTE = warning(
    "apart",
    "Some sites are given or left out. A model may miss a small MI between distant regions altogether, and the limits "
    "do not allow for that.",
)
_OTHERS_NOTE = warning(
    "other-samples",
    "These are not the samples that the density was fitted to. The values hold if they come from the same source.",
)
_UNLIKE_NOTE = failure(
    "unlike-samples",
    "The density gives these samples another likelihood than its own held-out ones, so the values are not their MI.",
    "Fit a density to them.",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelFit(Record):
    """One of the models that were fitted.

    Attributes
    ----------
    name : str
    held_out_nll : float
        In nats a sample, on the same rows and the same values as the other models.
    nats : float array
        Its own reading of each cut, or NaN if it was not asked: a density puts later questions to the best model alone.
    effort : float
        The work that it got, where 1 is a standard fit. Models that fall behind are dropped early.
    """

    name: str
    held_out_nll: float
    nats: Floats
    effort: float = 1.0

    def __repr__(self) -> str:
        return f"ModelFit({self.name}, held-out NLL {self.held_out_nll:.5g}, peak {self.nats.max():.4g} nats)"

    @classmethod
    def _of(cls, trial: Trial) -> "ModelFit":
        return cls(name=trial.name, held_out_nll=trial.nll, nats=trial.nats, effort=trial.effort)


@dataclass(frozen=True)
class ModelChoice:
    """The `best` model's last trial on the first `question`."""

    settings: FitSettings
    question: Question
    best: Trial
    models: tuple[ModelFit, ...]
    # Shape (models, members): how far each one's reading draws the limits.
    pulls: Floats
    misfit: Misfit
    # There are none for continuous values.
    levels: Floats
    is_text: bool
    notes: tuple[Note, ...]
    # The other models that have exact marginals, and so cost little to ask.
    rivals: tuple[Trial, ...] = ()

    @classmethod
    def of(
        cls, fitter: Fitter, standings: list[Trial], misfit: Misfit, notes: Sequence[Note], pilot: Trial | None = None
    ) -> "ModelChoice":
        """The `pilot` that tested the best model is a rival too, if it was no entrant."""
        best = standings[0]
        notes = [*notes, *[_QUICK_NOTE] * (fitter.settings.effort == "quick"), _BOUND_NOTE]
        if misfit.missed > _NOTABLE_SHARE:
            cause = (
                f"The best model, {best.name}, may have more to learn, so the band reaches {misfit.missed:.0%} higher."
            )
            remedies = (f"More samples, or {how}, may narrow it." for how in ('effort="thorough"', "--effort thorough"))
            notes.append(warning("still-learning", cause, *remedies))
        others = [pilot] if pilot and pilot.is_comparable and all(pilot.name != own.name for own in standings) else []
        pulls = np.array([_pull(trial, best) for trial in standings + others])
        models = tuple(map(ModelFit._of, standings))
        return cls(
            fitter.settings,
            fitter.question,
            best,
            models,
            pulls,
            misfit,
            fitter.data.scale.levels,
            fitter.data.is_text,
            tuple(notes),
            tuple(own for own in standings[1:] if own.model and _is_exact(own)),
        )

    @property
    def estimates(self) -> list[Estimate]:
        """The answers to the first question."""
        return self._with_limits(self.question, self.best, self.pulls)

    def answer(
        self,
        question: Question,
        samples: Callable[[], Samples],
        others: Samples | None = None,
        *,
        rough_share: float = 0,
    ) -> list[Estimate]:
        """New orders are learnt from `samples`. The answers are read on them too, unless there are `others`.

        A rough answer takes that share of the fit's work.
        """
        fitter = Fitter(samples(), self.question, self.settings)
        # Where some features are given or left out, the model that best predicts the asked ones answers.
        rivals = () if others or question.asked.all() else self.rivals
        with threadpool_limits(1):
            best = replace(self.best, model=fitter.model_of(self.best))
            standings = ranked([_asked(own, question, fitter, others, rough_share) for own in (best, *rivals)])
        fittest = standings[0]
        if rivals:
            return self._with_limits(question, fittest, np.array([_pull(own, fittest) for own in standings]))
        total = total_nats(best)
        pulls = np.outer(self.pulls.sum(axis=1) / total, abs(fittest.nats))
        if others is None:
            return self._with_limits(question, fittest, pulls)
        # With no training rows among them, they read as low as the held-out ones did.
        lower = 2 * Z_95 * sum(each.noise_stderr for each in best.readings) / total
        note = _UNLIKE_NOTE if self._are_unlike(best.model, head(others, _CHECKED_ROWS).to_array()) else _OTHERS_NOTE
        return [each._noting(note) for each in self._with_limits(question, fittest, pulls, lower)]

    def score_samples(self, rows: Array) -> Floats:
        """Models take a value for its nearest level, so one that is no level costs extra."""
        is_new = ~np.isin(rows, self.levels) if len(self.levels) else np.zeros(rows.shape, bool)
        return self._model().score_samples(rows) + _LOG_NEW_VALUE * is_new.reshape(len(rows), -1).sum(axis=1)

    def sample(self, n_samples: int, seed: int) -> Array:
        return self._model().sample(n_samples, seed)

    def without_rows(self) -> "ModelChoice":
        return replace(self, best=self.best.without_rows())

    def _are_unlike(self, model: Any, rows: Array) -> bool:
        member = model.groups(self.question)[0][:1]
        reading = self.best.readings[member[0]]
        losses = -model.query(*self.question[member].terms())(rows).regions.sum(axis=0) / 2
        error = math.hypot(losses.std() / math.sqrt(len(rows)), reading.nll_stderr)
        return bool(abs(losses.mean() - reading.nll) > _UNLIKE_ERRORS * error + 1e-6)

    def _model(self) -> Any:
        if self.best.model is None:
            raise InputError(
                f"The {self.best.name} model holds strings of the data, so no file keeps it. Fit the density again."
            )
        return self.best.model

    def _with_limits(self, question: Question, trial: Trial, pulls: Floats, lower: float = 0) -> list[Estimate]:
        """The trial's readings are known to be `lower` by that share."""
        readings = trial.readings
        # What hides beyond some given sites hides across a whole cut too, so it is judged as there.
        witnesses = self.best.readings if question.given.any() else ()
        notes = [*self.notes, *notes_on_samples(readings[0].estimate.n_samples, len(question.asked))]
        notes += [] if question.asked.all() else [_APART_NOTE]
        n_sites = np.minimum(question.inner.sum(axis=1), question.outer.sum(axis=1))
        estimates = []
        for reading, pull, n_own in zip(readings, pulls.T, n_sites.tolist(), strict=True):
            estimate = reading.estimate
            nats = estimate.nats
            noise = Z_95 * reading.noise_stderr
            missed = self.misfit.missed * nats
            # The misfit is a bias, beside the sampling error. The rest of the noise is largely the same overfitting.
            below, above = (max(noise, Z_95 * reading.sampling_stderr + own) for own in self.misfit.errors(nats))
            low = nats - math.hypot(below, pull.min(), _UNREAD_SHARE * reading.misfit * question.given.any())
            hidden = min(self.misfit.hidden(each, n_own) for each in (reading, *witnesses))
            high = nats + math.hypot(above, pull.max(), missed + lower * nats, Z_95 * reading.binning_stderr, hidden)
            if nats < 0 and question.given.any():
                # From few samples, more to go by makes a network predict worse. That bias is at least this large.
                high = math.hypot(high - nats, nats)
            overfit = 0 if _is_exact(trial) else _overfit(estimate)
            low, nats = low - overfit, nats - overfit
            if len(self.levels) and trial.is_comparable:
                entropy = min(reading.entropy, n_own * math.log(len(self.levels))) * (1 + 1e-9)
                low, nats, high = (min(value, entropy) for value in (low, nats, high))
            own = [note for note in estimate.notes if note.kind not in ("model-bound", "gap", "optimism")]
            own += [_REACH_NOTE] * (self.is_text and missed > _NOTABLE_SHARE * nats + noise)
            own += [_MISFIT_NOTE] * bool(max(missed, pull.max()) > _GRAVE_SHARE * abs(nats) + 2 * noise + _LEAST_NATS)
            own += [_HIDDEN_NOTE] * (estimate.n_samples < len(question.asked) and hidden > nats)
            limited = replace(
                estimate,
                nats=nats,
                stderr=(high - low) / (2 * Z_95),
                notes=(),
                reliable=True,
                _skew=(high + low - 2 * nats) / (high - low or 1),
            )
            estimates.append(limited._noting(*own, *notes))
        return estimates


def _asked(trial: Trial, question: Question, fitter: Fitter, others: Samples | None, rough_share: float) -> Trial:
    """With its readings of another question."""
    if not rough_share:
        scored = replace(fitter, samples=others).split(trial.name, trial.effort) if others else None
        return replace(trial, readings=read(trial.model, question, fitter.split(trial.name, trial.effort), scored))
    effort = rough_share * trial.effort
    split = fitter.split(trial.name, effort)
    split = replace(split, most_scored=min(_ROUGH_ROWS, split.most_scored))
    model = replace(trial.model, blank=fitter.blank(trial.name, effort).blank)
    return replace(trial, readings=read(model, question, split, share=rough_share))


def _is_exact(trial: Trial) -> bool:
    """An old checkpoint's model may be no candidate now, and its readings stand as they are."""
    return trial.name not in CANDIDATES or CANDIDATES[trial.name].is_exact


def _overfit(estimate: Estimate) -> float:
    """What the midpoint is too high by. A network that is stopped early gains more on its training rows than it loses
    on others, so the wider that gap, the nearer the truth lies to the held-out reading. A value near 0 stays as it is.
    """
    gap = max(estimate.details.get("training_nats", 0) - estimate.details.get("held_out_nats", 0), 0)
    return min(gap / 2 * gap**2 / (gap**2 + estimate.nats**2 / 4 + 1e-300), _MOST_OVERFIT * max(estimate.nats, 0))


def _pull(rival: Trial, best: Trial) -> Floats:
    """How far a rival's reading lies from the best one's, discounted by how much worse it predicts."""
    behind = max(rival.nll - best.nll, 0) / (_RIVAL_REACH * max(best.nats.max(), 0.1))
    return (rival.nats - best.nats) * (0.0 if rival.has_failed else math.exp(-behind))
