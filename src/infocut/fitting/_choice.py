"""The model that was chosen, and its answers, with limits that allow for what it still misses.

An estimate is I + KL(A) + KL(B) - KL(AB), where each KL is the model's excess NLL. The last is the largest, so a model
that is still learning reads low, and no sample can show by how much. Three things hint at it: how the first answers
rose as the likelihood did, what other good models read, and what the same model misses of a twin whose MI is known.
All three are measured on the first question, and later ones take them as shares of their own values.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.data import Array, Floats, Samples, head
from infocut.fitting._question import Question
from infocut.fitting._reading import Reading, notes_on_samples, read
from infocut.fitting._trial import FitSettings, Fitter, Trial
from infocut.runtime import Z_95, Estimate, InputError, Note, Record, failure, remark, warning

# Tuned on twins of MNIST and CIFAR-10 with seeds of their own (benchmark twins reports on other seeds). What is still
# to come is taken to be at most this many times the last rise.
_MOST_RISES = 2.5
# A rival's reading counts less by e for each this share of the largest MI by which its NLL trails.
_RIVAL_REACH = 0.1
_NOTABLE_SHARE = 0.1
# A rough answer takes this share of the work, and is read on this many rows of each kind.
_ROUGH_SHARE, _ROUGH_ROWS = 1 / 8, 4096
# Other samples are unlike the first if the mean log-likelihood of so many differs by so many standard errors.
_CHECKED_ROWS, _UNLIKE_ERRORS = 2000, 5
_LOG_NEW_VALUE = math.log(1e-5)
_BOUND_NOTE = remark("model-bound", "No band covers dependence that all the models miss, however long they train.")
_QUICK_NOTE = warning(
    "quick",
    "Quick fits can miss a hidden class or a parity altogether, and the band does not allow for that.",
    'Check with effort="standard".',
    "Check with --effort standard.",
)
_REACH_NOTE = failure(
    "reach",
    "The models of this text are still learning, so the curve shows their reach and not the data's.",
    "infocut.scan_sequence finds the lengths that can be trusted, and takes a language model.",
    "Without --window, the scan finds the lengths that can be trusted, and takes a language model.",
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
    """The `best` model's last trial on the first `question`. `missed` is the share of its reading that it may lack."""

    settings: FitSettings
    question: Question
    best: Trial
    models: tuple[ModelFit, ...]
    # Shape (models, members): how far each one's reading draws the limits.
    pulls: Floats
    missed: float
    # There are none for continuous values.
    levels: Floats
    is_text: bool
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, fitter: Fitter, standings: list[Trial], missed: float, notes: Sequence[Note]) -> "ModelChoice":
        best = standings[0]
        notes = [*notes, *[_QUICK_NOTE] * (fitter.settings.effort == "quick"), _BOUND_NOTE]
        if missed > _NOTABLE_SHARE:
            cause = f"The best model, {best.name}, may have more to learn, so the band reaches {missed:.0%} higher."
            remedies = (f"More samples, or {how}, may narrow it." for how in ('effort="thorough"', "--effort thorough"))
            notes.append(warning("still-learning", cause, *remedies))
        pulls = np.array([_pull(trial, best) for trial in standings])
        models = tuple(map(ModelFit._of, standings))
        return cls(
            fitter.settings,
            fitter.question,
            best,
            models,
            pulls,
            missed,
            fitter.scale.levels,
            fitter.is_running_text,
            tuple(notes),
        )

    @property
    def estimates(self) -> list[Estimate]:
        """The answers to the first question."""
        return self._with_limits(self.question, self.best.readings, self.pulls, self.missed)

    def answer(
        self,
        question: Question,
        samples: Callable[[], Samples],
        others: Samples | None = None,
        *,
        is_rough: bool = False,
    ) -> list[Estimate]:
        """New orders are learnt from `samples`. The answers are read on them too, unless there are `others`."""
        best = self.best
        fitter = Fitter(samples(), self.question, self.settings)
        with threadpool_limits(1):
            model = fitter.model_of(best)
            if is_rough:
                effort = _ROUGH_SHARE * best.effort
                split = fitter.split(best.name, effort)
                split = replace(split, most_scored=min(_ROUGH_ROWS, split.most_scored))
                model = replace(model, blank=fitter.blank(best.name, effort).blank)
                readings = read(model, question, split, share=_ROUGH_SHARE)
            else:
                scored = replace(fitter, samples=others).split(best.name, best.effort) if others else None
                readings = read(model, question, fitter.split(best.name, best.effort), scored)
        total = _total(best)
        pulls = np.outer(self.pulls.sum(axis=1) / total, [abs(each.estimate.nats) for each in readings])
        if others is None:
            return self._with_limits(question, readings, pulls, self.missed)
        # With no training rows among them, they read as low as the held-out ones did.
        missed = self.missed + 2 * Z_95 * sum(each.noise_stderr for each in best.readings) / total
        note = _UNLIKE_NOTE if self._are_unlike(model, head(others, _CHECKED_ROWS).to_array()) else _OTHERS_NOTE
        return [each._noting(note) for each in self._with_limits(question, readings, pulls, missed)]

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

    def _with_limits(
        self, question: Question, readings: Sequence[Reading], pulls: Floats, missed: float
    ) -> list[Estimate]:
        notes = [*self.notes, *notes_on_samples(readings[0].estimate.n_samples, len(question.asked))]
        notes += [] if question.asked.all() else [_APART_NOTE]
        estimates = []
        for reading, pull in zip(readings, pulls.T, strict=True):
            estimate = reading.estimate
            noise = Z_95 * reading.noise_stderr
            below = math.hypot(noise, pull.min())
            above = math.hypot(noise, pull.max(), missed * estimate.nats, Z_95 * reading.binning_stderr)
            own = [
                note for note in estimate.notes if note.kind not in ("few-samples", "model-bound", "gap", "optimism")
            ]
            own += [_REACH_NOTE] * (self.is_text and (missed - _NOTABLE_SHARE) * estimate.nats > noise)
            limited = replace(
                estimate,
                stderr=(below + above) / (2 * Z_95),
                notes=(),
                reliable=True,
                _skew=(above - below) / (above + below or 1),
                _noise=reading.noise_stderr,
            )
            estimates.append(limited._noting(*own, *notes))
        return estimates


