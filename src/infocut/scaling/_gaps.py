"""Samples made whole: without wild cells, without sites that never have a value, and with other gaps summed out.

A gap is summed out by drawing it from its distribution given the rest of its sample (stochastic EM). The completed
samples are then draws of the whole field, and every model and estimator can take them.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from infocut import graphs
from infocut.data import Array, Bools, Extremes, Floats, Ints, Samples, as_samples, long_axes, subset, wild_cells
from infocut.models import Scale
from infocut.numerics.gaussian_gaps import completed, fit_with_gaps
from infocut.runtime import InputError, Note, failure, progress_bar, remark, require_memory, warning

# A feature or a sample with under this share of its values is left out.
_LEAST_KNOWN = 0.1
# Whole samples alone are used if they are this share, or for labels, which can hide a parity, the second.
_ENOUGH_WHOLE, _ENOUGH_WHOLE_LABELS, _LEAST_WHOLE_LABELS = 0.9, 0.25, 1000
_MOST_GAPS = 0.5
# Gaps are drawn within blocks of the grid, of up to so many features and with so many samples to each.
_MOST_FEATURES, _ROWS_A_FEATURE, _MOST_FITTED_VALUES = 1024, 4, 2**24
_STRAIGHTNESS, _N_DONORS, _N_MATCHING_SWEEPS = 0.995, 10, 2
# Drawn gaps misfit if they cost so many standard errors, and this share of the largest MI.
_CLEAR_ERRORS, _GRAVE_SHARE = 4, 0.1


@dataclass(frozen=True)
class WholeSamples:
    samples: Samples
    # The gaps that were drawn in each sample, if there were any.
    n_drawn: Ints | None = None

    @classmethod
    def of(cls, samples: Samples) -> "WholeSamples":
        """The draws have a seed of their own, so that a density knows its data again."""
        has_gaps = False
        if samples._truth is None:
            samples, has_gaps = _without_wild_rows(samples)
        return _without_gaps(samples) if has_gaps else cls(replace(samples, _may_have_gaps=False))

    def misfit(self, logs: Floats, peak: float) -> list[Note]:
        """`logs` are the best model's, for the first samples. Good draws surprise it no more than real values do."""
        assert self.n_drawn is not None
        counts = self.n_drawn[: len(logs)]
        if np.ptp(counts) == 0 or np.ptp(logs) == 0:
            return []
        line = scipy.stats.linregress(counts, -logs)
        cost = line.slope * counts.mean()
        if line.slope < _CLEAR_ERRORS * line.stderr or cost < _GRAVE_SHARE * peak:
            return []
        cause = (
            f"The values drawn for the gaps fit the best model {cost:.2g} nats a sample worse than real ones do, so "
            "they have broken some dependence, and the MI may read far too low."
        )
        return [failure("gaps-misfit", cause, "Scan the samples that have no gap, or a crop that has few.")]


def _without_wild_rows(samples: Samples) -> tuple[Samples, bool]:
    """And whether there are gaps. A wild value that was only pulled in would still be far from its neighbours."""
    if next(samples.batches()).itemsize == 1:
        return samples, False
    extremes = Extremes.of(samples)
    if samples._is_text or not (wild := wild_cells(samples, extremes)):
        return samples, extremes.has_gaps
    site = ", ".join(map(str, np.unravel_index(wild.features[0], samples.shape)))
    kept = np.delete(np.arange(len(samples)), wild.rows)
    note = wild.note(f"Site ({site})", f"{len(samples) - len(kept):,} of {len(samples):,} samples were left out.")
    return replace(subset(samples, kept), notes=(*samples.notes, note)), extremes.has_gaps


