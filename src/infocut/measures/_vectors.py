"""Two vectors of many columns, by the fit that a scan makes."""

from dataclasses import replace

import numpy as np

from infocut.data import Observations
from infocut.estimators import Gaussian, as_question
from infocut.runtime import MAX_FEATURES, Checkpoint, Estimate, child_seed, has_kind

# Fewer columns on a side, or on both, are better left to neighbours, counts or a predictor.
_LEAST_SIDE, _LEAST_COLUMNS = 4, 13
# Under this many, a fit's values would not be trusted.
_LEAST_ROWS = 1000
# Past this, the test of normality would take longer than a fit.
_MOST_TESTED_COLUMNS = 4096


def suits_a_density(observed: Observations, seed: int) -> bool:
    """Whether both sides have many columns, neither only marks a class, and together they are not Gaussian."""
    sides = observed.x, observed.y
    widths = [side.n_columns for side in sides]
    if min(widths) < _LEAST_SIDE or sum(widths) < _LEAST_COLUMNS or observed.n_columns > MAX_FEATURES:
        return False
    is_one_hot = any((np.count_nonzero(side.values, axis=1) <= 1).all() for side in sides)
    if is_one_hot or len(observed) < max(_LEAST_ROWS, observed.n_columns + 2):
        return False
    if observed.n_columns > _MOST_TESTED_COLUMNS or any(each.is_discrete.any() for each in observed.variables):
        return True
    return has_kind(Gaussian(copula=True)._measure(observed, seed).notes, "not-gaussian")


def by_density(observed: Observations, seed: int, effort: str) -> Estimate:
    from infocut.estimators.best_fit import best_fit
    from infocut.fitting import FitSettings, Fitter

    samples, question, is_label = as_question(observed.in_canonical_order(seed))
    settings = FitSettings(effort, child_seed(seed, 0), is_label=is_label)
    (estimate,) = best_fit(Fitter(samples, question, settings), Checkpoint(None, {}), "").estimates
    # Their remedies name arguments that only a scan has.
    notes = [
        note.changed(remedy="", command_line_remedy="") if "effort" in note.remedy else note for note in estimate.notes
    ]
    return replace(estimate, notes=tuple(notes))
