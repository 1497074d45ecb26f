"""Wild cells: the few that lie so far beyond a feature's other values that they alone would decide a fit.

The rows are parted into stretches. A feature's largest values are those of its stretches, and they are wild above a gap
several times as wide as all that lies between that gap and the centre. A long tail has no such gap.
"""

import math
from dataclasses import dataclass

import numpy as np

from infocut.data.arrays import Array, Floats, Ints
from infocut.data.samples import Samples
from infocut.runtime import Note, warning

_MOST_STRETCHES, _LEAST_STRETCHES, _LEAST_ROWS = 256, 8, 4
# For normal values, a cell is then wild from about 14 standard deviations.
_GAP = 4
# More rows than these shares, for one feature or for all, are a part of the data.
_FEATURE_SHARE, _TOTAL_SHARE, _ALWAYS_FEW = 0.004, 0.02, 2
_VALUES_HELD = 2**22


@dataclass(frozen=True)
class WildCells:
    rows: Ints
    features: Ints
    values: Array

    def __len__(self) -> int:
        return len(self.rows)

    def note(self, place: str, outcome: str, value: object = None) -> Note:
        """`place` names the first cell's feature, and `value` spells that cell if it is no plain number."""
        value = f"{self.values[0]:g}" if value is None else value
        cause = f"{place} holds {value} in row {self.rows[0]} (counting from 0), far beyond its other values."
        cause += f" There are {len(self):,} such cells." * (len(self) > 1) + f" {outcome}"
        return warning("wild-cell", cause, "If it marks a gap or is a slip, correct it.")


@dataclass(frozen=True)
class Extremes:
    """Each of shape (stretches, features), and NaN where a stretch has only gaps."""

    lows: Floats
    highs: Floats
    has_gaps: bool

    @classmethod
    def of(cls, samples: Samples) -> "Extremes":
        n_features = math.prod(samples.shape)
        n_stretches = max(min(len(samples) // _LEAST_ROWS, _MOST_STRETCHES, _VALUES_HELD // n_features), 1)
        lows, highs = np.full((2, n_stretches, n_features), np.nan)
        start, has_gaps = 0, False
        for batch in samples.batches():
            stretches = (start + np.arange(len(batch))) * n_stretches // len(samples)
            distinct, firsts = np.unique(stretches, return_index=True)
            for k, rows in zip(distinct, np.split(batch.reshape(len(batch), n_features), firsts[1:]), strict=False):
                lows[k] = np.fmin(lows[k], np.fmin.reduce(rows))
                highs[k] = np.fmax(highs[k], np.fmax.reduce(rows))
            start, has_gaps = start + len(batch), has_gaps or bool(np.isnan(batch.max(initial=0)))
        return cls(lows, highs, has_gaps)


def wild_cells(samples: Samples, extremes: Extremes | None = None) -> WildCells:
    """Gaps are passed over. It takes one pass, and a second only if some cell is wild."""
    n_rows = len(samples)
    extremes = extremes or Extremes.of(samples)
    lows, highs = extremes.lows, extremes.highs
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    if len(lows) >= _LEAST_STRETCHES:
        low, high = -_tame_limit(-lows, -highs), _tame_limit(highs, lows)
        start = 0
        for batch in samples.batches() if np.isfinite([low, high]).any() else ():
            flat = batch.reshape(len(batch), -1)
            rows, features = np.nonzero((flat < low) | (flat > high))
            found.append((start + rows, features, flat[rows, features]))
            start += len(batch)
    rows, features, values = map(np.concatenate, zip(*found, strict=True))
    is_few = np.bincount(features)[features] <= max(_ALWAYS_FEW, _FEATURE_SHARE * n_rows)
    is_few &= len(np.unique(rows[is_few])) <= max(_ALWAYS_FEW, _TOTAL_SHARE * n_rows)
    return WildCells(rows[is_few], features[is_few], values[is_few])


def _tame_limit(highs: Floats, lows: Floats) -> Floats:
    """For each feature, the value under its lowest wild gap, or infinity."""
    n_filled, features = np.count_nonzero(~np.isnan(highs), axis=0), np.arange(highs.shape[1])
    highs, lows = -np.sort(-highs, axis=0), np.sort(lows, axis=0)
    usual_high, usual_low = highs[n_filled // 2, features], lows[n_filled // 2, features]
    upper, lower = highs[: len(highs) // 8], highs[1 : len(highs) // 8 + 1]
    with np.errstate(over="ignore"):
        is_gap = upper - lower > _GAP * (lower - usual_high / 2 - usual_low / 2)
    # A feature that seldom varies has no scale to judge by.
    is_gap &= (usual_high > usual_low) & (np.arange(len(upper))[:, None] < n_filled // 8)
    return np.where(is_gap, lower, np.inf).min(axis=0)