def pilot_of(rounds: list[Trial]) -> Trial:
    """A cheap round of a model, to repeat on a twin: the second, unless that is its last."""
    return rounds[1 if len(rounds) > 2 else 0]


def share_missed(rounds: list[Trial], half: Trial | None, twin: Trial | None) -> float:
    """The most that a model may miss, as a share of its last reading. `half` is a fit with half the work."""
    best = rounds[-1]
    total = _total(best)
    missed = _MOST_RISES * _rise(half or rounds[-2:][0], best)
    if twin:
        # A twin that holds more MI than the data counts by the share of it that is missed.
        lacking = (twin.true_nats - twin.nats.sum()) * total / max(twin.true_nats, total)
        missed = max(missed, lacking - _rise(pilot_of(rounds), best))
    return float(missed / total)


def _total(trial: Trial) -> float:
    return sum(max(each.estimate.nats, Z_95 * each.sampling_stderr) for each in trial.readings) + 1e-12


def _rise(before: Trial, after: Trial) -> float:
    """Of the summed answers. A rise without a better likelihood is only noise."""
    return max(float(np.sum(after.nats - before.nats)), 0.0) if after.nll < before.nll else 0.0


def _pull(rival: Trial, best: Trial) -> Floats:
    """How far a rival's reading lies from the best one's, discounted by how much worse it predicts."""
    behind = max(rival.nll - best.nll, 0) / (_RIVAL_REACH * max(best.nats.max(), 0.1))
    return (rival.nats - best.nats) * (0.0 if rival.has_failed else math.exp(-behind))
