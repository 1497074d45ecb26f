"""The shapes that the fitted terms must beat: those of other laws on a finite grid, and those between the laws."""

from collections.abc import Iterable, Iterator

import numpy as np

from infocut.data import Bools, Floats
from infocut.scaling._points import Points

# Tuned on the built-in Gaussian fields at many shapes and couplings (benchmark laws).
# Real curves stray this far from an ideal exponent of 1, and still count as a volume law.
_NEAR_LINEAR = np.linspace(0.8, 1.2, 17)
# The shape ln(1 + c u) counts as a volume law while c u stays under the first bound at the largest
# cut, and as logarithmic once it is over the second at the smallest.
_STILL_LINEAR, _ALREADY_LOGARITHMIC = 4.0, 2.0
# A boundary law must beat a logarithm that adds this many nats for each e-fold of volume, or this share of the curve.
_LEAST_SLOPE, _LEAST_GROWTH = 0.15, 0.3


def fit_shapes(points: Points, boundary: Floats, logarithm: Floats | None) -> dict[str, Floats]:
    """The best fit of each law, and of two shapes between the laws. The arguments are the fits of the terms."""
    volume = points.volume
    linear_until = _STILL_LINEAR / volume.max()
    logarithmic_from = _ALREADY_LOGARITHMIC / volume.min()
    candidates: dict[str, Iterable[Floats]] = {
        "boundary": [boundary, *_plateaus(points)],
        "volume": [*_powers(points, _NEAR_LINEAR), *_shared_factor(points, linear_until / 100, linear_until)],
        "logarithmic": [
            *([] if logarithm is None else [logarithm]),
            _steep_logarithm(points),
            *_shared_factor(points, logarithmic_from, 20 * logarithmic_from),
        ],
        "crossover": _shared_factor(points, linear_until, logarithmic_from),
        "power": _powers(points, np.linspace(0.25, 0.75, 11)),
    }
    return {name: min(fits, key=points.chi_square) for name, fits in candidates.items()}


def outgrows_volume(points: Points, past_half: Bools) -> bool:
    """Whether a cut past half the grid holds clearly more than one of as much volume and less boundary.

    No shape that depends on volume alone can do that.
    """
    gain = points.nats[:, None] - points.nats
    clear = gain > 4 * np.hypot.outer(points.errors, points.errors)
    comparable = (points.volume[:, None] <= points.volume) & (points.boundary[:, None] > 1.15 * points.boundary)
    in_step = gain > 0.3 * (points.boundary[:, None] / points.boundary - 1) * points.nats
    return bool((clear & comparable & in_step)[np.ix_(past_half, ~past_half)].any())


def _plateaus(points: Points) -> Iterator[Floats]:
    """A cut thinner than the correlation length falls short of the plateau. That is in view once the slope halves."""
    logs = np.log(points.length)
    shorter, longer = (
        points.influence(logs, points.boundary, among=own)[0] @ points.nats
        for own in (logs <= np.median(logs), logs >= np.median(logs))
    )
    if points.boundary_grows or longer > shorter / 2:
        return
    for length in np.geomspace(0.01, 0.25, 24) * max(np.ptp(points.depth), 1e-9):
        shortfall = points.boundary * np.exp((points.depth.min() - points.depth) / length)
        plateau, missing = points.influence(points.boundary, -shortfall) @ points.nats
        if 0 < missing < plateau:
            yield plateau * points.boundary - missing * shortfall


def _steep_logarithm(points: Points) -> Floats:
    logs = np.log(points.volume)
    slope = points.influence(logs, np.ones_like(logs))[0] @ points.nats
    slope = max(slope, min(_LEAST_SLOPE, _LEAST_GROWTH * points.nats.mean() / max(np.ptp(logs), 1e-9)))
    return slope * logs + np.average(points.nats - slope * logs, weights=points.errors**-2)


def _powers(points: Points, powers: Floats) -> Floats:
    return _scaled(points, np.power.outer(points.volume, powers).T)


def _shared_factor(points: Points, weakest: float, strongest: float) -> Floats:
    """The exact form when all sites share one hidden Gaussian factor, as in the uniform field."""
    return _scaled(points, np.log1p(np.outer(np.geomspace(weakest, strongest, 100), points.volume)))


def _scaled(points: Points, shapes: Floats) -> Floats:
    """Each row of `shapes` times the factor that fits it best."""
    weighted = shapes / points.errors**2
    factors = (weighted * points.nats).sum(axis=1) / (weighted * shapes).sum(axis=1)
    return shapes * np.maximum(factors, 0)[:, None]
