"""A scale of values as the network sees it: labels, or fine levels that each span a stretch of a score."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from infocut.data import Array, Floats, Ints, level_of
from infocut.models._scale import Scale
from infocut.models._shared_network.kernels import count_below

# Real values are rounded to this many levels, which bounds the MI of a value with its copy at about 7 nats.
REAL_LEVELS = 2048
_MOST_KNOTS, _MOST_REFINEMENTS, _MOST_PROBES = 65, 4, 4096
# The range over the interquartile range of the distinct values. A Gaussian's is about 7.
_LONG_TAILS = 12
_OPEN_END = 1e4
_ATOM_SHARE = 0.02
# Past the outer thresholds a density falls as an inverse square, on this share of the range.
_TAIL_SHARE = 0.02


@dataclass(frozen=True)
class Levels:
    """A value's code is the number of `thresholds` below it. The other arrays have an entry for each code."""

    thresholds: Floats
    # Near standard normal, as far as a rising map can make them.
    scores: Floats
    # The ends of each level's stretch of the score.
    lower: Floats
    upper: Floats
    # The codes of values so common that they have a probability, and no density.
    atoms: Ints
    # The one value that each code stands for, or NaN where it stands for a range.
    points: Floats
    is_ordered: bool = True
    is_real: bool = False

    def __len__(self) -> int:
        return len(self.scores)

    @classmethod
    def of(cls, values: Array, scale: Scale, *, by_rank: bool = False) -> "Levels":
        """The score is linear in the value, unless it goes `by_rank` or the tails are long."""
        levels = scale.levels
        if not scale.is_ordered or 0 < len(levels) <= 2:
            scores = np.linspace(-1, 1, len(levels))
            return cls(_between(levels), scores, scores - 0.5, scores + 0.5, np.arange(len(levels)), levels, False)
        values = np.sort(values).astype(np.float64)
        firsts = np.flatnonzero(np.r_[True, values[1:] > values[:-1]])
        common = values[firsts[np.diff(firsts, append=len(values)) > 4 + _ATOM_SHARE * len(values)]]
        distinct = levels if len(levels) else values[firsts]
        knots = distinct[[0, -1]]
        if by_rank or np.ptp(knots) > _LONG_TAILS * (distinct[3 * len(distinct) // 4] - distinct[len(distinct) // 4]):
            knots, knot_scores = _normal_scores(values, knots)
        else:
            # Dividing first keeps the squares of very small or large values in range.
            shares = (values - knots[0]) / np.ptp(knots)
            knot_scores = (np.array([0, 1]) - shares.mean()) / max(shares.std(), 1e-3)
        if len(levels):
            thresholds = _between(levels)
            edges = np.interp(thresholds, knots, knot_scores)
            scores = np.interp(levels, knots, knot_scores)
        else:
            edges, step = np.linspace(knot_scores[0], knot_scores[-1], REAL_LEVELS - 1, retstep=True)
            thresholds = np.interp(edges, knot_scores, knots)
            scores = np.r_[edges[0] - step, edges] + step / 2
        ends = np.r_[-_OPEN_END, edges], np.r_[edges, _OPEN_END]
        atoms = thresholds.searchsorted(common)
        points = levels.copy() if len(levels) else np.full(REAL_LEVELS, np.nan)
        points[atoms] = common
        return cls(thresholds, scores, *ends, atoms, points, is_real=not len(levels))

    def codes(self, values: Array) -> Array:
        if values.dtype == np.uint8:
            return level_of(self.thresholds, values)
        return count_below(self.thresholds, values.astype(np.float64).ravel()).reshape(values.shape)

    def codes_at(self, scores: Array) -> Ints:
        """The levels whose stretches hold these scores."""
        order = np.argsort(self.upper)
        return order[self.upper[order[:-1]].searchsorted(scores)]

    def values(self, codes: Ints, generator: np.random.Generator) -> Floats:
        """A real value is drawn evenly from its level, and stays within the outer thresholds."""
        points = self.points[codes]
        if not self.is_real:
            return points
        spread = np.interp(codes - generator.random(codes.shape), np.arange(REAL_LEVELS - 1), self.thresholds)
        return np.where(np.isnan(points), spread, points)

    def log_widths(self) -> Floats:
        """Of each level, in the units of the values. The outer ones have their tail's, and atoms have none."""
        if not self.is_ordered:
            return np.zeros(len(self))
        tail = _TAIL_SHARE * np.ptp(self.thresholds)
        widths = np.maximum(np.diff(self.thresholds), np.spacing(np.abs(self.thresholds[1:])))
        logs = np.log(np.r_[tail, widths, tail])
        logs[self.atoms] = 0
        return logs

    def log_tails(self, values: Array) -> Floats:
        """How much less dense each value is for lying past the outer thresholds."""
        first, last = self.thresholds[[0, -1]]
        beyond = np.maximum(first - values, values - last).clip(min=0)
        return 2 * np.log1p(beyond / (_TAIL_SHARE * (last - first)))

    def reordered(self, ranks: Ints) -> "Levels":
        """With the levels of a normal score moved into the order of `ranks`. Each keeps its probability."""
        order = np.argsort(ranks, kind="stable")
        places = np.argsort(order)
        shares = np.r_[0, np.cumsum((ndtr(self.upper) - ndtr(self.lower))[order])].clip(0, 1)
        edges = np.r_[ndtri(shares[:-1]).clip(-_OPEN_END, _OPEN_END), _OPEN_END]
        scores = ndtri(_between(shares).clip(1e-6, 1 - 1e-6))
        return replace(self, scores=scores[places], lower=edges[:-1][places], upper=edges[1:][places])


def _between(points: Floats) -> Floats:
    return points[:-1] / 2 + points[1:] / 2


def _normal_scores(values: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """Knots of the map from sorted values to the normal scores of their ranks."""
    n = len(values)
    reach = -ndtri(0.5 / n)
    # Few knots make a smooth map: the noise of single ranks would blur sharp dependence.
    ranks = (ndtr(np.linspace(-reach, reach, int(np.clip(n**0.4, 2, _MOST_KNOTS)))) * n).astype(int)
    knots = np.unique(np.r_[values[ranks], ends])
    probes = np.unique(values[:: 1 + n // _MOST_PROBES])
    true_ranks = _ranks(values, probes)
    # A piece that misses the ranks by more than Kolmogorov's test allows gets a knot, so steps and gaps get theirs.
    for _ in range(_MOST_REFINEMENTS):
        knot_ranks = _ranks(values, knots)
        pieces = knots.searchsorted(probes).clip(min=1) - 1
        misses = np.abs((n + 1) * ndtr(np.interp(probes, knots, ndtri(knot_ranks / (n + 1)))) - true_ranks)
        bad = np.flatnonzero(misses > 2 * np.sqrt(np.diff(knot_ranks))[pieces] + 2)
        if not len(bad):
            break
        bad = bad[np.argsort(-misses[bad], kind="stable")]
        knots = np.union1d(knots, probes[bad[np.unique(pieces[bad], return_index=True)[1]]])
    return knots, ndtri(_ranks(values, knots) / (n + 1))


def _ranks(values: Floats, points: Floats) -> Floats:
    """Among sorted values, from 1. Ties share their mean."""
    return (values.searchsorted(points) + values.searchsorted(points, "right") + 1) / 2
