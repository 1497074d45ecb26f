"""Which law a curve follows, or why that cannot be told."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from infocut.cuts import Cuts
from infocut.data import Bools, Floats, Ints
from infocut.runtime import Estimate, Record
from infocut.scaling._geometry import MIN_CUTS, SWEEPS, as_points, before_bending, error_correlation, outgrows_volume
from infocut.scaling._shapes import Points, fit_shapes

_LAWS = ("boundary", "volume", "logarithmic")
_FALSE_ALARM_RATE = 0.001
# Tuned on the built-in Gaussian fields at many shapes and couplings (benchmark laws).
# A law must lead its rivals by this many standard errors, and miss the curve by no more than this share.
_LEAD, _MOST_MISFIT = 3.0, 0.10
_RIVALS = {
    "boundary": "a boundary law",
    "volume": "a volume law",
    "logarithmic": "a logarithmic law",
    "crossover": "a volume law that slows to a logarithmic one (as when all sites share one hidden factor)",
    "power": "a power law that lies between the named laws",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Law(Record):
    """The verdict on a curve.

    Attributes
    ----------
    name : {"boundary", "volume", "logarithmic", "power", "none", "inconclusive"}
        Only `scan_sequence` names a power law. Its boundary law is a plateau.
    evidence : str
        Why, in plain sentences.
    exponent, exponent_stderr : float or None
        The slope of ln MI against ln size over `size_range`.
    exponent_interval : (float, float) or None
        From `scan_sequence`, the 95% limits of the exponent over resamples of long blocks or documents.
    prefactor : float or None
        That power law is ``prefactor * size ** exponent``.
    size_range : (int, int) or None
        The least and greatest size used, before finite-size bending.
    fitted_sizes, fitted_nats : arrays
        The named law's fit. They are empty when no law is named.
    misfits : mapping of str to float
        For each law, its root-mean-square miss as a share of the curve's.
    """

    name: str
    evidence: str
    exponent: float | None = None
    exponent_stderr: float | None = None
    exponent_interval: tuple[float, ...] | None = None
    prefactor: float | None = None
    size_range: tuple[int, ...] | None = None
    fitted_sizes: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    fitted_nats: Floats = field(default_factory=lambda: np.zeros(0))
    misfits: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name not in (*_LAWS, "power", "none", "inconclusive"):
            raise ValueError(f"there is no law named {self.name!r}")

    def __repr__(self) -> str:
        return f"Law({self.name!r}: {self.evidence})"


def detection_threshold(n_cuts: int) -> float:
    """Standard errors above 0 at which MI counts as real, allowing for the number of cuts tried."""
    return float(-ndtri(_FALSE_ALARM_RATE / n_cuts))


def without_bias(estimate: Estimate) -> float:
    """Chance grows with the volume, so an uncorrected curve of pure noise would follow a volume law."""
    return estimate.nats - estimate._bias


def judge(cuts: Cuts, nats: Floats, stderr: Floats | None, reliable: Bools, *, is_uneven: bool = False) -> Law:
    """Name the law. `is_uneven` says that much of the grid is blank."""
    errors = np.zeros_like(nats) if stderr is None else stderr
    if reliable.all() and (nats <= detection_threshold(len(cuts)) * errors).all():
        return Law(
            name="none",
            evidence="No cut's MI stands clear of 0. Dependence of up to "
            f"{max(0.0, float(np.max(nats + 2 * errors))):.2g} nats could hide in the error, and so could any "
            "kind that this estimator cannot see.",
        )
    used = before_bending(cuts, nats, errors, reliable)
    if len(np.unique(cuts.volumes[used])) < MIN_CUTS or not (nats[used] > 0).any():
        lost = "" if reliable.all() else f"The estimator failed at {(~reliable).sum()} of {len(cuts)} cuts. "
        return Law(
            name="inconclusive",
            evidence=f"{lost}A law needs sound values at {MIN_CUTS} or more different volumes, before the "
            "grid's finite size bends the curve, and this scan has too few.",
        )
    if cuts.kind in SWEEPS and is_uneven:
        return Law(
            name="inconclusive",
            evidence=f"Much of the grid hardly varies, so across {cuts.kind} the curve follows where the data "
            "are, not how far their dependence reaches. Use centred squares, or crop the blank part.",
        )
    everywhere = as_points(cuts, nats, errors, np.flatnonzero(reliable))
    correlation = error_correlation(np.array([cuts[i].mask.ravel() for i in used]))
    follows_boundary = outgrows_volume(everywhere, cuts.volumes[reliable] > math.prod(cuts.shape) / 2)
    return _compare(as_points(cuts, nats, errors, used), correlation, cuts.sizes[used], follows_boundary)


def _compare(points: Points, correlation: Floats, sizes: Ints, follows_boundary: bool) -> Law:
    fits = fit_shapes(points)
    chi_squares = {name: points.chi_square(fit) for name, fit in fits.items()}
    total = points.chi_square(np.zeros(len(sizes)))
    misfits = {name: math.sqrt(value / total) for name, value in chi_squares.items()}
    ranking = sorted(("boundary", "volume") if follows_boundary else fits, key=misfits.__getitem__)
    best = next(name for name in ranking if name in _LAWS)
    # Errors are the sampling error, which cuts share, plus whatever scatter the best shape leaves.
    covariance = correlation + np.eye(len(sizes)) * min(chi_squares.values()) / (len(sizes) - 2)

    # The crossover passes through a stretch that mimics a boundary law, so that law must beat it, unless the
    # crossover is refuted outright. The other two laws are its own ends, and need only not lose to it.
    is_refuted = chi_squares["crossover"] > 10 * len(sizes) and misfits[best] < _MOST_MISFIT / 4
    must_beat = (*_LAWS, "crossover") if best == "boundary" and not is_refuted else _LAWS
    leads = {
        rival: _lead(points, covariance, fits[best], fits[rival])
        for rival in ranking
        if rival != best and rival in must_beat
    }
    unbeaten = [rival for rival, lead in leads.items() if lead < _LEAD]

    name, closest = "inconclusive", ranking[0]
    if misfits[closest] < misfits[best] / 2 and chi_squares[best] - chi_squares[closest] > _LEAD**2:
        reason = f"the curve is closest to {_RIVALS[closest]}"
    elif chi_squares[best] - len(sizes) > _MOST_MISFIT**2 * total:
        reason = "no law fits the curve"
    elif unbeaten:
        reason = (
            f"the curve cannot tell {_RIVALS[best]} from {_RIVALS[unbeaten[0]]}. More samples, more sizes or other "
            "cuts may decide"
        )
    else:
        name = best
        reason = f"{_RIVALS[best]} fits best, ahead of its nearest rival by {min(leads.values()):.0f} standard errors"
    misses = ", ".join(f"{law} {misfits[law]:.1%}" for law in sorted(_LAWS, key=misfits.__getitem__))
    exponent, exponent_stderr, prefactor = _power_law(points, covariance, sizes)
    law = Law(
        name=name,
        evidence=f"Over sizes {sizes.min()} to {sizes.max()}, {reason}. Misfit of each law: {misses}.",
        exponent=exponent,
        exponent_stderr=exponent_stderr,
        prefactor=prefactor,
        size_range=(int(sizes.min()), int(sizes.max())),
        misfits={law: misfits[law] for law in _LAWS},
    )
    return replace(law, fitted_sizes=sizes, fitted_nats=fits[best]) if name == best else law


def _lead(points: Points, covariance: Floats, fit: Floats, rival: Floats) -> float:
    """How far the curve lies from a rival's fit, in the direction of `fit`, in standard errors."""
    direction = (fit - rival) / points.errors
    error = math.sqrt(direction @ covariance @ direction)
    return float(direction @ ((points.nats - rival) / points.errors)) / error if error > 1e-9 else 0.0


