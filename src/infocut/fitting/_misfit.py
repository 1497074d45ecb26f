"""Testing the best model against the data.

An estimate is I + KL(A) + KL(B) - KL(AB), where each KL is the model's excess NLL. The terms partly cancel, so an
excess may move it either way. The last is the largest, so a model that has more to learn reads low.
"""

import math
from dataclasses import dataclass

from infocut.fitting._candidates import CANDIDATES
from infocut.fitting._reading import UNSEEN_NATS, Reading
from infocut.fitting._trial import Trial
from infocut.runtime import Z_95

# Tuned on twins of real images, most with seeds of their own (benchmark twins reports on other seeds).
# An MI of I is off by at most this times the root of I times the excess.
_ERROR_FACTOR = 0.11
# Above the reading, it is this many times more where a rival has stopped at the same likelihood.
_TIE_FACTOR = 1.5
# What is still to come is at most so many times the last rise, and this share of the two hints at it counts.
_MOST_RISES, _HINT_SHARE = 2.5, 0.7
# The true excess is at most so many times what the tests show.
_MOST_EXCESSES = 3
# A reading this many errors from 0 shows that the model can learn these data.
_CLEAR_ERRORS = 3


@dataclass(frozen=True)
class Misfit:
    """The model's `excess` NLL, and the share of its readings that it may have `missed`.

    `unseen` is the dependence at one feature that is too faint for so many samples. `tie` runs from 0 to 1 as a model
    of another kind comes level with the network. Both then lack something that no training will bring, such as hidden
    states, and what they lack crosses the cuts.
    """

    excess: float
    missed: float
    unseen: float = 0.0
    tie: float = 0.0

    @classmethod
    def of(cls, rounds: list[Trial], rivals: list[Trial], pilot: Trial | None, twin: Trial | None) -> "Misfit":
        """`rounds` are the model's own. `twin` repeats the `pilot` on samples whose MI is known.

        Two orders show their excess by how they differ. A model with exact marginals gets the test of Cox (1961): if
        it is right, the pilot trails it on the data by as much as on its own samples.
        """
        best = rounds[-1]
        total = total_nats(best)
        excess = best.readings[0].misfit
        missed = 0.0
        if pilot and twin:
            if pilot.name != best.name:
                excess = max(excess, (twin.nll - twin.true_nll) - (pilot.nll - best.nll))
            # The pilot misses as much of the data as of the twin, or the same share if the twin holds more.
            lacking = (twin.true_nats - twin.nats.sum()) * total / max(twin.true_nats, total)
            # No cut can miss more than the whole excess. A twin that says so is unlike the data.
            most = _MOST_EXCESSES * excess * total / max(best.nats.max(), total / len(best.nats))
            missed = min(pilot.nats.sum() + lacking - total, most)
        before = rounds[-2:][0]
        if (gain := before.nll - best.nll) > 0:
            # The readings would rise with the likelihood until no excess is left. Cox's test shows only part of it.
            # A quick fit's two orders stop short alike, and show next to none.
            least = 1 if CANDIDATES[best.name].is_exact else _MOST_RISES * (best.effort < 1)
            n_rises = max(excess / gain, least)
            missed = max(missed, (best.nats - before.nats).sum() * min(n_rises, _MOST_RISES))
        unseen = UNSEEN_NATS / best.readings[0].estimate.n_samples
        lead = min((each.nll - best.nll for each in rivals if not each.has_failed), default=math.inf)
        tie = 0.0 if CANDIDATES[best.name].is_exact else math.exp(-((lead / max(best.nats.max(), 0.1)) ** 2))
        return cls(excess + unseen, _HINT_SHARE * max(float(missed), 0) / total, unseen, tie)

    def hidden(self, reading: Reading, n_features: int) -> float:
        """Where a model has found next to nothing, each of the lesser side's features may hide some MI."""
        n_errors = reading.estimate.nats / (reading.noise_stderr + 1e-12)
        return self.unseen * n_features / max(1, n_errors / _CLEAR_ERRORS) ** 2

    def errors(self, nats: float) -> tuple[float, float]:
        """How far below and above a reading the truth I may lie: the roots of |I - nats| = k sqrt(I)."""
        down = _ERROR_FACTOR * math.sqrt(self.excess)
        up = down * (1 + _TIE_FACTOR * self.tie)
        below, above = (k * (math.sqrt(k**2 + 4 * max(nats, 0)) + k) / 2 for k in (-down, up))
        return max(-below, self.unseen), above


def total_nats(trial: Trial) -> float:
    return sum(max(each.estimate.nats, Z_95 * each.sampling_stderr) for each in trial.readings) + 1e-12
