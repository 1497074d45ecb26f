"""One model, fitted with one amount of work and asked one question."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from infocut.data import FEW_LEVELS, Bools, Floats, Samples, as_samples, batch_rows, head, long_axes
from infocut.fitting._candidates import CANDIDATES, DataKind
from infocut.fitting._query import ByMarginals, ByOrders
from infocut.fitting._question import Question
from infocut.fitting._reading import Reading, read
from infocut.fitting._split import COPIED_VALUES, HELD_OUT_SHARE, Split, count_copies
from infocut.models import Constraints, Scale, model_classes
from infocut.runtime import Estimate, InputError, PathLike, child_seed, has_kind, load_archive, save_archive

# The work that each model that is still in gets in each round, where 1 is a standard fit.
EFFORTS = {"quick": (1 / 64, 1 / 8), "standard": (1 / 64, 1 / 8, 1.0), "thorough": (1 / 64, 1 / 8, 1.0, 4.0)}
# The held-out rows on which all models are compared: this many values' worth, for each effort.
_COMPARED_VALUES = {"quick": 2**19, "standard": 2**21, "thorough": 2**23}
_LEAST_COMPARED_ROWS, _MOST_COMPARED_ROWS, _LEAST_TRAINED_ROWS = 64, 2**14, 400
_MOST_TWIN_VALUES, _VALUES_FOR_SCALE = 2**25, 2**22


def effort_level(effort: object) -> str:
    if not isinstance(effort, str) or (level := effort.strip().lower()) not in EFFORTS:
        raise InputError(f"effort must be one of {', '.join(EFFORTS)}, not {effort!r}.")
    return level


@dataclass(frozen=True)
class FitSettings:
    effort: str = "standard"
    seed: int = 0
    device: str = "cpu"
    n_jobs: int | None = None
    # For each axis of the grid that is longer than 1, or none.
    periodic: tuple[bool, ...] = ()
    # The names to choose among, or none for all.
    models: tuple[str, ...] = ()
    # The features that are known to have no order.
    is_label: Bools | None = None


@dataclass(frozen=True)
class Trial:
    """One model after one round. Without its `model`, it can be fitted again to the same weights."""

    _suffix: ClassVar[str] = ".npz"
    name: str
    effort: float
    readings: tuple[Reading, ...]
    # Its likelihood is on the same values as the other models'.
    is_comparable: bool = True
    model: Any = None
    # On a twin, the sum of the true values, and the true NLL.
    true_nats: float = 0.0
    true_nll: float = 0.0

    @classmethod
    def of(
        cls, name: str, model: ByMarginals | ByOrders, split: Split, question: Question, effort: float = 1
    ) -> "Trial":
        fitted = model.fit(split, question)
        return cls(name, effort, read(fitted, question, split), model=fitted)

    @property
    def nll(self) -> float:
        return self.readings[0].nll

    @property
    def estimates(self) -> list[Estimate]:
        return [replace(each.estimate, _model=self.name) for each in self.readings]

    @property
    def nats(self) -> Floats:
        return np.array([each.estimate.nats for each in self.readings])

    @property
    def has_failed(self) -> bool:
        return any(has_kind(each.estimate.notes, "negative") for each in self.readings)

    def without_rows(self) -> "Trial":
        """As a file may hold it."""
        return replace(self, model=None) if CANDIDATES[self.name].holds_rows else self

    def save(self, path: PathLike) -> None:
        save_archive(path, self.without_rows())

    @classmethod
    def _load(cls, path: Path) -> "Trial":
        return load_archive(path, cls, trial_classes())


def trial_classes() -> list[type]:
    return [Trial, Reading, Estimate, ByMarginals, ByOrders, *model_classes()]


def ranked(trials: list[Trial]) -> list[Trial]:
    """By held-out likelihood, except that a model that reads clearly below 0 comes last."""
    return sorted(trials, key=lambda trial: (trial.has_failed, trial.nll))


@dataclass(frozen=True)
class Fitter:
    """It holds the data, so that a task is only a name and an effort."""

    samples: Samples
    question: Question
    settings: FitSettings

    @property
    def n_features(self) -> int:
        return math.prod(self.samples.shape)

    @cached_property
    def data(self) -> DataKind:
        samples = self.samples
        is_label = self.settings.is_label
        are_labels = samples._is_text or (is_label is not None and bool(is_label.all()))
        scale = Scale.of(head(samples, 64 + _VALUES_FOR_SCALE // self.n_features).to_array(), are_labels or None)
        has_many = len(scale.levels) > FEW_LEVELS or samples._is_text
        is_line = len(long_axes(samples.shape)) == 1 and not samples._has_channels and is_label is None
        wraps = iter(self.settings.periodic)
        return DataKind(
            scale,
            samples.shape,
            labels=not scale.is_ordered if has_many else None,
            is_label=is_label,
            periodic=[length > 1 and next(wraps, False) for length in samples.shape],
            # Labels that are so many can only be tokens.
            is_text=is_line and has_many and not scale.is_ordered,
            constraints=Constraints.find(Split(samples, self.settings.seed).training(is_copied=False)),
        )

    def trial(self, name: str, effort: float) -> Trial:
        effort = min(effort, CANDIDATES[name].most_effort)
        trial = Trial.of(name, self.blank(name, effort), self.split(name, effort), self.question, effort)
        can = trial.model.abilities
        return replace(
            trial, is_comparable=can.gives_probabilities if len(self.data.scale.levels) else can.gives_densities
        )

    def model_of(self, trial: Trial) -> Any:
        return trial.model or self.blank(trial.name, trial.effort).fit(
            self.split(trial.name, trial.effort), self.question
        )

    def on_twin(self, source: Trial, name: str, effort: float) -> Trial:
        """A trial on draws from a model with exact marginals, whose MI is therefore known."""
        model = self.model_of(source)
        # The twin has no symmetries, so it gets fresh draws in place of copies.
        n_copies = count_copies(self.samples, len(self.samples), COPIED_VALUES / self.n_features)
        n_drawn = min(n_copies * len(self.samples), _MOST_TWIN_VALUES // self.n_features)
        counts = np.diff(np.r_[0 : n_drawn : 4 * batch_rows(self.samples.shape), n_drawn])
        dtype = next(self.samples.batches()).dtype if len(self.data.scale.levels) else np.float32
        draws = [model.sample(n, child_seed(self.settings.seed, 5, i)).astype(dtype) for i, n in enumerate(counts)]
        twin = replace(self, samples=replace(as_samples(np.concatenate(draws)), _is_text=self.samples._is_text))
        truth = read(model, self.question, twin.split(name, effort))
        true_nats = sum(each.estimate.nats for each in truth)
        return replace(twin.trial(name, effort), model=None, true_nats=true_nats, true_nll=truth[0].nll)

    def blank(self, name: str, effort: float) -> ByMarginals | ByOrders:
        return CANDIDATES[name].build(self.data, effort, self.settings.device)

    def split(self, name: str, effort: float) -> Split:
        """Earlier rounds get fewer samples, so that the rounds show what more of them would bring."""
        candidate = CANDIDATES[name]
        last = min(EFFORTS[self.settings.effort][-1], candidate.most_effort)
        most_trained = candidate.trained_values(effort) / self.n_features
        n_training = math.ceil((1 - HELD_OUT_SHARE) * len(self.samples))
        n_trained = min(n_training * (effort / min(last, 1)) ** (1 / 3), most_trained)
        n_scored = candidate.scored_values * min(effort, 1) / self.n_features if effort == last else 0
        return Split(
            self.samples,
            self.settings.seed,
            most_trained=max(n_trained, _LEAST_TRAINED_ROWS),
            most_scored=max(n_scored, self._n_compared),
            most_compared=self._n_compared,
            most_copied=min(COPIED_VALUES * min(effort, 1) ** (1 / 3) / self.n_features, most_trained),
        )

    @property
    def _n_compared(self) -> int:
        n_rows = _COMPARED_VALUES[self.settings.effort] // self.n_features
        return min(max(n_rows, _LEAST_COMPARED_ROWS), _MOST_COMPARED_ROWS)
