"""The columns that a target needs: each adds something to all the others, and no other column adds to them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import scipy

from infocut.data import Ints
from infocut.selection._candidates import Candidates
from infocut.selection._curves import Curves
from infocut.selection._regression import Gain, Regression, UsedRows

# Columns are tested a few at a time, the most promising first.
_N_COMPARED, _MOST_TESTED = 4, 200


@dataclass(frozen=True)
class Thresholds:
    """The p-values at which one column, and a pair, are taken."""

    single: float
    pair: float


class Stepwise:
    """Forward and backward selection (Margaritis and Thrun, 1999) among the `eligible`, whose order settles ties.

    A column must also add `least_share` of the best one's nats, or of half a nat if that is less.
    """

    def __init__(
        self,
        candidates: Candidates,
        eligible: Ints,
        targets: Sequence[Curves],
        design: UsedRows,
        levels: Thresholds,
        *,
        least_share: float,
    ) -> None:
        self._candidates, self._levels, self._least_share = candidates, levels, least_share
        self._eligible = eligible[candidates.is_usable[eligible]]
        self._least_nats = 0.0

        @lru_cache(maxsize=2)
        def fits(chosen: tuple[int, ...]) -> list[Regression]:
            return [Regression(target, list(map(candidates.curves, chosen)), design) for target in targets]

        @cache
        def gain(j: int, chosen: tuple[int, ...]) -> Gain:
            gains = [fit.gain(candidates.curves(j)) for fit in fits(chosen)]
            return Gain(float(np.mean([each.nats for each in gains])), len(gains) * min(each.pvalue for each in gains))

        self._fits, self._gain = fits, gain
        self._ranked = lru_cache(maxsize=1)(self._rank)

    def gain(self, j: int, chosen: Sequence[int]) -> Gain:
        """What a column adds to the rest of those chosen."""
        return self._gain(j, tuple(each for each in chosen if each != j))

    def adds(self, gain: Gain) -> bool:
        return gain.pvalue <= self._levels.single and gain.nats > self._least_nats

    def search(
        self, forced: Sequence[int], most: int, advance: Callable[[int], None] = lambda count: None
    ) -> list[int]:
        """Rounds that add columns and then drop those made useless. The last looks a little past `most`."""
        chosen, limit = list(forced), most + min(most, 8) + 2
        seen: list[set[int]] = []
        while set(chosen) not in seen:
            seen.append(set(chosen))
            reach = min(3 * len(chosen) + 6, limit)
            while len(chosen) < reach and (added := self._best_single(chosen)):
                chosen = [*chosen, *added]
                advance(1)
            whole = [*chosen, *self._best_together(chosen)]
            is_stuck = len(whole) == len(chosen) < reach
            if whole != chosen or is_stuck or reach == limit:
                chosen = self._pruned(whole, forced, most)
            if (is_stuck and chosen == whole) or (reach == limit and len(chosen) == most):
                break
        return chosen

    def _rank(self, chosen: tuple[int, ...]) -> tuple[Ints, Ints]:
        """The columns that are left, the most promising first, and those of them that might pass their test."""
        left = self._eligible[~np.isin(self._eligible, chosen)]
        if not len(left):
            return left, left
        promise = np.max([self._candidates.promise(fit, left) for fit in self._fits(chosen)], axis=0)
        order = np.argsort(-promise.astype(np.float32), kind="stable")
        n_likely = np.count_nonzero(promise > scipy.special.chdtri(1, self._levels.single) / 2)
        return left[order], left[order][: min(n_likely, _MOST_TESTED)]

    def _best_single(self, chosen: list[int]) -> list[int]:
        likely = self._ranked(tuple(chosen))[1]
        for start in range(0, len(likely), _N_COMPARED):
            compared = self._eligible[np.isin(self._eligible, likely[start : start + _N_COMPARED])]
            gains = {j: gain for j in compared.tolist() if self.adds(gain := self.gain(j, chosen))}
            if gains:
                best = max(gains, key=lambda j: round(gains[j].nats, 7))
                self._least_nats = max(self._least_nats, self._least_share * min(gains[best].nats, 0.5))
                return [best]
        return []

    def _best_together(self, chosen: list[int]) -> list[int]:
        for columns, level in self._proposals(chosen):
            gain = self.gain(columns[-1], [*columns, *chosen])
            if gain.pvalue <= level and self.adds(gain):
                return columns
        return []

    def _proposals(self, chosen: list[int]) -> Iterator[tuple[list[int], float]]:
        left, level = self._ranked(tuple(chosen))[0], self._levels.single / 5
        for fit in self._fits(tuple(chosen)) if len(left) > 1 else ():
            if len(columns := self._candidates.jointly_linear(fit, left, level)) > 1:
                yield columns, level
            yield from ((pair, self._levels.pair) for pair in self._candidates.pairs(fit, left))

    def _pruned(self, chosen: list[int], forced: Sequence[int], most: int) -> list[int]:
        """Drops the weakest while it adds nothing, or there are too many. Each is tested afresh before it goes."""

        def strength(j: int) -> tuple[bool, float, int]:
            gain = self.gain(j, chosen)
            return self.adds(gain), round(gain.nats, 7), -chosen.index(j)

        while True:
            n_before = len(chosen)
            known = {j: strength(j) for j in chosen if j not in forced}
            while known:
                weakest = min(known, key=known.__getitem__)
                if (fresh := strength(weakest))[:2] != known[weakest][:2]:
                    known[weakest] = fresh
                elif fresh[0] and len(chosen) <= most:
                    break
                else:
                    chosen = [j for j in chosen if j != weakest]
                    del known[weakest]
            if len(chosen) in (n_before, most):
                return chosen
