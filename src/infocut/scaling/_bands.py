"""From a race to one curve, with limits that allow for what the best model still misses.

An estimate is I + KL(A) + KL(B) - KL(AB), where each KL is the model's excess NLL. The last is the largest, so a model
that is still learning reads low, and no sample can show by how much. Three things hint at it: how the curve rose as
the likelihood did, what other good models read, and what the same model misses of a twin whose MI is known.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from infocut.cuts import Cuts
from infocut.data import Floats
from infocut.estimators import notes_on_samples
from infocut.runtime import Estimate, Record, failure, remark, warning
from infocut.scaling._heat import Heat
from infocut.scaling._race import Race

_Z = 1.96
# Tuned on twins of MNIST and CIFAR-10 with seeds of their own (benchmark twins reports on other seeds). What is still
# to come is taken to be at most this many times the last rise.
_MOST_RISES = 2.5
# A rival's reading counts less by e for each this share of the largest MI by which its NLL trails.
_RIVAL_REACH = 0.1
_NOTABLE_SHARE = 0.1
# A model whose NLL trails by this many times the largest MI is too unlike the data to make their twin.
_TWIN_REACH = 10
_BOUND_NOTE = remark("model-bound", "No band covers dependence that all the models miss, however long they train.")

_REACH_NOTE = failure(
    "reach",
    "The models of this text are still learning, so the curve shows their reach and not the data's.",
    "infocut.scan_sequence finds the lengths that can be trusted, and takes a language model.",
    "Without --window, the scan finds the lengths that can be trusted, and takes a language model.",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelFit(Record):
    """One of the models that a scan fitted.

    Attributes
    ----------
    name : str
    held_out_nll : float
        In nats a sample, on the same rows and the same values as the scan's other models.
    nats : float array
        Its own reading of each cut.
    effort : float
        The work that it got, where 1 is a standard fit. Models that fall behind are dropped early.
    """

    name: str
    held_out_nll: float
    nats: Floats
    effort: float = 1.0

    def __repr__(self) -> str:
        return f"ModelFit({self.name}, held-out NLL {self.held_out_nll:.5g}, peak {self.nats.max():.4g} nats)"


def list_models(race: Race) -> tuple[ModelFit, ...]:
    return tuple(ModelFit(name=h.name, held_out_nll=h.nll, nats=h.nats, effort=h.effort) for h in race.standings)


def read_race(race: Race, cuts: Cuts, n_features: int) -> list[Estimate]:
    """Each estimate's `details` have ``low_nats`` and ``high_nats``, and ``noise_stderr`` for what is random in it."""
    best = race.winner[-1]
    optimism = race.optimism_share * np.abs(best.detail("training_nats") - best.detail("held_out_nats"))
    noise = np.sqrt(best.detail("sampling_stderr") ** 2 + best.detail("order_stderr") ** 2 + (optimism / _Z) ** 2)
    missed = _share_missed(race, cuts)
    rivals = np.array([_pull(heat, best) for heat in race.standings])
    low = best.nats - np.hypot(_Z * noise, rivals.min(axis=0))
    upward = [_Z * noise, rivals.max(axis=0), missed * best.nats, _Z * best.detail("binning_stderr")]
    high = best.nats + np.linalg.norm(upward, axis=0)

    notes = [*race.notes, *notes_on_samples(best.estimates[0].n_samples, n_features)]
    if missed > _NOTABLE_SHARE:
        cause = f"The best model, {best.name}, may have more to learn, so the band reaches {missed:.0%} higher."
        remedies = (f"More samples, or {how}, may narrow it." for how in ('effort="thorough"', "--effort thorough"))
        notes.append(warning("still-learning", cause, *remedies))
    is_past_reach = race.is_text & (missed * best.nats > _NOTABLE_SHARE * best.nats + _Z * noise)
    estimates = []
    for i, each in enumerate(best.estimates):
        details = {**each.details, "low_nats": low[i], "high_nats": high[i], "noise_stderr": noise[i]}
        own = [note for note in each.notes if note.kind not in ("few-samples", "model-bound", "gap", "optimism")]
        kept = replace(each, stderr=(high[i] - low[i]) / (2 * _Z), details=details, notes=(), reliable=True)
        estimates.append(kept._noting(*own, *notes, _BOUND_NOTE, *[_REACH_NOTE] * int(is_past_reach[i])))
    return estimates


def _share_missed(race: Race, cuts: Cuts) -> float:
    """The most that the winner may miss, as a share of its reading."""
    *_, before, best = race.winner if len(race.winner) > 1 else race.winner * 2
    total = float(np.maximum(best.nats, _Z * best.detail("sampling_stderr")).sum()) + 1e-12
    if race.has_settled:
        before = race.refit(best.effort / 2, cuts, "half")
    missed = _MOST_RISES * _rise(before, best)
    reach = best.nll + _TWIN_REACH * max(best.nats.max(), 1)
    exact = [heat for heat in race.standings if heat.has_marginals and not heat.has_failed and heat.nll < reach]
    if exact and not best.has_marginals and best.effort >= 1:
        twin = race.refit(race.pilot.effort, cuts, "twin", exact[0].name)
        truth = float(twin.detail("exact_nats").sum())
        # A twin that holds more MI than the data counts by the share of it that is missed.
        missed = max(missed, (truth - float(twin.nats.sum())) * total / max(truth, total) - _rise(race.pilot, best))
    return missed / total


def _rise(before: Heat, after: Heat) -> float:
    """Of the summed curve. A rise without a better likelihood is only noise."""
    return max(float(np.sum(after.nats - before.nats)), 0.0) if after.nll < before.nll else 0.0


def _pull(rival: Heat, best: Heat) -> Floats:
    """How far a rival's reading lies from the winner's, discounted by how much worse it predicts."""
    behind = max(rival.nll - best.nll, 0) / (_RIVAL_REACH * max(best.nats.max(), 0.1))
    return (rival.nats - best.nats) * (0.0 if rival.has_failed else math.exp(-behind))
