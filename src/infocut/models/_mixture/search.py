"""Fitting by EM, and doubling the components while held-out likelihood rises."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from infocut.data import Floats, Ints, dense_ranks, joint_codes
from infocut.models._mixture.components import Components, MixedRows, maximise
from infocut.numerics.gains import is_clear_gain

# Tuned on the tasks of Czyz et al. (2023) (benchmark tasks).
_TRIAL_STEPS, _MOST_STEPS = 8, 60
# In nats a sample.
_CONVERGED = 2e-4


@dataclass(frozen=True)
class ScoredMixture:
    model: Components
    # The log density of each held-out sample.
    held_out: Floats

    def beats(self, other: "ScoredMixture") -> bool:
        """By more than a standard error, so that chance does not pick the larger model."""
        return is_clear_gain(self.held_out - other.held_out, 1)


def fit_one(training: MixedRows, held_out: MixedRows, dof: float) -> ScoredMixture:
    model = maximise(training, np.ones((1, len(training))), None, dof)
    model, _ = _improve(model, training, 0 if math.isinf(dof) else _MOST_STEPS)
    return ScoredMixture(model, model.expect(held_out)[0])


def grow(
    first: ScoredMixture, training: MixedRows, held_out: MixedRows, most_components: int, generator: np.random.Generator
) -> list[ScoredMixture]:
    """Fits that each beat the one before, starting with `first` or with one component for each label."""
    fits, model, n_failures = [first], first.model, 0
    d = len(training.values)
    # Some shapes, such as a ring, gain nothing until the second doubling. In few dimensions that is cheap to try.
    patience = 2 if d <= 12 or len(training.labels) else 1
    n_components = 2
    most_components = min(most_components, len(training) // (3 * d + 6))
    strata = joint_codes([dense_ranks(labels) for labels in training.labels], len(training))
    if 0 < strata.max() < most_components:
        # One component for each label is the natural start, and doubling would seldom find it.
        model = _from_assignment(training, strata, model.dof)
        if (fit := ScoredMixture(model, model.expect(held_out)[0])).beats(first):
            fits = [fit]
        n_components = 2 * len(model.means)
    while n_failures < patience and n_components <= most_components:
        starts = (_from_assignment(training, a, model.dof) for a in _starts(model, training, n_components, generator))
        model, _ = max((_improve(start, training, _TRIAL_STEPS) for start in starts), key=lambda trial: trial[1])
        model, _ = _improve(model, training, _MOST_STEPS)
        fit = ScoredMixture(model, model.expect(held_out)[0])
        if fit.beats(fits[-1]):
            fits.append(fit)
            n_failures = 0
        else:
            n_failures += 1 if len(fits) == 1 else patience
        n_components *= 2
    return fits


def _improve(model: Components, rows: MixedRows, n_steps: int) -> tuple[Components, float]:
    likelihood = -math.inf
    for _ in range(n_steps):
        log_density, shares, distances = model.expect(rows)
        previous, likelihood = likelihood, float(log_density.mean())
        if abs(likelihood - previous) < _CONVERGED:
            break
        model = maximise(rows, shares, distances, model.dof)
    return model, likelihood


def _from_assignment(rows: MixedRows, assignment: Ints, dof: float) -> Components:
    return maximise(rows, np.equal.outer(np.arange(assignment.max() + 1), assignment).astype(np.float64), None, dof)


def _starts(model: Components, rows: MixedRows, n_components: int, generator: np.random.Generator) -> Iterator[Ints]:
    """Ways to share the samples among twice the components."""
    _, shares, distances = model.expect(rows)
    owner, samples = shares.argmax(axis=0), np.arange(len(rows))
    # Each component as a core and a shell, and as two halves along its longest axis.
    yield 2 * owner + (distances[owner, samples] > len(rows.values))
    if len(rows.values):
        axes = np.linalg.eigh(model.scales)[1][..., -1]
        yield 2 * owner + (np.einsum("ij,ji->i", axes[owner], rows.values - model.means[owner].T) > 0)
    yield _around_random_centres(rows, n_components, generator)


def _around_random_centres(rows: MixedRows, n_centres: int, generator: np.random.Generator) -> Ints:
    """Centres spread as in k-means++. Another label counts for more than any usual distance."""
    values = np.arcsinh(rows.values)
    nearest, owner = np.full(len(rows), np.inf), np.zeros(len(rows), dtype=np.int64)
    centre = int(generator.integers(len(rows)))
    for index in range(n_centres):
        distance = np.sum((values - values[:, centre, None]) ** 2, axis=0)
        distance += 20 * (len(values) + 1) * np.sum(rows.labels != rows.labels[:, centre, None], axis=0)
        owner[distance < nearest] = index
        nearest = np.minimum(nearest, distance)
        if not nearest.any():
            break
        centre = generator.choice(len(rows), p=nearest / nearest.sum())
    return owner
