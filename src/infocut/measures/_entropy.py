"""`infocut.entropy`."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy.special import digamma, polygamma

from infocut.core.arrays import Floats, Ints
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.observations import Observations, observe
from infocut.core.screening import screen
from infocut.core.seeds import Seed, as_seed
from infocut.core.variables import joint_codes
from infocut.estimators import KSG, Counts, Gaussian
from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import Estimator
from infocut.estimators._counting.table import as_frequencies
from infocut.estimators._names import find_estimator
from infocut.estimators._neighbours.ksg import too_many_dimensions
from infocut.estimators._neighbours.spaces import embed
from infocut.measures._auto import Auto


def entropy(
    x: Any,
    *,
    given: Any = None,
    estimator: str | Estimator = "auto",
    discrete: Any = "auto",
    missing: Literal["drop", "raise"] = "drop",
    weights: Any = None,
    rng: Seed = 0,
) -> Estimate:
    """Estimate H(x), or H(x | given), from samples.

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
    data = {"x": x} if given is None else {"x": x, "given": given}
    found = screen(observe(data, discrete=discrete, missing=missing, weights=weights))
    if isinstance(method, Counts) or (isinstance(method, Auto) and found.is_discrete):
        estimate = _by_counts(Counts(bias_correction=True) if isinstance(method, Auto) else method, found)
    elif found.weights is not None:
        raise InputError("Entropy takes weights only when all variables are discrete.")
    else:
        estimate = _alone(method, replace(found, z=found.y), seed)
        if found.is_conditional and not found.x.is_constant:
            shared = method._run(Observations(found.x, found.z, found.y), seed)
            estimate = replace(
                estimate,
                nats=estimate.nats - shared.nats,
                stderr=None
                if None in (estimate.stderr, shared.stderr)
                else math.hypot(estimate.stderr or 0, shared.stderr or 0),
                notes=estimate.notes + shared.notes,
                reliable=estimate.reliable and shared.reliable,
            )
    return replace(estimate, notes=tuple(dict.fromkeys((*found.notes, *estimate.notes))))


def _alone(method: BuiltIn, found: Observations, seed: int) -> Estimate:
    if isinstance(method, Gaussian):
        return _by_gaussian(method, found)
    if found.x.is_discrete.all():
        return _by_counts(Counts(bias_correction=True), found)
    return _by_neighbours(method if isinstance(method, KSG) else KSG(), found, seed)


def _by_counts(method: Counts, found: Observations) -> Estimate:
    weights, z = as_frequencies(found.weights, len(found)), found.z.codes()
    cells: Ints = joint_codes([found.x.codes(), z], len(found))
    cell_totals, z_totals, n = np.bincount(cells, weights), np.bincount(z, weights), weights.sum()
    surprise = np.log(z_totals[z] / cell_totals[cells])
    nats = float(np.average(surprise, weights=weights))
    variance = float(np.average((surprise - nats) ** 2, weights=weights)) / n
    n_free = len(cell_totals) - len(z_totals)
    if method.bias_correction:
        # Miller and Madow's term, held to the entropy of an even spread over the labels seen.
        n_seen = np.bincount(z[np.unique(cells, return_index=True)[1]])
        nats = min(nats + n_free / (2 * n), float(z_totals @ np.log(n_seen)) / n)
    failures: tuple[str, ...] = ()
    if (alone := weights[cell_totals[cells] <= 1].sum() / n) > 0.1 and found.weights is None:
        failures = (f"{alone:.0%} of samples have a value seen only once, so many are unseen and this is too low.",)
    return method._result(found, nats, math.sqrt(variance + n_free / (2 * n**2)), failures=failures)


def _by_neighbours(method: KSG, found: Observations, seed: int) -> Estimate:
    from infocut.estimators._neighbours.search import find_radii

    n_samples = len(found)
    if n_samples < method.k + 2:
        raise InputError(f"Nearest neighbours need at least {method.k + 2} samples, and there are {n_samples}.")
    space = embed(found, seed, use_ranks=False)[0]
    radii, ks = find_radii(space, int(method.k))
    in_ball = np.where(space.n_active > 0, np.maximum(ks, 1), space.stratum_sizes)
    log_volume = space.n_active * np.log(np.where(radii > 0, 2 * radii, 1)) + space.log_scale
    terms: Floats = digamma(n_samples) - digamma(in_ball) + log_volume
    notes, failures = [], []
    if len(found.x.informative_columns()) < found.x.n_columns:
        notes.append("Constant and duplicate columns were left out. With them, the differential entropy is -inf.")
    if space.labels.any():
        notes.append(
            "x is partly discrete, so this is the entropy of that part plus the differential entropy of the rest."
        )
    if too_many_dimensions(n_samples, len(space.coordinates)):
        failures.append(
            f"{n_samples:,} samples are too few for nearest neighbours in {len(space.coordinates)} dimensions."
        )
    stderr = terms.std() / math.sqrt(n_samples)
    return method._result(found, terms.mean(), stderr, notes=tuple(notes), failures=tuple(failures))


def _by_gaussian(method: Gaussian, found: Observations) -> Estimate:
    values, n_samples = found.x.values.astype(np.float64), len(found)
    if found.x.is_label.any() or n_samples < found.x.n_columns + 2:
        raise InputError(f"A Gaussian's entropy needs numbers, and at least {found.x.n_columns + 2} samples of them.")
    spread = values.std(axis=0, ddof=1)
    eigenvalues = (
        np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(values.T))) if np.ptp(values, axis=0).all() else np.zeros(1)
    )
    if eigenvalues[0] < 1e-10:
        failure = "A column is constant or a linear function of the others, so the differential entropy is -inf."
        return method._result(found, -math.inf, None, failures=(failure,))
    halves = (n_samples - 1 - np.arange(len(spread))) / 2
    nats = np.sum(np.log(2 * math.pi * math.e * eigenvalues) / 2 + np.log(spread))
    if method.bias_correction:
        nats -= np.sum(digamma(halves) - math.log((n_samples - 1) / 2)) / 2
    note = "No distribution with this covariance has more entropy than a Gaussian, so for other data this is too high."
    return method._result(found, nats, math.sqrt(polygamma(1, halves).sum()) / 2, notes=(note,))
