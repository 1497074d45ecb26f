"""MI from the contingency table of two codes within the strata of a third."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from infocut.data import Array, Floats, Ints, are_repeats, as_relative, joint_codes
from infocut.numerics.few_rows import MOST_ROWS

# Past this many nats beyond chance, a table's cells are filled so unlike a shuffled one's that chance is not its bias.
_CLEAR_DEPENDENCE = 0.3
# The share of the bias that stays in doubt, since rare cells are seldom all alike. Tuned on Zipf and Dirichlet tables.
_BIAS_ERROR = 0.08
# Once chance alone reaches this share of the most that the table can hold, real dependence is hidden too.
SPARSE_SHARE = 0.25
# Nats beyond chance at which those cells hold about four rows each.
_FILLED = 1.3


@dataclass(frozen=True)
class TableFit:
    """Each field is a number, or an array with an entry for each of several tables."""

    n_samples: Any
    plug_in: Any
    # The plug-in value's mean when x is shuffled within the strata.
    chance: Any
    # The most that these margins allow: the smaller conditional entropy.
    ceiling: Any
    pointwise_variance: Any
    # The plug-in value's bias, as the counts themselves show it.
    own_bias: Any

    @property
    def _clearness(self) -> Any:
        # This runs for each column of a ranking, and np.clip is slow on one number.
        return np.minimum(np.maximum(self.plug_in - self.chance, 0) / _CLEAR_DEPENDENCE, 1)

    @property
    def corrected(self) -> Any:
        """Centred on 0 for unrelated labels, and at the ceiling where one follows from the other."""
        is_determined = (self.plug_in > self.ceiling - 1e-12) & (self.plug_in > self.chance + 1e-9)
        bias = self.chance + self._clearness * (np.minimum(self.own_bias, 2 * self.chance) - self.chance)
        nats = np.minimum(self.plug_in - bias, self.ceiling)
        return np.where(is_determined & ~np.asarray(self.is_sparse), self.ceiling, nats)[()] + 0.0

    @property
    def stderr(self) -> Any:
        # Chance adds twice its mean to the pointwise variance, of which only half is error in the total. Under clear
        # dependence, the empty cells hide some variance, and the correction brings its own.
        spread = np.maximum(self.pointwise_variance - 2 * self.chance, 0)
        corrected_by = self._clearness * np.maximum(self.own_bias, 0)
        variance = spread + np.abs(self.chance) + 6 * corrected_by
        return np.hypot(np.sqrt(variance / np.maximum(self.n_samples, 1)), _BIAS_ERROR * corrected_by)

    @property
    def is_sparse(self) -> Any:
        # Where one label all but decides the other, the few cells in use are well filled.
        is_filled = self.plug_in - self.chance > np.maximum(_FILLED, 4 * (self.ceiling - self.plug_in))
        return (self.chance > SPARSE_SHARE * self.ceiling + 1e-12) & ~is_filled


def as_frequencies(weights: Floats | None, n_samples: int) -> Floats:
    """Whole numbers count repeats. Other weights are scaled to sum to their effective sample size (Kish)."""
    if weights is None:
        return np.ones(n_samples)
    return weights if are_repeats(weights, ()) else as_relative(weights)


def fit_table(x: Ints, y: Ints, z: Ints, weights: Floats) -> TableFit:
    if max(len(z), weights.sum()) <= MOST_ROWS:
        from infocut.numerics.count_bias import count_bias
        from infocut.numerics.few_rows import cell_totals, chance_information
    else:
        from infocut.numerics.table_kernels import cell_totals, chance_information, count_bias

    xz, yz = (joint_codes([codes, z], len(z)) for codes in (x, y))
    z_totals, xz_totals, yz_totals = (np.bincount(codes, weights) for codes in (z, xz, yz))
    n, shares = weights.sum(), weights / weights.sum()
    log_z = np.log(z_totals)[z]
    surprise_x, surprise_y = log_z - np.log(xz_totals)[xz], log_z - np.log(yz_totals)[yz]
    in_cell = cell_totals(xz, y, weights)
    pointwise = np.log(in_cell) - log_z + surprise_x + surprise_y
    plug_in = float(np.sum(shares * pointwise))

    sizes = np.maximum(np.rint(z_totals), 1).astype(np.int64)
    chance = chance_information(_margins(xz, xz_totals, z), _margins(yz, yz_totals, z), sizes) / n
    ceiling = float(min(np.sum(shares * surprise_x), np.sum(shares * surprise_y)))
    # Relative weights make no counts, so there the rows are counted.
    counted = weights if are_repeats(weights, ()) else np.ones(len(weights))
    in_cell = in_cell if counted is weights else cell_totals(xz, y, counted)
    of_margins = [count_bias(np.bincount(codes, counted).astype(np.int64)) for codes in (xz, yz, z)]
    bias = count_bias(_cell_sizes(in_cell, counted)) - of_margins[0] - of_margins[1] + of_margins[2]
    return TableFit(n, plug_in, chance, ceiling, np.sum(shares * (pointwise - plug_in) ** 2), bias / n)


def _cell_sizes(in_cell: Floats, weights: Floats) -> Ints:
    """One entry a cell, from the size of each row's."""
    capped = np.minimum(in_cell, 1000).astype(np.int64)
    n_cells = np.rint(np.bincount(capped, weights / in_cell)).astype(np.int64)
    return np.repeat(np.arange(len(n_cells)), n_cells)


def _margins(codes: Ints, totals: Array, z: Ints) -> Ints:
    """Rows of (stratum, marginal count, how many labels have that count there)."""
    stratum = np.empty(len(totals), dtype=np.int64)
    stratum[codes] = z
    counts = np.rint(totals).astype(np.int64)
    base = counts.max() + 1
    keys, repeats = np.unique((stratum * base + counts)[counts > 0], return_counts=True)
    return np.column_stack([*np.divmod(keys, base), repeats])
