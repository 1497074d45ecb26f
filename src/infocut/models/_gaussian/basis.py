"""A full-rank set of features, chosen without regard to their units."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from infocut.data import Bools, Floats, Ints
from infocut.models._gaussian.moments import RESIDUAL_SHARE, Moments

# Smaller coefficients in a linear relation between standardised features are rounding error.
_NEGLIGIBLE_COEFFICIENT = 1e-4


@dataclass(frozen=True)
class Basis:
    kept: Ints
    constant: Ints
    redundant: Ints
    mean: Floats
    # Of the kept features.
    deviations: Floats
    correlation: Floats
    # The probe's kept features, standardised.
    probe: Floats
    # What kept feature i adds to redundant feature j, both standardised; and the deviations of the latter.
    coefficients: Floats
    redundant_deviations: Floats

    def n_shared(self, inner: Bools) -> int:
        """How many redundant features are built from the other side of a cut, where MI is infinite.

        When there are none, leaving redundant features out changes neither side's information.
        """
        across = inner[self.kept][:, None] != inner[self.redundant]
        return int(((np.abs(self.coefficients) > _NEGLIGIBLE_COEFFICIENT) & across).any(axis=0).sum())


def choose_basis(moments: Moments) -> Basis:
    varies = moments.scatter.diagonal() > 0
    varying = np.flatnonzero(varies)
    spread = np.sqrt(moments.scatter.diagonal()[varying])
    correlation = moments.scatter.take(varying, axis=0).take(varying, axis=1)
    correlation /= spread
    correlation /= spread[:, None]
    independent, dependent, coefficients = _reveal_rank(correlation)
    if len(dependent):
        correlation = correlation.take(independent, axis=0).take(independent, axis=1)
    kept = varying[independent]
    deviations, others = (spread[own] / np.sqrt(moments.n_samples) for own in (independent, dependent))
    probe = (moments.probe.take(kept, axis=1) - moments.mean[kept]) / deviations
    constant, redundant = np.flatnonzero(~varies), varying[dependent]
    return Basis(kept, constant, redundant, moments.mean, deviations, correlation, probe, coefficients, others)


def _reveal_rank(correlation: Floats) -> tuple[Ints, Ints, Floats]:
    n_features = len(correlation)
    if n_features == 0:
        return np.arange(0), np.arange(0), np.zeros((0, 0))
    # A slight tilt decides between equal pivots, such as copies, so that rounding does not.
    tilt = np.linspace(1, 0.999, n_features)
    tilted = correlation * tilt
    tilted *= tilt[:, None]
    factor, pivots, rank, _ = linalg.lapack.dpstrf(tilted.T, tol=RESIDUAL_SHARE, lower=1, overwrite_a=1)
    independent, dependent = np.split(pivots.astype(np.int64) - 1, [rank])
    coefficients = np.zeros((rank, 0))
    if len(dependent):
        coefficients = linalg.solve_triangular(
            factor[:rank, :rank], factor[rank:, :rank].T, lower=True, trans="T", check_finite=False
        )
        coefficients *= tilt[independent, None] / tilt[dependent]
    in_order = np.argsort(independent)
    return independent[in_order], dependent, coefficients[in_order]
