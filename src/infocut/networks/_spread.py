"""A real feature's own distribution, as a monotone map to a standard normal score z.

p(x) = phi(z(x)) z'(x). The map is linear between knots, and grows as a logarithm past the last ones, so the tails are
heavy. A Born machine says which bin a value is in, and this says where in the bin (after Meiburg, Chen, Miller, Tihon,
Rabusseau and Perdomo-Ortiz, 2023).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from infocut.data import Array, Floats
from infocut.runtime import Record

# Knots are chosen among this many quantiles and this many evenly spaced values.
_N_QUANTILES, _N_EVEN = 48, 24
# A value that holds this share of the samples, and at least this many, may get a bin to itself.
_ATOM_SHARE, _ATOM_COUNT = 0.03, 5
_N_BINS, _OUTER_SCORE = 32, 2.7
# A normal score that no draw reaches.
_NEVER = 9.0
_N_POINTS_A_BIN = 64


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Spread(Record):
    knots: Floats
    scores: Floats
    # Values are multiples of this, and get probabilities. With 0 they get densities.
    step: float
    # Without a step: the values that occur often, each of which stands for all between its two knots.
    atoms: Floats
    # No draw lies under this.
    least: float = -math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        rises = np.diff([self.knots, self.scores])
        if not rises.size or not (np.isfinite(rises) & (rises > 0)).all():
            raise ValueError("a density needs rising knots")

    @classmethod
    def fit(cls, distinct: Floats, counts: Array, step: float, least: float = -math.inf) -> "Spread":
        """With the knots whose likelihood, less ln n for each, is greatest."""
        n, gaps = counts.sum(), np.diff(distinct)
        is_atom = counts >= max(_ATOM_SHARE * n, _ATOM_COUNT)
        width = step or float(np.median(gaps))
        # Halfway between values; but right beside an atom, and beside every whole number.
        reach = np.minimum(gaps, width) / 2
        above = np.r_[distinct[:-1] + np.where(is_atom[:-1] | bool(step), reach, gaps / 2), distinct[-1] + width / 2]
        below = np.r_[distinct[0] - width / 2, distinct[1:] - reach]
        shares = ndtr(np.linspace(-1, 1, _N_QUANTILES) * ndtri(1 - 1 / (n + 1)))
        even = np.linspace(distinct[0], distinct[-1], _N_EVEN)[1:-1]
        even = step * (np.floor(even / step) + 0.5) if step else even
        even = even[np.abs(even[:, None] - distinct[is_atom]).min(axis=1, initial=np.inf) > width / 2]
        ranks = np.searchsorted(counts.cumsum(), shares * n)
        places = np.unique(np.r_[below[0], above[-1], above[ranks], even, above[is_atom], below[is_atom]])
        places = places[np.r_[True, np.diff(places) > 1e-6 * width]]
        within = np.diff(np.r_[0, counts.cumsum()][np.searchsorted(distinct, places)])
        scores = ndtri((0.5 + np.r_[0, (within + 1 / len(within)).cumsum()]) / (n + 2))
        kept = _best_knots(places, scores, within, math.log(n))
        atoms = distinct[is_atom & np.isin(above, places[kept]) & np.isin(below, places[kept]) & (not step)]
        return cls(knots=places[kept], scores=scores[kept], step=step, atoms=atoms, least=least)

    @classmethod
    def of_bytes(cls, counts: Array, step: float) -> "Spread":
        """A probability for each of 0, step, ..., 255 step, and none beyond."""
        scores = ndtri(np.r_[0, (counts + 0.5).cumsum()] / (counts + 0.5).sum()).clip(-_NEVER, _NEVER)
        return cls(knots=step * (np.arange(257) - 0.5), scores=scores, step=step, atoms=np.zeros(0))

    def edges(self) -> Floats:
        """Where to part the values into bins."""
        if self.scores[-1] == _NEVER:
            # Even steps in the root of the probability, which parts an image's rare grays as well as its common ones.
            roots = np.sqrt(np.diff(ndtr(self.scores)))
            roots *= _N_BINS / roots.sum()
            is_edge = (np.diff(roots.cumsum().astype(int)) > 0) | (roots[1:] > 0.5) | (roots[:-1] > 0.5)
            return self.knots[1:-1][is_edge]
        reach = min(_OUTER_SCORE, self.scores[-1])
        edges = self.value_at(np.linspace(-reach, reach, _N_BINS - 1))
        edges = self.step * (np.floor(edges / self.step) + 0.5) if self.step else edges
        edges = edges[~np.isin(self._snapped(edges), self.atoms) & (self.knots[0] < edges) & (edges < self.knots[-1])]
        return np.unique(np.r_[edges, self.knots[1:-1]])

    def bounds(self, edges: Floats) -> Floats:
        """The share of the distribution below each bin, and then 1."""
        return np.r_[0, ndtr(self._score_at(edges)[0]), 1]

    def means(self, edges: Floats) -> Floats:
        points = (np.arange(_N_POINTS_A_BIN)[:, None] + 0.5) / _N_POINTS_A_BIN
        return self.within(edges, np.arange(len(edges) + 1), points).mean(axis=0)

    def within(self, edges: Floats, bins: Array, shares: Floats | float) -> Floats:
        """The values that lie these shares of the way through these bins."""
        bounds = self.bounds(edges)
        if self.least > -math.inf:
            bounds = bounds.clip(min=ndtr(self._score_at(np.array([self.least - self.step / 2]))[0]))
        below = bounds[bins] + shares * np.diff(bounds)[bins]
        return self._snapped(self.value_at(ndtri(below.clip(1e-16, 1 - 1e-16)))).clip(min=self.least)

    def log_density(self, values: Array) -> Floats:
        """Or, with a step, the log-probability of the nearest multiple."""
        if not self.step:
            scores, log_slopes = self._score_at(values)
            return log_slopes - scores**2 / 2 - math.log(2 * math.pi) / 2
        low, high = (self._score_at(self._snapped(values) + half * self.step)[0] for half in (-0.5, 0.5))
        # The lower tail keeps its digits, so the upper is mirrored onto it.
        near, far = log_ndtr(np.minimum(high, -low)), log_ndtr(np.minimum(low, -high))
        return near + np.log(-np.expm1(np.minimum(far - near, -1e-16)))

    def value_at(self, scores: Floats) -> Floats:
        inside = scores.clip(self.scores[0], self.scores[-1])
        beyond = np.sign(scores - inside) * np.expm1(np.abs(scores - inside))
        return np.interp(inside, self.scores, self.knots) + beyond / self._tail_slopes[1 * (beyond > 0)]

    @property
    def _tail_slopes(self) -> Floats:
        """Over the last unit of score on each side, since the last two samples may be close by chance."""
        ends = [0, -1]
        return np.array([1, -1]) / (np.interp(self.scores[ends] + [1, -1], self.scores, self.knots) - self.knots[ends])

    def _score_at(self, values: Array) -> tuple[Floats, Floats]:
        """z and ln z'."""
        inside = values.clip(self.knots[0], self.knots[-1])
        slopes = (np.diff(self.scores) / np.diff(self.knots))[np.searchsorted(self.knots[1:-1], inside)]
        slopes = np.where(values == inside, slopes, self._tail_slopes[1 * (values > inside)])
        beyond = np.log1p(np.abs(values - inside) * slopes)
        return np.interp(inside, self.knots, self.scores) + np.sign(values - inside) * beyond, np.log(slopes) - beyond

    def _snapped(self, values: Array) -> Floats:
        if self.step:
            return np.round(values / self.step) * self.step + 0.0
        for atom in self.atoms:
            place = np.searchsorted(self.knots, atom)
            values = np.where((self.knots[place - 1] <= values) & (values <= self.knots[place]), atom, values)
        return values


def _best_knots(places: Floats, scores: Floats, counts: Array, penalty: float) -> list[int]:
    """By dynamic programming. `counts` are of the samples between each two places."""
    best, before = np.zeros(len(places)), np.zeros(len(places), int)
    for end in range(1, len(places)):
        slopes = (scores[end] - scores[:end]) / (places[end] - places[:end])
        masses = np.diff(ndtr(scores[end] - slopes[:, None] * (places[end] - places[: end + 1])))
        totals = best[:end] + np.triu(np.log(masses.clip(min=1e-300))) @ counts[:end] - penalty
        best[end], before[end] = totals.max(), totals.argmax()
    kept = [len(places) - 1]
    while kept[-1]:
        kept.append(int(before[kept[-1]]))
    return kept[::-1]
