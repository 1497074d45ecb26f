"""Fitting each nested family of cuts, and saying how far each value can be trusted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from infocut.core.arrays import Array, Bools, Ints
from infocut.core.estimate import Estimate
from infocut.core.nesting import Nest, find_nests
from infocut.core.samples import Samples
from infocut.estimators._base import CEILING_NOTE
from infocut.estimators._chain.encoding import DITHER, MOST_LABELS, Continuous, Discrete
from infocut.estimators._chain.fitting import FEW_FEATURES, Fitter, candidate_fitters
from infocut.estimators._chain.readout import LINEAR, MARGINALS, NETWORKS, Losses, read_out
from infocut.estimators._chain.table import Pools, Table
from infocut.estimators._chain.unscramble import n_bins_for
from infocut.estimators._gaussian.estimator import Gaussian, is_not_gaussian

_LARGE_SHARE = 0.05
_MOST_DRIFT, _MOST_MERGED = 5.0, 0.2
# For more than a few features: under these many samples the values get a warning, and are not trusted.
_SCARCE_SAMPLES, _TOO_FEW_SAMPLES = 7000, 1000
_SCARCE_NOTE = (
    "With so few samples the models may miss subtle dependence, such as a hidden class or a parity, and the true MI "
    f"may be far above the error band. {_SCARCE_SAMPLES:,} samples or more make that less likely."
)
_LEARNING_NOTE = (
    "The chain estimator finds the dependence that its two models can learn. Its error covers their disagreement, "
    "but not what both of them miss."
)
_OPTIMISM_NOTE = (
    "The models fit their training samples much better than the held-out ones, and the value is the midpoint of the "
    "two. More samples would narrow the error."
)
_DRIFT_NOTE = (
    "The samples were too many to shuffle together, and they change from the start of the data to its end, as when a "
    "file is sorted by class. Shuffle the file, or scan a random subset."
)


@dataclass(frozen=True)
class Job:
    samples: Samples
    # Shape (cuts, features), over the features after the first `n_given`.
    masks: Bools
    # Each feature's coordinates on the grid.
    places: Ints
    is_label: Bools
    find_tokens: bool
    n_given: int = 0


def estimate_masks(job: Job, n_epochs: int | None, device: torch.device, seed: int) -> tuple[Estimate, ...]:
    pools = Pools(job.samples, seed)
    varies = (pools.first != pools.first[:, :1]).any(axis=1)
    features, masks = np.flatnonzero(varies), job.masks[:, varies[job.n_given :]]
    n_given = int(varies[: job.n_given].sum())
    # A side with nothing that varies holds exactly no information.
    details = dict.fromkeys(("training_nats", "held_out_nats", "gap_nats"), 0.0)
    estimates = [Estimate(nats=0.0, stderr=0.0, n_samples=pools.n_samples, estimator="chain", details=details)]
    estimates *= len(masks)
    splits = np.flatnonzero(masks.any(axis=1) & ~masks.all(axis=1))
    if not len(splits):
        return tuple(estimates)
    nests = find_nests(masks[splits])
    best_gains: dict[int, float] = {}
    for fitter in candidate_fitters(pools, features, job.is_label[features], job.find_tokens, device, seed):
        for index, nest in enumerate(nests):
            losses = fitter.fit(nest, job.places[features], n_given, n_epochs)
            gain = losses.held_out_gain(NETWORKS)
            if index not in best_gains or gain > best_gains[index]:
                best_gains[index] = gain
                for cut, estimate in zip(splits[nest.members], _estimates(fitter, nest, losses, n_given), strict=True):
                    estimates[cut] = estimate
        del fitter
    return tuple(replace(each, notes=(_LEARNING_NOTE, *each.notes)) for each in estimates)


def _estimates(fitter: Fitter, nest: Nest, losses: Losses, n_given: int) -> list[Estimate]:
    table, found = fitter.table, read_out(losses)
    nats, stderr = found.nats, found.stderr
    notes, failures = _table_notes(fitter)
    if n_reordered := sum(isinstance(each, Continuous) and each.places is not None for each in table.encodings):
        # A bin that straddles a jump of the map loses its samples' information.
        stderr = np.hypot(stderr, nats * 6 / n_bins_for(table.n_training))
        notes += (
            f"The values of {n_reordered:,} features were reordered in bins, since their dependence is not monotone. "
            "Dependence finer than the bins is missed, so the MI reads a little low.",
        )
    is_linear = False
    if not (n_reordered or n_given) and _prefers_linear(table, losses):
        linear = Gaussian()._estimate_masks(_scores(table), losses.inner)
        values, errors = np.array([(each.nats, each.stderr) for each in linear]).T
        # Networks that differ by more than noise have seen something, even if it has not paid for their weights.
        agrees = np.all(np.abs(nats - values) < 3 * stderr) and all(each.reliable for each in linear)
        if is_linear := bool(agrees and not is_not_gaussian(linear[0])):
            nats, stderr = values, errors
            notes += ("A linear model fits held-out samples better than the networks, so the values are its own.",)

    # A continuous feature that the other side all but fixes is limited by the dither alone.
    gains = (losses.means[:, MARGINALS] - losses.means[:, NETWORKS]).mean(axis=1)
    is_fixed = (gains > -math.log(DITHER) - 1.2) & [isinstance(each, Continuous) for each in table.encodings[n_given:]]
    at_ceiling = losses.inner @ (is_fixed[1].astype(int) - is_fixed[0]) > 0
    gap_note = (
        f"The two models disagree by {abs(found.gap):.2g} nats over all features, which is large beside the MI. The "
        "error allows for that, and more samples or epochs may narrow it."
    )
    estimates = []
    for i in range(len(nest.lengths)):
        large = math.inf if is_linear else max(_LARGE_SHARE * abs(nats[i]), 0.02)
        doubts = (gap_note,) * bool(found.gap_error[i] > large) + (_OPTIMISM_NOTE,) * bool(
            found.optimism_error[i] > large
        )
        failed = failures + (CEILING_NOTE,) * bool(at_ceiling[i])
        if nats[i] < -4 * stderr[i] or not np.isfinite(nats[i]):
            failed += ("The value is clearly negative, so the models have failed here. Use more samples or epochs.",)
        details = {
            "training_nats": found.training_nats[i],
            "held_out_nats": found.held_out_nats[i],
            "gap_nats": found.gap,
        }
        estimates.append(
            Estimate(
                nats=float(nats[i]),
                stderr=float(stderr[i]),
                n_samples=table.n_samples,
                estimator="chain",
                notes=(*notes, *doubts, *failed),
                reliable=not failed,
                details={name: float(value) for name, value in details.items()},
            )
        )
    return estimates


def _table_notes(fitter: Fitter) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Notes, and notes that make every value unreliable."""
    table = fitter.table
    notes: tuple[str, ...] = ()
    failures = (_DRIFT_NOTE,) * (fitter.drift > _MOST_DRIFT)
    if table.n_features > FEW_FEATURES and table.n_samples < _TOO_FEW_SAMPLES:
        failures += (_SCARCE_NOTE,)
    elif table.n_features > FEW_FEATURES and table.n_samples < _SCARCE_SAMPLES:
        notes += (_SCARCE_NOTE,)
    merged = max(each.merged_share if isinstance(each, Discrete) else 0 for each in table.encodings)
    if merged > 0.01:
        note = (
            f"The values were taken as labels, and all but the {MOST_LABELS - 1} commonest were merged: up to "
            f"{merged:.0%} of a feature's samples. What the rare labels hold is missed."
        )
        return (notes, (*failures, note)) if merged > _MOST_MERGED else ((*notes, note), failures)
    return notes, failures


def _prefers_linear(table: Table, losses: Losses) -> bool:
    return (
        all(isinstance(each, Continuous) for each in table.encodings)
        and table.n_samples > 2 * table.n_features
        and losses.held_out_gain(LINEAR) > losses.held_out_gain(NETWORKS) - table.n_features**2 / (4 * table.n_training)
    )


def _scores(table: Table) -> Samples:
    def read() -> Iterator[Array]:
        for window in table.windows():
            for scores in window.scores[:-2].split(2048, dim=1):
                yield scores.T.contiguous().cpu().numpy()

    return Samples(read, table.n_samples, (table.n_features,), "the data")
