"""KSG for one scalar pair with few ties, from one sort of each column. It gives `KSG`'s value, faster."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from infocut.data import Floats, Ints
from infocut.estimators import SHARED_NEIGHBOURS


@lru_cache(maxsize=4)
def _tables(n_samples: int, seed: int) -> tuple[Floats, Floats]:
    """Sorted normal scores, and the digamma of each count."""
    scores = np.sort(np.random.default_rng(seed).standard_normal(n_samples))
    return scores, scipy.special.digamma(np.maximum(np.arange(n_samples + 1), 1))


@dataclass(frozen=True)
class Line:
    order: Ints
    # The coordinates, rising.
    points: Floats
    psi: Floats

    def count_within(self, radii: Floats) -> Ints:
        from infocut.numerics import neighbour_kernels as kernels

        return kernels.count_on_line(self.points, np.array([0, len(self.points)]), radii)


def _sorted(values: Floats) -> tuple[Ints, Floats]:
    """Each row's number rides in the last bits of its value, since a plain sort is several times as fast as argsort."""
    bits, mask = values.view(np.int64), 2 ** len(values).bit_length() - 1
    keys = (bits ^ ((bits >> 63) & (2**63 - 1))) & ~mask | np.arange(len(values))
    keys.sort()
    order = keys & mask
    rising = values[order]
    if (rising[1:] < rising[:-1]).any():
        mended = np.argsort(rising, kind="stable")
        return order[mended], rising[mended]
    return order, rising


def as_line(values: Floats, seed: int, *, use_ranks: bool) -> Line | None:
    """None when ties are more than the accidents of finite precision, and so need the general estimator."""
    order, rising = _sorted(values)
    is_tied = rising[1:] == rising[:-1]
    n_tied = np.count_nonzero(is_tied)
    if n_tied > 0.03 * len(values) or (n_tied and np.count_nonzero(rising[3:] == rising[:-3]) > 0.001 * len(values)):
        return None
    scores, psi = _tables(len(values), seed)
    if not use_ranks:
        centred = rising - rising[len(rising) // 2]
        centred /= max(-centred[0], centred[-1])
        return Line(order, centred / centred.std(), psi)
    if n_tied:
        # Equal values share a score, so that the order of the rows cannot matter.
        scores = scores[np.maximum.accumulate(np.arange(len(values)) * np.concatenate([[True], ~is_tied]))]
    return Line(order, scores, psi)


def between_lines(x: Line, y: Line, k: int) -> tuple[float, float, list[float]]:
    """The estimate, its standard error, and the mean step of each one's rank between neighbours in the other."""
    from infocut.numerics import neighbour_kernels as kernels
    from infocut.selection._kernels import summarise_pair

    n_samples, places = len(x.order), np.arange(len(x.order))
    # Samples are numbered by their rank in x.
    rank_in_x = np.empty_like(places)
    rank_in_x[x.order] = places
    by_y, heights = rank_in_x[y.order], np.empty(n_samples)
    heights[by_y] = y.points
    radii = kernels.radii_in_plane(x.points, heights, places, by_y, k)
    counts = x.count_within(radii), y.count_within(radii[by_y])
    mean, spread, *steps = summarise_pair(x.psi, *counts, by_y).tolist()
    nats = float(x.psi[k] + x.psi[n_samples]) - mean
    return nats, math.hypot(SHARED_NEIGHBOURS * spread / math.sqrt(n_samples), k / n_samples), steps


def line_against_labels(line: Line, labels: Ints, k: int) -> tuple[float, float]:
    from infocut.numerics import neighbour_kernels as kernels

    sizes = np.bincount(labels)
    in_order = labels.astype(np.min_scalar_type(len(sizes)))[line.order]
    by_label = np.argsort(in_order, kind="stable")
    radii = np.empty(len(labels))
    radii[by_label] = kernels.radii_on_line(line.points[by_label], np.concatenate([[0], np.cumsum(sizes)]), k)
    by_size = line.psi[np.clip(sizes - 1, 0, k)] + line.psi[len(labels)] - line.psi[sizes]
    terms = by_size[in_order] - line.psi[line.count_within(radii)]
    if (sizes == 1).any():
        terms[sizes[in_order] == 1] = 0
    return terms.mean(), SHARED_NEIGHBOURS * terms.std() / math.sqrt(len(labels))