def _power_law(points: Points, covariance: Floats, sizes: Ints) -> tuple[float | None, float | None, float | None]:
    """The slope on log-log axes, its error and the prefactor, from the cuts whose MI stands clear of 0."""
    clear = points.nats > 2 * points.errors
    if len(np.unique(sizes[clear])) < 3:
        return None, None, None
    relative = points.errors[clear] / points.nats[clear]
    # The floor keeps the most precise cuts, which are the largest, from deciding the slope alone.
    weights = 1 / (relative**2 + 0.02**2)
    log_sizes = np.log(sizes[clear])
    centred = log_sizes - np.average(log_sizes, weights=weights)
    influence = weights * centred / (weights @ centred**2)
    spread = influence * relative
    variance = spread @ covariance[np.ix_(clear, clear)] @ spread
    logs = np.log(points.nats[clear])
    slope = float(influence @ logs)
    return slope, math.sqrt(variance), math.exp(np.average(logs - slope * log_sizes, weights=weights))


def within_limits(law: Law, *at_limits: Law) -> Law:
    """What a model misses moves the whole curve, so the law is fitted at each limit of the band too."""
    if law.exponent is not None and law.exponent_stderr is not None:
        shifts = [abs(each.exponent - law.exponent) for each in at_limits if each.exponent is not None]
        law = replace(law, exponent_stderr=math.hypot(law.exponent_stderr, max(shifts, default=0) / 1.96))
    rivals = [each.name for each in at_limits if each.name in _LAWS and each.name != law.name]
    if law.name not in _LAWS or not rivals:
        return law
    evidence = f"{law.evidence} But one limit of the band follows {_RIVALS[rivals[0]]}."
    return replace(
        law, name="inconclusive", evidence=evidence, fitted_sizes=law.fitted_sizes[:0], fitted_nats=np.zeros(0)
    )
