"""One model, fitted with one amount of work and read across the cuts."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut.cuts import Cuts, feature_masks
from infocut.data import FEW_LEVELS, Floats, Samples, as_samples, batch_rows
from infocut.estimators import COPIED_VALUES, HELD_OUT_SHARE, Holdout, count_copies, pointwise_information
from infocut.models import Scale
from infocut.runtime import Estimate, InputError, Result, child_seed, has_kind
from infocut.scaling._contenders import CONTENDERS, Brief

# The work that each model still in the race gets in each round, where 1 is a standard fit.
EFFORTS = {"quick": (1 / 64, 1 / 8), "standard": (1 / 64, 1 / 8, 1.0), "thorough": (1 / 64, 1 / 8, 1.0, 4.0)}
# The held-out rows on which all models are compared: this many values' worth, for each effort.
_COMPARED_VALUES = {"quick": 2**19, "standard": 2**21, "thorough": 2**23}
_LEAST_COMPARED_ROWS, _MOST_COMPARED_ROWS, _LEAST_TRAINED_ROWS = 64, 2**14, 400
_MOST_TWIN_VALUES = 2**25


def effort_level(effort: object) -> str:
    if not isinstance(effort, str) or (level := effort.strip().lower()) not in EFFORTS:
        raise InputError(f"effort must be one of {', '.join(EFFORTS)}, not {effort!r}.")
    return level


@dataclass(frozen=True, eq=False, kw_only=True)
class Heat(Result):
    """One model after one round."""

    name: str
    effort: float
    estimates: tuple[Estimate, ...]
    # Its likelihood is on the same values as the other models'.
    is_comparable: bool = True

    @property
    def nll(self) -> float:
        return self.estimates[0].details["held_out_nll"]

    @property
    def nats(self) -> Floats:
        return np.array([each.nats for each in self.estimates])

    @property
    def has_failed(self) -> bool:
        return any(has_kind(each.notes, "negative") for each in self.estimates)

    @property
    def has_marginals(self) -> bool:
        return self.estimates[0].estimator == "marginals"

    def detail(self, name: str) -> Floats:
        return np.array([each.details.get(name, 0.0) for each in self.estimates])


@dataclass(frozen=True)
class HeatRunner:
    """It holds the data, so that a task is only a name. `level` is the scan's effort, and `effort` this fit's."""

    samples: Samples
    scale: Scale
    cuts: Cuts
    level: str
    effort: float
    seed: int
    device: str

    def run(self, name: str, twin_of: str | None) -> Heat:
        """On a twin, drawn from the model named `twin_of`, the details also have the twin's ``exact_nats``."""
        if twin_of is None:
            return self._fit(name)[0]
        model = self._fit(twin_of)[1]
        n_features = math.prod(self.samples.shape)
        # The twin has no symmetries, so it gets fresh draws in place of copies.
        n_copies = count_copies(self.samples, len(self.samples), COPIED_VALUES / n_features)
        n_drawn = min(n_copies * len(self.samples), _MOST_TWIN_VALUES // n_features)
        counts = np.diff(np.r_[0 : n_drawn : 4 * batch_rows(self.samples.shape), n_drawn])
        dtype = next(self.samples.batches()).dtype if len(self.scale.levels) else np.float32
        twin = np.concatenate(
            [model.sample(n, rng=child_seed(self.seed, 5, i)).astype(dtype) for i, n in enumerate(counts)]
        )
        masks = feature_masks(self.cuts, self.samples.shape)
        truth = pointwise_information(model, twin[: 2 * int(self._n_compared)], masks, np.zeros(masks.shape[1], bool))[
            0
        ]
        heat = replace(self, samples=replace(as_samples(twin), _is_text=self.samples._is_text))._fit(name)[0]
        pairs = zip(heat.estimates, truth.mean(axis=1).tolist(), strict=True)
        return replace(
            heat, estimates=tuple(replace(e, details={**e.details, "exact_nats": nats}) for e, nats in pairs)
        )

    @property
    def _n_compared(self) -> float:
        n_rows = _COMPARED_VALUES[self.level] // math.prod(self.samples.shape)
        return min(max(n_rows, _LEAST_COMPARED_ROWS), _MOST_COMPARED_ROWS)

    def _fit(self, name: str) -> tuple[Heat, Any]:
        contender, n_features, scale = CONTENDERS[name], math.prod(self.samples.shape), self.scale
        effort, last = (min(each, contender.most_effort) for each in (self.effort, EFFORTS[self.level][-1]))
        n_scored = contender.scored_values * min(effort, 1) / n_features if effort == last else 0
        # Earlier rounds also get fewer samples, so that the rounds show what more of them would bring.
        n_training = math.ceil((1 - HELD_OUT_SHARE) * len(self.samples))
        n_trained = min(n_training * (effort / min(last, 1)) ** (1 / 3), contender.trained_values(effort) / n_features)
        n_trained = min(max(n_trained, _LEAST_TRAINED_ROWS), n_training)
        n_copied = min(COPIED_VALUES * min(effort, 1) ** (1 / 3), contender.trained_values(effort)) / n_features
        n_scored = max(n_scored, self._n_compared)
        holdout = Holdout(self.samples, self.seed, n_trained, n_scored, self._n_compared, n_copied)
        labels = not scale.is_ordered if len(scale.levels) > FEW_LEVELS or self.samples._is_text else None
        wraps = iter(flag for flag, length in zip(self.cuts.periodic, self.cuts.shape, strict=False) if length > 1)
        periodic = [length > 1 and next(wraps, False) for length in self.samples.shape]
        estimates = contender.build(Brief(effort, labels, periodic, self.device))._read_cuts(holdout, self.cuts)
        is_comparable = getattr(holdout.model, "_is_probability" if len(scale.levels) else "_is_density", True)
        return Heat(name=name, effort=effort, estimates=estimates, is_comparable=is_comparable), holdout.model
