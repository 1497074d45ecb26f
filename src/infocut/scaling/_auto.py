"""What `estimator="auto"` does in a scan: one Gaussian if the data look like it, and otherwise a race of models."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.cuts import Cuts
from infocut.data import Floats, Samples, head
from infocut.estimators import LEAST_SAMPLES, Chain, Gaussian
from infocut.models import EllipticalMixture, MultivariateNormal, Scale
from infocut.runtime import MAX_PAIRED_FEATURES, Estimate, InputError, Note, child_seed, has_kind
from infocut.scaling._bands import list_models, read_race
from infocut.scaling._bonds import own_cuts
from infocut.scaling._heat import EFFORTS
from infocut.scaling._measure import MOST_VALUES_HELD, Fit, Measured, ScanRunner, beside_gaussian, pool
from infocut.scaling._race import Race
from infocut.scaling._stored_race import FINISHED_NOTE, UNFINISHED_NOTE, StoredRace, UnfinishedError, holds_old_race

LEAST_RACED_SAMPLES = 20
# The most by which a pilot's reading is raised to match the final one.
_MOST_GAIN = 1.5
# For the mixture that checks a Gaussian fit.
_MOST_MIXED_FEATURES, _LEAST_MIXED_ROWS, _MOST_MIXED_ROWS = 128, 5000, 30_000


def measure_auto(runner: ScanRunner, slot: int, effort: str, device: str, *, judges_networks: bool) -> Measured:
    samples, n_features, gaussian = runner.samples, math.prod(runner.samples.shape), None
    if not samples._is_text and n_features + 2 <= len(samples) and n_features <= MAX_PAIRED_FEATURES:
        gaussian = runner.measure(Gaussian(), slot)
        spaced = runner.thinned()[0]
        is_enough = len(samples) < LEAST_SAMPLES or _looks_gaussian(spaced.samples, gaussian.estimates[0])
        if is_enough and not samples._symmetries:
            return replace(gaussian, on_own_cuts=_gaussian_on_own_cuts(spaced)) if judges_networks else gaussian
    if len(samples) < LEAST_RACED_SAMPLES:
        raise InputError(f"A scan needs at least {LEAST_RACED_SAMPLES} samples, and there are {len(samples)}.")
    labels = [f"{runner.label}{slot}-repeat{repeat}" for repeat in range(runner.n_repeats)]
    if runner.checkpoint.get(labels[0], Fit) is not None:
        # A checkpoint of release 0.1.0 goes on with the estimator that it began with.
        return runner.measure(Chain(), slot)

    def race(kind: type[Race], *notes: Note) -> Measured:
        races, readings = [], []
        for repeat, label in enumerate(labels):
            seed = child_seed(runner.seed, repeat)
            races.append(kind(runner.modelled_samples(), effort, seed, device, runner.checkpoint, label))
            races[-1].notes += notes
            races[-1].run(runner.cuts)
            readings.append(read_race(races[-1], runner.cuts, n_features))
        estimates = [pool(repeats, 1) for repeats in zip(*readings, strict=True)]
        if gaussian is not None:
            estimates = list(map(beside_gaussian, estimates, gaussian.estimates))
        on_own_cuts = _race_on_own_cuts(races[0], runner.cuts, estimates) if judges_networks else None
        return Measured(None, estimates, list_models(races[0]), on_own_cuts)

    if not holds_old_race(runner.checkpoint, labels[0]):
        return race(Race)
    try:
        return race(StoredRace, FINISHED_NOTE)
    except UnfinishedError:
        return race(Race, UNFINISHED_NOTE)


def _looks_gaussian(samples: Samples, estimate: Estimate) -> bool:
    """On a small grid a faint hidden class passes every test of moments, but a mixture predicts it better."""
    if has_kind(estimate.notes, "not-gaussian"):
        return False
    if (n_features := math.prod(samples.shape)) > _MOST_MIXED_FEATURES or len(samples) < _LEAST_MIXED_ROWS:
        return True
    rows = np.random.default_rng(0).permutation(head(samples, _MOST_MIXED_ROWS).to_array())
    held_out, training = np.split(rows, [len(rows) // 5])
    with threadpool_limits(1):
        mixture = EllipticalMixture(effort=EFFORTS["quick"][-1]).fit(training)
    if len(mixture.components) == 1 or len(Scale.of(training).levels):
        return True
    whole = np.ones((1, n_features), bool)
    gains = mixture.log_marginals(held_out, whole) - MultivariateNormal().fit(training).log_marginals(held_out, whole)
    # The mixture shrinks its covariances, which alone can win back what the Gaussian's parameters cost it.
    return bool(gains.mean() - 3 * gains.std() / math.sqrt(gains.size) < n_features**2 / (4 * len(training)))


def _gaussian_on_own_cuts(runner: ScanRunner) -> Floats:
    n_features = math.prod(runner.samples.shape)
    samples = head(runner.samples, max(MOST_VALUES_HELD // n_features, 4 * n_features))
    runner = replace(runner, samples=samples, checked_samples=samples, cuts=own_cuts(runner.cuts))
    estimates = runner.in_one_pass(Gaussian(), f"{runner.label}-gaussian-bonds")
    return np.array([each.nats - 2 * (each.stderr or 0) for each in estimates])


def _race_on_own_cuts(race: Race, cuts: Cuts, estimates: Sequence[Estimate]) -> Floats:
    """The winner's pilot, scaled as the scanned cuts' lower limits are to that pilot's reading of them."""
    heat = race.refit(race.pilot.effort, own_cuts(cuts), "bonds")
    gain = sum(each.details["low_nats"] for each in estimates) / max(race.pilot.nats.sum(), 1e-9)
    return (heat.nats - 2 * heat.detail("sampling_stderr")) * float(np.clip(gain, 0, _MOST_GAIN))
