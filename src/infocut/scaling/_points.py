"""A curve as the points that a law is fitted to, with their errors, and without any ripple."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import fdtrc

from infocut.cuts import Cuts
from infocut.data import Bools, Floats, Ints, long_axes
from infocut.runtime import Estimate
from infocut.scaling._geometry import SWEEPS, chord, chords, error_correlation, is_ring

# Of the variance that sampling does not explain, the share that each cut has to itself. The rest moves all together.
_OWN_SHARE = 0.1
# No law holds to better than this share of the curve, however small the sampling error.
_LEAST_ERROR = 1e-3
_LONGEST_PERIOD, _LEAST_PERIODS, _MOST_WAVES, _FREE_PERIOD_COST = 6, 2.5, 4, 4
# The level of the test for a wave, and the degrees of freedom that it needs.
_FALSE_RIPPLES, _LEAST_FREE = 1e-4, 3


@dataclass(frozen=True)
class Points:
    sizes: Ints
    nats: Floats
    covariance: Floats
    boundary: Floats
    # The size, or its chord where the cuts have one.
    length: Floats
    # inner * outer / all sites: the inner volume while that is small, and symmetric in the two sides. On a ring,
    # the chord.
    volume: Floats
    # The smaller side's sites for each bond of the boundary.
    depth: Floats
    # Rows, columns and prefixes sweep across the grid, and their boundary soon stops growing.
    is_sweep: bool
    is_line: bool
    # The volume goes as the size to this power.
    power: int
    # That of the ripple that was taken out.
    period: float | None = None

    @classmethod
    def of(cls, cuts: Cuts, estimates: Sequence[Estimate], chosen: Ints) -> "Points":
        """Chance grows with the volume, so the values are taken without their bias."""
        n_sites = math.prod(cuts.shape)
        volumes = cuts.volumes[chosen].astype(float)
        boundaries = cuts.boundaries[chosen].astype(float)
        own = [estimates[i] for i in chosen]
        nats = np.array([each.nats - each._bias for each in own])
        floor = (_LEAST_ERROR * np.abs(nats).max()) ** 2 + 1e-24
        lengths = chords(cuts)
        return cls(
            sizes=cuts.sizes[chosen],
            nats=nats,
            covariance=_covariance(own, np.array([cuts[i].mask.ravel() for i in chosen])) + floor * np.eye(len(own)),
            boundary=boundaries,
            length=(cuts.sizes.astype(float) if lengths is None else lengths)[chosen],
            volume=chord(volumes, n_sites) if is_ring(cuts) else volumes * (n_sites - volumes) / n_sites,
            depth=np.minimum(volumes, n_sites - volumes) / boundaries,
            is_sweep=cuts.kind in SWEEPS,
            is_line=len(long_axes(cuts.shape)) == 1,
            power=len(long_axes(cuts.shape)) if cuts.kind == "squares" else 1,
        )

    def __getitem__(self, chosen: Bools) -> "Points":
        arrays: dict[str, Any] = {name: own[chosen] for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        arrays["covariance"] = arrays["covariance"][:, chosen]
        return replace(self, **arrays)

    @property
    def errors(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    @property
    def boundary_grows(self) -> bool:
        return bool(not self.is_sweep and self.boundary.max() > 1.5 * self.boundary.min())

    def chi_square(self, fitted: Floats) -> float:
        return float(np.sum(((self.nats - fitted) / self.errors) ** 2))

    def influence(self, *columns: Floats, among: Bools | bool = True) -> Floats:
        """The map from values to the columns' coefficients, by weighted least squares `among` some of the points.

        The covariance is too noisy to invert, so only its diagonal weighs them.
        """
        weights = among / self.errors
        return np.linalg.pinv(np.column_stack(columns) * weights[:, None], 1e-10) * weights

    def fitted(self, *columns: Floats) -> Floats:
        return np.column_stack(columns) @ (self.influence(*columns) @ self.nats)

    def without_ripple(self) -> "Points":
        """Less the waves that an F-test finds round a smooth curve, as a lattice's cells or a filling make them.

        A wave keeps in step with the boundary, or fades as one over the length, as Friedel's oscillations do.
        """
        steps = (self.sizes - self.sizes.min()) // max(np.gcd.reduce(self.sizes - self.sizes.min()), 1)
        longest = min(_LONGEST_PERIOD, len(self.sizes) / _LEAST_PERIODS)
        periods = np.r_[2 : int(longest) + 1, 1 / np.linspace(1 / max(longest, 2), 1 / 2, min(4 * len(steps), 200))]
        candidates = [
            (period, [envelope * wave(2 * np.pi * steps / period) for wave in (np.cos, np.sin)][: 1 + (period > 2)])
            for period in periods[periods <= longest]
            for envelope in (self.boundary, self.boundary / self.length)
        ]
        bends = [self.length**power for power in (-1, -2, 0.5)][: 1 + len(steps) // 20]
        smooth = [self.boundary, np.log(self.length), np.ones(len(steps)), self.volume, *bends]
        n_smooth = int(np.linalg.matrix_rank(np.column_stack(smooth)))
        waves: list[Floats] = []
        found: list[float] = []
        while candidates and len(found) < _MOST_WAVES:
            before = self.chi_square(self.fitted(*smooth, *waves))
            misses = [self.chi_square(self.fitted(*smooth, *waves, *own)) for _, own in candidates]
            n_free = np.array([len(steps) - n_smooth - len(waves) - len(own) for _, own in candidates])
            n_new = np.array([len(own) for _, own in candidates])
            ratios = (before - np.array(misses)).clip(min=0) / n_new / (misses / n_free.clip(min=1) + 1e-12)
            chances = np.where(n_free >= _LEAST_FREE, fdtrc(n_new, n_free, ratios), 1)
            # A period that is no whole number is one of many, and must fit better to be chosen.
            best = int(
                np.argmin(misses + 2 * n_new + _FREE_PERIOD_COST * np.array([own % 1 > 0 for own, _ in candidates]))
            )
            if chances[best] > _FALSE_RIPPLES or before - misses[best] < len(steps) / 4:
                break
            period, own = candidates[best]
            found.append(period * np.ptp(self.sizes) / steps.max())
            waves += own
        if not waves:
            return self
        removal = np.eye(len(steps)) - np.column_stack(waves) @ self.influence(*waves, *smooth)[: len(waves)]
        covariance = removal @ self.covariance @ removal.T + np.diag((_LEAST_ERROR * self.nats) ** 2)
        return replace(self, nats=removal @ self.nats, covariance=covariance, period=float(max(found)))


def _covariance(estimates: Sequence[Estimate], masks: Bools) -> Floats:
    errors = np.array([each.stderr or 0.0 for each in estimates])
    if len({len(each._batch_errors) for each in estimates}) > 1 or not estimates[0]._batch_errors:
        return error_correlation(masks) * np.outer(errors, errors)
    batches = np.array([each._batch_errors for each in estimates])
    rest = np.maximum(errors**2 - np.square(batches).sum(axis=1), 0)
    # What raises the upper limit alone is a share of the whole curve.
    own = _OWN_SHARE * rest * np.array([min(1 - each._skew, 1) ** 2 for each in estimates])
    return batches @ batches.T + np.sqrt(np.outer(rest - own, rest - own)) + np.diag(own)
