"""From the values of a grid or a table to codes, and the tables that say what each code stands for."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from infocut.data import Array, Bools, Floats, transposed
from infocut.models._scale import Scale
from infocut.models._shared_network.levels import REAL_LEVELS, Levels
from infocut.models._shared_network.scales import are_alike, most_linear

# More features than this share one scale, if need be after each is standardised.
MOST_SCALES = 4096
# The values that a shared scale is made from.
POOLED_VALUES = 2**21
_VALUES_AT_ONCE = 2**22
# Of the chance of a label that training never saw, given the nearest one that it did.
_LOG_UNSEEN = np.float32(np.log(1e-5))


def as_table(parts: Sequence[Floats]) -> Array:
    return np.concatenate([*parts, [0]], dtype=np.float32)


class Coding:
    """Arrays of codes have shape (rows, features + 1), and the last feature stands for one that is absent.

    Tables hold the levels of all scales in turn, and then the absent feature's. `levels` gives indices of them.
    """

    def __init__(self, samples: Array, labels: bool | Bools | None, may_reorder: bool) -> None:
        """`samples` are in a random order."""
        rows = samples.reshape(len(samples), -1)
        n_features = rows.shape[1]
        is_label = np.broadcast_to(False if labels is None else labels, n_features)
        pooled = Scale.of(samples, None if labels is None else bool(is_label.all()))
        some = samples[: 32 + POOLED_VALUES // n_features]
        is_mixed = is_label.any() and not is_label.all()
        is_alike = not is_mixed and are_alike(some, pooled)
        # Whether likelihoods are probabilities of levels, and not densities.
        self.has_levels = bool(len(pooled.levels))
        self.is_constant = (rows == rows[0]).all(axis=0)
        self._constants = rows[0, self.is_constant]
        self.n_reordered = 0
        self._standardisers: tuple[Floats, Floats] | None = None
        if (is_alike and self.has_levels) or (n_features > MOST_SCALES and not is_mixed):
            if not is_alike and not self.has_levels:
                spans = np.ptp(rows, axis=0).astype(np.float64)
                self._standardisers = rows.mean(axis=0, dtype=np.float64), np.where(spans > 0, spans, 1)
            self.scales = [Levels.of(self._standardised(some).ravel(), pooled)]
        else:
            values = some.reshape(len(some), -1)[:, ~self.is_constant].ravel()
            shared = [Levels.of(values, pooled, by_rank=own) for own in (False, True) if is_alike]
            self.scales, self.n_reordered = most_linear(
                transposed(rows), is_label | (not pooled.is_ordered), shared, may_reorder
            )

        self.log_spreads = np.log(self._standardisers[1]) if self._standardisers else 0.0
        self.is_shared = len(self.scales) == 1
        self.scale_of = np.arange(n_features) % len(self.scales)
        self.is_ordered = np.array([each.is_ordered for each in self.scales])[self.scale_of]
        is_real = np.array([each.is_real for each in self.scales])[self.scale_of]
        self.is_real = is_real & ~self.is_constant & (not self.has_levels)
        starts = np.cumsum([0, *map(len, self.scales)])
        self.offsets = np.r_[starts[self.scale_of], starts[-1]].astype(np.int32)
        self.scores = as_table([each.scores for each in self.scales])
        self.lower = as_table([each.lower for each in self.scales])
        self.upper = as_table([each.upper for each in self.scales])
        self.widths = as_table([each.upper - each.lower for each in self.scales])
        self.log_widths = as_table([each.log_widths() for each in self.scales])
        self.has_atoms = np.array([len(each.atoms) > 0 for each in self.scales])[self.scale_of] & ~self.is_constant
        # Likelihoods are densities throughout.
        self.is_density = not self.has_levels and not self.has_atoms.any()

    @cached_property
    def points(self) -> Floats:
        """The value of each level, for labels."""
        return np.concatenate([each.points for each in self.scales])

    def codes(self, samples: Array) -> Array:
        n_levels = max(map(len, self.scales))
        codes = np.zeros((len(samples), len(self.offsets)), np.min_scalar_type(n_levels - 1))
        for span, rows in self._blocks(samples):
            if self.is_shared:
                codes[span, :-1] = self.scales[0].codes(rows)
            else:
                columns = zip(self.scales, transposed(rows), strict=True)
                codes[span, :-1] = np.array([each.codes(column) for each, column in columns], codes.dtype).T
        return codes

    def values(self, codes: Array, generator: np.random.Generator) -> Floats:
        """Flat rows that have these codes."""
        rows = np.column_stack([self.scales[own].values(codes[:, j], generator) for j, own in enumerate(self.scale_of)])
        if self._standardisers is not None:
            rows = self._standardisers[0] + self._standardisers[1] * rows
        rows[:, self.is_constant] = self._constants
        return rows

    def levels(self, codes: Array) -> Array:
        """Shape (features + 1, rows)."""
        return np.add(codes.T, self.offsets[:, None], dtype=np.int32, order="C", casting="unsafe")

    def log_units(self, samples: Array, codes: Array) -> Array:
        """Less these, the log-probabilities of the levels are those of the values, or their log-densities."""
        logs = np.zeros((len(codes), len(self.scale_of)), np.float32)
        if not self.has_levels:
            logs += (self.log_widths.take(self.levels(codes)[:-1]).T + self.log_spreads) * ~self.is_constant
        for span, rows in self._blocks(samples):
            is_outer = np.isin(codes[span, :-1], (0, REAL_LEVELS - 1)) if self.is_real.any() else False
            for j in np.flatnonzero((is_outer & self.is_real[None]).any(axis=0)):
                logs[span, j] += self.scales[self.scale_of[j]].log_tails(rows[:, j])
            for index, scale in enumerate(self.scales):
                if not scale.is_ordered:
                    own = slice(None) if self.is_shared else index
                    logs[span, own] -= _LOG_UNSEEN * (scale.points[codes[span, :-1][:, own]] != rows[:, own])
        return logs

    def _blocks(self, samples: Array) -> Iterator[tuple[slice, Array]]:
        step = 1 + _VALUES_AT_ONCE // len(self.offsets)
        for start in range(0, len(samples), step):
            yield slice(start, start + step), self._standardised(samples[start : start + step])

    def _standardised(self, samples: Array) -> Array:
        rows = samples.reshape(len(samples), -1)
        return rows if self._standardisers is None else (rows - self._standardisers[0]) / self._standardisers[1]
