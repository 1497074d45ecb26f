"""`infocut.entropy`."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy

from infocut.data import Floats, Ints, Observations, joint_codes, observe, screen
from infocut.estimators import KSG, BuiltIn, Counts, Estimator, Gaussian, find_estimator, too_many_dimensions
from infocut.measures._auto import Auto
from infocut.measures._draws import by_groups, by_weights
from infocut.numerics.spaces import embed
from infocut.numerics.tables import as_frequencies
from infocut.runtime import Estimate, InputError, Seed, as_seed, failure, remark, warning


def entropy(
    x: Any,
    *,
    given: Any = None,
    estimator: str | Estimator = "auto",
    discrete: Any = "auto",
    missing: Literal["drop", "raise", "keep"] = "drop",
    weights: Any = None,
    groups: Any = None,
    rng: Seed = 0,
) -> Estimate:
    """Estimate H(x), or H(x | given), from samples.

    H = -mean of ln p(x). Counts have Miller and Madow's correction, and neighbours give psi(n) - psi(k) plus the mean
    log volume of the ball that reaches the k-th one (Kozachenko and Leonenko, 1987).
    For continuous values this is the differential entropy, which depends on their units and may be negative.
    `estimator` is "auto", "counts", "ksg" (Kozachenko and Leonenko's form) or "gaussian", or such an object.
    The other arguments are those of `mutual_information`.

    Examples
    --------
    >>> round(entropy(["a", "b", "c", "d"] * 25).bits, 6)
    2.0
    """
    method, seed = find_estimator(estimator, auto=Auto()), as_seed(rng)
    if not isinstance(method, Auto | Counts | KSG | Gaussian) or getattr(method, "copula", False):
        raise InputError("Entropy can be estimated by auto, counts, ksg or gaussian (without the copula) only.")
    observed = observe(x, given=given, discrete=discrete, missing=missing, weights=weights, groups=groups)
    if missing == "keep" and not observed.x.is_discrete.all():
        raise InputError("A gap has no differential entropy, so missing='keep' needs a discrete x.")
    return by_groups(partial(_on_independent_rows, method), observed, seed, is_entropy=True)


def _on_independent_rows(method: BuiltIn, observed: Observations, seed: int) -> Estimate:
    if observed.weights is not None and not (isinstance(method, Counts) or observed.is_discrete):
        if not observed.has_repeats:
            return by_weights(partial(_on_independent_rows, method), observed, seed)
        observed = observed.repeated()
    observed = screen(observed)
    if isinstance(method, Counts) or (isinstance(method, Auto) and observed.is_discrete):
        estimate = _by_counts(Counts(bias_correction=True) if isinstance(method, Auto) else method, observed)
    elif observed.weights is not None:
        raise InputError("For discrete values with weights, use the auto or counts estimator.")
    else:
        estimate = _alone(method, replace(observed, z=observed.y), seed)
        if observed.is_conditional and not observed.x.is_constant:
            shared = method._run(Observations(observed.x, observed.z, observed.y), seed)
            errors = [each.stderr for each in (estimate, shared) if each.stderr is not None]
            stderr = math.hypot(*errors) if len(errors) == 2 else None
            estimate = replace(estimate, nats=estimate.nats - shared.nats, stderr=stderr)._noting(*shared.notes)
    return replace(estimate, notes=(*observed.notes, *estimate.notes))


def _alone(method: BuiltIn, observed: Observations, seed: int) -> Estimate:
    if isinstance(method, Gaussian):
        return _by_gaussian(method, observed)
    if observed.x.is_discrete.all():
        return _by_counts(Counts(bias_correction=True), observed)
    return _by_neighbours(method if isinstance(method, KSG) else KSG(), observed, seed)


def _by_counts(method: Counts, observed: Observations) -> Estimate:
    weights, z = as_frequencies(observed.weights, len(observed)), observed.z.codes()
    cells: Ints = joint_codes([observed.x.codes(), z], len(observed))
    cell_totals, z_totals, n = np.bincount(cells, weights), np.bincount(z, weights), weights.sum()
    surprise = np.log(z_totals[z] / cell_totals[cells])
    nats = float(np.average(surprise, weights=weights))
    variance = float(np.average((surprise - nats) ** 2, weights=weights)) / n
    n_free = len(cell_totals) - len(z_totals)
    if method.bias_correction:
        # Miller and Madow's term, held to the entropy of an even spread over the labels seen.
        n_seen = np.bincount(z[np.unique(cells, return_index=True)[1]])
        nats = min(nats + n_free / (2 * n), float(z_totals @ np.log(n_seen)) / n)
    estimate = method._result(observed, nats, math.sqrt(variance + n_free / (2 * n**2)))
    if (alone := weights[cell_totals[cells] <= 1].sum() / n) > 0.1 and observed.weights is None:
        cause = f"{alone:.0%} of samples have a value seen only once, so many are unseen and this is too low."
        return estimate._noting(failure("unseen-values", cause))
    return estimate


def _by_neighbours(method: KSG, observed: Observations, seed: int) -> Estimate:
    from infocut.numerics.neighbours import find_radii

    n_samples = len(observed)
    if n_samples < method.k + 2:
        raise InputError(f"Nearest neighbours need at least {method.k + 2} samples, and there are {n_samples}.")
    space = embed(observed, seed, use_ranks=False)[0]
    radii, ks = find_radii(space, int(method.k))
    in_ball = np.where(space.n_active > 0, np.maximum(ks, 1), space.stratum_sizes)
    log_volume = space.n_active * np.log(np.where(radii > 0, 2 * radii, 1)) + space.log_scale
    terms: Floats = scipy.special.digamma(n_samples) - scipy.special.digamma(in_ball) + log_volume
    notes = []
    if len(observed.x.informative_columns()) < observed.x.n_columns:
        cause = "Constant and duplicate columns were left out. With them, the differential entropy is -inf."
        notes.append(warning("features-dropped", cause))
    if space.labels.any():
        cause = "x is partly discrete, so this is the entropy of that part plus the differential entropy of the rest."
        notes.append(remark("partly-discrete", cause))
    if too_many_dimensions(n_samples, len(space.coordinates)):
        cause = f"{n_samples:,} samples are too few for nearest neighbours in {len(space.coordinates)} dimensions."
        notes.append(failure("many-dimensions", cause))
    return method._result(observed, terms.mean(), terms.std() / math.sqrt(n_samples), *notes)


def _by_gaussian(method: Gaussian, observed: Observations) -> Estimate:
    values, n_samples = observed.x.values.astype(np.float64), len(observed)
    if observed.x.is_label.any() or n_samples < observed.x.n_columns + 2:
        raise InputError(f"A Gaussian's entropy needs numbers, and at least {observed.x.n_columns + 2} samples.")
    spread = values.std(axis=0, ddof=1)
    varies = np.ptp(values, axis=0).all()
    eigenvalues = np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(values.T))) if varies else np.zeros(1)
    if eigenvalues[0] < 1e-10:
        cause = "A column is constant or a linear function of the others, so the differential entropy is -inf."
        return method._result(observed, -math.inf, None, failure("degenerate", cause))
    halves = (n_samples - 1 - np.arange(len(spread))) / 2
    nats = np.sum(np.log(2 * math.pi * math.e * eigenvalues) / 2 + np.log(spread))
    if method.bias_correction:
        nats -= np.sum(scipy.special.digamma(halves) - math.log((n_samples - 1) / 2)) / 2
    cause = "No distribution with this covariance has more entropy than a Gaussian, so for other data this is too high."
    return method._result(
        observed, nats, math.sqrt(scipy.special.polygamma(1, halves).sum()) / 2, warning("upper-bound", cause)
    )
