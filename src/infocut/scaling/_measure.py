"""Running an estimator over cuts and repeats, and pooling the repeats."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from infocut.core.arrays import Array, Bools
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.parallel import parallel_map
from infocut.core.samples import Samples
from infocut.core.seeds import child_seed
from infocut.cuts import Cuts
from infocut.estimators import Gaussian
from infocut.estimators._base import BuiltIn
from infocut.estimators._contract import Estimator, FamilyEstimator, feature_masks
from infocut.estimators._neural.base import Learning

# Under this share of the Gaussian fit's value, a model's shortfall bends the curve more than the data do.
_LEAST_SHARE_FOUND = 0.75
# About a seventh of the samples are scored, so seven repeats have seen all that there is.
_MOST_FRESH_REPEATS = 7


def measure(
    estimator: Estimator, samples: Samples, cuts: Cuts, *, n_repeats: int, seed: int, n_jobs: int | None
) -> Sequence[Estimate]:
    """One estimate for each cut."""
    masks = feature_masks(cuts, samples.shape)
    if isinstance(estimator, Gaussian):
        note = ("Nothing in the Gaussian estimator is random, so it ran once.",) if n_repeats > 1 else ()
        return [replace(each, notes=each.notes + note) for each in estimator.estimate_cuts(samples, cuts)]
    if isinstance(estimator, BuiltIn):
        estimator._require_runtime()
    data = samples.to_array()
    if isinstance(estimator, FamilyEstimator):
        runs = [estimator.estimate_cuts(data, cuts, rng=child_seed(seed, repeat)) for repeat in range(n_repeats)]
        return [_pool(repeats) for repeats in zip(*runs, strict=True)]
    # A cut's seed depends on its mask alone, so its value is the same whichever other cuts are scanned.
    tasks = [
        (estimator, data, mask, child_seed(seed, repeat, zlib.crc32(mask.tobytes())))
        for mask in masks
        for repeat in range(n_repeats)
    ]
    fits = parallel_map(_estimate_cut, tasks, n_jobs=n_jobs, description="Estimating each cut")
    pooled = [_pool(fits[start : start + n_repeats]) for start in range(0, len(fits), n_repeats)]
    return _flag_shortfalls(pooled, data, cuts) if isinstance(estimator, Learning) else pooled


def _estimate_cut(estimator: Estimator, data: Array, mask: Bools, seed: int) -> Estimate:
    rows = np.asarray(data).reshape(len(data), -1)
    return estimator.estimate(rows.compress(mask, axis=1), rows.compress(~mask, axis=1), rng=seed)


def _pool(repeats: Sequence[Estimate]) -> Estimate:
    first, count = repeats[0], len(repeats)
    if count == 1:
        return first
    spread = float(np.std([each.nats for each in repeats], ddof=1))
    # Repeats share their samples, so their spread alone would understate the error.
    sampling = float(np.mean([(each.stderr or 0.0) ** 2 for each in repeats])) / min(count, _MOST_FRESH_REPEATS)
    details = {name: float(np.mean([each.details[name] for each in repeats])) for name in first.details}
    return replace(
        first,
        nats=float(np.mean([each.nats for each in repeats])),
        stderr=math.sqrt(spread**2 / count + sampling),
        notes=tuple(dict.fromkeys(note for each in repeats for note in each.notes)),
        reliable=all(each.reliable for each in repeats),
        details={**details, "spread_nats": spread},
    )


def _flag_shortfalls(estimates: list[Estimate], data: Array, cuts: Cuts) -> list[Estimate]:
    """A trained model that misses dependence gives no sign of it, so a Gaussian fit is the second opinion."""
    try:
        references = Gaussian().estimate_cuts(data, cuts)
    except InputError:
        doubt = "There are too few samples for so many features, and the trained model may have missed most of the MI."
        return [replace(each, reliable=False, notes=(*each.notes, doubt)) for each in estimates]
    note = (
        f"The trained model found under {_LEAST_SHARE_FOUND:.0%} of what a Gaussian fit finds, so it has probably "
        "missed much of the MI. Use the Gaussian estimator, or more samples."
    )
    checked = []
    for estimate, reference in zip(estimates, references, strict=True):
        found = estimate.nats + 2 * (estimate.stderr or 0.0)
        if found < _LEAST_SHARE_FOUND * (reference.nats - 4 * (reference.stderr or 0.0)):
            estimate = replace(estimate, reliable=False, notes=(*estimate.notes, note))
        checked.append(replace(estimate, details={**estimate.details, "gaussian_nats": reference.nats}))
    return checked
