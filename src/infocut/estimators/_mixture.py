"""MI as the mean pointwise MI of a fitted mixture."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from infocut.data import Floats, Ints, Observations, untied
from infocut.estimators._base import USE_AUTO, BuiltIn
from infocut.runtime import Estimate, InputError, failure, warning, whole_number

_MOST_TRAINING_ROWS, _MOST_SELECTION_ROWS, _MOST_ROWS = 20_000, 10_000, 200_000
_MOST_COLUMNS = 2000
# Tuned on the tasks of Czyz et al. (2023) and the cases of the benchmark coverage: the share of the gap between
# training and held-out rows that counts as error, and the gap in nats past which the fit has failed.
_GAP_WEIGHT, _MOST_GAP = 1 / 8, 0.3
_STILL_CHANGING_NOTE = warning(
    "still-changing",
    "The estimate was still changing when the samples could support no more components, so the true MI may differ by "
    "more than the standard error.",
)
_COLLAPSED_NOTE = failure(
    "collapsed",
    "The best mixture has no part that links x and y. That gives 0 whether they are independent or the fit failed.",
    USE_AUTO,
)


@dataclass(frozen=True, kw_only=True)
class Mixture(BuiltIn):
    """MI from a mixture fitted to the ranks: the choice for vectors of up to dozens of dimensions.

    I = mean of ln p(x, y) - ln p(x) - ln p(y) under the mixture, as in Czyz, Grabowski, Vogt, Beerenwinkel and Marx
    (2023). The components are Gaussian or Student-t, and their tails and number are chosen on held-out
    samples. Dependence that no such mixture can follow, such as a tight spiral, reads low.

    Parameters
    ----------
    max_components : int

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000, 2))
    >>> round(Mixture().estimate(x, 0.8 * x + 0.6 * noise).nats, 1)
    1.0
    """

    _name: ClassVar[str] = "mixture"
    max_components: int = 64

    def __post_init__(self) -> None:
        whole_number(self.max_components, "max_components")

    def _least_samples(self, observed: Observations) -> int:
        return 30 + 3 * observed.n_columns

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        from infocut.fitting import ByMarginals, Midpoint, Question
        from infocut.models import CopulaMixture

        if observed.n_columns > _MOST_COLUMNS:
            raise InputError(f"A mixture takes {_MOST_COLUMNS:,} columns, not {observed.n_columns:,}. Use gaussian.")
        generator, columns = np.random.default_rng(seed), []
        for owner, variable in enumerate(observed.in_canonical_order(seed).variables):
            for j in variable.informative_columns():
                n_labels = variable.n_distinct[j] * variable.is_discrete[j]
                ranks = variable.ranks[j]
                columns.append((ranks if n_labels else untied(ranks, generator), n_labels, owner))
        ranks, labels, owners = map(np.array, zip(*columns, strict=True))
        rows, n_training = ranks.T[:_MOST_ROWS], min(2 * len(observed) // 3, _MOST_TRAINING_ROWS)
        model = CopulaMixture(len(observed), labels, self.max_components)
        model.fit(rows[:n_training], rng=generator, held_out=rows[n_training:][:_MOST_SELECTION_ROWS])

        def read(model: CopulaMixture, rows: Ints) -> Floats:
            terms = Question(owners[None] == 0, owners < 2, owners == 2).terms()
            logs = ByMarginals(model, model).query(*terms)(rows).regions
            return logs[:1] - logs[1]

        is_held_out = np.arange(len(rows)) >= n_training
        midpoint = Midpoint.of(read(model, rows), is_held_out)
        nats, gap, last_change, excess = midpoint.nats[0], abs(midpoint.optimism[0]), 0.0, 0.0
        if (smaller := model.smaller()).components is not model.components:
            last_change = abs(nats - Midpoint.of(read(smaller, rows), is_held_out).nats[0])
        details = {"n_components": len(model.components.means), "tail_weight": 1 / model.components.dof}
        family = "mixture" if details["n_components"] > 1 else "student-t" if details["tail_weight"] else "gaussian"
        if not observed.is_conditional and family != "gaussian":
            first = rows[:_MOST_TRAINING_ROWS]
            mismatched = [np.where(owners == 1, np.roll(first, shift, axis=0), first) for shift in (1, 2)]
            excess = _excess(nats, read(model, np.vstack(mismatched))[0])
        stderr = math.hypot(midpoint.sampling_error[0], _GAP_WEIGHT * gap, min(last_change / 2, gap), excess)

        notes = []
        if gap > max(_MOST_GAP, abs(nats) / 2):
            cause = f"The mixture reads {gap:.2g} nats more on its training samples than on others: there are too few "
            notes.append(failure("overfitted", cause + "samples for these dimensions."))
        if abs(excess) > max(_MOST_GAP, (nats - excess) / 2):
            notes.append(
                failure("misfit", "The mixture finds dependence in unpaired rows too, so it does not fit.", USE_AUTO)
            )
        if stderr < 1e-9:
            notes.append(_COLLAPSED_NOTE)
        if last_change > max(0.02, 0.03 * abs(nats)):
            notes.append(_STILL_CHANGING_NOTE)
        return replace(self._result(observed, nats - excess, stderr, *notes, **details), _model=family)


def _excess(nats: float, mismatched: Floats) -> float:
    """What to subtract when the mixture misfits the margins, which makes it see dependence that is not there.

    A true density ratio averages 1 on mismatched pairs, and its log cannot average below 0 on joint ones. Where
    either fails, the estimate becomes the best Donsker-Varadhan bound among powers of the ratio.
    """
    ratios = np.exp(np.minimum(mismatched, 50))
    if nats > 0 and ratios.mean() - 2 * ratios.std() / math.sqrt(len(ratios)) <= 1:
        return 0.0
    return nats - max(power * nats - math.log(np.mean(ratios**power)) for power in (0.1, 0.25, 0.5, 0.75, 1))
