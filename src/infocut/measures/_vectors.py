"""Two vectors of many columns: by a Gaussian where that is sound, or by the fit that a scan makes."""

from dataclasses import replace

import numpy as np
import scipy

from infocut.data import Observations, Variable
from infocut.estimators import Gaussian, as_question
from infocut.numerics.smoothing import mid_ranks, standardised
from infocut.runtime import MAX_FEATURES, Checkpoint, Estimate, child_seed, has_kind

# Fewer columns on a side, or on both, are better left to neighbours, counts or a predictor.
_LEAST_SIDE, _LEAST_COLUMNS = 4, 13
# Under this many, a fit's values would not be trusted.
_LEAST_ROWS = 1000
_MOST_GAUSSIAN_COLUMNS, _ROWS_COMPARED = 8192, 1500
# A Gaussian's is 0. Classes or a curved surface raise it to 0.1 or more.
_MOST_SKEW = 0.03


def suits_a_density(observed: Observations) -> bool:
    """Whether both sides have many columns, and neither only marks a class."""
    sides = observed.x, observed.y
    widths = [side.n_columns for side in sides]
    if min(widths) < _LEAST_SIDE or sum(widths) < _LEAST_COLUMNS or observed.n_columns > MAX_FEATURES:
        return False
    is_one_hot = any((np.count_nonzero(side.values, axis=1) <= 1).all() for side in sides)
    return not is_one_hot and len(observed) >= max(_LEAST_ROWS, observed.n_columns + 2)


def by_gaussian(observed: Observations, seed: int) -> Estimate | None:
    """A Gaussian's value, if the values or else their ranks look like one. On others it can be far too high."""
    for copula in (False, True) if _suits_a_gaussian(observed) else ():
        estimate = Gaussian(copula=copula)._measure(observed, seed)
        if estimate.reliable and not has_kind(estimate.notes, "not-gaussian"):
            return estimate if _skew_of_products(observed) < _MOST_SKEW else None
    return None


def by_directions(observed: Observations, seed: int) -> Estimate | None:
    """The same once each side's lengths are drawn afresh, which can only lose MI.

    That makes Gaussians again of embeddings that were scaled to one length, or that vary in contrast.
    """
    if not _suits_a_gaussian(observed):
        return None
    ordered, generator = observed.in_canonical_order(seed), np.random.default_rng(seed)
    x, y = (_with_new_lengths(side, generator) for side in (ordered.x, ordered.y))
    return by_gaussian(replace(ordered, x=x, y=y), seed)


def _suits_a_gaussian(observed: Observations) -> bool:
    if observed.groups is not None or not observed.n_columns + 2 <= min(len(observed), _MOST_GAUSSIAN_COLUMNS):
        return False
    return not any((side.is_discrete & (side.n_distinct > 1)).any() for side in (observed.x, observed.y))


def _with_new_lengths(side: Variable, generator: np.random.Generator) -> Variable:
    if side.n_columns < _LEAST_SIDE:
        return side
    values = standardised(side.values)
    squares = np.einsum("ij,ij->i", values, values)
    # The gamma curve with the mean and variance of a Gaussian's squared length.
    scale = 2 * np.sum((values.T @ values / len(values)) ** 2) / squares.mean()
    drawn = generator.gamma(squares.mean() / scale, scale, len(values))
    return replace(side, values=values * np.sqrt(drawn / np.maximum(squares, 1e-12))[:, None])


def _skew_of_products(observed: Observations) -> float:
    """Of two different rows' whitened normal scores (Mardia, 1970). Many classes can leave every margin bell-shaped."""
    ranks = [side.ranks[j] for side in (observed.x, observed.y) for j in side.informative_columns()]
    scores = scipy.special.ndtri(np.array(list(map(mid_ranks, ranks)), np.float32))
    covariance = (scores @ scores.T).astype(np.float64) + 1e-5 * len(observed) * np.eye(len(scores))
    rows = scores[:, np.argsort(scores.sum(axis=0))[:: 1 + len(observed) // _ROWS_COMPARED]]
    products = (rows.T @ np.linalg.solve(covariance, rows))[np.triu_indices(rows.shape[1], 1)]
    return float(np.mean(standardised(products[:, None]) ** 3)) - 20 / rows.shape[1]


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