def _without_gaps(samples: Samples) -> WholeSamples:
    require_memory(16.0 * samples.n_values, f"Summing out the gaps of {samples.source}", "Use fewer samples.")
    rows = samples.to_array().reshape(len(samples), -1)
    gaps, notes = np.isnan(rows), list(samples.notes)
    n_known = len(rows) - gaps.sum(axis=0)
    absent = n_known <= _LEAST_KNOWN * n_known.max()
    if np.count_nonzero(~absent) < 2:
        raise InputError(f"{samples.source} has values at fewer than two sites: all else is missing (NaN).")
    if absent.any():
        cause = f"{absent.sum():,} of {len(absent):,} sites are missing in all or nearly all samples."
        notes.append(remark("absent-sites", f"{cause} They are left out of the cuts."))
        # A value that occurs anyway adds no level.
        rows[:, absent], gaps[:, absent] = rows.flat[np.argmin(gaps | absent)], False
    counts = gaps.sum(axis=1)
    is_whole, sites = counts == 0, np.flatnonzero(~absent)
    are_labels = samples._is_text or not Scale.of(rows[~gaps][: 2**20, None]).is_ordered
    least = max(_ENOUGH_WHOLE_LABELS * len(rows), _LEAST_WHOLE_LABELS) if are_labels else math.inf
    is_enough = is_whole.sum() >= min(least, _ENOUGH_WHOLE * len(rows))
    kept = is_whole if is_enough else counts <= (1 - _LEAST_KNOWN) * len(sites)
    if not kept.all():
        cause = f"{(~kept).sum():,} of {len(kept):,} samples {'have gaps' if is_enough else 'are nearly empty'}"
        notes.append(warning("rows-dropped", f"{cause}, and were left out. That takes gaps to fall by chance."))
        rows, counts = rows[kept], counts[kept]
    if counts.any():
        if (share := counts.mean() / len(sites)) > _MOST_GAPS:
            raise InputError(f"{samples.source} lacks {share:.0%} of its values, past the limit of half. Crop it.")
        _draw_gaps(rows, _blocks(samples.shape, absent, len(rows)), np.random.default_rng(0))
        cause = (
            f"{share:.1%} of the values are missing, and were summed out by draws that follow the other sites. That "
            "takes a gap to tell nothing of its own value, and loses dependence that no pair of sites shows."
        )
        notes.append(warning("gaps", cause))
    # A covariance is known from the pairs that have both values, and the draws add as much noise again.
    pairs = float(np.mean((1 - counts / len(sites)) ** 2))
    whole = replace(
        samples,
        _read=as_samples(rows.reshape(-1, *samples.shape))._read,
        n_samples=len(rows),
        notes=tuple(notes),
        _may_have_gaps=False,
        _absent=absent if absent.any() else None,
        _worth=1 / (1 / pairs + 1 - pairs),
    )
    return WholeSamples(whole, counts if counts.any() else None)


def _blocks(shape: tuple[int, ...], absent: Bools, n_rows: int) -> list[Ints]:
    order = graphs.grid_tree(grid if len(grid := long_axes(shape)) <= 3 else len(absent)).order
    order = order[~absent[order]]
    return np.array_split(order, math.ceil(len(order) / np.clip(n_rows // _ROWS_A_FEATURE, 2, _MOST_FEATURES)))


def _draw_gaps(rows: Array, blocks: list[Ints], generator: np.random.Generator) -> None:
    with progress_bar("Summing out gaps", len(blocks)) as advance:
        for block in blocks:
            rows[:, block] = _drawn(rows[:, block].astype(np.float64), generator)
            advance(1)


def _drawn(values: Floats, generator: np.random.Generator) -> Floats:
    """From a Gaussian. A feature that is not normal enters by its normal scores, and then takes the value of a sample
    whose prediction is close to its own (predictive mean matching: Little, 1988), which keeps its levels and its skew.
    """
    gaps, scores, is_normal = np.isnan(values), np.full(values.shape, np.nan), np.zeros(values.shape[1], bool)
    centres, spreads = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    for k, known in enumerate(~gaps.T):
        own = values[known, k]
        ranked = scipy.special.ndtri(scipy.stats.rankdata(own) / (len(own) + 1))
        is_normal[k] = len(np.unique(own)) > len(own) / 2 > 1 and np.corrcoef(own, ranked)[0, 1] > _STRAIGHTNESS
        scores[known, k] = (own - centres[k]) / spreads[k] if is_normal[k] else ranked
    mean, precision = fit_with_gaps(scores[:: 1 + scores.size // _MOST_FITTED_VALUES])
    scores = completed(scores, mean, precision, generator)[0]
    values = np.where(gaps, centres + spreads * scores, values)
    matched = np.flatnonzero(~is_normal & gaps.any(axis=0))
    for _ in range(_N_MATCHING_SWEEPS):
        predictions = scores[:, matched] - (scores - mean) @ precision[:, matched] / precision.diagonal()[matched]
        for j, own in zip(matched, predictions.T, strict=True):
            donors = generator.permutation(np.flatnonzero(~gaps[:, j]))
            donors = donors[np.argsort(own[donors])]
            places = own[donors].searchsorted(own[gaps[:, j]])
            places += generator.integers(-_N_DONORS // 2, _N_DONORS // 2, len(places))
            chosen = donors[places.clip(0, len(donors) - 1)]
            scores[gaps[:, j], j], values[gaps[:, j], j] = scores[chosen, j], values[chosen, j]
    return values
