"""How `estimator="auto"` chooses. Its candidates fail by reading low, so one that clearly finds more wins."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np

from infocut.core.estimate import Estimate
from infocut.core.observations import Observations
from infocut.core.variables import joint_codes
from infocut.estimators import KSG, Counts, Gaussian, Histogram, Mixture
from infocut.estimators._base import BuiltIn
from infocut.estimators._neighbours.ksg import too_many_dimensions

# Beyond this, neighbour searches in three or more dimensions take far longer than the mixture that they would check.
_MOST_SAMPLES_TO_CHECK = 30_000
_MOST_DIMENSIONS_WITHOUT_MODEL = 4


class Auto(BuiltIn):
    _name: ClassVar[str] = "auto"
    _takes_weights: ClassVar[bool] = True

    def _least_samples(self, found: Observations) -> int:
        if found.is_discrete:
            return 2
        return 10 if found.n_continuous <= _MOST_DIMENSIONS_WITHOUT_MODEL else Gaussian()._least_samples(found)

    def _result_for_constant(self, found: Observations) -> Estimate:
        return Counts()._result_for_constant(found)

    def _measure(self, found: Observations, seed: int) -> Estimate:
        if found.weights is not None:
            return (Counts(bias_correction=True) if found.is_discrete else Histogram())._measure(found, seed)
        can_fit = len(found) >= Mixture()._least_samples(found)
        if found.n_continuous <= 1 or (found.n_continuous == 2 and found.z.is_discrete.all()):
            direct = Counts(bias_correction=True)._measure(found, seed) if found.is_discrete else _local(found, seed)
            if direct.reliable or not can_fit or found.x.n_columns + found.y.n_columns == 2:
                return direct
            # Many discrete columns leave every sample alone in its cell, and only a model can pool them.
            fitted = _with_model_caveat(_fitted(found, seed), found)
            return fitted if _exceeds(fitted, direct, 2) else direct
        if not can_fit:
            if found.n_continuous <= _MOST_DIMENSIONS_WITHOUT_MODEL:
                return _local(found, seed)
            return _with_model_caveat(Gaussian(copula=True)._measure(found, seed), found)

        fitted = _fitted(found, seed)
        if too_many_dimensions(len(found), found.n_continuous):
            return _with_model_caveat(fitted, found)
        if len(found) > _MOST_SAMPLES_TO_CHECK:
            return fitted
        local = _local(found, seed)
        margin = (local.stderr or 0) * (1 if _is_intricate(fitted) else 2.5)
        if local.nats <= fitted.nats + margin:
            return fitted
        note = f"A fitted model finds only {fitted.nats:.3g} nats, so the dependence is intricate and may be greater."
        return replace(local, notes=(*local.notes, note)) if local.nats > 2 * margin else local


def _exceeds(estimate: Estimate, other: Estimate, n_errors: float) -> bool:
    return estimate.nats > other.nats + n_errors * math.hypot(estimate.stderr or 0, other.stderr or 0)


def _is_intricate(fitted: Estimate) -> bool:
    return fitted.details.get("n_components", 1) > 1


def neighbour_count(n_samples: float) -> int:
    """More neighbours mean less noise, until samples are too few for them or so many that only bias matters."""
    return 3 if n_samples > 30_000 else int(np.clip(n_samples / 12, 1, 6))


def _local(found: Observations, seed: int) -> Estimate:
    """Nearest neighbours, or counts where whole numbers turn out to hold more as labels."""
    z = found.z
    strata = joint_codes([z.ranks[j] for j in np.flatnonzero(z.is_discrete)], len(found))
    stratum = np.sum(np.bincount(strata) ** 2.0) / len(found)
    neighbours = KSG(k=neighbour_count(stratum), ranks=True)
    estimate = neighbours._review(neighbours._measure(found, seed), found, seed)
    repeats = all((variable.n_distinct <= len(found) / 2).all() for variable in found.variables)
    if not repeats or any((variable.values % 1).any() for variable in found.variables):
        return estimate
    as_labels = Counts(bias_correction=True)._measure(found, seed)
    if not _exceeds(as_labels, estimate, 3):
        return estimate
    note = (
        f"The whole numbers were taken as ordered. As labels they share {as_labels.nats:.3g} nats: if they are "
        "categories, pass discrete=True."
    )
    return as_labels if as_labels.reliable else replace(estimate, notes=(*estimate.notes, note))


def _fitted(found: Observations, seed: int) -> Estimate:
    fitted = Mixture()._measure(found, seed)
    # The mixture spreads ties and models labels, where a copula can do neither.
    is_untied = all(
        ((v.n_distinct >= len(found) / 2) & ~v.is_discrete | (v.n_distinct == 1)).all() for v in found.variables
    )
    if is_untied and fitted.details == {"n_components": 1, "tail_weight": 0}:
        # The same model, with its bias known exactly and no samples held out.
        return Gaussian(copula=True)._measure(found, seed)
    return fitted


def _with_model_caveat(fitted: Estimate, found: Observations) -> Estimate:
    n_columns = sum(variable.n_columns for variable in found.variables)
    note = f"In {n_columns} dimensions, only what a fitted model can follow is found. "
    if not found.is_conditional:
        note += "The true MI may be higher by more than the standard error."
        return replace(fitted, notes=(*fitted.notes, note))
    note += "The true MI may be higher, or lower: an effect of what is given that the model misses looks like MI."
    return replace(fitted, notes=(*fitted.notes, note), reliable=fitted.reliable and not _is_intricate(fitted))
