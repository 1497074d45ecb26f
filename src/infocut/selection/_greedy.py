"""Ordering columns one at a time by terms of two or three of them: mRMR, JMI and CMIM."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from infocut.data import Floats, Ints
from infocut.selection._bins import BinnedTable, Coded

# The least redundancy to divide by, as a share of the best relevance.
_LEAST_REDUNDANCY = 0.05


@dataclass(frozen=True)
class Step:
    column: int
    relevance: float
    redundancy: float
    score: float


def greedy_steps(
    table: BinnedTable, targets: Sequence[Coded], left: Ints, forced: Sequence[int], criterion: str
) -> Iterator[Step]:
    """The `forced` columns, and then the best of those `left`, whose order settles ties.

    With S the columns chosen, the score is I(x; y) less, or over, the mean of I(x; s) (Peng, Long and Ding, 2005); or
    the mean (Yang and Moody, 1999) or the least (Fleuret, 2004) of I(x; y | s).
    """

    def told(given: Coded | None = None) -> Floats:
        return np.mean([table.information(left, target, given).corrected for target in targets], axis=0)

    relevance = scores = told()
    least_divisor = _LEAST_REDUNDANCY * max(float(relevance.max()), 1e-12)
    redundancy = np.zeros(len(left))
    total = np.zeros(len(left))
    least = np.full(len(left), np.inf)
    for count in range(1, len(left) + 1):
        place = int(np.argmax(left == forced[count - 1] if count <= len(forced) else scores.round(12)))
        yield Step(int(left[place]), relevance[place], redundancy[place], scores[place])
        chosen = table[left[place]]
        left, relevance, total, least = (np.delete(each, place) for each in (left, relevance, total, least))
        if criterion in ("jmi", "cmim"):
            gains = told(chosen)
            total += gains
            least = np.minimum(least, gains)
            scores = total / count if criterion == "jmi" else least
            redundancy = relevance - scores
        else:
            total += table.information(left, chosen).corrected
            redundancy = total / count
            scores = (
                relevance - redundancy if criterion == "mrmr" else relevance / np.maximum(redundancy, least_divisor)
            )
