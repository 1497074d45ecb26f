"""Which law a curve follows, or why that cannot be told. The law is named by the terms of its fit."""

import math
from collections.abc import Sequence

import numpy as np

from infocut.cuts import Cuts
from infocut.data import Bools, Floats, Ints
from infocut.runtime import Z_95, Estimate
from infocut.scaling._geometry import MIN_CUTS, SWEEPS, before_bending, chords
from infocut.scaling._law import LAWS, Law, detection_threshold, without_bias
from infocut.scaling._points import Points
from infocut.scaling._shapes import fit_shapes, outgrows_volume
from infocut.scaling._terms import CLEAR_EVIDENCE, Term, TermFit, columns_of, fit_terms, sum_of

# Tuned on the built-in Gaussian fields at many shapes and couplings (benchmark laws).
# A law may miss the curve by this share. A logarithm corrects a boundary law while it is under the second of the rise.
_MOST_MISFIT, _MOST_CORRECTION = 0.10, 0.4
_RIVALS = {
    "boundary": "a boundary law",
    "volume": "a volume law",
    "logarithmic": "a logarithmic law",
    "crossover": "a volume law that slows to a logarithmic one (as when all sites share one hidden factor)",
    "power": "a power law that lies between the named laws",
}
_SHORT_CHAIN = "The curve ripples with a period of {:.2g}, and the chain holds too few periods to show a law."


def judge(cuts: Cuts, estimates: Sequence[Estimate], *, is_uneven: bool = False) -> tuple[Law, TermFit | None]:
    """The law, and its terms unless it is a volume law. `is_uneven` says that much of the grid is blank."""
    nats = np.array([without_bias(each) for each in estimates])
    errors = np.array([0 if each.low is None else (each.nats - each.low) / Z_95 for each in estimates])
    reliable = np.array([each.reliable for each in estimates]) & np.isfinite(nats)
    used = before_bending(cuts, nats, errors, reliable)
    is_empty = reliable.all() and (nats <= detection_threshold(len(cuts)) * errors + 1e-9).all()
    obstacle = _no_law(estimates) if is_empty else _obstacle(cuts, nats, reliable, used, is_uneven)
    if obstacle and (not is_empty or _count_lengths(cuts, used) < MIN_CUTS):
        return obstacle, None
    points = Points.of(cuts, estimates, used)
    points = points if cuts.kind == "masks" else points.without_ripple()
    # A cut within one period of an end is all lattice detail.
    if points.period and points.is_line:
        is_deep = points.depth * points.boundary >= round(points.period)
        if _count_lengths(cuts, used[is_deep]) <= MIN_CUTS + 1:
            return Law(name="inconclusive", evidence=_SHORT_CHAIN.format(points.period)), None
        points = points[is_deep]
    everywhere = Points.of(cuts, estimates, np.flatnonzero(reliable))
    follows_boundary = outgrows_volume(everywhere, cuts.volumes[reliable] > math.prod(cuts.shape) / 2)
    law, fit = _LawFit(points, follows_boundary).outcome("size" if chords(cuts) is None else "chord")
    has_terms = None not in (each.stderr for each in estimates) and (points.is_line or cuts.kind != "prefixes")
    return obstacle or law, fit if has_terms and law.name != "volume" else None


def _count_lengths(cuts: Cuts, used: Ints) -> int:
    """A sweep's second half mirrors its first, and makes up for one length."""
    lengths = cuts.sizes if (own := chords(cuts)) is None else own
    return len(np.unique(lengths[used])) + (cuts.kind in SWEEPS and len(used) >= MIN_CUTS)


def _no_law(estimates: Sequence[Estimate]) -> Law:
    most = max(0.0, *((each.nats if each.high is None else each.high) - each._bias for each in estimates))
    return Law(
        name="none",
        evidence=f"No cut's MI stands clear of 0. Dependence of up to {most:.2g} nats could hide in the error, and so "
        "could any kind that this estimator cannot see.",
    )


