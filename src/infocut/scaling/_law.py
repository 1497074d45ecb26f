"""Which law a curve follows, or why that cannot be told."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from infocut.core.arrays import Bools, Floats, Ints
from infocut.core.grids import long_axes
from infocut.core.saving import Record
from infocut.cuts import Cuts
from infocut.scaling._shapes import Points, fit_shapes

_LAWS = ("boundary", "volume", "logarithmic")
_SWEEPS = ("rows", "columns", "prefixes")
_FALSE_ALARM_RATE = 0.001
_MIN_CUTS = 4
# A law must lead its rivals by this many standard errors, and miss the curve by no more than this share.
_LEAD, _MOST_MISFIT = 3.0, 0.10
# Squares start to bend at about these shares of the peak's side, and of the grid's shortest axis.
_BEFORE_PEAK = 0.85
_BEFORE_EDGE = 0.72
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
    name : {"boundary", "volume", "logarithmic", "none", "inconclusive"}
    evidence : str
        Why, in plain sentences.
    exponent, exponent_stderr : float or None
        The slope of ln MI against ln size over `size_range`.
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
    size_range: tuple[int, ...] | None = None
    fitted_sizes: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    fitted_nats: Floats = field(default_factory=lambda: np.zeros(0))
    misfits: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name not in (*_LAWS, "none", "inconclusive"):
            raise ValueError(f"there is no law named {self.name!r}")

    def __repr__(self) -> str:
        return f"Law({self.name!r}: {self.evidence})"


def _detection_threshold(n_cuts: int) -> float:
    """Standard errors above 0 at which MI counts as real, allowing for the number of cuts tried."""
    return float(-ndtri(_FALSE_ALARM_RATE / n_cuts))


def judge(
    cuts: Cuts, nats: Floats, stderr: Floats | None, reliable: Bools, *, is_uneven: Callable[[], bool] = bool
) -> Law:
    """Name the law. `is_uneven` tells whether much of the grid is blank."""
    errors = np.zeros_like(nats) if stderr is None else stderr
    if reliable.all() and (nats <= _detection_threshold(len(cuts)) * errors).all():
        return Law(
            name="none",
            evidence="No cut's MI stands clear of 0. Dependence of up to "
            f"{max(0.0, float(np.max(nats + 2 * errors))):.2g} nats could hide in the error, and so could any "
            "kind that this estimator cannot see.",
        )
    used = _before_bending(cuts, nats, errors, reliable)
    if len(np.unique(cuts.volumes[used])) < _MIN_CUTS or not (nats[used] > 0).any():
        lost = "" if reliable.all() else f"The estimator failed at {(~reliable).sum()} of {len(cuts)} cuts. "
        return Law(
            name="inconclusive",
            evidence=f"{lost}A law needs sound values at {_MIN_CUTS} or more different volumes, before the "
            "grid's finite size bends the curve, and this scan has too few.",
        )
    if cuts.kind in _SWEEPS and is_uneven():
        return Law(
            name="inconclusive",
            evidence=f"Much of the grid hardly varies, so across {cuts.kind} the curve follows where the data "
            "are, not how far their dependence reaches. Use centred squares, or crop the blank part.",
        )
    everywhere = _points(cuts, nats, errors, np.flatnonzero(reliable))
    correlation = _error_correlation(np.array([cuts[i].mask.ravel() for i in used]))
    follows_boundary = _outgrows_volume(everywhere, cuts.volumes[reliable] > math.prod(cuts.shape) / 2)
    return _compare(_points(cuts, nats, errors, used), correlation, cuts.sizes[used], follows_boundary)


def _points(cuts: Cuts, nats: Floats, errors: Floats, chosen: Ints) -> Points:
    n_sites = math.prod(cuts.shape)
    volumes, boundaries = cuts.volumes[chosen].astype(float), cuts.boundaries[chosen].astype(float)
    return Points(
        nats=nats[chosen],
        # No law holds to better than a part in a thousand, however small the sampling error.
        errors=np.hypot(errors[chosen], 1e-3 * nats[chosen].max()),
        boundary=boundaries,
        volume=volumes * (n_sites - volumes) / n_sites,
        depth=np.minimum(volumes, n_sites - volumes) / boundaries,
        is_sweep=cuts.kind in _SWEEPS,
    )


def _before_bending(cuts: Cuts, nats: Floats, errors: Floats, reliable: Bools) -> Ints:
    """Indices, by rising volume, of the sound cuts that the edge of the data has not yet reached."""
    sound = np.flatnonzero(reliable)
    sound = sound[np.argsort(cuts.volumes[sound], kind="stable")]
    if cuts.kind == "masks" or len(sound) == 0:
        # Nothing says that the user's masks form one growing family, so none counts as past a bend.
        return sound
    early = cuts.volumes[sound] <= math.prod(cuts.shape) / 2
    if cuts.kind != "squares":
        # A sweep's second half mirrors its first, so it can make up the numbers on a small grid.
        return sound[early] if early.sum() > 2 * _MIN_CUTS else sound
    # On a long, narrow grid the nearest edge comes well before half the sites.
    clear_of_edge = early & (cuts.sizes[sound] <= _BEFORE_EDGE * min(long_axes(cuts.shape)))
    early = clear_of_edge if clear_of_edge.sum() > _MIN_CUTS + 1 else early
    # Images with a blank border, such as MNIST, turn over before half the grid.
    peak = sound[np.argmax(nats[sound] - errors[sound])]
    has_fallen = nats[sound] < 0.95 * nats[peak] - 3 * (errors[sound] + errors[peak])
    if (has_fallen & (cuts.sizes[sound] > cuts.sizes[peak])).any():
        before_peak = early & (cuts.sizes[sound] <= _BEFORE_PEAK * cuts.sizes[peak])
        early = before_peak if before_peak.sum() > _MIN_CUTS else early
    return sound[early]


def _outgrows_volume(points: Points, past_half: Bools) -> bool:
    """Whether a cut past half the grid holds clearly more than one of as much volume and less boundary.

    No shape that depends on volume alone can do that.
    """
    gain = points.nats[:, None] - points.nats
    clear = gain > (_LEAD + 1) * np.hypot.outer(points.errors, points.errors)
    comparable = (points.volume[:, None] <= points.volume) & (points.boundary[:, None] > 1.15 * points.boundary)
    in_step = gain > 0.3 * (points.boundary[:, None] / points.boundary - 1) * points.nats
    return bool((clear & comparable & in_step)[np.ix_(past_half, ~past_half)].any())


def _error_correlation(masks: Bools) -> Floats:
    """Cuts of the same samples err together, in proportion to the pairs of sites that both part."""
    inner = masks.astype(np.float64)
    volumes = inner.sum(axis=1)
    both = inner @ inner.T
    only = volumes[:, None] - both
    shared_pairs = both * (masks.shape[1] - volumes[:, None] - only.T) + only * only.T
    scale = np.sqrt(shared_pairs.diagonal())
    return shared_pairs / np.outer(scale, scale)


def _compare(points: Points, correlation: Floats, sizes: Ints, follows_boundary: bool) -> Law:
    fits = fit_shapes(points)
    scaled = points.nats / points.errors
    chi_squares = {name: points.chi_square(fit) for name, fit in fits.items()}
    misfits = {name: math.sqrt(value / (scaled @ scaled)) for name, value in chi_squares.items()}
    ruled_out = ("logarithmic", "crossover", "power") if follows_boundary else ()
    fits = {name: fit for name, fit in fits.items() if name not in ruled_out}
    best = min((name for name in _LAWS if name in fits), key=chi_squares.__getitem__)
    # Errors are the sampling error, which cuts share, plus whatever scatter the best shape leaves.
    scatter = min(chi_squares.values()) / (len(sizes) - 2)
    covariance = correlation + scatter * np.eye(len(sizes))

    def lead_over(rival: str) -> float:
        """How far the curve lies from the rival's fit, towards the best law's, in standard errors."""
        direction = (fits[best] - fits[rival]) / points.errors
        error = math.sqrt(direction @ covariance @ direction)
        return float(direction @ (scaled - fits[rival] / points.errors)) / error if error > 1e-9 else 0.0

    # The crossover passes through a stretch that mimics a boundary law, so that law must beat it. The
    # other two laws are its own ends, and need only not lose to it.
    must_beat = [name for name in fits if name != best and name in _LAWS]
    if best == "boundary" and "crossover" in fits:
        crossover_is_refuted = chi_squares["crossover"] > 10 * len(sizes) and misfits[best] < _MOST_MISFIT / 4
        must_beat += [] if crossover_is_refuted else ["crossover"]
    unbeaten = [name for name in must_beat if lead_over(name) < _LEAD]
    between = [name for name in fits if name not in _LAWS and name not in must_beat]
    better = [
        name
        for name in between
        if misfits[name] < misfits[best] / 2 and chi_squares[best] - chi_squares[name] > _LEAD**2
    ]
    beyond_noise = math.sqrt(max(chi_squares[best] - len(sizes), 0) / (scaled @ scaled))

    span = f"Over sizes {sizes.min()} to {sizes.max()}"
    exponent, exponent_stderr = _exponent(points, covariance, sizes)
    law = Law(
        name="inconclusive",
        evidence="",
        exponent=exponent,
        exponent_stderr=exponent_stderr,
        size_range=(int(sizes.min()), int(sizes.max())),
        misfits={name: misfits[name] for name in _LAWS},
    )
    misses = ", ".join(f"{name} {misfits[name]:.1%}" for name in sorted(_LAWS, key=misfits.__getitem__))
    closest = min(fits, key=chi_squares.__getitem__)
    if better or (closest in unbeaten and misfits[closest] < min(misfits[best] / 2, _MOST_MISFIT)):
        reason = f"the curve is closest to {_RIVALS[closest]}"
    elif beyond_noise > _MOST_MISFIT:
        reason = "no law fits the curve"
    elif unbeaten:
        rival = min(unbeaten, key=chi_squares.__getitem__)
        reason = (
            f"the curve cannot tell {_RIVALS[best]} from {_RIVALS[rival]}. More samples, more sizes or "
            "other cuts may decide"
        )
    else:
        lead = min(map(lead_over, must_beat))
        evidence = (
            f"{span}, {_RIVALS[best]} fits best, and leads every rival by at least {lead:.0f} standard errors. "
            f"Misfit of each law: {misses}."
        )
        return replace(law, name=best, evidence=evidence, fitted_sizes=sizes, fitted_nats=fits[best])
    return replace(law, evidence=f"{span}, {reason}. Misfit of each law: {misses}.")


def _exponent(points: Points, covariance: Floats, sizes: Ints) -> tuple[float | None, float | None]:
    """The slope on log-log axes, from the cuts whose MI stands clear of 0."""
    clear = points.nats > 2 * points.errors
    if len(np.unique(sizes[clear])) < 3:
        return None, None
    relative = points.errors[clear] / points.nats[clear]
    # The floor keeps the most precise cuts, which are the largest, from deciding the slope alone.
    weights = 1 / (relative**2 + 0.02**2)
    log_sizes = np.log(sizes[clear])
    centred = log_sizes - np.average(log_sizes, weights=weights)
    influence = weights * centred / (weights @ centred**2)
    spread = influence * relative
    variance = spread @ covariance[np.ix_(clear, clear)] @ spread
    return float(influence @ np.log(points.nats[clear])), math.sqrt(variance)
