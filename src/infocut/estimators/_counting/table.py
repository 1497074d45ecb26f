"""MI from the contingency table of two codes within the strata of a third."""

import math
from dataclasses import dataclass

import numpy as np

from infocut.core.arrays import Array, Floats, Ints
from infocut.core.variables import joint_codes

# The correction is scaled up by at most this, so that a table that is nearly all chance stays near 0.
_MOST_RESCALING = 2.0


@dataclass(frozen=True)
class TableFit:
    plug_in: float
    # The plug-in value's mean when x is shuffled within the strata.
    chance: float
    # The most that these margins allow: the smaller conditional entropy.
    ceiling: float
    stderr: float

    @property
    def corrected(self) -> float:
        """0 at chance, and unchanged at the ceiling, where the plug-in value has no upward bias."""
        room = max(self.ceiling - self.chance, self.ceiling / _MOST_RESCALING)
        return (self.plug_in - self.chance) * self.ceiling / room if room > 0 else 0.0


def as_frequencies(weights: Floats | None, n_samples: int) -> Floats:
    """Whole numbers count repeats. Other weights are scaled to sum to their effective sample size (Kish)."""
    if weights is None:
        return np.ones(n_samples)
    if not (weights % 1).any() and weights.sum() < 2**31:
        return weights
    shares = weights / weights.max()
    return shares * shares.sum() / (shares @ shares)


def fit_table(x: Ints, y: Ints, z: Ints, weights: Floats) -> TableFit:
    from infocut.estimators._counting.kernels import cell_totals, chance_information

    xz, yz = (joint_codes([codes, z], len(z)) for codes in (x, y))
    z_totals, xz_totals, yz_totals = (np.bincount(codes, weights) for codes in (z, xz, yz))
    n, shares = weights.sum(), weights / weights.sum()
    log_z = np.log(z_totals)[z]
    surprise_x, surprise_y = log_z - np.log(xz_totals)[xz], log_z - np.log(yz_totals)[yz]
    pointwise = np.log(cell_totals(xz, y, weights)) - log_z + surprise_x + surprise_y
    plug_in = float(np.sum(shares * pointwise))

    sizes = np.maximum(np.rint(z_totals), 1).astype(np.int64)
    chance = chance_information(_margins(xz, xz_totals, z), _margins(yz, yz_totals, z), sizes) / n
    # Chance adds twice its mean to the pointwise variance, of which only half is error in the total.
    variance = (max(float(np.sum(shares * (pointwise - plug_in) ** 2)) - 2 * chance, 0) + chance) / n
    ceiling = float(min(np.sum(shares * surprise_x), np.sum(shares * surprise_y)))
    return TableFit(plug_in, chance, ceiling, math.sqrt(max(variance, 0)))


def _margins(codes: Ints, totals: Array, z: Ints) -> Ints:
    """Rows of (stratum, marginal count, how many labels have that count there)."""
    stratum = np.empty(len(totals), dtype=np.int64)
    stratum[codes] = z
    counts = np.rint(totals).astype(np.int64)
    base = counts.max() + 1
    keys, repeats = np.unique((stratum * base + counts)[counts > 0], return_counts=True)
    return np.column_stack([*np.divmod(keys, base), repeats])