def _obstacle(cuts: Cuts, nats: Floats, reliable: Bools, used: Ints, is_uneven: bool) -> Law | None:
    if _count_lengths(cuts, used) < MIN_CUTS or not (nats[used] > 0).any():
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
    return None


class _LawFit:
    """The terms with and without the logarithm, and the shapes that rival them, all on the same points.

    A term is clear only if its law also leads those rivals, and a clear term names the law.
    """

    def __init__(self, points: Points, follows_boundary: bool) -> None:
        self._points = points
        self._columns = columns = columns_of(points)
        self._full = fit_terms(points, columns)
        self._plain = fit_terms(points, {name: own for name, own in columns.items() if name != "logarithm"})
        logarithm = self._full["logarithm"]
        curve = sum_of(self._full, columns)
        # Along a line any clear logarithm is the law. On a grid, a slight one only corrects the boundary's.
        scale = np.ptp(curve) if points.boundary_grows else np.abs(curve).mean() / 2
        is_slight = not points.is_line and np.ptp(logarithm.value * columns["logarithm"]) < _MOST_CORRECTION * scale
        is_alone = logarithm.is_clear and logarithm.value > 0 and not is_slight
        is_corrected = logarithm.is_clear and is_slight and len(curve) >= 2 * len(columns)
        boundary = curve if is_corrected else sum_of(self._plain, columns)
        self._fits = fit_shapes(points, boundary, curve if is_alone and not points.boundary_grows else None)
        self._rivals = ("boundary", "volume") if follows_boundary else tuple(self._fits)
        self._chi_squares = {name: points.chi_square(fit) for name, fit in self._fits.items()}
        self._total = points.chi_square(np.zeros(len(curve))) + 1e-300
        self._misfits = {name: math.sqrt(value / self._total) for name, value in self._chi_squares.items()}
        # Beside the errors, which cuts share, there is whatever scatter the best shape leaves.
        scatter = min(self._chi_squares.values()) / (len(curve) - 2)
        self._covariance = points.covariance / np.outer(points.errors, points.errors) + scatter * np.eye(len(curve))

    def outcome(self, length: str) -> tuple[Law, TermFit]:
        points = self._points
        best = min((name for name in LAWS if name in self._rivals), key=self._misfits.__getitem__)
        lead, reason = self._lead(best)
        if best == "logarithmic" and points.boundary_grows:
            # A logarithm bends with the volume, and the boundary's term must not stand in for that.
            self._columns["logarithm"] = np.log(points.volume) / points.power
            self._full = fit_terms(points, self._columns)
        term = {"boundary": "boundary", "logarithmic": "logarithm"}.get(best)
        if term in self._full and lead >= CLEAR_EVIDENCE and not (self._full | self._kept())[term].is_clear:
            lead = 0
            reason = f"{_RIVALS[best]} fits best, but its term is not clear of 0"
        name = best if lead >= CLEAR_EVIDENCE else "inconclusive"
        self._doubt(name, term, lead)
        sizes = points.sizes
        misses = ", ".join(f"{law} {self._misfits[law]:.1%}" for law in sorted(LAWS, key=self._misfits.__getitem__))
        ripple = f" A ripple of period {points.period:.2g} was taken out." if points.period else ""
        exponent, exponent_stderr, prefactor = _power_law(points, self._covariance)
        law = Law(
            name=name,
            evidence=f"Over sizes {sizes.min()} to {sizes.max()}, {reason}.{ripple} Misfit of each law: {misses}.",
            exponent=exponent,
            exponent_stderr=exponent_stderr,
            prefactor=prefactor,
            size_range=(int(sizes.min()), int(sizes.max())),
            fitted_sizes=sizes[: None if name == best else 0],
            fitted_nats=self._fits[best][: None if name == best else 0],
            misfits={law: self._misfits[law] for law in LAWS},
        )
        return law, TermFit(
            with_logarithm=tuple(self._full.values()),
            without_logarithm=tuple(self._plain.values()),
            length=length,
            sizes=sizes,
            fitted_nats=sum_of(self._kept(), self._columns),
            period=points.period,
        )

    def _kept(self) -> dict[str, Term]:
        return self._full if self._full["logarithm"].is_clear else self._plain

    def _doubt(self, name: str, term: str | None, lead: float) -> None:
        """Widen the error of each term whose law is not named, to the evidence that the law has."""
        for own, is_named in (
            ("boundary", name == "boundary"),
            ("logarithm", name == "logarithmic" or (name == "boundary" and not self._points.is_line)),
        ):
            for terms in (self._full, self._plain):
                if own in terms and not is_named:
                    terms[own] = terms[own]._at_most(lead if own == term else 0)

    def _lead(self, best: str) -> tuple[float, str]:
        """By how many standard errors a law leads its nearest rival, and that in words."""
        misfits = self._misfits
        chi_squares = self._chi_squares
        n_points = len(self._points.nats)
        closest = min(self._rivals, key=misfits.__getitem__)
        if misfits[closest] < misfits[best] / 2 and chi_squares[best] - chi_squares[closest] > CLEAR_EVIDENCE**2:
            return 0, f"the curve is closest to {_RIVALS[closest]}"
        if chi_squares[best] - n_points > _MOST_MISFIT**2 * self._total:
            return 0, "no law fits the curve"
        # The crossover passes through a stretch that mimics a boundary law, so that law must beat it, unless the
        # crossover is refuted outright. The other two laws are its own ends, and need only not lose to it.
        is_refuted = chi_squares["crossover"] > 10 * n_points and misfits[best] < _MOST_MISFIT / 4
        must_beat = (*LAWS, "crossover") if best == "boundary" and not is_refuted else LAWS
        leads = {rival: self._lead_over(best, rival) for rival in self._rivals if rival != best and rival in must_beat}
        nearest = min(leads, key=leads.__getitem__)
        if (lead := leads[nearest]) >= CLEAR_EVIDENCE:
            return lead, f"{_RIVALS[best]} fits best, ahead of its nearest rival by {lead:.0f} standard errors"
        doubt = f"the curve cannot tell {_RIVALS[best]} from {_RIVALS[nearest]}"
        return lead, f"{doubt}. More samples, more sizes or other cuts may decide"

    def _lead_over(self, law: str, rival: str) -> float:
        """How far the curve lies from a rival's fit, in the direction of the law's, in standard errors."""
        points = self._points
        direction = (self._fits[law] - self._fits[rival]) / points.errors
        error = math.sqrt(max(float(direction @ self._covariance @ direction), 0))
        return float(direction @ ((points.nats - self._fits[rival]) / points.errors)) / error if error > 1e-9 else 0.0


def _power_law(points: Points, covariance: Floats) -> tuple[float | None, float | None, float | None]:
    """The slope on log-log axes, its error and the prefactor, from the cuts whose MI stands clear of 0."""
    clear = points.nats > 2 * points.errors
    if points.is_sweep:
        # Its second half mirrors its first.
        clear &= points.sizes <= points.sizes[points.length.argmax()]
    if len(np.unique(points.sizes[clear])) < 3:
        return None, None, None
    relative = points.errors[clear] / points.nats[clear]
    # The floor keeps the most precise cuts, which are the largest, from deciding the slope alone.
    weights = 1 / (relative**2 + 0.02**2)
    log_sizes = np.log(points.sizes[clear])
    centred = log_sizes - np.average(log_sizes, weights=weights)
    influence = weights * centred / (weights @ centred**2)
    spread = influence * relative
    variance = spread @ covariance[np.ix_(clear, clear)] @ spread
    logs = np.log(points.nats[clear])
    slope = float(influence @ logs)
    return slope, math.sqrt(variance), math.exp(np.average(logs - slope * log_sizes, weights=weights))
