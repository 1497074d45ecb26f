"""The one migration of the checkpoints of release 0.1.0. It changes no file.

They hold values and no models: a `Fit` for each piece of a named estimator's work, and for `auto` either a `Fit` for
each repeat or a `Heat` for each fit of a model.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from infocut.fitting import (
    EFFORTS,
    Fitter,
    Misfit,
    ModelChoice,
    Reading,
    Trial,
    comparable,
    ranked,
    total_nats,
    trial_key,
)
from infocut.runtime import Z_95, Checkpoint, Estimate, Result, remark, warning
from infocut.scaling._measure import Fit, Measured, models_behind, pool

# The models that are fitted today as they were then.
_UNCHANGED = ("hidden-tree", "born-machine", "counts", "recurrent")
# The most by which that release raised a pilot's reading of the bonds.
_MOST_GAIN = 1.5
_FINISHED_NOTE = warning(
    "old-checkpoint",
    "These are the values that release 0.1.0 stored. Its networks can read far too low on 8-bit and real values.",
    "Scan into a new checkpoint folder to fit today's.",
)
_UNFINISHED_NOTE = remark(
    "old-checkpoint",
    "Release 0.1.0 began this checkpoint. Its files are kept, and models that have changed were refitted.",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Heat(Result):
    """A trial, under the name that its file gives it."""

    name: str
    effort: float
    estimates: tuple[Estimate, ...]
    is_comparable: bool = True

    def trial(self) -> Trial:
        true_nats = sum(each.details.get("exact_nats", 0) for each in self.estimates)
        return Trial(self.name, self.effort, tuple(map(_reading, self.estimates)), self.is_comparable, None, true_nats)


def _reading(estimate: Estimate) -> Reading:
    details = {"order_stderr": 0.0, "binning_stderr": 0.0, **estimate.details}
    optimism = (details["training_nats"] - details["held_out_nats"]) / 4
    noise = math.hypot(details["sampling_stderr"], details["order_stderr"], optimism / Z_95)
    return Reading(estimate, details["held_out_nll"], details["sampling_stderr"], noise, details["binning_stderr"])


def migrate_fits(checkpoint: Checkpoint) -> None:
    """What a scan needs of an estimate was then among its `details`."""
    for name, fit in checkpoint.find("", Fit).items():
        checkpoint.assume(name, Fit(tuple(each if each._model else _typed(each) for each in fit.estimates)))


def _typed(estimate: Estimate) -> Estimate:
    details = estimate.details
    is_biased = "bias_nats" in details and estimate.nats == details.get("uncorrected_nats")
    nll = details.get("held_out_nll")
    model = "" if nll is None else estimate.estimator
    return replace(estimate, _bias=details["bias_nats"] if is_biased else 0.0, _model=model, _held_out_nll=nll)


def stored_auto(
    checkpoint: Checkpoint,
    labels: list[str],
    fitter: Callable[[int], Fitter],
    *,
    judges_networks: bool,
    may_finish: bool,
) -> Measured | None:
    """What `auto` stored under these labels, if it finished. Otherwise the scan gets the trials that hold."""
    fits = [fit for label in labels if (fit := checkpoint.get(label, Fit))]
    stored = [{key: heat.trial() for key, heat in checkpoint.find(f"{label}-", Heat).items()} for label in labels]
    if not fits and not any(stored):
        return None
    answers = [fit.estimates for fit in fits]
    measured = Measured(None, [], models_behind(answers[0]) if answers else ())
    for repeat, trials in enumerate(stored):
        if trials and (finished := _finished(trials, fitter(repeat), judges_networks=judges_networks and not repeat)):
            answers.append(tuple(finished.estimates))
            measured = measured if repeat else finished
    if may_finish and len(answers) == len(labels):
        return replace(measured, estimates=[pool(own)._noting(_FINISHED_NOTE) for own in zip(*answers, strict=True)])
    for label, trials in zip(labels, stored, strict=True):
        for key, trial in trials.items():
            if trial.name in _UNCHANGED and not key.endswith(("-twin", "-bonds")):
                checkpoint.assume(trial_key(label, trial.name, trial.effort), trial)
    checkpoint.remarks.append(_UNFINISHED_NOTE)
    return None


def _finished(stored: dict[str, Trial], fitter: Fitter, *, judges_networks: bool) -> Measured | None:
    """The fits that checked the winner have their purpose at the end of their names. The bonds' came last of all."""
    checks = {purpose: trial for key, trial in stored.items() if (purpose := key.rpartition("-")[2]).isalpha()}
    rounds: dict[str, list[Trial]] = {}
    for trial in sorted((own for key, own in stored.items() if key[-1].isdigit()), key=lambda own: own.effort):
        rounds.setdefault(trial.name, []).append(trial)
    standings = ranked([rounds[first.name][-1] for first in comparable([own[0] for own in rounds.values()], fitter)])
    if not standings or standings[0].effort < min(EFFORTS[fitter.settings.effort][-1], 1):
        return None
    winner = rounds[standings[0].name]
    pilot = winner[len(winner) > 2]
    missed = _share_missed(winner, pilot, checks.get("half"), checks.get("twin"))
    choice = ModelChoice.of(fitter, standings, Misfit(0, missed), ())
    measured = Measured(None, choice.estimates, choice.models)
    if not judges_networks:
        return measured
    if (bonds := checks.get("bonds")) is None or bonds.name != winner[0].name:
        return None
    gain = sum(each.low or 0 for each in measured.estimates) / max(pilot.nats.sum(), 1e-9)
    assured = np.array([each.estimate.nats - 2 * each.sampling_stderr for each in bonds.readings])
    return replace(measured, on_own_cuts=assured * np.clip(gain, 0, _MOST_GAIN))


def _share_missed(rounds: list[Trial], pilot: Trial, half: Trial | None, twin: Trial | None) -> float:
    """The stored trials give that release's limits only by its rule."""
    best = rounds[-1]
    total = total_nats(best)

    def rise(before: Trial) -> float:
        return max(float(np.sum(best.nats - before.nats)), 0.0) if best.nll < before.nll else 0.0

    lacking = (twin.true_nats - twin.nats.sum()) * total / max(twin.true_nats, total) if twin else 0
    return float(max(2.5 * rise(half or rounds[-2:][0]), lacking - rise(pilot)) / total)
