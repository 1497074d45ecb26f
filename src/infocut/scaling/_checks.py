"""What a scan learns about the samples while the estimator reads them: pictures, and warning signs."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.blas import sgemm

from infocut.cuts import Cuts
from infocut.data import Array, Bools, Floats, Ints, RowPicker, Samples, long_axes
from infocut.runtime import Note, Record, warning
from infocut.scaling._serial import Autocorrelation, autocorrelation, observables
from infocut.scaling._two_point import TwoPoint, two_point

_MOST_DRAWN_CUTS = 6
_CHECKED_ROWS = 2048
_TWO_POINT_VALUES = 2**20
_MOST_CHECKED_VALUES = 2**24
# Near copies are sought for a few samples among many, on a few of the sites.
_SKETCH_ROWS, _SKETCH_SITES, _N_SOUGHT = 2**15, 48, 96
_MOST_OBSERVED_ROWS = 2**21
# Repeats are no copies among so few different rows, or if nearly all have another row within so many sites.
_FEW_STATES, _ISOLATED_SHARE, _NEAR_SITES = 16, 0.1, 2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Preview(Record):
    """What the report draws. Arrays have the grid's shape, and channels are averaged.

    Attributes
    ----------
    mean : of each site
    covariance : of the centre site with every site
    cut_sizes, cut_masks : a few of the cuts
    """

    mean: Floats | None = None
    # Only in older files, which have their first sample in place of the mean. It is never drawn.
    example: Floats | None = None
    covariance: Floats
    cut_sizes: Ints
    cut_masks: Bools


class SampleChecks:
    """Read `samples` in place of the original. The first full pass fills the checks."""

    def __init__(self, source: Samples, grid: tuple[int, ...], *, is_periodic: bool) -> None:
        self._source, self._grid, self._is_periodic = source, grid, is_periodic
        self._centre = int(np.ravel_multi_index([length // 2 for length in grid], grid))
        self._is_complete = False
        self._is_sequence = len(long_axes(grid)) == 1 and math.prod(grid) == math.prod(source.shape)
        self._may_be_chain = not source._is_text and source._truth is None
        self.samples = replace(source, _read=self._read)

    def _read(self) -> Iterator[Array]:
        if self._is_complete:
            yield from self._source.batches()
            return
        n_sites = math.prod(self._grid)
        self._sums, self._products = np.zeros(n_sites), np.zeros(n_sites)
        self._picker = RowPicker(
            self._source.n_samples, min(_CHECKED_ROWS, _MOST_CHECKED_VALUES // math.prod(self._source.shape))
        )
        self._sequences = RowPicker(self._source.n_samples, _TWO_POINT_VALUES // n_sites)
        self._sketch: list[Array] = []
        self._observed: list[Array] = []
        sketched = np.random.default_rng(0).permutation(n_sites)[:_SKETCH_SITES]
        for index, batch in enumerate(self._source.batches()):
            sites = batch.reshape(len(batch), n_sites, -1)
            sites = sites[..., 0] if sites.shape[-1] == 1 else sites.mean(axis=-1, dtype=np.float64)
            if index == 0:
                self._first = sites[0].astype(np.float64)
            precision = np.result_type(sites.dtype, np.float32)
            shifted = np.subtract(sites, self._first.astype(precision), dtype=precision)
            # einsum keeps NumPy's BLAS threads asleep, so that they do not fight the estimator's.
            with np.errstate(over="ignore", invalid="ignore"):
                self._sums += np.einsum("ij->j", shifted)
                self._products += np.einsum("ij,i->j", shifted, shifted[:, self._centre].copy())
            self._picker.add(batch)
            if (n_wanted := _SKETCH_ROWS - sum(map(len, self._sketch))) > 0:
                with np.errstate(over="ignore"):
                    self._sketch.append(shifted[:n_wanted].take(sketched, axis=1).astype(np.float32))
            if self._may_be_chain and sum(map(len, self._observed)) < _MOST_OBSERVED_ROWS:
                self._observed.append(observables(sites))
            if self._is_sequence:
                self._sequences.add(batch)
            yield batch
        self._is_complete = True

    def _finish(self) -> None:
        if not self._is_complete:
            for _ in self._read():
                pass

    def preview(self, cuts: Cuts) -> Preview:
        self._finish()
        n = self._source.n_samples
        covariance = (self._products - self._sums * self._sums[self._centre] / n) / max(n - 1, 1)
        mean = self._first + self._sums / n
        if self._source._absent is not None:
            mean[self._source._absent.reshape(len(mean), -1).all(axis=1)] = np.nan
        drawn = [cuts[i] for i in np.unique(np.linspace(0, len(cuts) - 1, _MOST_DRAWN_CUTS).round().astype(int))]
        return Preview(
            mean=mean.reshape(cuts.shape),
            covariance=covariance.reshape(cuts.shape),
            cut_sizes=np.array([cut.size for cut in drawn], dtype=np.int64),
            cut_masks=np.array([cut.mask for cut in drawn]),
        )

    def two_point(self) -> TwoPoint | None:
        self._finish()
        if not self._is_sequence:
            return None
        return two_point(self._sequences.rows(), are_labels=self._source._is_text, is_ring=self._is_periodic)

    @cached_property
    def autocorrelation(self) -> Autocorrelation | None:
        self._finish()
        if not self._may_be_chain:
            return None
        flips = self._source._symmetries is not None and "flip" in self._source._symmetries.names
        return autocorrelation(np.vstack(self._observed), np.vstack(self._sketch), len(self._source), flips=flips)

    def is_uneven(self) -> bool:
        """Whether much of the grid hardly ever changes, as a blank border does."""
        self._finish()
        rows = self._picker.rows()
        changes = (rows[1:] != rows[:-1]).reshape(len(rows) - 1, math.prod(self._grid), -1).any(axis=-1)
        activity = changes.mean(axis=0)
        if self._source._absent is not None:
            activity = activity[~self._source._absent.reshape(len(activity), -1).all(axis=1)]
        return bool(np.mean(activity < 0.1 * np.quantile(activity, 0.9)) > 0.1)

    def notes(self) -> tuple[Note, ...]:
        self._finish()
        # A chain repeats itself whenever it refuses a move, and those repeats must stay.
        chain = self.autocorrelation
        notes = [chain.note() if chain else _repeats(self._picker.rows()) or _near_copies(np.concatenate(self._sketch))]
        notes += [] if self._source._is_text or self._is_periodic else [_layout(self._grid)]
        return tuple(note for note in notes if note)


def _repeats(rows: Array) -> Note | None:
    # Few features with few values repeat by chance. Few of these rows should, unless they are copies.
    counts = Counter(row.tobytes() for row in rows)
    n_repeats, n_tolerated = len(rows) - len(counts), max(2, len(rows) // 500)
    if n_repeats <= n_tolerated or len(counts) <= _FEW_STATES:
        return None
    chance = np.mean(rows == rows[np.random.default_rng(0).permutation(len(rows))], axis=0)
    if np.sum(np.log(np.maximum(chance, 1 / len(rows) ** 2))) > -3 * math.log(len(rows)):
        return None
    if n_repeats * _isolated_share(counts, rows.dtype) <= max(n_tolerated, _ISOLATED_SHARE * n_repeats):
        return None
    return warning(
        "copies",
        f"{n_repeats:,} of {len(rows):,} samples checked repeat another one exactly. If they are copies, not "
        "separate draws, the MI reads too high and can look like a volume law.",
        "If so, remove them.",
    )


def _isolated_share(counts: Counter[bytes], dtype: np.dtype[Any]) -> float:
    """Of the repeats. Where low entropy explains one, other rows differ from it at only a few sites."""
    distinct = np.array([np.frombuffer(key, dtype) for key in counts])
    repeats = np.repeat(np.arange(len(counts)), np.array(list(counts.values())) - 1)
    sought = repeats[:: math.ceil(len(repeats) / _N_SOUGHT)]
    nearest = np.array([np.partition((distinct != distinct[i]).sum(axis=1), 1)[1] for i in sought])
    return float(np.mean(nearest > min(_NEAR_SITES, distinct.shape[1] // 4)))


def _near_copies(rows: Array) -> Note | None:
    """Distances to the 5th and 20th neighbours give the data's dimension, and so how near the first should be."""
    rows = rows.clip(-1e15, 1e15, out=rows)
    spreads = np.ptp(rows, axis=0)
    varies = spreads > 0
    if len(rows) < _N_SOUGHT or np.count_nonzero(varies) < 8:
        return None
    rows = (rows.compress(varies, axis=1) / spreads[varies]).astype(np.float32, copy=False)
    sought, norms = rows[:: len(rows) // _N_SOUGHT][:_N_SOUGHT], np.einsum("ij,ij->i", rows, rows)
    nearest = np.empty((len(sought), 21), np.float32)
    for start in range(0, len(sought), 16):
        squares = sgemm(-2, rows.T, sought[start : start + 16].T, trans_a=1).T + norms
        squares.partition(20, axis=1)
        nearest[start : start + 16] = np.sort(squares[:, :21], axis=1)
    nearest += np.einsum("ij,ij->i", sought, sought)[:, None]
    # Values with few levels coincide by chance, so nothing counts as nearer than their smallest step.
    steps = np.diff(np.sort(rows[:256], axis=0), axis=0)
    nearest = np.maximum(nearest, np.min(steps, initial=1, where=steps > 0) ** 2 + 1e-4)
    half_dimension = math.log(4) / max(float(np.mean(np.log(nearest[:, 20] / nearest[:, 5]))), 1e-3)
    ratios = nearest[:, 1] / nearest[:, 5]
    share = float(np.mean((ratios < 0.5) & (ratios**half_dimension < 1e-4)))
    cause = (
        f"At least {share:.0%} of the samples have another that is far closer than chance allows, as with augmented or "
        "resampled data. The MI then reads too high and the errors are too small."
    )
    return warning("near-copies", cause, "Keep one sample of each group.") if share > 0.1 else None


def _layout(grid: tuple[int, ...]) -> Note | None:
    axes = long_axes(grid)
    if len(axes) == 3 and min(axes[0], axes[-1]) <= 4 < sorted(axes)[1]:
        cause = f"An axis of length {min(axes)} was cut as part of the grid. If it holds colour channels,"
        return warning("maybe-channels", cause, "name it with channel_axis.", "name it with --channel-axis.")
    side = math.isqrt(axes[0])
    if len(axes) == 1 and side >= 8 and side * side == axes[0]:
        cause = f"Each sample was read as a sequence of {axes[0]:,} values. If they are flattened {side}x{side} images,"
        return warning("maybe-images", cause, "reshape them.", f"give --shape {side}x{side}.")
    return None
