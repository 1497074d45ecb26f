"""MI from the contingency table of two codes within the strata of a third."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from infocut.data import Array, Floats, Ints, joint_codes
from infocut.numerics.few_rows import MOST_ROWS

# The correction is scaled up by at most this, so that a table that is nearly all chance stays near 0.
_MOST_RESCALING = 2.0
# Once chance alone reaches this share of the most that the table can hold, real dependence is hidden too.
SPARSE_SHARE = 0.25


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

    @property
    def corrected(self) -> Any:
        """0 at chance, and unchanged at the ceiling, where the plug-in value has no upward bias."""
        room = np.maximum(self.ceiling - self.chance, self.ceiling / _MOST_RESCALING)
        return (self.plug_in - self.chance) * self.ceiling / np.maximum(room, 1e-300) + 0.0

    @property
    def stderr(self) -> Any:
        # Chance adds twice its mean to the pointwise variance, of which only half is error in the total.
        variance = np.maximum(self.pointwise_variance - 2 * self.chance, 0) + np.abs(self.chance)
        return np.sqrt(variance / np.maximum(self.n_samples, 1))

    @property
    def is_sparse(self) -> Any:
        return self.chance > SPARSE_SHARE * self.ceiling + 1e-12


def as_frequencies(weights: Floats | None, n_samples: int) -> Floats:
    """Whole numbers count repeats. Other weights are scaled to sum to their effective sample size (Kish)."""
    if weights is None:
        return np.ones(n_samples)
    if not (weights % 1).any() and weights.sum() < 2**31:
        return weights
    shares = weights / weights.max()
    return shares * shares.sum() / (shares @ shares)


def fit_table(x: Ints, y: Ints, z: Ints, weights: Floats) -> TableFit:
    if max(len(z), weights.sum()) <= MOST_ROWS:
        from infocut.numerics.few_rows import cell_totals, chance_information
    else:
        from infocut.numerics.table_kernels import cell_totals, chance_information

    xz, yz = (joint_codes([codes, z], len(z)) for codes in (x, y))
    z_totals, xz_totals, yz_totals = (np.bincount(codes, weights) for codes in (z, xz, yz))
    n, shares = weights.sum(), weights / weights.sum()
    log_z = np.log(z_totals)[z]
    surprise_x, surprise_y = log_z - np.log(xz_totals)[xz], log_z - np.log(yz_totals)[yz]
    pointwise = np.log(cell_totals(xz, y, weights)) - log_z + surprise_x + surprise_y
    plug_in = float(np.sum(shares * pointwise))

    sizes = np.maximum(np.rint(z_totals), 1).astype(np.int64)
    chance = chance_information(_margins(xz, xz_totals, z), _margins(yz, yz_totals, z), sizes) / n
    ceiling = float(min(np.sum(shares * surprise_x), np.sum(shares * surprise_y)))
    return TableFit(n, plug_in, chance, ceiling, np.sum(shares * (pointwise - plug_in) ** 2))


def _margins(codes: Ints, totals: Array, z: Ints) -> Ints:
    """Rows of (stratum, marginal count, how many labels have that count there)."""
    stratum = np.empty(len(totals), dtype=np.int64)
    stratum[codes] = z
    counts = np.rint(totals).astype(np.int64)
    base = counts.max() + 1
    keys, repeats = np.unique((stratum * base + counts)[counts > 0], return_counts=True)
    return np.column_stack([*np.divmod(keys, base), repeats])
