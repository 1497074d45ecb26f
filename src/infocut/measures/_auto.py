"""How `estimator="auto"` chooses. Its candidates fail by reading low, so one that clearly finds more wins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from infocut.data import IF_CATEGORIES, Ints, Observations, joint_codes, untied
from infocut.estimators import (
    KSG,
    BuiltIn,
    Capabilities,
    Counts,
    Gaussian,
    Histogram,
    Mixture,
    Predictor,
    StretchedKSG,
    is_label,
    too_many_dimensions,
)
from infocut.measures._residuals import without_condition
from infocut.measures._vectors import by_density, by_directions, by_gaussian, suits_a_density
from infocut.runtime import Estimate, failure, remark, warning

# Tuned on the tasks of Czyz et al. (2023) (benchmark tasks).
# Beyond this, neighbour searches in three or more dimensions take far longer than the mixture that they would check.
_MOST_SAMPLES_TO_CHECK = 30_000
_MOST_DIMENSIONS_WITHOUT_MODEL = 4
# Against a label, a mixture of more columns than this finds less than a predictor, and takes longer.
_MOST_COLUMNS_TO_MODEL = 100
_STRETCHES = (4, 16, 64, 256)
_DETERMINED_NOTE = remark("determined", "What is given leaves nothing of x, or of y, to explain.")


@dataclass(frozen=True)
class Auto(BuiltIn):
    # The name of an earlier choice to keep to.
    choice: str | None = None
    # Whether there is time to fit a density, as there is not for each resample of a test.
    may_fit: bool = False
    _name: ClassVar[str] = "auto"
    capabilities: ClassVar[Capabilities] = Capabilities(weights=True)

    def _least_samples(self, observed: Observations) -> int:
        if is_wide(observed):
            return min(Gaussian()._least_samples(observed), 100)
        if observed.is_discrete:
            return 2
        return 10 if observed.n_continuous <= _MOST_DIMENSIONS_WITHOUT_MODEL else Gaussian()._least_samples(observed)

    def _result_for_constant(self, observed: Observations) -> Estimate:
        return Counts()._result_for_constant(observed)

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        if observed.weights is not None:
            return (Counts(bias_correction=True) if observed.is_discrete else Histogram())._measure(observed, seed)
        may_fit = self.may_fit and suits_a_density(observed)
        gaussian = by_gaussian(observed, seed) if may_fit or is_wide(observed) else None
        if gaussian and is_wide(observed):
            return _beside_predictor(gaussian, observed, seed, is_exact=True)
        if is_wide(observed) or (may_fit and not gaussian):
            found = (_by_density if may_fit else _by_predictor)(observed, seed)
            gaussian = by_directions(observed, seed)
            return _with_model_caveat(gaussian, observed) if gaussian and _exceeds(gaussian, found, 1) else found
        observed = without_condition(observed, seed)
        if observed.x.is_constant or observed.y.is_constant:
            return self._result_for_constant(observed)._noting(_DETERMINED_NOTE)
        return _within_entropy(_CHOICES.get(self.choice or "", _chosen)(observed, seed), observed)


def is_wide(observed: Observations) -> bool:
    """Whether x and y are past a model of them both, at least when one is a label."""
    return observed.x.n_columns + observed.y.n_columns > min(_MOST_COLUMNS_TO_MODEL, max(20, len(observed) / 4))


def _by_predictor(observed: Observations, seed: int) -> Estimate:
    """Beside a mixture, where there are rows enough for one and no label."""
    has_label = is_label(observed.x) or is_label(observed.y)
    if has_label or observed.groups is not None or not len(observed) / 2 > observed.n_columns <= 2000:
        return Predictor()._measure(observed, seed)
    return _chosen(observed, seed)


def _by_density(observed: Observations, seed: int) -> Estimate:
    """The fit's value, unless a predictor's lower bound is above it, or it does not stand clear of 0.

    Where the predictor finds nothing, the fit gets less work, and none if the vectors are wide. Labels always get the
    whole fit, since no predictor sees their parities.
    """
    if observed.is_conditional:
        return by_density(observed, seed, "standard")
    bound = Predictor()._measure(observed, seed)
    is_promising = observed.is_discrete or bound.nats > 3 * (bound.stderr or 0)
    if not is_promising and is_wide(observed):
        return bound
    fitted = by_density(observed, seed, "standard" if is_promising else "quick")
    return fitted if fitted.reliable and fitted.nats >= (bound.low or 0) and (fitted.low or 0) > 0 else bound


def _chosen(observed: Observations, seed: int) -> Estimate:
    can_fit = len(observed) >= Mixture()._least_samples(observed)
    if observed.n_continuous <= 1 or (observed.n_continuous == 2 and observed.z.is_discrete.all()):
        direct = (
            Counts(bias_correction=True)._measure(observed, seed) if observed.is_discrete else _local(observed, seed)
        )
        if direct.reliable or not can_fit or observed.x.n_columns + observed.y.n_columns == 2:
            return direct
        # Many discrete columns leave every sample alone in its cell, and only a model can pool them.
        fitted = _beside_predictor(_fitted(observed, seed), observed, seed)
        return fitted if _exceeds(fitted, direct, 2) else direct
    if not can_fit:
        if observed.n_continuous <= _MOST_DIMENSIONS_WITHOUT_MODEL:
            return _local(observed, seed)
        return _beside_predictor(Gaussian(copula=True)._measure(observed, seed), observed, seed)

    fitted = _fitted(observed, seed)
    if too_many_dimensions(len(observed), observed.n_continuous):
        return _beside_predictor(fitted, observed, seed)
    if len(observed) > _MOST_SAMPLES_TO_CHECK and fitted.reliable:
        return fitted
    local = _local(observed, seed)
    margin = (local.stderr or 0) * (1 if _is_intricate(fitted) else 2.5)
    if local.nats <= fitted.nats + margin:
        return fitted if fitted.reliable else local
    cause = f"A fitted model finds only {fitted.nats:.3g} nats, so the dependence is intricate and may be greater."
    return local._noting(warning("intricate", cause)) if local.nats > 2 * margin else local


def _beside_predictor(fitted: Estimate, observed: Observations, seed: int, *, is_exact: bool = False) -> Estimate:
    """A model's value stands if it is above the predictor's bound, and either about as precise or clearly higher.

    That of a model which `is_exact`, as far as its tests show, stands unless the bound is clearly higher.
    """
    if len(observed) < Predictor()._least_samples(observed) or (observed.is_conditional and fitted.reliable):
        return _with_model_caveat(fitted, observed)
    bound = Predictor()._measure(observed, seed)
    is_precise = (fitted.stderr or 0) < 0.02 + 2 * (bound.stderr or 0)
    is_higher = fitted.nats >= bound.nats and (is_precise or _exceeds(fitted, bound, 3))
    if fitted.reliable and (is_higher or (is_exact and not _exceeds(bound, fitted, 2))):
        return replace(_with_model_caveat(fitted, observed), details={**fitted.details, "bound_nats": bound.nats})
    return _with_model_caveat(bound, observed) if observed.is_conditional else bound


def _within_entropy(estimate: Estimate, observed: Observations) -> Estimate:
    """No vector says more of a label than there is to say."""
    for label, other in ((observed.x, observed.y), (observed.y, observed.x)):
        if other.n_columns > 1 and is_label(label):
            shares = np.bincount(label.codes()) / len(observed)
            estimate = replace(estimate, nats=min(estimate.nats, float(-shares @ np.log(shares))))
    return estimate


def _exceeds(estimate: Estimate, other: Estimate, n_errors: float) -> bool:
    return estimate.nats > other.nats + n_errors * math.hypot(estimate.stderr or 0, other.stderr or 0)


def _is_intricate(fitted: Estimate) -> bool:
    return fitted._model == "mixture"


def neighbour_count(n_samples: float) -> int:
    """More neighbours mean less noise, until samples are too few for them or so many that only bias matters."""
    return 3 if n_samples > 30_000 else int(min(max(n_samples / 12, 1), 6))


def _neighbours(observed: Observations, seed: int) -> Estimate:
    z = observed.z
    strata = joint_codes([z.ranks[j] for j in np.flatnonzero(z.is_discrete)], len(observed))
    stratum = np.sum(np.bincount(strata) ** 2.0) / len(observed)
    neighbours = KSG(k=neighbour_count(stratum), ranks=True)
    return neighbours._review(neighbours._measure(observed, seed), observed, seed)


def _local(observed: Observations, seed: int) -> Estimate:
    """Nearest neighbours, or counts where values that recur turn out to hold more as labels."""
    estimate = _neighbours(observed, seed)
    if observed.n_columns == 2 and all((v.n_distinct > 0.9 * len(observed)).all() for v in (observed.x, observed.y)):
        return _resolved(estimate, observed, seed)
    if any((variable.n_distinct > len(observed) / 2).any() for variable in observed.variables):
        return estimate
    as_labels = Counts(bias_correction=True)._measure(observed, seed)
    # A value that occurs once, as beside a point mass, is no label. Counts would credit it with up to ln n.
    n_single = max(np.count_nonzero(np.bincount(own.codes()) == 1) for own in (observed.x, observed.y))
    assured = replace(as_labels, nats=as_labels.nats - n_single / len(observed) * math.log(len(observed)))
    # Copied rows that could not be picked out would add as much again as chance gives, and under ln 2.
    if not _exceeds(assured, estimate, 3) or as_labels.nats < min(2 * as_labels.details["chance_nats"], math.log(2)):
        return estimate
    # A column with a few rows to each value is a measurement, whatever its sparse table says.
    if as_labels.reliable or any((variable.n_distinct > len(observed) / 10).any() for variable in observed.variables):
        return as_labels if as_labels.reliable else estimate
    cause = f"The numbers were taken as ordered. As labels they share {as_labels.nats:.3g} nats."
    return estimate._noting(warning("maybe-labels", cause, *IF_CATEGORIES))


def swinging_side(mean_steps: Sequence[float], n_samples: int, nats: float) -> int:
    """1 if y swings with x more finely than `nats` of MI would allow, -1 if x does with y, and otherwise 0.

    The steps are those of y's rank between neighbours in x, and the reverse. Each gives Chatterjee's coefficient
    (JASA 116, 2009, 2021), and that the correlation of a Gaussian. Near copies of rows would raise both.
    """
    forward, backward = (1 - 3 * step / n_samples for step in mean_steps)
    clear = max(forward, backward) - 4 * math.sqrt(0.4 / n_samples)
    squared = 2 * math.sin(math.pi / 3 * (clear + 0.5)) - 1
    if clear < 1.5 * min(forward, backward) or squared <= 0 or -math.log1p(-squared) / 2 < 1.1 * nats:
        return 0
    return 1 if forward > backward else -1


def _resolved(estimate: Estimate, observed: Observations, seed: int) -> Estimate:
    """Square neighbourhoods blur a y that swings many times as x rises. Narrow ones do not."""
    x, y = observed.x.ranks[0], observed.y.ranks[0]
    generator, steps = np.random.default_rng(seed), []
    for first, second in ((x, y), (y, x)):
        in_order: Ints = np.empty_like(first)
        in_order[untied(first, generator)] = second
        steps.append(np.abs(np.diff(in_order)).mean() * len(second) / (second.max() + 1))
    if not (side := swinging_side(steps, len(observed), estimate.nats)):
        return estimate
    narrow = (StretchedKSG(k=2, ranks=True, stretch=each**side)._measure(observed, seed) for each in _STRETCHES)
    if not _exceeds(best := max(narrow, key=lambda each: each.nats), estimate, 3):
        return estimate
    cause = f"The dependence is so fine that plain neighbours find only {estimate.nats:z.2g} nats. It may be greater."
    return best._noting(warning("intricate", cause))


def _fitted(observed: Observations, seed: int) -> Estimate:
    fitted = Mixture()._measure(observed, seed)
    # The mixture spreads ties and models labels, where a copula can do neither.
    is_untied = all(
        ((v.n_distinct >= len(observed) / 2) & ~v.is_discrete | (v.n_distinct == 1)).all() for v in observed.variables
    )
    if is_untied and fitted._model == "gaussian":
        # The same model, with its bias known exactly and no samples held out.
        return Gaussian(copula=True)._measure(observed, seed)
    return fitted


def _with_model_caveat(fitted: Estimate, observed: Observations) -> Estimate:
    cause = f"In {observed.n_columns} dimensions, only what a model can follow is found. The true MI may be higher"
    if not observed.is_conditional:
        return fitted._noting(warning("model-bound", f"{cause}, so take this as a lower bound."))
    cause += ", or lower: an effect of what is given that the model misses looks like MI."
    return fitted._noting((failure if _is_intricate(fitted) else warning)("model-bound", cause))


_CHOICES = {
    "counts": Counts(bias_correction=True)._measure,
    "ksg": _neighbours,
    "mixture": Mixture()._measure,
    "gaussian": Gaussian(copula=True)._measure,
    "predictor": Predictor()._measure,
}
